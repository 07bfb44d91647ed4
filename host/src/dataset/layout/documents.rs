//! Splits of the formats in which one file labels many images: each file, or each of its subsets.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::folders::{Detector, FolderPair, Folders, Splits};
use super::tree::{Given, Tree, Written};
use super::{ALL, Claims, Corners, Layout, Split};
use crate::dataset::formats::Format;
use crate::dataset::name::{Kind, Name, split_extension};
use crate::dataset::pair::{Claimant, Miss, Place};
use crate::fault::DatasetError;
use crate::store::{FileId, FolderId};

const KEYPOINTS: &str = "person_keypoints_";
/// COCO's official files for other tasks, which lie among those for detection.
pub(super) const OTHER_TASKS: [&str; 4] = ["captions_", KEYPOINTS, "panoptic_", "stuff_"];

impl Detector<'_> {
    pub fn of_documents(&mut self, layout: &mut Layout) -> Result<(), DatasetError> {
        let (tree, format) = (self.tree, layout.format);
        let mut named = self.named_documents();
        named.retain(|(_, name, on_request)| {
            !on_request || format != Format::Coco || self.options.mentions(name)
        });
        // This parses them side by side.
        self.documents.get(tree, format, &Vec::from_iter(named.iter().map(|own| own.0)));
        for (file, name, on_request) in named {
            let with_namesakes = self.folders_with_namesakes(file);
            let written = self.written_photo_folders(file);
            let labels = Some(tree.paths_to(&[file]));
            let keypoints = self.keypoint_file(&name, file).map(|file| tree.paths_to(&[file]));
            let subsets = self.subsets(file);
            for subset in &subsets {
                let is_named =
                    !subset.is_empty() && (subsets.len() > 1 || Name::of(subset).role.is_some());
                let name = if is_named { subset } else { &name };
                let images = tree.paths_of(
                    &(&self.photo_folders_for(name, subset, &with_namesakes) | &written),
                    &self.photo_folders,
                );
                let subset = (subsets.len() > 1).then(|| subset.clone());
                let split = Split {
                    images,
                    labels: labels.clone(),
                    keypoints: keypoints.clone(),
                    subset,
                    on_request,
                    ..Split::default()
                };
                let is_taken = layout.splits.contains_key(name);
                layout.splits.insert(
                    if is_taken {
                        format!("{}/{name}", document_path(tree, file))
                    } else {
                        name.clone()
                    },
                    split,
                );
            }
        }
        layout.classes = self.classes()?;
        if format == Format::Csv && self.is_from_roboflow() {
            layout.corners = Some(Corners::HalfOpen);
        }
        // One file may label the images of every split.
        if let ([(name, only)], false) =
            (&Vec::from_iter(layout.splits.clone())[..], matches!(tree.given, Given::Document(_)))
            && Name::of(name).role.is_none()
        {
            let mut splits = self.divide_document(layout)?;
            self.add_the_rest(&mut splits);
            splits.values_mut().for_each(|split| {
                (split.labels, split.keypoints) = (only.labels.clone(), only.keypoints.clone())
            });
            if splits.iter().any(|(name, split)| name != ALL && !split.on_request) {
                layout.splits = splits;
            }
        }
        Ok(())
    }

    /// Each file with the name of its split, and whether that must be asked for.
    fn named_documents(&self) -> Vec<(FileId, String, bool)> {
        let (tree, files) = (self.tree, &self.labels.files);
        let is_for_boxes = |file| {
            self.labels.format != Format::Coco
                || !OTHER_TASKS.iter().any(|task| tree.stem(file).starts_with(task))
        };
        let (has_boxes, has_own) = (
            files.iter().any(|&file| is_for_boxes(file)),
            files.iter().any(|&file| !tree.position(file).is_nested()),
        );
        let named = |&file: &FileId| {
            let stem = tree.stem(file);
            let endings =
                ["_labels", "-labels", "_annotations", "-annotations", "-annotations-bbox"];
            let own = match self.labels.format {
                Format::Coco if !has_boxes => stem.trim_start_matches(KEYPOINTS),
                Format::Coco => {
                    stem.trim_start_matches("instances_").trim_start_matches("image_info_")
                }
                Format::Csv => endings
                    .iter()
                    .find_map(|ending| stem.strip_suffix(ending))
                    .filter(|own| !own.is_empty())
                    .unwrap_or(&stem),
                _ => &stem,
            };
            let is_given = matches!(tree.given, Given::Document(_));
            let root = tree
                .ancestors(tree.folder_of(file))
                .last()
                .filter(|&root| is_given && tree.names[root].role.is_some());
            let name = match (own, tree.position(file).split.or(root)) {
                (own, Some(folder)) if Name::of(own).role.is_none() => {
                    tree.folder_name(folder).into()
                }
                (
                    "annotations" | "_annotations" | "_annotations.coco" | "instances" | "labels",
                    _,
                ) => ALL.into(),
                _ => own.to_owned(),
            };
            let is_other = if is_given {
                tree.given != Given::Document(file)
            } else {
                has_own && tree.position(file).is_nested()
            };
            (file, name, is_other || has_boxes && !is_for_boxes(file))
        };
        let mut all: Vec<_> = files.iter().map(named).collect();
        let mut counts = HashMap::<_, [usize; 2]>::new();
        all.iter().for_each(|(_, name, on_request)| {
            counts.entry(name.clone()).or_default()[usize::from(*on_request)] += 1
        });
        for (file, name, on_request) in &mut all {
            if counts[name][..=usize::from(*on_request)].iter().sum::<usize>() > 1 {
                *name = document_path(tree, *file);
            }
        }
        all
    }

    /// COCO's official keypoints are in files of their own.
    fn keypoint_file(&self, split: &str, labels: FileId) -> Option<FileId> {
        let is_own = |&file: &FileId| {
            self.tree.stem(file).strip_prefix(KEYPOINTS) == Some(split) && file != labels
        };
        self.labels
            .files
            .iter()
            .copied()
            .filter(|_| self.labels.format == Format::Coco)
            .find(is_own)
    }

    /// The subsets that the file declares, or one with no name.
    fn subsets(&mut self, file: FileId) -> Vec<String> {
        let documents = self.documents.get(self.tree, self.labels.format, &[file]);
        let subsets: IndexSet<_> =
            documents.into_iter().flatten().flat_map(|document| &document.subsets).collect();
        if subsets.is_empty() {
            vec![String::new()]
        } else {
            subsets.into_iter().map(|own| own.to_string()).collect()
        }
    }

    /// The folders that the file's own paths name. LVIS's `val` has images of COCO's `train2017`.
    fn written_photo_folders(&mut self, file: FileId) -> Folders {
        let (tree, split_names) = (self.tree, self.tree.split_names());
        let entries = self
            .documents
            .get(tree, self.labels.format, &[file])
            .into_iter()
            .flatten()
            .filter(|own| own.subsets.iter().all(|subset| subset.is_empty()))
            .flat_map(|own| &own.entries);
        let paths: HashSet<_> = entries
            .filter_map(|entry| Some(entry.name.as_deref()?.rsplit_once(['/', '\\'])?.0))
            .collect();
        let places = paths.into_iter().map(|path| Written::of(path).place(&split_names));
        let ends: HashSet<_> = places
            .map(|place| {
                (place.split, place.folders.into_iter().next().filter(|_| place.split == 0))
            })
            .collect();
        let is_named = |&folder: &FolderId| {
            let Place { split, folders, .. } = &tree.images.places[folder];
            let end = (*split, folders.first().cloned().filter(|_| *split == 0));
            end != (0, None) && ends.contains(&end) && tree.kind_at(folder) != Some(Kind::Labels)
        };
        self.photo_folders.iter().copied().filter(is_named).collect()
    }

    /// The folders that have an image named like one of the file's first.
    fn folders_with_namesakes(&mut self, file: FileId) -> Folders {
        let tree = self.tree;
        let entries = self
            .documents
            .get(tree, self.labels.format, &[file])
            .into_iter()
            .flatten()
            .flat_map(|own| &own.entries);
        let names =
            entries.take(256).filter_map(|entry| entry.name.as_deref()?.rsplit(['/', '\\']).next());
        names
            .flat_map(|name| tree.images.namesakes(split_extension(name).0))
            .map(|image| tree.folder_of(image.1))
            .collect()
    }

    /// The folders of the subset's name, or else those for the split, or else those for no split.
    fn photo_folders_for(&self, split: &str, subset: &str, with_namesakes: &Folders) -> Folders {
        let (tree, name) = (self.tree, Name::of(split));
        let is_of_subset =
            |folder| tree.ancestors(folder).any(|up| up != 0 && tree.folder_name(up) == subset);
        let is_of_split = |folder| {
            tree.split_at(folder).is_some_and(|own| name.role.is_some() && own.meets(&name))
        };
        let is_namesake = |folder| {
            is_of_split(folder)
                && !name.rest.is_empty()
                && tree.split_at(folder).is_some_and(|own| own.rest == name.rest)
        };
        let is_of_none = |folder| name.role.is_none() || tree.split_at(folder).is_none();
        let choices: [&dyn Fn(FolderId) -> bool; 4] =
            [&is_of_subset, &is_namesake, &is_of_split, &is_of_none];
        let are_photos = |folder| tree.kind_at(folder) != Some(Kind::Labels);
        let found = [true, false]
            .into_iter()
            .flat_map(|is_strict| choices.map(|fits| (is_strict, fits)))
            .map(|(is_strict, fits)| {
                self.photo_folders
                    .iter()
                    .copied()
                    .filter(|&folder| fits(folder) && (!is_strict || are_photos(folder)))
                    .collect::<Folders>()
            });
        // A stray folder `test` must not hide the one that has the images.
        let found = found.filter(|folders| !folders.is_empty());
        found
            .min_by_key(|folders| subset.is_empty() && folders.is_disjoint(with_namesakes))
            .unwrap_or_default()
    }

    /// Roboflow's tables have TensorFlow's columns, but count from 0.
    fn is_from_roboflow(&mut self) -> bool {
        let has_its_name =
            self.labels.files.iter().all(|&file| self.tree.name(file) == "_annotations.csv");
        let documents = self.documents.get(self.tree, Format::Csv, &self.labels.files);
        let mut names = documents
            .into_iter()
            .flatten()
            .flat_map(|own| &own.entries)
            .filter_map(|entry| entry.name.as_deref())
            .peekable();
        has_its_name || names.peek().is_some() && names.all(|name| name.contains(".rf."))
    }

    /// The splits that lists and folders make of the only document.
    fn divide_document(&mut self, layout: &Layout) -> Result<Splits, DatasetError> {
        let (tree, scope) = (self.tree, self.whole_scope());
        let files: Vec<_> =
            self.named_documents().iter().filter(|own| !own.2).map(|own| own.0).collect();
        if self.photo_folders.iter().any(|&folder| tree.positions[folder].split.is_some()) {
            let mut claims = Claims::new(tree);
            let entries = self
                .documents
                .get(tree, layout.format, &files)
                .into_iter()
                .flatten()
                .flat_map(|own| &own.entries);
            entries
                .filter_map(|entry| entry.name.as_deref())
                .for_each(|name| claims.add_path(Claimant::Document(files[0]), "", &scope, name));
            for found in claims.pair(&self.is_photo, |_| true) {
                let (Ok(image) | Err(Miss::Several(image, _) | Miss::Disputed(image, _))) = found
                else {
                    continue;
                };
                self.pairs.insert(FolderPair {
                    images: Some(tree.folder_of(image)),
                    labels: None,
                    is_labelled: true,
                });
            }
            self.add_other_photos();
        }
        self.divide(layout)
    }
}

/// The file's path in the dataset, without its extension.
fn document_path(tree: &Tree, file: FileId) -> String {
    tree.way_down(tree.home, tree.folder_of(file)) + &tree.stem(file)
}
