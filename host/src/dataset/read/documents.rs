//! Formats in which one file labels many images.

use std::path::Path;

use foldhash::HashMap;

use super::{Availability, ClassList, Reader, Split, categories};
use crate::dataset::detail::Need;
use crate::dataset::formats::entry::{Entry, Notation};
use crate::dataset::formats::{Document, Documents, Format, Names};
use crate::dataset::layout::{Claims, Corners, Given, SplitFiles};
use crate::dataset::name::Role;
use crate::dataset::pair::{Claimant, Miss, Scope};
use crate::fault::{Fault, FaultKind, SourceId};
use crate::store::{FileId, Kind, text_of};

/// The entries of one document and subset, and the splits that take from them.
struct Group<'a> {
    document: usize,
    entries: Vec<usize>,
    splits: Vec<&'a SplitFiles<'a>>,
    scope: Scope,
}

impl<'a> Reader<'a> {
    pub(super) fn read_documents(
        &mut self,
        all_files: &[FileId],
        documents: Documents,
    ) -> Result<(), Fault> {
        let (tree, format, needs_keypoints) =
            (self.tree, self.layout.format, documents.wanted.keypoints == Need::Required);
        // A table declares no classes, so the names in all of them count.
        let is_read = |&file: &FileId| {
            self.splits.iter().any(|own| {
                own.label_scope.holds(file) && (format != Format::Coco || self.is_wanted(own))
            })
        };
        let files: Vec<_> = all_files.iter().copied().filter(is_read).collect();
        self.used.extend(all_files);
        let mut documents = documents.take(tree, format, &files);
        let mut category_ids = Vec::new();
        if format == Format::Coco {
            (self.all.categories, category_ids) = categories::unite(&mut documents);
        }
        let (mut declared, mut groups) = (Names::default(), Vec::new());
        for (at, document) in
            documents.iter_mut().enumerate().filter_map(|(at, own)| Some((at, own.as_mut().ok()?)))
        {
            if format != Format::Coco {
                self.names
                    .absorb(document.categories.iter().map(|own| &own.name), &mut document.entries);
            }
            document.declared.iter().for_each(|name| _ = declared.position(name));
            for skeleton in document.skeletons.drain(..) {
                if *self.all.skeleton.get_or_insert(skeleton.clone()) != skeleton && needs_keypoints
                {
                    let message =
                        "its categories have different keypoints, and a batch has one list of them";
                    return Err(tree.file(files[at]).fault(FaultKind::BadKeypoints, message));
                }
            }
            groups.extend(self.add_document(at, files[at], document));
        }
        if !declared.0.is_empty() {
            self.all.classes = Some(ClassList {
                names: Vec::from_iter(declared.0),
                file: Some(tree.listing.path(files[0])),
                is_declared: true,
            });
        }
        self.find_images(&groups, &files);

        for own in self.splits {
            let taken: Vec<_> =
                (0..files.len()).filter(|&at| own.label_scope.holds(files[at])).collect();
            let own_groups = groups
                .iter()
                .filter(|group| group.splits.iter().any(|other| other.name == own.name));
            let members = own_groups.flat_map(|group| {
                group
                    .entries
                    .iter()
                    .copied()
                    .filter(|&at| self.belongs_to(own, &self.all.entries[at], &group.splits))
            });
            let unreadable = taken.iter().find_map(|&at| documents[at].as_ref().err());
            let mut split = Split::new(
                own.name,
                unreadable.cloned().map_or_else(|| Ok(members.collect()), Err),
            );
            split.mended = taken
                .iter()
                .flat_map(|&at| &documents[at])
                .flat_map(|document| document.mended.clone())
                .collect();
            split.category_ids = taken.first().and_then(|&at| category_ids.get(at).cloned());
            self.all.splits.push(split);
        }
        self.refuse_splits_with_no_images();
        Ok(())
    }

