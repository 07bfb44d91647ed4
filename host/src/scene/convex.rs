//! The part of a canvas that a piece covers. Any series of maps and crops leaves it convex.

use std::ops::Range;

use detprep_core::{Rect, Size};

use super::affine::{Affine, Point, bounds};

/// How far a point may be outside by rounding, in pixels.
const SLACK: f64 = 1e-6;

/// The corners, clockwise on a screen. It may have none.
#[derive(Clone, Debug, PartialEq)]
pub struct Convex(Vec<Point>);

impl Convex {
    /// A whole canvas.
    pub fn of(size: Size) -> Self {
        let (x, y) = (size.width.into(), size.height.into());
        Self(vec![[0.0, 0.0], [x, 0.0], [x, y], [0.0, y]])
    }

    pub fn corners(&self) -> &[Point] {
        &self.0
    }

    pub fn mapped(&self, map: Affine) -> Self {
        let mut corners: Vec<_> = self.0.iter().map(|&corner| map.apply(corner)).collect();
        if map.determinant() < 0.0 {
            corners.reverse();
        }
        Self(corners)
    }

    /// The part that is on a canvas of `size`.
    pub fn within(self, size: Size) -> Self {
        self.inside(Self::of(size).sides())
    }

    /// The part that `other` covers too.
    pub fn meeting(self, other: &Self) -> Self {
        self.inside(other.sides())
    }

    /// The part that is at least `margin` from every side.
    pub fn shrunk(&self, margin: f64) -> Self {
        self.clone().inside(self.sides().map(|side @ [from, to]| {
            let [across, down] = [to[0] - from[0], to[1] - from[1]];
            let share = margin / (across * across + down * down).sqrt();
            side.map(|[x, y]| [x - down * share, y + across * share])
        }))
    }

    /// The part that is on the inner side of all `sides`.
    fn inside(self, sides: impl Iterator<Item = [Point; 2]>) -> Self {
        sides.fold(self, |kept, side| {
            let cut = kept.sides().filter_map(|own| cut(own, side));
            let mut corners: Vec<_> = cut.flatten().collect();
            let is_same = |a: &Point, b: &Point| (a[0] - b[0]).abs() + (a[1] - b[1]).abs() < SLACK;
            corners.dedup_by(|a, b| is_same(a, b));
            if corners.len() > 1 && is_same(&corners[0], &corners[corners.len() - 1]) {
                corners.pop();
            }
            Self(if corners.len() < 3 { Vec::new() } else { corners })
        })
    }

    pub fn contains(&self, point: Point) -> bool {
        let is_inside = |side @ [from, to]: [Point; 2]| {
            depth(side, point) >= -SLACK * ((to[0] - from[0]).abs() + (to[1] - from[1]).abs())
        };
        !self.0.is_empty() && self.sides().all(is_inside)
    }

    pub fn covers(&self, size: Size) -> bool {
        Self::of(size).0.into_iter().all(|corner| self.contains(corner))
    }

    /// The part of a line that is inside.
    pub fn cut(&self, line: [Point; 2]) -> Option<[Point; 2]> {
        self.sides().try_fold(line, cut).filter(|_| !self.0.is_empty())
    }

    /// The pixels of a canvas of `size` whose centres are within its bounds, if there are any.
    pub fn pixels(&self, size: Size) -> Option<Rect> {
        let [x1, y1, x2, y2] = bounds(self.0.iter().copied());
        let (across, down) = (centres([x1, x2], size.width), centres([y1, y2], size.height));
        let size = Size::new(across.len() as u32, down.len() as u32);
        (size.area() > 0).then_some(Rect { x: across.start as u32, y: down.start as u32, size })
    }

    /// For each row `y`, the pixels whose centres are inside, on a canvas of this `width`.
    pub fn rows(&self, width: u32) -> impl Fn(usize) -> Range<usize> {
        // Most clips are upright, and all their rows are alike.
        let is_upright = self.sides().all(|[from, to]| from[0] == to[0] || from[1] == to[1]);
        let [x1, y1, x2, y2] = bounds(self.0.iter().copied());
        let (across, down) = (centres([x1, x2], width), centres([y1, y2], u32::MAX));
        move |y| {
            if is_upright {
                return if down.contains(&y) { across.clone() } else { 0..0 };
            }
            let crossings = self.sides().filter_map(|side| crossing(side, y as f64 + 0.5));
            let none = [f64::INFINITY, f64::NEG_INFINITY];
            centres(crossings.fold(none, |[low, high], x| [low.min(x), high.max(x)]), width)
        }
    }

    fn sides(&self) -> impl Iterator<Item = [Point; 2]> {
        self.0.iter().zip(self.0.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
    }
}

/// The pixels, of `length`, whose centres are from `start` up to `end`.
pub fn centres([start, end]: [f64; 2], length: u32) -> Range<usize> {
    // `ceil` would be a call to the C library.
    let above = |at: f64| (at as u32).saturating_add(u32::from(f64::from(at as u32) < at));
    let [start, end] = [start, end].map(|at| above(at - 0.5 - SLACK).min(length) as usize);
    start..end.max(start)
}

/// Where a line passes the height `y`. Its upper end counts, and its lower one does not.
pub fn crossing([from, to]: [Point; 2], y: f64) -> Option<f64> {
    let y = y + SLACK;
    ((from[1] <= y) != (to[1] <= y))
        .then(|| from[0] + (y - from[1]) * (to[0] - from[0]) / (to[1] - from[1]))
}

/// How far `point` is on the inner side of `side`, times that side's length.
fn depth([from, to]: [Point; 2], point: Point) -> f64 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

/// The part of a line that is on the inner side of `side`.
fn cut(line @ [from, to]: [Point; 2], side: [Point; 2]) -> Option<[Point; 2]> {
    let [start, end] = line.map(|point| depth(side, point));
    let meeting =
        || [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * (start / (start - end)));
    match (start >= 0.0, end >= 0.0) {
        (true, true) => Some(line),
        (true, false) => Some([from, meeting()]),
        (false, true) => Some([meeting(), to]),
        (false, false) => None,
    }
}
