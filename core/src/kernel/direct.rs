//! The 8-bit filter for microcontrollers, in one step from two source rows to an output row.
//!
//! Unlike the stages, it converts only the source pixels that an output needs, and it uses no
//! floating point once its tables are made.

use bytemuck::{Pod, Zeroable};

use super::backlog::Backlog;
use super::scratch::Arena;
use super::sheet::Sheet;
use super::tone::Tone;
use crate::blend::{Blender, Column, GROUP, Pairs, Run, Table, Weight};
use crate::filter::Method;
use crate::filter::fixed::{ONE, positions};
use crate::rows::{Row, Strip};
use crate::{Axis, Backend, PixelFormat, Plan, Size};

/// The largest resized image. The tables hold one weight of each pair, and take the other to be
/// what is left of 1. OpenCV rounds the two apart, which gives the same up to this size: a test
/// below checks it.
const LARGEST: Size = Size::new(2048, 2048);

/// The most pixels that are made before they are spread to their places.
const LINE: usize = 32 * GROUP;

/// Where an output row lies in the source.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RowTap {
    /// The source row below it.
    lower: u16,
    /// That row's weight, plus one unless it is at an edge, where it is the row above too.
    weight: u16,
}

impl RowTap {
    fn new(axis: &Axis, position: i32) -> Self {
        let above = position.div_euclid(ONE.into());
        let (upper, lower) = (axis.clamp(above), axis.clamp(above + 1));
        let weight = position as u16 % ONE + (lower - upper) as u16 * ONE;
        Self { lower: (axis.first + lower) as u16, weight }
    }

    #[inline(always)]
    fn parts(self) -> (u32, u32, Weight) {
        let lower = u32::from(self.lower);
        (lower - u32::from(self.weight / ONE), lower, Weight::of(self.weight))
    }
}

pub(super) struct Direct<'a> {
    output: Output<'a>,
    /// Those of all rows, and how many rows are made.
    taps: &'a [RowTap],
    next: usize,
    earlier: Earlier<'a>,
}

