//! One layer for all that moves values: a tensor put together from strided views of others.

use detprep_engine::format::{Axis, Copying, Kind, Piece};

use super::Lowering;
use crate::limits::MODEL_TENSOR_VALUES;
use crate::model::program::{Layer, Reads, Value, Words, rows_of};
use crate::model::{Refusal, require};

/// Some values of a node, and where they go. Each list has an item for each axis of the output.
pub(super) struct View {
    pub node: usize,
    /// The first value.
    pub start: isize,
    pub strides: Vec<isize>,
    pub lengths: Vec<usize>,
    /// Its place in the output.
    pub at: Vec<usize>,
}

/// What one node gives to each row of the output.
pub(super) struct Share {
    pub node: usize,
    /// For each row, what the grids' `from` counts from.
    pub starts: Vec<Option<isize>>,
    pub grids: Vec<Grid>,
}

/// Single values on a grid.
pub(super) struct Grid {
    pub from: isize,
    pub to: usize,
    pub axes: Vec<Axis>,
}

pub(super) fn strides(shape: &[usize]) -> Vec<isize> {
    (1..=shape.len()).map(|inner| shape[inner..].iter().product::<usize>() as isize).collect()
}

pub(super) fn axis(count: usize, from_step: isize, to_step: isize) -> Axis {
    Axis { count: count as u32, from_step: from_step as i32, to_step: to_step as i32 }
}

impl View {
    pub fn whole(value: &Value) -> Self {
        let (lengths, at) = (value.shape.clone(), vec![0; value.shape.len()]);
        Self { node: value.node, start: 0, strides: strides(&lengths), lengths, at }
    }

    fn share(&self, shape: &[usize]) -> Share {
        let (rows, to_strides) = (rows_of(shape), strides(shape));
        let (starts, inner) = if rows == 1 {
            (vec![Some(self.start)], 0..shape.len())
        } else {
            let place = |y: usize| y.checked_sub(self.at[1]).filter(|&y| y < self.lengths[1]);
            (
                (0..rows)
                    .map(|y| place(y).map(|y| self.start + y as isize * self.strides[1]))
                    .collect(),
                2..4,
            )
        };
        let to = inner.clone().map(|own| self.at[own] * to_strides[own] as usize).sum();
        let axes =
            inner.map(|own| axis(self.lengths[own], self.strides[own], to_strides[own])).collect();
        Share { node: self.node, starts, grids: vec![Grid { from: 0, to, axes }] }
    }
}

impl Grid {
    /// The lowest and the highest value that it reads.
    fn ends(&self) -> [isize; 2] {
        let reaches =
            self.axes.iter().map(|axis| (axis.count as isize - 1) * axis.from_step as isize);
        reaches.fold([self.from; 2], |[low, high], reach| [low + reach.min(0), high + reach.max(0)])
    }

    /// As few axes as say the same, and the run of neighbouring values inside them.
    fn merged(&self) -> (Vec<Axis>, u32) {
        let mut axes = vec![axis(1, 1, 1)];
        for outer in self.axes.iter().rev().filter(|axis| axis.count > 1) {
            let inner = axes.last_mut().expect("there is always the run");
            let past = [inner.from_step, inner.to_step]
                .map(|step| i64::from(step) * i64::from(inner.count));
            if past == [outer.from_step, outer.to_step].map(i64::from) {
                inner.count *= outer.count;
            } else {
                axes.push(*outer);
            }
        }
        let run = axes.remove(0).count;
        axes.reverse();
        (if axes.is_empty() { vec![axis(1, 0, 0)] } else { axes }, run)
    }
}

impl Lowering<'_> {
    /// A node of `shape` that holds `views`, and `fill` elsewhere.
    pub(super) fn assemble(
        &mut self,
        shape: &[usize],
        views: &[View],
        fill: Option<i8>,
    ) -> Result<usize, Refusal> {
        self.spend(0, 4 * views.len() * rows_of(shape))?;
        self.copy(shape, views.iter().map(|view| view.share(shape)).collect(), fill)
    }

    pub(super) fn copy(
        &mut self,
        shape: &[usize],
        shares: Vec<Share>,
        fill: Option<i8>,
    ) -> Result<usize, Refusal> {
        let (mut words, mut pieces, mut inputs) = (Words::new(), Vec::new(), Vec::new());
        for (input, Share { node, starts, grids }) in (0..).zip(shares) {
            let ends = grids.iter().map(Grid::ends);
            let [low, high] =
                ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).expect("it has a grid");
            for grid in grids {
                let (axes, run) = grid.merged();
                let (from, to) = ((grid.from - low) as u32, grid.to as u32);
                pieces.push(Piece { input, from, to, run, axes: words.push(&axes) });
            }
            let offsets =
                starts.into_iter().map(|start| start.map(|start| (start + low) as usize)).collect();
            inputs.push(Reads { node, offsets, bytes: (high - low) as usize + 1 });
        }
        let copying =
            Copying { fill: fill.map_or(i32::MAX, i32::from), pieces: words.push(&pieces) };
        self.layer(shape, Layer::new(Kind::Copying, words.finish(copying), inputs))
    }

    /// `value`, repeated along the axes where `shape` is longer.
    pub(super) fn broadcast(&mut self, value: Value, shape: &[usize]) -> Result<Value, Refusal> {
        let own = [&vec![1; shape.len() - value.shape.len()][..], &value.shape].concat();
        let mut value = Value { shape: own, ..value };
        if value.shape != shape {
            let mut view = View { lengths: shape.to_vec(), ..View::whole(&value) };
            view.strides
                .iter_mut()
                .zip(&value.shape)
                .for_each(|(stride, &length)| *stride *= isize::from(length > 1));
            value = Value {
                node: self.assemble(shape, &[view], None)?,
                shape: shape.to_vec(),
                ..value
            };
        }
        Ok(value)
    }

    /// An image with each channel so many times in a row.
    pub(super) fn repeat_channels(&mut self, image: Value, times: usize) -> Result<Value, Refusal> {
        let (&[1, height, width, channels], 2..) = (&image.shape[..], times) else {
            return Ok(image);
        };
        require(image.len() * times <= MODEL_TENSOR_VALUES, "its depth multiplier is too large")?;
        let values = Value { shape: vec![1, height, width * channels, 1], ..image };
        let repeated = self.broadcast(values, &[1, height, width * channels, times])?;
        Ok(Value { shape: vec![1, height, width, channels * times], ..repeated })
    }
}
