//! The table of what each output column takes from a source row.

use bytemuck::cast_slice;

use super::windows::Spacing;
use super::{Axis, Method, Resampler, with_resampler};
use crate::backend::{HEAD, LANES, Lanes};
use crate::{Backend, PixelFormat, Plan};

/// The table, as words or as a back end's vectors of them.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a, T = u32> {
    /// For each vector of columns, [`HEAD`] vectors that locate them and `taps` of weights.
    pub table: &'a [T],
    pub taps: usize,
    /// Whether vectors are shuffled from windows. Shrinking by more than 4 spreads them too wide.
    pub has_windows: bool,
    /// Whether the columns are gathered straight from the source's pixels, not from planes.
    pub in_place: bool,
}

impl<'a> Columns<'a> {
    pub const fn scratch_bytes(plan: &Plan) -> usize {
        let columns = (plan.made().width as usize).next_multiple_of(LANES);
        match Method::of(plan).needs(plan).column_weights {
            0 => 0,
            taps => (HEAD + taps).saturating_mul(4 * columns),
        }
    }

    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, table: &'a mut [u32]) -> Self {
        let (sizes, taps) = (backend.lane_sizes(), Method::of(plan).needs(plan).column_weights);
        let entry_len = (HEAD + taps) * sizes.len;
        let [axis, _] = plan.sampling();
        table.fill(0);
        for (vector, entry) in table.chunks_mut(entry_len).enumerate() {
            fill_entry(plan, &axis, entry, vector * sizes.len, sizes.len);
        }

        let fits = |spacing: &Spacing| {
            sizes.len > 1 && table.chunks(entry_len).all(|entry| spacing.fits(entry, &sizes))
        };
        let spacing = packed(plan, &axis, format).into_iter().chain([Spacing::Planar]).find(fits);
        if let Some(spacing) = spacing {
            table.chunks_mut(entry_len).for_each(|entry| spacing.locate(entry, &sizes));
        }
        let in_place = matches!(spacing, Some(Spacing::Packed { .. }));
        Self { table, taps, has_windows: spacing.is_some(), in_place }
    }

    #[inline(always)]
    pub fn as_vectors<S: Lanes>(self) -> Columns<'a, S::Array<u32>> {
        let Self { table, taps, has_windows, in_place } = self;
        Columns { table: cast_slice(table), taps, has_windows, in_place }
    }
}

/// Writes the first pixels and the weights of `lanes` columns. Those past the last repeat it.
fn fill_entry(plan: &Plan, axis: &Axis, entry: &mut [u32], first: usize, lanes: usize) {
    let method = Method::of(plan);
    for lane in 0..lanes {
        let index = ((first + lane) as u32).min(axis.kept - 1);
        let mut slot = HEAD * lanes + lane;
        let store = |weight| {
            entry[slot] = weight;
            slot += lanes;
        };
        entry[lane] = with_resampler!(method, R => R::column(axis, index, store), else 0);
    }
}

/// The source's own spacing, if two taps read colour pixels of three bytes from it. Their windows
/// fit unless the plan shrinks by more than a third.
fn packed(plan: &Plan, axis: &Axis, format: PixelFormat) -> Option<Spacing> {
    let method = Method::of(plan);
    let serves = matches!(format, PixelFormat::Rgb888 | PixelFormat::Bgr888)
        && plan.recipe().channels.count() == 3
        && matches!(method.needs(plan).column_weights, 1 | 2)
        && !method.goes_down_first(plan);
    serves.then_some(Spacing::Packed { width: axis.source, flip: axis.mirrored })
}
