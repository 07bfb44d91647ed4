//! Small jobs that reach each of the core's routines. The host and the board both run this file.

use detprep_core::*;

const SOURCE: Size = Size::new(46, 10);
const INPUT: Size = Size::new(37, 13);
const FRAME_BYTES: usize = 2048;

/// Gives `take` the tensor of each pixel format, in each order of channels, layout and turn.
pub fn run_all(memory: &mut [u8], mut take: impl FnMut(&[u8])) {
    let (noise, rest) = memory.split_at_mut(FRAME_BYTES);
    let mut state = 1_u32;
    noise.fill_with(|| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state.to_be_bytes()[0]
    });
    let forms = [
        (Channels::Rgb, Layout::Nhwc, Turn::None),
        (Channels::Bgr, Layout::Nchw, Turn::None),
        (Channels::Gray, Layout::Nhwc, Turn::Cw90),
        (Channels::Bgr, Layout::Nhwc, Turn::Cw180),
    ];
    for &(_, format) in PixelFormat::NAMED.iter() {
        for (skew, (channels, layout, turn)) in forms.into_iter().enumerate() {
            let recipe = Recipe {
                resize: Resize::Exact(turn.size(INPUT)),
                filter: Filter::BilinearU8,
                element: Element::U8 { scale: 1.0, zero_point: 0 },
                canvas: Canvas::Multiple(8),
                channels,
                layout,
                turn,
                ..Recipe::PLAIN
            };
            let plan = Plan::new(&recipe, SOURCE).unwrap();
            // A frame at an odd address takes other routines.
            let frame = &noise[skew..][..format.frame_bytes(SOURCE)];
            let (tensor, scratch) = rest.split_at_mut(plan.tensor_bytes());
            let scratch = &mut scratch[..plan.scratch_bytes(format)];
            Kernel::new(&plan, format, scratch).unwrap().run(Rows::new(frame), tensor).unwrap();
            take(tensor);
        }
    }
}
