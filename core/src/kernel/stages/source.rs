//! One source row on its way in.

use crate::backend::{ALIGN, GROUP, LANES, Lanes, channels, dispatch};
use crate::filter::Block;
use crate::format::{Planes, gray};
use crate::rows::Row;
use crate::{Backend, Channels, PixelFormat, Plan};

/// The current source row, as planes in the tensor's channel order.
pub(super) struct Source<'a> {
    pub format: PixelFormat,
    pub width: usize,
    pub flip: bool,
    pub channels: Channels,
    /// Whether a row is read where it lies, so that `planes` stay unused.
    pub in_place: bool,
    pub planes: &'a mut [u8],
}

impl Source<'_> {
    /// The room for one plane. The last `taps` of a column may lie past the row, with no weight.
    pub const fn plane_bytes(plan: &Plan, taps: usize) -> usize {
        let width = (plan.source().width as usize).next_multiple_of(GROUP);
        (width + taps + ALIGN).next_multiple_of(ALIGN)
    }

    /// The bytes of each of the first `N` channels of `row`, which was unpacked last.
    #[inline(always)]
    pub fn planes<'s, const N: usize>(&'s self, row: &'s [u8]) -> [&'s [u8]; N] {
        if LANES > 1 && self.in_place {
            let is_swapped =
                (self.format == PixelFormat::Bgr888) != (self.channels == Channels::Bgr);
            return channels!(N, c => &row[if is_swapped { 2 - c } else { c }..][..row.len() - 2]);
        }
        // Whole groups are mirrored, which brings the spare end of the last one to the front.
        let start = if self.flip { self.width.next_multiple_of(GROUP) - self.width } else { 0 };
        let pitch = self.planes.len() / 3;
        channels!(N, c => &self.planes[c * pitch + start..][..pitch - start])
    }

    /// All the bytes of the first `N` planes, for work that treats each alike.
    #[inline(always)]
    pub fn blocks<S: Lanes, const N: usize>(&mut self) -> &mut [Block<S, u8, N>] {
        let bytes = self.planes.len() / 3 * N;
        bytemuck::cast_slice_mut(&mut self.planes[..bytes])
    }

    pub fn unpack(&mut self, backend: Backend, row: Row<'_>) {
        if !self.in_place {
            dispatch!(backend, lanes => self.unpack_inline(lanes, row));
        }
    }

    #[inline(always)]
    fn unpack_inline(&mut self, lanes: impl Lanes, row: Row<'_>) {
        let pitch = self.planes.len() / 3;
        let [first, green, third] = thirds(self.planes, pitch);
        let to_gray = self.channels == Channels::Gray;
        if !(to_gray && self.format.copy_luma(row, first)) {
            let (red, blue) =
                if self.channels == Channels::Bgr { (third, first) } else { (first, third) };
            self.format.unpack(lanes, row, Planes { red, green, blue });
            if to_gray {
                for ((red, green), blue) in red[..self.width].iter_mut().zip(green).zip(blue) {
                    *red = gray::from_rgb([*red, *green, *blue]);
                }
            }
        }
        if self.flip {
            for plane in self.planes.chunks_exact_mut(pitch).take(self.channels.count()) {
                lanes.mirror(&mut plane[..self.width.next_multiple_of(GROUP)]);
            }
        }
    }
}

#[inline(always)]
fn thirds<T>(all: &mut [T], len: usize) -> [&mut [T]; 3] {
    let (first, rest) = all.split_at_mut(len);
    let (second, rest) = rest.split_at_mut(len);
    [first, second, &mut rest[..len]]
}
