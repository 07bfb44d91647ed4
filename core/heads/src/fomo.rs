//! FOMO: a grid of class probabilities, in which cells that touch are one object.

use core::iter;
use core::ops::Range;

use detprep_core::{BBox, Size};

use crate::suppress::Shortlist;
use crate::{Detection, Error, Output};

/// The most rows or columns of a FOMO grid. At its usual stride, that is 1024 pixels.
pub const MAX_FOMO_SIDE: usize = Row::BITS as usize;

/// A bit for each column.
type Row = u128;

pub(crate) fn check(shape: &[usize], input: Size) -> Result<(), Error> {
    // One stride must give both sides, which tells most other layouts and inputs apart.
    let has_grid = |rows: usize, columns: usize| {
        let cells = |stride| [input.height, input.width].map(|side| side.div_ceil(stride) as usize);
        let least = input.height.div_ceil(rows as u32).max(input.width.div_ceil(columns as u32));
        cells(least.max(1)) == [rows, columns]
    };
    match *shape {
        [1, rows @ 1..=MAX_FOMO_SIDE, columns @ 1..=MAX_FOMO_SIDE, (2..)]
            if has_grid(rows, columns) =>
        {
            Ok(())
        }
        _ => Err(Error::NotFomo),
    }
}

// Inlined, its 4 KB of bits would be on the stack for the other heads too.
#[inline(never)]
pub(crate) fn scan(
    output: &Output<'_>,
    input: Size,
    least: f32,
    list: &mut Shortlist<'_>,
) -> Result<(), Error> {
    let &[_, rows, columns, depth] = output.shape else { return Err(Error::NotFomo) };
    let x = |column: usize| column as f32 * input.width as f32 / columns as f32;
    let y = |row: usize| row as f32 * input.height as f32 / rows as f32;
    // Both are empty again after each class.
    let (free, object) = (&mut [0; MAX_FOMO_SIDE][..rows], &mut [0; MAX_FOMO_SIDE][..rows]);
    for channel in 1..depth {
        for cell in output.reaching(least, channel, depth).map(|index| index / depth) {
            if output.get(cell * depth + channel).is_nan() {
                return Err(Error::BadValue);
            }
            free[cell / columns] |= 1 << (cell % columns);
        }
        while let Some(Range { start: top, end: bottom }) = take_object(free, object) {
            let (mut left, mut right, mut score) = (columns, 0, least);
            for (row, bits) in iter::zip(top..bottom, &mut object[top..]) {
                for column in drain(bits) {
                    (left, right) = (left.min(column), right.max(column + 1));
                    score = score.max(output.get((row * columns + column) * depth + channel));
                }
            }
            let bbox = BBox::new(x(left), y(top), x(right), y(bottom));
            list.offer(Detection { bbox, score, class: channel as u32 - 1 })?;
        }
    }
    Ok(())
}

/// Moves the first `free` cell and all that are joined to it into `object`, and gives its rows.
fn take_object(free: &mut [Row], object: &mut [Row]) -> Option<Range<usize>> {
    let top = free.iter().position(|&row| row != 0)?;
    object[top] = 1 << free[top].trailing_zeros();
    free[top] ^= object[top];
    let (mut row, mut bottom) = (top, top + 1);
    while row <= bottom && row < free.len() {
        let near = object[row.saturating_sub(1)..].iter().take(if row == 0 { 2 } else { 3 });
        let near = near.fold(0, |all, bits| all | bits);
        let joined = free[row] & (near << 1 | near | near >> 1);
        if joined == 0 {
            row += 1;
        } else {
            free[row] ^= joined;
            object[row] |= joined;
            bottom = bottom.max(row + 1);
            // The new cells may touch others in the row above.
            row = top.max(row.saturating_sub(1));
        }
    }
    Some(top..bottom)
}

/// Clears the bits, and gives their columns.
fn drain(bits: &mut Row) -> impl Iterator<Item = usize> {
    iter::from_fn(|| {
        let column = bits.trailing_zeros() as usize;
        *bits &= bits.checked_sub(1)?;
        Some(column)
    })
}
