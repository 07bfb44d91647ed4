//! The rows of one label file.

use foldhash::HashSet;

use super::polygons::{self, Doubt};
use crate::dataset::detail::Wanted;
use crate::dataset::formats::WHAT_IS_READ;
use crate::dataset::formats::entry::{Entry, Label, Notation, RawDetail, keypoints};
use crate::dataset::outline::{Outline, bounds};
use crate::dataset::syntax::text;
use crate::fault::{Fault, FaultKind, Location, Problem, quoted};
use crate::store::{File, limits};

#[derive(Clone, Copy)]
pub struct Rules {
    /// How many classes have names, if the dataset names them.
    pub classes: Option<usize>,
    /// The keypoints that follow each box, and the numbers in each.
    pub keypoints: Option<[usize; 2]>,
    pub wanted: Wanted,
}

/// What the rows of some files were.
#[derive(Default)]
pub struct Tally {
    boxes: usize,
    polygons: usize,
    /// Of the polygons, those that could be something else: by what, and how many.
    doubts: Vec<(Doubt, usize)>,
    /// The files whose rows are of some other format, and the first of those rows.
    foreign: usize,
    first_foreign: Option<Fault>,
}

/// Whether a text starts with rows of numbers, be they YOLO's or another format's.
pub fn start_like_rows(head: &str) -> bool {
    let numbers = |row: &str| row.split([' ', '\t', ',']).filter_map(text::number).count();
    head.is_empty() || text::statements(head).take(3).any(|(_, row)| numbers(row) >= 4)
}

/// Fills `entry` from its label file.
pub fn read(file: &File, entry: &mut Entry, rules: Rules) -> Tally {
    let mut tally = Tally::default();
    let text = file.text(limits::LABEL_BYTES).unwrap_or_else(|fault| {
        entry.faults.push(fault);
        String::new()
    });
    let (mut seen, mut numbers) = (HashSet::default(), Vec::new());
    let (mut repeats, mut scored) = (Vec::new(), Vec::new());
    for (line, row) in text::statements(&text) {
        let fault = |entry: &Entry, (kind, message): Problem| {
            entry.fault(kind, message).at(Location::Line(line))
        };
        if seen.len() >= limits::YOLO_ROWS || entry.faults.len() >= limits::FAULTS_OF_AN_IMAGE {
            let message = "the rest was not read: it is past the limit on rows or on faults".into();
            entry.faults.push(fault(entry, (FaultKind::TooLarge, message)));
            break;
        }
        if seen.contains(row) {
            repeats.extend((repeats.len() < limits::FAULTS_OF_AN_IMAGE).then_some(line));
            continue;
        }
        match parse(row, line, rules, &mut numbers) {
            Ok((label, has_score)) => {
                seen.insert(row);
                scored.extend(has_score.then_some(line));
                if label.is_polygon {
                    tally.polygons += 1;
                    tally.count(polygons::doubt(&numbers[1..], row), 1);
                } else {
                    tally.boxes += 1;
                }
                entry.labels.push(label);
            }
            Err(problem) => {
                let words = row.split_whitespace().take(6).count();
                if problem.0 == FaultKind::BadNumber && words != 5 && tally.foreign == 0 {
                    tally.foreign = 1;
                    tally.first_foreign =
                        Some(fault(entry, (FaultKind::UnknownFormat, quoted(row))));
                }
                entry.faults.push(fault(entry, problem));
            }
        }
    }
    let repeats = repeats
        .into_iter()
        .map(|line| (line, FaultKind::RepeatedBox, "an earlier row is the same"));
    let scored = scored
        .into_iter()
        .map(|line| (line, FaultKind::IgnoredScore, "its last number is taken for a score"));
    for (line, kind, message) in repeats.chain(scored.take(limits::FAULTS_OF_AN_IMAGE)) {
        entry.mended.push(entry.fault(kind, message).at(Location::Line(line)));
    }
    tally
}

