//! Resampling. Each filter works across a source row, then down a few such rows.

pub(crate) mod antialiased;
mod columns;
pub(crate) mod fixed;
pub(crate) mod float;
mod windows;

pub(crate) use crate::Axis;
use crate::backend::{HEAD, Lanes, Narrow, channels};
use crate::{Filter, Plan};
pub(crate) use columns::Columns;

/// The first and last source row that an output row is made from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub first: u32,
    pub last: u32,
}

/// What a filter needs of the scratch buffer.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// The 32-bit words of weights for each column.
    pub column_weights: usize,
    /// The most source rows in a [`Span`].
    pub rows: usize,
    /// The bytes of one [`Resampler::Partial`].
    pub partial_bytes: usize,
}

/// One vector of each of `N` channels.
pub(crate) type Vectors<S, const N: usize> = [<S as Lanes>::Words; N];

/// The same, in memory.
pub(crate) type Block<S, T, const N: usize> = [<S as Lanes>::Array<T>; N];

/// A filter's arithmetic.
pub(crate) trait Resampler {
    /// What holds the bits of a value that is resampled across but not yet down.
    type Partial: Narrow;
    /// Whether the resampled levels are whole numbers, rather than the bits of floats.
    const IS_WHOLE: bool;
    /// [`Needs::rows`], if every plan has the same.
    const ROWS: Option<usize>;

    /// Gives each weight of column `index` to `store`, and returns its first source pixel.
    fn column(axis: &Axis, index: u32, store: impl FnMut(u32)) -> u32;

    /// Fills `weights` for output row `index`, and returns its source rows. Neither end of them
    /// ever moves back.
    fn row(axis: &Axis, index: u32, weights: &mut [u32]) -> Span;

    /// Vector `at` of a source row, resampled across.
    fn across<S: Lanes, const N: usize>(
        lanes: S,
        planes: [&[u8]; N],
        columns: Columns<'_, S::Array<u32>>,
        at: usize,
    ) -> Vectors<S, N>;

    /// An output row, as a function that blends vector `at` of the rows in a ring.
    ///
    /// For each vector, the ring has a slot for each weight. Source row `y` is in slot `y % slots`.
    fn down<S: Lanes, const N: usize>(
        lanes: S,
        span: Span,
        weights: &[u32],
    ) -> impl Fn(&[Block<S, Self::Partial, N>], usize) -> Vectors<S, N>;
}

/// For a filter of two taps: each channel's left and right levels in vector `at`, and the weights.
#[inline(always)]
fn pairs_across<S: Lanes, const N: usize>(
    lanes: S,
    planes: [&[u8]; N],
    columns: Columns<'_, S::Array<u32>>,
    at: usize,
) -> ([[S::Words; 2]; N], S::Words) {
    let [head @ .., weights] = &columns.table.as_chunks::<{ HEAD + 1 }>().0[at];
    let quads = lanes.gather(planes, head, columns.has_windows);
    (channels!(N, c => [quads[c] & 0xff, (quads[c] >> 8) & 0xff]), lanes.widen(weights))
}

/// For a filter of two taps: each channel's upper and lower values in vector `at`.
#[inline(always)]
fn pairs_down<S: Lanes, T: Narrow, const N: usize>(
    lanes: S,
    ring: &[Block<S, T, N>],
    span: Span,
    at: usize,
) -> [[S::Words; 2]; N] {
    let slots = &ring.as_chunks::<2>().0[at];
    let (top, bottom) = (&slots[span.first as usize % 2], &slots[span.last as usize % 2]);
    channels!(N, c => [lanes.widen(&top[c]), lanes.widen(&bottom[c])])
}

/// The resampler that a plan runs.
#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// None, since the size stays the same.
    Copy,
    Float,
    Fixed,
    Antialiased,
}

impl Method {
    pub const fn of(plan: &Plan) -> Self {
        match plan.recipe().filter {
            _ if plan.keeps_size() => Self::Copy,
            Filter::Bilinear => Self::Float,
            Filter::BilinearU8 => Self::Fixed,
            Filter::Antialiased => Self::Antialiased,
        }
    }

    /// Whether the ring holds source rows, which are blended and only then resampled across.
    pub const fn goes_down_first(self, plan: &Plan) -> bool {
        matches!(self, Self::Antialiased) && antialiased::goes_down_first(plan)
    }

    pub const fn needs(self, plan: &Plan) -> Needs {
        match self {
            Self::Copy => Needs { column_weights: 0, rows: 0, partial_bytes: 0 },
            Self::Float => float::NEEDS,
            Self::Fixed => fixed::NEEDS,
            Self::Antialiased => antialiased::needs(&plan.sampling()),
        }
    }
}

/// Evaluates `$body` with the type `$R` standing for the method's [`Resampler`], or else `$copy`.
macro_rules! with_resampler {
    ($method:expr, $R:ident => $body:expr, else $copy:expr) => {{
        use $crate::filter::{Method, antialiased, fixed, float};
        match $method {
            Method::Copy => $copy,
            Method::Float => {
                type $R = float::Float;
                $body
            }
            Method::Fixed => {
                type $R = fixed::Fixed;
                $body
            }
            Method::Antialiased => {
                type $R = antialiased::Antialiased;
                $body
            }
        }
    }};
}
pub(crate) use with_resampler;
