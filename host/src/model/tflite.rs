//! A `.tflite` file's tensors and operators, as it states them.

use detprep_engine::format::MAX_RANK;

use super::flatbuffer::{Table, damaged, numbers};
use super::{Refusal, names, require};
use crate::fault::quoted;
use crate::limits::{MODEL_OPERATORS, MODEL_TENSOR_VALUES};

/// The most inputs or outputs of an operator or a model.
const MAX_OPERANDS: usize = 256;
const CUSTOM: i32 = 32;

/// The first subgraph, which is the one that runs.
pub(super) struct Graph<'a> {
    file: &'a [u8],
    model: Table<'a>,
    subgraph: Table<'a>,
}

pub(super) struct Operator<'a> {
    pub name: String,
    /// `None` for one that is left out.
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
    pub options: Table<'a>,
}

#[derive(Clone)]
pub(super) struct Tensor<'a> {
    pub name: String,
    pub shape: Vec<usize>,
    /// The axes, besides the batch's, whose length is chosen when the model runs. `shape` has a
    /// placeholder for each, usually 1.
    pub open_axes: Vec<usize>,
    pub element: &'static str,
    /// Empty unless it is a constant.
    pub data: &'a [u8],
    quantisation: Table<'a>,
}

/// What a quantised integer stands for: `(value - zero_point) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantisation {
    /// The value of one step.
    pub scale: f32,
    /// The integer that stands for 0.
    pub zero_point: i32,
}

impl<'a> Graph<'a> {
    pub fn new(file: &'a [u8]) -> Result<Self, Refusal> {
        require(file.get(4..8) == Some(b"TFL3"), "it is not a .tflite model")?;
        let model = Table::new(file, 0)?;
        Ok(Self { file, model, subgraph: model.item(2, 0)? })
    }

    pub fn input(&self) -> Result<usize, Refusal> {
        match tensors(self.subgraph, 1)?[..] {
            [input] => Ok(input),
            ref inputs => Err(format!("it has {} inputs, and a detector has one", inputs.len())),
        }
    }

    pub fn outputs(&self) -> Result<Vec<usize>, Refusal> {
        tensors(self.subgraph, 2)
    }

    pub fn operators(&self) -> Result<Vec<Operator<'a>>, Refusal> {
        let count = self.subgraph.count(3)?;
        require(
            count <= MODEL_OPERATORS,
            format!("{count} operators is past the limit of {MODEL_OPERATORS}"),
        )?;
        (0..count).map(|index| self.operator(self.subgraph.item(3, index)?)).collect()
    }

    fn operator(&self, operator: Table<'a>) -> Result<Operator<'a>, Refusal> {
        let kind = self.model.item(1, operator.scalar(0, 0_u32)? as usize)?;
        // Numbers over 127 came with a second field.
        let name = match kind.scalar(3, 0_i32)?.max(kind.scalar(0, 0_i8)?.into()) {
            CUSTOM => format!("the custom operator {}", text(kind.bytes(1)?)),
            code => names::operator(code),
        };
        let (inputs, outputs) = (operands(operator, 1)?, tensors(operator, 2)?);
        Ok(Operator { name, inputs, outputs, options: operator.table(4)? })
    }

    pub fn tensor(&self, index: usize) -> Result<Tensor<'a>, Refusal> {
        let tensor = self.subgraph.item(0, index)?;
        let (name, lengths) = (text(tensor.bytes(3)?), tensor.numbers::<i32>(0)?);
        require(lengths.len() <= MAX_RANK, format!("{name} has more than {MAX_RANK} axes"))?;
        let shape: Vec<_> = lengths.map(|length| length.max(0) as usize).collect();
        let values = shape.iter().fold(1, |all: usize, &length| all.saturating_mul(length));
        require(values > 0, format!("{name} is empty, or its shape is not fixed"))?;
        require(
            values <= MODEL_TENSOR_VALUES,
            format!("{name} is {shape:?}, past the limit of {MODEL_TENSOR_VALUES} values"),
        )?;
        require(!tensor.has(6), format!("{name} is sparse"))?;
        let signature = tensor.numbers::<i32>(7)?.take(shape.len()).enumerate().skip(1);
        let open_axes =
            signature.filter_map(|(axis, length)| (length < 0).then_some(axis)).collect();

        let buffer = self.model.item(4, tensor.scalar(2, 0_u32)? as usize)?;
        // Large models keep their weights after the flatbuffer.
        let data = match buffer.scalar(1, 0_u64)? as usize {
            0 | 1 => buffer.bytes(0)?,
            start => {
                let end = start.saturating_add(buffer.scalar(2, 0_u64)? as usize);
                self.file.get(start..end).ok_or_else(damaged)?
            }
        };
        let element = names::element(tensor.scalar(1, 0)?);
        Ok(Tensor { name, shape, open_axes, element, data, quantisation: tensor.table(4)? })
    }
}

