//! The arena while a step runs: its output and scratch to write, and all else to read.

use core::ops::Range;

use crate::format::{CONSTANT, NO_ROW, Rows};

/// What a step may read: the arena on either side of what it writes, and then the model.
pub struct Memory<'a> {
    /// Each with its address, in rising order.
    regions: [(usize, &'a [i8]); 4],
}

impl<'a> Memory<'a> {
    /// Takes the two `ranges`, which do not overlap, out of `arena`.
    #[inline(always)]
    pub fn split(
        arena: &'a mut [i8],
        model: &'a [u32],
        ranges: [Range<usize>; 2],
    ) -> (Self, [&'a mut [i8]; 2]) {
        let [first, second] = ranges;
        let is_in_order = first.end <= second.start;
        let (low, high) = if is_in_order { (first, second) } else { (second, first) };
        let (rest, after) = arena.split_at_mut(high.end);
        let (rest, upper) = rest.split_at_mut(high.start);
        let (rest, between) = rest.split_at_mut(low.end);
        let (before, lower) = rest.split_at_mut(low.start);
        let model = (CONSTANT as usize, bytemuck::cast_slice(model));
        let memory = Self { regions: [(0, before), (low.end, between), (high.end, after), model] };
        (memory, if is_in_order { [lower, upper] } else { [upper, lower] })
    }

    /// The `length` bytes at `address`.
    #[inline(always)]
    pub fn read(&self, address: usize, length: usize) -> &'a [i8] {
        let [first, later @ ..] = &self.regions;
        let (start, bytes) = later.iter().rfind(|(start, _)| *start <= address).unwrap_or(first);
        &bytes[address - start..][..length]
    }
}

/// The rows that a layer reads of one tensor.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    memory: &'a Memory<'a>,
    starts: &'a [u32],
    bytes: usize,
}

impl<'a> Input<'a> {
    pub fn new(memory: &'a Memory<'a>, model: &'a [u32], rows: &Rows) -> Self {
        Self { memory, starts: rows.starts.of(model), bytes: rows.bytes as usize }
    }

    /// Whether there is padding among some rows. It lies only above and below an image.
    pub fn has_padding(&self, rows: Range<usize>) -> bool {
        self.starts[rows.start] == NO_ROW || self.starts[rows.end - 1] == NO_ROW
    }

    /// A row. One of padding is empty.
    #[inline(never)]
    pub fn row(&self, index: usize) -> &'a [i8] {
        match self.starts[index] {
            NO_ROW => &[],
            start => self.memory.read(start as usize, self.bytes),
        }
    }
}
