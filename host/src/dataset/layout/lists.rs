//! Splits that text files list, such as `ImageSets/Main/train.txt`.

use std::collections::{BTreeMap, HashSet};

use super::folders::{Detector, Folders, Splits};
use super::{Split, Tree};
use crate::dataset::formats::Format;
use crate::dataset::formats::list::names_an_image;
use crate::dataset::name::{Kind, Name, Role};
use crate::dataset::syntax::text;
use crate::store::{FileId, FolderId, read_all};

/// Where a list lies. Only those in the first of these places that has any count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    /// In `ImageSets`, for these labels.
    ImageSets,
    /// Anywhere else, this many folders down.
    Elsewhere(usize),
    /// In `ImageSets`, for other labels.
    OtherTask,
}

struct List {
    file: FileId,
    location: Location,
    head: String,
}

impl Tree {
    /// How far above `file` a folder `ImageSets` is, if it is in or just under one.
    pub(super) fn depth_in_image_sets(&self, file: FileId) -> Option<usize> {
        self.ancestors(self.folder_of(file))
            .take(2)
            .position(|up| self.folder_name(up).eq_ignore_ascii_case("imagesets"))
    }
}

impl Detector<'_> {
    pub fn of_lists(&self) -> Splits {
        let (tree, lists) = (self.tree, self.find_lists());
        let stems: HashSet<_> =
            lists.iter().map(|list| (tree.folder_of(list.file), tree.stem(list.file))).collect();
        let mut splits = BTreeMap::<String, (Vec<FileId>, bool)>::new();
        for List { file, head, .. } in &lists {
            // A list is named by its file, after its year in a `VOCdevkit` or its folder among several.
            let (folder, stem) = (tree.folder_of(*file), tree.stem(*file));
            let prefix = match tree
                .ancestors(folder)
                .take_while(|&up| up != 0)
                .find_map(|up| tree.year_of(up))
            {
                Some(year) => format!("{year}_"),
                None if stems.iter().any(|other| other.0 != folder && other.1 == stem) => {
                    format!("{}/", tree.folder_name(folder))
                }
                None => String::new(),
            };
            let mut add = |name: &str, on_request| {
                splits
                    .entry(format!("{prefix}{name}"))
                    .or_insert((Vec::new(), on_request))
                    .0
                    .push(*file)
            };
            // `cat_train` marks each image of `train` with 1 or -1. VoTT writes only such lists.
            let split = stem.rsplit_once('_').map(|(_, split)| split);
            let has_own = split.is_some_and(|split| stems.contains(&(folder, split.into())));
            let is_marked = text::lines(head).next().is_some_and(|(_, line)| {
                matches!(line.rsplit_once([' ', '\t']), Some((_, "1" | "0" | "-1")))
            });
            let shared =
                split.filter(|split| is_marked && !has_own && Role::named(split).is_some());
            add(&stem, has_own || shared.is_some());
            shared.into_iter().for_each(|split| add(split, false));
        }
        splits.retain(|name, (_, on_request)| !*on_request || self.options.mentions(name));
        let split = |files: &[FileId], on_request| {
            let year =
                tree.ancestors(tree.folder_of(files[0])).find(|&up| tree.year_of(up).is_some());
            Split {
                list: Some(tree.paths_to(files)),
                on_request,
                ..self.for_lists(year.filter(|_| tree.given_images.is_none()))
            }
        };
        splits
            .into_iter()
            .map(|(name, (files, on_request))| (name, split(&files, on_request)))
            .collect()
    }

    /// The images and labels that a list may choose from. Each year of a `VOCdevkit` has its own.
    pub fn for_lists(&self, year: Option<FolderId>) -> Split {
        let tree = self.tree;
        let is_of_year = |folder: &FolderId| year.is_none_or(|year| tree.is_within(*folder, year));
        let pairs: Vec<_> = self
            .pairs
            .iter()
            .copied()
            .filter(|pair| pair.images.or(pair.labels).iter().all(is_of_year))
            .collect();
        let mut images: Folders = pairs.iter().filter_map(|pair| pair.images).collect();
        // A list may name images that no label file does.
        if self.labels.format.has_optional_labels() || images.is_empty() {
            images.extend(
                self.photo_folders
                    .iter()
                    .filter(|&own| is_of_year(own) && tree.kind_at(*own) != Some(Kind::Labels)),
            );
        }
        Split { images: tree.paths_of(&images, &self.photo_folders), ..self.split_of(&pairs) }
    }

    fn find_lists(&self) -> Vec<List> {
        let tree = self.tree;
        let is_text = |&file: &FileId| {
            ["txt", "lst", "list", "csv"].iter().any(|own| tree.has_extension(file, own))
        };
        let (labels, format) = (&self.labels.files, self.labels.format);
        let candidates = tree.folders[0]
            .all_files
            .clone()
            .filter(is_text)
            .filter(|file| labels.binary_search(file).is_err());
        let mut lists: Vec<_> = read_all(candidates, |file| as_list(tree, file, format))
            .into_iter()
            .flatten()
            .collect();
        // A stray `test.txt`, or a folder of empty lists, declares nothing. An empty `train.txt` does.
        let is_filled = |list: &&List| match list.location {
            Location::Elsewhere(_) => has_images(tree, &list.head),
            _ => !list.head.trim().is_empty(),
        };
        let is_for_training =
            |list: &&List| Name::of(&tree.stem(list.file)).role == Some(Role::Train);
        let filled = lists.iter().filter(is_filled).map(|list| list.location).min();
        let first = filled.or(lists.iter().filter(is_for_training).map(|list| list.location).min());
        lists.retain(|list| Some(list.location) == first);
        lists
    }
}

fn as_list(tree: &Tree, file: FileId, format: Format) -> Option<List> {
    let (folder, name) = (tree.folder_of(file), Name::of(&tree.stem(file)));
    let own_folder = if format == Format::Masks { "segmentation" } else { "main" };
    let location = match tree.depth_in_image_sets(file) {
        Some(up) if up == 0 || tree.folder_name(folder).eq_ignore_ascii_case(own_folder) => {
            Location::ImageSets
        }
        Some(_) => Location::OtherTask,
        None => name.role.map(|_| Location::Elsewhere(tree.ancestors(folder).count()))?,
    };
    let head = tree.file(file).head(4096);
    let is_plain = name.bare_role().is_some()
        && tree.has_extension(file, "txt")
        && !tree.is_among_labels(file);
    (!matches!(location, Location::Elsewhere(_)) || is_plain || has_images(tree, &head))
        .then_some(List { file, location, head })
}

fn has_images(tree: &Tree, head: &str) -> bool {
    // Bytes that are not UTF-8 are lost here, and may well be such names.
    head.contains(char::REPLACEMENT_CHARACTER) && !head.contains('\0')
        || text::lines(head).any(|(_, line)| names_an_image(line, &|path| tree.knows(path)))
}
