//! The 8-bit filter in one step, from two source rows to a row of one or three bytes a pixel.
//!
//! The arithmetic is that of [`filter::fixed`](crate::filter::fixed). Each instruction set has a
//! file with one [`Routine`] for each [`Packing`].

#[cfg(dsp)]
mod dsp;
#[cfg(helium)]
mod helium;
mod mosaic;
mod mover;
mod packing;
mod scalar;

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

#[cfg(dsp)]
use crate::backend::Isa;
use crate::filter::fixed::{ONE, positions};
use crate::rows::Row;
use crate::{Axis, Backend, PixelFormat, Plan};
pub(crate) use mosaic::Pairs;
use mosaic::{Demosaic, Demosaicers};
use mover::Spread;
pub(crate) use mover::{Mover, Steps};
use packing::{Packing, Take};

/// The columns in a vector. The table of columns is padded to a multiple of it.
pub(crate) const GROUP: usize = 8;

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

impl Column {
    #[inline(always)]
    fn weights(&self) -> u32 {
        cfg_select! {
            helium => weights(self.slope.unsigned_abs() / 16),
            _ => self.weights,
        }
    }
}

/// What a routine makes a row, or part of one, from. Routines rely on all that is said here.
struct Line<'a> {
    /// Both have two pixels from each column's offset on.
    rows: &'a [Row<'a>; 2],
    /// The weight of the lower row, which is at most one.
    lower: u16,
    run: &'a Run<'a>,
    /// Just the room for a pixel for each column that counts.
    out: &'a mut [u8],
}

type Routine = fn(&Blender<'_>, &mut Line<'_>);

/// The weight of the second pixel, and in the low half what it leaves for the first.
#[inline(always)]
fn weights(second: u16) -> u32 {
    u32::from(ONE - second) | u32::from(second) << 16
}

/// Makes the output rows of one plan.
pub(crate) struct Blender<'a> {
    routine: Routine,
    demosaicers: Option<Demosaicers>,
    packing: Packing,
    take: Take,
    /// Whether the packing's first channel is blue.
    starts_blue: bool,
    /// The bytes in a source row, and from one of its pixels to the next.
    row_bytes: usize,
    step: usize,
    columns: &'a [Column],
    /// One for each channel of the tensor, in the packing's order.
    tables: &'a [Table],
}

impl<'a> Blender<'a> {
    /// Whether `plan`'s source has a pair of pixels to blend, and offsets that fit a [`Column`].
    pub const fn can_read(plan: &Plan, format: PixelFormat) -> bool {
        let width = plan.source().width;
        width >= 2 + 2 * format.border() && format.row_bytes(width) <= u16::MAX as usize
    }

    /// The length of the table of columns.
    pub const fn columns(plan: &Plan) -> usize {
        (plan.made().width as usize).next_multiple_of(GROUP)
    }

    /// Fills `columns` and `tables`. `tone` has the byte of each level in the tensor's channels.
    pub fn new(
        plan: &Plan,
        across: &Axis,
        format: PixelFormat,
        backend: Backend,
        tone: &[[u8; 256]],
        columns: &'a mut [Column],
        tables: &'a mut [Table],
    ) -> Self {
        let channels = plan.recipe().channels;
        assert!(Self::can_read(plan, format) && columns.len() == Self::columns(plan));
        assert!(tables.len() == channels.count());
        let take = Take::of(format, channels);
        let packing = Packing::of(format, take);
        for (channel, table) in tables.iter_mut().enumerate() {
            fill_table(&tone[if take == Take::Reversed { 2 - channel } else { channel }], table);
        }
        let is_mosaic = format.border() > 0;
        let step = if is_mosaic { 1 } else { packing.step() };
        let readable = format.border()..plan.source().width - format.border();
        fill_columns(across, readable, step, columns);
        Self {
            routine: match backend.0 {
                #[cfg(dsp)]
                Isa::Dsp => dsp::routine(packing, take),
                #[cfg(helium)]
                Isa::Helium => helium::routine(packing, take),
                _ => scalar::routine(packing, take),
            },
            demosaicers: match backend.0 {
                _ if !is_mosaic => None,
                #[cfg(dsp)]
                Isa::Dsp => Some([dsp::demosaic::<0>, dsp::demosaic::<2>]),
                #[cfg(helium)]
                Isa::Helium => Some([helium::demosaic::<0>, helium::demosaic::<2>]),
                _ => Some([scalar::demosaic::<0>, scalar::demosaic::<2>]),
            },
            packing,
            take,
            starts_blue: format.is_reversed(),
            row_bytes: format.row_bytes(plan.source().width),
            step: packing.step(),
            columns,
            tables,
        }
    }

    /// The `count` columns from `first` on, which is a multiple of [`GROUP`].
    #[inline(always)]
    pub fn run(&self, first: usize, count: usize) -> Run<'_> {
        assert!(count > 0);
        let columns = &self.columns[first..][..count.next_multiple_of(GROUP)];
        Run { blender: self, columns, count, bytes: count * self.tables.len() }
    }
}

/// Some columns of a [`Blender`].
pub(crate) struct Run<'a> {
    blender: &'a Blender<'a>,
    /// At least one column, and on to a whole [`GROUP`], since Helium loads a group at a time.
    columns: &'a [Column],
    count: usize,
    /// The bytes of the pixels that they make.
    bytes: usize,
}

impl Run<'_> {
    /// Blends two source `rows` into the start of `out`, with `lower` as the weight of the second.
    #[inline(always)]
    pub fn blend(&self, rows: &[Row<'_>; 2], lower: Weight, out: &mut [u8]) {
        let blender = self.blender;
        assert!(
            rows[0].pixels.len() == blender.row_bytes && rows[1].pixels.len() == blender.row_bytes
        );
        (blender.routine)(
            blender,
            &mut Line { rows, lower: lower.0, run: self, out: &mut out[..self.bytes] },
        );
    }
}

/// A weight that is under one.
#[derive(Clone, Copy)]
pub(crate) struct Weight(u16);

impl Weight {
    /// The fraction of a number in steps of a weight.
    #[inline(always)]
    pub fn of(position: u16) -> Self {
        Self(position % ONE)
    }
}

/// Each level has the four entries that round to it.
fn fill_table(tone: &[u8; 256], table: &mut Table) {
    let (black, others) = table.split_at_mut(2);
    let (others, past_white) = others.as_chunks_mut();
    black.fill(tone[0]);
    for (entries, &byte) in others.iter_mut().zip(&tone[1..]) {
        *entries = (u32::from(byte) * 0x0101_0101).to_ne_bytes();
    }
    past_white.fill(tone[255]);
}

/// Each pair lies within the `readable` pixels of the source. Spare columns repeat the last one.
fn fill_columns(axis: &Axis, readable: Range<u32>, step: usize, columns: &mut [Column]) {
    let at = |pixel: u32| pixel * u32::from(ONE);
    let (mut positions, last, mut column) =
        (positions(axis), at(axis.source - 1), Column::zeroed());
    for entry in columns {
        if let Some(position) = positions.next() {
            let position = (position.max(0) as u32).min(last);
            let position = at(axis.first) + if axis.mirrored { last - position } else { position };
            let position = position.max(at(readable.start)).min(at(readable.end - 1));
            let left = (position / u32::from(ONE)).min(readable.end - 2);
            let right = (position - at(left)) as u16;
            column = Column {
                offset: (left as usize * step) as u16,
                slope: -(right as i16) * 16,
                #[cfg(not(helium))]
                weights: weights(right),
            };
        }
        *entry = column;
    }
}
