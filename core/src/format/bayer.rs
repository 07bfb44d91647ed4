//! Bayer mosaics to RGB, as OpenCV's bilinear demosaicing.
//!
//! A colour that a pixel lacks is the rounded mean of its nearest neighbours that have it. The
//! outermost rows and columns repeat the next ones in.

use core::ops::Range;

use super::Planes;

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

impl<'a> Mosaic<'a> {
    /// The same, in a form that shows the compiler that one bounds check serves all three rows.
    #[inline(always)]
    pub fn of_one_width(&self) -> Self {
        let [above, row, below] = self.rows;
        Self { rows: [&above[..row.len()], row, &below[..row.len()]], ..*self }
    }

    /// The `N` columns of the three rows from `x` on.
    #[inline(always)]
    pub fn patch<const N: usize>(&self, x: usize) -> [&'a [u8; N]; 3] {
        let part = |row: &'a [u8]| row[x..x + N].try_into().expect("the length is N");
        [part(self.rows[0]), part(self.rows[1]), part(self.rows[2])]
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
            let [above, row, below] = self
                .rows
                .map(|row| [first - 1, first + 1].map(|x| &row[x..].as_chunks::<2>().0[..pairs]));
            let [own, green, other] = [&mut *own, &mut *green, &mut *other]
                .map(|plane| &mut plane[first - start..].as_chunks_mut::<2>().0[..pairs]);
            for at in 0..pairs {
                let four = |[a, b]: [&[[u8; 2]]; 2]| [a[at][0], a[at][1], b[at][0], b[at][1]];
                let patch = [&four(above), &four(row), &four(below)];
                let (left, right) = (pixel(patch, 1, true), pixel(patch, 2, false));
                let word = |c: usize| (u16::from(left[c]) | u16::from(right[c]) << 8).to_le_bytes();
                (own[at], green[at], other[at]) = (word(0), word(1), word(2));
            }
        }
        for x in (start..first.min(columns.end)).chain(first + 2 * pairs..columns.end) {
            let inner = x.max(1).min(last_inner);
            [own[x - start], green[x - start], other[x - start]] =
                pixel(self.patch::<3>(inner - 1), 1, inner % 2 == self.colours.green);
        }
    }
}

/// Pixel `x` of the middle row of a patch: that row's own colour, green, and the other colour.
#[inline(always)]
pub(crate) fn pixel<const N: usize>(
    [above, row, below]: [&[u8; N]; 3],
    x: usize,
    is_green: bool,
) -> [u8; 3] {
    let beside = |row: &[u8; N]| u16::from(row[x - 1]) + u16::from(row[x + 1]);
    let upright = u16::from(above[x]) + u16::from(below[x]);
    let (half, quarter) = (|sum: u16| ((sum + 1) >> 1) as u8, |sum: u16| ((sum + 2) >> 2) as u8);
    if is_green {
        [half(beside(row)), row[x], half(upright)]
    } else {
        [row[x], quarter(beside(row) + upright), quarter(beside(above) + beside(below))]
    }
}
