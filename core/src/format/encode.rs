//! RGB to a camera's format, so that a photo can stand in for a frame.

use super::bayer::Colours;
use super::{PixelFormat, YuvRange, gray, rgb565};
use crate::backend::dispatch;
use crate::{Backend, Error, Rows, Size};

type Rgb = [u8; 3];

impl PixelFormat {
    /// Writes the RGB888 image `rgb` as a camera with this format would deliver it.
    ///
    /// `frame` has [`frame_bytes`](Self::frame_bytes) bytes. Shared chroma is the pixels' average.
    pub fn encode(self, rgb: &[u8], size: Size, frame: &mut [u8]) -> Result<(), Error> {
        if !crate::recipe::is_valid(size) {
            return Err(Error::BadSource(size));
        }
        let source = Rows::new(rgb).check(Self::Rgb888, size, 0)?;
        if source.end != size.height {
            return Err(Error::WrongRowCount { got: source.end as usize, expected: size.height });
        }
        let row_bytes = self.row_bytes(size.width);
        if frame.len() != self.frame_bytes(size) {
            return Err(Error::BadRows { row_bytes });
        }
        let row = |y: u32| source.row(y.min(size.height - 1)).pixels.as_chunks().0;
        let (pixels, chroma) = frame.split_at_mut(row_bytes * size.height as usize);
        let backend = Backend::best();
        for (y, out) in (0..).zip(pixels.chunks_exact_mut(row_bytes)) {
            dispatch!(backend, _ => self.encode_row(y, row(y), out));
        }
        if let Self::Nv12(range) | Self::Nv21(range) = self {
            for (y, out) in (0..).zip(chroma.chunks_exact_mut(self.chroma_row_bytes(size.width))) {
                let (weights, rows) = (self.weights(range), [row(2 * y), row(2 * y + 1)]);
                dispatch!(backend, _ => write_pairs(out, rows, #[inline(always)] |top, bottom| {
                    weights.chroma([top[0], top[1], bottom[0], bottom[1]])
                }));
            }
        }
        Ok(())
    }

    fn weights(self, range: YuvRange) -> Weights {
        let plain = Weights::of(range);
        if self.is_reversed() { Weights { u: plain.v, v: plain.u, ..plain } } else { plain }
    }

    #[inline(always)]
    fn encode_row(self, y: u32, row: &[Rgb], out: &mut [u8]) {
        match self {
            Self::Rgb888 => write(out, row, |rgb| rgb),
            Self::Bgr888 => write(out, row, |[red, green, blue]| [blue, green, red]),
            Self::Rgba8888 => write(out, row, |[red, green, blue]| [red, green, blue, 255]),
            Self::Gray8 => write(out, row, |rgb| [gray::from_rgb(rgb)]),
            Self::Rgb565Le => write(out, row, |rgb| rgb565::from_rgb(rgb).to_le_bytes()),
            Self::Rgb565Be => write(out, row, |rgb| rgb565::from_rgb(rgb).to_be_bytes()),
            Self::Bayer8(order) => {
                let Colours { green, has_blue } = order.of_row(y);
                let own = if has_blue { 2 } else { 0 };
                for (x, (out, rgb)) in out.iter_mut().zip(row).enumerate() {
                    *out = rgb[if x % 2 == green { 1 } else { own }];
                }
            }
            Self::Nv12(range) | Self::Nv21(range) => {
                let weights = self.weights(range);
                write(out, row, |rgb| [weights.luma(rgb)]);
            }
            Self::Yuyv(range) | Self::Uyvy(range) | Self::Yvyu(range) => {
                let weights = self.weights(range);
                let (luma_shift, chroma_shift) =
                    if self == Self::Uyvy(range) { (8, 0) } else { (0, 8) };
                write_pairs(
                    out,
                    [row; 2],
                    #[inline(always)]
                    |[left, right], _| {
                        let spread = |[low, high]: [u8; 2]| u32::from(low) | u32::from(high) << 16;
                        let luma = spread([weights.luma(left), weights.luma(right)]);
                        let chroma = spread(weights.chroma([left, right, left, right]));
                        (luma << luma_shift | chroma << chroma_shift).to_le_bytes()
                    },
                );
            }
        }
    }
}

#[inline(always)]
fn write<const N: usize>(out: &mut [u8], row: &[Rgb], encode: impl Fn(Rgb) -> [u8; N]) {
    for (out, &[red, green, blue]) in out.as_chunks_mut().0.iter_mut().zip(row) {
        *out = encode([red, green, blue]);
    }
}

/// Encodes each two columns of two rows. An odd last column pairs with itself.
#[inline(always)]
fn write_pairs<const N: usize>(
    out: &mut [u8],
    [top, bottom]: [&[Rgb]; 2],
    encode: impl Fn([Rgb; 2], [Rgb; 2]) -> [u8; N],
) {
    let (out, (top, odd_top), (bottom, odd_bottom)) =
        (out.as_chunks_mut().0, top.as_chunks(), bottom.as_chunks());
    let bytewise = |&[[a, b, c], [d, e, f]]: &[Rgb; 2]| [[a, b, c], [d, e, f]];
    for ((out, top), bottom) in out.iter_mut().zip(top).zip(bottom) {
        *out = encode(bytewise(top), bytewise(bottom));
    }
    if let (&[top], &[bottom], Some(out)) = (odd_top, odd_bottom, out.last_mut()) {
        *out = encode([top; 2], [bottom; 2]);
    }
}

/// BT.601 weights of red, green and blue, with 14 fraction bits. Those of chroma are halved.
struct Weights {
    black: i32,
    y: [i32; 3],
    u: [i32; 3],
    v: [i32; 3],
}

impl Weights {
    /// The limited range equals OpenCV's `COLOR_RGB2YUV_YUY2`.
    const fn of(range: YuvRange) -> Self {
        match range {
            YuvRange::Limited => Self {
                black: 16,
                y: [4211, 8258, 1606],
                u: [-1212, -2384, 3596],
                v: [3596, -3015, -582],
            },
            YuvRange::Full => Self {
                black: 0,
                y: [4899, 9617, 1868],
                u: [-1382, -2714, 4096],
                v: [4096, -3430, -666],
            },
        }
    }

    #[inline(always)]
    fn luma(&self, [red, green, blue]: Rgb) -> u8 {
        level(dot(self.y, [red.into(), green.into(), blue.into()]), self.black)
    }

    /// The `U` and `V` of the average of four pixels.
    #[inline(always)]
    fn chroma(&self, [a, b, c, d]: [Rgb; 4]) -> [u8; 2] {
        let sum = |k: usize| i32::from(a[k]) + i32::from(b[k]) + i32::from(c[k]) + i32::from(d[k]);
        let sums = [sum(0), sum(1), sum(2)];
        [level(dot(self.u, sums) >> 1, 128), level(dot(self.v, sums) >> 1, 128)]
    }
}

#[inline(always)]
fn dot(weights: [i32; 3], rgb: [i32; 3]) -> i32 {
    weights[0] * rgb[0] + weights[1] * rgb[1] + weights[2] * rgb[2]
}

#[inline(always)]
fn level(sum: i32, offset: i32) -> u8 {
    (((sum + (1 << 13)) >> 14) + offset).clamp(0, 255) as u8
}
