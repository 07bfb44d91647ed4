//! The roidb: every image of a dataset, with its objects.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use detprep_core::{BBox, Size};

pub use super::detail::{Detail, Skeleton, Target};
use super::ids;
pub use super::outline::{Outline, Runs};
use super::purpose::Serves;
use super::snapshot::Part;
pub use crate::fault::SourceId;
use crate::fault::{Fault, FaultKind};
pub use crate::image::Mask;
use crate::image::{Decoder, Pixels};
pub use crate::store::Blob;
use crate::store::{limits, text_of};

/// The name of class 0.
pub const BACKGROUND: &str = "__background__";

/// The images and labels of one split, or of several that were joined.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Roidb {
    /// `classes[k]` names class k. Class 0 is the background.
    pub classes: Vec<String>,
    /// The source's own id of each class, where it has one.
    pub category_ids: Vec<Option<SourceId>>,
    /// The images, in the dataset's order.
    pub records: Vec<Record>,
    /// Whether the labels are boxes or masks.
    pub task: Task,
    /// The labels that were asked for when it was opened.
    pub targets: Vec<Target>,
    /// The keypoints of its objects, if those were read.
    pub skeleton: Option<Skeleton>,
    /// The name of the split, with `+` between those that were joined.
    pub split: String,
    /// The faults that were mended while opening.
    pub mended: Vec<Fault>,
    /// One fault for each image that `skip_bad` left out.
    pub skipped: Vec<Fault>,
    /// The dataset's own name for class 0, if it lists that among its numbered classes.
    pub(crate) listed_background: Option<String>,
    /// Whether a list gives the classes. Otherwise they are the names that the labels use.
    pub(crate) declares_classes: bool,
    pub(crate) serves: Serves,
    /// What the records were read from, to read more of their labels.
    pub(super) parts: Vec<Part>,
}

impl Roidb {
    pub(super) fn new(
        classes: Vec<String>,
        category_ids: Vec<Option<SourceId>>,
        task: Task,
    ) -> Self {
        let (records, split, mended, skipped) = Default::default();
        Self {
            classes,
            category_ids,
            records,
            task,
            split,
            mended,
            skipped,
            targets: Vec::new(),
            skeleton: None,
            listed_background: None,
            declares_classes: true,
            serves: Serves::Any,
            parts: Vec::new(),
        }
    }

    /// The class that a recipe numbers 0, and the names from that one on.
    pub(crate) fn numbered_classes(&self, has_background: bool) -> (u32, Vec<String>) {
        let mut names = self.classes.clone();
        if has_background || self.task == Task::Segmentation {
            return (0, names);
        }
        names.splice(..1, self.listed_background.clone());
        (self.listed_background.is_none().into(), names)
    }

    /// The files on disk that its images, masks and labels are read from.
    pub fn files(&self) -> Vec<PathBuf> {
        let images = self.records.iter().filter_map(|record| record.blob.disk_file(&record.path));
        let masks = self
            .records
            .iter()
            .flat_map(|record| &record.mask)
            .filter_map(|mask| mask.blob.disk_file(&mask.path));
        let mut files: Vec<_> = images
            .chain(masks)
            .map(PathBuf::from)
            .chain(self.parts.iter().flat_map(Part::label_files))
            .collect();
        files.dedup();
        files
    }

    /// Changes the id of each image that shares it with an earlier one, or that is text among
    /// numbers or the reverse, and says so about `dataset`.
    pub(super) fn keep_ids_apart(&mut self, dataset: &Path) {
        let repeats = ids::make_unique(self.records.iter_mut().map(|record| &mut record.id));
        // An id that is only the file's name was never the dataset's own.
        let is_own = |&&at: &&usize| {
            let Record { id, path, .. } = &self.records[at];
            let stem = text_of(path.file_stem().unwrap_or_default());
            !matches!(id, SourceId::Text(text) if text.contains(&*stem))
        };
        let changed = repeats.iter().filter(is_own).count();
        if changed > 0 {
            let message =
                format!("{changed} images had the id of an earlier one, and have a new one");
            self.mended.push(Fault::new(FaultKind::Renumbered, dataset, message));
        }
        if let changed @ 1.. = ids::make_one_kind(self.records.iter_mut().map(|own| &mut own.id)) {
            let message = format!(
                "the images' ids mix numbers and text, so {changed} have an id of the first one's kind"
            );
            self.mended.push(Fault::new(FaultKind::Renumbered, dataset, message));
        }
    }
}

