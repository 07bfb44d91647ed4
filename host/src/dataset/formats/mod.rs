//! The readers. To add one, write a module with a `FORMAT` and give it a line in [`FORMATS`].
//!
//! A reader finds its files in the [`Site`], and leaves the rest to shared code: `pairs` gives each
//! label file its image, `divide` makes the splits, and `class_files` reads lists of names.

mod class_files;
mod coco;
mod divide;
mod lists;
mod masks;
mod pairs;
pub mod reading;
mod unlabelled;
mod voc;
mod yolo;

use std::path::{Path, PathBuf};

use super::roidb::Task;
use super::tree::{FileId, Site};
use crate::fault::Fault;
pub use class_files::is_class_file;
use reading::Reading;

pub static FORMATS: &[&Format] = &[&voc::FORMAT, &coco::FORMAT, &yolo::FORMAT, &masks::FORMAT];
pub use unlabelled::FORMAT as UNLABELLED;

pub struct Format {
    /// What `--format` calls it.
    pub name: &'static str,
    /// Its files, as a message describes them.
    pub files: &'static str,
    pub task: Task,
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
