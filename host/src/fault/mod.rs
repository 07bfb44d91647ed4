//! What can be wrong with a dataset, and how it is told.

mod id;
mod kind;
mod list;
mod text;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use id::SourceId;
pub use kind::FaultKind;
pub(crate) use list::more;
pub use list::{DatasetError, Grouped, by_kind};
pub use text::printable;
pub(crate) use text::{quoted, serialize_path, some_of};

/// One thing that is wrong with one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The file to look at.
    #[serde(serialize_with = "serialize_path")]
    pub file: PathBuf,
    /// Where in that file.
    #[serde(flatten)]
    pub location: Option<Location>,
    /// The image concerned, where one file annotates many.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// The cause. It may quote the dataset: [`Display`](fmt::Display) makes that safe to print.
    pub message: String,
}

/// A fault that does not know its place yet.
pub(crate) type Problem = (FaultKind, String);

/// A place in an annotation file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Location {
    /// A line, counted from 1.
    Line(usize),
    /// An object, counted from 1.
    Object(usize),
    /// The COCO annotation with this id.
    Annotation(SourceId),
}

impl Fault {
    /// A fault of `file` as a whole.
    pub fn new(kind: FaultKind, file: &Path, message: impl fmt::Display) -> Self {
        Self { file: file.into(), location: None, image: None, kind, message: message.to_string() }
    }

    /// The same fault, at `location`.
    pub fn at(self, location: Location) -> Self {
        Self { location: Some(location), ..self }
    }

    pub(crate) fn unreadable(file: &Path, error: io::Error) -> Self {
        Self::new(FaultKind::Unreadable, file, error)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = match &self.location {
            None => String::new(),
            Some(Location::Line(number)) => format!(", line {number}"),
            Some(Location::Object(number)) => format!(", object {number}"),
            Some(Location::Annotation(id)) => format!(", annotation {id}"),
        };
        let image = self.image.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let (file, message) = (self.file.display(), &self.message);
        f.write_str(&printable(&format!("{file}{location}{image}: {message}")))
    }
}

impl std::error::Error for Fault {}
