//! Formats in which one file labels many images: each file is a split.

use std::path::Path;

use rayon::prelude::*;

use super::pairs::Pairs;
use super::reading::{ALL, Entry, Reading, Split, Standing};
use super::{Reach, Request};
use crate::dataset::tree::{
    Claims, FileId, Kind, Miss, Name, Named, Pairer, Role, Site, around, split_extension, text_of,
};
use crate::fault::{Fault, FaultKind, SourceId};

/// A file, or a subset that it declares, as a split.
#[derive(Clone)]
pub struct Part {
    pub name: String,
    pub file: FileId,
    pub is_offered: bool,
}

/// What a part states.
#[derive(Default)]
pub struct Document {
    /// With each image's name, but not yet its file.
    pub entries: Vec<Entry>,
    pub mended: Vec<Fault>,
    /// Its own id for each of the dataset's categories, where those have ids.
    pub category_ids: Option<Vec<Option<SourceId>>>,
}

/// The file that the user named if it has this `extension`, or else those that `is_own` takes.
pub fn find(site: &Site, extension: &str, is_own: impl Fn(FileId) -> bool + Sync) -> Vec<FileId> {
    let files = &site.files;
    if let Named::File(file) = &site.named {
        return files
            .file_at(file)
            .filter(|&file| files.has_extension(file, extension))
            .into_iter()
            .collect();
    }
    let candidates: Vec<_> =
        files.files_with(extension).filter(|&file| site.may_be_label(file)).collect();
    candidates.into_par_iter().filter(|&file| is_own(file)).collect()
}

/// A file in a folder of nothing but labels has its images beside that folder.
pub fn reach(file: &Path) -> Reach {
    let folder = around(file);
    let name = |path: &Path| text_of(path.file_name().unwrap_or_default()).into_owned();
    let is_images = |name: String| {
        !split_extension(&name).1.is_empty() || Name::of(&name).kind() == Some(Kind::Images)
    };
    let mut content = folder.read_dir().into_iter().flatten().flatten();
    let is_apart = Name::of(&name(&folder.canonicalize().unwrap_or_default())).kind()
        == Some(Kind::Labels)
        && !content.any(|entry| is_images(name(&entry.path())));
    let root = if is_apart { around(&folder) } else { folder };
    Reach { root, is_deep: true, others: Vec::new() }
}

/// The split of each file. `own_name` gives what a file's stem says of that, and whether the file
/// is of the kind that is wanted.
pub fn parts(
    site: &Site,
    found: &[FileId],
    own_name: impl Fn(&str) -> (String, bool),
) -> Vec<Part> {
    let files = &site.files;
    let has_wanted = found.iter().any(|&file| own_name(&files.stem(file)).1);
    let is_nested = |file| site.position(file).top.is_some() && !site.position(file).is_in_layout;
    let has_own = found.iter().any(|&file| !is_nested(file));
    let part = |&file: &FileId| {
        let (own, is_wanted) = own_name(&files.stem(file));
        let around = Some(0).filter(|_| {
            matches!(site.named, Named::File(_)) && files.folders[0].name.role.is_some()
        });
        let name = match (&*own, site.position(file).split_folder.or(around)) {
            (own, Some(folder)) if Name::of(own).role.is_none() => files.folder_name(folder).into(),
            ("annotations" | "_annotations" | "_annotations.coco" | "instances" | "labels", _) => {
                ALL.into()
            }
            _ => own,
        };
        Part { name, file, is_offered: (is_wanted || !has_wanted) && !(has_own && is_nested(file)) }
    };
    let mut parts: Vec<_> = found.iter().map(part).collect();
    let names: Vec<_> = parts.iter().map(|part| (part.name.clone(), part.is_offered)).collect();
    for part in &mut parts {
        let rivals = names
            .iter()
            .filter(|(name, is_offered)| *name == part.name && *is_offered >= part.is_offered);
        if rivals.count() > 1 {
            part.name = files.id_of(part.file, site.home);
        }
    }
    parts
}

/// Divides a `part` by the subset that each of its entries declares, if any does.
pub fn by_subset(
    site: &Site,
    part: Part,
    entries: Vec<(String, Entry)>,
) -> Vec<(Part, Result<Document, Fault>)> {
    let mut subsets: Vec<(String, Vec<Entry>)> = Vec::new();
    let mut positions = foldhash::HashMap::default();
    for (subset, entry) in entries {
        let at = *positions.entry(subset).or_insert_with_key(|subset| {
            subsets.push((subset.clone(), Vec::new()));
            subsets.len() - 1
        });
        subsets[at].1.push(entry);
    }
    if subsets.is_empty() {
        subsets.push(Default::default());
    }
    let (count, folders) = (subsets.len(), 1..site.files.folders.len());
    let folders: foldhash::HashSet<_> =
        folders.map(|folder| site.files.folder_name(folder)).collect();
    let document = |(subset, mut entries): (String, Vec<Entry>)| {
        // The images of a subset lie in a folder of its name, which their own names leave out.
        if folders.contains(&*subset) {
            let names = entries.iter_mut().filter_map(|entry| entry.name.as_mut());
            names
                .filter(|name| !name.split(['/', '\\']).any(|folder| folder == subset))
                .for_each(|name| *name = format!("{subset}/{name}").into());
        }
        let is_named = !subset.is_empty() && (count > 1 || Name::of(&subset).role.is_some());
        let name = if is_named { subset } else { part.name.clone() };
        (Part { name, ..part.clone() }, Ok(Document { entries, ..Document::default() }))
    };
    subsets.into_iter().map(document).collect()
}