fn text(bytes: &[u8]) -> String {
    quoted(&String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]))
}

fn operands(table: Table<'_>, field: usize) -> Result<Vec<Option<usize>>, Refusal> {
    let indices = table.numbers::<i32>(field)?;
    require(indices.len() <= MAX_OPERANDS, format!("a list has more than {MAX_OPERANDS} tensors"))?;
    Ok(indices.map(|index| index.try_into().ok()).collect())
}

fn tensors(table: Table<'_>, field: usize) -> Result<Vec<usize>, Refusal> {
    operands(table, field)?.into_iter().collect::<Option<_>>().ok_or_else(damaged)
}

impl<'a> Tensor<'a> {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn expect(&self, element: &str) -> Result<(), Refusal> {
        let Self { name, element: own, .. } = self;
        require(
            *own == element,
            format!("{name} is {own}, not {element}: convert the model to full int8"),
        )
    }

    /// The one scale and zero point of a tensor of bytes.
    pub fn quantisation(&self) -> Result<Quantisation, Refusal> {
        let mut zero_points = self.quantisation.numbers::<i64>(3)?;
        let range = if self.element == "uint8" { 0..=255 } else { -128..=127 };
        let zero_point = zero_points.next().filter(|zero| range.contains(zero));
        let zero_point =
            zero_point.ok_or_else(|| format!("{} has no valid zero point", self.name))?;
        Ok(Quantisation { scale: self.scales(1)?[0], zero_point: zero_point as i32 })
    }

    /// A scale for each of `channels`.
    fn scales(&self, channels: usize) -> Result<Vec<f32>, Refusal> {
        let (name, scales) = (&self.name, self.quantisation.numbers::<f32>(2)?);
        let count = scales.len();
        require(
            count == 1 || count == channels,
            format!("{name} has {count} scales, not {channels}"),
        )?;
        let scales: Vec<_> = scales.collect();
        let is_valid = |scale: &f32| scale.is_finite() && *scale > 0.0;
        require(scales.iter().all(is_valid), format!("{name} has a scale that is not positive"))?;
        Ok(scales.repeat(channels / count))
    }

    /// Symmetric int8 weights, and their scales along `axis`.
    pub fn weights(&self, axis: usize) -> Result<(&'a [i8], Vec<f32>), Refusal> {
        let values = self.constant("int8", 1)?;
        let is_symmetric = self.quantisation.numbers::<i64>(3)?.all(|zero| zero == 0);
        require(is_symmetric, format!("{} has a zero point, and weights have none", self.name))?;
        let is_on_axis = self.quantisation.numbers::<f32>(2)?.len() < 2
            || self.quantisation.scalar(6, 0_i32)? as usize == axis;
        require(
            is_on_axis,
            format!("{} has scales along another axis than its output's", self.name),
        )?;
        Ok((bytemuck::cast_slice(values), self.scales(self.shape[axis])?))
    }

    /// The `count` values of a constant such as a bias or a list of axes.
    pub fn integers(&self, count: usize) -> Result<Vec<i64>, Refusal> {
        require(
            self.len() == count,
            format!("{} has {} values, not {count}", self.name, self.len()),
        )?;
        Ok(match self.element {
            "int64" => numbers(self.constant("int64", 8)?).collect(),
            _ => numbers::<i32>(self.constant("int32", 4)?).map(i64::from).collect(),
        })
    }

    pub fn constant(&self, element: &str, value_bytes: usize) -> Result<&'a [u8], Refusal> {
        self.expect(element)?;
        require(!self.data.is_empty(), format!("{} is not a constant", self.name))?;
        require(self.data.len() == self.len() * value_bytes, damaged())?;
        Ok(self.data)
    }
}
