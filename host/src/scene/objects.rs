//! Boxes on their way through a scene's maps.

use detprep_core::{BBox, Size};

use super::Photo;
use super::affine::{Affine, Point, bounds};
use super::convex::{Convex, crossing};
use crate::dataset::roidb::Outline;

/// How far inside a cut a part of an object must reach to be in view, in pixels.
const MARGIN: f64 = 0.01;

/// One of a photo's objects, on the scene's canvas.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// Its position among the record's objects.
    pub index: usize,
    /// The corners of what is in view.
    pub bbox: [f64; 4],
    /// Whether any of it is out of view.
    pub is_cut: bool,
}

impl Placed {
    pub fn new(index: usize, BBox { x1, y1, x2, y2 }: BBox) -> Self {
        Self { index, bbox: [x1, y1, x2, y2].map(f64::from), is_cut: false }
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

    /// The same object where only `view` of the canvas stays, if any of its outline does. `clip`
    /// is the part that `photo` covers.
    pub fn fitted(self, view: &Convex, photo: &Photo, clip: &Convex) -> Option<Self> {
        let [x1, y1, x2, y2] = self.bbox;
        let is_cut = !(view.contains([x1, y1]) && view.contains([x2, y2]));
        let Some(outline) = photo.record.outline(self.index).filter(|_| is_cut) else {
            return Some(self);
        };
        let bbox = visible_bounds(outline, photo.map, &clip.clone().meeting(view));
        Some(Self { bbox, is_cut, ..self }).filter(Self::has_area)
    }

    fn has_area(&self) -> bool {
        self.size().iter().all(|&side| side > 1e-6)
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
        self.is_cut |= is_cut;
        let outline = photo
            .record
            .outline(self.index)
            .filter(|_| fits_outline && (is_cut || !map.keeps_axes()));
        if let Some(outline) = outline.filter(|_| self.has_area()) {
            self.bbox = visible_bounds(outline, photo.map, clip);
        }
        self.has_area() && !clip.corners().is_empty()
    }
}

/// The box around what `clip` leaves of a mapped outline. With nothing left, it is reversed.
///
/// An edge that lies on a side of the clip may belong to a part outside it, or fall outside by
/// rounding. So a slightly smaller clip decides what is in view, and the exact one refines that.
fn visible_bounds(outline: &Outline, map: Affine, clip: &Convex) -> [f64; 4] {
    let smaller = clip.shrunk(MARGIN);
    let (mut sure, mut exact) = (Vec::new(), Vec::new());
    outline.for_each_part(
        |point| map.apply(point),
        |edges| {
            for &edge in edges {
                let Some(inner) = smaller.cut(edge) else { continue };
                sure.extend(inner);
                exact.extend(if inner == edge { edge } else { clip.cut(edge).unwrap_or(inner) });
            }
            let is_inside = |&&[x, y]: &&Point| {
                edges.iter().filter(|&&edge| crossing(edge, y).is_some_and(|at| at > x)).count() % 2
                    == 1
            };
            for &corner in smaller.corners().iter().filter(is_inside) {
                let distance =
                    |other: &&Point| (other[0] - corner[0]).abs() + (other[1] - corner[1]).abs();
                sure.push(corner);
                exact.extend(
                    clip.corners().iter().min_by(|a, b| distance(a).total_cmp(&distance(b))),
                );
            }
        },
    );
    let (sure, exact) = (bounds(sure), bounds(exact));
    std::array::from_fn(|side| {
        if (exact[side] - sure[side]).abs() < 0.5 { exact[side] } else { sure[side] }
    })
}
