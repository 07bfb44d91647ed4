//! Pillow's 8-bit `BILINEAR`: a triangle that widens with the step, rounded to a byte after each
//! direction.

use super::{Axis, Block, Columns, Needs, Resampler, Span, Vectors};
use crate::Plan;
use crate::backend::{HEAD, Lanes, channels};

/// The fraction bits of a weight.
const SHIFT: u32 = 22;
const HALF: u32 = 1 << (SHIFT - 1);

pub(super) const fn needs([x, y]: &[Axis; 2]) -> Needs {
    Needs { column_weights: most_taps(x), rows: most_taps(y), partial_bytes: 1 }
}

/// Pillow resamples down first if the height loses over twice as many pixels as the width.
pub(super) const fn goes_down_first(plan: &Plan) -> bool {
    let (source, resized) = (plan.window().size, plan.recipe().turn.size(plan.resized()));
    let rows_lost = source.height.saturating_sub(resized.height);
    plan.shows_all() && rows_lost > 2 * source.width.saturating_sub(resized.width)
}

/// A bound on the pixels under one triangle.
const fn most_taps(axis: &Axis) -> usize {
    let taps = if axis.step > 1.0 { (2.0 * axis.step + 1.0 + 1e-6) as u32 } else { 2 };
    (if taps < axis.source { taps } else { axis.source }) as usize
}

pub(crate) struct Antialiased;

/// The triangle of one output pixel.
struct Triangle {
    span: Span,
    center: f64,
    slope: f64,
}

impl Triangle {
    fn new(axis: &Axis, index: u32) -> Self {
        // On the nominal grid, rounding the size up can put the last centre past the edge.
        let center = axis.center(index).max(0.0).min(f64::from(axis.source));
        let radius = axis.step.max(1.0);
        let first = axis.clamp((center - radius + 0.5) as i32);
        let end = ((center + radius + 0.5) as u32).min(first + most_taps(axis) as u32);
        Self { span: Span { first, last: axis.clamp(end as i32 - 1) }, center, slope: 1.0 / radius }
    }

    fn height(&self, pixel: u32) -> f64 {
        (1.0 - libm::fabs((f64::from(pixel) - self.center + 0.5) * self.slope)).max(0.0)
    }

    /// Each source pixel with its weight.
    fn weights(&self) -> impl Iterator<Item = (u32, u32)> {
        let pixels = self.span.first..self.span.last + 1;
        let total: f64 = pixels.clone().map(|pixel| self.height(pixel)).sum();
        pixels.map(move |pixel| {
            (pixel, (0.5 + self.height(pixel) / total * f64::from(1 << SHIFT)) as u32)
        })
    }
}

#[inline(always)]
fn levels<S: Lanes>(lanes: S, sums: S::Words) -> S::Words {
    lanes.min(sums >> SHIFT, 255)
}

impl Resampler for Antialiased {
    type Partial = u8;
    const IS_WHOLE: bool = true;
    const ROWS: Option<usize> = None;

    fn column(axis: &Axis, index: u32, mut store: impl FnMut(u32)) -> u32 {
        let triangle = Triangle::new(axis, index);
        triangle.weights().for_each(|(_, weight)| store(weight));
        triangle.span.first
    }

    fn row(axis: &Axis, index: u32, weights: &mut [u32]) -> Span {
        let triangle = Triangle::new(axis, index);
        // The weights go by slot of the ring, so that the inner loop needs no row lookup.
        weights.fill(0);
        for (y, weight) in triangle.weights() {
            weights[y as usize % weights.len()] = weight;
        }
        triangle.span
    }

    #[inline(always)]
    fn across<S: Lanes, const N: usize>(
        lanes: S,
        planes: [&[u8]; N],
        columns: Columns<'_, S::Array<u32>>,
        at: usize,
    ) -> Vectors<S, N> {
        let (mut sums, mut planes) = ([lanes.splat(HALF); N], planes);
        let (head, weights) = columns.table[at * (HEAD + columns.taps)..]
            .split_first_chunk()
            .expect("the table has each vector");
        for taps in weights[..columns.taps].chunks(4) {
            let mut quads = lanes.gather(planes, head, columns.has_windows);
            for weights in taps {
                let weights = lanes.widen(weights);
                sums = channels!(N, c => sums[c] + (quads[c] & 0xff) * weights);
                quads = channels!(N, c => quads[c] >> 8);
            }
            planes = channels!(N, c => &planes[c][4..]);
        }
        channels!(N, c => levels(lanes, sums[c]))
    }

    #[inline(always)]
    fn down<S: Lanes, const N: usize>(
        lanes: S,
        _: Span,
        weights: &[u32],
    ) -> impl Fn(&[Block<S, u8, N>], usize) -> Vectors<S, N> {
        #[inline(always)]
        move |ring, at| {
            let mut sums = [lanes.splat(HALF); N];
            for (partials, &weight) in
                ring[at * weights.len()..][..weights.len()].iter().zip(weights)
            {
                sums = channels!(N, c => sums[c] + lanes.widen(&partials[c]) * weight);
            }
            channels!(N, c => levels(lanes, sums[c]))
        }
    }
}
