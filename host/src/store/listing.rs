//! Every file under some folders, listed once. It does not change when the disk does.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Blob, File, Item, Kind, Store, around, limits, name_of_bytes, read_all, text_of};
use crate::fault::{Fault, FaultKind};

/// How many links to one folder are followed. Links to folders of links would multiply for ever.
const MOST_VISITS: usize = 8;

pub(crate) type FolderId = usize;
pub(crate) type FileId = usize;

/// What a path stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Target {
    /// The files in a folder, at any depth.
    Folder(FolderId),
    /// Those that lie in the folder itself.
    FilesIn(FolderId),
    File(FileId),
}

/// Folders and files in the order of their names, each folder's files before its folders. Folder 0
/// is the first root.
pub(crate) struct Listing {
    pub store: Arc<Store>,
    pub folders: Vec<Folder>,
    files: Vec<Listed>,
    /// The files whose names are not UTF-8.
    not_utf8: Vec<FileId>,
    /// The folders that each real path was reached as.
    visits: HashMap<PathBuf, Vec<FolderId>>,
}

pub(crate) struct Folder {
    pub path: PathBuf,
    /// The path with every link resolved.
    pub real: PathBuf,
    pub parent: Option<FolderId>,
    pub children: Vec<FolderId>,
    /// The files in it, and those at any depth.
    pub files: Range<FileId>,
    pub all_files: Range<FileId>,
    /// Why its content is unknown.
    pub unlisted: Option<Fault>,
}

struct Listed {
    name: Box<OsStr>,
    folder: FolderId,
    /// The hash of its content, once it has been read as labels.
    digest: AtomicU64,
}

/// A folder that was read, before it has its number.
struct Visit {
    path: PathBuf,
    real: PathBuf,
    parent: Option<usize>,
    names: Vec<Box<OsStr>>,
    children: Vec<usize>,
    unlisted: Option<Fault>,
}

impl Visit {
    fn new(path: PathBuf, real: PathBuf, parent: Option<usize>) -> Self {
        Self { path, real, parent, names: Vec::new(), children: Vec::new(), unlisted: None }
    }
}

