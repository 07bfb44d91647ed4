//! Claims that found no image.

use std::path::Path;

use super::inventory::FileId;
use super::site::Site;
use crate::fault::{Fault, FaultKind, quoted};

/// Why a claim has no image.
#[derive(Clone, Debug)]
pub enum Miss {
    Absent,
    /// Both fit equally.
    Several(FileId, FileId),
    /// Another claim fits this image better.
    Taken(FileId),
    /// The claim at this position fits the image equally.
    Disputed(FileId, usize),
    /// The path leads to another file of that name, outside the dataset.
    Outside,
}

impl Miss {
    /// The fault of `file`, which wants the image `name`.
    pub fn fault(&self, site: &Site, name: &str, file: &Path) -> Fault {
        let (name, path) = (quoted(name), |image| site.files.path(image).display().to_string());
        let images = site.files.folders[site.images.unwrap_or(site.home)].path.display();
        let (kind, message) = match *self {
            Self::Absent => (
                FaultKind::MissingImage,
                format!("no image {name} in {images} (--images names another folder)"),
            ),
            Self::Outside => (
                FaultKind::MissingImage,
                format!("{name} is outside {images} (--images names another folder)"),
            ),
            Self::Several(first, second) => (
                FaultKind::AmbiguousImage,
                format!("{name} may be {} or {}", path(first), path(second)),
            ),
            Self::Taken(image) => (
                FaultKind::MissingImage,
                format!("no image {name}: {} belongs to another annotation", path(image)),
            ),
            Self::Disputed(image, _) => (
                FaultKind::AmbiguousImage,
                format!("only {} fits {name}, and another annotation claims it too", path(image)),
            ),
        };
        Fault::new(kind, file, message)
    }
}
