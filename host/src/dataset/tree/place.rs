//! Where a file is, apart from its kind: `images/train/day` and `train/labels/day` are one place.

use std::collections::HashSet;

use super::inventory::{FolderId, Inventory};
use super::name::{Kind, Name, Role, text_of};
use crate::dataset::syntax::text::fold;

/// What a path of folders says beyond "images" and "labels".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The name of the split's folder, if one is on the path.
    pub split: Option<Name>,
    /// The other folders, from the innermost out.
    pub folders: Vec<String>,
}

impl Place {
    /// Goes into a folder.
    fn enter(&mut self, name: &Name, text: &str, is_split: bool) {
        if is_split && self.split.is_none() {
            self.split = Some(name.clone());
        } else if name.kind().is_none() || name.role.is_some() {
            self.folders.insert(0, fold(text));
        } else if !name.rest.is_empty() {
            self.folders.insert(0, name.rest.clone());
        }
    }
}

/// A folder of the inventory, as a part of the dataset's layout.
#[derive(Clone, Debug, Default)]
pub struct Position {
    pub place: Place,
    /// The folder that gave the place its split.
    pub split_folder: Option<FolderId>,
    /// The innermost folder on the way here that is named for a split or a kind of file.
    pub top: Option<FolderId>,
    /// Whether the way here from the dataset's own folder starts with such a one.
    pub is_in_layout: bool,
}

impl Inventory {
    /// The position of each folder under `home`, or under another root.
    pub(super) fn positions(&self, home: FolderId, images: Option<FolderId>) -> Vec<Position> {
        let is_split = self.split_folders();
        let mut positions = Vec::<Position>::with_capacity(self.folders.len());
        for (id, folder) in self.folders.iter().enumerate() {
            positions.push(match folder.parent {
                _ if id == home => Position::default(),
                _ if Some(id) == images => {
                    Position { top: Some(id), is_in_layout: true, ..Position::default() }
                }
                // Roots that lie side by side, as `images` and `labels` do, share their place.
                None if id > 0 => {
                    let is_twin = folder.name.kind().is_some();
                    let outer = folder.real.parent().filter(|_| is_twin).unwrap_or(&folder.real);
                    let place = Place { split: None, folders: vec![text_of(outer).into()] };
                    Position { place, top: Some(id), ..Position::default() }
                }
                None => Position::default(),
                Some(parent) => {
                    let mut position = positions[parent].clone();
                    let is_split = is_split[id] && position.place.split.is_none();
                    position.place.enter(&folder.name, &self.folder_name(id), is_split);
                    position.split_folder = position.split_folder.or(is_split.then_some(id));
                    if is_split || self.is_for_a_kind(id) {
                        position.top = Some(id);
                    }
                    position.is_in_layout |=
                        parent == home && (position.top.is_some() || self.year_of(id).is_some());
                    position
                }
            });
        }
        positions
    }

    /// Whether the folder's name says nothing but what kind of file is in it.
    pub fn is_for_a_kind(&self, folder: FolderId) -> bool {
        let name = &self.folders[folder].name;
        name.role.is_none() && name.is_plain()
    }

    /// What the innermost folder that says so holds, from `folder` out to below its root.
    pub fn kind_at(&self, folder: FolderId) -> Option<Kind> {
        let below_root = self.ancestors(folder).filter(|&up| self.folders[up].parent.is_some());
        below_root.into_iter().find_map(|up| self.folders[up].name.kind())
    }

    /// The year of a folder in a `VOCdevkit`.
    pub fn year_of(&self, folder: FolderId) -> Option<u16> {
        self.folder_name(folder).strip_prefix("VOC")?.parse().ok()
    }

    /// Which folders are splits. `train` is one, and `train_station` only beside another split.
    pub fn split_folders(&self) -> Vec<bool> {
        let mut is_split = vec![false; self.folders.len()];
        for parent in &self.folders {
            let filled = || {
                let children = parent.children.iter().map(|&child| &self.folders[child]);
                children.filter(|child| !child.all_files.is_empty() || child.unlisted.is_some())
            };
            let roles: HashSet<_> = filled().filter_map(|child| child.name.role).collect();
            let has_others =
                filled().any(|child| child.name.role.is_none() && child.name.kind().is_none());
            for &child in &parent.children {
                let name = &self.folders[child].name;
                let has_rival = roles.iter().any(|&role| Some(role) != name.role);
                is_split[child] = name.role.is_some()
                    && (name.is_plain() || has_rival || !has_others && !name.is_doubtful)
                    && (name.is_plain() && has_rival || !self.has_splits_of_its_own(child));
            }
        }
        is_split
    }

    /// Whether `folder` is a whole dataset, though it may be called `test`.
    pub fn has_splits_of_its_own(&self, folder: FolderId) -> bool {
        let own = self.folders[folder].name.role;
        let is_other = |name: &Name| name.bare_role().is_some_and(|role| Some(role) != own);
        let below = |&folder: &FolderId| self.folders[folder].children.iter().copied();
        let children: Vec<_> = below(&folder).collect();
        let near = || children.iter().copied().chain(children.iter().flat_map(below));
        let mut files = near().chain([folder]).flat_map(|near| self.folders[near].files.clone());
        near().any(|near| is_other(&self.folders[near].name))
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
}

/// A path as a file of the dataset gives it, perhaps for another computer.
pub struct Written<'a> {
    /// Whether it starts at a root, a drive or a server, or above its own file's folder.
    pub is_foreign: bool,
    /// Its parts after any drive, server or `..`.
    pub parts: Vec<&'a str>,
}

impl<'a> Written<'a> {
    pub fn of(path: &'a str) -> Self {
        let all = path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        let mut parts: Vec<_> = all.collect();
        let is_drive = parts.first().is_some_and(|first| first.ends_with(':'));
        let start = parts.iter().rposition(|part| *part == "..").or(is_drive.then_some(0));
        parts.drain(..start.map_or(0, |last| last + 1));
        Self { is_foreign: start.is_some() || path.starts_with(['/', '\\']), parts }
    }

    /// The place of this path of folders. `splits` are the names of the dataset's split folders.
    pub(super) fn place(&self, splits: &HashSet<String>) -> Place {
        let names: Vec<_> = self.parts.iter().map(|part| Name::of(part)).collect();
        // Far up another computer's path, `test` may be anything.
        let is_split = |at: &usize| {
            let is_near = !self.is_foreign || at + 2 >= names.len();
            splits.contains(&fold(self.parts[*at])) || is_near && names[*at].bare_role().is_some()
        };
        let mut found = (0..names.len()).filter(is_split);
        let split = if self.is_foreign { found.next_back() } else { found.next() };
        let mut place = Place::default();
        for (at, name) in names.iter().enumerate() {
            place.enter(name, self.parts[at], Some(at) == split);
        }
        place
    }

    /// The position of the last part that is nothing but a word for a split.
    pub fn split_part(&self) -> Option<usize> {
        self.parts.iter().rposition(|part| Role::named(part).is_some())
    }
}
