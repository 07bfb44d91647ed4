//! The operators with weights, which are packed as their loops read them.

use detprep_engine::format::{
    BLOCK, Convolution, Dense, Depthwise, Exception, GROUP, Gain, Kind, MAX_KERNEL_SIDE, Neuron,
    ROUND, SPARE_WORDS, block_starts,
};

use super::factor::rescale;
use super::window::Placed;
use super::{Lowering, OperatorContext};
use crate::model::program::{Layer, Value, Words};
use crate::model::{Refusal, require};

/// Rows of at least this many pixels lose little to a short last group.
const WIDE: usize = 32;
/// Any gain will do for a channel that is done again, or whose sum is always 0.
const ANY_GAIN: Gain = Gain { fraction: 1 << 31, power: 2 };

/// One channel of the output.
struct Filter {
    weights: Vec<i8>,
    /// With the input's zero point taken off.
    bias: i32,
    factor: f64,
}

/// The filters of an operator whose weights have the output's channels on their first or last `axis`.
fn filters(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    input: &Value,
    axis: usize,
) -> Result<Vec<Filter>, Refusal> {
    let (weights, scales) = site.tensor(1)?.weights(axis)?;
    let (channels, from, to) = (scales.len(), input.quantisation, site.quantisation()?);
    lowering.spend(0, channels * size_of::<Filter>())?;
    let biases = match site.index(2) {
        Ok(_) => site.tensor(2)?.integers(channels)?,
        Err(_) => vec![0; channels],
    };
    let depth = weights.len() / channels;
    let (apart, step) = if axis == 0 { (depth, 1) } else { (1, channels) };
    let filter = |channel: usize| {
        let weights: Vec<_> =
            weights[channel * apart..].iter().step_by(step).take(depth).copied().collect();
        let total: i64 = weights.iter().copied().map(i64::from).sum();
        let bias = biases[channel].wrapping_sub(total * i64::from(from.zero_point)) as i32;
        let factor = f64::from(from.scale) * f64::from(scales[channel]) / f64::from(to.scale);
        Filter { weights, bias, factor }
    };
    Ok((0..channels).map(filter).collect())
}

/// Each filter's gain, and the filters that have none or that `is_exceptional` picks.
fn gains(
    filters: &mut [Filter],
    is_exceptional: impl Fn(&[i8]) -> bool,
) -> (Vec<Gain>, Vec<Exception>) {
    let mut exceptions = Vec::new();
    let gain = |(channel, filter): (u32, &mut Filter)| {
        let rescale = rescale(filter.factor);
        if rescale.multiplier == 0 {
            filter.weights.fill(0);
            filter.bias = 0;
        } else if rescale.gain().is_none() || is_exceptional(&filter.weights) {
            exceptions.push(Exception { channel, rescale });
        }
        rescale.gain().unwrap_or(ANY_GAIN)
    };
    ((0..).zip(filters).map(gain).collect(), exceptions)
}

/// The shape of a convolution's weights.
fn kernel(site: &OperatorContext<'_>) -> Result<[usize; 4], Refusal> {
    site.tensor(1)?.shape.try_into().map_err(|shape| format!("its weights are {shape:?}"))
}

pub(super) fn full(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, [_, height, width, inputs]) = (lowering.operand(site, 0)?, kernel(site)?);
    require(
        input.shape.last() == Some(&inputs),
        "it is grouped, or its weights are for another input",
    )?;
    let (filters, size) = (filters(lowering, site, &input, 0)?, [height, width]);
    let placed =
        lowering.place(site, &lowering.unpadded(input), size, site.pair(4, 1)?, filters.len())?;
    let layer = pack_full(site, placed, filters)?;
    let layer =
        Layer { multiply_adds: (site.output.len() * height * width * inputs) as u64, ..layer };
    let node = lowering.layer(&site.output.shape, layer)?;
    lowering.activate(site, 3, node)
}

pub(super) fn depthwise(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (mut input, [ones, height, width, channels]) = (lowering.operand(site, 0)?, kernel(site)?);
    let inputs = input.shape.last().copied().unwrap_or(1);
    require(ones == 1 && channels.is_multiple_of(inputs), "its weights are for another input")?;
    let (mut filters, size) = (filters(lowering, site, &input, 3)?, [height, width]);
    let has_own_loop = inputs >= BLOCK && height.max(width) <= MAX_KERNEL_SIDE;
    if has_own_loop {
        input = lowering.repeat_channels(input, channels / inputs)?;
    } else {
        // As a full convolution, in which a filter has zeros for all other channels.
        lowering.spend(0, site.tensor(1)?.len() * inputs)?;
        for (channel, filter) in filters.iter_mut().enumerate() {
            let own = channel / (channels / inputs);
            let spread =
                |&weight: &i8| (0..inputs).map(move |other| weight * i8::from(other == own));
            filter.weights = filter.weights.iter().flat_map(spread).collect();
        }
    }
    let placed =
        lowering.place(site, &lowering.unpadded(input), size, site.pair(5, 1)?, channels)?;
    let layer = if has_own_loop { pack_depthwise } else { pack_full }(site, placed, filters)?;
    let layer = Layer { multiply_adds: (site.output.len() * height * width) as u64, ..layer };
    let node = lowering.layer(&site.output.shape, layer)?;
    lowering.activate(site, 4, node)
}

