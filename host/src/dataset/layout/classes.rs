//! The file that lists a dataset's classes.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::folders::Detector;
use super::{Classes, Tree};
use crate::dataset::classes::VOC;
use crate::dataset::formats::class_list::ClassFile;
use crate::dataset::formats::{Format, LabelFile, masks};
use crate::dataset::syntax::text::fold;
use crate::fault::{Fault, FaultKind, quoted};
use crate::store::{FileId, Target, read_all};

/// Whether `file` has a usual name for a list of classes.
pub(super) fn is_class_file(tree: &Tree, file: FileId) -> bool {
    let is_usual = |usual: &&str| tree.stem(file).eq_ignore_ascii_case(usual);
    ["names", "labels"].iter().any(|extension| tree.has_extension(file, extension))
        || tree.has_extension(file, "txt")
            && ["classes", "class_names", "labels", "names", "labelmap"].iter().any(is_usual)
}

pub(super) fn is_class_table(tree: &Tree, file: FileId) -> bool {
    tree.has_extension(file, "csv") && tree.stem(file).to_lowercase().contains("class")
}

impl Detector<'_> {
    /// Where the classes are listed, if they are and the user has given none.
    pub fn classes(&mut self) -> Result<Option<Classes>, Fault> {
        let (tree, format) = (self.tree, self.labels.format);
        let mut files = self.class_files();
        match format {
            Format::Coco | Format::Unlabelled => files.clear(),
            Format::Cvat
                if self
                    .documents
                    .get(tree, format, &self.labels.files)
                    .into_iter()
                    .flatten()
                    .any(|own| !own.declared.is_empty()) =>
            {
                files.clear()
            }
            Format::Yolo | Format::Masks => {}
            // A list that has none of the objects' names is about something else.
            _ => files.retain(|&file| {
                ClassFile::read(&tree.file(file)).is_ok_and(|list| self.uses_any_of(&list))
            }),
        }
        if files.iter().any(|&file| is_class_table(tree, file)) {
            files.retain(|&file| is_class_table(tree, file) == (format == Format::Csv));
        }
        if format == Format::Masks && files.is_empty() {
            let has_numbers = |&file: &FileId| {
                ClassFile::read(&tree.file(file))
                    .is_ok_and(|list| list.objects().len() < list.names.len())
            };
            files = self.class_files().into_iter().filter(has_numbers).collect();
        }
        let longest = match agreed(tree, &files) {
            Err(_) if self.options.classes.is_some() && !self.has_numbers_by_split(&files) => None,
            longest => longest?,
        };
        let voc = || {
            (format == Format::Masks && self.has_vocs_masks())
                .then(|| Classes::Names(VOC.map(String::from).into()))
        };
        Ok(longest.map(|(file, _)| Classes::File(tree.path_to(Target::File(file)))).or_else(voc))
    }

    /// Whether labels give numbers, and several splits each have a list for theirs. No one list can
    /// then replace those.
    fn has_numbers_by_split(&self, files: &[FileId]) -> bool {
        let splits: HashSet<_> = files
            .iter()
            .filter_map(|&file| self.tree.split_at(self.tree.folder_of(file))?.role)
            .collect();
        splits.len() > 1 && matches!(self.labels.format, Format::Yolo | Format::Masks)
    }

    /// The dataset's own files of classes, but for those that are labels of an image by that name.
    pub fn class_files(&self) -> Vec<FileId> {
        let (tree, takes_tables) =
            (self.tree, matches!(self.labels.format, Format::Csv | Format::Masks));
        let is_own = |&file: &FileId| {
            tree.holds(tree.home, file) && !tree.position(file).is_nested()
                || tree.is_within(tree.home, tree.folder_of(file))
        };
        let is_list = |&file: &FileId| {
            is_class_file(tree, file) || takes_tables && is_class_table(tree, file)
        };
        tree.folders[0]
            .all_files
            .clone()
            .filter(is_list)
            .filter(is_own)
            .filter(|file| self.labels.files.binary_search(file).is_err())
            .collect()
    }

    fn uses_any_of(&mut self, list: &ClassFile) -> bool {
        let (tree, format, files) = (self.tree, self.labels.format, &self.labels.files);
        let listed: HashSet<_> =
            list.names.iter().chain(list.codes.keys()).map(|name| fold(name)).collect();
        if format.has_documents() {
            let mut categories = self
                .documents
                .get(tree, format, files)
                .into_iter()
                .flatten()
                .flat_map(|own| &own.categories);
            return categories.any(|own| listed.contains(&fold(&own.name)));
        }
        let uses = |&file: &FileId| {
            LabelFile::read(format, &tree.file(file), Default::default())
                .names
                .0
                .iter()
                .any(|name| listed.contains(&fold(name)))
        };
        files.iter().take(1).any(uses)
            || files.chunks(256).any(|some| read_all(some, uses).contains(&true))
    }

    fn has_vocs_masks(&self) -> bool {
        let (tree, files) = (self.tree, &self.labels.files);
        let is_vocs =
            |folder| tree.folder_name(folder).to_lowercase().starts_with("segmentationclass");
        tree.ancestors(tree.folder_of(files[0])).any(is_vocs) && !masks::are_binary(tree, files)
    }
}

impl Tree {
    /// A mend for each other list in the dataset's own folders that is not the start of `names`.
    pub fn overruled_class_files(
        &self,
        used: FileId,
        names: &[String],
    ) -> impl Iterator<Item = Fault> {
        let others = self.folders[self.home]
            .all_files
            .clone()
            .filter(move |&file| file != used && is_class_file(self, file));
        let is_overruled = |&file: &FileId| {
            !self.position(file).is_nested()
                && !self.has_image_named_like(file)
                && ClassFile::read(&self.file(file))
                    .is_ok_and(|list| !names.starts_with(&list.names))
        };
        let message = format!(
            "its classes are not those of {}, which count",
            self.listing.path(used).display()
        );
        others
            .filter(is_overruled)
            .map(move |file| self.file(file).fault(FaultKind::UnusedLabels, &message))
    }
}

/// The longest of `files`, if the others agree with it. Tools add to the list as they go.
pub(super) fn agreed(tree: &Tree, files: &[FileId]) -> Result<Option<(FileId, ClassFile)>, Fault> {
    let lists = files.iter().rev().map(|&file| Ok((file, ClassFile::read(&tree.file(file))?)));
    let mut lists = lists.collect::<Result<Vec<_>, Fault>>()?;
    lists.sort_by_key(|(_, list)| {
        Reverse((list.names.len() + list.codes.len(), list.colours.is_some()))
    });
    let Some(((file, longest), others)) = lists.split_first() else { return Ok(None) };
    for (other_file, list) in others {
        if let Some((own, other)) =
            list.objects().iter().zip(longest.objects()).find(|(own, other)| own != other)
        {
            let (own, other, path) = (quoted(own), quoted(other), tree.listing.path(*file));
            let [first, second] = [file, other_file]
                .map(|&own| tree.split_at(tree.folder_of(own)).map(|split| split.role));
            let advice = if first.zip(second).is_some_and(|(a, b)| a != b) {
                "the splits must number their classes alike"
            } else {
                "--classes settles it"
            };
            let message = format!("it has {own} where {} has {other} ({advice})", path.display());
            return Err(tree.file(*other_file).fault(FaultKind::UnknownClass, message));
        }
    }
    Ok(lists.into_iter().next())
}
