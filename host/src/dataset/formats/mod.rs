//! The readers. To add one, write a module with a `FORMAT` and give it a line in [`FORMATS`].
//!
//! A reader finds its files in the [`Site`], and leaves the rest to shared code: `pairs` gives each
//! label file its image, `documents` does so for files that label many, `divide` makes the splits,
//! and `names` and `class_files` order the classes.

mod class_files;
mod coco;
mod csv;
mod cvat;
mod divide;
mod documents;
mod labelme;
mod lists;
mod masks;
mod names;
mod pairs;
pub mod reading;
mod shapes;
mod unlabelled;
mod voc;
mod yolo;

use std::path::{Path, PathBuf};

use super::detail::Wanted;
use super::roidb::Task;
use super::tree::{FileId, Site};
use crate::fault::Fault;
pub use class_files::is_class_file;
pub use names::Names;
use reading::Reading;
pub use yolo::is_config;

pub static FORMATS: &[&Format] = &[
    &voc::FORMAT,
    &coco::FORMAT,
    &yolo::FORMAT,
    &labelme::FORMAT,
    &cvat::FORMAT,
    &csv::FORMAT,
    &masks::FORMAT,
];
pub use unlabelled::FORMAT as UNLABELLED;

pub struct Format {
    /// What `--format` calls it.
    pub name: &'static str,
    /// Its files, as a message describes them.
    pub files: &'static str,
    pub task: Task,
    /// Whether people convert it for training and leave it lying, so that any other format beside
    /// it comes first.
    pub gives_way: bool,
    /// Whether one of its files has the image in it, and so needs no folder of images.
    pub holds_image: fn(&Path) -> bool,
    /// The files that are plainly in this format.
    pub find: fn(&Site) -> Vec<FileId>,
    /// Where the dataset of a file that the user named is, if that file is in this format.
    pub reach: fn(&Path) -> Result<Option<Reach>, Fault>,
    /// Reads the dataset, given what `find` found.
    pub read: fn(&Site, &[FileId], Request) -> Result<Reading, Fault>,
}

/// The folders of a dataset that is opened by one of its files.
pub struct Reach {
    pub root: PathBuf,
    /// Whether the folders in `root` are part of it.
    pub is_deep: bool,
    /// Those elsewhere.
    pub others: Vec<PathBuf>,
}

/// What the user asked for, where that saves a reader work or settles a choice.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub split: Option<&'a str>,
    /// The classes from 1.
    pub classes: Option<&'a [String]>,
    pub wanted: Wanted,
}

impl Request<'_> {
    /// Whether a split that is not offered may be wanted.
    fn mentions(self, split: &str) -> bool {
        self.split.is_some_and(|request| request.contains(split))
    }
}

/// The end of a message about labels that cannot be read.
pub fn what_is_read() -> String {
    let files: Vec<_> = FORMATS.iter().map(|format| format.files).collect();
    format!(
        "detprep reads {}: convert the labels, or take the images alone with --format {}",
        files.join(", "),
        UNLABELLED.name
    )
}
