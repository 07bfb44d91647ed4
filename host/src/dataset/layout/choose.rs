//! The formats that a dataset has labels in, and the one that counts.

use foldhash::HashSet;

use super::description;
use super::folders::Detector;
use super::tree::{Given, MASK_SUFFIXES, Tree};
use super::{Layout, Unused};
use crate::dataset::OpenOptions;
use crate::dataset::formats::{Documents, Format, LabelFile, masks};
use crate::dataset::name::{Kind, split_extension};
use crate::dataset::roidb::Task;
use crate::fault::{DatasetError, Fault, FaultKind, some_of};
use crate::store::{FileId, is_archive};

/// The files of one format.
#[derive(Default)]
pub(super) struct Labels {
    pub format: Format,
    pub files: Vec<FileId>,
    pub suffix: &'static str,
    /// YOLO's `.yaml` or `.data` files.
    pub descriptions: Vec<FileId>,
}

impl Labels {
    pub fn all_files(&self) -> impl Iterator<Item = FileId> {
        self.files.iter().chain(&self.descriptions).copied()
    }

    pub fn is_allowed(&self, options: &OpenOptions) -> bool {
        options.format.as_deref().is_none_or(|only| only == self.format.name())
    }

    /// Whether people convert this format for training, and leave it beside the result.
    fn is_from_a_tool(&self) -> bool {
        matches!(self.format, Format::Labelme | Format::Cvat | Format::Csv)
    }

    /// The images that may be meant by a label. With `needs_objects`, only by one with an object.
    fn photos(
        &self,
        tree: &Tree,
        documents: &mut Documents,
        needs_objects: bool,
    ) -> Vec<(FileId, FileId)> {
        let first_namesake = |stem: &str| Some(tree.images.namesakes(stem).first()?.1);
        if !self.format.has_documents() {
            return self
                .files
                .iter()
                .filter_map(|&file| Some((tree.images_named_like(file).next()?, file)))
                .collect();
        }
        let mut photos = Vec::new();
        for (document, &file) in
            documents.get(tree, self.format, &self.files).into_iter().zip(&self.files)
        {
            let entries = document
                .iter()
                .flat_map(|own| &own.entries)
                .filter(|entry| !needs_objects || !entry.labels.is_empty());
            let names =
                entries.filter_map(|entry| entry.name.as_deref()?.rsplit(['/', '\\']).next());
            photos.extend(
                names.filter_map(|name| Some((first_namesake(split_extension(name).0)?, file))),
            );
        }
        photos
    }
}

/// The labels of every format that the tree has.
pub(super) fn find_labels(tree: &Tree) -> Vec<Labels> {
    let mut found = Vec::<Labels>::new();
    for format in
        [Format::Voc, Format::Yolo, Format::Labelme, Format::Coco, Format::Cvat, Format::Csv]
    {
        let is_new = |file: &FileId| found.iter().all(|own| own.files.binary_search(file).is_err());
        let candidates = tree.files().filter(|&file| tree.may_be_label(file)).filter(is_new);
        let files = tree.label_files(format, "", candidates, |file| tree.is_among_labels(file));
        let is_described = format == Format::Yolo
            && (!files.is_empty() || !matches!(tree.given, Given::Labels(_)));
        let descriptions = if is_described { description::find(tree) } else { Vec::new() };
        found.push(Labels { format, files, suffix: "", descriptions });
    }
    found.extend(
        [""].into_iter()
            .chain(MASK_SUFFIXES)
            .map(|suffix| find_masks(tree, suffix))
            .find(|own| !own.files.is_empty()),
    );
    found.retain(|own| own.all_files().next().is_some());
    found.sort_by_key(|own| own.format as u8);
    found
}

