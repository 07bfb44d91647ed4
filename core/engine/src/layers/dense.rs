//! FULLY_CONNECTED, which LiteRT alone of all layers rescales in floating point.

use super::Work;
use crate::backend::dot;
use crate::format::{Span, records};
use crate::rescale::saturate;

records! {
    /// A fully connected layer's details.
    pub struct Dense {
        /// The values in a vector of the input.
        pub depth: u32,
        /// The output's zero point.
        pub zero_point: i32,
        /// One for each value in a vector of the output.
        pub neurons: Span<Neuron>,
        /// `depth` for each neuron.
        pub weights: Span<i8>,
    }

    /// All that an output has besides its weights.
    pub struct Neuron {
        /// Starts the sum, and makes up for the input's zero point.
        pub bias: i32,
        /// The bytes of the `f64` that takes the sum to the output's scale.
        pub factor: [u8; 8],
    }
}

#[inline(never)]
pub fn run(layer: &Dense, work: Work<'_>) {
    let (neurons, weights) = (layer.neurons.of(work.details), layer.weights.of(work.details));
    let (input, depth) = (work.input(0), layer.depth as usize);
    work.each_row(|y, row, _| {
        for (vector, outputs) in input.row(y).chunks(depth).zip(row.chunks_mut(neurons.len())) {
            for ((neuron, weights), output) in
                neurons.iter().zip(weights.chunks(depth)).zip(outputs)
            {
                let sum = f64::from(neuron.bias.wrapping_add(dot(vector, weights)));
                let scaled = libm::round(sum * f64::from_le_bytes(neuron.factor));
                *output = saturate(scaled.clamp(-512.0, 512.0) as i32, layer.zero_point);
            }
        }
    });
}
