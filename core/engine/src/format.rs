//! The words of a compiled model, which `detprep::model` writes and [`Network`](crate::Network)
//! reads.
//!
//! The compiler decides all that does not depend on the image. A model is a list of [`Step`]s,
//! each of which makes a few rows of one [`Layer`], and every row has an address of its own. So a
//! row's memory is used again as soon as its last reader has run.
//!
//! This format is not stable. A constant that another version wrote fails to compile.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

pub use crate::layers::convolution::{Convolution, Exception, GROUP, SPARE_WORDS};
pub use crate::layers::copy::{Axis, Copying, Piece};
pub use crate::layers::dense::{Dense, Neuron};
pub use crate::layers::depthwise::{
    BLOCK, Depthwise, MAX_KERNEL_SIDE, MAX_ROUNDS, ROUND, block_starts,
};
pub use crate::layers::elementwise::{Add, Multiply, Sum, Table};
pub use crate::layers::pool::Mean;
pub use crate::layers::softmax::Softmax;
pub use crate::layers::window::Window;
pub use crate::rescale::{Gain, Rescale, high_product, saturate, shift_rounded};

/// The first word of a model. Its last byte is the format's version.
pub const MAGIC: u32 = u32::from_le_bytes(*b"dpm1");
/// The most axes of a tensor.
pub const MAX_RANK: usize = 6;
/// Marks an address as one in the model's own bytes, and not in the arena.
pub const CONSTANT: u32 = 1 << 31;
/// The address of a row of padding.
pub const NO_ROW: u32 = u32::MAX;

/// Declares structs that are stored as they are.
macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $item
    )*};
}
pub(crate) use records;

/// An array, as the range of its words.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Span<T>([u32; 2], PhantomData<T>);

impl<T: Pod> Span<T> {
    /// The array in the words from `start` to `end`.
    pub const fn new(start: u32, end: u32) -> Self {
        Self([start, end], PhantomData)
    }

    #[inline(always)]
    pub(crate) fn of(self, words: &[u32]) -> &[T] {
        bytemuck::cast_slice(&words[self.0[0] as usize..self.0[1] as usize])
    }
}

records! {
    /// The start of a model.
    pub struct Header {
        /// [`MAGIC`].
        pub magic: u32,
        /// The working memory, with the input and the outputs.
        pub arena_bytes: u32,
        /// The input.
        pub input: Port,
        /// 1 if the input's axes are NCHW, and 0 if they are NHWC.
        pub is_planar: u32,
        /// The outputs.
        pub outputs: Span<Port>,
        /// The layers.
        pub layers: Span<Layer>,
        /// What to run, in order.
        pub steps: Span<Step>,
    }

    /// The input or an output: an int8 tensor in one piece.
    pub struct Port {
        /// Its address.
        pub start: u32,
        /// How many axes it has.
        pub rank: u32,
        /// Their lengths, and then ones.
        pub shape: [u32; MAX_RANK],
        /// The value of one step.
        pub scale: f32,
        /// The integer that stands for 0.
        pub zero_point: i32,
    }

    /// One operation, with one output.
    pub struct Layer {
        /// A [`Kind`].
        pub kind: u32,
        /// The record of that kind, and then its arrays. Their spans count from the record.
        pub details: Span<u32>,
        /// The rows that it reads.
        pub inputs: Span<Rows>,
        /// The bytes in a row of its output.
        pub row_bytes: u32,
        /// The bytes of scratch that a step needs.
        pub scratch_bytes: u32,
    }

    /// The rows that a layer reads of one tensor.
    pub struct Rows {
        /// An address for each row of the output or, under a [`Window`], of the padded input.
        pub starts: Span<u32>,
        /// The length of each.
        pub bytes: u32,
    }

    /// Some rows of a layer's output.
    pub struct Step {
        /// The layer's index.
        pub layer: u16,
        /// The first row.
        pub first: u16,
        /// How many there are.
        pub count: u32,
        /// Their address.
        pub output: u32,
        /// The address of the scratch.
        pub scratch: u32,
    }
}

/// What a layer does. Its details are the record of the same name, or a [`Window`] for a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::CheckedBitPattern)]
#[repr(u32)]
#[allow(missing_docs)]
pub enum Kind {
    Convolution,
    Depthwise,
    Dense,
    Max,
    Average,
    Mean,
    Table,
    Sum,
    Add,
    Multiply,
    Softmax,
    Copying,
}
