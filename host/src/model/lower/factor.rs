//! Real numbers to integers, as LiteRT rounds them.

use detprep_engine::format::Rescale;

use crate::model::Quantisation;

pub(super) fn rescale(factor: f64) -> Rescale {
    let (fraction, shift) = libm::frexp(factor);
    let (multiplier, shift) = match (fraction * f64::from(1_u32 << 31)).round() as i64 {
        0x8000_0000 => (1 << 30, shift + 1),
        multiplier => (multiplier as i32, shift),
    };
    if shift < -31 { Rescale { multiplier: 0, shift: 0 } } else { Rescale { multiplier, shift } }
}

impl Quantisation {
    /// The int8 that is nearest to `real`.
    pub fn quantise(self, real: f32) -> i8 {
        ((real / self.scale).round() + self.zero_point as f32) as i8
    }

    /// What `value` stands for.
    pub fn real(self, value: i8) -> f32 {
        self.steps(value) as f32 * self.scale
    }

    pub(super) fn steps(self, value: i8) -> i32 {
        i32::from(value) - self.zero_point
    }
}
