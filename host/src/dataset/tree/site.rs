//! A dataset's files, with what the user said about them.

use std::path::PathBuf;

use super::inventory::{FileId, FolderId, Inventory};
use super::name::Kind;
use super::place::Position;

/// What the user's path pointed at, if not at a whole dataset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    Root,
    /// The folder of one split, or that of its labels.
    Split(FolderId),
    /// A folder of labels.
    Labels(FolderId),
    /// A file of labels, or one that describes the dataset.
    File(PathBuf),
}

/// Where a reader looks.
pub struct Site {
    /// The path that the user gave.
    pub path: PathBuf,
    pub files: Inventory,
    pub named: Named,
    /// The folder of images, if the user named one.
    pub images: Option<FolderId>,
    /// The dataset's own folder, inside any that wrap it.
    pub home: FolderId,
    /// By folder.
    pub(super) positions: Vec<Position>,
}

impl Site {
    pub fn new(path: PathBuf, files: Inventory, named: Named, images: Option<FolderId>) -> Self {
        let positions = files.positions(0, images);
        Self { path, files, named, images, home: 0, positions }
    }

    pub fn settle_in(&mut self, home: FolderId) {
        self.positions = self.files.positions(home, self.images);
        self.home = home;
    }

    pub fn position(&self, file: FileId) -> &Position {
        &self.positions[self.files.folder_of(file)]
    }

    pub fn position_of_folder(&self, folder: FolderId) -> &Position {
        &self.positions[folder]
    }

    /// Whether `file` is the dataset's own, and not just something beside it.
    fn is_at_home(&self, file: FileId) -> bool {
        self.files.holds(self.home, file)
            || !self.files.holds(0, file)
                && self.images.is_none_or(|images| !self.files.holds(images, file))
    }

    /// Whether `file` may be one of the dataset's images.
    pub fn may_be_image(&self, file: FileId) -> bool {
        self.images.map_or_else(|| self.is_at_home(file), |images| self.files.holds(images, file))
    }

    /// Whether `file` may hold the dataset's labels.
    pub fn may_be_label(&self, file: FileId) -> bool {
        match self.named {
            Named::Labels(labels) => self.files.holds(labels, file),
            _ => self.is_at_home(file),
        }
    }

    /// Whether `file` lies in a folder for labels.
    pub fn is_among_labels(&self, file: FileId) -> bool {
        match self.named {
            Named::Labels(labels) => self.files.holds(labels, file),
            _ => self.files.kind_at(self.files.folder_of(file)) == Some(Kind::Labels),
        }
    }

    /// The files of the dataset and around it that `is_wanted`, without those under `--images`.
    pub fn side_files(&self, is_wanted: impl Fn(FileId) -> bool) -> impl Iterator<Item = FileId> {
        self.files.folders[0].all_files.clone().filter(move |&file| is_wanted(file))
    }
}
