//! Segmentation masks: a PNG for each image, as in Pascal VOC's `SegmentationClass`.

use std::sync::Arc;

use rayon::prelude::*;

use super::class_files::{self, ClassFile};
use super::pairs::{Labels, Pairs, entry_for};
use super::reading::{Entry, Reading, Recorded};
use super::{Format, Request};
use crate::dataset::classes::{Category, VOC, is_background};
use crate::dataset::roidb::{BACKGROUND, Task};
use crate::dataset::tree::{FileId, Named, Site};
use crate::fault::{Fault, FaultKind};
use crate::image::{Coding, Header, IGNORED, MaskError, mask_values};

pub static FORMAT: Format = Format {
    name: "masks",
    files: "a PNG mask for each image",
    task: Task::Segmentation,
    gives_way: false,
    holds_image: |_| false,
    find,
    reach: |_| Ok(None),
    read,
};

/// The PNG files in folders for labels, or in those where most photos have one beside them.
fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    let is_png = |file: &FileId| files.has_extension(*file, "png") && site.may_be_label(*file);
    let is_for_instances = |file| {
        let name = &files.folders[files.folder_of(file)].name;
        ["object", "instance"].contains(&name.rest.as_str())
            && !matches!(site.named, Named::Labels(_))
    };
    let (mut apart, mut beside) = (Vec::new(), Vec::new());
    for (id, folder) in files.folders.iter().enumerate() {
        let masks: Vec<_> = folder.files.clone().filter(is_png).collect();
        let Some(&first) = masks.first() else { continue };
        let photos =
            folder.files.clone().filter(|&file| files.is_image(file)).count() - masks.len();
        let is_here = |photo: FileId| files.folder_of(photo) == id && !is_png(&photo);
        let has_photo = |mask: &&FileId| files.images_named_like(**mask).any(is_here);
        if photos == 0 && site.is_among_labels(first) && !is_for_instances(first) {
            apart.extend(masks);
        } else if photos > 0 && 2 * masks.iter().filter(has_photo).count() > photos {
            beside.extend(masks);
        }
    }
    let is_photo = |file: FileId| apart.binary_search(&file).is_err();
    // Masks with no images to go with them are just images.
    if !apart.iter().any(|&mask| files.images_named_like(mask).any(is_photo)) {
        apart.clear();
    }
    beside.extend(apart);
    beside.sort_unstable();
    beside
}

fn read(site: &Site, masks: &[FileId], request: Request) -> Result<Reading, Fault> {
    let entries = masks.iter().map(|&mask| entry_for(site, mask)).collect();
    let mut pairs = Pairs::new(site, Labels::Required, entries, &[]);
    let class_files = class_files::find(site, &[]);
    let declared = match class_files::agreed(site, &class_files) {
        Err(_) if request.classes.is_some() => None,
        declared => declared?,
    };
    pairs.used.extend(class_files);

    let is_binary = is_binary(&pairs.entries);
    let names = match (request.classes, &declared) {
        (Some(classes), _) => [&[BACKGROUND.into()], classes].concat(),
        // With black and white there is a background, whether or not the list has it.
        (None, Some(list)) if is_binary && list.names.len() == 1 => {
            [&[BACKGROUND.into()], list.objects()].concat()
        }
        (None, Some(list)) => list.names.clone(),
        (None, None) if is_binary => numbers(1),
        (None, None) if is_vocs_tree(site, masks) => {
            [BACKGROUND].iter().chain(&VOC).map(|&name| name.into()).collect()
        }
        (None, None) => numbers(highest_value(&pairs.entries)),
    };
    let palette = declared.and_then(|ClassFile { colours, .. }| colours);
    let coding =
        if is_binary { Coding::Binary } else { Coding::Numbers { classes: names.len(), palette } };
    if is_binary {
        let message = "the masks have only black and white, so white is class 1 and not ignored";
        pairs.mended.push(Fault::new(
            FaultKind::BinaryMasks,
            &pairs.entries[0].annotation,
            message,
        ));
    }
    let coding = Arc::new(coding);
    pairs.entries.iter_mut().for_each(|entry| entry.recorded = Recorded::InMask(coding.clone()));
    let category =
        |name: String| Category::named(if is_background(&name) { BACKGROUND.into() } else { name });
    let categories = names.into_iter().map(category).collect();
    Ok(Reading { categories, ..pairs.divide("Segmentation", request) })
}

fn is_vocs_tree(site: &Site, masks: &[FileId]) -> bool {
    let folders =
        masks.iter().take(1).flat_map(|&mask| site.files.ancestors(site.files.folder_of(mask)));
    folders
        .into_iter()
        .any(|up| site.files.folder_name(up).to_lowercase().starts_with("segmentationclass"))
}

fn numbers(highest: u8) -> Vec<String> {
    [BACKGROUND.into()].into_iter().chain((1..=highest).map(|class| class.to_string())).collect()
}

/// A mask's classes. A damaged file has none here, and is named when it is loaded.
fn classes(entry: &Entry, coding: &Coding) -> Result<Vec<u8>, MaskError> {
    match Header::read(&entry.annotation)
        .map(|header| coding.read(&entry.annotation, header.stored))
    {
        Ok(classes @ (Ok(_) | Err(MaskError::Value(_)))) => classes,
        _ => Ok(Vec::new()),
    }
}

/// Whether the masks have white, and nothing else but black. This stops at the first that has more.
fn is_binary(entries: &[Entry]) -> bool {
    let has_white = |entry| classes(entry, &Coding::Binary).map(|classes| classes.contains(&1));
    entries.par_iter().map(has_white).try_reduce(|| false, |a, b| Ok(a || b)).unwrap_or(false)
}

fn highest_value(entries: &[Entry]) -> u8 {
    let any = Coding::Numbers { classes: IGNORED.into(), palette: None };
    let highest = |entry| mask_values(&classes(entry, &any).ok()?).rfind(|&value| value != IGNORED);
    entries.par_iter().filter_map(highest).max().unwrap_or(0)
}
