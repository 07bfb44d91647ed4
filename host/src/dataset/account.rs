//! Every file that a reader did not use, named with the reason.

use std::collections::HashSet;

use rayon::prelude::*;

use super::formats::reading::{Reading, Standing};
use super::formats::{is_class_file, is_config, what_is_read};
use super::locate::Located;
use super::syntax::text;
use super::tree::{FileId, Kind, Name, Named, Site, split_extension};
use crate::fault::{Fault, FaultKind};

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
];

/// What a dataset holds besides its splits.
#[derive(Default)]
pub struct Leftovers {
    /// Each with its entry, if a split that is asked for by name may still take it.
    pub unused: Vec<(Option<usize>, Fault)>,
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

pub fn account(Located { site, passed_over, .. }: &Located, reading: &Reading) -> Leftovers {
    let files = &site.files;
    let mut is_member = vec![false; reading.entries.len()];
    let offered = reading.splits.iter().filter(|split| split.standing != Standing::OnRequest);
    offered.flat_map(|split| split.known_members()).for_each(|&at| is_member[at] = true);
    let mut is_used = vec![false; files.files().len()];
    let of_entries = reading.entries.iter().flat_map(|entry| [entry.image_file, entry.label_file]);
    of_entries
        .flatten()
        .chain(reading.used.iter().chain(passed_over).copied())
        .for_each(|file| is_used[file] = true);

    // An image that is there twice, by two links to its folder, is not left out.
    let real = |file| (&files.folders[files.folder_of(file)].real, files.name(file));
    let is_twin = |file, is_in: &dyn Fn(FileId) -> bool| {
        files
            .namesakes(&files.stem(file))
            .take(64)
            .any(|other| other != file && is_in(other) && real(other) == real(file))
    };
    let members = reading.entries.iter().zip(&is_member).filter(|(_, is_member)| **is_member);
    let fertile: HashSet<_> =
        members.filter_map(|(entry, _)| Some(files.folder_of(entry.image_file?))).collect();
    let concerns = |file| match &site.named {
        Named::Split(folder) => {
            let split = site.position(file).place.split.as_ref();
            split.is_some_and(|split| split.role == files.folders[*folder].name.role)
        }
        Named::File(path) if !is_config(path) => {
            files.is_image(file) && fertile.contains(&files.folder_of(file))
        }
        Named::Labels(folder) => {
            files.holds(*folder, file)
                || files.folder_of(file) == 0
                || fertile.contains(&files.folder_of(file))
        }
        _ => true,
    };

    let mut leftovers = Leftovers::default();
    for (at, entry) in reading.entries.iter().enumerate().filter(|&(at, _)| !is_member[at]) {
        let fault = match (entry.image_file, entry.label_file) {
            (Some(image), _) if concerns(image) => {
                let labels =
                    entry.label_file.map(|_| format!(", nor its {}", entry.annotation.display()));
                let message = format!(
                    "no split has it{} (--split all takes every image)",
                    labels.unwrap_or_default()
                );
                Fault::new(FaultKind::UnusedImage, &files.path(image), message)
            }
            (None, Some(labels)) if concerns(labels) => {
                entry.fault(FaultKind::UnusedLabels, "no split has an image for it")
            }
            _ => continue,
        };
        leftovers.unused.push((Some(at), fault));
    }

    let rest: Vec<_> = files.files().filter(|&file| !is_used[file] && concerns(file)).collect();
    let (images, others): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|&file| files.is_image(file));
    let is_mask = |file| {
        files.has_extension(file, "png")
            && files.kind_at(files.folder_of(file)) == Some(Kind::Labels)
    };
    let is_replaced = |file| site.images.is_some() && !site.may_be_image(file);
    for image in images {
        if !is_mask(image) && !is_replaced(image) && !is_twin(image, &|other| is_used[other]) {
            let message = "no annotation or split has it";
            leftovers
                .unused
                .push((None, Fault::new(FaultKind::UnlabelledImage, &files.path(image), message)));
        }
    }
    let others: Vec<_> =
        others.into_par_iter().filter_map(|file| Some((file, content(site, file)?))).collect();
    for &(file, content) in &others {
        let message = match content {
            Content::Labels => {
                "it seems to hold labels, but they are not of this dataset's format and place"
            }
            Content::Lost => "the file is empty",
            Content::AboutImages => "it may hold labels or a split, but was not read",
        };
        leftovers
            .unused
            .push((None, Fault::new(FaultKind::UnusedLabels, &files.path(file), message)));
    }
    let labels: Vec<_> = others.iter().filter(|(_, content)| *content == Content::Labels).collect();
    leftovers.unread = labels.first().map(|(file, _)| {
        let files_meant = match labels.len() - 1 {
            0 => "it seems".into(),
            others => format!("it and {others} other files seem"),
        };
        let message =
            format!("{files_meant} to hold labels that were not read. {}", what_is_read());
        Fault::new(FaultKind::UnknownFormat, &files.path(*file), message)
    });
    let lost = others.iter().find(|(_, content)| *content == Content::Lost);
    let lost = lost
        .map(|(file, _)| Fault::new(FaultKind::Malformed, &files.path(*file), "the file is empty"));
    leftovers.unread = leftovers.unread.or(lost);

    for (id, folder) in files.folders.iter().enumerate() {
        let (Some(fault), position) = (folder.unlisted.clone(), site.position_of_folder(id)) else {
            continue;
        };
        if position.is_in_layout
            || fertile.contains(&folder.parent.unwrap_or(id)) && folder.parent != Some(0)
        {
            leftovers.unlisted.push((position.place.split.clone(), fault));
        } else {
            leftovers.unused.push((None, fault));
        }
    }
    leftovers
}

/// What a file that is no image may hold, by its name and its start.
fn content(site: &Site, file: FileId) -> Option<Content> {
    let files = &site.files;
    let has = |extensions: &[&str]| extensions.iter().any(|own| files.has_extension(file, own));
    let name = files.stem(file).to_lowercase();
    let has_image = files.images_named_like(file).next().is_some();
    if has(PACKED_LABELS) {
        return Some(Content::Labels);
    } else if !has_image && (name.starts_with("readme") || name == "license") {
        return None;
    } else if !has(TEXTS) {
        return (has_image && site.is_among_labels(file)).then_some(Content::AboutImages);
    }
    let head = text::head(&files.path(file), 16 << 10).to_lowercase();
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
        is_telling && files.namesakes(stem).next().is_some()
    };
    let names_images = !is_class_file(site, file) && words().take(1000).any(is_image);
    let has_shapes = SHAPE_WORDS.iter().any(|word| head.contains(word));
    let is_about_images =
        has_image || names_images || site.is_among_labels(file) && has_four_numbers;
    if is_about_images && (has_four_numbers || has_shapes)
        || has_shapes && !has(&["txt", "yaml", "yml"])
    {
        Some(Content::Labels)
    } else {
        (is_about_images || has_four_numbers && has(&["txt", "csv", "tsv"]) || has(&["xml"]))
            .then_some(Content::AboutImages)
    }
}
