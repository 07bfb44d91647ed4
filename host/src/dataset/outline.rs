//! The shape of an object: polygons, or a mask as runs.

use std::ops::Range;

use detprep_core::{Rect, Size};

use crate::image::{Colours, Header};

/// An object's shape in its upright image.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outline {
    /// The object is what lies in any of them.
    Polygons(Vec<Vec<[f32; 2]>>),
    /// A mask of the whole image.
    Runs(Runs),
}

/// A mask as COCO stores it.
#[derive(Clone, Debug, PartialEq)]
pub struct Runs {
    /// The size of the image.
    pub size: Size,
    /// The pixels off and on the object in turn, down one column after another.
    pub counts: Vec<u32>,
}

type Edge = [[f64; 2]; 2];

/// The corners of the box around `points`, if there are any.
pub(super) fn bounds(points: &[[f64; 2]]) -> Option<[f64; 4]> {
    let boxes = points.iter().map(|&[x, y]| [x, y, x, y]);
    boxes.reduce(|[x1, y1, x2, y2], [x, y, ..]| [x1.min(x), y1.min(y), x2.max(x), y2.max(y)])
}

/// The upright box around one that is turned about its centre.
pub(super) fn around_turned(corners @ [x1, y1, x2, y2]: [f64; 4], degrees: f32) -> [f64; 4] {
    if degrees % 180.0 == 0.0 {
        return corners;
    }
    let (sin, cos) = f64::from(degrees).to_radians().sin_cos();
    let (x, y, across, down) = (x1.midpoint(x2), y1.midpoint(y2), (x2 - x1) / 2.0, (y2 - y1) / 2.0);
    let (dx, dy) = (across * cos.abs() + down * sin.abs(), across * sin.abs() + down * cos.abs());
    [x - dx, y - dy, x + dx, y + dy]
}

impl Outline {
    /// What lies in any of `parts`. Those that are masks must be whole, and of one size.
    pub(crate) fn union(parts: Vec<Self>) -> Option<Self> {
        let size = |part: &Self| if let Self::Runs(runs) = part { Some(runs.size) } else { None };
        let Some(size) = parts.iter().find_map(size) else {
            let polygons = parts.into_iter().flat_map(|part| match part {
                Self::Polygons(polygons) => polygons,
                Self::Runs(_) => Vec::new(),
            });
            return Some(polygons.collect()).filter(|all| !Vec::is_empty(all)).map(Self::Polygons);
        };
        let spans = parts.iter().flat_map(|part| part.spans(size));
        Some(Self::Runs(Runs::of_spans(size, spans.collect())))
    }

    /// The pixels whose centres it covers, numbered as [`Runs`] counts them in an image of `size`.
    fn spans(&self, size: Size) -> Vec<Range<u32>> {
        let first_from = |at: f64, length: u32| ((at - 0.5).ceil() as u32).min(length);
        let mut spans = Vec::new();
        let add = |edges: &[Edge]| {
            let mut crossings = Vec::new();
            for &[[x1, y1], [x2, y2]] in edges {
                for x in first_from(x1.min(x2), size.width)..first_from(x1.max(x2), size.width) {
                    let y = y1 + (f64::from(x) + 0.5 - x1) * (y2 - y1) / (x2 - x1);
                    crossings.push(x * size.height + first_from(y, size.height));
                }
            }
            crossings.sort_unstable();
            spans.extend(crossings.as_chunks().0.iter().map(|&[start, end]| start..end));
        };
        self.for_each_part(|point| point, add);
        spans
    }

    /// From each polygon's x and y values in turn. The error says why they are not that.
    pub fn of_polygons(
        polygons: impl IntoIterator<Item = impl AsRef<[f64]>>,
    ) -> Result<Self, String> {
        let polygon = |values: &[f64]| match values.as_chunks::<2>() {
            (points, []) => Ok(points.iter().map(|point| point.map(|at| at as f32)).collect()),
            _ => Err(format!(
                "its polygon has {} values, so not an x and a y for each point",
                values.len()
            )),
        };
        let polygons = polygons.into_iter().map(|values| polygon(values.as_ref()));
        polygons.collect::<Result<_, _>>().map(Self::Polygons)
    }

    /// Calls `part` with the edges of each part, mapped. A point is in a part if a ray from it
    /// crosses an odd number of them.
    pub(crate) fn for_each_part(
        &self,
        map: impl Fn([f64; 2]) -> [f64; 2],
        mut part: impl FnMut(&[Edge]),
    ) {
        let mut edges = Vec::new();
        match self {
            Self::Polygons(polygons) => {
                for polygon in polygons {
                    let mut corners = polygon.iter().map(|corner| map(corner.map(f64::from)));
                    let Some(mut last) = corners.clone().next_back() else { continue };
                    edges.clear();
                    edges.extend(
                        corners.by_ref().map(|next| [std::mem::replace(&mut last, next), next]),
                    );
                    part(&edges);
                }
            }
            Self::Runs(runs) => {
                runs.for_each_edge(|edge| edges.push(edge.map(|point| map(point.map(f64::from)))));
                part(&edges);
            }
        }
    }

    /// The corners of the box around it, if it has any point.
    pub(crate) fn bounds(&self) -> Option<[f64; 4]> {
        let mut corners = Vec::new();
        self.for_each_part(
            |point| point,
            |edges| corners.extend(bounds(edges.as_flattened()).into_iter().flatten()),
        );
        bounds(corners.as_chunks().0)
    }

