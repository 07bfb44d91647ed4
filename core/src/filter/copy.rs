//! No resampling: what every filter does when the size stays the same.

use super::{Axis, Block, Columns, Needs, Resampler, Span};
use crate::backend::{Lanes, channels};

pub(super) const NEEDS: Needs = Needs { column_weights: 0, rows: 1, partial_bytes: 1 };

pub(crate) struct Unchanged;

impl Resampler for Unchanged {
    type Partial = u8;
    const IS_WHOLE: bool = true;
    const ROWS: Option<usize> = Some(NEEDS.rows);

    fn column(axis: &Axis, index: u32, _: impl FnMut(u32)) -> u32 {
        axis.skipped + index
    }

    fn row(axis: &Axis, index: u32, _: &mut [u32]) -> Span {
        Span { first: axis.skipped + index, last: axis.skipped + index }
    }

    #[inline(always)]
    fn across<S: Lanes, const N: usize>(
        _: S,
        planes: [&[u8]; N],
        columns: Columns<'_, S::Array<u32>>,
        at: usize,
    ) -> Block<S, u8, N> {
        let start = columns.skipped + at * S::LEN;
        channels!(N, c => *bytemuck::from_bytes(&planes[c][start..start + S::LEN]))
    }

    #[inline(always)]
    fn down<S: Lanes, const N: usize>(
        lanes: S,
        _: Span,
        _: &[u32],
    ) -> impl Fn(&[Block<S, u8, N>], usize) -> [S::Words; N] {
        #[inline(always)]
        move |ring, at| channels!(N, c => lanes.widen(&ring[at][c]))
    }
}
