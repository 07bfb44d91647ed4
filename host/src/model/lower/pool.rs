//! The pools, and MEAN, which is how converters write an average over the whole image.

use detprep_engine::format::{Kind, Mean, Rescale, Window};

use super::factor::rescale;
use super::window::Padded;
use super::{Lowering, OperatorContext};
use crate::model::program::{Layer, words};
use crate::model::{Refusal, require};

/// The most values in a sum, which then fits 32 bits.
const MAX_COUNT: usize = 1 << 22;

fn pool(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    kind: Kind,
    scratch_bytes: fn(&Window) -> usize,
) -> Result<usize, Refusal> {
    let (input, size) = (lowering.operand(site, 0)?, site.pair(3, 0)?);
    let channels = input.shape.last().copied().unwrap_or(1);
    site.quantisation()?;
    let placed = lowering.place(site, &Padded::none(input), size, [1, 1], channels)?;
    let window = placed.window;
    let layer = placed.layer(kind, words(window), scratch_bytes(&window));
    let node = lowering.layer(&site.output.shape, layer)?;
    lowering.activate(site, 5, node)
}

/// A sum for each channel, wherever the scratch starts.
fn sums_bytes(window: &Window) -> usize {
    (window.channels as usize + 1) * size_of::<i32>()
}

pub(super) fn max(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    pool(lowering, site, Kind::Max, |window| (window.width * window.channels) as usize)
}

pub(super) fn average(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    pool(lowering, site, Kind::Average, sums_bytes)
}

/// The axes before those of the mean become a row of windows, and those after it the channels.
pub(super) fn mean(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, to, axes) = (lowering.operand(site, 0)?, site.quantisation()?, site.tensor(1)?);
    let axes = axes
        .integers(axes.len())?
        .into_iter()
        .map(|axis| super::movement::axis(axis, &input.shape));
    let axes = axes.collect::<Result<std::collections::BTreeSet<_>, _>>()?;
    let (&first, &last) = axes.first().zip(axes.last()).expect("no tensor is empty");
    require(last - first < axes.len(), "its axes are not neighbours")?;
    let [count, channels] = [&input.shape[first..=last], &input.shape[last + 1..]]
        .map(|lengths| lengths.iter().product::<usize>());
    require(count <= MAX_COUNT, format!("a mean of {count} values is too large"))?;

    let window = Window {
        size: [1, count as u32],
        stride: [1, count as u32],
        dilation: [1, 1],
        left: 0,
        width: (input.len() / channels) as u32,
        channels: channels as u32,
        inner: [0, 0],
    };
    // LiteRT divides the multiplier by the count, with as many more bits as the count has.
    let from = input.quantisation;
    let factor = rescale(f64::from(from.scale) / f64::from(to.scale));
    let bits = (count.ilog2() as i32).min(31 + factor.shift);
    let multiplier = ((i64::from(factor.multiplier) << bits) / count as i64) as i32;
    let mean = Mean {
        window,
        bias: -from.zero_point * count as i32,
        rescale: Rescale { multiplier, shift: factor.shift - bits },
        zero_point: to.zero_point,
    };
    let layer = Layer {
        scratch_bytes: sums_bytes(&window),
        ..Layer::new(Kind::Mean, words(mean), vec![input.reads(1)])
    };
    lowering.layer(&[input.len() / count], layer)
}
