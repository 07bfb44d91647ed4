//! CONV_2D: the values under the kernel are a patch, and each output is a patch times a filter.

use super::Work;
use super::window::{MAX_KERNEL_HEIGHT, Window};
use crate::backend::{self, Filters};
use crate::format::{Span, records};
use crate::memory::Input;
use crate::rescale::{Rescale, saturate};

/// How many patches share one pass over the filters.
pub const GROUP: usize = 4;

records! {
    /// A convolution's details.
    pub struct Convolution {
        /// Its kernel.
        pub window: Window,
        /// The values in a patch, rounded up to whole words.
        pub depth: u32,
        /// The output's channels.
        pub channels: u32,
        /// What the padding holds.
        pub padding: i32,
        /// The output's zero point.
        pub zero_point: i32,
        /// For each channel a bias, `depth` weights in the order of the input, and a gain. The
        /// bias makes up for the input's zero point.
        pub filters: Span<i32>,
        /// The channels that are done again, one value at a time.
        pub exceptions: Span<Exception>,
    }

    /// A channel that the fast loops get wrong, such as one whose factor is no gain.
    pub struct Exception {
        /// Its index.
        pub channel: u32,
        /// Its factor.
        pub rescale: Rescale,
    }
}

impl Convolution {
    /// Whether the patches are the input's pixels themselves.
    fn is_pointwise(&self) -> bool {
        let Window { size, stride, left, channels, .. } = self.window;
        (size, stride[1], left, channels) == ([1, 1], 1, 0, self.depth)
    }

    /// The scratch for a group's patches, and for them in 16 bits.
    pub fn scratch_bytes(&self) -> usize {
        3 * GROUP * self.depth as usize + align_of::<u32>()
    }
}

#[inline(never)]
pub fn run(layer: &Convolution, work: Work<'_>) {
    let (depth, channels) = (layer.depth as usize, layer.channels as usize);
    let (input, width) = (work.input(0), work.row_bytes / channels);
    let (patches, rest) = work.scratch.split_at_mut(GROUP * depth);
    let mut filters =
        Filters::new(layer.filters.of(work.details), depth, channels, layer.zero_point, rest);
    let exceptions = layer.exceptions.of(work.details);
    let mut multiply = |patches: [&[i8]; GROUP], output: &mut [i8]| {
        backend::multiply(&mut filters, patches, output);
        if !exceptions.is_empty() {
            redo(exceptions, &filters, &patches, output);
        }
    };

    let mut cursor = Cursor::new(layer, input, work.rows.start, width);
    for output in work.output.chunks_mut(GROUP * channels) {
        let pixels = cursor.borrow_group().unwrap_or_else(|| {
            let filled = output.len() / channels * depth;
            patches[..filled].chunks_mut(depth).for_each(|patch| cursor.gather(patch));
            &patches[..filled]
        });
        // A short group repeats its last patch.
        let patch = |index: usize| &pixels[(index * depth).min(pixels.len() - depth)..][..depth];
        multiply(core::array::from_fn(patch), output);
    }
}

#[cold]
fn redo(exceptions: &[Exception], filters: &Filters<'_>, patches: &[&[i8]], output: &mut [i8]) {
    for &Exception { channel, rescale } in exceptions {
        for (patch, pixel) in patches.iter().zip(output.chunks_mut(filters.channels())) {
            let sum = filters.sum(channel as usize, patch);
            pixel[channel as usize] = saturate(rescale.apply(sum), filters.zero_point());
        }
    }
}

/// The next pixel of the output, and the input's rows under it.
struct Cursor<'a> {
    layer: &'a Convolution,
    input: Input<'a>,
    lines: [&'a [i8]; MAX_KERNEL_HEIGHT],
    is_pointwise: bool,
    width: usize,
    x: usize,
    next_y: usize,
}

impl<'a> Cursor<'a> {
    fn new(layer: &'a Convolution, input: Input<'a>, y: usize, width: usize) -> Self {
        let (lines, is_pointwise) = ([&[][..]; _], layer.is_pointwise());
        let mut cursor = Self { layer, input, lines, is_pointwise, width, x: 0, next_y: y };
        cursor.next_row();
        cursor
    }

    fn next_row(&mut self) {
        self.layer.window.read(&self.input, self.next_y, &mut self.lines);
        (self.x, self.next_y) = (0, self.next_y + 1);
    }

    /// The next group's patches, if they lie side by side in the input.
    #[inline(always)]
    fn borrow_group(&mut self) -> Option<&'a [i8]> {
        if self.x == self.width {
            self.next_row();
        }
        let depth = self.layer.depth as usize;
        let pixels = self.lines[0].get(self.x * depth..(self.x + GROUP) * depth);
        pixels.filter(|_| self.is_pointwise).inspect(|_| self.x += GROUP)
    }

    /// Copies the next patch.
    #[inline(always)]
    fn gather(&mut self, patch: &mut [i8]) {
        if self.x == self.width {
            self.next_row();
        }
        let (window, x) = (&self.layer.window, self.x);
        let ([height, taps], channels) =
            (window.size.map(|n| n as usize), window.channels as usize);
        let is_one_run = window.dilation[1] == 1 && window.inner().contains(&x);
        let start = window.column(x, 0).wrapping_mul(channels);
        for (part, line) in patch.chunks_mut(taps * channels).zip(&self.lines[..height]) {
            if is_one_run && !line.is_empty() {
                backend::copy(part, &line[start..][..part.len()]);
            } else {
                gather_taps(self.layer, line, x, part);
            }
        }
        self.x += 1;
    }
}

#[inline(never)]
fn gather_taps(layer: &Convolution, line: &[i8], x: usize, part: &mut [i8]) {
    let channels = layer.window.channels as usize;
    for (tap, pixel) in part.chunks_mut(channels).enumerate() {
        let column = layer.window.column(x, tap);
        if column < layer.window.width as usize && !line.is_empty() {
            backend::copy(pixel, &line[column * channels..][..pixel.len()]);
        } else {
            pixel.fill(layer.padding as i8);
        }
    }
}