fn find_masks(tree: &Tree, suffix: &'static str) -> Labels {
    let is_for_instances = |file| {
        ["object", "instance"].contains(&tree.names[tree.folder_of(file)].rest.as_str())
            && !matches!(tree.given, Given::Labels(_))
    };
    let candidates = tree.files().filter(|&file| tree.may_be_label(file));
    let mut files = tree.label_files(Format::Masks, suffix, candidates, |file| {
        tree.is_among_labels(file) && !is_for_instances(file)
    });
    let has_photo = |&mask: &FileId| match suffix {
        "" => tree.images_named_like(mask).any(|photo| files.binary_search(&photo).is_err()),
        _ => tree.is_mask_by_name(mask),
    };
    // Masks with no photos to go with them are just images.
    if !files.iter().any(has_photo) {
        files.clear();
    }
    Labels { format: Format::Masks, files, suffix, descriptions: Vec::new() }
}

/// Whether `labels` may be the dataset's. Those of a tool are not, beside others for the task.
pub(super) fn is_candidate(labels: &Labels, all: &[Labels], options: &OpenOptions) -> bool {
    let serves = |own: &Labels| {
        own.format.task() == options.task.unwrap_or(Task::Detection) && own.is_allowed(options)
    };
    !labels.is_from_a_tool()
        || !all
            .iter()
            .any(|other| !other.is_from_a_tool() && !other.files.is_empty() && serves(other))
}

/// The layout of the one format that the tree has for the task, and the files of the other formats
/// that need no further account.
pub(super) fn choose(
    tree: &Tree,
    all: &[Labels],
    options: &OpenOptions,
    documents: &mut Documents,
) -> Result<(Layout, Vec<FileId>), DatasetError> {
    let (path, is_own) = (tree.path.display(), |file: &FileId| !tree.position(*file).is_nested());
    let (candidates, tools): (Vec<_>, Vec<_>) =
        all.iter().partition(|own| is_candidate(own, all, options));
    let rank = |own: &Labels| {
        let is_for_task = own.format.task() == options.task.unwrap_or(Task::Detection);
        own.is_allowed(options).then(|| (own.all_files().any(|file| is_own(&file)), is_for_task))
    };
    let best = candidates.iter().filter_map(|own| rank(own)).max();
    let mut chosen: Vec<_> =
        candidates.iter().copied().filter(|own| best.is_some() && rank(own) == best).collect();
    let mut why = String::new();
    if let ([first], None) = (&chosen[..], &options.format)
        && let Some((tool, file)) =
            tools.iter().find_map(|tool| Some((tool, labels_more(tree, tool, first, documents)?)))
    {
        why = format!(
            ", and {} labels a photo that has no {} labels",
            tree.listing.path(file).display(),
            first.format
        );
        chosen.push(tool);
    }
    let none = Labels::default();
    let mut detect = |labels| Detector::new(tree, labels, options, documents).layout();
    let labels = match (&chosen[..], options.format.as_deref()) {
        ([], Some(name)) if name != none.format.name() => {
            return Err(DatasetError::Usage(format!("{path} has no {name} labels")));
        }
        ([], _) => &none,
        ([only], _) => only,
        (several, _) => {
            let names: Vec<_> = several.iter().map(|own| own.format.name()).collect();
            let message =
                format!("{path} holds {} labels{why}: choose with --format", names.join(" and "));
            return Err(tree.ambiguous(message, several.iter().filter_map(|own| detect(own).ok())));
        }
    };
    check_images(tree, labels, options)?;
    let mut layout = detect(labels)?;
    if let Some(masks) = all.iter().find(|own| {
        own.format == Format::Masks && own.is_allowed(options) && labels.format != own.format
    }) {
        layout.segmentation = detect(masks).ok().map(Box::new);
    }
    let understood =
        candidates.iter().filter(|own| own.format != labels.format || own.format.has_documents());
    Ok((
        layout,
        understood
            .flat_map(|own| own.all_files())
            .filter(is_own)
            .chain(labels.descriptions.clone())
            .collect(),
    ))
}