fn pack_full(
    site: &OperatorContext<'_>,
    placed: Placed,
    mut filters: Vec<Filter>,
) -> Result<Layer, Refusal> {
    let (gains, exceptions) = gains(&mut filters, |_| false);
    let mut packed = Vec::new();
    for (filter, gain) in filters.iter().zip(gains) {
        packed.push(filter.bias);
        packed.extend(bytemuck::pod_collect_to_vec::<i8, i32>(&filter.weights));
        packed.extend(bytemuck::cast::<_, [i32; 2]>(gain));
    }
    packed.extend([0; SPARE_WORDS]);
    let (mut words, depth) = (Words::new(), filters[0].weights.len());
    let convolution = Convolution {
        window: placed.window,
        depth: depth.next_multiple_of(4) as u32,
        channels: filters.len() as u32,
        is_pointwise: (placed.is_pointwise() && depth.is_multiple_of(4)).into(),
        padding: placed.padding,
        zero_point: site.quantisation()?.zero_point,
        filters: words.push(&packed),
        exceptions: words.push(&exceptions),
    };
    let columns = site.output.shape[2];
    let fills_groups = |rows: &usize| columns >= WIDE || (rows * columns).is_multiple_of(GROUP);
    let layer =
        placed.layer(Kind::Convolution, words.finish(convolution), convolution.scratch_bytes());
    Ok(Layer { row_multiple: (1..GROUP).find(fills_groups).unwrap_or(GROUP), ..layer })
}

fn pack_depthwise(
    site: &OperatorContext<'_>,
    placed: Placed,
    mut filters: Vec<Filter>,
) -> Result<Layer, Refusal> {
    let rounds = filters[0].weights.len().div_ceil(ROUND);
    // Helium adds a pair's products in 16 bits, which only this pair overflows.
    let overflows = |weights: &[i8]| weights.windows(2).any(|pair| pair == [i8::MIN; 2]);
    let (gains, exceptions) = gains(&mut filters, overflows);
    let column = |channel: usize| {
        let Filter { weights, bias, .. } = &filters[channel];
        let pairs =
            (0..rounds).flat_map(|round| (0..ROUND).step_by(2).map(move |tap| (round, tap)));
        let pairs = pairs.map(|(round, first)| {
            let weight = |tap: usize| {
                weights
                    .get(round * ROUND + tap)
                    .filter(|_| tap < ROUND)
                    .map_or(0, |&weight| weight.into())
            };
            bytemuck::cast::<[i16; 2], i32>([weight(first), weight(first + 1)])
        });
        [*bias]
            .into_iter()
            .chain(pairs)
            .chain(bytemuck::cast::<_, [i32; 2]>(gains[channel]))
            .collect::<Vec<_>>()
    };
    let mut blocks: Vec<[i32; BLOCK]> = Vec::new();
    for start in block_starts(filters.len()) {
        let columns: [_; BLOCK] = std::array::from_fn(|lane| column(start + lane));
        blocks
            .extend((0..columns[0].len()).map(|row| columns.each_ref().map(|column| column[row])));
    }
    let mut words = Words::new();
    let depthwise = Depthwise {
        window: placed.window,
        padding: placed.padding,
        zero_point: site.quantisation()?.zero_point,
        blocks: words.push(&blocks),
        exceptions: words.push(&exceptions),
    };
    let scratch_bytes = depthwise.scratch_bytes(site.output.shape[2]);
    Ok(placed.layer(Kind::Depthwise, words.finish(depthwise), scratch_bytes))
}

pub(super) fn dense(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, shape) = (lowering.operand(site, 0)?, site.tensor(1)?.shape);
    let &[channels, depth] = &shape[..] else { return Err(format!("its weights are {shape:?}")) };
    let fits =
        input.len().is_multiple_of(depth) && input.len() / depth * channels == site.output.len();
    require(fits, "its weights are for another input")?;
    require(site.option(1, 0_i8)? == 0, "its weights are shuffled")?;

    let filters = filters(lowering, site, &input, 0)?;
    let neuron =
        |filter: &Filter| Neuron { bias: filter.bias, factor: filter.factor.to_le_bytes() };
    let mut words = Words::new();
    let dense = Dense {
        depth: depth as u32,
        zero_point: site.quantisation()?.zero_point,
        neurons: words.push(&filters.iter().map(neuron).collect::<Vec<_>>()),
        weights: words.push(site.tensor(1)?.weights(0)?.0),
    };
    let layer = Layer {
        multiply_adds: (site.output.len() * depth) as u64,
        ..Layer::new(Kind::Dense, words.finish(dense), vec![input.reads(1)])
    };
    let node = lowering.layer(&[site.output.len()], layer)?;
    lowering.activate(site, 0, node)
}
