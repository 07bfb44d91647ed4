//! An address for every row and every step's scratch, such that all that live at once lie apart.

use std::cmp::Reverse;

use super::program::{Producer, Program};
use super::schedule::RowRange;

/// Words load faster from an aligned address.
const ALIGNMENT: usize = 4;

/// Where everything lies.
pub(super) struct Addresses {
    /// For each node, of each row that is made.
    pub rows: Vec<Vec<usize>>,
    /// For each step.
    pub scratches: Vec<usize>,
    pub arena_bytes: usize,
}

/// Bytes that are in use from one step to another, both included.
#[derive(Clone, Copy)]
struct Part {
    offset: usize,
    bytes: usize,
    born: usize,
    dies: usize,
}

/// Parts that lie side by side, though each is freed in its own time.
struct Block {
    parts: Vec<Part>,
    owner: Owner,
}

enum Owner {
    Rows { node: usize, first: usize },
    Scratch { step: usize },
}

/// The best of placing first the largest blocks, those with most bytes over time, or the earliest.
pub(super) fn plan(program: &Program, order: &[&RowRange]) -> Addresses {
    let weights: [fn(&Part) -> usize; 3] =
        [|part| part.bytes, |part| part.bytes * (part.dies - part.born + 1), |_| 0];
    let blocks = blocks(program, order);
    let placings = weights.map(|weight| {
        let mut blocks: Vec<_> = blocks.iter().collect();
        blocks[1..]
            .sort_by_cached_key(|block| Reverse(block.parts.iter().map(weight).sum::<usize>()));
        place(program, order.len(), &blocks)
    });
    placings.into_iter().min_by_key(|placing| placing.arena_bytes).expect("there are placings")
}

/// All that must be placed. The input comes first.
fn blocks(program: &Program, order: &[&RowRange]) -> Vec<Block> {
    let nodes = &program.nodes;
    let mut is_whole: Vec<_> =
        nodes.iter().map(|node| matches!(node.source, Producer::Input)).collect();
    let mut lives: Vec<_> = nodes.iter().map(|node| vec![(0, 0); node.rows]).collect();
    for (time, step) in order.iter().enumerate() {
        lives[step.node][step.rows.clone()].fill((time, time));
        step.needed_rows().for_each(|(node, row)| lives[node][row].1 = time);
    }
    let layers = order
        .iter()
        .filter(|step| step.rows.start == 0)
        .filter_map(|step| nodes[step.node].layer());
    for reads in layers.flat_map(|layer| &layer.inputs) {
        let spans_rows =
            |&offset: &usize| nodes[reads.node].rows_with(offset, reads.bytes).len() > 1;
        is_whole[reads.node] |= reads.offsets.iter().flatten().any(spans_rows);
    }
    for output in &program.outputs {
        is_whole[output.node] = true;
        lives[output.node].iter_mut().for_each(|life| life.1 = order.len());
    }

    let block = |node: usize, rows: std::ops::Range<usize>| {
        let bytes = nodes[node].row_bytes;
        let part = |(index, &(born, dies))| Part { offset: index * bytes, bytes, born, dies };
        let owner = Owner::Rows { node, first: rows.start };
        Block { parts: lives[node][rows].iter().enumerate().map(part).collect(), owner }
    };
    let mut blocks = vec![block(0, 0..nodes[0].rows)];
    for (time, &&RowRange { node, ref rows, .. }) in order.iter().enumerate() {
        if !is_whole[node] {
            blocks.push(block(node, rows.clone()));
        } else if rows.start == 0 {
            blocks.push(block(node, 0..nodes[node].rows));
        }
        if let Some(bytes @ 1..) = nodes[node].layer().map(|layer| layer.scratch_bytes) {
            let parts = vec![Part { offset: 0, bytes, born: time, dies: time }];
            blocks.push(Block { parts, owner: Owner::Scratch { step: time } });
        }
    }
    blocks
}

/// Gives each block the lowest address that is free for as long as it needs it.
fn place(program: &Program, steps: usize, blocks: &[&Block]) -> Addresses {
    let rows = program.nodes.iter().map(|node| vec![0; node.rows]).collect();
    let mut addresses = Addresses { rows, scratches: vec![0; steps], arena_bytes: 0 };
    let (mut placed, mut taken): (Vec<Part>, Vec<(usize, usize)>) = Default::default();
    for Block { parts, owner } in blocks {
        taken.clear();
        for part in parts {
            let others =
                placed.iter().filter(|other| other.born <= part.dies && part.born <= other.dies);
            // The addresses of the block at which the two would overlap.
            taken.extend(others.map(|other| {
                let first = (other.offset + 1).saturating_sub(part.offset + part.bytes);
                (first, (other.offset + other.bytes).saturating_sub(part.offset))
            }));
        }
        taken.sort_unstable();
        let start = taken.iter().fold(0, |start, &(first, past)| {
            if first <= start { start.max(past.next_multiple_of(ALIGNMENT)) } else { start }
        });
        for (index, part) in parts.iter().enumerate() {
            let offset = start + part.offset;
            placed.push(Part { offset, ..*part });
            addresses.arena_bytes = addresses.arena_bytes.max(offset + part.bytes);
            match *owner {
                Owner::Rows { node, first } => addresses.rows[node][first + index] = offset,
                Owner::Scratch { step } => addresses.scratches[step] = offset,
            }
        }
    }
    addresses
}