/// A file of `tool` that has objects for a photo which `chosen` does not label.
fn labels_more(
    tree: &Tree,
    tool: &Labels,
    chosen: &Labels,
    documents: &mut Documents,
) -> Option<FileId> {
    let mut photos = tool.photos(tree, documents, true);
    photos.retain(|&(_, file)| !tree.position(file).is_nested());
    if photos.is_empty() {
        return None;
    }
    let labelled: HashSet<_> =
        chosen.photos(tree, documents, false).into_iter().map(|(photo, _)| photo).collect();
    let has_objects = |&file: &FileId| {
        tool.format.has_documents()
            || !LabelFile::read(tool.format, &tree.file(file), Default::default())
                .entry
                .labels
                .is_empty()
    };
    photos
        .into_iter()
        .filter(|(photo, _)| !labelled.contains(photo))
        .map(|(_, file)| file)
        .find(has_objects)
}

/// Refuses a tree with no photos, and says what it has instead.
fn check_images(tree: &Tree, labels: &Labels, options: &OpenOptions) -> Result<(), DatasetError> {
    let refuse = |message: &str| Err(Fault::new(FaultKind::Layout, &tree.path, message).into());
    let images: Vec<_> =
        tree.files().filter(|&file| tree.may_be_image(file) && tree.is_image(file)).collect();
    if !images.is_empty() {
        let is_doubtful = labels.format == Format::Unlabelled
            && options.format.is_none()
            && are_masks(tree, &images);
        return if is_doubtful {
            refuse(
                "it has masks and no photos: name those with --images, or take the masks as photos with --format unlabelled",
            )
        } else {
            Ok(())
        };
    }
    let needs_image =
        |&&file: &&FileId| tree.is_among_labels(file) && !holds_image(tree, labels.format, file);
    if let Some(&file) = labels.files.iter().find(needs_image) {
        let folder = tree.folders[tree.folder_of(file)].path.display();
        return Err(DatasetError::Usage(format!(
            "found labels in {folder}, but no images: name them with --images"
        )));
    } else if labels.format != Format::Unlabelled {
        return Ok(());
    } else if let Some(fault) = tree.folders.iter().find_map(|folder| folder.unlisted.clone()) {
        return Err(fault.into());
    }
    let paths = || tree.files().map(|file| tree.listing.path(file));
    match some_of(paths().filter(|path| is_archive(path)).map(|path| path.display().to_string())) {
        archives if archives.is_empty() => Unused::packed_labels(tree).map_or_else(
            || refuse("no labels and no images are in this folder"),
            |fault| Err(fault.into()),
        ),
        archives => refuse(&format!(
            "it has only archives: give one of {archives}, join them with +, or name their parts in a detprep.toml"
        )),
    }
}

pub(super) fn holds_image(tree: &Tree, format: Format, file: FileId) -> bool {
    format == Format::Labelme
        && LabelFile::read(format, &tree.file(file), Default::default()).holds_image
}

/// Whether images are all masks, by their names or because the first few hold small class numbers.
fn are_masks(tree: &Tree, images: &[FileId]) -> bool {
    let is_for_masks = |folder: usize| {
        tree.names[folder].kind() == Some(Kind::Labels) && tree.names[folder].is_plain()
    };
    let is_named_so = |&file: &FileId| {
        tree.ancestors(tree.folder_of(file)).any(is_for_masks)
            || MASK_SUFFIXES.iter().any(|suffix| tree.stem(file).ends_with(suffix))
    };
    let hold_classes = || {
        let highest: Option<Vec<u8>> =
            masks::highest_classes(tree, &images[..images.len().min(8)]).into_iter().collect();
        highest
            .and_then(|all| all.into_iter().max())
            .is_some_and(|highest| (1..32).contains(&highest))
    };
    images.iter().all(|&file| tree.has_extension(file, "png"))
        && (images.iter().all(is_named_so) || hold_classes())
}
