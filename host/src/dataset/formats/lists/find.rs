//! Which files are a dataset's lists, and the split of each.

use std::collections::{BTreeMap, HashSet};

use super::List;
use super::lines::names_an_image;
use crate::dataset::formats::pairs::Pairs;
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Name, Role, Site};

/// Where a list lies. Only those in the first of these places that has any count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shelf {
    /// In `ImageSets`, for these labels.
    Own,
    /// Anywhere else, this many folders down.
    Loose(usize),
    /// In `ImageSets`, for other labels.
    OtherTask,
}

struct Found {
    file: FileId,
    shelf: Shelf,
    head: String,
}

/// The dataset's lists, and all files in `ImageSets`, which need no further account.
pub fn find(pairs: &Pairs, sets: &str) -> (Vec<List>, Vec<FileId>) {
    let Site { files, .. } = pairs.site;
    let labels: HashSet<_> = pairs.entries.iter().filter_map(|entry| entry.label_file).collect();
    let is_text =
        |file| ["txt", "lst", "list", "csv"].iter().any(|own| files.has_extension(file, own));
    let candidates = pairs.site.side_files(|file| is_text(file) && !labels.contains(&file));
    let mut found: Vec<_> = candidates.filter_map(|file| as_list(pairs, file, sets)).collect();
    let in_sets = found.iter().filter(|list| !matches!(list.shelf, Shelf::Loose(_)));
    let understood = in_sets.map(|list| list.file).collect();

    // A stray `test.txt`, or a folder of empty lists, declares nothing. An empty `train.txt` does.
    let is_filled = |list: &&Found| match list.shelf {
        Shelf::Loose(_) => has_images(pairs, &list.head),
        _ => !list.head.trim().is_empty(),
    };
    let is_for_training =
        |list: &&Found| Name::of(&files.stem(list.file)).role == Some(Role::Train);
    let filled = found.iter().filter(is_filled).map(|list| list.shelf).min();
    let shelf = filled.or(found.iter().filter(is_for_training).map(|list| list.shelf).min());
    found.retain(|list| Some(list.shelf) == shelf);
    (name(pairs.site, &found), understood)
}

fn as_list(pairs: &Pairs, file: FileId, sets: &str) -> Option<Found> {
    let Site { files, .. } = pairs.site;
    let folders = files.ancestors(files.folder_of(file));
    let near: Vec<_> =
        folders.clone().take(2).map(|up| files.folder_name(up).to_lowercase()).collect();
    let shelf = match near.iter().position(|name| name == "imagesets") {
        Some(up) if up == 0 || near[0].eq_ignore_ascii_case(sets) => Shelf::Own,
        Some(_) => Shelf::OtherTask,
        None => Shelf::Loose(folders.count()),
    };
    let (name, is_loose) = (Name::of(&files.stem(file)), matches!(shelf, Shelf::Loose(_)));
    if is_loose && name.role.is_none() {
        return None;
    }
    let head = text::head(&files.path(file), 4096);
    let is_plain = name.bare_role().is_some()
        && files.has_extension(file, "txt")
        && !pairs.site.is_among_labels(file);
    (!is_loose || is_plain || has_images(pairs, &head)).then_some(Found { file, shelf, head })
}

fn has_images(pairs: &Pairs, head: &str) -> bool {
    // Bytes that are not UTF-8 are lost here, and may well be such names.
    head.contains(char::REPLACEMENT_CHARACTER) && !head.contains('\0')
        || text::lines(head).any(|(_, line)| names_an_image(line, &pairs.pairer))
}

/// A list is named by its file, after its year in a `VOCdevkit` or its folder among several.
fn name(site: &Site, found: &[Found]) -> Vec<List> {
    let files = &site.files;
    let stems: HashSet<_> =
        found.iter().map(|list| (files.folder_of(list.file), files.stem(list.file))).collect();
    let mut lists = BTreeMap::<String, List>::new();
    for Found { file, head, .. } in found {
        let (folder, stem) = (files.folder_of(*file), files.stem(*file));
        let mut below_root = files.ancestors(folder).take_while(|&up| up != 0);
        let prefix = match below_root.find_map(|up| files.year_of(up)) {
            Some(year) => format!("{year}_"),
            None if stems.iter().any(|other| other.0 != folder && other.1 == stem) => {
                format!("{}/", files.folder_name(folder))
            }
            None => String::new(),
        };
        let mut add = |name: &str, is_offered| {
            let name = format!("{prefix}{name}");
            let list = List { name: name.clone(), files: Vec::new(), is_offered };
            lists.entry(name).or_insert(list).files.push(*file);
        };
        // `cat_train` marks each image of `train` with 1 or -1. VoTT writes only such lists.
        let split = stem.rsplit_once('_').map(|(_, split)| split);
        let has_own = split.is_some_and(|split| stems.contains(&(folder, split.into())));
        let is_marked = text::lines(head).next().is_some_and(|(_, line)| {
            matches!(line.rsplit_once([' ', '\t']), Some((_, "1" | "0" | "-1")))
        });
        let shared = split.filter(|split| is_marked && !has_own && Role::named(split).is_some());
        add(&stem, !has_own && shared.is_none());
        shared.into_iter().for_each(|split| add(split, true));
    }
    lists.into_values().collect()
}
