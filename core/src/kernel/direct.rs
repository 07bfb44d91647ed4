//! The 8-bit filter for microcontrollers, in one step from two source rows to an output row.
//!
//! Unlike the stages, it converts only the source pixels that an output needs, and it uses no
//! floating point once its tables are made.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::scratch::Arena;
use super::tone::Tone;
use crate::blend::{Blender, Column, Table};
use crate::filter::Method;
use crate::filter::fixed::row_taps;
use crate::rows::{Row, Strip};
use crate::{Backend, Layout, PixelFormat, Plan, Size};

/// The largest resized image. The tables hold one weight of each pair, and take the other to be
/// what is left of 1. OpenCV rounds the two apart, which gives the same up to this size: a test
/// below checks it.
const LARGEST: Size = Size::new(2048, 2048);

/// The padding that is kept ready: whole pixels, and whole blocks of each back end's copy.
const PADDING_BYTES: usize = 240;

/// Where an output row lies in the source.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RowTap {
    /// The source row below it, which is the source's height at the bottom edge.
    below: u16,
    weight: u16,
}

pub(super) struct Direct<'a> {
    blender: Blender<'a>,
    taps: &'a [RowTap],
    last_row: u32,
    /// The last row of the previous strip, and its separate chroma.
    held: [&'a mut [u8]; 2],
    padding: &'a [u8],
    /// The bytes of the content's first row in the tensor, and the bytes to the next row.
    first_run: Range<usize>,
    pitch: usize,
    /// The output row to make next.
    next: usize,
}

impl<'a> Direct<'a> {
    pub const fn serves(plan: &Plan, format: PixelFormat) -> bool {
        let recipe = plan.recipe();
        let gains = match Method::of(plan) {
            Method::Fixed => true,
            // Weights of 1 and 0 copy, and Helium blends faster than the stages copy.
            Method::Copy => cfg!(helium),
            _ => false,
        };
        gains
            && plan.shows_all()
            && matches!(recipe.layout, Layout::Nhwc)
            && recipe.channels.count() == 3
            && recipe.element.bytes() == 1
            && LARGEST.holds(plan.resized())
            && Blender::can_read(plan, format)
    }

    /// The bytes of each part of the scratch buffer.
    const fn parts(plan: &Plan, format: PixelFormat) -> [usize; 6] {
        [
            Blender::columns(plan) * size_of::<Column>(),
            size_of::<[Table; 3]>(),
            plan.crop().size.height as usize * size_of::<RowTap>(),
            format.row_bytes(plan.source().width),
            format.chroma_row_bytes(plan.source().width),
            PADDING_BYTES,
        ]
    }

    pub const fn scratch_bytes(plan: &Plan, format: PixelFormat) -> usize {
        Arena::total(&Self::parts(plan, format))
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, mut arena: Arena<'a>) -> Self {
        let [columns, tables, taps, pixels, chroma, padding] = Self::parts(plan, format);
        let (columns, tables) = (arena.take(columns), &mut arena.take(tables)[0]);
        let (taps, padding) = (arena.take(taps), arena.take::<u8>(padding));

        let mut levels = [[0; 256]; 3];
        let tone = Tone::new(plan, &mut levels);
        padding.as_chunks_mut().0.fill(tone.padding.map(|bits| bits as u8));

        let [_, axis] = plan.axes();
        for (index, tap) in (0..).zip(taps.iter_mut()) {
            let (span, [_, weight]) = row_taps(&axis, index);
            let below = if span.last == 0 { 0 } else { span.first + 1 };
            *tap = RowTap { below: below as u16, weight };
        }

        let (content, pitch) = (plan.content(), 3 * plan.canvas().width as usize);
        let start = content.y as usize * pitch + 3 * content.x as usize;
        Self {
            blender: Blender::new(plan, format, backend, tone.tables, columns, tables),
            taps,
            last_row: axis.source - 1,
            held: [arena.take(pixels), arena.take(chroma)],
            padding,
            first_run: start..start + 3 * content.size.width as usize,
            pitch,
            next: 0,
        }
    }

    pub fn push(&mut self, strip: &Strip<'_>, tensor: &mut [u8]) {
        if strip.first == 0 {
            self.next = 0;
            if strip.end > 0 {
                self.pad(tensor);
            }
        }
        let (blender, mut taps) = (&self.blender, &self.taps[self.next..]);
        let mut start = self.first_run.start + self.next * self.pitch;
        // Only the first rows of a strip can need the held one.
        let mut rows = [Row { pixels: self.held[0], chroma: self.held[1] }; 2];
        while let [RowTap { below, weight }, later @ ..] = taps {
            let below = u32::from(*below);
            let (upper, lower) = (below.saturating_sub(1), below.min(self.last_row));
            if lower >= strip.end {
                if (strip.first..strip.end).contains(&upper) {
                    let row = strip.row(upper);
                    blender.copy(self.held[0], row.pixels);
                    blender.copy(self.held[1], row.chroma);
                }
                break;
            }
            if upper >= strip.first {
                strip.point(&mut rows[0], upper);
            }
            strip.point(&mut rows[1], lower);
            blender.blend(&rows, *weight, &mut tensor[start..]);
            (taps, start) = (later, start + self.pitch);
        }
        self.next = self.taps.len() - taps.len();
    }

    /// Writes all of the padding. That to the right of a row runs on into the next row.
    fn pad(&self, tensor: &mut [u8]) {
        let fill = |run: &mut [u8]| {
            let mut filled = PADDING_BYTES.min(run.len());
            self.blender.copy(&mut run[..filled], &self.padding[..filled]);
            while let Some((done, rest @ [_, ..])) = run.split_at_mut_checked(filled) {
                let more = filled.min(rest.len());
                self.blender.copy(&mut rest[..more], &done[..more]);
                filled += more;
            }
        };
        let Range { start, end } = self.first_run;
        let (last_end, gap) =
            (end + (self.taps.len() - 1) * self.pitch, self.pitch - (end - start));
        fill(&mut tensor[..start]);
        if gap > 0 {
            tensor[end..last_end].chunks_mut(self.pitch).for_each(|run| fill(&mut run[..gap]));
        }
        fill(&mut tensor[last_end..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::fixed::ONE;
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
