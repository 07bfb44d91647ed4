//! Holds an annotation against its image. Every format's boxes are judged here, and only here.

mod detail;

use std::path::Path;
use std::sync::Arc;

use detprep_core::{BBox, Size};

use super::formats::entry::{Entry, Label, Notation, Recorded};
use super::numbering::Numbering;
use super::outline::around_turned;
use super::roidb::{Object, Origin, Record};
use crate::fault::{Fault, FaultKind, Problem, quoted};
use crate::image::{Header, Mask, Orientation};
use crate::store::limits;
pub use detail::Rules;

/// A fraction above this is no slip past the edge, but a count of pixels.
const LARGEST_FRACTION: f64 = 2.0;

/// What became of an entry.
pub struct Validated {
    /// There is one wherever the image's header could be read, even if its labels have faults.
    pub record: Option<Record>,
    pub faults: Vec<Fault>,
    pub mended: Vec<Fault>,
}

pub fn validate(
    mut entry: Entry,
    origin: Origin,
    numbering: &Numbering,
    rules: Rules,
) -> Validated {
    let header = |path| entry.header.map_or_else(|| Header::read(&entry.blob, path), Ok);
    let header = entry.image.as_deref().map(header).transpose();
    let of_file = header.iter().flatten().next();
    let (has_extra_bits, file_bytes) =
        of_file.map_or((false, 0), |own| (own.has_extra_bits, own.file_bytes));
    let frame =
        header.and_then(|header| header.map(|header| frame(&mut entry, header)).transpose());
    let frame = frame.unwrap_or_else(|fault| {
        // An image from outside the dataset's folders is traced by what names it.
        let is_outside = entry.image_file.is_none() && *fault.file != *entry.annotation;
        entry.faults.push(if is_outside { entry.fault(fault.kind, &fault) } else { fault });
        None
    });

    let mut objects = Vec::with_capacity(entry.labels.len());
    let (mut details, mut findings, mut untold) = (Vec::new(), Vec::new(), 0);
    for mut label in std::mem::take(&mut entry.labels) {
        let Label { difficult, crowd, .. } = label;
        match (class_of_sound(&label, numbering), frame) {
            (Err(problem), _) => findings.push((problem, true)),
            (Ok(class), Some(frame)) => {
                let (bbox, mend) = place(&label, class > 0 || numbering.keeps_background, frame);
                findings.extend(mend.map(|mend| (mend, false)));
                objects.extend(bbox.map(|bbox| Object { bbox, class, difficult, crowd }));
                let bbox = bbox.filter(|_| rules.wanted.any());
                details.extend(
                    bbox.map(|bbox| detail::place(&mut label, bbox, frame, rules, &mut findings)),
                );
            }
            (Ok(_), None) => {}
        }
        for ((kind, message), stops) in findings.drain(..) {
            let fault = entry.fault(kind, message).at(label.location.clone());
            match if stops { &mut entry.faults } else { &mut entry.mended } {
                list if list.len() < limits::FAULTS_OF_AN_IMAGE => list.push(fault),
                _ => untold += usize::from(!stops),
            }
        }
    }
    if untold > 0 {
        let message = format!("{untold} more of its boxes are mended");
        entry.mended.push(entry.fault(FaultKind::ClippedBox, message));
    }

    let record = entry.image.zip(frame).map(|(path, frame)| {
        let mask = match entry.recorded {
            Recorded::InMask(mask) => Some(Mask {
                path: entry.annotation.to_path_buf(),
                blob: mask.0,
                orientation: frame.orientation,
                coding: mask.1,
            }),
            _ => None,
        };
        Record {
            path,
            blob: entry.blob,
            id: entry.id,
            size: frame.upright(),
            objects,
            details: if details.is_empty() { Arc::default() } else { details.into() },
            mask,
            has_extra_bits,
            file_bytes,
            origin,
        }
    });
    Validated { record, faults: entry.faults, mended: entry.mended }
}

/// The pixels that the labels were drawn on, and what turns those into the upright image.
fn frame(entry: &mut Entry, image: Header) -> Result<Header, Fault> {
    let upright = Header::upright_of;
    let size = image.upright();
    let drawn_on = match entry.recorded {
        Recorded::Never => upright(size),
        Recorded::Missing => {
            let message = format!("no size is recorded, and the image is {size}");
            entry.mended.push(entry.fault(FaultKind::NoRecordedSize, message));
            upright(size)
        }
        Recorded::Size(recorded) => upright(recorded),
        Recorded::InMask(ref mask) => Header::read(&mask.0, &entry.annotation)?,
    };
    if drawn_on.upright() == size {
        return Ok(drawn_on);
    }
    if (drawn_on.stored, drawn_on.orientation) == (image.stored, Orientation::UPRIGHT) {
        let message =
            format!("drawn on {} pixels, which the EXIF tag turns to {size}", image.stored);
        entry.mended.push(entry.fault(FaultKind::RotatedLabels, message));
        return Ok(image);
    }
    let (recorded, image) =
        (drawn_on.upright(), entry.image.as_deref().unwrap_or(Path::new("")).display());
    Err(if matches!(entry.recorded, Recorded::InMask(_)) {
        entry.fault(FaultKind::BadMask, format!("the mask is {recorded}, but {image} is {size}"))
    } else {
        let message = format!("the recorded size is {recorded}, but {image} is {size}");
        entry.fault(FaultKind::SizeMismatch, message)
    })
}

