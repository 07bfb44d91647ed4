//! Operators that take one value at a time. Where one tensor decides the result, it is a table.

use detprep_engine::format::{Add, Kind, Multiply, Sum, saturate};

use super::factor::rescale;
use super::{Lowering, OperatorContext, signed};
use crate::model::program::{Layer, Producer, Value, rows_of, words};
use crate::model::{Refusal, require};

/// How much finer than its inputs a sum is.
const SUM_BITS: u32 = 20;

pub(super) fn quantise(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, to) = (lowering.moved(site)?, signed(&site.output)?);
    site.expect_shape(&input.shape)?;
    let from = input.quantisation;
    let (is_float, factor) = (
        site.tensor(0)?.element == "float32",
        rescale(f64::from(from.scale) / f64::from(to.scale)),
    );
    lowering.map(input.node, &input.shape, |value| match is_float {
        true => to.quantise(from.real(value)),
        false => saturate(factor.apply(from.steps(value)), to.zero_point),
    })
}

pub(super) fn logistic(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, to) = (lowering.operand(site, 0)?, site.quantisation()?);
    site.expect_shape(&input.shape)?;
    lowering.map(input.node, &input.shape, |value| {
        // Through f64, every machine gets the nearest f32.
        let exponential = libm::exp(-f64::from(input.quantisation.real(value))) as f32;
        to.quantise(1.0 / (1.0 + exponential))
    })
}

pub(super) fn relu(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    rectify(lowering, site, f32::INFINITY)
}

pub(super) fn relu6(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    rectify(lowering, site, 6.0)
}

fn rectify(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    top: f32,
) -> Result<usize, Refusal> {
    let (Value { node, shape, quantisation: from }, to) =
        (lowering.operand(site, 0)?, site.quantisation()?);
    site.expect_shape(&shape)?;
    let factor = rescale((from.scale / to.scale).into());
    let node = lowering
        .map(node, &shape, |value| saturate(factor.apply(from.steps(value)), to.zero_point))?;
    lowering.clamp(site, node, [0.0, top])
}

pub(super) fn add(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    sum(lowering, site, 1)
}

pub(super) fn subtract(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    sum(lowering, site, -1)
}

fn sum(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    sign: i32,
) -> Result<usize, Refusal> {
    let mut terms = [(lowering.operand(site, 0)?, 1), (lowering.operand(site, 1)?, sign)];
    terms.sort_by(|a, b| a.0.quantisation.scale.total_cmp(&b.0.quantisation.scale));
    let ([(fine, fine_sign), (coarse, coarse_sign)], to) = (terms, site.quantisation()?);
    // Both go to twice the coarser scale, which for the coarser one is a plain halving.
    let common = 2.0 * f64::from(coarse.quantisation.scale);
    let (factor, step) =
        (rescale(f64::from(fine.quantisation.scale) / common), coarse_sign << (SUM_BITS - 1));
    let term = |value| fine_sign * factor.apply(fine.quantisation.steps(value) << SUM_BITS);
    let terms =
        std::array::from_fn(|bits| term(bits as i8) - coarse.quantisation.zero_point * step);
    let factor = common / (f64::from(1 << SUM_BITS) * f64::from(to.scale));
    let add = Add { sum: Sum { terms, step }, rescale: rescale(factor), zero_point: to.zero_point };
    let layer = match shortcut(&add, f64::from(step) * factor) {
        Some(sum) => (Kind::Sum, words(sum)),
        None => (Kind::Add, words(add)),
    };
    combine(lowering, site, [fine, coarse], layer, |a, b| add.apply(a, b))
}

/// A sum that gives all of the results of `add` with a plain shift, at half of the instructions.
///
/// There nearly always is one, unless the scales make ties. `slope` is the output's steps for one
/// of the second input.
fn shortcut(add: &Add, slope: f64) -> Option<Sum> {
    let step = (slope * f64::from(1 << Sum::BITS)).round() as i32;
    // The least term that reaches every result. A saturated one sets no such bound.
    let term = |bits: usize| {
        let results = (i8::MIN..=i8::MAX).map(|b| (b, add.apply(bits as i8, b)));
        let bounds = results.filter(|&(_, result)| result > i8::MIN);
        let least = bounds
            .map(|(b, result)| (i64::from(result) << Sum::BITS) - i64::from(b) * i64::from(step));
        least.max().unwrap_or(-1 << 30) as i32
    };
    let sum = Sum { terms: std::array::from_fn(term), step };
    let agrees = |a| (i8::MIN..=i8::MAX).all(|b| sum.apply(a, b) == add.apply(a, b));
    (i8::MIN..=i8::MAX).all(agrees).then_some(sum)
}

pub(super) fn multiply(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (inputs, to) =
        ([lowering.operand(site, 0)?, lowering.operand(site, 1)?], site.quantisation()?);
    let [a, b] = inputs.each_ref().map(|input| input.quantisation);
    let multiply = Multiply {
        zero_points: [a.zero_point, b.zero_point],
        rescale: rescale((a.scale * b.scale / to.scale).into()),
        zero_point: to.zero_point,
    };
    combine(lowering, site, inputs, (Kind::Multiply, words(multiply)), |a, b| multiply.apply(a, b))
}

fn combine(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    [a, b]: [Value; 2],
    (kind, details): (Kind, Vec<u32>),
    operation: impl Fn(i8, i8) -> i8,
) -> Result<usize, Refusal> {
    let shape = &site.output.shape;
    let length =
        |value: &Value, back: usize| value.shape.iter().rev().nth(back).copied().unwrap_or(1);
    let rank = a.shape.len().max(b.shape.len());
    let mut lengths = (0..rank).rev().map(|back| [length(&a, back), length(&b, back)]);
    site.expect_shape(&lengths.clone().map(|[a, b]| a.max(b)).collect::<Vec<_>>())?;
    require(
        lengths.all(|[a, b]| a == b || a.min(b) == 1),
        format!("{:?} and {:?} do not broadcast", a.shape, b.shape),
    )?;

    let scalar = |value: &Value| match &lowering.nodes[value.node].source {
        Producer::Constant(bytes) if bytes.len() == 1 => Some(bytes[0] as i8),
        _ => None,
    };
    let ((root, first), (other_root, second)) = (lowering.root(a.node), lowering.root(b.node));
    let node = match (scalar(&a), scalar(&b)) {
        (Some(a), _) => lowering.map(b.node, shape, |b| operation(a, b))?,
        (_, Some(b)) => lowering.map(a.node, shape, |a| operation(a, b))?,
        // As in x times its logistic.
        _ if root == other_root && a.shape == b.shape => {
            lowering.map(root, shape, |x| operation(first.apply(x), second.apply(x)))?
        }
        _ => {
            let inputs = [lowering.broadcast(a, shape)?, lowering.broadcast(b, shape)?];
            let reads = inputs.iter().map(|input| input.reads(rows_of(shape))).collect();
            lowering.layer(shape, Layer::new(kind, details, reads))?
        }
    };
    lowering.activate(site, 0, node)
}
