//! From a file's operators to the engine's layers.
//!
//! Inside, every tensor is int8: a uint8 one is 128 lower, and a float one stays quantised. Each
//! operator adds its layers at once, and those that a later one absorbs are simply never run.

mod arithmetic;
mod assemble;
mod convolution;
mod entry;
mod factor;
mod movement;
mod pool;
mod softmax;
mod window;

use std::collections::{BTreeSet, HashMap};

use detprep_engine::format::{Kind, Table};

use super::flatbuffer::damaged;
use super::program::{Layer, Node, Producer, Program, Reads, Value, rows_of, words};
use super::tflite::{Graph, Operator, Tensor};
use super::{Quantisation, Refusal, require};
use crate::limits::{COMPILED_BYTES, MODEL_ROWS};

pub(super) use entry::Entry;

/// Makes the node that holds one output of an operator.
type Lower = fn(&mut Lowering<'_>, &OperatorContext<'_>) -> Result<usize, Refusal>;

/// Every operator. A new one takes a line here.
const OPERATORS: &[(&str, Lower)] = &[
    ("ADD", arithmetic::add),
    ("AVERAGE_POOL_2D", pool::average),
    ("CONCATENATION", movement::concatenate),
    ("CONV_2D", convolution::full),
    ("DEPTHWISE_CONV_2D", convolution::depthwise),
    ("DEQUANTIZE", movement::reshape),
    ("FULLY_CONNECTED", convolution::dense),
    ("LOGISTIC", arithmetic::logistic),
    ("MAX_POOL_2D", pool::max),
    ("MEAN", pool::mean),
    ("MUL", arithmetic::multiply),
    ("PAD", movement::pad),
    ("PADV2", movement::pad),
    ("QUANTIZE", arithmetic::quantise),
    ("RELU", arithmetic::relu),
    ("RELU6", arithmetic::relu6),
    ("RESHAPE", movement::reshape),
    ("RESIZE_NEAREST_NEIGHBOR", movement::resize),
    ("SLICE", movement::slice),
    ("SOFTMAX", softmax::lower),
    ("SPLIT", movement::split),
    ("STRIDED_SLICE", movement::strided_slice),
    ("SUB", arithmetic::subtract),
    ("TRANSPOSE", movement::transpose),
];

/// The operators that the engine runs, as LiteRT names them.
pub fn operators() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|(name, _)| *name)
}

pub(super) fn lower(
    graph: &Graph<'_>,
    operators: &[Operator<'_>],
    entry: &Entry,
) -> Result<Program, Refusal> {
    let find = |operator: &Operator<'_>| OPERATORS.iter().find(|(name, _)| *name == operator.name);
    let unknown: BTreeSet<_> =
        operators.iter().filter(|own| find(own).is_none()).map(|own| &own.name).collect();
    require(
        unknown.is_empty(),
        format!("the engine cannot run {}", crate::fault::some_of(unknown)),
    )?;

    let mut lowering = Lowering::new(graph);
    let (rest, input) = (&operators[entry.operators..], entry.value(graph)?);
    lowering.push(&input.shape, Producer::Input)?;
    lowering.values.insert(entry.tensor, input.clone());
    for (number, operator) in (entry.operators..).zip(rest) {
        let lower = find(operator).expect("the names were checked").1;
        lowering
            .operator(operator, lower)
            .map_err(|why| format!("{} (operator {number}): {why}", operator.name))?;
    }
    let outputs: Vec<_> = graph
        .outputs()?
        .into_iter()
        .map(|index| lowering.value(index))
        .collect::<Result<_, _>>()?;
    require(!outputs.is_empty(), "it has no output")?;
    let is_made =
        |output: &Value| !matches!(lowering.nodes[output.node].source, Producer::Constant(_));
    require(outputs.iter().all(is_made), "an output is a constant")?;
    Ok(Program { nodes: lowering.nodes, input, outputs })
}

struct Lowering<'a> {
    graph: &'a Graph<'a>,
    nodes: Vec<Node>,
    /// By the file's index.
    values: HashMap<usize, Value>,
    /// The nodes that are a table of another, which is no table itself.
    tables: HashMap<usize, (usize, Table)>,
    /// The nodes that only put zeros around an image.
    paddings: HashMap<usize, window::Padded>,
    rows: usize,
    bytes: usize,
}

