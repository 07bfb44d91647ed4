//! Which JSON files are COCO's, and the split of each.

use std::path::Path;

use rayon::prelude::*;

use crate::dataset::formats::Reach;
use crate::dataset::formats::reading::ALL;
use crate::dataset::syntax::text;
use crate::dataset::tree::{
    FileId, Kind, Name, Named, Site, around, has_extension, split_extension, text_of,
};
use crate::fault::Fault;

/// The official files for other tasks, which lie among those for detection.
const OTHER_TASKS: [&str; 4] = ["captions_", "person_keypoints_", "panoptic_", "stuff_"];
/// The official files that list the images of a split whose labels are secret.
const IMAGES_ONLY: &str = "image_info_";
/// How much of a file is read to tell whether it is COCO's.
const HEAD: usize = 64 << 10;

/// A file as a split.
pub struct Part {
    pub name: String,
    pub file: FileId,
    pub is_offered: bool,
    /// Whether its name promises annotations.
    pub needs_annotations: bool,
}

pub fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    if let Named::File(file) = &site.named {
        return files.file_at(file).into_iter().collect();
    }
    let is_coco = |&file: &FileId| {
        let (stem, head) = (files.stem(file), text::head(&files.path(file), HEAD as u64));
        let has_list = |key: &str| {
            let after =
                head.split(key).skip(1).filter_map(|rest| rest.trim_start().strip_prefix(':'));
            after.into_iter().any(|value| value.trim_start().starts_with('['))
        };
        // A file with a telling name counts even if it is damaged, so that the damage is reported.
        stem.starts_with("instances")
            || stem.ends_with(".coco")
            || stem == "annotations"
            || Name::of(&stem).bare_role().is_some() && !head.trim_start().starts_with('[')
            || has_list("\"images\"")
            || has_list("\"annotations\"") && head.contains("\"image_id\"")
            || has_list("\"categories\"") && head.len() >= HEAD / 2
    };
    let candidates: Vec<_> =
        files.files_with("json").filter(|&file| site.may_be_label(file)).collect();
    candidates.into_par_iter().filter(is_coco).collect()
}

/// A file in a folder of nothing but labels has its images beside that folder.
pub fn reach(file: &Path) -> Result<Option<Reach>, Fault> {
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
    Ok(has_extension(file, "json").then(|| Reach { root, is_deep: true, others: Vec::new() }))
}

pub fn parts(site: &Site, found: &[FileId]) -> Vec<Part> {
    let files = &site.files;
    let is_for_boxes = |file| !OTHER_TASKS.iter().any(|task| files.stem(file).starts_with(task));
    let has_boxes = found.iter().any(|&file| is_for_boxes(file));
    let is_nested = |file| site.position(file).top.is_some() && !site.position(file).is_in_layout;
    let has_own = found.iter().any(|&file| !is_nested(file));
    let part = |&file: &FileId| {
        let stem = files.stem(file);
        let own = stem.trim_start_matches("instances_").trim_start_matches(IMAGES_ONLY);
        let around = Some(0).filter(|_| {
            matches!(site.named, Named::File(_)) && files.folders[0].name.role.is_some()
        });
        let name = match (own, site.position(file).split_folder.or(around)) {
            (own, Some(folder)) if Name::of(own).role.is_none() => files.folder_name(folder).into(),
            ("annotations" | "_annotations.coco" | "instances", _) => ALL.into(),
            (own, _) => own.into(),
        };
        Part {
            name,
            file,
            is_offered: (is_for_boxes(file) || !has_boxes) && !(has_own && is_nested(file)),
            needs_annotations: stem.contains("instances"),
        }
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
