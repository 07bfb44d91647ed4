//! Whether a long row is a polygon. A box with more numbers after it has the same form.

use std::fmt;

/// What else a row could be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    Tracked,
    Keypoints,
    RunTogether,
    /// The same, with nothing against the polygon but that it could be read so.
    MaybeRunTogether,
}

impl Doubt {
    /// Whether it counts in a dataset with these numbers of rows.
    pub fn counts(self, boxes: usize, polygons: usize) -> bool {
        self != Self::MaybeRunTogether || boxes >= polygons
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tracked => "a box with a score and a track id",
            Self::Keypoints => "a box with keypoints, which need kpt_shape,",
            Self::RunTogether | Self::MaybeRunTogether => "two rows run together",
        })
    }
}

/// Why the numbers after the class of `row` may be no polygon.
pub fn doubt(values: &[f64], row: &str) -> Option<Doubt> {
    // Checking for crossings takes the square of the length, and so long a row is a polygon.
    let (first, rest) = values.split_first_chunk().filter(|_| values.len() <= 600)?;
    let is_flag = |point: &[f64; 3]| [0.0, 1.0, 2.0].contains(&point[2]);
    if let (points @ [_, ..], []) = rest.as_chunks()
        && points.iter().all(is_flag)
        && (points.iter().any(|point| point[2] == 2.0) || is_box(first))
    {
        return Some(Doubt::Keypoints);
    }
    if let &[a, b] = rest
        && (is_box(first) || a.max(b) > 1.0)
        && [a, b].iter().any(|id| *id >= 1.0 && id.fract() == 0.0)
    {
        return Some(Doubt::Tracked);
    }
    if !is_box(first) {
        return None;
    }
    let corners = values.as_chunks().0;
    let are_boxes = matches!(rest.as_chunks(), (boxes, []) if boxes.iter().all(is_box));
    // The next row's class gives the last number of a row one digit more than the others have.
    let lengths: Vec<_> = row.split_whitespace().skip(1).take(5).map(str::len).collect();
    let is_glued = lengths[3] > lengths[0] && [1, 2, 4].iter().all(|&at| lengths[at] == lengths[0]);
    let is_inside = |&[x, y]: &[f64; 2]| {
        [x, y] == [0.0; 2]
            || (x - first[0]).abs() <= 0.55 * first[2] && (y - first[1]).abs() <= 0.55 * first[3]
    };
    let is_mostly_inside =
        4 * corners[2..].iter().filter(|point| is_inside(point)).count() >= 3 * (corners.len() - 2);
    if is_mostly_inside && (corners.len() == 3 || crosses_itself(corners)) {
        Some(Doubt::Keypoints)
    } else if are_boxes && (is_glued || crosses_itself(corners)) {
        Some(Doubt::RunTogether)
    } else {
        (are_boxes && !is_rectangle(corners)).then_some(Doubt::MaybeRunTogether)
    }
}

/// Whether the numbers are the centre and size of a box in the image.
fn is_box(&[x, y, width, height]: &[f64; 4]) -> bool {
    let fits = |centre: f64, size: f64| size > 0.0 && (centre - 0.5).abs() + size / 2.0 <= 0.51;
    fits(x, width) && fits(y, height)
}

fn sides(corners: &[[f64; 2]]) -> impl Iterator<Item = [[f64; 2]; 2]> {
    corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

fn is_rectangle(corners: &[[f64; 2]]) -> bool {
    sides(corners).all(|[from, to]| from[0] == to[0] || from[1] == to[1])
}

fn crosses_itself(corners: &[[f64; 2]]) -> bool {
    let turn = |[a, b]: [[f64; 2]; 2], c: [f64; 2]| {
        (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
    };
    let parts = |side, [from, to]: [[f64; 2]; 2]| turn(side, from) * turn(side, to) < 0.0;
    sides(corners).any(|one| sides(corners).any(|other| parts(one, other) && parts(other, one)))
}
