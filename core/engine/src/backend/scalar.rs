//! The loops in plain Rust. Sums wrap, as they do in the vector instructions.

use super::{Filters, Run};
use crate::format::GROUP;
use crate::rescale::saturate;

/// Fills each pixel of `output` with its patch times every filter.
pub fn multiply(filters: &mut Filters<'_>, patches: [&[i8]; GROUP], output: &mut [i8]) {
    for (patch, pixel) in patches.iter().zip(output.chunks_mut(filters.channels())) {
        for (channel, output) in pixel.iter_mut().enumerate() {
            let sum = filters.sum(channel, patch);
            *output = saturate(filters.gain(channel).apply(sum), filters.zero_point());
        }
    }
}

/// Fills `output` with the pixels of `run`.
#[inline(never)]
pub fn depthwise(run: &Run<'_>, output: &mut [i8]) {
    (0..run.channels).for_each(|channel| run.channel(channel, output, |sum, gain| gain.apply(sum)));
}

pub fn copy(to: &mut [i8], from: &[i8]) {
    to.copy_from_slice(from);
}

pub fn dot(values: &[i8], weights: &[i8]) -> i32 {
    let products = values.iter().zip(weights).map(|(&a, &b)| i32::from(a) * i32::from(b));
    products.fold(0, i32::wrapping_add)
}
