//! Shapes as drawing tools save them, to labels. Those of one group and class are one object.

use std::f64::consts::TAU;

use super::entry::{Entry, Label, Notation, RawDetail};
use crate::dataset::detail::Wanted;
use crate::dataset::outline::{Outline, Runs, around_turned, bounds};
use crate::fault::{FaultKind, Location, Problem};
use crate::store::limits;

/// The corners of the polygon that stands for an ellipse. Its box is exact.
const ELLIPSE_CORNERS: u32 = 64;

pub struct Shape {
    pub category: u32,
    pub group: Option<String>,
    /// The corners of its box, before any turn.
    pub corners: [f64; 4],
    pub turn: f32,
    pub is_box: bool,
    /// Those of its parts, or why one cannot be read.
    pub outlines: Vec<Result<Outline, String>>,
}

/// What a tool's shape is to a detector.
pub enum Drawn {
    Object(Shape),
    /// It is none, for this reason.
    Other(String),
}

impl Shape {
    /// The box around these x and y values, which may come in any order.
    pub fn rectangle(values: &[f64]) -> Self {
        Self {
            category: 0,
            group: None,
            corners: bounds(values.as_chunks().0).unwrap_or_default(),
            turn: 0.0,
            is_box: true,
            outlines: Vec::new(),
        }
    }

    pub fn polygon(values: &[f64]) -> Result<Self, Problem> {
        let outline =
            Outline::of_polygons([values]).map_err(|message| (FaultKind::Malformed, message))?;
        Ok(Self { is_box: false, outlines: vec![Ok(outline)], ..Self::rectangle(values) })
    }

    pub fn ellipse(
        [x, y]: [f64; 2],
        [across, down]: [f64; 2],
        degrees: f64,
    ) -> Result<Self, Problem> {
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let corner = |number: u32| {
            let (v, u) = libm::sincos(f64::from(number) * TAU / f64::from(ELLIPSE_CORNERS));
            [x + u * across * cos - v * down * sin, y + u * across * sin + v * down * cos]
        };
        let (dx, dy) =
            (libm::hypot(across * cos, down * sin), libm::hypot(across * sin, down * cos));
        let values: Vec<_> = (0..ELLIPSE_CORNERS).flat_map(corner).collect();
        Ok(Self { corners: [x - dx, y - dy, x + dx, y + dy], ..Self::polygon(&values)? })
    }

    pub fn mask(corners: [f64; 4], runs: Option<Result<Runs, String>>) -> Self {
        let outlines = runs.into_iter().map(|runs| runs.map(Outline::Runs)).collect();
        Self { is_box: false, outlines, ..Self::rectangle(&corners) }
    }

    /// Takes in another part of the same object.
    fn absorb(&mut self, other: Self) {
        let corners = [&*self, &other].map(|part| around_turned(part.corners, part.turn));
        (self.corners, self.turn) = (Self::rectangle(corners.as_flattened()).corners, 0.0);
        // Beside an outline, a rectangle is the object's box and no part of its shape.
        match (self.is_box, other.is_box) {
            (true, false) => self.outlines = other.outlines,
            (false, true) => {}
            _ => self.outlines.extend(other.outlines),
        }
        self.is_box &= other.is_box;
    }
}

/// Gives `entry` the labels, the faults and the mends of its `shapes`.
pub fn add(
    entry: &mut Entry,
    shapes: impl Iterator<Item = Result<Drawn, Problem>>,
    wanted: Wanted,
) {
    let (mut objects, mut groups) = (Vec::<(usize, Shape)>::new(), foldhash::HashMap::default());
    for (number, shape) in (1..).zip(shapes) {
        let (stops, (kind, message)) = match shape {
            Ok(Drawn::Object(mut shape)) => {
                let first = shape
                    .group
                    .take()
                    .map(|group| *groups.entry((group, shape.category)).or_insert(objects.len()));
                match first.and_then(|first| objects.get_mut(first)) {
                    Some((_, first)) => first.absorb(shape),
                    None => objects.push((number, shape)),
                }
                continue;
            }
            Ok(Drawn::Other(why)) => (false, (FaultKind::UnusedShape, why)),
            Err(problem) => (true, problem),
        };
        let fault = entry.fault(kind, message).at(Location::Object(number));
        let list = if stops { &mut entry.faults } else { &mut entry.mended };
        list.extend((list.len() < limits::FAULTS_OF_AN_IMAGE).then_some(fault));
    }
    entry.labels.extend(objects.into_iter().map(|(number, shape)| Label {
        is_polygon: !shape.is_box,
        turn: shape.turn,
        stated: wanted.any().then(|| {
            let parts = shape.outlines.into_iter().collect::<Result<_, _>>();
            let outline = parts.map(Outline::union).transpose();
            Box::new(RawDetail { outline, ..RawDetail::default() })
        }),
        ..Label::new(Location::Object(number), shape.corners, Notation::Corners, shape.category)
    }));
}
