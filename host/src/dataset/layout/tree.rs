//! A dataset's folders, and what the name of each says that it is for.

use std::collections::HashSet;
use std::ops::Deref;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::dataset::name::{Kind, Name, Role, split_extension};
use crate::dataset::pair::{self, Images, Place};
use crate::dataset::syntax::text::fold;
use crate::store::{FileId, FolderId, Listing, text_of};

/// What follows the stem of a photo in that of its mask.
pub(super) const MASK_SUFFIXES: [&str; 3] = ["_mask", "-mask", ".mask"];

/// What the user's path pointed at.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Given {
    Root,
    /// The folder of one split.
    Split(FolderId),
    /// A folder of labels.
    Labels(FolderId),
    /// A file of labels.
    Document(FileId),
    /// A `.yaml` or a layout.
    Description(FileId),
}

/// A folder as a part of the dataset.
#[derive(Clone, Default)]
pub(super) struct Position {
    /// The outermost folder on the way here that is named for a split.
    pub split: Option<FolderId>,
    /// The innermost one that is named for a split or a kind of file. Ids start from it.
    pub top: Option<FolderId>,
    /// Whether the way here from the dataset's own folder starts with such a one.
    pub is_in_layout: bool,
}

impl Position {
    /// Whether it is in another dataset that lies inside this one, such as a backup.
    pub fn is_nested(&self) -> bool {
        self.top.is_some() && !self.is_in_layout
    }
}

pub(crate) struct Tree {
    pub listing: Listing,
    /// The path that the user gave.
    pub path: PathBuf,
    pub given: Given,
    /// The folder of `--images`.
    pub given_images: Option<FolderId>,
    /// The dataset's own folder, inside any that wrap it.
    pub home: FolderId,
    pub images: Images,
    /// By folder.
    pub(super) names: Vec<Name>,
    pub(super) positions: Vec<Position>,
}

impl Deref for Tree {
    type Target = Listing;

    fn deref(&self) -> &Listing {
        &self.listing
    }
}

impl Tree {
    pub fn new(
        listing: Listing,
        path: PathBuf,
        given: Given,
        given_images: Option<FolderId>,
        home: FolderId,
    ) -> Self {
        let names = (0..listing.folders.len())
            .map(|folder| Name::of(&listing.folder_name(folder)))
            .collect();
        let (images, positions) = Default::default();
        let mut tree = Self { listing, path, given, given_images, home, images, names, positions };
        tree.set_home(home);
        tree
    }

    pub(super) fn set_home(&mut self, home: FolderId) {
        let (is_split, mut all) = (self.split_folders(), Vec::<(Position, Place)>::new());
        for (id, (folder, name)) in self.folders.iter().zip(&self.names).enumerate() {
            let (mut position, mut place) = <(Position, Place)>::default();
            match folder.parent {
                _ if id == home || id == 0 => {}
                _ if Some(id) == self.given_images => {
                    (position.top, position.is_in_layout) = (Some(id), true)
                }
                // Roots that lie side by side, as `images` and `labels` do, share their place.
                None => {
                    let outer = folder.real.parent().filter(|_| name.kind().is_some());
                    place.folders.push(text_of(outer.unwrap_or(&folder.real)).into());
                    position.top = Some(id);
                }
                Some(parent) => {
                    (position, place) = all[parent].clone();
                    let is_split = is_split[id] && position.split.is_none();
                    enter(&mut place, name, &self.folder_name(id), is_split);
                    position.split = position.split.or(is_split.then_some(id));
                    position.top =
                        (is_split || self.is_for_a_kind(id)).then_some(id).or(position.top);
                    position.is_in_layout |=
                        parent == home && (position.top.is_some() || self.year_of(id).is_some());
                }
            }
            place.is_for_photos =
                self.kind_at(id).map_or(place.split != 0, |kind| kind == Kind::Images);
            all.push((position, place));
        }
        let (positions, places) = all.into_iter().unzip();
        (self.home, self.positions, self.images) =
            (home, positions, Images::new(&self.listing, places));
    }

    pub(super) fn position(&self, file: FileId) -> &Position {
        &self.positions[self.folder_of(file)]
    }

