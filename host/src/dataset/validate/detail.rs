//! Holds an object's outline and keypoints against its image and its box.

use detprep_core::BBox;

use crate::dataset::detail::{Detail, Need, Wanted};
use crate::dataset::formats::entry::{Label, RawDetail};
use crate::dataset::outline::Outline;
use crate::fault::{FaultKind, Problem};
use crate::image::{Header, Orientation};

/// What details are held against.
#[derive(Clone, Copy)]
pub struct Rules {
    pub wanted: Wanted,
    pub keypoints: usize,
}

/// A problem, and whether it stops loading.
pub type Finding = (Problem, bool);

/// The label's details in the upright image, where it has `bbox`.
pub fn place(
    label: &mut Label,
    bbox: BBox,
    frame: Header,
    rules: Rules,
    findings: &mut Vec<Finding>,
) -> Detail {
    let RawDetail { outline, keypoints, area } =
        label.stated.take().map_or_else(RawDetail::default, |stated| *stated);
    let units = if label.notation.is_in_fractions() {
        [frame.stored.width, frame.stored.height]
    } else {
        [1; 2]
    };
    let upright = |[x, y]: [f32; 2]| {
        let stored = [f64::from(x) * f64::from(units[0]), f64::from(y) * f64::from(units[1])];
        frame.orientation.point(frame.stored, stored).map(|at| at as f32)
    };
    let mut detail = Detail { area, ..Detail::default() };

    let is_required = rules.wanted.outlines == Need::Required;
    match outline
        .filter(|_| rules.wanted.has_outlines())
        .map(|stated| sound_outline(stated?, bbox, frame, upright))
    {
        Some(Ok((outline, dropped))) => {
            let stray = stray_outline(&outline, dropped, bbox, frame);
            findings.extend(stray.map(|message| ((FaultKind::StrayOutline, message), false)));
            detail.outline = Some(outline);
        }
        Some(Err(message)) => findings.push(((FaultKind::BadOutline, message), is_required)),
        None if is_required && !label.crowd => {
            findings.push((
                (
                    FaultKind::BadOutline,
                    "it has a box but no polygon, and the recipe's targets have masks".into(),
                ),
                true,
            ));
        }
        None => {}
    }

    let counted = |points: Vec<_>| match points.len() {
        count if count == 0 || count == rules.keypoints => Ok(points),
        count => Err(format!(
            "it has {count} keypoints, and the dataset's objects have {}",
            rules.keypoints
        )),
    };
    match keypoints.filter(|_| rules.wanted.has_keypoints()).map(|stated| stated.and_then(counted))
    {
        Some(Ok(points)) => {
            let placed = |[x, y, visibility]: [f32; 3]| {
                let [x, y] = if visibility > 0.0 { upright([x, y]) } else { [0.0; 2] };
                [x, y, visibility.max(0.0)]
            };
            detail.keypoints = points.into_iter().map(placed).collect();
            let size = frame.upright();
            let is_inside = |&[x, y, _]: &[f32; 3]| {
                (0.0..=size.width as f32).contains(&x) && (0.0..=size.height as f32).contains(&y)
            };
            if let Some(at) = detail.keypoints.iter().position(|point| !is_inside(point)) {
                let [x, y, _] = detail.keypoints[at];
                let message = format!("keypoint {at} is at ({x}, {y}), outside the {size} image");
                findings.push(((FaultKind::StrayKeypoint, message), false));
            }
        }
        Some(Err(message)) => findings
            .push(((FaultKind::BadKeypoints, message), rules.wanted.keypoints == Need::Required)),
        None => {}
    }
    detail
}

/// The upright outline, and how many of its polygons had too few points to stay.
fn sound_outline(
    outline: Outline,
    bbox: BBox,
    frame: Header,
    upright: impl Fn([f32; 2]) -> [f32; 2],
) -> Result<(Outline, usize), String> {
    match outline {
        Outline::Polygons(mut polygons) => {
            let stated = polygons.len();
            polygons.retain(|polygon| polygon.len() >= 3);
            polygons.iter_mut().flatten().for_each(|point| *point = upright(*point));
            // Far larger numbers would overflow on their way through the maps.
            if !polygons.iter().flatten().flatten().all(|at| at.abs() < 1e9) {
                return Err("its polygon has a value that is no coordinate".into());
            }
            let largest = polygons.iter().flatten().flatten().copied().reduce(f32::max);
            if largest.is_some_and(|at| at <= 1.0) && bbox.x2.max(bbox.y2) > 2.0 {
                return Err("its polygon is within 0 to 1, and its box is in pixels".into());
            }
            let dropped = stated - polygons.len();
            Ok((Outline::Polygons(polygons), dropped))
        }
        Outline::Runs(runs) if runs.size != frame.stored => {
            Err(format!("its mask is {}, and the image is {}", runs.size, frame.stored))
        }
        Outline::Runs(runs) if !runs.is_whole() => {
            Err(format!("its runs do not add up to the {} image", runs.size))
        }
        Outline::Runs(runs) if frame.orientation == Orientation::UPRIGHT => {
            Ok((Outline::Runs(runs), 0))
        }
        Outline::Runs(runs) => Ok((Outline::Runs(runs.upright(frame)), 0)),
    }
}

/// What is odd about an outline that can be drawn.
fn stray_outline(
    outline: &Outline,
    dropped: usize,
    BBox { x1, y1, x2, y2 }: BBox,
    frame: Header,
) -> Option<String> {
    if dropped > 0 {
        return Some("a polygon of it has under 3 points, and is left out of its mask".into());
    }
    let Some(bounds) = outline.bounds() else { return Some("its mask is empty".into()) };
    let (size, own) = (frame.upright(), [x1, y1, x2, y2].map(f64::from));
    let inside = |side: usize| bounds[side].clamp(0.0, [size.width, size.height][side % 2].into());
    // A box may take in hidden parts, but an outline has no business outside it.
    let slack = |side: usize| 2.0 + (own[side % 2 + 2] - own[side % 2]) / 4.0;
    let passes =
        |side: usize| (inside(side) - own[side]) * if side < 2 { -1.0 } else { 1.0 } > slack(side);
    (0..4).any(passes).then(|| {
        format!(
            "its outline spans {:?}, well past its box {:?}",
            bounds.map(f64::round),
            own.map(f64::round)
        )
    })
}
