//! The loops in plain Rust. Sums wrap, as they do in the vector instructions.

use super::{Filters, Run};

/// Fills each pixel of `output` with its patch times every filter.
pub fn multiply(filters: &mut Filters<'_>, patches: &[i8], output: &mut [i8]) {
    for channel in 0..filters.channels {
        filters.channel(channel, patches, output, |sum, gain| gain.apply(sum));
    }
}

/// Fills `output` with the pixels of `run`.
pub fn depthwise(run: &Run<'_>, output: &mut [i8]) {
    (0..run.channels).for_each(|channel| run.channel(channel, output, |sum, gain| gain.apply(sum)));
}

pub fn fill(bytes: &mut [i8], value: i8) {
    bytes.fill(value);
}

pub fn dot(values: &[i8], weights: &[i8]) -> i32 {
    let products = values.iter().zip(weights).map(|(&a, &b)| i32::from(a) * i32::from(b));
    products.fold(0, i32::wrapping_add)
}
