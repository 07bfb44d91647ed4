//! Operators that only move values. Each says which views of its inputs make its output.

use super::assemble::{self, Grid, Share, View};
use super::window::Padded;
use super::{Lowering, OperatorContext, signed};
use crate::model::program::Value;
use crate::model::{Refusal, require};

/// An axis that may count from the end.
pub(super) fn axis(axis: i64, shape: &[usize]) -> Result<usize, Refusal> {
    let rank = shape.len() as i64;
    require((-rank..rank).contains(&axis), format!("{shape:?} has no axis {axis}"))?;
    Ok(axis.rem_euclid(rank) as usize)
}

pub(super) fn reshape(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    Ok(lowering.moved(site)?.node)
}

pub(super) fn transpose(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let input = lowering.moved(site)?;
    let order = site.tensor(1)?.integers(input.shape.len())?;
    let order =
        order.into_iter().map(|own| axis(own, &input.shape)).collect::<Result<Vec<_>, _>>()?;
    require(
        (0..order.len()).all(|own| order.contains(&own)),
        format!("{order:?} repeats an axis"),
    )?;
    let whole = View::whole(&input);
    let lengths: Vec<_> = order.iter().map(|&own| input.shape[own]).collect();
    site.expect_shape(&lengths)?;
    let strides = order.iter().map(|&own| whole.strides[own]).collect();
    lowering.assemble(&site.output.shape, &[View { strides, lengths, ..whole }], None)
}

pub(super) fn concatenate(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let first = lowering.moved(site)?;
    let along = axis(site.option(0, 0_i32)?.into(), &first.shape)?;
    require(site.option(1, 0_i8)? == 0, "it has a fused activation")?;
    let wanted = signed(&site.output).unwrap_or(first.quantisation);
    let (mut shape, mut views) = (first.shape, Vec::new());
    shape[along] = 0;
    for input in 0..site.operator.inputs.len() {
        let value = lowering.value(site.index(input)?)?;
        let fits = value.shape.len() == shape.len()
            && (0..shape.len()).all(|own| own == along || value.shape[own] == shape[own]);
        require(fits, format!("{:?} cannot be joined to the others", value.shape))?;
        require(value.quantisation == wanted, "its inputs have different scales or zero points")?;
        let mut view = View::whole(&value);
        view.at[along] = shape[along];
        shape[along] += value.shape[along];
        views.push(view);
    }
    site.expect_shape(&shape)?;
    lowering.assemble(&shape, &views, None)
}

pub(super) fn pad(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (image, zero) = (lowering.moved(site)?, signed(&site.output));
    let zero = zero.unwrap_or(image.quantisation).zero_point as i8;
    let fill = match site.index(2) {
        Ok(_) => site.tensor(2)?.constant("int8", 1)?[0] as i8,
        Err(_) => zero,
    };
    let amounts = site.tensor(1)?.integers(2 * image.shape.len())?;
    let amounts: Vec<_> = amounts
        .iter()
        .map(|&amount| u16::try_from(amount).map(usize::from))
        .collect::<Result<_, _>>()
        .map_err(|_| format!("it pads by {amounts:?}"))?;
    let amounts = amounts.as_chunks::<2>().0;
    let shape: Vec<_> = image
        .shape
        .iter()
        .zip(amounts)
        .map(|(length, [before, after])| before + length + after)
        .collect();
    site.expect_shape(&shape)?;
    let view =
        View { at: amounts.iter().map(|[before, _]| *before).collect(), ..View::whole(&image) };
    let node = lowering.assemble(&shape, &[view], Some(fill))?;
    if let [[0, 0], [top, _], [left, _], [0, 0]] = *amounts
        && i32::from(fill) == image.quantisation.zero_point
    {
        lowering.paddings.insert(node, Padded { image, shape, before: [top, left] });
    }
    Ok(node)
}

/// What is taken of an axis.
#[derive(Clone, Copy)]
struct Cut {
    start: i64,
    step: i64,
    count: i64,
}

fn cut(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
    input: &Value,
    cuts: impl Iterator<Item = Cut>,
) -> Result<usize, Refusal> {
    let mut view = View::whole(input);
    for (axis, Cut { start, step, count }) in cuts.enumerate() {
        let inside = 0..input.shape[axis] as i64;
        let last = start.saturating_add(count.saturating_sub(1).saturating_mul(step));
        require(
            count > 0 && inside.contains(&start) && inside.contains(&last),
            format!("it is empty, or reaches outside {:?}", input.shape),
        )?;
        view.start += start as isize * view.strides[axis];
        view.strides[axis] *= if count > 1 { step as isize } else { 0 };
        view.lengths[axis] = count as usize;
    }
    let longer =
        |shape: &[usize]| shape.iter().copied().filter(|&length| length > 1).collect::<Vec<_>>();
    if longer(&view.lengths) != longer(&site.output.shape) {
        site.expect_shape(&view.lengths)?;
    }
    lowering.assemble(&view.lengths.clone(), &[view], None)
}

