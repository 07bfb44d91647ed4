//! Opens a dataset by a folder that is only a part of it: one split, or its labels.

use std::path::{Path, PathBuf};

use super::choose::{Labels, find_labels, holds_image};
use super::open::Finder;
use super::tree::{Given, Tree};
use crate::dataset::name::{Kind, Name};
use crate::dataset::roidb::Task;
use crate::store::{around, text_of};

impl Finder<'_> {
    /// The dataset around the folder, if that is named like a split. It has the class numbers.
    /// The outer option says whether the name fits, and the inner one whether there is such a dataset.
    pub fn as_split(&self, own: &Tree) -> Option<Option<(Tree, Vec<Labels>)>> {
        let is_usual =
            |name: Name| name.is_plain() && (name.role.is_none() || name.bare_role().is_some());
        let way: Vec<_> =
            std::iter::successors(Some(self.path.to_owned()), |path| Some(around(path)))
                .take(4)
                .collect();
        let is_within = |folder: &&PathBuf| {
            self.store.archive_around(folder).is_none_or(|archive| archive != *folder)
        };
        let usual = way[..3]
            .iter()
            .take_while(is_within)
            .take_while(|folder| is_usual(self.name(folder)))
            .count();
        let split = way[..usual.min(2)]
            .iter()
            .position(|folder| self.name(folder).role.is_some())
            .filter(|_| !describes_itself(own))?;
        let up =
            split + 1 + usize::from(usual > split + 1 && self.name(&way[split + 1]).role.is_none());
        let (role, enters) = (self.name(&way[split]).role, |folder: &Path, depth| {
            depth > up - split || is_usual(self.name(folder))
        });
        let whole = || {
            let listing = self.list(&way[up], enters).ok()?;
            let given = Given::Split(listing.folder_at(&way[split])?);
            let tree = self.tree(listing, given).ok()?;
            let (all, is_in_split) = (find_labels(&tree), |file| {
                tree.split_at(tree.folder_of(file)).is_some_and(|split| split.role == role)
            });
            let is_of_split = |own: &Labels, file| {
                is_in_split(file)
                    || tree.images_named_like(file).any(is_in_split)
                    || own.format.has_documents() && Name::of(&tree.stem(file)).role == role
            };
            all.iter()
                .any(|own| own.all_files().any(|file| is_of_split(own, file)))
                .then_some((tree, all))
        };
        Some(whole())
    }

    /// The dataset around the folder, if that has only labels. It has the lists and the images.
    pub fn as_labels(&self, own: &Tree, all: &[Labels]) -> Option<(Tree, Vec<Labels>)> {
        let (root, name, has_given_images) =
            (&own.folders[0], &own.names[0], self.options.images.is_some());
        let is_for_labels = name.kind() == Some(Kind::Labels);
        // A name such as `photos_with_labels` is no reason to search the folder above.
        let is_for_masks = is_for_labels
            && all.iter().all(|own| own.format.task() != Task::Detection)
            && (name.is_plain() || has_given_images);
        let is_photo =
            |file| own.is_image(file) && !(is_for_masks && own.has_extension(file, "png"));
        let is_bare = !root.all_files.clone().any(is_photo)
            && !root.children.iter().any(|&child| own.is_for_a_kind(child));
        let has_its_images = || {
            all.iter().any(|labels| {
                labels.files.first().is_some_and(|&file| holds_image(own, labels.format, file))
            })
        };
        if !is_bare
            || !is_for_labels && (describes_itself(own) || !root.children.is_empty())
            || !has_given_images && has_its_images()
        {
            return None;
        }
        let above = around(self.path);
        if self.store.archive_around(self.path) == Some(self.path) {
            return None;
        }
        let has_images = has_given_images
            || self
                .store
                .list(&above)
                .ok()?
                .iter()
                .any(|item| Name::of(&text_of(&item.name)).kind() == Some(Kind::Images));
        let enters = |folder: &Path, depth| {
            depth > 1
                || !has_images
                || self.store.real(folder).is_ok_and(|real| real == root.real)
                || self.name(folder).kind() == Some(Kind::Images)
                || self.name(folder).role.is_some()
                || folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case("splits"))
        };
        let listing = self.list(&above, enters).ok()?;
        let given = Given::Labels(listing.folder_at(self.path)?);
        let tree = self.tree(listing, given).ok()?;
        Some(find_labels(&tree)).filter(|all| !all.is_empty()).map(|all| (tree, all))
    }
}

fn describes_itself(tree: &Tree) -> bool {
    tree.folders[0].files.clone().any(|file| tree.has_extension(file, "yaml"))
        || tree.has_splits_of_its_own(0)
}
