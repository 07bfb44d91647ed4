//! Which JSON files are COCO's, and the split of each.

use crate::dataset::formats::documents::{self, Part};
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Name, Site};

const KEYPOINTS: &str = "person_keypoints_";
/// The official files for other tasks, which lie among those for detection.
const OTHER_TASKS: [&str; 4] = ["captions_", KEYPOINTS, "panoptic_", "stuff_"];
/// The official files that list the images of a split whose labels are secret.
const IMAGES_ONLY: &str = "image_info_";
/// How much of a file is read to tell whether it is COCO's.
const HEAD: usize = 64 << 10;

pub fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    let is_coco = |file: FileId| {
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
    documents::find(site, "json", is_coco)
}

/// The official keypoints are in files of their own, which stand in for the others if needed.
pub fn parts(site: &Site, found: &[FileId], needs_keypoints: bool) -> Vec<Part> {
    let takes_keypoints =
        needs_keypoints && found.iter().any(|&file| site.files.stem(file).starts_with(KEYPOINTS));
    documents::parts(site, found, |stem| {
        if takes_keypoints {
            return (stem.trim_start_matches(KEYPOINTS).into(), stem.starts_with(KEYPOINTS));
        }
        let is_for_boxes = !OTHER_TASKS.iter().any(|task| stem.starts_with(task));
        (stem.trim_start_matches("instances_").trim_start_matches(IMAGES_ONLY).into(), is_for_boxes)
    })
}