type TakeMosaic<'a> =
    fn(&mut Output<'a>, &mut Backlog<'_>, &Strip<'_>, &[RowTap], usize, &mut [u8]) -> usize;

/// What is kept of earlier strips.
enum Earlier<'a> {
    /// The last row, and its separate chroma.
    Row([&'a mut [u8]; 2]),
    /// With [`Output::take_mosaic`], which is then linked only if some kernel can have Bayer frames.
    Mosaic(Backlog<'a>, TakeMosaic<'a>),
}

/// Makes rows, and puts them in their places.
struct Output<'a> {
    blender: Blender<'a>,
    width: usize,
    sheet: Sheet<'a>,
    /// Where pixels are made that the tensor does not take as whole rows. Else it is empty.
    line: &'a mut [u8],
}

impl<'a> Direct<'a> {
    pub const fn serves(plan: &Plan, format: PixelFormat) -> bool {
        let gains = match Method::of(plan) {
            Method::Fixed => true,
            // Weights of 1 and 0 copy, and Helium blends faster than the stages copy.
            Method::Copy => cfg!(helium),
            _ => false,
        };
        gains
            && plan.shows_all()
            && plan.recipe().element.bytes() == 1
            && LARGEST.holds(plan.resized())
            && Blender::can_read(plan, format)
    }

    /// The bytes of each part of the scratch buffer.
    const fn parts(plan: &Plan, format: PixelFormat) -> [usize; 7] {
        let (channels, Size { width, height }) = (plan.recipe().channels.count(), plan.made());
        let line = if (width as usize) < LINE { width as usize } else { LINE };
        [
            Blender::columns(plan) * size_of::<Column>(),
            channels * size_of::<Table>(),
            height as usize * size_of::<RowTap>(),
            match Backlog::scratch_bytes(plan, format) {
                0 => format.row_bytes(plan.source().width),
                backlog => backlog,
            },
            format.chroma_row_bytes(plan.source().width),
            Sheet::SCRATCH_BYTES,
            if Sheet::takes_whole_rows(plan) { 0 } else { line * channels },
        ]
    }

    pub const fn scratch_bytes(plan: &Plan, format: PixelFormat) -> usize {
        Arena::total(&Self::parts(plan, format))
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, mut arena: Arena<'a>) -> Self {
        let [columns, tables, taps, pixels, chroma, padding, line] = Self::parts(plan, format);
        let (columns, tables, taps) = (arena.take(columns), arena.take(tables), arena.take(taps));

        let mut levels = [[0; 256]; 3];
        let tone = Tone::new(plan, &mut levels[..tables.len()]);
        let [across, down] = plan.sampling();
        for (tap, position) in taps.iter_mut().zip(positions(&down)) {
            *tap = RowTap::new(&down, position);
        }
        let output = Output {
            blender: Blender::new(plan, &across, format, backend, tone.tables, columns, tables),
            width: across.kept as usize,
            sheet: Sheet::new(plan, backend, &tone, arena.take(padding)),
            line: arena.take(line),
        };
        let earlier = match format {
            PixelFormat::Bayer8(order) => {
                Earlier::Mosaic(Backlog::new(plan, order, arena.take(pixels)), Output::take_mosaic)
            }
            _ => Earlier::Row([arena.take(pixels), arena.take(chroma)]),
        };
        Self { output, taps, next: 0, earlier }
    }

    pub fn push(&mut self, strip: &Strip<'_>, tensor: &mut [u8]) {
        if strip.first == 0 {
            self.next = 0;
            if strip.end > 0 {
                self.output.sheet.pad(tensor);
            }
        }
        let (output, taps) = (&mut self.output, &self.taps[self.next..]);
        let start = output.sheet.start(self.next);
        self.next += match &mut self.earlier {
            Earlier::Row(held) => output.take_rows(held, strip, taps, start, tensor),
            Earlier::Mosaic(backlog, take) => take(output, backlog, strip, taps, start, tensor),
        };
    }
}

impl Output<'_> {
    /// Makes the rows of `taps` that `strip` completes, from byte `start` of the tensor on, and
    /// gives their number.
    fn take_rows(
        &mut self,
        held: &mut [&mut [u8]; 2],
        strip: &Strip<'_>,
        taps: &[RowTap],
        mut start: usize,
        tensor: &mut [u8],
    ) -> usize {
        let Self { blender, width, sheet, line } = self;
        let (whole, mut rest) = (blender.run(0, *width), taps);
        // Only the first rows of a strip can need the held one.
        let mut rows = [Row { pixels: held[0], chroma: held[1] }; 2];
        while let [tap, later @ ..] = rest {
            let (upper, lower, weight) = tap.parts();
            if lower >= strip.end {
                if (strip.first..strip.end).contains(&upper) {
                    let row = strip.row(upper);
                    sheet.mover.copy(held[0], row.pixels);
                    sheet.mover.copy(held[1], row.chroma);
                }
                break;
            }
            if upper >= strip.first {
                strip.point(&mut rows[0], upper);
            }
            strip.point(&mut rows[1], lower);
            if line.is_empty() {
                whole.blend(&rows, weight, &mut tensor[start..]);
            } else {
                let make = |run: Run<'_>, line: &mut [u8]| run.blend(&rows, weight, line);
                through_line(blender, *width, sheet, line, make, start, tensor);
            }
            (rest, start) = (later, start.wrapping_add_signed(sheet.row_step));
        }
        taps.len() - rest.len()
    }

    /// The same for a Bayer frame.
    fn take_mosaic(
        &mut self,
        backlog: &mut Backlog<'_>,
        strip: &Strip<'_>,
        taps: &[RowTap],
        mut start: usize,
        tensor: &mut [u8],
    ) -> usize {
        let Self { blender, width, sheet, line } = self;
        let (end, mut pairs) = (backlog.completed(strip).end, Pairs::zeroed());
        let ready = taps.iter().take_while(|tap| u32::from(tap.lower) < end).count();
        for tap in &taps[..ready] {
            let (upper, lower, weight) = tap.parts();
            let mosaics = [backlog.around(strip, upper), backlog.around(strip, lower)];
            let mut make =
                |run: Run<'_>, out: &mut [u8]| run.blend_mosaics(&mosaics, weight, &mut pairs, out);
            if line.is_empty() {
                make(blender.run(0, *width), &mut tensor[start..]);
            } else {
                through_line(blender, *width, sheet, line, make, start, tensor);
            }
            start = start.wrapping_add_signed(sheet.row_step);
        }
        backlog.keep(strip);
        ready
    }
}

/// Has `make` put each run of a row in `line`, and spreads them from byte `start` of the tensor on.
#[inline(never)]
fn through_line(
    blender: &Blender<'_>,
    width: usize,
    sheet: &Sheet<'_>,
    line: &mut [u8],
    mut make: impl FnMut(Run<'_>, &mut [u8]),
    start: usize,
    tensor: &mut [u8],
) {
    let mut first = 0;
    while first < width {
        let count = LINE.min(width - first);
        make(blender.run(first, count), line);
        sheet.spread(line, count, start, first, tensor);
        first += LINE;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::fixed::row_taps;
    use crate::{Recipe, Resize};

    #[test]
    fn weights_sum_to_one_up_to_the_largest_size() {
        for resized in 1..=LARGEST.width {
            for source in (1..=resized + 40).step_by(13) {
                let recipe =
                    Recipe { resize: Resize::Exact(Size::new(1, resized)), ..Recipe::PLAIN };
                let [_, axis] = Plan::new(&recipe, Size::new(1, source)).unwrap().axes();
                // Further on, a position is too coarse for `1 - fraction` to be rounded.
                for index in (0..resized).take_while(|&index| axis.center(index) < 2.0) {
                    let (_, [upper, lower]) = row_taps(&axis, index);
                    assert_eq!(upper + lower, ONE, "row {index} of {source} to {resized}");
                }
            }
        }
    }
}
