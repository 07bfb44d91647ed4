//! A model as the engine's layers, before anything has an address.

use std::ops::Range;

use bytemuck::Pod;
use detprep_engine::format::{Kind, Span, Window};

use super::Quantisation;

/// Nodes come after all that they read. The first is the input.
pub(super) struct Program {
    pub nodes: Vec<Node>,
    pub input: Value,
    pub outputs: Vec<Value>,
}

/// A tensor of the file: the bytes of a node, and how to take them.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub node: usize,
    pub shape: Vec<usize>,
    pub quantisation: Quantisation,
}

/// Rows of int8, and where they come from.
pub(super) struct Node {
    pub rows: usize,
    pub row_bytes: usize,
    pub source: Producer,
}

pub(super) enum Producer {
    Input,
    Constant(Vec<u8>),
    Layer(Layer),
}

pub(super) struct Layer {
    pub kind: Kind,
    pub details: Vec<u32>,
    pub inputs: Vec<Reads>,
    /// Which of the reads a row takes. With none, row y takes read y of each input.
    pub window: Option<Window>,
    pub scratch_bytes: usize,
    /// A step makes a multiple of this many rows.
    pub row_multiple: usize,
    pub multiply_adds: u64,
}

/// Ranges of one node's bytes. One that spans rows keeps the node in one piece.
pub(super) struct Reads {
    pub node: usize,
    /// `None` for padding.
    pub offsets: Vec<Option<usize>>,
    pub bytes: usize,
}

/// An image is made row by row, and any other shape at once.
pub(super) fn rows_of(shape: &[usize]) -> usize {
    if let [1, height, _, _] = *shape { height } else { 1 }
}

impl Value {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// All of it, cut into so many rows.
    pub fn reads(&self, rows: usize) -> Reads {
        Reads::whole(self.node, self.len(), rows)
    }
}

impl Reads {
    /// All `length` bytes of `node`, cut into so many rows.
    pub fn whole(node: usize, length: usize, rows: usize) -> Self {
        let bytes = length / rows;
        Self { node, offsets: (0..rows).map(|row| Some(row * bytes)).collect(), bytes }
    }
}

impl Node {
    pub fn layer(&self) -> Option<&Layer> {
        if let Producer::Layer(layer) = &self.source { Some(layer) } else { None }
    }

    /// The rows that hold some of its bytes.
    pub fn rows_with(&self, offset: usize, bytes: usize) -> Range<usize> {
        offset / self.row_bytes..(offset + bytes).div_ceil(self.row_bytes)
    }
}

impl Layer {
    pub fn new(kind: Kind, details: Vec<u32>, inputs: Vec<Reads>) -> Self {
        Self {
            kind,
            details,
            inputs,
            window: None,
            scratch_bytes: 0,
            row_multiple: 1,
            multiply_adds: 0,
        }
    }
}

/// Words that start with a record of type `R`, whose spans point into the rest.
pub(super) struct Words<R>(Vec<u32>, std::marker::PhantomData<R>);

impl<R: Pod> Words<R> {
    pub fn new() -> Self {
        Self(vec![0; size_of::<R>() / 4], std::marker::PhantomData)
    }

    pub fn push<T: Pod>(&mut self, items: &[T]) -> Span<T> {
        let start = self.0.len();
        self.0.extend(bytemuck::pod_collect_to_vec::<T, u32>(items));
        Span::new(start as u32, self.0.len() as u32)
    }

    pub fn bytes(&self) -> usize {
        4 * self.0.len()
    }

    pub fn finish(mut self, record: R) -> Vec<u32> {
        bytemuck::cast_slice_mut(&mut self.0)[..size_of::<R>()]
            .copy_from_slice(bytemuck::bytes_of(&record));
        self.0
    }
}

/// The details of a layer that has no arrays.
pub(super) fn words<R: Pod>(record: R) -> Vec<u32> {
    Words::new().finish(record)
}
