//! Boxes on their way through a scene's maps.

use detprep_core::{BBox, Size};

use super::Photo;
use super::affine::{Affine, Point, bounds};
use super::convex::{Convex, crossing};
use crate::dataset::roidb::Outline;

/// One of a photo's objects, on the scene's canvas.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// Its position among the record's objects.
    pub index: usize,
    /// The corners of what is in view.
    pub bbox: [f64; 4],
}

impl Placed {
    pub fn new(index: usize, BBox { x1, y1, x2, y2 }: BBox) -> Self {
        Self { index, bbox: [x1, y1, x2, y2].map(f64::from) }
    }

    pub fn size(&self) -> [f64; 2] {
        let [x1, y1, x2, y2] = self.bbox;
        [x2 - x1, y2 - y1]
    }

    /// The share of the photo's own box that is in view.
    pub fn visible_share(&self, photo: &Photo) -> f64 {
        let whole = Self::new(self.index, photo.record.objects[self.index].bbox).size();
        let [width, height] = self.size();
        width * height / (whole[0] * whole[1] * photo.map.determinant().abs())
    }

    /// Follows `map` onto a canvas of `size`, where `photo` and its `clip` already are. Says
    /// whether any of the object is left.
    pub(super) fn follow(
        &mut self,
        map: Affine,
        size: Size,
        photo: &Photo,
        clip: &Convex,
        fits_outline: bool,
    ) -> bool {
        let (hull, edges) = (map.hull(self.bbox), [size.width, size.height].map(f64::from));
        self.bbox = std::array::from_fn(|side| hull[side].clamp(0.0, edges[side % 2]));
        let is_cut = (0..4).any(|side| (hull[side] - self.bbox[side]).abs() > 1e-6);
        let outline = photo
            .record
            .outline(self.index)
            .filter(|_| fits_outline && (is_cut || !map.keeps_axes()));
        let has_area = |object: &Self| object.size().iter().all(|&side| side > 1e-6);
        if let Some(outline) = outline.filter(|_| has_area(self)) {
            self.bbox = visible_bounds(outline, photo.map, clip);
        }
        has_area(self) && !clip.corners().is_empty()
    }
}

/// The box around what `clip` leaves of a mapped outline.
fn visible_bounds(outline: &Outline, map: Affine, clip: &Convex) -> [f64; 4] {
    let mut points = Vec::new();
    outline.for_each_part(
        |point| map.apply(point),
        |edges| {
            points.extend(edges.iter().filter_map(|&edge| clip.cut(edge)).flatten());
            let is_inside = |&&[x, y]: &&Point| {
                edges.iter().filter(|&&edge| crossing(edge, y).is_some_and(|at| at > x)).count() % 2
                    == 1
            };
            points.extend(clip.corners().iter().filter(is_inside));
        },
    );
    bounds(points)
}
