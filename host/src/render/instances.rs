//! Instance masks, drawn from the outlines after every map, so that they are never resampled.

use std::ops::Range;

use detprep_core::{Plan, Size};

use super::boxes::Kept;
use super::sample::content_of;
use crate::batch::Dtype;
use crate::preset::Targets;
use crate::scene::{Affine, Convex, Photo, centres, crossing};

/// The form of a batch's `masks`.
#[derive(Clone, Copy)]
pub struct Cells {
    pub dtype: Dtype,
    size: Size,
    stride: f64,
    /// Whether an image's objects share one map.
    overlap: bool,
}

impl Cells {
    /// For images with these `counts` of objects.
    pub fn new(targets: &Targets, canvas: Size, counts: &[usize]) -> Self {
        let (stride, overlap) = (u32::from(targets.mask_stride), targets.mask_overlap);
        let is_wide = overlap && counts.iter().any(|&count| count > u8::MAX.into());
        Self {
            dtype: if is_wide { Dtype::I32 } else { Dtype::U8 },
            size: Size::new(canvas.width.div_ceil(stride), canvas.height.div_ceil(stride)),
            stride: stride.into(),
            overlap,
        }
    }

    pub fn shape(&self, counts: &[usize]) -> Vec<usize> {
        let maps = if self.overlap { counts.len() } else { counts.iter().sum() };
        vec![maps, self.size.height as usize, self.size.width as usize]
    }

    /// The bytes of one image with this many objects.
    pub fn bytes(&self, objects: usize) -> usize {
        self.size.area() as usize * self.dtype.bytes() * if self.overlap { 1 } else { objects }
    }

    /// Fills one image's part of `masks`.
    pub fn draw(&self, kept: &[Kept], plan: &Plan, out: &mut [u8]) {
        if !self.overlap {
            for (object, out) in kept.iter().zip(out.chunks_exact_mut(self.size.area() as usize)) {
                out.fill(0);
                self.runs(object.in_scene(), plan).into_iter().for_each(|run| out[run].fill(1));
            }
            return;
        }
        let mut objects: Vec<_> =
            (1..).zip(kept.iter().map(|object| self.runs(object.in_scene(), plan))).collect();
        // The smaller of two objects lies on top.
        objects.sort_by_cached_key(|(_, runs)| {
            std::cmp::Reverse(runs.iter().map(Range::len).sum::<usize>())
        });
        out.fill(0);
        for (number, run) in objects
            .into_iter()
            .flat_map(|(number, runs)| runs.into_iter().map(move |run| (number, run)))
        {
            match self.dtype {
                Dtype::U8 => out[run].fill(number as u8),
                _ => bytemuck::cast_slice_mut::<_, i32>(out)[run].fill(number),
            }
        }
    }

    /// The corners of the box around the tensor's pixels that an object covers, if it covers any.
    pub fn bounds(object: (&Photo, &Convex, usize), plan: &Plan) -> Option<[f64; 4]> {
        let (size, width) = (plan.canvas(), plan.canvas().width as usize);
        let pixels = Self { dtype: Dtype::U8, size, stride: 1.0, overlap: false };
        let corners = pixels.runs(object, plan).into_iter().map(|run| {
            let (x, y) = (run.start % width, run.start / width);
            [x, y, x + run.len(), y + 1]
        });
        let around = |a: [usize; 4], b: [usize; 4]| {
            [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
        };
        corners.reduce(around).map(|corners| corners.map(|at| at as f64))
    }

    /// The cells whose centres are on the object and in view, as ranges of one map.
    fn runs(
        &self,
        (photo, clip, index): (&Photo, &Convex, usize),
        plan: &Plan,
    ) -> Vec<Range<usize>> {
        let (Size { width, height }, mut runs) = (self.size, Vec::new());
        let Some(outline) = photo.record.outline(index) else { return runs };
        let shrink = Affine::scale(1.0 / self.stride, 1.0 / self.stride);
        let to_cells = Affine::of(plan).then(shrink);
        let (map, views) =
            (photo.map.then(to_cells), [clip.mapped(to_cells), content_of(plan).mapped(shrink)]);
        let (views, mut crossings) = (views.each_ref().map(|view| view.rows(width)), Vec::new());
        outline.for_each_part(
            |point| map.apply(point),
            |edges| {
                crossings.clear();
                for &edge @ [from, to] in edges {
                    let rows = centres([from[1].min(to[1]), from[1].max(to[1])], height);
                    let at = |y: usize| {
                        Some((y, centres([crossing(edge, y as f64 + 0.5)?; 2], width).start))
                    };
                    // One row more at each end, so that rounding never leaves a crossing without its pair.
                    let rows = rows.start.saturating_sub(1)..(rows.end + 1).min(height as usize);
                    crossings.extend(rows.filter_map(at).map(|(y, x)| (y as u32) << 16 | x as u32));
                }
                crossings.sort_unstable();
                for row in crossings.chunk_by(|a, b| a >> 16 == b >> 16) {
                    let y = (row[0] >> 16) as usize;
                    let [first, second] = views.each_ref().map(|rows| rows(y));
                    for pair in row.as_chunks::<2>().0 {
                        let [start, end] = pair.map(|crossing| (crossing & 0xffff) as usize);
                        let (start, end) = (
                            start.max(first.start).max(second.start),
                            end.min(first.end).min(second.end),
                        );
                        runs.extend(
                            (start < end)
                                .then(|| y * width as usize + start..y * width as usize + end),
                        );
                    }
                }
            },
        );
        runs
    }
}