impl Listing {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            folders: Vec::new(),
            files: Vec::new(),
            not_utf8: Vec::new(),
            visits: HashMap::default(),
        }
    }

    /// Adds `root` and the folders under it that `enters` lets in, given how deep each is.
    pub fn add(
        &mut self,
        root: &Path,
        enters: impl Fn(&Path, usize) -> bool,
    ) -> Result<FolderId, Fault> {
        let store = &*self.store;
        let real = store.real(root).map_err(|error| Fault::unreadable(root, error))?;
        let (mut visits, mut counts) =
            (vec![Visit::new(root.into(), real, None)], HashMap::default());
        let mut level = 0..1;
        // A whole level is read at once, because slow storage takes as long for one folder.
        for depth in 1.. {
            let listed = read_all(&visits[level.clone()], |visit| store.list(&visit.path));
            for (at, items) in level.clone().zip(listed) {
                let count =
                    counts.entry(visits[at].real.clone()).and_modify(|own| *own += 1).or_insert(1);
                let refuse =
                    |message| Err(Fault::new(FaultKind::TooLarge, &visits[at].path, message));
                let items = if depth > limits::NESTING + 1 {
                    refuse(format!(
                        "folders are nested past the limit of {} levels",
                        limits::NESTING
                    ))
                } else if *count > MOST_VISITS {
                    refuse(format!("it is past the limit of {MOST_VISITS} links to one folder"))
                } else {
                    items.map_err(|error| Fault::unreadable(&visits[at].path, error))
                };
                visits[at].unlisted = items.as_ref().err().cloned();
                for Item { name, kind, is_link } in items.unwrap_or_default() {
                    if kind == Kind::File {
                        visits[at].names.push(name.into());
                        continue;
                    }
                    let (path, real) = (visits[at].path.join(&name), visits[at].real.join(&name));
                    let real = if is_link { store.real(&path).unwrap_or(real) } else { real };
                    let mut way = std::iter::successors(Some(at), |&up| visits[up].parent);
                    if !way.any(|up| visits[up].real.starts_with(&real)) && enters(&path, depth) {
                        let child = visits.len();
                        visits[at].children.push(child);
                        visits.push(Visit::new(path, real, Some(at)));
                    }
                }
            }
            level = level.end..visits.len();
            if level.is_empty() {
                break;
            }
        }
        visits[0].unlisted.clone().map_or(Ok(()), Err)?;
        Ok(self.number(&mut visits, 0, None))
    }

    /// Adds the visit `at` and those under it as folders.
    fn number(&mut self, visits: &mut [Visit], at: usize, parent: Option<FolderId>) -> FolderId {
        let empty = Visit::new(PathBuf::new(), PathBuf::new(), None);
        let Visit { path, real, names, children, unlisted, .. } =
            std::mem::replace(&mut visits[at], empty);
        let (id, first) = (self.folders.len(), self.files.len());
        self.files.extend(names.into_iter().map(|name| Listed {
            name,
            folder: id,
            digest: 0.into(),
        }));
        self.visits.entry(real.clone()).or_default().push(id);
        let files = first..self.files.len();
        self.not_utf8
            .extend(files.clone().filter(|&file| self.files[file].name.to_str().is_none()));
        self.folders.push(Folder {
            path,
            real,
            parent,
            children: Vec::new(),
            all_files: files.clone(),
            files,
            unlisted,
        });
        self.folders[id].children =
            children.iter().map(|&child| self.number(visits, child, Some(id))).collect();
        self.folders[id].all_files.end = self.files.len();
        id
    }

    /// What `path` is. If it is not in the listing yet, it is added.
    pub fn include(&mut self, path: &Path) -> Result<Target, Fault> {
        self.store.mount(path)?;
        let unreadable = |error| Fault::unreadable(path, error);
        // A root may have been listed without the folders in it.
        let is_whole = |target: &Target| !matches!(*target, Target::Folder(own) if self.folders[own].parent.is_none() && self.folders[own].children.is_empty());
        if let Some(known) = self.at(path).filter(is_whole) {
            return Ok(known);
        } else if self.store.kind(path).map_err(unreadable)? == Kind::Folder {
            return self.add(path, |_, _| true).map(Target::Folder);
        }
        let real = self.store.real(&around(path)).map_err(unreadable)?;
        let names = path.file_name().map(Box::from).into_iter().collect();
        self.number(&mut [Visit { names, ..Visit::new(around(path), real, None) }], 0, None);
        Ok(Target::File(self.files.len() - 1))
    }

    /// What `path` is, by whatever links.
    pub fn at(&self, path: &Path) -> Option<Target> {
        let visits = |path: &Path| self.visits.get(&self.store.real(path).ok()?);
        if let Some(visits) = visits(path) {
            let by_that_way = visits.iter().rfind(|&&folder| self.folders[folder].path == path);
            return by_that_way.or(visits.last()).copied().map(Target::Folder);
        }
        // An archive that has been opened is a folder, and no longer a file.
        let name =
            text_of(path.file_name().filter(|_| self.store.archive_around(path) != Some(path))?);
        visits(&around(path))?.iter().find_map(|&folder| self.child(folder, &name))
    }

    pub fn folder_at(&self, path: &Path) -> Option<FolderId> {
        if let Target::Folder(folder) = self.at(path)? { Some(folder) } else { None }
    }

    /// What `path`, which has `/` between its parts, leads to from `folder` within the listing.
    pub fn descend(&self, folder: FolderId, path: &str) -> Option<Target> {
        let step = |at, part| match (at, part) {
            (Target::Folder(_), "" | ".") => Some(at),
            (Target::Folder(folder), "..") => self.folders[folder].parent.map(Target::Folder),
            (Target::Folder(folder), name) => self.child(folder, name),
            _ => None,
        };
        path.split('/').try_fold(Target::Folder(folder), step).filter(|_| !path.starts_with('/'))
    }

    fn child(&self, folder: FolderId, name: &str) -> Option<Target> {
        let Folder { children, files, .. } = &self.folders[folder];
        let by_order =
            self.files[files.clone()].binary_search_by(|own| (*own.name).cmp(name.as_ref()));
        // A name that is not UTF-8 is spelt out, and then is out of order.
        let by_text = || {
            self.not_utf8
                .iter()
                .copied()
                .find(|&file| files.contains(&file) && self.name(file) == name)
        };
        let inner = || children.iter().copied().find(|&child| self.folder_name(child) == name);
        let file = by_order.ok().map(|at| Target::File(files.start + at));
        file.or_else(|| inner().map(Target::Folder)).or_else(|| by_text().map(Target::File))
    }

    pub fn files(&self) -> Range<FileId> {
        0..self.files.len()
    }

    pub fn files_of(&self, target: Target) -> Range<FileId> {
        match target {
            Target::Folder(folder) => self.folders[folder].all_files.clone(),
            Target::FilesIn(folder) => self.folders[folder].files.clone(),
            Target::File(file) => file..file + 1,
        }
    }

    /// The folder that `target` is, or that it lies in.
    pub fn folder_for(&self, target: Target) -> FolderId {
        match target {
            Target::Folder(folder) | Target::FilesIn(folder) => folder,
            Target::File(file) => self.folder_of(file),
        }
    }

    pub fn folder_of(&self, file: FileId) -> FolderId {
        self.files[file].folder
    }

    pub fn path(&self, file: FileId) -> PathBuf {
        let Listed { name, folder, .. } = &self.files[file];
        let folder = &self.folders[*folder].path;
        // A dataset keeps one for each image, and `join` would leave room for as much again.
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder.as_os_str(), name]);
        path
    }

    /// An image's path, and where its bytes are.
    pub fn image(&self, file: FileId) -> (PathBuf, Blob) {
        let path = self.path(file);
        let blob = self.store.blob(&path);
        (path, blob)
    }

    /// A file of labels. Reading it fails if it has changed since it was first read.
    pub fn file(&self, file: FileId) -> File<'_> {
        let (path, blob) = self.image(file);
        File::new(path.into(), blob, Some(&self.files[file].digest))
    }

    /// The files that have been read as labels.
    pub fn read_files(&self) -> impl Iterator<Item = FileId> {
        self.files().filter(|&file| self.files[file].digest.load(Relaxed) != 0)
    }

    pub fn name(&self, file: FileId) -> Cow<'_, str> {
        text_of(&self.files[file].name)
    }

    /// The file's name without its last extension.
    pub fn stem(&self, file: FileId) -> Cow<'_, str> {
        text_of(Path::new(&self.files[file].name).file_stem().unwrap_or_default())
    }

    pub fn has_extension(&self, file: FileId, extension: &str) -> bool {
        super::has_extension(Path::new(&self.files[file].name), extension)
    }

    pub fn folder_name(&self, folder: FolderId) -> Cow<'_, str> {
        let Folder { path, real, .. } = &self.folders[folder];
        text_of(path.file_name().or(real.file_name()).unwrap_or_default())
    }

    /// `folder`, and those around it from the innermost out.
    pub fn ancestors(&self, folder: FolderId) -> impl Iterator<Item = FolderId> + Clone {
        std::iter::successors(Some(folder), |&folder| self.folders[folder].parent)
    }

    pub fn holds(&self, folder: FolderId, file: FileId) -> bool {
        self.folders[folder].all_files.contains(&file)
    }

    /// Whether `inner` is `outer` or lies in it.
    pub fn is_within(&self, inner: FolderId, outer: FolderId) -> bool {
        self.ancestors(inner).any(|up| up == outer)
    }

    /// Whether two entries are one file, reached by two links to its folder.
    pub fn are_one(&self, first: FileId, second: FileId) -> bool {
        let real = |file| (&self.folders[self.folder_of(file)].real, &self.files[file].name);
        real(first) == real(second)
    }

    /// The names of the folders from below `outer` down to `inner`, each with a `/` after it.
    pub fn way_down(&self, outer: FolderId, inner: FolderId) -> String {
        let between = self.ancestors(inner).take_while(|&up| up != outer);
        between.fold(String::new(), |way, up| format!("{}/{way}", self.folder_name(up)))
    }
}

