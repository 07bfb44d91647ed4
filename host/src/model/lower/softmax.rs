//! SOFTMAX, whose exponentials are tabled with LiteRT's fixed-point arithmetic.

use detprep_engine::format::{Kind, Softmax, high_product, shift_rounded};

use super::factor::rescale;
use super::{Lowering, OperatorContext};
use crate::model::program::{Layer, rows_of, words};
use crate::model::{Refusal, require};

/// The fractional bits of an exponent, which leaves five whole ones.
const FRACTION_BITS: i32 = 26;
/// The longest axis whose exponentials have a sum that fits.
const MAX_DEPTH: usize = 4095;

pub(super) fn lower(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, to) = (lowering.operand(site, 0)?, site.quantisation()?);
    site.expect_shape(&input.shape)?;
    let is_usual = to.zero_point == -128 && (to.scale * 256.0 - 1.0).abs() <= 0.001;
    require(is_usual, "its output does not have a scale of 1/256 and a zero point of -128")?;
    let depth = input.shape.last().copied().unwrap_or(1);
    require(depth <= MAX_DEPTH, format!("an axis of {depth} is past the limit of {MAX_DEPTH}"))?;

    let step = f64::from(site.option(0, 0.0_f32)?) * f64::from(input.quantisation.scale);
    let step = (step * f64::from(1 << FRACTION_BITS)).min(i32::MAX.into());
    require(step > 1.0, "its beta times its input's scale is too small")?;
    let factor = rescale(step);
    let reach = (31 << FRACTION_BITS) >> factor.shift;
    let exponentials = std::array::from_fn(|steps| match steps as i32 {
        steps if steps <= reach => exponential(factor.apply(-steps)),
        _ => 0,
    });
    let details = words(Softmax { depth: depth as u32, exponentials });
    let reads = vec![input.reads(rows_of(&input.shape))];
    lowering.layer(&input.shape, Layer::new(Kind::Softmax, details, reads))
}

/// In units of 2⁻³¹.
fn fixed(real: f64) -> i32 {
    (real * f64::from(1_u32 << 31)).round() as i32
}

/// A series covers the last quarter of `exponent`, and each higher bit is a factor.
fn exponential(exponent: i32) -> i32 {
    const QUARTER: i32 = 1 << (FRACTION_BITS - 2);
    if exponent == 0 {
        return i32::MAX;
    }
    let last = (exponent & (QUARTER - 1)) - QUARTER;
    // Four terms of Taylor's series around -1/8.
    let x = (last << (31 - FRACTION_BITS)) + fixed(0.125);
    let square = high_product(x, x);
    let higher = shift_rounded(high_product(square, square), 2) + high_product(square, x);
    let curve = shift_rounded(high_product(higher, fixed(1.0 / 3.0)) + square, 1);
    let middle = fixed(libm::exp(-0.125));
    let series = middle.wrapping_add(high_product(middle, x + curve));

    let bits = (0..7).filter(|bit| (last - exponent) & (QUARTER << bit) != 0);
    bits.fold(series, |product, bit| {
        high_product(product, fixed(libm::exp(-f64::from(1 << bit) / 4.0)))
    })
}
