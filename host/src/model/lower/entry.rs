//! The first operators, where they only convert the input. A recipe does that for nothing.

use super::signed;
use crate::model::program::Value;
use crate::model::tflite::{Graph, Operator};
use crate::model::{Refusal, require};

const TO_NHWC: [i64; 4] = [0, 2, 3, 1];

/// The tensor that the engine starts from.
pub(in crate::model) struct Entry {
    pub tensor: usize,
    /// How many operators come before it.
    pub operators: usize,
    /// Whether they take NCHW to NHWC.
    pub transposes: bool,
}

impl Entry {
    pub fn find(graph: &Graph<'_>, operators: &[Operator<'_>]) -> Result<Self, Refusal> {
        let mut entry = Self { tensor: graph.input()?, operators: 0, transposes: false };
        let outputs = graph.outputs()?;
        while let [first, rest @ ..] = &operators[entry.operators..]
            && let ([Some(input), others @ ..], &[output]) = (&first.inputs[..], &first.outputs[..])
            && *input == entry.tensor
            && !outputs.contains(input)
            && !rest.iter().any(|later| later.inputs.contains(&Some(*input)))
        {
            let (from, to) = (graph.tensor(*input)?, graph.tensor(output)?);
            let keeps_values = from.element == "float32" || signed(&from) == signed(&to);
            match (first.name.as_str(), others, &from.shape[..]) {
                ("QUANTIZE", ..) if from.shape == to.shape && keeps_values => {}
                ("TRANSPOSE", &[Some(order)], &[1, channels, height, width])
                    if !entry.transposes
                        && to.shape == [1, height, width, channels]
                        && graph.tensor(order)?.integers(4)? == TO_NHWC =>
                {
                    entry.transposes = true;
                }
                _ => break,
            }
            (entry.tensor, entry.operators) = (output, entry.operators + 1);
        }
        Ok(entry)
    }

    pub(super) fn value(&self, graph: &Graph<'_>) -> Result<Value, Refusal> {
        let tensor = graph.tensor(self.tensor)?;
        let is_float = tensor.element.starts_with("float");
        require(
            !is_float,
            format!(
                "it is a float model, with {} in {}: convert it to full int8",
                tensor.name, tensor.element
            ),
        )?;
        if let [batch @ (2..), _, _, _] = tensor.shape[..] {
            return Err(format!("its input is a batch of {batch}, and the engine takes one image"));
        }
        Ok(Value { node: 0, quantisation: signed(&tensor)?, shape: tensor.shape })
    }
}