/// The class of a label that has none of the faults that show without its image.
fn class_of_sound(label: &Label, numbering: &Numbering) -> Result<u32, Problem> {
    let values @ [first_x, first_y, second_x, second_y] = label.values;
    let is_reversed = match label.notation {
        Notation::PixelCorners
        | Notation::InclusiveCorners
        | Notation::Corners
        | Notation::CornerFractions => second_x < first_x || second_y < first_y,
        Notation::CornerAndSize | Notation::CentreFractions => second_x < 0.0 || second_y < 0.0,
    };
    if is_reversed {
        return Err((FaultKind::ReversedBox, format!("{} is reversed", describe(label))));
    }
    if label.notation.is_in_fractions() && values.iter().any(|value| *value > LARGEST_FRACTION) {
        let message =
            format!("{} seems to be in pixels, but this format takes 0 to 1", describe(label));
        return Err((FaultKind::PixelUnits, message));
    }
    let category = label.category as usize;
    numbering.classes[category].ok_or_else(|| {
        let name = quoted(&numbering.categories[category].name);
        (FaultKind::UnknownClass, format!("{name} is not in {}", numbering.list))
    })
}

/// The label's box in the upright image, if any of it is left, and what had to be mended.
fn place(label: &Label, is_kept: bool, frame: Header) -> (Option<BBox>, Option<Problem>) {
    let size = frame.upright();
    let corners = frame
        .orientation
        .corners(frame.stored, around_turned(corners(label, frame.stored), label.turn));
    let edges = [size.width, size.height, size.width, size.height].map(f64::from);
    let inside: [f64; 4] = std::array::from_fn(|side| corners[side].clamp(0.0, edges[side]));
    let [x1, y1, x2, y2] = inside.map(|value| value as f32);
    let mend = |kind, what: &str| {
        Some((kind, format!("{} {what} the {} image", describe(label), frame.stored)))
    };

    if !is_kept {
        return (None, mend(FaultKind::BackgroundBox, "is labelled as the background of"));
    }
    if !(x1 < x2 && y1 < y2) {
        return (None, mend(FaultKind::EmptyBox, "has no area in"));
    }
    // A box that ends on the edge may pass it by the rounding of six decimals.
    let is_clipped = (0..4).any(|side| (corners[side] - inside[side]).abs() > 2e-6 * edges[side]);
    let mend = match (label.turn % 180.0 != 0.0, is_clipped) {
        (true, _) => mend(FaultKind::TurnedBox, &format!("is turned by {} degrees in", label.turn)),
        (_, true) => mend(FaultKind::ClippedBox, "passes the edge of"),
        _ => None,
    };
    (Some(BBox::new(x1, y1, x2, y2)), mend)
}

/// Continuous, half-open corners.
fn corners(label: &Label, size: Size) -> [f64; 4] {
    match (label.notation, label.values) {
        (Notation::PixelCorners, [x1, y1, x2, y2]) => [x1 - 1.0, y1 - 1.0, x2, y2],
        (Notation::InclusiveCorners, [x1, y1, x2, y2]) => [x1, y1, x2 + 1.0, y2 + 1.0],
        (Notation::Corners, corners) => corners,
        (Notation::CornerFractions, corners) => std::array::from_fn(|side| {
            corners[side] * f64::from([size.width, size.height][side % 2])
        }),
        (Notation::CornerAndSize, [x, y, width, height]) => [x, y, x + width, y + height],
        (Notation::CentreFractions, [x, y, width, height]) => {
            let (across, down) = (f64::from(size.width), f64::from(size.height));
            let (dx, dy) = (width / 2.0, height / 2.0);
            [(x - dx) * across, (y - dy) * down, (x + dx) * across, (y + dy) * down]
        }
    }
}

/// The fault of a split whose boxes should be in pixels, and are all within 0 to 1.
pub fn refuse_fractions<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Option<Fault> {
    let labels =
        || entries.clone().flat_map(|entry| entry.labels.iter().map(move |label| (entry, label)));
    let is_small = |label: &Label| {
        !label.notation.is_in_fractions()
            && label.values.iter().all(|value| *value <= LARGEST_FRACTION)
    };
    let has_fraction =
        |(_, label): &(_, &Label)| label.values.iter().any(|value| value.fract() != 0.0);
    let (entry, label) =
        labels().all(|(_, label)| is_small(label)).then(|| labels().find(has_fraction))??;
    let message = format!(
        "{} and all others are within 0 to 1, but this format takes pixels",
        describe(label)
    );
    Some(entry.fault(FaultKind::PixelUnits, message).at(label.location.clone()))
}

/// The box in the file's own numbers, so that a search finds it.
fn describe(label: &Label) -> String {
    let values = label.values.map(|value| format!("{value:?}").trim_end_matches(".0").to_owned());
    format!("the box [{}]", values.join(", "))
}
