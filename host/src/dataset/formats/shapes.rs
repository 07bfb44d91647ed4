//! Shapes as drawing tools save them, to labels. Those of one group and class are one object.

use std::f64::consts::TAU;

use super::reading::{Entry, Label, Notation, Stated};
use crate::dataset::detail::Wanted;
use crate::dataset::outline::{Outline, Runs, bounds};
use crate::fault::{FaultKind, Location, Problem};
use crate::file::limits;

/// The corners of the polygon that stands for an ellipse. Its box is exact.
const ELLIPSE_CORNERS: u32 = 64;

pub struct Shape {
    pub category: u32,
    pub group: Option<String>,
    /// The corners of its box, before any turn.
    pub corners: [f64; 4],
    pub turn: f32,
    pub is_box: bool,
    pub outline: Option<Outline>,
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
            outline: None,
        }
    }

    pub fn polygon(values: &[f64]) -> Result<Self, Problem> {
        let outline =
            Outline::of_polygons([values]).map_err(|message| (FaultKind::Malformed, message))?;
        Ok(Self { is_box: false, outline: Some(outline), ..Self::rectangle(values) })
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

    pub fn mask(corners: [f64; 4], runs: Option<Runs>) -> Self {
        Self { is_box: false, outline: runs.map(Outline::Runs), ..Self::rectangle(&corners) }
    }

    /// Takes in another part of the same object, unless the two cannot be one.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let has_runs = |shape: &Self| matches!(shape.outline, Some(Outline::Runs(_)));
        let are_outlines = !self.is_box && !other.is_box;
        if self.is_box && other.is_box
            || self.turn != 0.0
            || other.turn != 0.0
            || are_outlines && (has_runs(self) || has_runs(other))
        {
            return false;
        }
        self.corners = Self::rectangle(&[self.corners, other.corners].concat()).corners;
        match (&mut self.outline, other.outline.take()) {
            (Some(Outline::Polygons(own)), Some(Outline::Polygons(more))) if are_outlines => {
                own.extend(more)
            }
            (own, outline) if self.is_box => *own = outline,
            _ => {}
        }
        self.is_box = false;
        true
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
                if !first
                    .and_then(|first| objects.get_mut(first))
                    .is_some_and(|(_, first)| first.absorb(&mut shape))
                {
                    objects.push((number, shape));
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
    entry.labels.extend(objects.into_iter().map(|(number, shape)| {
        Label {
            is_polygon: !shape.is_box,
            turn: shape.turn,
            stated: wanted
                .any()
                .then(|| Box::new(Stated { outline: shape.outline.map(Ok), ..Stated::default() })),
            ..Label::new(Location::Object(number), shape.corners, Notation::Corners, shape.category)
        }
    }));
}
