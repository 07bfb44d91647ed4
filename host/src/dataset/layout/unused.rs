//! The files that a layout leaves out, each named with the reason.

use std::collections::HashSet;

use super::classes::{is_class_file, is_class_table};
use super::documents::OTHER_TASKS;
use super::text::FILE_NAME;
use super::{Found, Given, Tree};
use crate::dataset::formats::WHAT_IS_READ;
use crate::dataset::formats::entry::Entry;
use crate::dataset::name::{Kind, Name, split_extension};
use crate::dataset::syntax::text;
use crate::fault::{Fault, FaultKind};
use crate::store::{FileId, read_all};

/// Files that are not text, and that tools keep labels in.
const PACKED_LABELS: &[&str] =
    &["mat", "tfrecord", "tfrecords", "record", "parquet", "arrow", "xlsx", "xls"];
const TEXTS: &[&str] = &[
    "txt", "xml", "json", "jsonl", "ndjson", "geojson", "csv", "tsv", "lst", "list", "odgt",
    "yaml", "yml", "manifest",
];
/// What formats of labels call a shape.
const SHAPE_WORDS: &[&str] = &[
    "bbox",
    "bndbox",
    "xmin",
    "xtl",
    "\"shapes\"",
    "\"points\"",
    "\"regions\"",
    "polygon",
    "rectanglelabels",
    "bounding_box",
    "boundingbox",
    "box2d",
    "poly2d",
];

/// What a dataset holds besides its splits.
#[derive(Default)]
pub struct Unused {
    /// Each with its entry, if a split that is asked for by name may still take it.
    pub files: Vec<(Option<usize>, Fault)>,
    /// Folders of the dataset that cannot be listed, each with the split that it is for.
    pub unlisted: Vec<(Option<Name>, Fault)>,
    /// The fault of a dataset whose only labels are in files that were not read.
    pub unread: Option<Fault>,
}

/// Why a file that was not read matters.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Labels,
    Lost,
    AboutImages,
}

impl Unused {
    /// All that is not in `used`, or of an entry that `is_member` of a split.
    pub fn of(
        Found { tree, understood, .. }: &Found,
        entries: &[Entry],
        is_member: &[bool],
        used: &[FileId],
    ) -> Self {
        let mut is_used = vec![false; tree.files().len()];
        let of_entries =
            entries.iter().flat_map(|entry| [entry.image_file, entry.label_file]).flatten();
        of_entries
            .chain(used.iter().chain(understood).copied())
            .for_each(|file| is_used[file] = true);
        let members = entries.iter().zip(is_member).filter(|(_, is_member)| **is_member);
        let in_use: HashSet<_> =
            members.filter_map(|(entry, _)| Some(tree.folder_of(entry.image_file?))).collect();
        let concerns = |file| match (tree.given, tree.folder_of(file)) {
            (Given::Split(split), folder) => {
                tree.split_at(folder).is_some_and(|own| own.role == tree.names[split].role)
            }
            (Given::Document(_), folder) => tree.is_image(file) && in_use.contains(&folder),
            (Given::Labels(labels), folder) => {
                tree.holds(labels, file) || folder == 0 || in_use.contains(&folder)
            }
            _ => true,
        };

        let mut unused = Self::default();
        for (at, entry) in entries.iter().enumerate().filter(|&(at, _)| !is_member[at]) {
            let fault = match (entry.image_file, entry.label_file) {
                (Some(image), labels) if concerns(image) => {
                    let labels =
                        labels.map(|_| format!(", nor its {}", entry.annotation.display()));
                    let message = format!(
                        "no split has it{} (--split all takes every image)",
                        labels.unwrap_or_default()
                    );
                    tree.file(image).fault(FaultKind::UnusedImage, message)
                }
                (None, labels)
                    if labels
                        .map_or(!entry.faults.is_empty() && entry.name.is_some(), concerns) =>
                {
                    entry.fault(FaultKind::UnusedLabels, "no split has an image for it")
                }
                _ => continue,
            };
            unused.files.push((Some(at), fault));
        }
        let (images, others): (Vec<_>, Vec<_>) = tree
            .files()
            .filter(|&file| !is_used[file] && concerns(file))
            .partition(|&file| tree.is_image(file));
        for image in images {
            let is_mask = tree.has_extension(image, "png")
                && tree.kind_at(tree.folder_of(image)) == Some(Kind::Labels);
            let is_replaced = tree.given_images.is_some() && !tree.may_be_image(image);
            // An image that is there twice, by two links to its folder, is not left out.
            let is_twin = || {
                tree.images_named_like(image)
                    .take(64)
                    .any(|other| is_used[other] && tree.are_one(other, image))
            };
            if !is_mask && !is_replaced && !is_twin() {
                unused.files.push((
                    None,
                    tree.file(image)
                        .fault(FaultKind::UnlabelledImage, "no annotation or split has it"),
                ));
            }
        }
        unused.add_texts(tree, others);
        for (id, folder) in tree.folders.iter().enumerate() {
            let Some(fault) = folder.unlisted.clone() else { continue };
            if tree.positions[id].is_in_layout
                || in_use.contains(&folder.parent.unwrap_or(id)) && folder.parent != Some(0)
            {
                unused.unlisted.push((tree.split_at(id).cloned(), fault));
            } else {
                unused.files.push((None, fault));
            }
        }
        unused
    }

