//! What each kind of layer computes. This code is the specification.

pub mod convolution;
pub mod copy;
pub mod dense;
pub mod depthwise;
pub mod elementwise;
pub mod pool;
pub mod softmax;
pub mod window;

use core::ops::Range;

use bytemuck::Pod;

use crate::format::{Kind, Layer, Rows, Step};
use crate::memory::{Input, Memory};

/// One step of a layer.
pub struct Work<'a> {
    model: &'a [u32],
    memory: &'a Memory<'a>,
    inputs: &'a [Rows],
    /// The layer's record and arrays.
    pub details: &'a [u32],
    /// Which rows of the output to make.
    pub rows: Range<usize>,
    pub row_bytes: usize,
    /// Those rows.
    pub output: &'a mut [i8],
    pub scratch: &'a mut [i8],
}

impl<'a> Work<'a> {
    #[inline(always)]
    fn record<T: Pod>(&self) -> &'a T {
        bytemuck::from_bytes(&bytemuck::cast_slice(self.details)[..size_of::<T>()])
    }

    #[inline(always)]
    pub fn input(&self, index: usize) -> Input<'a> {
        Input::new(self.memory, self.model, &self.inputs[index])
    }

    /// Calls `make` with the number and the bytes of each row of the output, and the scratch.
    #[inline(always)]
    pub fn each_row(self, mut make: impl FnMut(usize, &mut [i8], &mut [i8])) {
        for (y, row) in self.rows.zip(self.output.chunks_mut(self.row_bytes)) {
            make(y, row, self.scratch);
        }
    }
}

pub fn run(model: &[u32], layer: &Layer, step: &Step, arena: &mut [i8]) {
    let range = |start: u32, length: u32| start as usize..(start + length) as usize;
    let writes = [
        range(step.output, step.count * layer.row_bytes),
        range(step.scratch, layer.scratch_bytes),
    ];
    let (memory, [output, scratch]) = Memory::split(arena, model, writes);
    let work = Work {
        model,
        memory: &memory,
        inputs: layer.inputs.of(model),
        details: layer.details.of(model),
        rows: range(step.first.into(), step.count),
        row_bytes: layer.row_bytes as usize,
        output,
        scratch,
    };
    match bytemuck::checked::cast(layer.kind) {
        Kind::Convolution => convolution::run(work.record(), work),
        Kind::Depthwise => depthwise::run(work.record(), work),
        Kind::Dense => dense::run(work.record(), work),
        Kind::Max => pool::max(work.record(), work),
        Kind::Average => pool::average(work.record(), work),
        Kind::Mean => pool::mean(work.record(), work),
        Kind::Table => elementwise::look_up(work.record(), work),
        Kind::Sum => elementwise::combine(work, elementwise::Sum::apply),
        Kind::Add => elementwise::combine(work, elementwise::Add::apply),
        Kind::Multiply => elementwise::combine(work, elementwise::Multiply::apply),
        Kind::Softmax => softmax::run(work.record(), work),
        Kind::Copying => copy::run(work.record(), work),
    }
}
