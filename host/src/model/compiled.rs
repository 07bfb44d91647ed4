//! A model that the engine can run.

use std::collections::BTreeMap;
use std::fmt::Write;

use detprep_core::Layout;
use detprep_engine::Network;

use super::lower::{Entry, lower};
use super::program::Value;
use super::tflite::Graph;
use super::{Port, Quantisation, Refusal, arena, link, require, schedule};
use crate::limits::ARENA_BYTES;

/// A model for [`detprep_engine`]: its weights packed, and its memory planned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The input, as the file declares it.
    pub input: Port,
    /// The outputs, likewise.
    pub outputs: Vec<Port>,
    /// How many of each operator the file has.
    pub operators: BTreeMap<String, usize>,
    /// The multiply-adds of one run.
    pub multiply_adds: u64,
    words: Vec<u32>,
    /// Of the input, and then of each output, in the engine.
    quantisations: Vec<Quantisation>,
    /// Whether the file's input is NCHW and the engine's NHWC.
    transposes: bool,
}

impl Compiled {
    pub(super) fn new(graph: &Graph<'_>) -> Result<Self, Refusal> {
        // Where a file has real lengths for its open axes, its tensors' shapes are worked out for those.
        let declared = graph.tensor(graph.input()?)?;
        require(
            declared.open_axes.iter().all(|&axis| declared.shape[axis] > 1),
            "its input has no fixed size, and the engine needs one: convert it with a fixed input shape",
        )?;
        let operators = graph.operators()?;
        let entry = Entry::find(graph, &operators)?;
        let program = lower(graph, &operators, &entry)?;
        let port = |index| graph.tensor(index).and_then(Port::new);
        let input = port(graph.input()?)?;

        let steps = schedule::steps(&program);
        let order = schedule::order(&program, &steps);
        let addresses = arena::plan(&program, &order);
        let bytes = addresses.arena_bytes;
        require(
            bytes <= ARENA_BYTES,
            format!("an arena of {bytes} bytes is past the limit of {} MiB", ARENA_BYTES >> 20),
        )?;

        let is_planar =
            !entry.transposes && input.image().is_some_and(|image| image.layout == Layout::Nchw);
        let layers = program.nodes.iter().zip(&steps).filter(|(_, steps)| !steps.is_empty());
        let mut counts = BTreeMap::new();
        operators.into_iter().for_each(|operator| *counts.entry(operator.name).or_default() += 1);
        Ok(Self {
            input,
            outputs: graph.outputs()?.into_iter().map(port).collect::<Result<_, _>>()?,
            operators: counts,
            multiply_adds: layers
                .filter_map(|(node, _)| node.layer())
                .map(|layer| layer.multiply_adds)
                .sum(),
            words: link::link(&program, &order, &addresses, is_planar),
            quantisations: [&program.input]
                .into_iter()
                .chain(&program.outputs)
                .map(|value: &Value| value.quantisation)
                .collect(),
            transposes: entry.transposes,
        })
    }

    /// The constant that goes into flash.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The model, for a [`Network`].
    pub fn model(&self) -> detprep_engine::Model<'_> {
        detprep_engine::Model::new(&self.words)
    }

    /// The definition of `MODEL`, a constant that needs only `detprep_engine`.
    ///
    /// No text of the file is in it.
    pub fn to_rust(&self) -> String {
        let mut bytes = String::new();
        for line in bytemuck::cast_slice::<_, u8>(&self.words).chunks(24) {
            bytes.push_str("\\\n");
            line.iter().for_each(|byte| _ = write!(bytes, "\\x{byte:02x}"));
        }
        format!(
            "\
/// The network. `detprep model --rust` wrote it.
pub const MODEL: detprep_engine::Model<'static> = detprep_engine::Model::new(&MODEL_WORDS);

#[rustfmt::skip]
static MODEL_WORDS: [u32; {}] = detprep_engine::words(*b\"{bytes}\");
",
            self.words.len()
        )
    }

    /// For each value of the declared input, its index in the engine's.
    fn input_order(&self) -> impl Iterator<Item = usize> {
        let values: usize = self.input.shape.iter().product();
        let channels = if self.transposes { self.input.shape[1] } else { 1 };
        (0..channels).flat_map(move |channel| (channel..values).step_by(channels))
    }

    /// The engine's input as the file declares it: the bytes that LiteRT would be given.
    pub fn declared_input(&self, values: &[i8]) -> Vec<u8> {
        self.input.declared(self.input_order().map(|index| values[index]), self.quantisations[0])
    }

    /// The inverse of [`declared_input`](Self::declared_input).
    pub fn engine_input(&self, declared: &[u8]) -> Vec<i8> {
        let mut values = vec![0; self.input.shape.iter().product()];
        let given = self.input.values(declared, self.quantisations[0]);
        self.input_order().zip(given).for_each(|(index, value)| values[index] = value);
        values
    }

    /// The engine's outputs, one after the other, as the bytes that LiteRT would give for each.
    pub fn declared_outputs(&self, values: &[i8]) -> Vec<Vec<u8>> {
        let mut values = values.iter().copied();
        let declared = |(port, &quantisation): (&Port, _)| {
            port.declared(values.by_ref().take(port.shape.iter().product()), quantisation)
        };
        self.outputs.iter().zip(&self.quantisations[1..]).map(declared).collect()
    }

    /// Runs the engine here, and gives its outputs one after the other.
    ///
    /// # Panics
    ///
    /// If `input` does not have the input's length.
    pub fn run(&self, input: &[i8]) -> Vec<i8> {
        let model = self.model();
        let mut arena = vec![0; model.arena_bytes()];
        let mut network = Network::new(&model, &mut arena).expect("the arena has the model's size");
        network.input().copy_from_slice(input);
        network.run();
        network.outputs().flat_map(|output| output.values).copied().collect()
    }
}
