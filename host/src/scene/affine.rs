//! Maps of the plane that keep lines straight and parallel.

use detprep_core::{Axis, Plan, Size};

/// x and y. The first pixel is `0..1` on both axes.
pub type Point = [f64; 2];

/// The rows that give x and y from x, y and 1.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Affine(pub [[f64; 3]; 2]);

impl Affine {
    pub const IDENTITY: Self = Self::scale(1.0, 1.0);

    pub const fn scale(x: f64, y: f64) -> Self {
        Self([[x, 0.0, 0.0], [0.0, y, 0.0]])
    }

    pub const fn shift(x: f64, y: f64) -> Self {
        Self([[1.0, 0.0, x], [0.0, 1.0, y]])
    }

    /// From one canvas to all of another.
    pub fn stretch(from: Size, to: Size) -> Self {
        let ratio = |to: u32, from: u32| f64::from(to) / f64::from(from);
        Self::scale(ratio(to.width, from.width), ratio(to.height, from.height))
    }

    /// From a plan's source to its canvas.
    pub fn of(plan: &Plan) -> Self {
        let line = |axis: Axis| {
            let [zero, one] =
                [0.0, 1.0].map(|at| axis.to_canvas(axis.to_resized(axis.mirror([at; 2])[0])));
            [axis.scale.copysign(one - zero), zero]
        };
        let [[across, left], [down, top]] = plan.axes().map(line);
        Self([[across, 0.0, left], [0.0, down, top]])
    }

    /// This map, and then `next`.
    pub fn then(self, next: Self) -> Self {
        let [x, y] = self.0;
        Self(
            next.0.map(|[a, b, c]| {
                [a * x[0] + b * y[0], a * x[1] + b * y[1], a * x[2] + b * y[2] + c]
            }),
        )
    }

    pub fn inverse(self) -> Self {
        let ([[a, b, c], [d, e, f]], area) = (self.0, self.determinant());
        Self(
            [[e, -b, b * f - c * e], [-d, a, c * d - a * f]]
                .map(|row| row.map(|value| value / area)),
        )
    }

    /// What it multiplies areas by. It is negative in a mirror.
    pub fn determinant(self) -> f64 {
        let [[a, b, _], [d, e, _]] = self.0;
        a * e - b * d
    }

    /// Whether rows stay rows.
    pub fn keeps_axes(self) -> bool {
        self.0[0][1] == 0.0 && self.0[1][0] == 0.0
    }

    /// Whether they also keep their order.
    pub fn is_upright(self) -> bool {
        self.keeps_axes() && self.0[1][1] > 0.0
    }

    pub fn apply(self, [x, y]: Point) -> Point {
        self.0.map(|[a, b, c]| a * x + b * y + c)
    }

    /// The corners of the upright box around the mapped corners of one.
    pub fn hull(self, [x1, y1, x2, y2]: [f64; 4]) -> [f64; 4] {
        bounds([[x1, y1], [x2, y1], [x2, y2], [x1, y2]].map(|corner| self.apply(corner)))
    }
}

/// The corners of the box around `points`. With no points they are reversed.
pub fn bounds(points: impl IntoIterator<Item = Point>) -> [f64; 4] {
    let none = [f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NEG_INFINITY];
    points
        .into_iter()
        .fold(none, |[x1, y1, x2, y2], [x, y]| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)])
}
