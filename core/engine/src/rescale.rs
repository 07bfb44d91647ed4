//! Multiplying by a real number in fixed point, with LiteRT's two roundings.

use crate::format::records;

records! {
    /// Any factor: `multiplier` × 2<sup>`shift` − 31</sup>.
    pub struct Rescale {
        /// 0, or from 2³⁰ up in size.
        pub multiplier: i32,
        /// From -31 up.
        pub shift: i32,
    }

    /// A factor under a quarter, as two that each take one instruction. Both are in units of 2⁻³².
    pub struct Gain {
        /// From a half up.
        pub fraction: u32,
        /// A power of two, up to a quarter.
        pub power: u32,
    }
}

impl Rescale {
    /// `value` times the factor.
    #[inline(always)]
    pub fn apply(self, value: i32) -> i32 {
        let (left, right) = (self.shift.max(0), (-self.shift).max(0));
        shift_rounded(high_product(value.wrapping_shl(left as u32), self.multiplier), right as u32)
    }

    /// The gain with the same results, if there is one.
    pub fn gain(self) -> Option<Gain> {
        let fits = self.multiplier >= 1 << 30 && (-31..=-2).contains(&self.shift);
        fits.then(|| Gain { fraction: 2 * self.multiplier as u32, power: 1 << (32 + self.shift) })
    }
}

impl Gain {
    /// `value` times the factor.
    #[inline(always)]
    pub fn apply(self, value: i32) -> i32 {
        let times = |value: i32, factor: u32| {
            ((i64::from(value) * i64::from(factor as i32) + (1 << 31)) >> 32) as i32
        };
        // With a sign, `fraction` is one less than it stands for.
        let high = value.wrapping_add(times(value, self.fraction));
        // One less takes a negative tie away from zero.
        times(high.wrapping_add(high >> 31), self.power)
    }
}

/// `a` × `b` / 2³¹, with ties rounded up.
#[inline(always)]
pub fn high_product(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b) + (1 << 30)) >> 31) as i32
}

/// `value` / 2<sup>`bits`</sup>, with ties rounded away from zero. `bits` is under 32.
#[inline(always)]
pub fn shift_rounded(value: i32, bits: u32) -> i32 {
    let mask = !u32::MAX.wrapping_shl(bits);
    let rounds_up = value as u32 & mask > (mask >> 1) + u32::from(value < 0);
    value.wrapping_shr(bits) + i32::from(rounds_up)
}

/// `value` plus `zero_point`, or the nearest that a byte holds.
#[inline(always)]
pub fn saturate(value: i32, zero_point: i32) -> i8 {
    value.wrapping_add(zero_point).clamp(i8::MIN.into(), i8::MAX.into()) as i8
}
