//! Parsers from a file's bytes to annotations. They know nothing of folders or splits.

pub mod class_list;
mod coco;
pub mod csv;
pub mod cvat;
pub mod entry;
pub mod labelme;
pub mod list;
pub mod masks;
mod shapes;
pub mod voc;
pub mod yolo;

use std::fmt;

use foldhash::HashMap;
use serde::Deserialize;

use super::classes::Category;
use super::detail::{Skeleton, Wanted};
use super::roidb::Task;
use crate::fault::Fault;
use crate::store::{File, FileId, Listing, read_all};
use entry::Entry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Voc,
    Coco,
    Yolo,
    Labelme,
    Cvat,
    Csv,
    Masks,
    #[default]
    Unlabelled,
}

impl Format {
    pub const ALL: [Self; 8] = [
        Self::Voc,
        Self::Coco,
        Self::Yolo,
        Self::Labelme,
        Self::Cvat,
        Self::Csv,
        Self::Masks,
        Self::Unlabelled,
    ];

    /// What `--format` and a layout call it.
    pub fn name(self) -> &'static str {
        ["voc", "coco", "yolo", "labelme", "cvat", "csv", "masks", "unlabelled"][self as usize]
    }

    /// That of its files of labels.
    pub fn extension(self) -> &'static str {
        ["xml", "json", "txt", "json", "xml", "csv", "png", ""][self as usize]
    }

    pub fn task(self) -> Task {
        if self == Self::Masks { Task::Segmentation } else { Task::Detection }
    }

    /// Whether one file labels many images. Otherwise each image has its own.
    pub fn has_documents(self) -> bool {
        matches!(self, Self::Coco | Self::Cvat | Self::Csv)
    }

    /// Whether an image with no label file has no objects. Otherwise it is left out.
    pub fn has_optional_labels(self) -> bool {
        matches!(self, Self::Yolo | Self::Unlabelled)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The end of a message about labels that cannot be read.
pub const WHAT_IS_READ: &str = "detprep reads Pascal VOC's XML, COCO's JSON, YOLO's rows of \
    `class x y width height`, LabelMe's JSON, CVAT's XML for images, CSV with a filename, a class \
    and xmin, ymin, xmax and ymax, a PNG mask for each image: convert the labels, or take the \
    images alone with --format unlabelled";

/// What the label file of one image says.
pub struct LabelFile {
    pub entry: Entry,
    /// The class names that the entry's labels count in.
    pub names: Names,
    /// The image's path as the file gives it, which is often from someone else's computer.
    pub image_path: Box<str>,
    /// Whether the image is in the file too.
    pub holds_image: bool,
}

impl LabelFile {
    /// Parses a file of `format`, whose faults go to its entry. YOLO's rows and masks are read
    /// later, once their classes are known.
    pub fn read(format: Format, file: &File, wanted: Wanted) -> Self {
        let (names, image_path) = Default::default();
        let mut this =
            Self { entry: Entry::of(file.path.clone()), names, image_path, holds_image: false };
        let outcome = match format {
            Format::Voc => voc::read(file, &mut this),
            Format::Labelme => labelme::read(file, wanted, &mut this),
            _ => Ok(()),
        };
        this.entry.faults.extend(outcome.err());
        this
    }
}

/// What a file that labels many images says.
#[derive(Default)]
pub struct Document {
    /// With each image's name, but not yet its file.
    pub entries: Vec<Entry>,
    /// The subset of each entry, where the format has a place for one.
    pub subsets: Vec<Box<str>>,
    /// What the labels count in.
    pub categories: Vec<Category>,
    /// The classes that the file lists, where those are not its categories.
    pub declared: Vec<String>,
    /// Those of the categories that have keypoints.
    pub skeletons: Vec<Skeleton>,
    pub mended: Vec<Fault>,
}

/// Parses each document once, though finding the layout and reading the dataset may both need it.
#[derive(Default)]
pub struct Documents {
    pub wanted: Wanted,
    parsed: HashMap<FileId, Result<Document, Fault>>,
}

impl Documents {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// The content of each of `files`, which stays for later.
    pub fn get(
        &mut self,
        listing: &Listing,
        format: Format,
        files: &[FileId],
    ) -> Vec<Result<&Document, &Fault>> {
        let new = files.iter().filter(|file| !self.parsed.contains_key(file));
        let parsed = read_all(new, |&id| match (format, listing.file(id)) {
            (Format::Coco, file) => (id, coco::read(&file, self.wanted)),
            (Format::Cvat, file) => (id, cvat::read(&file, self.wanted)),
            (_, file) => (id, csv::read(&file)),
        });
        self.parsed.extend(parsed);
        files.iter().map(|file| self.parsed[file].as_ref()).collect()
    }

    /// The content of each of `files`, no two of which may be the same.
    pub fn take(
        mut self,
        listing: &Listing,
        format: Format,
        files: &[FileId],
    ) -> Vec<Result<Document, Fault>> {
        self.get(listing, format, files);
        files.iter().filter_map(|file| self.parsed.remove(file)).collect()
    }
}

/// Numbers names as they first come.
#[derive(Default)]
pub struct Names(pub indexmap::IndexSet<String, foldhash::fast::RandomState>);

impl Names {
    pub fn position(&mut self, name: &str) -> u32 {
        self.0.get_index_of(name).unwrap_or_else(|| self.0.insert_full(name.into()).0) as u32
    }

    /// Makes the labels of `entries`, which count in `others`, count in these names.
    pub fn absorb<'a>(
        &mut self,
        others: impl IntoIterator<Item = &'a String>,
        entries: &mut [Entry],
    ) {
        let positions: Vec<_> = others.into_iter().map(|name| self.position(name)).collect();
        let labels = entries.iter_mut().flat_map(|entry| &mut entry.labels);
        labels.for_each(|label| label.category = positions[label.category as usize]);
    }

    pub fn categories(&self) -> Vec<Category> {
        self.0.iter().map(Category::named).collect()
    }
}