/// An operator, and the output that is being made.
struct OperatorContext<'a> {
    graph: &'a Graph<'a>,
    operator: &'a Operator<'a>,
    output: Tensor<'a>,
    /// Its place among the operator's outputs.
    place: usize,
}

impl<'a> OperatorContext<'a> {
    fn index(&self, input: usize) -> Result<usize, Refusal> {
        self.operator.inputs.get(input).copied().flatten().ok_or_else(damaged)
    }

    fn tensor(&self, input: usize) -> Result<Tensor<'a>, Refusal> {
        self.graph.tensor(self.index(input)?)
    }

    /// A number among the operator's options, by its field in the schema.
    fn option<T: bytemuck::Pod>(&self, field: usize, default: T) -> Result<T, Refusal> {
        self.operator.options.scalar(field, default)
    }

    fn expect_shape(&self, shape: &[usize]) -> Result<(), Refusal> {
        let Tensor { name, shape: declared, .. } = &self.output;
        require(
            declared == shape,
            format!("{name} is declared as {declared:?}, and would be {shape:?}"),
        )
    }

    /// The quantisation of an output that is computed.
    fn quantisation(&self) -> Result<Quantisation, Refusal> {
        self.output.expect("int8").and_then(|()| self.output.quantisation())
    }
}

/// The quantisation of a tensor of bytes, once it is int8.
fn signed(tensor: &Tensor<'_>) -> Result<Quantisation, Refusal> {
    if tensor.element == "uint8" {
        tensor.quantisation().map(|own| Quantisation { zero_point: own.zero_point - 128, ..own })
    } else {
        tensor.expect("int8").and_then(|()| tensor.quantisation())
    }
}

fn too_many_rows() -> Refusal {
    format!("its tensors are past the limit of {MODEL_ROWS} rows in all")
}

fn table(function: impl Fn(i8) -> i8) -> Table {
    Table { results: std::array::from_fn(|bits| function(bits as i8)) }
}

impl<'a> Lowering<'a> {
    fn new(graph: &'a Graph<'a>) -> Self {
        let (values, tables, paddings) = Default::default();
        Self { graph, nodes: Vec::new(), values, tables, paddings, rows: 0, bytes: 0 }
    }

    fn operator(&mut self, operator: &Operator<'_>, lower: Lower) -> Result<(), Refusal> {
        for (place, &index) in operator.outputs.iter().enumerate() {
            let site = OperatorContext {
                graph: self.graph,
                operator,
                output: self.graph.tensor(index)?,
                place,
            };
            // Its rows are listed before its node counts them.
            require(rows_of(&site.output.shape) <= MODEL_ROWS, too_many_rows())?;
            let node = lower(self, &site)?;
            let quantisation = match site.output.element {
                "float32" => self.moved(&site)?.quantisation,
                _ => signed(&site.output)?,
            };
            let Node { rows, row_bytes, .. } = self.nodes[node];
            require(
                rows * row_bytes == site.output.len(),
                format!("{} has another size than its input", site.output.name),
            )?;
            self.values.insert(index, Value { node, shape: site.output.shape, quantisation });
        }
        Ok(())
    }

    fn value(&mut self, index: usize) -> Result<Value, Refusal> {
        if !self.values.contains_key(&index) {
            let tensor = self.graph.tensor(index)?;
            require(
                !tensor.data.is_empty(),
                format!("nothing makes {} before it is used", tensor.name),
            )?;
            let node = self
                .push(&[tensor.len()], Producer::Constant(tensor.constant("int8", 1)?.to_vec()))?;
            self.values.insert(
                index,
                Value { node, quantisation: tensor.quantisation()?, shape: tensor.shape },
            );
        }
        Ok(self.values[&index].clone())
    }