pub(super) fn slice(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let input = lowering.moved(site)?;
    let list = |index| site.tensor(index)?.integers(input.shape.len());
    let (starts, counts) = (list(1)?, list(2)?);
    let cuts =
        starts.into_iter().zip(counts).zip(&input.shape).map(|((start, count), &length)| Cut {
            start,
            step: 1,
            count: if count == -1 { (length as i64).saturating_sub(start) } else { count },
        });
    cut(lowering, site, &input, cuts)
}

pub(super) fn split(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let input = lowering.moved(site)?;
    let along = axis(site.tensor(0)?.integers(1)?[0], &input.shape)?;
    let cuts = input.shape.iter().enumerate().map(|(axis, &length)| {
        let (count, place) = if axis == along {
            (length / site.operator.outputs.len(), site.place)
        } else {
            (length, 0)
        };
        Cut { start: (place * count) as i64, step: 1, count: count as i64 }
    });
    cut(lowering, site, &input, cuts)
}

pub(super) fn strided_slice(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let input = lowering.moved(site)?;
    let mask = |field| site.option(field, 0_u32);
    let (from_edge, to_edge, shrinks) = (mask(0)?, mask(1)?, mask(4)?);
    require(
        mask(2)? == 0 && mask(3)? == 0 && site.option(5, 0_u8)? == 0,
        "it has an ellipsis, a new axis or an offset",
    )?;
    let listed = site.tensor(1)?.len().min(input.shape.len());
    let list = |index| site.tensor(index)?.integers(listed);
    let (starts, ends, steps) = (list(1)?, list(2)?, list(3)?);
    require(!steps.contains(&0), "a stride is 0")?;

    let cuts = (0..listed).map(|axis| {
        let (length, step, bit) = (input.shape[axis] as i64, steps[axis], 1 << axis);
        // Backwards, the edges are the last value and the one before the first.
        let [low, high] = if step > 0 { [0, length] } else { [-1, length - 1] };
        let [first, past] = if step > 0 { [low, high] } else { [high, low] };
        let inside = |index: i64| (if index < 0 { index + length } else { index }).clamp(low, high);
        let start = if from_edge & bit == 0 { inside(starts[axis]) } else { first };
        let end = if to_edge & bit == 0 { inside(ends[axis]) } else { past };
        let count = (((end - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs());
        Cut { start, step, count: if shrinks & bit == 0 { count as i64 } else { 1 } }
    });
    cut(lowering, site, &input, cuts)
}

pub(super) fn resize(
    lowering: &mut Lowering<'_>,
    site: &OperatorContext<'_>,
) -> Result<usize, Refusal> {
    let (input, shape) = (lowering.moved(site)?, &site.output.shape);
    let (&[1, height, width, channels], &[_, rows, columns, _]) = (&input.shape[..], &shape[..])
    else {
        return Err(format!("its input is {:?}, not one image", input.shape));
    };
    let size = site.tensor(1)?.integers(2)?;
    site.expect_shape(&[1, size[0] as usize, size[1] as usize, channels])?;
    lowering.spend(0, (rows + columns) * size_of::<Grid>())?;
    let (aligns_corners, is_centred) = (site.option(0, 0_u8)? != 0, site.option(1, 0_u8)? != 0);
    let nearest = |from: usize, to: usize| {
        let trim = usize::from(aligns_corners && to > 1);
        let scale = (from - trim) as f32 / (to - trim) as f32;
        (0..to).map(move |index| {
            let place = (index as f32 + if is_centred { 0.5 } else { 0.0 }) * scale;
            ((if aligns_corners { place.round() } else { place }) as usize).min(from - 1)
        })
    };

    let (times, pixel) = ((columns / width).max(1), channels as isize);
    let values = assemble::axis(channels, 1, 1);
    let grids = if nearest(width, columns).eq((0..width * times).map(|x| x / times)) {
        let axes = vec![
            assemble::axis(width, pixel, times as isize * pixel),
            assemble::axis(times, 0, pixel),
            values,
        ];
        vec![Grid { from: 0, to: 0, axes }]
    } else {
        let grid = |(to, from)| Grid {
            from: from as isize * pixel,
            to: to * channels,
            axes: vec![values],
        };
        nearest(width, columns).enumerate().map(grid).collect()
    };
    let starts = nearest(height, rows).map(|y| Some((y * width * channels) as isize)).collect();
    lowering.copy(shape, vec![Share { node: input.node, starts, grids }], None)
}
