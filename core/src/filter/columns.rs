//! The table of what each output column takes from a source row.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Axis, Method, Resampler, with_resampler};
use crate::backend::{HEAD, LANES, Lanes, dispatch};
use crate::{Backend, Plan};

/// The table, as words or as a back end's vectors of them.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a, T = u32> {
    /// For each vector of columns, [`HEAD`] vectors that locate them and `taps` of weights.
    pub table: &'a [T],
    pub taps: usize,
    /// The resized pixels that the crop skips.
    pub skipped: usize,
}

impl<'a> Columns<'a> {
    pub const fn scratch_bytes(plan: &Plan) -> usize {
        let columns = (plan.crop().size.width as usize).next_multiple_of(LANES);
        match Method::of(plan).needs(plan).column_weights {
            0 => 0,
            taps => (HEAD + taps).saturating_mul(4 * columns),
        }
    }

    /// Fills the table. Lanes past the last column repeat it.
    pub fn new(plan: &Plan, backend: Backend, table: &'a mut [u32]) -> Self {
        let (method, [axis, _]) = (Method::of(plan), Axis::of(plan));
        let (taps, last) = (method.needs(plan).column_weights, plan.crop().size.width - 1);
        let len = backend.lanes();
        table.fill(0);
        for (vector, entry) in table.chunks_mut((HEAD + taps) * len).enumerate() {
            for lane in 0..len {
                let (index, mut slot) =
                    (((vector * len + lane) as u32).min(last), HEAD * len + lane);
                let store = |weight| {
                    entry[slot] = weight;
                    slot += len;
                };
                entry[lane] = with_resampler!(method, R => R::column(&axis, index, store));
            }
            if LANES > 1 {
                dispatch!(backend, lanes => lanes.locate(&mut cast_slice_mut(entry).as_chunks_mut().0[0]));
            }
        }
        Self { table, taps, skipped: axis.skipped as usize }
    }

    #[inline(always)]
    pub fn as_vectors<S: Lanes>(self) -> Columns<'a, S::Array<u32>> {
        Columns { table: cast_slice(self.table), taps: self.taps, skipped: self.skipped }
    }
}
