//! Every file under some folders, listed once.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::name::{Name, split_extension, text_of};
use crate::dataset::syntax::text::fold;
use crate::fault::{Fault, FaultKind};
use crate::file::limits;

/// How many links to one folder are followed. Links to folders of links would multiply for ever.
const MOST_VISITS: usize = 8;

pub type FolderId = usize;
pub type FileId = usize;

/// Folders and files in the order of their names, each folder's files before its folders. Hidden
/// entries, pipes and devices are not in it.
#[derive(Default)]
pub struct Inventory {
    pub folders: Vec<Folder>,
    files: Vec<(Box<OsStr>, FolderId)>,
    /// The images, in the order of the keys of their stems.
    images: Vec<(u128, FileId)>,
    visits: HashMap<PathBuf, Vec<FolderId>>,
}

pub struct Folder {
    pub path: PathBuf,
    /// The path with every link resolved.
    pub real: PathBuf,
    pub name: Name,
    pub parent: Option<FolderId>,
    pub children: Vec<FolderId>,
    /// The files in it, and those at any depth.
    pub files: Range<FileId>,
    pub all_files: Range<FileId>,
    /// Why its content is unknown.
    pub unlisted: Option<Fault>,
}

/// Whether to go into a folder, from its path and how far below the root it is.
pub type Filter<'a> = &'a dyn Fn(&Path, usize) -> bool;

impl Inventory {
    /// Adds `root` and the folders under it that `enters` lets in.
    pub fn add(&mut self, root: &Path, enters: Filter) -> Result<FolderId, Fault> {
        let real = root.canonicalize().map_err(|error| Fault::unreadable(root, error))?;
        let (id, first) = (self.folders.len(), self.files.len());
        self.walk(root.into(), real, None, 0, enters);
        let images = (first..self.files.len()).filter(|&file| self.is_image(file));
        let images: Vec<_> = images.map(|file| (stem_key(&self.stem(file)), file)).collect();
        self.images.extend(images);
        self.images.sort_unstable();
        self.folders[id].unlisted.clone().map_or(Ok(id), Err)
    }

    /// The folder at `path`, which is added if it is not in the inventory yet.
    pub fn include(&mut self, path: &Path) -> Result<FolderId, Fault> {
        let is_whole = |&folder: &FolderId| self.folders[folder].parent.is_some();
        self.folder_at(path).filter(is_whole).map_or_else(|| self.add(path, &|_, _| true), Ok)
    }

    fn walk(
        &mut self,
        path: PathBuf,
        real: PathBuf,
        parent: Option<FolderId>,
        depth: usize,
        enters: Filter,
    ) {
        let (id, first) = (self.folders.len(), self.files.len());
        let visits = self.visits.entry(real.clone()).or_default();
        visits.push(id);
        let refuse = |message| Err(Fault::new(FaultKind::TooLarge, &path, message));
        let listing = if depth > limits::NESTING {
            refuse(format!("folders are nested past the limit of {} levels", limits::NESTING))
        } else if visits.len() > MOST_VISITS {
            refuse(format!("it is past the limit of {MOST_VISITS} links to one folder"))
        } else {
            list(&path, &real).map_err(|error| Fault::unreadable(&path, error))
        };
        let unlisted = listing.as_ref().err().cloned();
        let Listing { files, folders } = listing.unwrap_or_default();
        self.files.extend(files.into_iter().map(|name| (name, id)));
        let name = path.file_name().or(real.file_name()).unwrap_or_default();
        self.folders.push(Folder {
            name: Name::of(&text_of(name)),
            path,
            real,
            parent,
            children: Vec::new(),
            files: first..self.files.len(),
            all_files: first..first,
            unlisted,
        });
        for (path, real) in folders {
            let leads_back = self.ancestors(id).any(|up| self.folders[up].real.starts_with(&real));
            if !leads_back && enters(&path, depth + 1) {
                let child = self.folders.len();
                self.folders[id].children.push(child);
                self.walk(path, real, Some(id), depth + 1, enters);
            }
        }
        self.folders[id].all_files.end = self.files.len();
    }

    pub fn files(&self) -> Range<FileId> {
        0..self.files.len()
    }

    pub fn files_with<'a>(&'a self, extension: &'a str) -> impl Iterator<Item = FileId> + 'a {
        self.files().filter(move |&file| self.has_extension(file, extension))
    }

    pub fn folder_of(&self, file: FileId) -> FolderId {
        self.files[file].1
    }