    /// The fault of a folder with no images, if it has files that may hold them with their labels.
    pub(super) fn packed_labels(tree: &Tree) -> Option<Fault> {
        let mut unused = Self::default();
        unused.add_texts(
            tree,
            tree.files()
                .filter(|&file| PACKED_LABELS.iter().any(|own| tree.has_extension(file, own)))
                .collect(),
        );
        unused.unread
    }

    fn add_texts(&mut self, tree: &Tree, files: Vec<FileId>) {
        let files: Vec<_> = read_all(files, |file| Some((file, content(tree, file)?)))
            .into_iter()
            .flatten()
            .collect();
        let with = |wanted| {
            files
                .iter()
                .filter(move |(_, content)| *content == wanted)
                .map(|&(file, _)| tree.file(file))
        };
        for &(file, content) in &files {
            let message = match content {
                Content::Labels => {
                    "it seems to hold labels, but they are not of this dataset's format and place"
                }
                Content::Lost => "the file is empty",
                Content::AboutImages => "it may hold labels or a split, but was not read",
            };
            self.files.push((None, tree.file(file).fault(FaultKind::UnusedLabels, message)));
        }
        let unread = with(Content::Labels).next().map(|file| {
            let files_meant = match with(Content::Labels).count() - 1 {
                0 => "it seems".into(),
                others => format!("it and {others} other files seem"),
            };
            file.fault(
                FaultKind::UnknownFormat,
                format!("{files_meant} to hold labels that were not read. {WHAT_IS_READ}"),
            )
        });
        self.unread = unread.or(with(Content::Lost)
            .next()
            .map(|file| file.fault(FaultKind::Malformed, "the file is empty")));
    }
}

/// What a file that is no image may hold, by its name and its start.
fn content(tree: &Tree, file: FileId) -> Option<Content> {
    let has = |extensions: &[&str]| extensions.iter().any(|own| tree.has_extension(file, own));
    let name = tree.stem(file).to_lowercase();
    let has_image = tree.has_image_named_like(file);
    let is_for_another_task = tree.depth_in_image_sets(file).is_some()
        || OTHER_TASKS.iter().any(|task| name.starts_with(task)) && has(&["json"]);
    if is_for_another_task
        || is_class_table(tree, file) && name.ends_with("classes")
        || tree.name(file) == FILE_NAME
    {
        return None;
    } else if has(PACKED_LABELS) {
        return Some(Content::Labels);
    } else if !has_image && (name.starts_with("readme") || name == "license") {
        return None;
    } else if !has(TEXTS) {
        return (has_image && tree.is_among_labels(file)).then_some(Content::AboutImages);
    }
    let head = tree.file(file).head(16 << 10).to_lowercase();
    // A failed export leaves an empty file, whose name alone says what it was.
    let is_for_labels =
        has_image || Name::of(&name).kind() == Some(Kind::Labels) || Name::of(&name).role.is_some();
    if head.trim().is_empty() && is_for_labels && has(&["csv", "json", "xml"]) {
        return Some(Content::Lost);
    }
    let words = || {
        head.split(|c: char| c.is_whitespace() || ",;[]\"':".contains(c))
            .filter(|word| !word.is_empty())
    };
    let mut run = 0;
    let has_four_numbers = words().any(|word| {
        run = if text::number(word).is_some() { run + 1 } else { 0 };
        run == 4
    });
    let is_image = |word: &str| {
        let (stem, extension) = split_extension(word.rsplit(['/', '\\']).next().unwrap_or(word));
        // Any text has some `a` or `1` in it.
        let is_telling =
            !extension.is_empty() || stem.len() > 3 || head.lines().any(|line| line.trim() == word);
        is_telling && !tree.images.namesakes(stem).is_empty()
    };
    let names_images = !is_class_file(tree, file) && words().take(1000).any(is_image);
    let is_create_ml = head.contains("\"coordinates\"") && head.contains("\"label\"");
    let has_shapes = is_create_ml || SHAPE_WORDS.iter().any(|word| head.contains(word));
    let is_about_images =
        has_image || names_images || tree.is_among_labels(file) && has_four_numbers;
    if is_about_images && (has_four_numbers || has_shapes)
        || has_shapes && !has(&["txt", "yaml", "yml"])
    {
        Some(Content::Labels)
    } else {
        (is_about_images || has_four_numbers && has(&["txt", "csv", "tsv"]) || has(&["xml"]))
            .then_some(Content::AboutImages)
    }
}