    /// The pixels that it covers.
    pub fn area(&self) -> f64 {
        let mut sum = 0.0;
        match self {
            Self::Runs(runs) => {
                sum = runs.counts.iter().skip(1).step_by(2).map(|&count| f64::from(count)).sum()
            }
            Self::Polygons(_) => self.for_each_part(
                |point| point,
                |edges| {
                    sum += edges
                        .iter()
                        .map(|[from, to]| from[0] * to[1] - to[0] * from[1])
                        .sum::<f64>()
                        .abs()
                        / 2.0;
                },
            ),
        }
        sum
    }
}

impl Runs {
    /// From the text that pycocotools packs counts into: five bits to a letter, the lowest first,
    /// and from the fourth count on as the difference to the one two before.
    pub fn unpack(size: Size, text: &[u8]) -> Option<Self> {
        let mut counts: Vec<u32> = Vec::new();
        for letters in text.split_inclusive(|letter| letter.wrapping_sub(b'0') & 0x20 == 0) {
            let digits: Vec<_> =
                letters.iter().map(|letter| i64::from(letter.wrapping_sub(b'0'))).collect();
            let last = *digits.last().filter(|&&last| last < 0x20 && digits.len() <= 7)?;
            let sign = if last & 0x10 == 0 { 0 } else { -1 };
            let value = digits.iter().rev().fold(sign, |value, digit| value << 5 | digit & 0x1f);
            let base = if counts.len() > 2 { counts[counts.len() - 2] } else { 0 };
            counts.push((value + i64::from(base)).try_into().ok()?);
        }
        Some(Self { size, counts })
    }

    /// The mask that has `bitmap`, row by row, in `rect`. What lies outside the image is cut off.
    pub fn of_bitmap(size: Size, rect: Rect, bitmap: &[u8]) -> Self {
        let mut spans: Vec<Range<u32>> = Vec::new();
        for x in rect.x..rect.x.saturating_add(rect.size.width).min(size.width) {
            for y in rect.y..rect.y.saturating_add(rect.size.height).min(size.height) {
                let (row, at) = ((y - rect.y) as usize, x * size.height + y);
                let value = bitmap[row * rect.size.width as usize + (x - rect.x) as usize];
                match spans.last_mut() {
                    _ if value == 0 => {}
                    Some(last) if last.end == at => last.end += 1,
                    _ => spans.push(at..at + 1),
                }
            }
        }
        Self::of_spans(size, spans)
    }

    /// The mask that has the pixels of any of `spans`.
    fn of_spans(size: Size, mut spans: Vec<Range<u32>>) -> Self {
        spans.sort_unstable_by_key(|span| span.start);
        let (mut counts, mut end) = (Vec::new(), 0);
        for span in spans.into_iter().filter(|span| !span.is_empty()) {
            match counts.last_mut() {
                Some(last) if span.start <= end => *last += span.end.saturating_sub(end),
                _ => counts.extend([span.start - end, span.end - span.start]),
            }
            end = end.max(span.end);
        }
        counts.extend(Some(size.area() as u32 - end).filter(|&rest| rest > 0));
        Self { size, counts }
    }

    /// Whether the counts add up to the image.
    pub(crate) fn is_whole(&self) -> bool {
        self.counts.iter().map(|&count| u64::from(count)).sum::<u64>() == self.size.area()
    }

    /// The same mask, which is whole, after the turn that makes its image upright.
    pub(crate) fn upright(&self, frame: Header) -> Self {
        let (width, mut stored) = (self.size.width as usize, vec![0; self.size.area() as usize]);
        self.for_each_column(|x, toggles| {
            let rows = toggles.as_chunks().0.iter().flat_map(|&[from, to]| from..to);
            rows.for_each(|y| stored[y as usize * width + x as usize] = 1);
        });
        let (size, mut turned) = (frame.upright(), stored.clone());
        frame.orientation.turn(self.size, Colours::Gray, &stored, &mut turned);
        Self::of_bitmap(size, Rect { x: 0, y: 0, size }, &turned)
    }

    /// Calls `column` with each x that has any of the object, and each y where it starts or ends.
    fn for_each_column(&self, mut column: impl FnMut(u32, &[u32])) {
        let (height, mut at, mut x, mut toggles) = (self.size.height, 0, 0, Vec::new());
        for &[off, on] in self.counts.as_chunks().0 {
            at += off;
            let end = at + on;
            while at < end {
                if at / height != x && !toggles.is_empty() {
                    column(x, &toggles);
                    toggles.clear();
                }
                x = at / height;
                let next = end.min((x + 1) * height);
                toggles.extend([at - x * height, next - x * height]);
                at = next;
            }
        }
        if !toggles.is_empty() {
            column(x, &toggles);
        }
    }

    fn for_each_edge(&self, mut edge: impl FnMut([[u32; 2]; 2])) {
        // Between two columns, an edge runs wherever just one of them is on the object.
        let sides = |x: u32, toggles: &mut Vec<u32>, edge: &mut dyn FnMut(_)| {
            toggles.sort_unstable();
            let spans = toggles.as_chunks().0.iter().filter(|[from, to]| from != to);
            spans.for_each(|&[from, to]| edge([[x, from], [x, to]]));
            toggles.clear();
        };
        let (mut open, mut open_x) = (Vec::new(), 0);
        self.for_each_column(|x, toggles| {
            if x != open_x {
                sides(open_x, &mut open, &mut edge);
            }
            open.extend(toggles);
            sides(x, &mut open, &mut edge);
            toggles.iter().for_each(|&y| edge([[x, y], [x + 1, y]]));
            open.extend(toggles);
            open_x = x + 1;
        });
        sides(open_x, &mut open, &mut edge);
    }
}
