//! Where files are: on disk, in an archive or in memory. Nothing here knows what they hold, and
//! nothing else reads the file system for a dataset.
//!
//! A path may lead through an archive, as `pets.zip/images/a.jpg` does.

mod archive;
mod blob;
mod disk;
mod file;
pub mod limits;
mod listing;
mod parallel;
mod write;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};
use std::{fs, io};

use crate::fault::Fault;
use archive::Archive;
pub(crate) use archive::is_archive;
pub use blob::Blob;
pub(crate) use blob::Reader;
pub(crate) use disk::{Identity, name_of_bytes};
pub(crate) use file::{File, NOT_UTF8, spelt_out, text_of};
pub(crate) use listing::{FileId, FolderId, Listing, StoredListing, Target};
pub(crate) use parallel::{READS_IN_FLIGHT, on_threads, read_all, read_each, with_waits};
pub use write::{spare_inputs, write_bytes, write_whole};

/// The file system, and the archives in it that were opened.
#[derive(Default)]
pub(crate) struct Store {
    archives: RwLock<Vec<(PathBuf, Arc<Archive>)>>,
}

/// What is at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    File,
}

/// One name in a folder.
pub(crate) struct Item {
    pub name: OsString,
    pub kind: Kind,
    pub is_link: bool,
}

impl Store {
    /// Opens the archive that `path` is or leads through, if there is one. It is a folder from then on.
    pub fn mount(&self, path: &Path) -> Result<(), Fault> {
        if self.archive_at(path).is_some() {
            return Ok(());
        }
        let mut files = path.ancestors().filter(|file| is_archive(file) && file.is_file());
        let Some(file) = files.next() else { return Ok(()) };
        let archive = Arc::new(Archive::open(file)?);
        self.archives.write().expect("pushing does not panic").push((file.into(), archive));
        Ok(())
    }

    /// The archive that `path` is in, and the rest of the path.
    fn archive_at<'a>(&self, path: &'a Path) -> Option<(Arc<Archive>, &'a Path)> {
        let archives = self.archives.read().expect("pushing does not panic");
        archives.iter().find_map(|(own, archive)| {
            let inner =
                path.strip_prefix(own).or_else(|_| path.strip_prefix(&archive.real)).ok()?;
            Some((archive.clone(), inner))
        })
    }

    /// The archive's own path, if `path` is in one.
    pub fn archive_around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.archive_at(path).and_then(|(_, inner)| path.ancestors().nth(inner.iter().count()))
    }

    /// What is at `path`. A pipe counts as a file, and reading it fails.
    pub fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.archive_at(path) {
            Some((archive, inner)) => archive.kind(inner),
            None => Ok(if fs::metadata(path)?.is_dir() { Kind::Folder } else { Kind::File }),
        }
    }

    pub fn is(&self, kind: Kind, path: &Path) -> bool {
        self.kind(path).is_ok_and(|own| own == kind)
    }

    /// `path` from the root, with every link resolved.
    pub fn real(&self, path: &Path) -> io::Result<PathBuf> {
        match self.archive_at(path) {
            Some((archive, inner)) => {
                Ok(archive.real.join(archive.resolve(inner)?).iter().collect())
            }
            None => path.canonicalize(),
        }
    }

    /// The files and folders in `folder` by name, without hidden ones, pipes and devices.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<Item>> {
        let mut items = match self.archive_at(folder) {
            Some((archive, inner)) => archive.list(inner)?,
            None => disk::list(folder)?,
        };
        items.retain(|Item { name, .. }| {
            !name.as_encoded_bytes().starts_with(b".")
                && !["__MACOSX", "@eaDir", "lost+found"].iter().any(|clutter| name == clutter)
        });
        items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(items)
    }

    /// Where the bytes of the file at `path` are.
    pub fn blob(&self, path: &Path) -> Blob {
        let member = |(archive, inner): (Arc<Archive>, _)| Some((archive.member(inner)?, archive));
        let member = self.archive_at(path).and_then(member);
        member.map_or_else(Blob::default, |(member, archive)| Blob::member(archive, member))
    }

    /// The same for a path that the user gave, which may lead through an archive.
    pub fn find(&self, path: &Path) -> Result<Blob, Fault> {
        path.parent().map_or(Ok(()), |folder| self.mount(folder)).map(|()| self.blob(path))
    }

    pub fn file(&self, path: &Path) -> File<'static> {
        File::new(path.into(), self.blob(path), None)
    }
}

pub(crate) fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The folder that holds `path`.
pub(crate) fn around(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent != Path::new("") => parent.into(),
        (Some(_), _) => ".".into(),
        (None, _) => path.join(".."),
    }
}