    pub fn path(&self, file: FileId) -> PathBuf {
        let (name, folder) = &self.files[file];
        let folder = &self.folders[*folder].path;
        // A dataset keeps one for each image, and `join` would leave room for as much again.
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder.as_os_str(), name]);
        path
    }

    pub fn name(&self, file: FileId) -> Cow<'_, str> {
        text_of(&self.files[file].0)
    }

    /// The file's name without its last extension.
    pub fn stem(&self, file: FileId) -> Cow<'_, str> {
        text_of(Path::new(&self.files[file].0).file_stem().unwrap_or_default())
    }

    pub fn has_extension(&self, file: FileId, extension: &str) -> bool {
        has_extension(Path::new(&self.files[file].0), extension)
    }

    pub fn is_image(&self, file: FileId) -> bool {
        !split_extension(&self.name(file)).1.is_empty()
    }

    /// Every image with the key of its stem, in the order of those.
    pub(super) fn images(&self) -> &[(u128, FileId)] {
        &self.images
    }

    /// The images of this stem, in any letter case or Unicode form.
    pub fn namesakes(&self, stem: &str) -> impl Iterator<Item = FileId> + use<'_> {
        let key = stem_key(stem);
        let from = &self.images[self.images.partition_point(|image| image.0 < key)..];
        from.iter().take_while(move |image| image.0 == key).map(|image| image.1)
    }

    /// The images that a label file may be named after: `a.txt` or `a.jpg.txt` for `a.jpg`.
    pub fn images_named_like(&self, file: FileId) -> impl Iterator<Item = FileId> {
        let stem = self.stem(file);
        let inner = Some(split_extension(&stem).0).filter(|inner| *inner != stem);
        let inner = inner.map(|inner| self.namesakes(inner)).into_iter().flatten();
        self.namesakes(&stem).chain(inner).filter(move |&image| image != file)
    }

    /// `folder`, and those around it from the innermost out.
    pub fn ancestors(&self, folder: FolderId) -> impl Iterator<Item = FolderId> + Clone {
        std::iter::successors(Some(folder), |&folder| self.folders[folder].parent)
    }

    pub fn holds(&self, folder: FolderId, file: FileId) -> bool {
        self.folders[folder].all_files.contains(&file)
    }

    pub fn folder_name(&self, folder: FolderId) -> Cow<'_, str> {
        let Folder { path, real, .. } = &self.folders[folder];
        text_of(path.file_name().or(real.file_name()).unwrap_or_default())
    }

    /// The folder that `path` is, by whatever links.
    pub fn folder_at(&self, path: &Path) -> Option<FolderId> {
        let visits = self.visits.get(&path.canonicalize().ok()?)?;
        let by_that_way = visits.iter().find(|&&folder| self.folders[folder].path == path);
        by_that_way.or(visits.first()).copied()
    }

    /// The file that `path` is.
    pub fn file_at(&self, path: &Path) -> Option<FileId> {
        let mut files = self.folders[self.folder_at(&around(path))?].files.clone();
        files.find(|&file| Some(&*self.files[file].0) == path.file_name())
    }

    /// The path of `file` from `folder`, with `/` between its parts and no extension.
    pub fn id_of(&self, file: FileId, folder: FolderId) -> String {
        let between = self.ancestors(self.folder_of(file)).take_while(|&up| up != folder);
        between.fold(self.stem(file).into(), |id, up| format!("{}/{id}", self.folder_name(up)))
    }
}

pub(super) fn stem_key(stem: &str) -> u128 {
    xxh3_128(fold(stem).as_bytes())
}

#[derive(Default)]
struct Listing {
    files: Vec<Box<OsStr>>,
    /// Each with its real path.
    folders: Vec<(PathBuf, PathBuf)>,
}

fn list(folder: &Path, real: &Path) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if is_clutter(&name) {
            continue;
        }
        let target = kind.is_symlink().then(|| fs::metadata(entry.path()).ok()).flatten();
        match target.map_or(kind, |target| target.file_type()) {
            target if target.is_dir() => {
                let real = real.join(&name);
                let real = if kind.is_symlink() { real.canonicalize()? } else { real };
                listing.folders.push((entry.path(), real));
            }
            // A broken link stays, so that reading it names it.
            target if target.is_file() || target.is_symlink() => listing.files.push(name.into()),
            _ => {}
        }
    }
    listing.files.sort_unstable();
    listing.folders.sort_unstable();
    Ok(listing)
}

fn is_clutter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || ["__MACOSX", "@eaDir", "lost+found"].iter().any(|clutter| name == *clutter)
}

pub fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// The folder that holds `path`.
pub fn around(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent != Path::new("") => parent.into(),
        (Some(_), _) => ".".into(),
        (None, _) => path.join(".."),
    }
}