/// Finds the images of each part's document, and makes the splits. `found` has all the files.
pub fn unite(
    site: &Site,
    found: &[FileId],
    parts: Vec<(Part, Result<Document, Fault>)>,
    request: Request,
) -> Reading {
    let (parts, mut documents): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let pairer = Pairer::new(site, |_| false);
    find_images(site, &pairer, &parts, &mut documents);
    let (mut entries, mut splits) = (Vec::new(), Vec::new());
    for (part, document) in parts.iter().zip(documents) {
        let mut split = Split::new(&part.name, Ok(Vec::new()));
        split.members = document.and_then(|document| {
            (split.mended, split.category_ids) = (document.mended, document.category_ids);
            if let Some(fault) = lacks_all_images(&document.entries) {
                // People download all the annotations, but not the images that have none.
                if Name::of(&part.name).role == Some(Role::Test) {
                    split.standing = Standing::Absent;
                }
                return Err(fault);
            }
            let first = entries.len();
            if first == 0 {
                entries = document.entries
            } else {
                entries.extend(document.entries)
            }
            Ok((first..entries.len()).collect())
        });
        splits.push(if part.is_offered { split } else { split.on_request() });
    }
    let mut pairs = Pairs::named(site, pairer, entries);
    pairs.used.extend(found);
    match &mut splits[..] {
        // One file may label the images of every split.
        [only]
            if only.members.is_ok()
                && only.role().is_none()
                && !matches!(site.named, Named::File(_)) =>
        {
            pairs.mended.append(&mut only.mended);
            let mut reading = pairs.divide("Main", request);
            let whole = reading
                .splits
                .iter_mut()
                .find(|split| split.name == ALL && split.standing == Standing::Offered);
            if let Some(whole) = whole.filter(|_| only.name != ALL) {
                let all = Split::new(
                    std::mem::replace(&mut whole.name, only.name.clone()),
                    whole.members.clone(),
                );
                reading.splits.push(all.on_request());
            }
            reading
        }
        _ => {
            let all = pairs.all();
            pairs.into_reading(splits, all)
        }
    }
}

fn find_images(
    site: &Site,
    pairer: &Pairer,
    parts: &[Part],
    documents: &mut [Result<Document, Fault>],
) {
    let mut claims = Claims::new(site);
    for (part, document) in parts.iter().zip(&*documents) {
        let (split, entries) = (Name::of(&part.name), document.iter().flat_map(|own| &own.entries));
        entries
            .filter_map(|entry| entry.name.as_deref())
            .for_each(|name| claims.in_labels(part.file, &split, name));
    }
    let found: Vec<Result<FileId, Miss>> = pairer.pair(&claims, |_| true);
    drop(claims);
    let entries = documents.iter_mut().flatten().flat_map(|document| &mut document.entries);
    for (entry, found) in entries.filter(|entry| entry.name.is_some()).zip(found) {
        match found {
            Ok(image) => entry.set_image(site, image),
            // Only a file that the user named may lead out of the dataset, and only by a whole path.
            Err(_)
                if site.images.is_none()
                    && matches!(site.named, Named::File(_))
                    && let Some(path) = entry
                        .name
                        .as_deref()
                        .map(Path::new)
                        .filter(|path| path.is_absolute() && path.is_file()) =>
            {
                if entry.id == SourceId::Text("".into()) {
                    entry.id = SourceId::Text(text_of(path.file_stem().unwrap_or_default()).into());
                }
                entry.image = Some(path.into());
            }
            Err(miss) => {
                let fault =
                    miss.fault(site, entry.name.as_deref().unwrap_or_default(), &entry.annotation);
                entry.faults.insert(0, fault);
            }
        }
    }
}

/// One fault in place of one for each image, where not a single image is there.
fn lacks_all_images(entries: &[Entry]) -> Option<Fault> {
    let is_missing = |entry: &Entry| {
        entry.faults.first().is_some_and(|fault| fault.kind == FaultKind::MissingImage)
    };
    let first = entries.first().filter(|_| entries.iter().all(is_missing))?.faults[0].clone();
    Some(match entries.len() - 1 {
        0 => first,
        others => {
            Fault { message: format!("{}, nor any of the other {others}", first.message), ..first }
        }
    })
}
