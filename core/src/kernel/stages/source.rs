//! One source row on its way in.

use crate::backend::{ALIGN, GROUP, LANES, Lanes, channels, dispatch};
use crate::filter::Block;
use crate::format::bayer::Mosaic;
use crate::format::{Planes, gray};
use crate::rows::Row;
use crate::{Axis, Backend, Channels, PixelFormat, Plan};

/// The plan's columns of the current source row, as planes in the tensor's channel order.
pub(super) struct Source<'a> {
    format: PixelFormat,
    /// The first column that is unpacked, and how many are.
    first: u32,
    width: usize,
    /// Where the plan's columns start in a plane.
    start: usize,
    flip: bool,
    pub channels: Channels,
    /// Whether a row is read where it lies, so that `planes` stay unused.
    in_place: bool,
    planes: &'a mut [u8],
}

impl<'a> Source<'a> {
    /// The room for one plane. The last `taps` of a column may lie past the row, with no weight.
    pub const fn plane_bytes(plan: &Plan, format: PixelFormat, taps: usize) -> usize {
        let width = plan.window().x % format.group() + plan.window().size.width;
        ((width as usize).next_multiple_of(GROUP) + taps + ALIGN).next_multiple_of(ALIGN)
    }

    pub fn new(
        across: &Axis,
        format: PixelFormat,
        channels: Channels,
        in_place: bool,
        planes: &'a mut [u8],
    ) -> Self {
        let (lead, flip) = (across.first % format.group(), across.mirrored);
        let (first, width) = (across.first - lead, (lead + across.source) as usize);
        // Whole groups are mirrored, which brings the spare end of the last one to the front.
        let start = if flip { width.next_multiple_of(GROUP) - width } else { lead as usize };
        Self { format, first, width, start, flip, channels, in_place, planes }
    }

    /// The part of a whole `row` that is unpacked.
    #[inline(always)]
    pub fn part<'r>(&self, row: Row<'r>) -> Row<'r> {
        let (format, [start, end]) = (self.format, [self.first, self.first + self.width as u32]);
        Row {
            pixels: &row.pixels[format.row_bytes(start)..format.row_bytes(end)],
            chroma: &row.chroma[format.chroma_row_bytes(start)..format.chroma_row_bytes(end)],
        }
    }

    /// The bytes of each of the first `N` channels of `row`, which was unpacked last.
    #[inline(always)]
    pub fn planes<'s, const N: usize>(&'s self, row: &'s [u8]) -> [&'s [u8]; N] {
        if LANES > 1 && self.in_place {
            let is_swapped =
                (self.format == PixelFormat::Bgr888) != (self.channels == Channels::Bgr);
            return channels!(N, c => &row[if is_swapped { 2 - c } else { c }..][..row.len() - 2]);
        }
        let (start, pitch) = (self.start, self.planes.len() / 3);
        channels!(N, c => &self.planes[c * pitch + start..][..pitch - start])
    }

    /// All the bytes of the first `N` planes, for work that treats each alike.
    #[inline(always)]
    pub fn blocks<S: Lanes, const N: usize>(&mut self) -> &mut [Block<S, u8, N>] {
        let bytes = self.planes.len() / 3 * N;
        bytemuck::cast_slice_mut(&mut self.planes[..bytes])
    }

    /// Takes the [`part`](Self::part) of a row.
    pub fn unpack(&mut self, backend: Backend, row: Row<'_>) {
        if self.in_place {
            return;
        }
        let to_gray = self.channels == Channels::Gray;
        if !(to_gray && dispatch!(backend, _ => self.format.copy_luma(row, self.planes))) {
            dispatch!(backend, lanes => self.format.unpack(lanes, row, self.colours()));
            self.mix_gray(backend);
        }
        self.mirror(backend);
    }

    pub fn demosaic(&mut self, backend: Backend, mosaic: Mosaic<'_>) {
        let first = self.first as usize;
        dispatch!(backend, _ => mosaic.unpack(first..first + self.width, self.colours()));
        self.mix_gray(backend);
        self.mirror(backend);
    }

    #[inline(always)]
    fn colours(&mut self) -> Planes<'_> {
        let pitch = self.planes.len() / 3;
        let [red, green, blue] = thirds(self.planes, pitch);
        Planes { red, green, blue }.swapped(self.channels == Channels::Bgr)
    }

    /// Puts the gray of the colours in the first plane, if the tensor has that.
    fn mix_gray(&mut self, backend: Backend) {
        if self.channels == Channels::Gray {
            let (width, Planes { red, green, blue }) = (self.width, self.colours());
            dispatch!(backend, _ => gray::mix(&mut red[..width], green, blue));
        }
    }

    fn mirror(&mut self, backend: Backend) {
        if self.flip {
            let (pitch, groups) = (self.planes.len() / 3, self.width.next_multiple_of(GROUP));
            for plane in self.planes.chunks_exact_mut(pitch).take(self.channels.count()) {
                dispatch!(backend, lanes => lanes.mirror(&mut plane[..groups]));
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
