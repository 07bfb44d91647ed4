//! SOFTMAX along the last axis, to a scale of 1/256.

use super::Work;
use crate::format::records;
use crate::rescale::{high_product, saturate, shift_rounded};

/// The whole bits of a sum of exponentials.
const SUM_BITS: u32 = 12;

records! {
    /// A softmax's details.
    pub struct Softmax {
        /// The length of the last axis.
        pub depth: u32,
        /// The exponential, in units of 2⁻³¹, of a value that is so many steps under the largest.
        pub exponentials: [i32; 256],
    }
}

#[inline(never)]
pub fn run(layer: &Softmax, work: Work<'_>) {
    let (input, depth) = (work.input(0), layer.depth as usize);
    work.each_row(|y, row, _| {
        for (values, outputs) in input.row(y).chunks(depth).zip(row.chunks_mut(depth)) {
            let largest = values.iter().copied().fold(i8::MIN, i8::max);
            let exponential =
                |value: &i8| layer.exponentials[usize::from(largest.abs_diff(*value))];
            let terms = values.iter().map(|value| shift_rounded(exponential(value), SUM_BITS));
            let sum = terms.sum::<i32>();
            let headroom = sum.leading_zeros();
            let inverse = reciprocal(sum.wrapping_shl(headroom) & i32::MAX);
            let bits = SUM_BITS + 31 - 8 - headroom;
            for (output, value) in outputs.iter_mut().zip(values) {
                let share = high_product(inverse, exponential(value));
                *output = saturate(if bits < 32 { shift_rounded(share, bits) } else { 0 }, -128);
            }
        }
    });
}

/// 1 / (1 + `fraction`) in units of 2⁻³¹, by the three steps of Newton's method that LiteRT takes.
fn reciprocal(fraction: i32) -> i32 {
    const ONE: i32 = 1 << 29;
    let seventeenths = |count: i64| ((count * i64::from(ONE) + 8) / 17) as i32;
    let half = (fraction >> 1) + (1 << 30);
    let mut estimate = seventeenths(48) + high_product(half, -seventeenths(32));
    for _ in 0..3 {
        let error = ONE - high_product(half, estimate);
        estimate += high_product(estimate, error).saturating_mul(4);
    }
    estimate.saturating_mul(2)
}