    /// An input that is computed with.
    fn operand(&mut self, site: &OperatorContext<'_>, input: usize) -> Result<Value, Refusal> {
        site.tensor(input)?.expect("int8")?;
        self.value(site.index(input)?)
    }

    /// The input of an operator that only moves or converts values, which may be of any type.
    fn moved(&mut self, site: &OperatorContext<'_>) -> Result<Value, Refusal> {
        // SPLIT alone has its axis first.
        self.value(site.index(usize::from(site.operator.name == "SPLIT"))?)
    }

    /// Counts what is about to be allocated against the limits.
    fn spend(&mut self, rows: usize, bytes: usize) -> Result<(), Refusal> {
        (self.rows, self.bytes) =
            (self.rows.saturating_add(rows), self.bytes.saturating_add(bytes));
        require(self.rows <= MODEL_ROWS, too_many_rows())?;
        require(
            self.bytes <= COMPILED_BYTES,
            format!("it would be past the limit of {} MiB once compiled", COMPILED_BYTES >> 20),
        )
    }

    fn push(&mut self, shape: &[usize], source: Producer) -> Result<usize, Refusal> {
        let rows = rows_of(shape);
        let bytes = match &source {
            Producer::Input => 0,
            Producer::Constant(bytes) => bytes.len(),
            Producer::Layer(layer) => {
                4 * (layer.details.len()
                    + layer.inputs.iter().map(|reads| reads.offsets.len()).sum::<usize>())
            }
        };
        self.spend(rows, bytes)?;
        self.nodes.push(Node { rows, row_bytes: shape.iter().product::<usize>() / rows, source });
        Ok(self.nodes.len() - 1)
    }

    fn layer(&mut self, shape: &[usize], layer: Layer) -> Result<usize, Refusal> {
        self.push(shape, Producer::Layer(layer))
    }

    /// `node` as a function of a node that is no table.
    fn root(&self, node: usize) -> (usize, Table) {
        self.tables.get(&node).copied().unwrap_or_else(|| (node, table(|value| value)))
    }

    /// A function of each value of `node`. A chain of them becomes one table, or none.
    fn map(
        &mut self,
        node: usize,
        shape: &[usize],
        function: impl Fn(i8) -> i8,
    ) -> Result<usize, Refusal> {
        let (root, inner) = self.root(node);
        let whole = table(|value| function(inner.apply(value)));
        if whole.results == inner.results {
            return Ok(node);
        }
        let reads = Reads::whole(root, shape.iter().product(), rows_of(shape));
        let mapped = self.layer(shape, Layer::new(Kind::Table, words(whole), vec![reads]))?;
        self.tables.insert(mapped, (root, whole));
        Ok(mapped)
    }

    /// `node` with the operator's fused activation, which is in the option `field`.
    ///
    /// Saturating is nearly always all that it takes, since the scale was chosen for its range.
    fn activate(
        &mut self,
        site: &OperatorContext<'_>,
        field: usize,
        node: usize,
    ) -> Result<usize, Refusal> {
        let range = match site.option(field, 0_i8)? {
            0 => return Ok(node),
            1 => [0.0, f32::INFINITY],
            2 => [-1.0, 1.0],
            3 => [0.0, 6.0],
            _ => return Err("its fused activation is not a ReLU".into()),
        };
        self.clamp(site, node, range)
    }

    fn clamp(
        &mut self,
        site: &OperatorContext<'_>,
        node: usize,
        range: [f32; 2],
    ) -> Result<usize, Refusal> {
        let quantisation = site.quantisation()?;
        let [low, high] = range.map(|end| quantisation.quantise(end));
        self.map(node, &site.output.shape, |value| value.clamp(low, high))
    }
}
