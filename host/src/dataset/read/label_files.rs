//! Formats with a label file for each image.

use foldhash::HashSet;

use super::{Reader, Split};
use crate::dataset::detail::Wanted;
use crate::dataset::formats::entry::Entry;
use crate::dataset::formats::{Format, LabelFile, labelme};
use crate::dataset::layout::{Claims, SplitFiles};
use crate::dataset::name::split_extension;
use crate::dataset::pair::{Miss, Scope};
use crate::fault::{Fault, FaultKind, SourceId};
use crate::store::{FileId, limits, read_all};

impl Reader<'_> {
    pub(super) fn read_label_files(&mut self, files: &[FileId], wanted: Wanted) {
        let (tree, format) = (self.tree, self.layout.format);
        let mut parsed = read_all(files, |&file| LabelFile::read(format, &tree.file(file), wanted));
        for (labels, &file) in parsed.iter_mut().zip(files) {
            self.names.absorb(
                &std::mem::take(&mut labels.names).0,
                std::slice::from_mut(&mut labels.entry),
            );
            labels.entry.label_file = Some(file);
        }
        // LabelMe's files that no image is named like come last, and need no pairing.
        let (mut by_name, mut others) = (Vec::new(), Vec::new());
        for (labels, &file) in parsed.into_iter().zip(files) {
            let has_its_image =
                || labels.holds_image || tree.declared_image(file, &labels.image_path).is_some();
            let is_other =
                format == Format::Labelme && !tree.has_image_named_like(file) && has_its_image();
            if is_other { others.push((file, labels)) } else { by_name.push((file, labels)) }
        }
        let found = self.pair(&by_name);
        let files: Vec<_> = by_name.iter().map(|(file, _)| *file).collect();
        for ((file, labels), found) in by_name
            .into_iter()
            .chain(others)
            .zip(found.into_iter().chain(std::iter::repeat(Err(Miss::Absent))))
        {
            let found = match found {
                Err(Miss::Disputed(image, other))
                    if self.are_copies(file, files[other])
                        && self.of_image.contains_key(&image) =>
                {
                    self.used.push(file);
                    continue;
                }
                Err(Miss::Disputed(image, other)) if self.are_copies(file, files[other]) => {
                    Ok(image)
                }
                found => found,
            };
            self.add(file, labels, found);
        }
        self.all.splits = self
            .splits
            .iter()
            .map(|split| Split::new(split.name, Ok(self.members(split))))
            .collect();
    }

    /// The splits that take labels from `file`.
    fn sharing(splits: &[SplitFiles], file: FileId) -> Vec<usize> {
        (0..splits.len()).filter(|&at| splits[at].label_scope.holds(file)).collect()
    }

    fn pair(&self, parsed: &[(FileId, LabelFile)]) -> Vec<Result<FileId, Miss>> {
        let tree = self.tree;
        let folders = || parsed.chunk_by(|a, b| tree.folder_of(a.0) == tree.folder_of(b.0));
        let sharing =
            |file| Self::sharing(self.splits, file).into_iter().map(|at| &self.splits[at]);
        let scopes: Vec<_> = folders()
            .map(|files| {
                Scope::new(tree, sharing(files[0].0).flat_map(|split| split.images.iter().copied()))
            })
            .collect();
        let mut claims = Claims::new(tree);
        for (files, scope) in folders().zip(&scopes) {
            let (first, folder) = (files[0].0, tree.folder_of(files[0].0));
            let root = sharing(first)
                .filter_map(|split| split.label_scope.root_of(first))
                .min()
                .unwrap_or(folder);
            claims.start_folder(
                folder,
                root,
                sharing(first).all(|split| split.labels.len() == 1),
                scope,
            );
            files.iter().for_each(|(file, labels)| {
                claims.add_label_file(
                    *file,
                    &self.layout.suffix,
                    split_extension(&labels.image_path).1,
                )
            });
        }
        claims.pair(&self.is_photo, |_| true)
    }

    fn are_copies(&self, first: FileId, second: FileId) -> bool {
        let [first, second] =
            [first, second].map(|file| self.tree.file(file).bytes(limits::LABEL_BYTES).ok());
        first.is_some() && first == second
    }

    /// Makes the entry of a label file whose namesake is `found`.
    fn add(
        &mut self,
        file: FileId,
        LabelFile { mut entry, image_path, holds_image, .. }: LabelFile,
        found: Result<FileId, Miss>,
    ) {
        let (tree, format) = (self.tree, self.layout.format);
        // A file that was renamed with its image still has the old path in it.
        let is_current = |&image: &FileId| {
            !tree.has_image_named_like(file) || tree.images_named_like(file).any(|own| own == image)
        };
        let declared = (format == Format::Labelme)
            .then(|| tree.declared_image(file, &image_path).filter(is_current))
            .flatten();
        let may_be_mask = |image| {
            tree.has_extension(image, "png")
                && !split_extension(&image_path).1.eq_ignore_ascii_case("png")
        };
        let fault =
            |miss: Miss, entry: &Entry| miss.fault(tree, &tree.stem(file), &entry.annotation);
        let claimed = match declared
            .filter(|_| !matches!(found, Err(Miss::Disputed(..))))
            .map_or(found, Ok)
        {
            found
                if holds_image
                    && declared.is_none()
                    && found.map_or_else(|miss| matches!(miss, Miss::Absent), may_be_mask) =>
            {
                (entry.image, entry.blob) = (
                    Some(entry.annotation.to_path_buf()),
                    tree.file(file).blob.embedded(labelme::embedded),
                );
                entry.id = SourceId::Text(tree.stem(file).into());
                [None; 2]
            }
            Ok(image) => {
                entry.set_image(tree, image);
                [Some(image), None]
            }
            Err(miss @ (Miss::Absent | Miss::Taken(_))) if format.has_optional_labels() => {
                self.used.push(file);
                return self
                    .all
                    .mended
                    .push(Fault { kind: FaultKind::UnusedLabels, ..fault(miss, &entry) });
            }
            Err(miss) => {
                entry.faults.push(fault(miss, &entry));
                match miss {
                    Miss::Several(first, second) => [Some(first), Some(second)],
                    Miss::Disputed(image, _) => [Some(image), None],
                    _ => [None; 2],
                }
            }
        };
        self.of_image
            .extend(claimed.into_iter().flatten().map(|image| (image, self.all.entries.len())));
        self.all.entries.push(entry);
    }

    /// The entries of `split`, unless it has a list to choose them by.
    fn members(&mut self, split: &SplitFiles) -> Vec<usize> {
        if split.declared.list.is_some() {
            return Vec::new();
        }
        let is_member = |&at: &usize| {
            let entry = &self.all.entries[at];
            let Some(file) = entry.label_file.filter(|&file| split.label_scope.holds(file)) else {
                return false;
            };
            match entry.image_file {
                Some(image) if self.is_photo[image] => split.image_scope.holds(image),
                _ => self.belongs_to(
                    split,
                    entry,
                    &Vec::from_iter(
                        Self::sharing(self.splits, file).into_iter().map(|at| &self.splits[at]),
                    ),
                ),
            }
        };
        let labelled: Vec<_> = (0..self.all.entries.len()).filter(is_member).collect();
        if !self.layout.format.has_optional_labels() {
            return labelled;
        }
        let images = split.images.iter().flat_map(|&target| self.tree.files_of(target));
        self.with_backgrounds(images, labelled, !split.declared.labelled_only)
    }

    /// The entries in `labelled` in the order of their `images`, with those that have no label
    /// file if it `takes_backgrounds`.
    pub(super) fn with_backgrounds(
        &mut self,
        images: impl Iterator<Item = FileId>,
        labelled: Vec<usize>,
        takes_backgrounds: bool,
    ) -> Vec<usize> {
        let (own, mut members) = (HashSet::from_iter(labelled.iter().copied()), Vec::new());
        for image in images {
            let is_background =
                takes_backgrounds && self.is_photo[image] && !self.tree.is_mask_by_name(image);
            let at = if is_background {
                self.entry_of(image)
            } else {
                self.of_image.get(&image).copied()
            };
            members.extend(at.filter(|&at| {
                own.contains(&at) || is_background && self.all.entries[at].label_file.is_none()
            }));
        }
        // Label files that dispute an image have no place in that order.
        self.each_once(members.into_iter().chain(labelled))
    }

    /// The entry of `image`, which is made if it may have no label file.
    pub(super) fn entry_of(&mut self, image: FileId) -> Option<usize> {
        if self.layout.format.has_optional_labels() && !self.of_image.contains_key(&image) {
            let mut entry = Entry::of(self.tree.listing.path(image));
            entry.set_image(self.tree, image);
            self.of_image.insert(image, self.all.entries.len());
            self.all.entries.push(entry);
        }
        self.of_image.get(&image).copied()
    }
}
