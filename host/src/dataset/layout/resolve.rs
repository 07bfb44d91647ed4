//! Between the paths of a layout and the files of a tree.

use std::collections::HashSet;
use std::path::Path;

use super::folders::Folders;
use super::tree::{Given, Tree};
use super::{Layout, Paths};
use crate::dataset::formats::Format;
use crate::dataset::pair::Scope;
use crate::fault::{DatasetError, Fault, FaultKind, printable, quoted};
use crate::store::{FileId, FolderId, Kind, Target, around, has_extension, is_archive, text_of};

/// Why a path is not in the tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    Absent,
    Outside,
}

/// A split of a layout, as files.
pub struct SplitFiles<'a> {
    pub name: &'a str,
    pub declared: &'a super::Split,
    pub images: Vec<Target>,
    pub labels: Vec<Target>,
    pub list: Vec<Target>,
    pub image_scope: Scope,
    pub label_scope: Scope,
    /// The fault of its first path that leads nowhere.
    pub fault: Option<Fault>,
    /// Whether nothing of it is here.
    pub is_absent: bool,
}

impl Tree {
    /// The splits of `layout`, which the file `source` has declared.
    pub fn resolve<'a>(
        &self,
        layout: &'a Layout,
        needs_keypoints: bool,
        source: &Path,
    ) -> Vec<SplitFiles<'a>> {
        let takes_keypoints =
            needs_keypoints && layout.splits.values().any(|split| split.keypoints.is_some());
        let splits =
            layout.splits.iter().filter(|(_, split)| !takes_keypoints || split.keypoints.is_some());
        let resolve = |(name, declared): (&'a String, &'a super::Split)| {
            let labels = if takes_keypoints { &declared.keypoints } else { &declared.labels }
                .as_ref()
                .unwrap_or(&declared.images);
            let (mut fault, mut is_absent) = (None, false);
            let [list, images, labels] =
                [declared.list.as_ref(), Some(&declared.images), Some(labels)].map(|paths| {
                    let found: Vec<_> = paths
                        .iter()
                        .flat_map(|paths| &paths.0)
                        .map(|path| (path, self.target(path)))
                        .collect();
                    is_absent |= !found.is_empty()
                        && found.iter().all(|(_, target)| *target == Err(Missing::Absent));
                    let first = found.iter().find_map(|(path, target)| {
                        Some(missing(name, path, target.err()?, source))
                    });
                    fault = fault.take().or(first);
                    found.into_iter().flat_map(|(_, target)| target).collect::<Vec<_>>()
                });
            let [image_scope, label_scope] =
                [&images, &labels].map(|targets| Scope::new(self, targets.iter().copied()));
            SplitFiles {
                name,
                declared,
                images,
                labels,
                list,
                image_scope,
                label_scope,
                fault,
                is_absent,
            }
        };
        splits.map(resolve).collect()
    }

    /// The file at `path`, which `source` gives for `key`.
    pub fn resolve_file(&self, key: &str, path: &str, source: &Path) -> Result<FileId, Fault> {
        match self.target(path) {
            Ok(Target::File(file)) => Ok(file),
            other => Err(missing(key, path, other.err().unwrap_or(Missing::Absent), source)),
        }
    }

    pub(super) fn target(&self, path: &str) -> Result<Target, Missing> {
        let flat = path.strip_suffix("/*").or((path == "*").then_some(""));
        let whole = self.folders[self.home].path.join(flat.unwrap_or(path));
        let is_listed =
            |target: &Target| matches!(target, Target::Folder(_)) || !is_archive(&whole);
        match self
            .descend(self.home, flat.unwrap_or(path))
            .filter(is_listed)
            .or_else(|| self.at(&whole))
        {
            Some(Target::Folder(folder)) if flat.is_some() => Ok(Target::FilesIn(folder)),
            Some(target) => Ok(target),
            None if path.starts_with('/') || path.contains("..") => {
                Err(self.store.kind(&whole).map_or(Missing::Absent, |_| Missing::Outside))
            }
            None => Err(Missing::Absent),
        }
    }

    /// The label files of `splits`. A document that is named counts, whatever it looks like.
    pub fn labels_of(&self, format: Format, suffix: &str, splits: &[SplitFiles]) -> Vec<FileId> {
        let scope = |targets: fn(&SplitFiles) -> Vec<Target>| {
            Scope::new(self, splits.iter().flat_map(targets))
        };
        let (labels, images) =
            (scope(|split| split.labels.clone()), scope(|split| split.images.clone()));
        let named = splits
            .iter()
            .flat_map(|split| &split.labels)
            .filter_map(|own| if let Target::File(file) = own { Some(*file) } else { None });
        let named: HashSet<_> = named.filter(|_| format.has_documents()).collect();
        let candidates = labels.files().filter(|file| !named.contains(file));
        let is_apart =
            |file| self.is_among_labels(file) || labels.root_of(file) > images.root_of(file);
        let mut files = self.label_files(format, suffix, candidates, is_apart);
        files.extend(named);
        files.sort_unstable();
        files
    }

    /// The image that a label file declares, by a path from its own folder.
    pub fn declared_image(&self, file: FileId, path: &str) -> Option<FileId> {
        let path = path.replace('\\', "/");
        let from_root = || {
            Path::new(&path)
                .is_absolute()
                .then(|| self.at(&around(&self.listing.path(file)).join(&path)))?
        };
        match self.descend(self.folder_of(file), &path).or_else(from_root)? {
            Target::File(image) if self.is_image(image) && self.may_be_image(image) => Some(image),
            _ => None,
        }
    }

    /// The path of `target` in a layout: from the dataset's folder, or whole if it is elsewhere.
    pub(super) fn path_to(&self, target: Target) -> String {
        let folder = self.folder_for(target);
        let start =
            match self.ancestors(self.home).enumerate().find(|&(_, up)| self.is_within(folder, up))
            {
                Some((steps, up)) => "../".repeat(steps) + &self.way_down(up, folder),
                None => format!("{}/", text_of(&self.folders[folder].real)),
            };
        match target {
            Target::Folder(_) => start.strip_suffix('/').unwrap_or(".").into(),
            Target::FilesIn(_) => start + "*",
            Target::File(file) => start + &self.name(file),
        }
    }

    pub(super) fn paths_to(&self, files: &[FileId]) -> Paths {
        Paths(files.iter().map(|&file| self.path_to(Target::File(file))).collect())
    }

    /// Few paths that hold the folders in `wanted`, and no others of `all`.
    pub(super) fn paths_of(&self, wanted: &Folders, all: &Folders) -> Paths {
        let mixed: HashSet<_> =
            all.difference(wanted).flat_map(|&other| self.ancestors(other)).collect();
        let common = self.around_all(
            wanted.iter().copied().filter(|&folder| self.positions[folder].top.is_none()),
        );
        let widest = |&folder: &FolderId| {
            let limit = self.positions[folder].top.or(common).unwrap_or(folder);
            let way = self.ancestors(folder).take_while(|&up| up >= limit && !mixed.contains(&up));
            way.last().map_or(Target::FilesIn(folder), Target::Folder)
        };
        let mut targets: Vec<_> = wanted.iter().map(widest).collect();
        targets.sort_by_key(|&target| self.folder_for(target));
        targets.dedup_by(|inner, outer| matches!(*outer, Target::Folder(outer) if self.is_within(self.folder_for(*inner), outer)));
        Paths(targets.into_iter().map(|target| self.path_to(target)).collect())
    }

    /// `layout` as the text of a file in the dataset's folder, or beside its archive.
    pub fn print(&self, layout: &Layout) -> String {
        let (root, mut path) = (&self.folders[0].path, self.way_down(0, self.home));
        if let Some(archive) = self.store.archive_around(root) {
            path.insert_str(
                0,
                &format!(
                    "{}/",
                    text_of(root.strip_prefix(archive.parent().unwrap_or(archive)).unwrap_or(root))
                ),
            );
        }
        let is_beside = self.given == Given::Root
            || around(&self.path) == *root && !self.store.is(Kind::Folder, &self.path);
        let note = format!("# Save this in {}\n", printable(&root.to_string_lossy()));
        let note = if is_beside || self.store.archive_around(root).is_some() {
            String::new()
        } else {
            note
        };
        note + &layout.print(path.trim_end_matches('/'))
    }

    pub(super) fn ambiguous(
        &self,
        message: String,
        layouts: impl IntoIterator<Item = Layout>,
    ) -> DatasetError {
        DatasetError::Ambiguous {
            message,
            layouts: layouts.into_iter().map(|layout| self.print(&layout)).collect(),
        }
    }
}

fn missing(key: &str, path: &str, cause: Missing, source: &Path) -> Fault {
    let why = match cause {
        Missing::Absent if has_extension(source, "toml") => {
            "not there (a path has `/` between its parts, and its only pattern is `/*` at its end)"
        }
        Missing::Absent => {
            "not in the dataset's folder: correct it, since a namesake does not count (--images names another folder)"
        }
        Missing::Outside => {
            "outside the dataset's folder: give this file as the dataset to follow it"
        }
    };
    Fault::new(FaultKind::Layout, source, format!("{key} is {}, which is {why}", quoted(path)))
}
