//! The table of what each output column takes from a source row.

use bytemuck::cast_slice;

use super::windows::Spacing;
use super::{Axis, Method, Resampler, with_resampler};
use crate::backend::{HEAD, LANES, Lanes, Shape};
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
        let columns = (plan.crop().size.width as usize).next_multiple_of(LANES);
        match Method::of(plan).needs(plan).column_weights {
            0 => 0,
            taps => (HEAD + taps).saturating_mul(4 * columns),
        }
    }

    /// Fills the table. Lanes past the last column repeat it.
    pub fn new(plan: &Plan, format: PixelFormat, backend: Backend, table: &'a mut [u32]) -> Self {
        let (method, [axis, _]) = (Method::of(plan), Axis::of(plan));
        let (taps, last) = (method.needs(plan).column_weights, plan.crop().size.width - 1);
        let Shape { len, window, .. } = backend.shape();
        let entry_len = (HEAD + taps) * len;
        table.fill(0);
        for (vector, entry) in table.chunks_mut(entry_len).enumerate() {
            for lane in 0..len {
                let (index, mut slot) =
                    (((vector * len + lane) as u32).min(last), HEAD * len + lane);
                let store = |weight| {
                    entry[slot] = weight;
                    slot += len;
                };
                entry[lane] = with_resampler!(method, R => R::column(&axis, index, store), else 0);
            }
        }
        let fits = |spacing: &Spacing| {
            let mut parts =
                table.chunks(entry_len).flat_map(|entry| entry[..len].chunks(window / 4));
            parts.all(|starts| spacing.window(starts, window as u32).is_some())
        };
        let packed = could_be_in_place(plan, format)
            .then_some(Spacing::Packed { width: axis.source, flip: plan.flipped() });
        let spacing =
            if len > 1 { packed.into_iter().chain([Spacing::Planar]).find(fits) } else { None };
        if let Some(spacing) = spacing {
            for entry in table.chunks_mut(entry_len) {
                spacing.locate(&mut entry[..HEAD * len], window as u32);
            }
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

/// Whether two taps read colour pixels of three bytes. They must also lie close enough together,
/// which they do unless the plan shrinks by more than a third.
fn could_be_in_place(plan: &Plan, format: PixelFormat) -> bool {
    let method = Method::of(plan);
    matches!(format, PixelFormat::Rgb888 | PixelFormat::Bgr888)
        && plan.recipe().channels.count() == 3
        && matches!(method.needs(plan).column_weights, 1 | 2)
        && !method.goes_down_first(plan)
}
