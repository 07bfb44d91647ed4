//! The 8-bit filter in one step, from two source rows to a row of three bytes a pixel.
//!
//! The arithmetic is that of [`filter::fixed`](crate::filter::fixed). Each instruction set has a
//! file with one [`Routine`] for each [`Packing`].

#[cfg(dsp)]
mod dsp;
#[cfg(helium)]
mod helium;
mod packing;
mod scalar;

use bytemuck::{Pod, Zeroable};

#[cfg(dsp)]
use crate::backend::Isa;
use crate::filter::fixed::{ONE, column_taps};
use crate::rows::Row;
use crate::{Backend, Channels, PixelFormat, Plan};
use packing::Packing;

/// The columns in a vector. The table of columns is padded to a multiple of it.
const GROUP: usize = 8;

/// The byte of one channel for each blended level, in quarters and not yet rounded.
pub(crate) type Table = [u8; 1024];

/// Where an output column lies in a source row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
pub(crate) struct Column {
    /// The byte at which the left pixel starts. The right pixel is always in the row too.
    offset: u16,
    /// The right pixel's weight times -16, which is how Helium multiplies by it.
    slope: i16,
    /// The weights of the left and the right pixel, in the low and the high half. They follow from
    /// the slope, and Helium loads columns faster without them.
    #[cfg(not(helium))]
    weights: u32,
}

/// Two source rows whose `pixels` are whole, and room for a pixel for each column. Routines rely
/// on both.
struct Line<'a> {
    rows: &'a [Row<'a>; 2],
    /// The weight of the lower row, which is at most one.
    lower: u16,
    out: &'a mut [u8],
}

type Routine = fn(&Blender<'_>, &mut Line<'_>);
type Copier = fn(&mut [u8], &[u8]);

/// The weight of the second pixel, and in the low half what it leaves for the first.
#[inline(always)]
fn weights(second: u16) -> u32 {
    u32::from(ONE - second) | u32::from(second) << 16
}

/// Makes the output rows of one plan.
pub(crate) struct Blender<'a> {
    routine: Routine,
    copy: Copier,
    packing: Packing,
    /// Whether the tensor has the channels in the opposite order from the packing.
    reversed: bool,
    /// The bytes in a source row, and from one of its pixels to the next.
    row_bytes: usize,
    step: usize,
    columns: &'a [Column],
    /// The same and on to a whole [`GROUP`], since Helium loads columns a group at a time.
    #[cfg(helium)]
    groups: &'a [Column],
    /// In the packing's order of channels.
    tables: &'a [Table; 3],
}

impl<'a> Blender<'a> {
    /// Whether `plan`'s source has a pair of pixels to blend, and offsets that fit a [`Column`].
    pub const fn can_read(plan: &Plan, format: PixelFormat) -> bool {
        let width = plan.source().width;
        Packing::of(format).is_some() && width >= 2 && format.row_bytes(width) <= u16::MAX as usize
    }

    /// The length of the table of columns.
    pub const fn columns(plan: &Plan) -> usize {
        (plan.crop().size.width as usize).next_multiple_of(GROUP)
    }

    /// Fills `columns` and `tables`. `tone` has the byte of each level in the tensor's channels.
    pub fn new(
        plan: &Plan,
        format: PixelFormat,
        backend: Backend,
        tone: &[[u8; 256]],
        columns: &'a mut [Column],
        tables: &'a mut [Table; 3],
    ) -> Self {
        assert!(Self::can_read(plan, format) && columns.len() == Self::columns(plan));
        let packing = Packing::of(format).expect("the format can be read");
        let reversed = (format == PixelFormat::Bgr888) != (plan.recipe().channels == Channels::Bgr);
        for (channel, table) in tables.iter_mut().enumerate() {
            let tone = &tone[if reversed { 2 - channel } else { channel }];
            for (quarters, byte) in table.iter_mut().enumerate() {
                *byte = tone[((quarters + 2) >> 2).min(255)];
            }
        }
        let step = packing.step();
        fill_columns(plan, step, columns);

        let (routine, copy): (Routine, Copier) = match backend.0 {
            #[cfg(dsp)]
            Isa::Dsp => (dsp::routine(packing, reversed), dsp::copy),
            #[cfg(helium)]
            Isa::Helium => (helium::routine(packing, reversed), helium::copy),
            _ => (scalar::routine(packing), <[u8]>::copy_from_slice),
        };
        Self {
            routine,
            copy,
            packing,
            reversed,
            row_bytes: format.row_bytes(plan.source().width),
            step,
            columns: &columns[..plan.crop().size.width as usize],
            #[cfg(helium)]
            groups: columns,
            tables,
        }
    }

    /// Blends two source `rows` into the start of `out`, with `lower` as the weight of the second.
    #[inline(always)]
    pub fn blend(&self, rows: &[Row<'_>; 2], lower: u16, out: &mut [u8]) {
        assert!(rows[0].pixels.len() == self.row_bytes && rows[1].pixels.len() == self.row_bytes);
        assert!(lower <= ONE);
        let out = &mut out[..3 * self.columns.len()];
        (self.routine)(self, &mut Line { rows, lower, out });
    }

    /// `copy_from_slice`, in the back end's instructions.
    pub fn copy(&self, to: &mut [u8], from: &[u8]) {
        if !to.is_empty() {
            (self.copy)(to, from);
        }
    }
}

/// Columns past the plan's width repeat the last one.
fn fill_columns(plan: &Plan, step: usize, columns: &mut [Column]) {
    let [axis, _] = plan.axes();
    let last_pair = axis.source - 2;
    for (index, column) in (0..).zip(columns) {
        let (left, [_, right]) = column_taps(&axis, index.min(plan.crop().size.width - 1));
        let (left, right) = if left > last_pair { (last_pair, ONE) } else { (left, right) };
        let (left, right) =
            if plan.flipped() { (last_pair - left, ONE - right) } else { (left, right) };
        *column = Column {
            offset: (left as usize * step) as u16,
            slope: -(right as i16) * 16,
            #[cfg(not(helium))]
            weights: weights(right),
        };
    }
}
