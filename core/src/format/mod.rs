//! Pixel formats, and their conversion to planes of levels.

pub(crate) mod bayer;
mod encode;
pub(crate) mod gray;
pub(crate) mod rgb565;
pub(crate) mod yuv;

use crate::Size;
use crate::backend::{GROUP, Lanes};
use crate::rows::Row;
pub use bayer::BayerOrder;
use yuv::Matrix;

/// How a source stores its pixels. Cameras differ, so there is no default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum PixelFormat {
    /// Red, green and blue bytes.
    Rgb888,
    /// Blue, green and red bytes.
    Bgr888,
    /// Red, green, blue and alpha bytes. Alpha is ignored.
    Rgba8888,
    /// One byte of gray.
    Gray8,
    /// 16 bits with red at the top, low byte first.
    Rgb565Le,
    /// 16 bits with red at the top, high byte first.
    Rgb565Be,
    /// `Y U Y V` for each two pixels.
    Yuyv(YuvRange),
    /// `U Y V Y` for each two pixels.
    Uyvy(YuvRange),
    /// A plane of `Y`, then a plane with `U V` for each 2×2 pixels.
    Nv12(YuvRange),
    /// `Y V Y U` for each two pixels.
    Yvyu(YuvRange),
    /// A plane of `Y`, then a plane with `V U` for each 2×2 pixels.
    Nv21(YuvRange),
    /// A sensor's raw bytes, of one colour each. A frame has at least 3×3.
    Bayer8(BayerOrder),
}

/// The levels that a BT.601 source uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum YuvRange {
    /// Luma from 16 to 235, as in video.
    Limited,
    /// Luma from 0 to 255, as in JPEG.
    Full,
}

/// One row of each colour, with room for a whole group past the source's last pixel.
pub(crate) struct Planes<'a> {
    pub red: &'a mut [u8],
    pub green: &'a mut [u8],
    pub blue: &'a mut [u8],
}

impl Planes<'_> {
    /// The planes with red and blue exchanged, if `swap` says so.
    #[inline(always)]
    pub fn swapped(self, swap: bool) -> Self {
        if swap { Planes { red: self.blue, blue: self.red, ..self } } else { self }
    }

    /// Splits pixels of three bytes into the planes, in the order of the fields.
    #[inline(always)]
    fn split(self, lanes: impl Lanes, pixels: &[u8]) {
        let pixels = pixels.as_chunks().0;
        let Some(last) = pixels.len().checked_sub(GROUP).filter(|_| GROUP > 1) else {
            return self.fill(pixels.as_flattened(), |&[red, green, blue]| (red, green, blue));
        };
        // The last group overlaps the one before it.
        for x in (0..pixels.len()).step_by(GROUP).map(|x| x.min(last)) {
            let [red, green, blue] = lanes.to_planes(&pixels[x..].as_chunks().0[0]);
            self.red[x..][..GROUP].copy_from_slice(&red);
            self.green[x..][..GROUP].copy_from_slice(&green);
            self.blue[x..][..GROUP].copy_from_slice(&blue);
        }
    }

    /// Splits `pixels` into the planes. An array by value would become an integer, and stay scalar.
    #[inline(always)]
    fn fill<const N: usize>(self, pixels: &[u8], to_rgb: impl Fn(&[u8; N]) -> (u8, u8, u8)) {
        let planes = self.red.iter_mut().zip(self.green).zip(self.blue);
        for (pixel, ((red, green), blue)) in pixels.as_chunks().0.iter().zip(planes) {
            (*red, *green, *blue) = to_rgb(pixel);
        }
    }
}

impl PixelFormat {
    /// Every format with its name in a recipe, in the order of their numbers in the C API.
    pub const NAMED: &[(&str, Self)] = &[
        ("rgb888", Self::Rgb888),
        ("bgr888", Self::Bgr888),
        ("rgba8888", Self::Rgba8888),
        ("gray8", Self::Gray8),
        ("rgb565-le", Self::Rgb565Le),
        ("rgb565-be", Self::Rgb565Be),
        ("yuyv-limited", Self::Yuyv(YuvRange::Limited)),
        ("yuyv-full", Self::Yuyv(YuvRange::Full)),
        ("uyvy-limited", Self::Uyvy(YuvRange::Limited)),
        ("uyvy-full", Self::Uyvy(YuvRange::Full)),
        ("nv12-limited", Self::Nv12(YuvRange::Limited)),
        ("nv12-full", Self::Nv12(YuvRange::Full)),
        ("yvyu-limited", Self::Yvyu(YuvRange::Limited)),
        ("yvyu-full", Self::Yvyu(YuvRange::Full)),
        ("nv21-limited", Self::Nv21(YuvRange::Limited)),
        ("nv21-full", Self::Nv21(YuvRange::Full)),
        ("bayer-rggb8", Self::Bayer8(BayerOrder::Rggb)),
        ("bayer-bggr8", Self::Bayer8(BayerOrder::Bggr)),
        ("bayer-grbg8", Self::Bayer8(BayerOrder::Grbg)),
        ("bayer-gbrg8", Self::Bayer8(BayerOrder::Gbrg)),
    ];

