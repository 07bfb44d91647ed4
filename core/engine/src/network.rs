//! A model in its memory.

use core::ops::Range;

use detprep_core::Plan;
use detprep_heads::{Detection, Head, MAX_OUTPUTS, Output};

use crate::format::{MAX_RANK, Port};
use crate::{Model, layers};

/// Memory for a [`Network`], aligned for its loads. A new one is all zeros, so a static costs no
/// flash.
#[repr(align(16))]
pub struct Arena<const BYTES: usize>(pub [i8; BYTES]);

impl<const BYTES: usize> Arena<BYTES> {
    /// An arena.
    pub const fn new() -> Self {
        Self([0; BYTES])
    }
}

impl<const BYTES: usize> Default for Arena<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

/// The arena is too small for the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("the model needs an arena of {needed} bytes, and has {given}")]
pub struct ShortArena {
    /// [`Model::arena_bytes`].
    pub needed: usize,
    /// The arena's bytes.
    pub given: usize,
}

/// A model and the arena that it runs in.
pub struct Network<'a> {
    model: Model<'a>,
    arena: &'a mut [i8],
}

/// An output, which stands for `(value - zero_point) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a> {
    /// The values, with the last axis varying fastest.
    pub values: &'a [i8],
    /// The value of one step.
    pub scale: f32,
    /// The integer that stands for 0.
    pub zero_point: i32,
    shape: [usize; MAX_RANK],
    rank: usize,
}

impl Tensor<'_> {
    /// The lengths of its axes.
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.rank]
    }
}

impl Port {
    fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.shape.iter().product::<u32>()) as usize
    }
}

impl<'a> Network<'a> {
    /// Readies `model` to run in `arena`.
    pub fn new(model: &Model<'a>, arena: &'a mut [i8]) -> Result<Self, ShortArena> {
        let (needed, given) = (model.arena_bytes(), arena.len());
        Ok(Self {
            model: *model,
            arena: arena.get_mut(..needed).ok_or(ShortArena { needed, given })?,
        })
    }

    /// The input, for a [`Kernel`](detprep_core::Kernel) to fill. It shares memory with the outputs.
    pub fn input(&mut self) -> &mut [i8] {
        &mut self.arena[self.model.header.input.range()]
    }

    /// Turns the input into the outputs. The input is used up.
    pub fn run(&mut self) {
        let Model { header, words } = self.model;
        let layers = header.layers.of(words);
        for step in header.steps.of(words) {
            layers::run(words, &layers[usize::from(step.layer)], step, self.arena);
        }
    }

    /// The outputs of the last run, in the file's order. They are int8 whatever it declares.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> + Clone {
        self.model.header.outputs.of(self.model.words).iter().map(|port| Tensor {
            values: &self.arena[port.range()],
            scale: port.scale,
            zero_point: port.zero_point,
            shape: port.shape.map(|length| length as usize),
            rank: port.rank as usize,
        })
    }

    /// What `head` finds in the outputs, in the frame that `plan` prepared.
    pub fn decode<'d>(
        &self,
        head: &Head,
        plan: &Plan,
        storage: &'d mut [Detection],
    ) -> Result<&'d [Detection], detprep_heads::Error> {
        // One more than a head takes, so that it sees a surplus.
        let mut all = self.outputs();
        let tensors: [_; MAX_OUTPUTS + 1] = core::array::from_fn(|_| all.next());
        let outputs = tensors.each_ref().map(|tensor| match tensor {
            Some(own) => Output::i8(own.values, own.shape(), own.scale, own.zero_point),
            None => Output::f32(&[], &[]),
        });
        head.decode(&outputs[..tensors.iter().flatten().count()], plan, storage)
    }
}