    /// The name of the split whose folder `folder` is in.
    pub(super) fn split_at(&self, folder: FolderId) -> Option<&Name> {
        self.positions[folder].split.map(|split| &self.names[split])
    }

    /// The names of the splits' folders, without letter case.
    pub(super) fn split_names(&self) -> HashSet<String> {
        self.positions.iter().filter_map(|own| Some(fold(&self.folder_name(own.split?)))).collect()
    }

    /// Whether the folder's name says nothing but what kind of file is in it.
    pub(super) fn is_for_a_kind(&self, folder: FolderId) -> bool {
        self.names[folder].role.is_none() && self.names[folder].is_plain()
    }

    /// What the innermost folder that says so holds, from `folder` out to below its root.
    pub(super) fn kind_at(&self, folder: FolderId) -> Option<Kind> {
        let mut below_root = self.ancestors(folder).filter(|&up| self.folders[up].parent.is_some());
        below_root.find_map(|up| self.names[up].kind())
    }

    /// The year of a folder in a `VOCdevkit`.
    pub(super) fn year_of(&self, folder: FolderId) -> Option<u16> {
        self.folder_name(folder).strip_prefix("VOC")?.parse().ok()
    }

    /// Which folders are splits. `train` is one, and `train_station` only beside another split.
    pub(super) fn split_folders(&self) -> Vec<bool> {
        let mut is_split = vec![false; self.folders.len()];
        for parent in &self.folders {
            let is_filled = |&&child: &&FolderId| {
                !self.folders[child].all_files.is_empty() || self.folders[child].unlisted.is_some()
            };
            let filled =
                || parent.children.iter().filter(is_filled).map(|&child| &self.names[child]);
            let roles: HashSet<_> = filled().filter_map(|name| name.role).collect();
            let has_others = filled().any(|name| name.role.is_none() && name.kind().is_none());
            for &child in &parent.children {
                let name = &self.names[child];
                let has_rival = roles.iter().any(|&role| Some(role) != name.role);
                is_split[child] = name.role.is_some()
                    && (name.is_plain() || has_rival || !has_others && !name.is_doubtful)
                    && (name.is_plain() && has_rival || !self.has_splits_of_its_own(child));
            }
        }
        is_split
    }

    /// Whether `folder` is a whole dataset, though it may be called `test`.
    pub(super) fn has_splits_of_its_own(&self, folder: FolderId) -> bool {
        let is_other = |name: &Name| {
            name.bare_role().is_some_and(|role| Some(role) != self.names[folder].role)
        };
        let below = |folder: FolderId| self.folders[folder].children.iter().copied();
        let near = || below(folder).chain(below(folder).flat_map(below));
        let mut files = near().chain([folder]).flat_map(|near| self.folders[near].files.clone());
        near().any(|near| is_other(&self.names[near]))
            || files.any(|file| {
                // Few label files start like a split's name, and there may be millions of them.
                let name = self.name(file);
                let starts = |start: &&str| {
                    name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
                };
                ["train", "val", "test", "instances"].iter().any(starts)
                    && !self.is_image(file)
                    && is_other(&Name::of(&self.stem(file)))
            })
    }

    pub fn is_image(&self, file: FileId) -> bool {
        pair::is_image(self, file)
    }

    /// Whether `file` is named as the mask of another image, as `a_mask.png` is.
    pub fn is_mask_by_name(&self, file: FileId) -> bool {
        let stem = self.stem(file);
        let mut photos = MASK_SUFFIXES.iter().filter_map(|suffix| stem.strip_suffix(suffix));
        photos.any(|photo| !self.images.namesakes(photo).is_empty())
            && self.has_extension(file, "png")
    }

    /// The images that a label file may be named after: `a.txt` or `a.jpg.txt` for `a.jpg`.
    pub fn images_named_like(&self, file: FileId) -> impl Iterator<Item = FileId> {
        let stem = self.stem(file);
        let inner = Some(split_extension(&stem).0).filter(|inner| *inner != stem);
        let inner = inner.map_or(&[][..], |inner| self.images.namesakes(inner));
        self.images
            .namesakes(&stem)
            .iter()
            .chain(inner)
            .map(|image| image.1)
            .filter(move |&image| image != file)
    }

    pub fn has_image_named_like(&self, file: FileId) -> bool {
        self.images_named_like(file).next().is_some()
    }

