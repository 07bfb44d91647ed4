//! DEPTHWISE_CONV_2D: each channel has a kernel of its own.

use super::Work;
use super::convolution::Exception;
use super::window::Window;
use crate::backend::{self, Run};
use crate::format::{Span, records};

/// How many channels are packed together. With fewer, the compiler makes a full convolution.
pub const BLOCK: usize = 8;
/// How many taps the loops take at a time, as four pairs and a single one.
pub const ROUND: usize = 9;
/// The longest side of a kernel. With a longer one too, the compiler makes a full convolution.
pub const MAX_KERNEL_SIDE: usize = 7;
/// The most rounds in a kernel.
pub const MAX_ROUNDS: usize = MAX_KERNEL_SIDE.pow(2).div_ceil(ROUND);

records! {
    /// A depthwise convolution's details.
    pub struct Depthwise {
        /// Its kernel.
        pub window: Window,
        /// What the padding holds.
        pub padding: i32,
        /// The output's zero point.
        pub zero_point: i32,
        /// For each block, a row of biases, five rows for each round, and two of gains. A round's
        /// rows hold pairs of 16-bit weights. The taps go row by row, and spare ones weigh 0.
        pub blocks: Span<[i32; BLOCK]>,
        /// The channels that are done again, one value at a time.
        pub exceptions: Span<Exception>,
    }
}

/// The first channel of each block. The last block may overlap the one before.
pub fn block_starts(channels: usize) -> impl Iterator<Item = usize> {
    (0..channels).step_by(BLOCK).map(move |start| start.min(channels - BLOCK))
}

impl Depthwise {
    /// The scratch for a row of padding, for the pixels from one of `width` outputs to the last.
    pub fn scratch_bytes(&self, width: usize) -> usize {
        ((width - 1) * self.window.stride[1] as usize + 1) * self.window.channels as usize
    }
}

#[inline(never)]
pub fn run(layer: &Depthwise, work: Work<'_>) {
    let (window, input) = (&layer.window, work.input(0));
    let (blocks, exceptions) = (layer.blocks.of(work.details), layer.exceptions.of(work.details));
    let ([height, taps], channels) = (window.size.map(|n| n as usize), window.channels as usize);
    let (step, width) = (window.stride[1] as usize * channels, work.row_bytes / channels);
    // Beside the rows, one pixel at a time reads padding. Above or below them, a whole run does.
    let is_at_edge = input.has_padding(window.reach(work.rows.clone()));
    let padding = if is_at_edge { work.scratch } else { &mut work.scratch[..channels] };
    backend::fill(padding, layer.padding as i8);

    let mut run = Run::new(blocks, [height, taps], channels, step, layer.zero_point, padding);
    for (y, row) in work.rows.zip(work.output.chunks_mut(work.row_bytes)) {
        run.read(window.rows(y).map(|row| input.row(row)));
        let mut x = 0;
        while x < width {
            let pixels = if window.inner().contains(&x) { window.inner().len() } else { 1 };
            let output = &mut row[x * channels..][..pixels * channels];
            run.aim(pixels, |tap| {
                let column = window.column(x, tap);
                (column < window.width as usize).then(|| column * channels)
            });
            backend::depthwise(&run, output);
            for &Exception { channel, rescale } in exceptions {
                run.channel(channel as usize, output, |sum, _| rescale.apply(sum));
            }
            x += pixels;
        }
    }
}
