//! The order in which rows are made. The sooner a row's readers run, the sooner it is freed.

use std::ops::Range;

use super::program::{Layer, Node, Producer, Program};

/// A step makes at least about this many bytes, to be worth its own instructions.
const STEP_BYTES: usize = 512;

/// Some rows of a node, which are made together.
#[derive(Clone)]
pub(super) struct RowRange {
    pub node: usize,
    pub rows: Range<usize>,
    /// The nodes that they read, each with its rows from the first that is read to the last.
    pub needs: Vec<(usize, Range<usize>)>,
}

impl RowRange {
    /// Each row that it needs, as its node and number.
    pub fn needed_rows(&self) -> impl Iterator<Item = (usize, usize)> {
        self.needs.iter().flat_map(|(node, rows)| rows.clone().map(|row| (*node, row)))
    }

    fn new(program: &Program, node: usize, layer: &Layer, rows: Range<usize>) -> Self {
        let places = layer.window.map_or(rows.clone(), |window| window.reach(rows.clone()));
        let needs = layer.inputs.iter().filter_map(|reads| {
            let source = &program.nodes[reads.node];
            let offsets = reads.offsets[places.clone()].iter().flatten();
            let each = offsets.map(|&offset| source.rows_with(offset, reads.bytes));
            let all = each.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
            (!matches!(source.source, Producer::Constant(_))).then_some((reads.node, all))
        });
        Self { node, rows, needs: needs.collect() }
    }
}

/// Each node's steps. A node that no output depends on has none.
pub(super) fn steps(program: &Program) -> Vec<Vec<RowRange>> {
    let mut steps = vec![Vec::new(); program.nodes.len()];
    let mut is_needed = vec![false; program.nodes.len()];
    program.outputs.iter().for_each(|output| is_needed[output.node] = true);
    for (index, node) in program.nodes.iter().enumerate().rev() {
        let Some(layer) = node.layer().filter(|_| is_needed[index]) else { continue };
        layer.inputs.iter().for_each(|reads| is_needed[reads.node] = true);
        let height = (STEP_BYTES / node.row_bytes).max(1).next_multiple_of(layer.row_multiple);
        let step =
            |first| RowRange::new(program, index, layer, first..node.rows.min(first + height));
        steps[index] = (0..node.rows).step_by(height).map(step).collect();
    }
    steps
}

/// The steps in an order that makes each output, keeping them level with each other.
///
/// A step runs when an output needs it, or sooner if it frees as much as it takes.
pub(super) fn order<'a>(program: &Program, steps: &'a [Vec<RowRange>]) -> Vec<&'a RowRange> {
    let nodes = &program.nodes[..];
    let mut scheduler = Scheduler {
        nodes,
        waiting: steps.iter().map(Vec::as_slice).collect(),
        readers: nodes.iter().map(|node| vec![0; node.rows]).collect(),
        consumers: vec![Vec::new(); nodes.len()],
        order: Vec::new(),
    };
    for step in steps.iter().flatten() {
        for (node, row) in step.needed_rows() {
            scheduler.readers[node][row] += 1;
            if scheduler.consumers[node].last() != Some(&step.node) {
                scheduler.consumers[node].push(step.node);
            }
        }
    }
    loop {
        let unfinished =
            program.outputs.iter().filter_map(|output| scheduler.waiting[output.node].first());
        match unfinished.min_by_key(|step| (step.rows.start << 16) / nodes[step.node].rows) {
            Some(step) => scheduler.pull(step),
            None => return scheduler.order,
        }
    }
}

struct Scheduler<'p, 'a> {
    nodes: &'p [Node],
    /// For each node, the steps that have not run.
    waiting: Vec<&'a [RowRange]>,
    /// For each row, how many of those need it.
    readers: Vec<Vec<usize>>,
    consumers: Vec<Vec<usize>>,
    order: Vec<&'a RowRange>,
}

impl<'a> Scheduler<'_, 'a> {
    /// A step that must run before `step` can.
    fn blocker(&self, step: &RowRange) -> Option<&'a RowRange> {
        let next = |(node, rows): &(usize, Range<usize>)| {
            self.waiting[*node].first().filter(|next| next.rows.start < rows.end)
        };
        step.needs.iter().filter_map(next).max_by_key(|next| next.node)
    }

    /// Runs one step on the way to `step`, and all that should follow that one at once.
    fn pull(&mut self, mut step: &'a RowRange) {
        while let Some(blocker) = self.blocker(step) {
            step = blocker;
        }
        let mut candidates = Vec::new();
        self.run(step, &mut candidates);
        while let Some(node) = candidates.pop() {
            if let Some(next) = self.waiting[node].first().filter(|next| self.is_eager(next)) {
                self.run(next, &mut candidates);
            }
        }
    }

    fn run(&mut self, step: &'a RowRange, candidates: &mut Vec<usize>) {
        self.order.push(step);
        self.waiting[step.node].split_off_first();
        step.needed_rows().for_each(|(node, row)| self.readers[node][row] -= 1);
        // The input is whole from the start, so its readers would never stop.
        candidates.extend(step.needs.iter().all(|&(node, _)| node > 0).then_some(step.node));
        candidates.extend(&self.consumers[step.node]);
    }

    fn is_eager(&self, step: &RowRange) -> bool {
        let last_reads = step.needed_rows().filter(|&(node, row)| self.readers[node][row] == 1);
        let freed = || last_reads.map(|(node, _)| self.nodes[node].row_bytes).sum::<usize>();
        self.blocker(step).is_none() && freed() >= step.rows.len() * self.nodes[step.node].row_bytes
    }
}
