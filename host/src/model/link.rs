//! A program with its order and addresses, as the words that the engine reads.

use std::collections::HashMap;

use detprep_engine::format::{self, CONSTANT, Header, MAGIC, NO_ROW, Port, Rows};

use super::arena::Addresses;
use super::program::{Producer, Program, Reads, Value, Words};
use super::schedule::RowRange;

pub(super) fn link(
    program: &Program,
    order: &[&RowRange],
    addresses: &Addresses,
    is_planar: bool,
) -> Vec<u32> {
    let mut linker = Linker { program, addresses, words: Words::new(), constants: HashMap::new() };
    let (mut layers, mut steps, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
    for (step, &scratch) in order.iter().zip(&addresses.scratches) {
        let layer = *numbers.entry(step.node).or_insert_with(|| {
            layers.push(linker.layer(step.node));
            layers.len() - 1
        });
        steps.push(format::Step {
            layer: layer as u16,
            first: step.rows.start as u16,
            count: step.rows.len() as u32,
            output: addresses.rows[step.node][step.rows.start] as u32,
            scratch: scratch as u32,
        });
    }
    let port = |value: &Value| Port {
        start: addresses.rows[value.node][0] as u32,
        rank: value.shape.len() as u32,
        shape: std::array::from_fn(|axis| value.shape.get(axis).map_or(1, |&length| length as u32)),
        scale: value.quantisation.scale,
        zero_point: value.quantisation.zero_point,
    };
    let mut words = linker.words;
    let header = Header {
        magic: MAGIC,
        arena_bytes: addresses.arena_bytes as u32,
        input: port(&program.input),
        is_planar: is_planar.into(),
        outputs: words.push(&program.outputs.iter().map(port).collect::<Vec<_>>()),
        layers: words.push(&layers),
        steps: words.push(&steps),
    };
    words.finish(header)
}

struct Linker<'a> {
    program: &'a Program,
    addresses: &'a Addresses,
    words: Words<Header>,
    /// The address of each constant node that has been written.
    constants: HashMap<usize, u32>,
}

impl Linker<'_> {
    fn layer(&mut self, node: usize) -> format::Layer {
        let node = &self.program.nodes[node];
        let layer = node.layer().expect("only layers have steps");
        let inputs: Vec<_> = layer.inputs.iter().map(|reads| self.rows(reads)).collect();
        format::Layer {
            kind: layer.kind as u32,
            details: self.words.push(&layer.details),
            inputs: self.words.push(&inputs),
            row_bytes: node.row_bytes as u32,
            scratch_bytes: layer.scratch_bytes as u32,
        }
    }

    fn rows(&mut self, reads: &Reads) -> Rows {
        let node = &self.program.nodes[reads.node];
        let mut address = |offset: usize| match &node.source {
            Producer::Constant(bytes) => {
                let start = self.constants.entry(reads.node).or_insert_with(|| {
                    let start = CONSTANT + self.words.bytes() as u32;
                    self.words.push(bytes);
                    start
                });
                *start + offset as u32
            }
            _ => {
                (self.addresses.rows[reads.node][offset / node.row_bytes] + offset % node.row_bytes)
                    as u32
            }
        };
        let starts: Vec<_> =
            reads.offsets.iter().map(|offset| offset.map_or(NO_ROW, &mut address)).collect();
        Rows { starts: self.words.push(&starts), bytes: reads.bytes as u32 }
    }
}