    /// The bytes in a row of `width` pixels, without the chroma of NV12 or NV21.
    pub const fn row_bytes(self, width: u32) -> usize {
        let width = width as usize;
        match self {
            Self::Gray8 | Self::Nv12(_) | Self::Nv21(_) | Self::Bayer8(_) => width,
            Self::Rgb565Le | Self::Rgb565Be => width.saturating_mul(2),
            Self::Yuyv(_) | Self::Uyvy(_) | Self::Yvyu(_) => width.div_ceil(2).saturating_mul(4),
            Self::Rgb888 | Self::Bgr888 => width.saturating_mul(3),
            Self::Rgba8888 => width.saturating_mul(4),
        }
    }

    /// The bytes in a whole frame with no gaps between its rows.
    pub const fn frame_bytes(self, size: Size) -> usize {
        let height = size.height as usize;
        let chroma = self.chroma_row_bytes(size.width).saturating_mul(height.div_ceil(2));
        self.row_bytes(size.width).saturating_mul(height).saturating_add(chroma)
    }

    pub(crate) const fn chroma_row_bytes(self, width: u32) -> usize {
        match self {
            Self::Nv12(_) | Self::Nv21(_) => (width.div_ceil(2) as usize).saturating_mul(2),
            _ => 0,
        }
    }

    /// Whether it has blue before red, or `V` before `U`. Such a format is read like its twin, with
    /// the first and the last channel exchanged.
    pub(crate) const fn is_reversed(self) -> bool {
        matches!(self, Self::Bgr888 | Self::Yvyu(_) | Self::Nv21(_))
    }

    /// The pixels that cannot be read apart, since they share their chroma.
    pub(crate) const fn group(self) -> u32 {
        match self {
            Self::Yuyv(_) | Self::Uyvy(_) | Self::Yvyu(_) | Self::Nv12(_) | Self::Nv21(_) => 2,
            _ => 1,
        }
    }

    /// The pixels on each side of a pixel that its colour depends on.
    #[inline(always)]
    pub(crate) const fn border(self) -> u32 {
        matches!(self, Self::Bayer8(_)) as u32
    }

    /// Converts one row to colour planes. A Bayer row needs its neighbours, and [`bayer`] takes it.
    #[inline(always)]
    pub(crate) fn unpack(self, lanes: impl Lanes, row: Row<'_>, planes: Planes<'_>) {
        let (Row { pixels, chroma }, planes) = (row, planes.swapped(self.is_reversed()));
        let matrix = |range| Matrix::of(range, self.is_reversed());
        match self {
            Self::Rgb888 | Self::Bgr888 => planes.split(lanes, pixels),
            Self::Rgba8888 => planes.fill(pixels, |&[red, green, blue, _]| (red, green, blue)),
            Self::Gray8 => planes.fill(pixels, |&[level]| (level, level, level)),
            Self::Rgb565Le => {
                planes.fill(pixels, |&word| rgb565::to_rgb(u16::from_le_bytes(word)).into())
            }
            Self::Rgb565Be => {
                planes.fill(pixels, |&word| rgb565::to_rgb(u16::from_be_bytes(word)).into())
            }
            Self::Yuyv(range) | Self::Yvyu(range) => {
                matrix(range).unpack(yuv::yuyv(pixels), planes)
            }
            Self::Uyvy(range) => matrix(range).unpack(yuv::uyvy(pixels), planes),
            Self::Nv12(range) | Self::Nv21(range) => {
                matrix(range).unpack_nv12(pixels, chroma, planes)
            }
            Self::Bayer8(_) => unreachable!(),
        }
    }

    /// Copies the luma of one row into `gray`, if the format has luma.
    #[inline(always)]
    pub(crate) fn copy_luma(self, row: Row<'_>, gray: &mut [u8]) -> bool {
        let pairs = row.pixels.as_chunks::<2>().0.iter().zip(gray.iter_mut());
        match self {
            Self::Gray8 | Self::Nv12(_) | Self::Nv21(_) => {
                gray[..row.pixels.len()].copy_from_slice(row.pixels)
            }
            Self::Yuyv(_) | Self::Yvyu(_) => pairs.for_each(|([luma, _], gray)| *gray = *luma),
            Self::Uyvy(_) => pairs.for_each(|([_, luma], gray)| *gray = *luma),
            _ => return false,
        }
        true
    }
}