    /// Takes the entries of the document at `position`, and groups them by their subsets.
    fn add_document(
        &mut self,
        position: usize,
        file: FileId,
        document: &mut Document,
    ) -> Vec<Group<'a>> {
        let (first, mut entries) = (self.all.entries.len(), std::mem::take(&mut document.entries));
        if let Some(corners) = self.layout.corners {
            let notation = match corners {
                Corners::From1 => Notation::PixelCorners,
                Corners::HalfOpen => Notation::Corners,
                Corners::Inclusive => Notation::InclusiveCorners,
            };
            entries
                .iter_mut()
                .flat_map(|entry| &mut entry.labels)
                .for_each(|label| label.notation = notation);
        }
        let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::default());
        for at in 0..entries.len() {
            let subset = document.subsets.get(at).map_or("", |subset| subset);
            let group = *positions.entry(subset).or_insert_with(|| {
                let takes = |split: &&SplitFiles| {
                    split.label_scope.holds(file)
                        && split.declared.subset.as_ref().is_none_or(|own| own == subset)
                };
                let splits: Vec<_> = self.splits.iter().filter(takes).collect();
                let scope = Scope::new(
                    self.tree,
                    splits.iter().flat_map(|split| split.images.iter().copied()),
                );
                groups.push(Group { document: position, entries: Vec::new(), splits, scope });
                groups.len() - 1
            });
            groups[group].entries.push(first + at);
        }
        // The first document is often most of the dataset, and is not copied.
        if first == 0 {
            self.all.entries = entries
        } else {
            self.all.entries.extend(entries)
        }
        groups
    }

    fn find_images(&mut self, groups: &[Group], files: &[FileId]) {
        let (tree, mut claims, mut claimed) = (self.tree, Claims::new(self.tree), Vec::new());
        for group in groups {
            let split = if let [only] = group.splits[..] { only.name } else { "" };
            for (at, name) in group
                .entries
                .iter()
                .filter_map(|&at| Some((at, self.all.entries[at].name.as_deref()?)))
            {
                claims.add_path(
                    Claimant::Document(files[group.document]),
                    split,
                    &group.scope,
                    name,
                );
                claimed.push(at);
            }
        }
        let found = claims.pair(&self.is_photo, |_| true);
        for (at, found) in claimed.into_iter().zip(found) {
            let entry = &mut self.all.entries[at];
            match found {
                Ok(image) => entry.set_image(tree, image),
                Err(miss) => Self::follow_whole_path(tree, entry, miss),
            }
        }
    }

    /// Only a file that the user has named may lead out of the dataset, and only by a whole path.
    fn follow_whole_path(tree: &crate::dataset::layout::Tree, entry: &mut Entry, miss: Miss) {
        let name = entry.name.clone().unwrap_or_default();
        let (path, is_given) =
            (Path::new(&*name), matches!(tree.given, Given::Document(_) | Given::Description(_)));
        let blob = (is_given && tree.given_images.is_none() && path.is_absolute())
            .then(|| tree.store.find(path).ok())
            .flatten();
        let Some(blob) = blob.filter(|_| tree.store.is(Kind::File, path)) else {
            return entry.faults.insert(0, miss.fault(tree, &name, &entry.annotation));
        };
        if entry.lacks_id() {
            entry.id = SourceId::Text(text_of(path.file_stem().unwrap_or_default()).into());
        }
        (entry.image, entry.blob) = (Some(path.into()), blob);
    }

    /// Gives a split one fault in place of one for each image, where not a single image is there.
    fn refuse_splits_with_no_images(&mut self) {
        let (entries, mut dropped) = (&mut self.all.entries, Vec::new());
        for (split, files) in self.all.splits.iter_mut().zip(self.splits) {
            let missing = |&at: &usize| {
                entries[at].faults.first().filter(|fault| fault.kind == FaultKind::MissingImage)
            };
            let members = split.known_members();
            let Some(first) = members
                .first()
                .and_then(missing)
                .filter(|_| members.iter().all(|at| missing(at).is_some()))
            else {
                continue;
            };
            let others = if members.len() > 1 {
                format!(", nor any of the other {}", members.len() - 1)
            } else {
                String::new()
            };
            let fault = Fault { message: format!("{}{others}", first.message), ..first.clone() };
            // A table that must be asked for may only be there for the names of its classes.
            dropped.extend(members.iter().map(|&at| (at, files.declared.on_request)));
            split.members = Err(fault);
            // COCO's annotations include a list of its test images, which few people download.
            if split.role() == Some(Role::Test) {
                split.availability = Availability::Absent;
            }
        }
        for (at, keeps_labels) in dropped {
            entries[at].faults.clear();
            entries[at].labels.retain(|_| keeps_labels);
        }
    }
}
