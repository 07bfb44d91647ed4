//! One image's labels as its file states them, not yet checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use detprep_core::Size;

use crate::dataset::outline::Outline;
use crate::fault::{Fault, FaultKind, Location, SourceId};
use crate::image::{Coding, Header};
use crate::store::{Blob, FileId, Listing};

/// One image, as its annotation describes it.
#[derive(Clone)]
pub struct Entry {
    pub id: SourceId,
    /// The file that the labels come from. It is the image itself where that has no label file.
    pub annotation: Arc<Path>,
    /// The image's name, where `annotation` covers many.
    pub name: Option<Box<str>>,
    /// Without one, `faults` says why.
    pub image: Option<PathBuf>,
    pub blob: Blob,
    /// The image's header, where the reader has come across it.
    pub header: Option<Header>,
    pub image_file: Option<FileId>,
    pub label_file: Option<FileId>,
    pub recorded: Recorded,
    pub labels: Vec<Label>,
    pub faults: Vec<Fault>,
    pub mended: Vec<Fault>,
}

impl Entry {
    pub fn new(id: SourceId, annotation: Arc<Path>) -> Self {
        Self {
            id,
            annotation,
            name: None,
            image: None,
            blob: Blob::default(),
            header: None,
            image_file: None,
            label_file: None,
            recorded: Recorded::Never,
            labels: Vec::new(),
            faults: Vec::new(),
            mended: Vec::new(),
        }
    }

    /// An entry with no id yet, for the labels in the file at `path`.
    pub fn of(path: impl Into<Arc<Path>>) -> Self {
        Self::new(SourceId::Text("".into()), path.into())
    }

    /// An image that a list names, but that is not there.
    pub fn refused(fault: Fault) -> Self {
        let entry = Self::of(fault.file.as_path());
        Self { faults: vec![fault], ..entry }
    }

    pub fn lacks_annotation(&self) -> bool {
        self.blob.is_at_its_path() && self.image.as_deref() == Some(&self.annotation)
    }

    pub fn lacks_id(&self) -> bool {
        matches!(&self.id, SourceId::Text(text) if text.is_empty())
    }

    pub fn set_image(&mut self, listing: &Listing, image: FileId) {
        let (path, blob) = listing.image(image);
        (self.image, self.blob, self.image_file, self.header) =
            (Some(path), blob, Some(image), None);
    }

    /// A fault in this image's annotation.
    pub fn fault(&self, kind: FaultKind, message: impl std::fmt::Display) -> Fault {
        let image = self.name.as_deref().map(String::from);
        Fault { image, ..Fault::new(kind, &self.annotation, message) }
    }
}

/// The size of the pixels that the labels were drawn on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recorded {
    /// The format has no place for it.
    Never,
    Missing,
    Size(Size),
    /// The annotation is a mask, with a size of its own.
    InMask(Box<(Blob, Arc<Coding>)>),
}

impl Recorded {
    pub fn new(width: Option<f64>, height: Option<f64>) -> Self {
        let side = |side: Option<f64>| side.map_or(0, |side| side.round() as u32);
        let size = Size::new(side(width), side(height));
        if size.area() == 0 { Self::Missing } else { Self::Size(size) }
    }

    pub fn size(&self) -> Option<Size> {
        if let Self::Size(size) = *self { Some(size) } else { None }
    }
}

/// One box.
#[derive(Clone)]
pub struct Label {
    pub location: Location,
    /// Four finite numbers.
    pub values: [f64; 4],
    pub notation: Notation,
    /// A position in the categories of its file, and later in those of the dataset.
    pub category: u32,
    pub difficult: bool,
    pub crowd: bool,
    /// Whether the box is that around a polygon.
    pub is_polygon: bool,
    /// The degrees by which the box is turned about its centre.
    pub turn: f32,
    /// It is there only if it is wanted.
    pub stated: Option<Box<RawDetail>>,
}

/// What a label has besides its box, in the box's units, or why that cannot be read.
#[derive(Clone, Default)]
pub struct RawDetail {
    pub outline: Option<Result<Outline, String>>,
    pub keypoints: Option<Result<Vec<[f32; 3]>, String>>,
    pub area: Option<f64>,
}

impl Label {
    pub fn new(location: Location, values: [f64; 4], notation: Notation, category: u32) -> Self {
        let [difficult, crowd, is_polygon] = [false; 3];
        Self {
            location,
            values,
            notation,
            category,
            difficult,
            crowd,
            is_polygon,
            turn: 0.0,
            stated: None,
        }
    }
}

/// What a box's four numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// The first and last pixel, counted from 1, as in Pascal VOC.
    PixelCorners,
    /// The top left corner and the size, as in COCO.
    CornerAndSize,
    /// The centre and the size, as fractions of the image, as in YOLO.
    CentreFractions,
    /// Half-open corners.
    Corners,
    /// The first and last pixel, counted from 0, as in keras-retinanet.
    InclusiveCorners,
    /// Half-open corners as fractions of the image, as in Open Images.
    CornerFractions,
}

impl Notation {
    pub fn is_in_fractions(self) -> bool {
        matches!(self, Self::CentreFractions | Self::CornerFractions)
    }
}

/// Keypoints of `each` numbers. Without a visibility, one at the origin or before it is not labelled.
pub fn keypoints(values: &[f64], each: usize) -> Result<Vec<[f32; 3]>, String> {
    let point = |point: &[f64]| match *point {
        [x, y] => Some([x, y, if x < 0.0 || y < 0.0 || x + y == 0.0 { 0.0 } else { 2.0 }]),
        [x, y, visibility] if each == 3 => Some([x, y, visibility]),
        _ => None,
    };
    let is_sound =
        values.len().is_multiple_of(each) && values.iter().all(|value| value.abs() < 1e9);
    let points =
        values.chunks(each.max(1)).map(|values| Some(point(values)?.map(|value| value as f32)));
    let points = points.collect::<Option<_>>().filter(|_| is_sound);
    points.ok_or_else(|| "its keypoints are not numbers for x, y and visibility".into())
}
