//! BT.601 YUV to RGB. Two pixels of a row share their chroma, with no interpolation.

use super::{Planes, YuvRange};

/// The fraction bits of a [`Matrix`].
pub(crate) const SHIFT: u32 = 20;

/// The fixed-point weights of one range.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub black: u8,
    pub luma: i32,
    pub red_v: i32,
    pub green_u: i32,
    pub green_v: i32,
    pub blue_u: i32,
}

/// The luma of two pixels, and the `U` and `V` that they share.
type Pair = ([u8; 2], [u8; 2]);

#[inline(always)]
pub(super) fn yuyv(row: &[u8]) -> impl Iterator<Item = Pair> {
    row.as_chunks().0.iter().map(|&[left, u, right, v]| ([left, right], [u, v]))
}

#[inline(always)]
pub(super) fn uyvy(row: &[u8]) -> impl Iterator<Item = Pair> {
    row.as_chunks().0.iter().map(|&[u, left, v, right]| ([left, right], [u, v]))
}

impl Matrix {
    /// The weights of OpenCV's `COLOR_YUV2RGB_YUY2` or, for the full range, `COLOR_YCrCb2RGB`.
    ///
    /// If `reversed`, they take `V` in the place of `U`, and give blue in the place of red.
    pub const fn of(range: YuvRange, reversed: bool) -> Self {
        let plain = match range {
            YuvRange::Limited => Self {
                black: 16,
                luma: 1_220_542,
                red_v: 1_673_527,
                green_u: -409_993,
                green_v: -852_492,
                blue_u: 2_116_026,
            },
            YuvRange::Full => Self {
                black: 0,
                luma: 1 << SHIFT,
                red_v: 22_987 << 6,
                green_u: -5_636 << 6,
                green_v: -11_698 << 6,
                blue_u: 29_049 << 6,
            },
        };
        if !reversed {
            return plain;
        }
        let Self { red_v, green_u, green_v, blue_u, .. } = plain;
        Self { red_v: blue_u, green_u: green_v, green_v: green_u, blue_u: red_v, ..plain }
    }

    #[inline(always)]
    pub fn to_rgb(self, luma: u8, [u, v]: [u8; 2]) -> [u8; 3] {
        let (u, v) = (i32::from(u) - 128, i32::from(v) - 128);
        let luma =
            (i32::from(luma) - i32::from(self.black)).max(0) * self.luma + (1 << (SHIFT - 1));
        let level = |chroma: i32| ((luma + chroma) >> SHIFT).clamp(0, 255) as u8;
        [level(self.red_v * v), level(self.green_u * u + self.green_v * v), level(self.blue_u * u)]
    }

    #[inline(always)]
    pub(super) fn unpack(self, pairs: impl Iterator<Item = Pair>, planes: Planes<'_>) {
        let red = planes.red.as_chunks_mut::<2>().0.iter_mut();
        let green = planes.green.as_chunks_mut::<2>().0;
        let blue = planes.blue.as_chunks_mut::<2>().0;
        for ((luma, chroma), ((red, green), blue)) in pairs.zip(red.zip(green).zip(blue)) {
            let (left, right) = (self.to_rgb(luma[0], chroma), self.to_rgb(luma[1], chroma));
            // Stored as one word each, the pairs vectorise.
            let word = |c: usize| (u16::from(left[c]) | u16::from(right[c]) << 8).to_le_bytes();
            (*red, *green, *blue) = (word(0), word(1), word(2));
        }
    }

    #[inline(always)]
    pub(super) fn unpack_nv12(self, luma: &[u8], chroma: &[u8], planes: Planes<'_>) {
        let (pairs, odd) = luma.as_chunks();
        let chroma = chroma.as_chunks().0;
        if let ([last], Some(&shared)) = (odd, chroma.last()) {
            let x = luma.len() - 1;
            [planes.red[x], planes.green[x], planes.blue[x]] = self.to_rgb(*last, shared);
        }
        self.unpack(pairs.iter().copied().zip(chroma.iter().copied()), planes);
    }
}
