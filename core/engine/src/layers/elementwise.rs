//! Layers that take one value at a time, from tensors of the output's shape.

use super::Work;
use crate::format::records;
use crate::rescale::{Rescale, saturate};

records! {
    /// Any function of one tensor: an activation, a change of scale, or a chain of them.
    pub struct Table {
        /// The result for each value, in the order of its bits.
        pub results: [i8; 256],
    }

    /// The details of ADD and SUB, which bring both terms to one fine scale.
    pub struct Add {
        /// The first term for each value, in the order of its bits, less the second's zero point.
        pub terms: [i32; 256],
        /// One step of the second input, which has the coarser scale.
        pub step: i32,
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

impl Add {
    /// The result for two values.
    pub fn apply(&self, a: i8, b: i8) -> i8 {
        saturate(self.rescale.apply(self.sum(a, b)), self.zero_point)
    }

    #[inline(always)]
    fn sum(&self, a: i8, b: i8) -> i32 {
        self.terms[usize::from(a as u8)] + i32::from(b) * self.step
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
pub fn add(layer: &Add, work: Work<'_>) {
    match layer.rescale.gain() {
        Some(gain) => combine(work, |a, b| saturate(gain.apply(layer.sum(a, b)), layer.zero_point)),
        None => combine(work, |a, b| layer.apply(a, b)),
    }
}

#[inline(never)]
pub fn multiply(layer: &Multiply, work: Work<'_>) {
    combine(work, |a, b| layer.apply(a, b));
}

#[inline(always)]
fn combine(work: Work<'_>, operation: impl Fn(i8, i8) -> i8) {
    let (first, second) = (work.input(0), work.input(1));
    work.each_row(|y, row, _| combine_rows(row, first.row(y), second.row(y), &operation));
}

/// As arguments, the rows are known not to overlap, which lets the loop be vectorised.
#[inline(never)]
fn combine_rows(row: &mut [i8], first: &[i8], second: &[i8], operation: impl Fn(i8, i8) -> i8) {
    let pairs = first.iter().zip(second);
    row.iter_mut().zip(pairs).for_each(|(output, (&a, &b))| *output = operation(a, b));
}