/// What a dataset's labels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Boxes.
    Detection,
    /// A class for every pixel.
    Segmentation,
}

/// One image and its labels.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The image file or, if the image is no file of its own, what messages call it.
    pub path: PathBuf,
    /// Where its bytes are.
    pub blob: Blob,
    /// The source's own id of the image.
    pub id: SourceId,
    /// The upright size, after EXIF orientation.
    pub size: Size,
    /// The objects, in the annotation's order.
    pub objects: Vec<Object>,
    /// The details of each object. It is empty unless they were asked for.
    pub details: Arc<[Detail]>,
    /// The segmentation mask, which [`read_mask`](Self::read_mask) reads.
    pub mask: Option<Mask>,
    /// Whether the file holds more than the 8 bits of colour that reach a network.
    pub(crate) has_extra_bits: bool,
    /// The length of the image's file.
    pub(crate) file_bytes: u32,
    pub(crate) origin: Origin,
}

/// Where a record was read from. It is no part of what makes two records equal.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Origin {
    /// A position in [`Roidb::parts`].
    pub part: u32,
    /// The position of its path among those of the part, and that of its entry there.
    pub entry: [u32; 2],
    /// The positions that its objects had, if some have been dropped.
    pub objects: Option<Box<[u32]>>,
}

impl Origin {
    pub fn new(path: u32, entry: usize) -> Self {
        Self { entry: [path, entry as u32], ..Self::default() }
    }
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Record {
    /// A record that stands for pixels from elsewhere.
    pub(crate) fn unlabelled(size: Size) -> Self {
        let (path, blob, objects, details, mask, origin) = Default::default();
        let id = SourceId::Number(0);
        Self {
            path,
            blob,
            id,
            size,
            objects,
            details,
            mask,
            has_extra_bits: false,
            file_bytes: 0,
            origin,
        }
    }

    /// The outline of the object at `index`, if it has one that was read.
    pub fn outline(&self, index: usize) -> Option<&Outline> {
        self.details.get(index)?.outline.as_ref()
    }

    /// Its keypoints, likewise.
    pub fn keypoints(&self, index: usize) -> &[[f32; 3]] {
        self.details.get(index).map_or(&[], |detail| &detail.keypoints)
    }

    /// The bytes of the image's file.
    pub fn bytes(&self) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.blob.read(&self.path, limits::IMAGE_BYTES, &mut bytes).map(|()| bytes)
    }

    /// The same image and mask, read into memory, without the objects.
    pub(crate) fn in_memory(&self) -> Result<Self, Fault> {
        let mut mask = self.mask.clone();
        if let Some(Mask { path, blob, .. }) = &mut mask {
            let mut bytes = Vec::new();
            blob.read(path, limits::IMAGE_BYTES, &mut bytes)?;
            *blob = Blob::memory(bytes);
        }
        Ok(Self {
            path: self.path.clone(),
            blob: Blob::memory(self.bytes()?),
            mask,
            ..Self::unlabelled(self.size)
        })
    }

    /// Decodes the image, which must still have the record's size.
    pub fn read<'a>(&self, decoder: &'a mut Decoder) -> Result<Pixels<'a>, Fault> {
        self.read_mending(decoder, &mut Vec::new())
    }

    pub(crate) fn read_mending<'a>(
        &self,
        decoder: &'a mut Decoder,
        mended: &mut Vec<Fault>,
    ) -> Result<Pixels<'a>, Fault> {
        let pixels = decoder.read_mending(&self.blob, &self.path, mended)?;
        if pixels.size != self.size {
            let message = format!(
                "it was {} when the dataset was opened, and is now {}",
                self.size, pixels.size
            );
            return Err(Fault::new(FaultKind::SizeMismatch, &self.path, message));
        }
        Ok(pixels)
    }

    /// A class number for each pixel of the upright image, row by row.
    pub fn read_mask(&self) -> Result<Vec<u8>, Fault> {
        let none = || Fault::new(FaultKind::BadMask, &self.path, "the image has no mask");
        self.mask.as_ref().ok_or_else(none)?.read(self.size)
    }
}

/// One labelled object.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Object {
    /// Its box in the upright image. It has an area and lies inside the image.
    pub bbox: BBox,
    /// An index into [`Roidb::classes`].
    pub class: u32,
    /// Whether Pascal VOC's `difficult` flag is set.
    pub difficult: bool,
    /// Whether it is a COCO crowd region.
    pub crowd: bool,
}
