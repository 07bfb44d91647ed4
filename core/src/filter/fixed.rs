//! Bilinear in fixed point, with each rounding of OpenCV's 8-bit `INTER_LINEAR`.

use super::{Axis, Block, Columns, Needs, Resampler, Span, Vectors, pairs_across, pairs_down};
use crate::backend::{Lanes, channels};

pub(super) const NEEDS: Needs = Needs { column_weights: 1, rows: 2, partial_bytes: 2 };

/// A weight of 1.
pub(crate) const ONE: u16 = 1 << 11;

pub(crate) struct Fixed;

/// The pixel at or before output `index`, which may be outside the source, and two weights.
fn taps(axis: &Axis, index: u32) -> (i32, [u16; 2]) {
    let position = (axis.center(index) - 0.5) as f32;
    let floor = libm::floorf(position);
    let fraction = position - floor;
    let weight = |share: f32| libm::rintf(share * f32::from(ONE)) as u16;
    (floor as i32, [weight(1.0 - fraction), weight(fraction)])
}

/// Where each output pixel lies on the source, in steps of a weight from the first pixel's centre.
///
/// This is [`taps`] with few of its operations on doubles, which most microcontrollers do in
/// software. It adds the step up in integers, and asks `taps` only where rounding the position to
/// an f32 could change the weight. The axis lies within twice [`MAX_SIDE`](crate::MAX_SIDE).
pub(crate) fn positions(axis: &Axis) -> impl Iterator<Item = i32> {
    const PIXEL: i64 = (ONE as i64) << 32;
    let [first, step] = [axis.center(0) - 0.5, axis.step].map(|at| (at * PIXEL as f64) as i64);
    (0..axis.kept).map(move |index| {
        let rounded = first + i64::from(index) * step + (1 << 31);
        let to_a_tie = (rounded as u32).min(!rounded as u32);
        // An f32 has 24 bits. The two pixels more cover the errors of the sum.
        if i64::from(to_a_tie) > (rounded.abs() + 2 * PIXEL) >> 24 {
            (rounded >> 32) as i32
        } else {
            exact_position(axis, index)
        }
    })
}

#[cold]
fn exact_position(axis: &Axis, index: u32) -> i32 {
    let (pixel, [_, weight]) = taps(axis, index);
    pixel * i32::from(ONE) + i32::from(weight)
}

/// The first source pixel of a column, and the weights of it and the next. An edge pixel gets all
/// the weight.
fn column_taps(axis: &Axis, index: u32) -> (u32, [u16; 2]) {
    let (left, weights) = taps(axis, index);
    let start = axis.clamp(left);
    (start, if start == axis.clamp(left + 1) { [ONE, 0] } else { weights })
}

/// The two source rows of an output row, and their weights. An edge row counts twice.
pub(crate) fn row_taps(axis: &Axis, index: u32) -> (Span, [u16; 2]) {
    let (top, weights) = taps(axis, index);
    (Span { first: axis.clamp(top), last: axis.clamp(top + 1) }, weights)
}

impl Resampler for Fixed {
    type Partial = u16;
    const IS_WHOLE: bool = true;
    const ROWS: Option<usize> = Some(NEEDS.rows);

    fn column(axis: &Axis, index: u32, mut store: impl FnMut(u32)) -> u32 {
        let (start, [left, right]) = column_taps(axis, index);
        store(u32::from(left) | u32::from(right) << 16);
        start
    }

    fn row(axis: &Axis, index: u32, weights: &mut [u32]) -> Span {
        let (span, pair) = row_taps(axis, index);
        weights.copy_from_slice(&pair.map(u32::from));
        span
    }

    #[inline(always)]
    fn across<S: Lanes, const N: usize>(
        lanes: S,
        planes: [&[u8]; N],
        columns: Columns<'_, S::Array<u32>>,
        at: usize,
    ) -> Vectors<S, N> {
        let (pairs, weights) = pairs_across(lanes, planes, columns, at);
        // The masks show the compiler that 16-bit multiplies will do.
        let (left, right) = (weights & 0xfff, (weights >> 16) & 0xfff);
        channels!(N, c => (pairs[c][0] * left + pairs[c][1] * right) >> 4)
    }

    #[inline(always)]
    fn down<S: Lanes, const N: usize>(
        lanes: S,
        span: Span,
        weights: &[u32],
    ) -> impl Fn(&[Block<S, u16, N>], usize) -> Vectors<S, N> {
        let (upper, lower) = (weights[0] & 0xfff, weights[1] & 0xfff);
        #[inline(always)]
        move |ring, at| {
            let pairs = pairs_down(lanes, ring, span, at);
            channels!(N, c => {
                let [top, bottom] = pairs[c];
                (((top * upper) >> 16) + ((bottom * lower) >> 16) + 2) >> 2
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Grid, Plan, Recipe, Resize, Size, Turn};

    #[test]
    fn positions_in_integers_are_those_in_floats() {
        let sources = (1..700).step_by(7).chain([1280, 4096, 4099, 9000, 65_535]);
        for (source, resized) in sources.flat_map(|a| (1..2048).step_by(31).map(move |b| (a, b))) {
            // These axes start off a pixel's edge, and skip some pixels.
            let (resize, turn) = (Resize::Cover(Size::new(resized, 50)), Turn::Cw180);
            let recipe = Recipe { resize, turn, grid: Grid::Scale, ..Recipe::PLAIN };
            for axis in Plan::new(&recipe, Size::new(source, 333)).unwrap().sampling() {
                let exact = (0..axis.kept).map(|index| exact_position(&axis, index));
                assert!(positions(&axis).eq(exact), "{source} to {resized}");
            }
        }
    }
}
