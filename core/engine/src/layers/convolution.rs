//! CONV_2D: the values under the kernel are a patch, and each output is a patch times a filter.

use core::ops::Range;

use super::Work;
use super::window::Window;
use crate::backend::{self, Filters, Places};
use crate::format::{Span, records};
use crate::memory::Input;
use crate::rescale::Rescale;

/// How many patches share one pass over the filters.
pub const GROUP: usize = 4;
/// The words after the last filter, which a vector that starts in it may reach.
pub const SPARE_WORDS: usize = 1;
/// The most bytes of patches that are gathered at a time, unless one group has more.
const BATCH_BYTES: usize = 2560;

records! {
    /// A convolution's details.
    pub struct Convolution {
        /// Its kernel.
        pub window: Window,
        /// The values in a patch, rounded up to whole words.
        pub depth: u32,
        /// The output's channels.
        pub channels: u32,
        /// 1 if the patches are the input's pixels themselves.
        pub is_pointwise: u32,
        /// What the padding holds.
        pub padding: i32,
        /// The output's zero point.
        pub zero_point: i32,
        /// For each channel a bias, `depth` weights in the order of the input, and a gain. The
        /// bias makes up for the input's zero point. [`SPARE_WORDS`] follow.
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
    /// How many patches are gathered at a time.
    fn batch(&self) -> usize {
        (BATCH_BYTES / self.depth as usize / GROUP).max(1) * GROUP
    }

    /// The scratch for a batch of patches, and for a back end's own copy of a group.
    pub fn scratch_bytes(&self) -> usize {
        self.batch() * self.depth as usize + Filters::scratch_bytes(self.depth as usize)
    }

    /// Copies the patches of some `columns` of the output's row `y`.
    fn gather(&self, input: &Input<'_>, y: usize, columns: Range<usize>, patches: &mut [i8]) {
        let (window, depth) = (&self.window, self.depth as usize);
        let (taps, channels) = (window.size[1] as usize, window.channels as usize);
        for (number, row) in window.rows(y).enumerate() {
            let (line, parts) = (input.row(row), &mut patches[number * taps * channels..]);
            // Where all taps lie side by side in the line, they are one run.
            let inner =
                if window.dilation[1] == 1 && !line.is_empty() { window.inner() } else { 0..0 };
            let [start, end] =
                [inner.start, inner.end].map(|x| x.max(columns.start).min(columns.end));
            if start < end {
                let to = Places { start: (start - columns.start) * depth, step: depth as isize };
                let step = (window.stride[1] * window.channels) as isize;
                let from = Places { start: window.column(start, 0) * channels, step };
                backend::copy_runs(parts, to, line, from, taps * channels, end - start);
            }
            for x in (columns.start..start).chain(end..columns.end) {
                self.gather_taps(
                    line,
                    x,
                    &mut parts[(x - columns.start) * depth..][..taps * channels],
                );
            }
        }
    }

    #[inline(never)]
    fn gather_taps(&self, line: &[i8], x: usize, part: &mut [i8]) {
        if line.is_empty() {
            return backend::fill(part, self.padding as i8);
        }
        let channels = self.window.channels as usize;
        for (tap, pixel) in part.chunks_mut(channels).enumerate() {
            match self.window.column(x, tap) {
                column if column < self.window.width as usize => {
                    let [to, from] = [0, column * channels].map(|start| Places { start, step: 0 });
                    backend::copy_runs(pixel, to, line, from, channels, 1);
                }
                _ => backend::fill(pixel, self.padding as i8),
            }
        }
    }
}

#[inline(never)]
pub fn run(layer: &Convolution, work: Work<'_>) {
    let (depth, channels, batch) = (layer.depth as usize, layer.channels as usize, layer.batch());
    let (input, width) = (work.input(0), work.row_bytes / channels);
    let (patches, rest) = work.scratch.split_at_mut(batch * depth);
    let mut filters =
        Filters::new(layer.filters.of(work.details), depth, channels, layer.zero_point, rest);
    let exceptions = layer.exceptions.of(work.details);
    let mut multiply = |patches: &[i8], output: &mut [i8]| {
        backend::multiply(&mut filters, patches, output);
        for &Exception { channel, rescale } in exceptions {
            filters.channel(channel as usize, patches, output, |sum, _| rescale.apply(sum));
        }
    };

    // Narrow rows are gathered all the same, so that a group can span them.
    if layer.is_pointwise != 0 && (width.is_multiple_of(GROUP) || work.rows.len() == 1) {
        let rows = work.rows.zip(work.output.chunks_mut(work.row_bytes));
        return rows.for_each(|(y, row)| multiply(input.row(y), row));
    }
    let mut next = work.rows.start * width;
    for output in work.output.chunks_mut(batch * channels) {
        let (first, end) = (next, next + output.len() / channels);
        while next < end {
            let (y, x) = (next / width, next % width);
            let columns = x..width.min(x + end - next);
            layer.gather(&input, y, columns.clone(), &mut patches[(next - first) * depth..]);
            next += columns.len();
        }
        multiply(&patches[..(end - first) * depth], output);
    }
}
