//! The last rows of a Bayer frame, which the next strip's pixels have as neighbours.

use core::ops::Range;

use crate::format::bayer::{LEAST_SIDE, Mosaic};
use crate::rows::Strip;
use crate::{BayerOrder, PixelFormat, Plan};

/// An output row blends two rows, and the second waits for the one below it.
const ROWS: u32 = 3;

pub(super) struct Backlog<'a> {
    order: BayerOrder,
    height: u32,
    /// Row `y` is in slot `y % ROWS`.
    ring: &'a mut [u8],
}

impl<'a> Backlog<'a> {
    pub const fn scratch_bytes(plan: &Plan, format: PixelFormat) -> usize {
        match format {
            PixelFormat::Bayer8(_) => (ROWS * plan.source().width) as usize,
            _ => 0,
        }
    }

    pub fn new(plan: &Plan, order: BayerOrder, ring: &'a mut [u8]) -> Self {
        Self { order, height: plan.source().height, ring }
    }

    /// The rows whose last neighbour comes with `strip`.
    pub fn completed(&self, strip: &Strip<'_>) -> Range<u32> {
        let before = |end: u32| match end {
            ..LEAST_SIDE => 0,
            _ => end - u32::from(end < self.height),
        };
        before(strip.first)..before(strip.end)
    }

    /// What gives row `y`, which is among those or just before them.
    pub fn around<'r>(&'r self, strip: &Strip<'r>, y: u32) -> Mosaic<'r> {
        let y = y.max(1).min(self.height - 2);
        let row = |y| if y < strip.first { &self.ring[self.slot(y)] } else { strip.row(y).pixels };
        Mosaic { rows: [row(y - 1), row(y), row(y + 1)], colours: self.order.of_row(y) }
    }

    /// Keeps what the next strip needs of this one.
    pub fn keep(&mut self, strip: &Strip<'_>) {
        if strip.end < self.height {
            for y in strip.end.saturating_sub(ROWS).max(strip.first)..strip.end {
                let slot = self.slot(y);
                self.ring[slot].copy_from_slice(strip.row(y).pixels);
            }
        }
    }

    fn slot(&self, y: u32) -> Range<usize> {
        let (slot, width) = ((y % ROWS) as usize, self.ring.len() / ROWS as usize);
        slot * width..(slot + 1) * width
    }
}
