//! Pixel formats, grouped by how a pixel is fetched from a row.

use crate::format::yuv::Matrix;
use crate::rows::Row;
use crate::{Channels, PixelFormat};

#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// A byte for each colour, in pixels of `step` bytes.
    Bytes {
        step: usize,
    },
    /// One byte for all channels, `start` bytes into pixels of `step` bytes.
    Luma {
        step: usize,
        start: usize,
    },
    Rgb565 {
        big_endian: bool,
    },
    Yuv(Yuv),
}

/// What the tensor takes of a packing's three channels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Take {
    All,
    /// All, from the last to the first.
    Reversed,
    Gray,
}

/// Where luma and chroma lie in a row.
#[derive(Clone, Copy)]
pub(super) struct Yuv {
    pub matrix: Matrix,
    /// The bytes from one luma to the next, and from `U` to `V`.
    pub step: usize,
    /// The bytes before the first luma, and before the first `U`.
    pub starts: [usize; 2],
}

impl Take {
    #[inline(always)]
    pub fn of(format: PixelFormat, channels: Channels) -> Self {
        match channels {
            Channels::Gray => Self::Gray,
            _ if format == PixelFormat::Gray8 => Self::All,
            _ if format.is_reversed() == (channels == Channels::Bgr) => Self::All,
            _ => Self::Reversed,
        }
    }
}

impl Packing {
    /// For Bayer, that of the pixels once they are demosaiced.
    #[inline(always)]
    pub fn of(format: PixelFormat, take: Take) -> Self {
        use PixelFormat::*;
        let (range, step, starts) = match format {
            Gray8 => return Self::Luma { step: 1, start: 0 },
            Rgb888 | Bgr888 | Bayer8(_) => return Self::Bytes { step: 3 },
            Rgba8888 => return Self::Bytes { step: 4 },
            Rgb565Le => return Self::Rgb565 { big_endian: false },
            Rgb565Be => return Self::Rgb565 { big_endian: true },
            Yuyv(range) | Yvyu(range) => (range, 2, [0, 1]),
            Uyvy(range) => (range, 2, [1, 0]),
            Nv12(range) | Nv21(range) => (range, 1, [0, 0]),
        };
        if take == Take::Gray {
            return Self::Luma { step, start: starts[0] };
        }
        Self::Yuv(Yuv { matrix: Matrix::of(range, format.is_reversed()), step, starts })
    }

    /// The bytes from one pixel to the next.
    pub const fn step(self) -> usize {
        match self {
            Self::Bytes { step } | Self::Luma { step, .. } | Self::Yuv(Yuv { step, .. }) => step,
            Self::Rgb565 { .. } => 2,
        }
    }
}

impl Yuv {
    /// The bytes of `row` that hold its chroma, all of which are there.
    #[inline(always)]
    pub fn chroma<'a>(&self, row: Row<'a>) -> &'a [u8] {
        if self.step == 1 {
            &row.chroma[..row.pixels.len().next_multiple_of(2)]
        } else {
            row.pixels
        }
    }

    /// `row` from its first luma on, and from its first `U` on.
    ///
    /// A pixel has its luma at its offset in the first, and its `U` at `offset & !step` in the second.
    #[inline(always)]
    pub fn split<'a>(&self, row: Row<'a>) -> [&'a [u8]; 2] {
        let chroma = self.chroma(row);
        [&row.pixels[self.starts[0]..], &chroma[self.starts[1]..]]
    }
}
