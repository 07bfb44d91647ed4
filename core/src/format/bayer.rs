//! Bayer mosaics to RGB, as OpenCV's bilinear demosaicing.
//!
//! A colour that a pixel lacks is the rounded mean of its nearest neighbours that have it. The
//! outermost rows and columns repeat the next ones in.

use core::ops::Range;

use super::Planes;
use crate::backend::channels;

/// The colours of a Bayer frame's top left 2×2 pixels, row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum BayerOrder {
    /// Red and green, above green and blue.
    Rggb,
    /// Blue and green, above green and red.
    Bggr,
    /// Green and red, above blue and green.
    Grbg,
    /// Green and blue, above red and green.
    Gbrg,
}

/// The shortest side of a frame that has a pixel with all its neighbours.
pub(crate) const LEAST_SIDE: u32 = 3;

/// The colours of one row.
#[derive(Clone, Copy)]
pub(crate) struct Colours {
    /// Its first green pixel: 0 or 1.
    pub green: usize,
    /// Whether those between are blue, and not red.
    pub has_blue: bool,
}

impl BayerOrder {
    pub(crate) fn of_row(self, y: u32) -> Colours {
        let is_odd = y % 2 == 1;
        Colours {
            green: usize::from(matches!(self, Self::Rggb | Self::Bggr) != is_odd),
            has_blue: matches!(self, Self::Bggr | Self::Gbrg) != is_odd,
        }
    }
}

/// A raw row between the one above and the one below it.
#[derive(Clone, Copy)]
pub(crate) struct Mosaic<'a> {
    pub rows: [&'a [u8]; 3],
    pub colours: Colours,
}

impl Mosaic<'_> {
    /// The same, in a form that shows the compiler that one bounds check serves all three rows.
    #[inline(always)]
    pub fn of_one_width(&self) -> Self {
        let [above, row, below] = self.rows;
        Self { rows: [&above[..row.len()], row, &below[..row.len()]], ..*self }
    }

    /// The `N` columns of the three rows from `x` on.
    #[inline(always)]
    pub fn patch<const N: usize>(&self, x: usize) -> [[u16; N]; 3] {
        channels!(3, y => {
            let bytes = &self.rows[y][x..x + N];
            core::array::from_fn(|at| bytes[at].into())
        })
    }

    /// Converts these `columns` to the start of the planes.
    #[inline(always)]
    pub fn unpack(self, columns: Range<usize>, planes: Planes<'_>) {
        let Planes { red: own, green, blue: other } = planes.swapped(self.colours.has_blue);
        let (start, last_inner) = (columns.start, self.rows[1].len() - 2);
        // Pairs of a green pixel and the next, which vectorise.
        let first = start.max(1) + (start.max(1) + self.colours.green) % 2;
        let pairs = columns.end.min(last_inner + 1).saturating_sub(first) / 2;
        if pairs > 0 {
            let [above, row, below] = self.rows;
            let (from, to) = (first - 1, first - start..first - start + 2 * pairs);
            let rows = [&above[from..], &row[from..], &below[from..]];
            unpack_pairs(rows, &mut own[to.clone()], &mut green[to.clone()], &mut other[to]);
        }
        for x in (start..first.min(columns.end)).chain(first + 2 * pairs..columns.end) {
            let inner = x.max(1).min(last_inner);
            [own[x - start], green[x - start], other[x - start]] =
                pixel(&self.patch::<3>(inner - 1), 1, inner % 2 == self.colours.green)
                    .map(|level| level as u8);
        }
    }
}

/// Converts pairs that start with green, from rows that start a pixel before them.
///
/// This vectorises since the planes are arguments, which cannot overlap, and each pair is one word.
#[inline(always)]
fn unpack_pairs(rows: [&[u8]; 3], own: &mut [u8], green: &mut [u8], other: &mut [u8]) {
    let pairs = own.len() / 2;
    let rows = channels!(3, y => &rows[y].as_chunks::<2>().0[..pairs + 1]);
    let own = &mut own.as_chunks_mut::<2>().0[..pairs];
    let green = &mut green.as_chunks_mut::<2>().0[..pairs];
    let other = &mut other.as_chunks_mut::<2>().0[..pairs];
    let (earlier, later) =
        (channels!(3, y => &rows[y][..pairs]), channels!(3, y => &rows[y][1..][..pairs]));
    for at in 0..pairs {
        let patch = channels!(3, y => {
            let (a, b) = (u16::from_le_bytes(earlier[y][at]), u16::from_le_bytes(later[y][at]));
            [a & 0xff, a >> 8, b & 0xff, b >> 8]
        });
        let (left, right) = (pixel(&patch, 1, true), pixel(&patch, 2, false));
        [own[at], green[at], other[at]] =
            channels!(3, c => (left[c] | right[c] << 8).to_le_bytes());
    }
}

/// Pixel `x` of the middle row of a patch: that row's own colour, green, and the other colour.
#[inline(always)]
pub(crate) fn pixel<const N: usize>(
    [above, row, below]: &[[u16; N]; 3],
    x: usize,
    is_green: bool,
) -> [u16; 3] {
    let (beside, upright) = (row[x - 1] + row[x + 1], above[x] + below[x]);
    if is_green {
        [(beside + 1) >> 1, row[x], (upright + 1) >> 1]
    } else {
        let corners = above[x - 1] + above[x + 1] + below[x - 1] + below[x + 1];
        [row[x], (beside + upright + 2) >> 2, (corners + 2) >> 2]
    }
}
