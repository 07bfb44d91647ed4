//! Bilinear in f32, at positions computed in f64. No multiply-add is fused, since not every
//! processor could match it.

use super::{Axis, Block, Columns, Needs, Resampler, Span, Vectors, pairs_across, pairs_down};
use crate::backend::{Lanes, channels};

pub(super) const NEEDS: Needs = Needs { column_weights: 1, rows: 2, partial_bytes: 4 };

pub(crate) struct Float;

/// The two source pixels of output `index`, and how far it lies towards the second.
fn taps(axis: &Axis, index: u32) -> (Span, f32) {
    let position = (axis.center(index) - 0.5).max(0.0).min(f64::from(axis.source - 1));
    let first = position as u32;
    let fraction = (position - f64::from(first)) as f32;
    (Span { first, last: first + u32::from(fraction > 0.0) }, fraction)
}

#[inline(always)]
fn blend<S: Lanes>(lanes: S, from: S::Floats, rise: S::Floats, fraction: S::Words) -> S::Words {
    lanes.to_bits(from + rise * lanes.with_bits(fraction))
}

impl Resampler for Float {
    type Partial = u32;
    const IS_WHOLE: bool = false;
    const ROWS: Option<usize> = Some(NEEDS.rows);

    fn column(axis: &Axis, index: u32, mut store: impl FnMut(u32)) -> u32 {
        let (span, fraction) = taps(axis, index);
        store(fraction.to_bits());
        span.first
    }

    fn row(axis: &Axis, index: u32, weights: &mut [u32]) -> Span {
        let (span, fraction) = taps(axis, index);
        weights[0] = fraction.to_bits();
        span
    }

    #[inline(always)]
    fn across<S: Lanes, const N: usize>(
        lanes: S,
        planes: [&[u8]; N],
        columns: Columns<'_, S::Array<u32>>,
        at: usize,
    ) -> Vectors<S, N> {
        let (pairs, fraction) = pairs_across(lanes, planes, columns, at);
        channels!(N, c => {
            let [left, right] = pairs[c];
            blend(lanes, lanes.to_floats(left), lanes.difference(left, right), fraction)
        })
    }

    #[inline(always)]
    fn down<S: Lanes, const N: usize>(
        lanes: S,
        span: Span,
        weights: &[u32],
    ) -> impl Fn(&[Block<S, u32, N>], usize) -> Vectors<S, N> {
        let fraction = lanes.splat(weights[0]);
        #[inline(always)]
        move |ring, at| {
            let pairs = pairs_down(lanes, ring, span, at);
            channels!(N, c => {
                let (top, bottom) = (lanes.with_bits(pairs[c][0]), lanes.with_bits(pairs[c][1]));
                blend(lanes, top, bottom - top, fraction)
            })
        }
    }
}