/// A listing as it is pickled: for each folder its path, its real path, its parent, and the names
/// and digests of its files.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredListing(Vec<StoredFolder>);

type StoredFolder = (ByteBuf, ByteBuf, Option<FolderId>, Vec<(ByteBuf, u64)>);

impl StoredListing {
    pub fn of(listing: &Listing) -> Self {
        let bytes = |name: &OsStr| ByteBuf::from(name.as_encoded_bytes());
        let file = |own: &Listed| (bytes(&own.name), own.digest.load(Relaxed));
        let folder = |Folder { path, real, parent, files, .. }: &Folder| {
            let files = listing.files[files.clone()].iter().map(file).collect();
            (bytes(path.as_os_str()), bytes(real.as_os_str()), *parent, files)
        };
        Self(listing.folders.iter().map(folder).collect())
    }

    pub fn restore(self, store: Arc<Store>) -> Listing {
        let (mut visits, mut digests) = (Vec::<Visit>::new(), Vec::new());
        for (at, (path, real, parent, files)) in self.0.into_iter().enumerate() {
            let mut visit =
                Visit::new(name_of_bytes(&path).into(), name_of_bytes(&real).into(), parent);
            for (name, digest) in files {
                visit.names.push(name_of_bytes(&name).into());
                digests.push(digest);
            }
            match parent.and_then(|parent| visits.get_mut(parent)) {
                Some(parent) => parent.children.push(at),
                // An archive that is gone is named when a file of it is read.
                None => drop(store.mount(&visit.path)),
            }
            visits.push(visit);
        }
        let roots: Vec<_> = (0..visits.len()).filter(|&at| visits[at].parent.is_none()).collect();
        let mut listing = Listing::new(store);
        roots.into_iter().for_each(|root| _ = listing.number(&mut visits, root, None));
        listing
            .files
            .iter_mut()
            .zip(digests)
            .for_each(|(file, digest)| file.digest = digest.into());
        listing
    }
}