/// The row's label, and whether a score follows it. `numbers` is left with all of them.
fn parse(
    row: &str,
    line: usize,
    rules: Rules,
    numbers: &mut Vec<f64>,
) -> Result<(Label, bool), Problem> {
    numbers.clear();
    for word in row.split_whitespace() {
        let not_a_number = || (FaultKind::BadNumber, format!("{} is not a number", quoted(word)));
        numbers.push(text::number(word).ok_or_else(not_a_number)?);
    }
    let of_keypoints = rules.keypoints.map_or(0, |[count, each]| count.saturating_mul(each));
    let is_score = |rest: &[f64]| matches!(rest, [0.0..=1.0]);
    let (class, values, has_score, is_polygon) = match numbers[..] {
        [class, x, y, width, height, ref rest @ ..]
            if rest.is_empty()
                || rest
                    .get(of_keypoints..)
                    .is_some_and(|more| more.is_empty() || is_score(more)) =>
        {
            (class, [x, y, width, height], rest.len() > of_keypoints, false)
        }
        [class, ref points @ ..]
            if rules.keypoints.is_none() && points.len() >= 6 && points.len() % 2 == 0 =>
        {
            let [x1, y1, x2, y2] = bounds(points.as_chunks().0).unwrap_or_default();
            (class, [x1.midpoint(x2), y1.midpoint(y2), x2 - x1, y2 - y1], false, true)
        }
        _ => {
            let rest = match rules.keypoints {
                Some([count, each]) => {
                    format!(" and {count} keypoints of {each}, as kpt_shape says")
                }
                None => {
                    " or a polygon of 3 or more points (keypoints need kpt_shape in a .yaml)".into()
                }
            };
            let message =
                format!("it has {} numbers, not a class and a box of 4{rest}", numbers.len());
            return Err((FaultKind::Malformed, message));
        }
    };
    let count = rules.classes.unwrap_or(limits::UNNAMED_CLASSES as usize);
    if class.fract() != 0.0 || !(0.0..count as f64).contains(&class) {
        let message = format!("class {class} is not one of the {count} that count from 0");
        return Err((FaultKind::UnknownClass, message));
    }
    let label = Label::new(Location::Line(line), values, Notation::CentreFractions, class as u32);
    let stated = rules.wanted.any().then(|| {
        let outline = is_polygon.then(|| Outline::of_polygons([&numbers[1..]]));
        let points = rules.keypoints.zip(numbers[5..].get(..of_keypoints));
        Box::new(RawDetail {
            outline,
            keypoints: points.map(|([_, each], values)| keypoints(values, each)),
            area: None,
        })
    });
    Ok((Label { is_polygon, stated, ..label }, has_score))
}

impl Tally {
    pub fn add(mut self, other: Self) -> Self {
        other.doubts.into_iter().for_each(|(doubt, rows)| self.count(Some(doubt), rows));
        Self {
            boxes: self.boxes + other.boxes,
            polygons: self.polygons + other.polygons,
            foreign: self.foreign + other.foreign,
            first_foreign: self.first_foreign.or(other.first_foreign),
            doubts: self.doubts,
        }
    }

    fn count(&mut self, doubt: Option<Doubt>, rows: usize) {
        match self.doubts.iter_mut().find(|(known, _)| Some(*known) == doubt) {
            Some((_, count)) => *count += rows,
            None => self.doubts.extend(doubt.map(|doubt| (doubt, rows))),
        }
    }

    /// Refuses what only all the rows together show: another format, or polygons that are none.
    pub fn judge(self, entries: &mut [Entry], has_polygons: bool) -> Result<(), Fault> {
        if let (0, Some(first)) = (self.boxes + self.polygons, self.first_foreign) {
            let others = match self.foreign - 1 {
                0 => String::new(),
                others => format!(", nor are {others} other files like it"),
            };
            let message = format!(
                "{} is not in a format that is read{others}. {WHAT_IS_READ}",
                first.message
            );
            return Err(Fault { message, ..first });
        }
        let doubts =
            self.doubts.iter().filter(|(doubt, _)| doubt.counts(self.boxes, self.polygons));
        let doubted: usize = doubts.clone().map(|(_, rows)| rows).sum();
        let Some((doubt, _)) = doubts.max_by_key(|(_, rows)| rows) else { return Ok(()) };
        // Among true polygons, a few look like anything.
        if has_polygons || 3 * doubted < self.polygons {
            return Ok(());
        }
        let message = format!(
            "it is more like {doubt} than a polygon; `task: segment` in a .yaml says that it is one"
        );
        for entry in entries {
            let Some(first) = entry.labels.iter().find(|label| label.is_polygon) else { continue };
            entry
                .faults
                .push(entry.fault(FaultKind::Malformed, &message).at(first.location.clone()));
            entry.labels.retain(|label| !label.is_polygon);
        }
        Ok(())
    }
}
