//! Every operator that only moves values: slices, transposes, padding, joining and resizing.

use super::Work;
use crate::backend::{self, Places};
use crate::format::{Span, records};

records! {
    /// The details of a layer whose rows are put together from pieces of its inputs' rows.
    pub struct Copying {
        /// What the rest of a row holds, or a number outside int8 if the pieces cover it.
        pub fill: i32,
        /// The pieces.
        pub pieces: Span<Piece>,
    }

    /// Runs of bytes on a grid.
    pub struct Piece {
        /// The index of its input.
        pub input: u32,
        /// Where the first run starts in the input's row.
        pub from: u32,
        /// Where it starts in the output's row.
        pub to: u32,
        /// The bytes in a run.
        pub run: u32,
        /// The grid's axes, the outermost first.
        pub axes: Span<Axis>,
    }

    /// An axis of a piece.
    pub struct Axis {
        /// Its length.
        pub count: u32,
        /// The bytes from one place to the next in the input.
        pub from_step: i32,
        /// The same in the output.
        pub to_step: i32,
    }
}

#[inline(never)]
pub fn run(layer: &Copying, mut work: Work<'_>) {
    let output = core::mem::take(&mut work.output);
    if let Ok(fill) = i8::try_from(layer.fill) {
        backend::fill(output, fill);
    }
    for piece in layer.pieces.of(work.details) {
        let (input, axes) = (work.input(piece.input as usize), piece.axes.of(work.details));
        for (y, row) in work.rows.clone().zip(output.chunks_mut(work.row_bytes)) {
            let source = input.row(y);
            if !source.is_empty() {
                copy(source, row, axes, piece.run as usize, piece.from as usize, piece.to as usize);
            }
        }
    }
}

fn copy(source: &[i8], output: &mut [i8], axes: &[Axis], run: usize, from: usize, to: usize) {
    let (axis, inner) = axes.split_first().expect("a piece has an axis");
    let to = Places { start: to, step: axis.to_step as isize };
    let from = Places { start: from, step: axis.from_step as isize };
    let places = (0..axis.count as usize).map(|index| (from.nth(index), to.nth(index)));
    if !inner.is_empty() {
        places.for_each(|(from, to)| copy(source, output, inner, run, from, to));
    } else if run == 1 {
        places.for_each(|(from, to)| output[to] = source[from]);
    } else {
        backend::copy_runs(output, to, source, from, run, axis.count as usize);
    }
}
