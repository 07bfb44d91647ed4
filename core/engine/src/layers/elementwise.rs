//! Layers that take one value at a time, from tensors of the output's shape.

use bytemuck::Pod;

use super::Work;
use crate::format::records;
use crate::rescale::{Rescale, saturate};

records! {
    /// Any function of one tensor: an activation, a change of scale, or a chain of them.
    pub struct Table {
        /// The result for each value, in the order of its bits.
        pub results: [i8; 256],
    }

    /// A sum in which each value of the first input has its own term.
    pub struct Sum {
        /// For each such value, in the order of its bits.
        pub terms: [i32; 256],
        /// One step of the second input.
        pub step: i32,
    }

    /// The details of ADD and SUB, which bring both inputs to one fine scale.
    pub struct Add {
        /// Their sum on that scale.
        pub sum: Sum,
        /// Takes the sum to the output's scale.
        pub rescale: Rescale,
        /// The output's zero point.
        pub zero_point: i32,
    }

    /// The details of MUL.
    pub struct Multiply {
        /// The zero points of the inputs.
        pub zero_points: [i32; 2],
        /// Takes the product to the output's scale.
        pub rescale: Rescale,
        /// The output's zero point.
        pub zero_point: i32,
    }
}

impl Table {
    /// The result for `value`.
    #[inline(always)]
    pub fn apply(&self, value: i8) -> i8 {
        self.results[usize::from(value as u8)]
    }
}

impl Sum {
    /// The fractional bits of a sum that is a layer's details, and so the result itself.
    pub const BITS: u32 = 20;

    #[inline(always)]
    fn of(&self, a: i8, b: i8) -> i32 {
        self.terms[usize::from(a as u8)].wrapping_add(i32::from(b).wrapping_mul(self.step))
    }

    /// The result for two values.
    #[inline(always)]
    pub fn apply(&self, a: i8, b: i8) -> i8 {
        saturate(self.of(a, b) >> Self::BITS, 0)
    }
}

impl Add {
    /// The result for two values.
    #[inline(always)]
    pub fn apply(&self, a: i8, b: i8) -> i8 {
        saturate(self.rescale.apply(self.sum.of(a, b)), self.zero_point)
    }
}

impl Multiply {
    /// The result for two values.
    #[inline(always)]
    pub fn apply(&self, a: i8, b: i8) -> i8 {
        let product = (i32::from(a) - self.zero_points[0]) * (i32::from(b) - self.zero_points[1]);
        saturate(self.rescale.apply(product), self.zero_point)
    }
}

#[inline(never)]
pub fn look_up(table: &Table, work: Work<'_>) {
    let input = work.input(0);
    work.each_row(|y, row, _| {
        row.iter_mut().zip(input.row(y)).for_each(|(output, &value)| *output = table.apply(value));
    });
}

#[inline(never)]
pub fn combine<R: Pod>(work: Work<'_>, apply: impl Fn(&R, i8, i8) -> i8) {
    let record = work.record();
    let operation = |a, b| apply(record, a, b);
    let (first, second) = (work.input(0), work.input(1));
    work.each_row(|y, row, _| combine_rows(row, first.row(y), second.row(y), operation));
}

/// As arguments, the rows are known not to overlap, which lets the loop be vectorised.
#[inline(never)]
fn combine_rows(row: &mut [i8], first: &[i8], second: &[i8], operation: impl Fn(i8, i8) -> i8) {
    let pairs = first.iter().zip(second);
    row.iter_mut().zip(pairs).for_each(|(output, (&a, &b))| *output = operation(a, b));
}