    /// Whether any image has the last part of `path` for its name or stem.
    pub fn knows(&self, path: &str) -> bool {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let has = |stem| self.images.namesakes(stem).iter().any(|image| self.may_be_image(image.1));
        has(name) || has(split_extension(name).0)
    }

    /// Whether `file` is the dataset's own, and not just something beside it.
    fn is_at_home(&self, file: FileId) -> bool {
        self.holds(self.home, file)
            || !self.holds(0, file)
                && self.given_images.is_none_or(|images| !self.holds(images, file))
    }

    /// Whether `file` lies where the dataset's images may.
    pub(super) fn may_be_image(&self, file: FileId) -> bool {
        self.given_images.map_or_else(|| self.is_at_home(file), |images| self.holds(images, file))
    }

    /// Whether `file` lies where the dataset's labels may.
    pub(super) fn may_be_label(&self, file: FileId) -> bool {
        if let Given::Labels(labels) = self.given {
            self.holds(labels, file)
        } else {
            self.is_at_home(file)
        }
    }

    /// Whether `file` lies in a folder for labels.
    pub(super) fn is_among_labels(&self, file: FileId) -> bool {
        match self.given {
            Given::Labels(labels) => self.holds(labels, file),
            _ => self.kind_at(self.folder_of(file)) == Some(Kind::Labels),
        }
    }

    /// The innermost folder that holds all of `folders`.
    pub fn around_all(&self, folders: impl Iterator<Item = FolderId> + Clone) -> Option<FolderId> {
        let (first, last) = (folders.clone().min()?, folders.max()?);
        self.ancestors(first).find(|&up| self.is_within(last, up))
    }

    /// An image's path without its extension, from the folder of its split or kind, or else from
    /// `common`. Among images with no labels, it is from the root unless all are in splits.
    pub fn id_of(&self, image: FileId, common: Option<FolderId>, is_from_root: bool) -> String {
        let root = is_from_root.then(|| self.given_images.unwrap_or(self.home));
        let top = root.or(self.position(image).top).or(common).unwrap_or(self.home);
        self.way_down(top, self.folder_of(image)) + &self.stem(image)
    }
}

/// Changes the `place` of a folder to that of a folder in it, which is called `text`.
fn enter(place: &mut Place, name: &Name, text: &str, is_split: bool) {
    if is_split {
        place.split = name.role.map_or(0, Role::bits);
    } else if name.kind().is_none() || name.role.is_some() {
        place.folders.insert(0, fold(text));
    } else if !name.rest.is_empty() {
        place.folders.insert(0, name.rest.clone());
    }
}

/// A path as a file of the dataset gives it, perhaps for another computer.
pub(super) struct Written<'a> {
    /// Whether it starts at a root, a drive or a server, or above its own file's folder.
    pub is_foreign: bool,
    /// Its parts after any drive, server or `..`.
    pub parts: Vec<&'a str>,
}

impl<'a> Written<'a> {
    pub fn of(path: &'a str) -> Self {
        let mut parts: Vec<_> =
            path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let is_drive = parts.first().is_some_and(|first| first.ends_with(':'));
        let start = parts.iter().rposition(|part| *part == "..").or(is_drive.then_some(0));
        parts.drain(..start.map_or(0, |last| last + 1));
        Self { is_foreign: start.is_some() || path.starts_with(['/', '\\']), parts }
    }

    /// The place of this path of folders. `splits` are the names of the dataset's split folders.
    pub fn place(&self, splits: &HashSet<String>) -> Place {
        let names: Vec<_> = self.parts.iter().map(|part| Name::of(part)).collect();
        // Far up another computer's path, `test` may be anything.
        let is_split = |at: &usize| {
            let is_near = !self.is_foreign || at + 2 >= names.len();
            splits.contains(&fold(self.parts[*at])) || is_near && names[*at].bare_role().is_some()
        };
        let mut found = (0..names.len()).filter(is_split);
        let (split, mut place) =
            (if self.is_foreign { found.next_back() } else { found.next() }, Place::default());
        names
            .iter()
            .enumerate()
            .for_each(|(at, name)| enter(&mut place, name, self.parts[at], Some(at) == split));
        place
    }
}
