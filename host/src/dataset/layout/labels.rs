//! Which files are labels of each format.

use super::classes::is_class_file;
use super::tree::Tree;
use crate::dataset::formats::yolo::rows::start_like_rows;
use crate::dataset::formats::{Format, csv, cvat, labelme};
use crate::dataset::name::Name;
use crate::store::{FileId, read_all};

/// How much of a file is read to tell whether it is COCO's.
const COCO_HEAD: usize = 64 << 10;

impl Tree {
    /// Those of `candidates` that are labels of `format`. `is_apart` says whether a file lies in a
    /// folder for labels, where it counts even if no image is named like it.
    pub(super) fn label_files(
        &self,
        format: Format,
        suffix: &str,
        candidates: impl Iterator<Item = FileId>,
        is_apart: impl Fn(FileId) -> bool + Sync,
    ) -> Vec<FileId> {
        let is_named_so = |&file: &FileId| {
            self.has_extension(file, format.extension()) && self.stem(file).ends_with(suffix)
        };
        let all: Vec<_> =
            candidates.filter(|_| format != Format::Unlabelled).filter(is_named_so).collect();
        let photos = |file| {
            let stem = self.stem(file);
            let by_suffix = stem
                .strip_suffix(suffix)
                .filter(|_| !suffix.is_empty())
                .map_or(&[][..], |own| self.images.namesakes(own));
            self.images_named_like(file).chain(by_suffix.iter().map(|image| image.1))
        };
        let has_image = |file| photos(file).next().is_some();
        let is_folder_of_labels = |files: &[FileId]| match format {
            // CVAT writes one file for each split at most.
            Format::Voc => {
                (is_apart(files[0]) || files.iter().any(|&file| has_image(file)))
                    && (files.len() > 16
                        || !files.iter().all(|&file| cvat::is_cvat(&self.file(file))))
            }
            Format::Labelme => {
                files.iter().take(16).any(|&file| labelme::is_labelme(&self.file(file)))
            }
            Format::Masks => {
                let folder = self.folder_of(files[0]);
                let others =
                    self.folders[folder].files.clone().filter(|&file| self.is_image(file)).count()
                        - files.len();
                let is_beside = |photo: FileId| {
                    self.folder_of(photo) == folder && files.binary_search(&photo).is_err()
                };
                let beside = files.iter().filter(|&&mask| photos(mask).any(is_beside)).count();
                2 * beside > others || is_apart(files[0]) && 2 * others < files.len()
            }
            _ => true,
        };
        let is_label = |file| match format {
            // An image too may be called `labels` or `test`.
            Format::Yolo if has_image(file) && !self.has_reserved_name(file) => true,
            Format::Yolo => {
                (has_image(file) || is_apart(file)) && start_like_rows(&self.file(file).head(1024))
            }
            // One that is named like an image counts even if it is damaged.
            Format::Labelme => has_image(file) || labelme::is_labelme(&self.file(file)),
            Format::Coco => self.is_coco(file),
            Format::Cvat => cvat::is_cvat(&self.file(file)),
            Format::Csv => csv::has_boxes(&self.file(file)),
            Format::Voc | Format::Masks | Format::Unlabelled => true,
        };
        let folders = all.chunk_by(|&a, &b| self.folder_of(a) == self.folder_of(b));
        let files = read_all(folders, |files| if is_folder_of_labels(files) { files } else { &[] })
            .concat();
        read_all(files, |file| is_label(file).then_some(file)).into_iter().flatten().collect()
    }

    fn has_reserved_name(&self, file: FileId) -> bool {
        let stem = self.stem(file);
        is_class_file(self, file)
            || ["readme", "license"].iter().any(|name| stem.eq_ignore_ascii_case(name))
            || stem.starts_with(['t', 'T', 'v', 'V']) && Name::of(&stem).bare_role().is_some()
    }

    fn is_coco(&self, file: FileId) -> bool {
        let (stem, head) = (self.stem(file), self.file(file).head(COCO_HEAD as u64));
        let has_list = |key: &str| {
            let mut values =
                head.split(key).skip(1).filter_map(|rest| rest.trim_start().strip_prefix(':'));
            values.any(|value| value.trim_start().starts_with('['))
        };
        // A file with a telling name counts even if it is damaged, so that the damage is reported.
        stem.starts_with("instances")
            || stem.ends_with(".coco")
            || stem == "annotations"
            || Name::of(&stem).bare_role().is_some() && !head.trim_start().starts_with('[')
            || has_list("\"images\"")
            || has_list("\"annotations\"") && head.contains("\"image_id\"")
            || has_list("\"categories\"") && head.len() >= COCO_HEAD / 2
    }
}
