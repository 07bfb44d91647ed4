//! Label files and written paths, as claims to images.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::tree::{Tree, Written};
use crate::dataset::name::{Kind, Name, Role};
use crate::dataset::pair::{Claim, ClaimGroup, Claimant, Miss, Pairing, Place, Scope};
use crate::fault::{Fault, FaultKind, quoted};
use crate::store::{self, FileId, FolderId};

pub struct Claims<'a> {
    tree: &'a Tree,
    split_names: HashSet<String>,
    groups: Vec<ClaimGroup<'a>>,
    /// By group: the folder outside the dataset that its path leads to.
    outside: HashMap<usize, PathBuf>,
    /// The group of each folder that a file writes for a scope.
    known: HashMap<(FileId, usize, &'a str), usize>,
    claims: Vec<Claim<'a>>,
}

impl<'a> Claims<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let split_names = tree.split_names();
        let (groups, outside, known, claims) = Default::default();
        Self { tree, split_names, groups, outside, known, claims }
    }

    /// Starts on the label files in `folder`, which a layout reaches by the path of `root`. Only the
    /// folders below that must agree with an image's. With `is_declared`, the layout has paired
    /// `root` with its images, so `labels/train` may go with `images/val`.
    pub fn start_folder(
        &mut self,
        folder: FolderId,
        root: FolderId,
        is_declared: bool,
        scope: &'a Scope,
    ) {
        let (tree, places) = (self.tree, &self.tree.images.places);
        // `my_labels` may go with `shots`.
        let outermost = tree.ancestors(folder).take_while(|&up| up != tree.home).last();
        let is_free = outermost.is_some_and(|up| {
            tree.names[up].kind() == Some(Kind::Labels) && !tree.names[up].is_plain()
        });
        let free = places[root].folders.len().max(is_free.into());
        let split = if is_declared && places[root].split != 0 { 0 } else { places[folder].split };
        let (place, firm_folders) = (
            Place { split, ..places[folder].clone() },
            places[folder].folders.len().saturating_sub(free),
        );
        self.groups.push(ClaimGroup {
            by: Claimant::LabelFile,
            scope,
            place,
            firm_folders,
            split,
            folder,
            declared: Some(folder),
        });
    }

    /// A label file of the latest folder wants the image of its stem, without `suffix`.
    pub fn add_label_file(&mut self, file: FileId, suffix: &str, hint: &'a str) {
        let stem = self.tree.stem(file);
        let name = stem
            .strip_suffix(suffix)
            .filter(|_| !suffix.is_empty())
            .map(String::from)
            .map_or(stem, Into::into);
        self.claims.push(Claim { group: self.groups.len() - 1, name, hint });
    }

    /// A document or a list for the split `split` names an image.
    pub fn add_path(&mut self, by: Claimant, split: &str, scope: &'a Scope, path: &'a str) {
        let (Claimant::Document(file) | Claimant::List(file)) = by else { return };
        let (folders, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |last| last + 1));
        let group = *self
            .known
            .entry((file, std::ptr::from_ref(scope).addr(), folders))
            .or_insert_with(|| {
                let (tree, written, folder) =
                    (self.tree, Written::of(folders), self.tree.folder_of(file));
                let starts = [folder, tree.home]
                    .map(|start| &tree.folders[tree.given_images.unwrap_or(start)].path);
                let mut paths = starts.iter().map(|start| start.join(folders.replace('\\', "/")));
                let real = paths
                    .find(|path| !folders.is_empty() && tree.store.is(store::Kind::Folder, path));
                let declared = real.as_deref().and_then(|path| tree.folder_at(path));
                self.outside.extend(
                    real.filter(|_| declared.is_none() && tree.given_images.is_none())
                        .map(|real| (self.groups.len(), real)),
                );
                let declared = declared.filter(|&own| {
                    tree.given_images.is_none_or(|images| tree.is_within(own, images))
                });
                let place = written.place(&self.split_names);
                let split = if place.split == 0 {
                    Name::of(split).role.map_or(0, Role::bits)
                } else {
                    place.split
                };
                let firm_folders = if written.is_foreign { 0 } else { place.folders.len() };
                self.groups.push(ClaimGroup {
                    by,
                    scope,
                    place,
                    firm_folders,
                    split,
                    folder,
                    declared,
                });
                self.groups.len() - 1
            });
        self.claims.push(Claim { group, name: name.into(), hint: "" });
    }

    /// The image of each claim. `is_preferred` settles a choice between images that fit equally.
    pub fn pair(
        self,
        is_photo: &[bool],
        is_preferred: impl Fn(FileId) -> bool + Sync,
    ) -> Vec<Result<FileId, Miss>> {
        let Self { tree, groups, outside, claims, .. } = &self;
        let mut paired = Pairing {
            listing: tree,
            images: &tree.images,
            is_photo,
            is_preferred: &is_preferred,
            groups,
        }
        .pair(claims);
        // An image of another length cannot be a copy of the file that the path leads to.
        let length = |path: &Path| Some(tree.store.blob(path).open(path, u64::MAX).ok()?.length);
        for (claim, found) in claims.iter().zip(&mut paired) {
            if let (Some(folder), Ok(image)) = (outside.get(&claim.group), *found)
                && length(&folder.join(&*claim.name))
                    .is_some_and(|own| Some(own) != length(&tree.path(image)))
            {
                *found = Err(Miss::Outside);
            }
        }
        paired
    }
}

impl Miss {
    /// The fault of `file`, which wants the image `name`.
    pub fn fault(self, tree: &Tree, name: &str, file: &Path) -> Fault {
        use FaultKind::{AmbiguousImage, MissingImage};
        let (name, path) = (quoted(name), |image| tree.listing.path(image).display().to_string());
        let images = tree.folders[tree.given_images.unwrap_or(tree.home)].path.display();
        let (kind, message) = match self {
            Self::Absent => (
                MissingImage,
                format!("no image {name} in {images} (--images names another folder)"),
            ),
            Self::Outside => (
                MissingImage,
                format!("{name} is outside {images} (--images names another folder)"),
            ),
            Self::Several(first, second) => {
                (AmbiguousImage, format!("{name} may be {} or {}", path(first), path(second)))
            }
            Self::Taken(image) => (
                MissingImage,
                format!("no image {name}: {} belongs to another annotation", path(image)),
            ),
            Self::Disputed(image, _) => (
                AmbiguousImage,
                format!("only {} fits {name}, and another annotation claims it too", path(image)),
            ),
        };
        Fault::new(kind, file, message)
    }
}
