//! Bayer rows. Only the pixels that are blended are demosaiced, into short rows of RGB pairs, and
//! the routines for RGB take those.

use bytemuck::Zeroable;

use super::{Column, GROUP, Line, Run, Weight};
use crate::format::bayer::Mosaic;
use crate::rows::Row;

/// The most columns that are demosaiced before they are blended.
const MOST: usize = 6 * GROUP;

/// The red, green and blue of a left and a right pixel.
pub(super) type Pair = [u8; 6];

/// What a back end demosaics at once. Routines rely on all that is said here.
pub(super) struct Demosaic<'a> {
    /// Each row has a pixel before each column's offset, and three from there on.
    pub mosaic: &'a Mosaic<'a>,
    /// At least one column, and on to a whole [`GROUP`].
    pub columns: &'a [Column],
    pub count: usize,
    /// Room for a pair for each of those.
    pub pairs: &'a mut [Pair; MOST],
}

/// The routines for a row with red, and for one with blue.
pub(super) type Demosaicers = [fn(&mut Demosaic<'_>); 2];

/// The pairs of two rows, and columns that point to them.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Pairs {
    rows: [[Pair; MOST]; 2],
    columns: [Column; MOST],
}

impl Run<'_> {
    /// Like [`blend`](Self::blend), for a Bayer frame. `pairs` is room to work in.
    pub fn blend_mosaics(
        &self,
        mosaics: &[Mosaic<'_>; 2],
        Weight(lower): Weight,
        pairs: &mut Pairs,
        out: &mut [u8],
    ) {
        let (blender, channels) = (self.blender, self.blender.tables.len());
        let demosaicers = blender.demosaicers.expect("the format is Bayer");
        let mut rows = mosaics.iter().flat_map(|mosaic| mosaic.rows);
        assert!(rows.all(|row| row.len() == blender.row_bytes));
        for first in (0..self.count).step_by(MOST) {
            let (columns, count) = (&self.columns[first..], MOST.min(self.count - first));
            for (mosaic, pairs) in mosaics.iter().zip(&mut pairs.rows) {
                let demosaic = demosaicers[usize::from(mosaic.colours.has_blue)];
                demosaic(&mut Demosaic { mosaic, columns, count, pairs });
            }
            for (at, (own, column)) in pairs.columns.iter_mut().zip(columns).enumerate() {
                *own = Column { offset: (at * size_of::<Pair>()) as u16, ..*column };
            }
            let rows =
                &pairs.rows.each_ref().map(|row| Row { pixels: row.as_flattened(), chroma: &[] });
            let run = &Run { blender, columns: &pairs.columns, count, bytes: count * channels };
            let out = &mut out[first * channels..][..run.bytes];
            (blender.routine)(blender, &mut Line { rows, lower, run, out });
        }
    }
}
