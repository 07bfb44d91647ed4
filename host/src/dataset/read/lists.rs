//! Splits whose images are listed.

use foldhash::HashMap;

use super::{Availability, Reader};
use crate::dataset::formats::entry::Entry;
use crate::dataset::formats::list::{self, Lines};
use crate::dataset::layout::{Claims, SplitFiles};
use crate::dataset::name::Role;
use crate::dataset::pair::{Claimant, Miss};
use crate::fault::{Fault, FaultKind, Location, quoted};
use crate::store::{FileId, NOT_UTF8, Target, read_all};

impl Reader<'_> {
    /// All lists are paired together, as they name one set of folders.
    pub(super) fn read_lists(&mut self) {
        let (tree, splits) = (self.tree, self.splits);
        let listed: Vec<_> = (0..splits.len())
            .filter(|&at| splits[at].declared.list.is_some() && self.is_wanted(&splits[at]))
            .collect();
        let as_list = |target: &Target| {
            if let Target::File(file) = *target {
                Some(file).filter(|&file| !tree.is_image(file))
            } else {
                None
            }
        };
        let lists: Vec<_> = listed
            .iter()
            .flat_map(|&at| {
                splits[at].list.iter().filter_map(as_list).map(move |file| (&splits[at], file))
            })
            .collect();
        let (texts, photos) = (
            read_all(&lists, |&(_, file)| list::text(&tree.file(file))),
            self.is_photo.iter().filter(|&&is| is).count(),
        );
        let (mut parsed, mut claims) = (Vec::new(), Claims::new(tree));
        for (text, &(split, file)) in texts.iter().zip(&lists) {
            let lines = text.as_ref().map_err(Clone::clone).and_then(|text| {
                Lines::of(text, &tree.listing.path(file), &|path| tree.knows(path), photos)
            });
            lines.iter().flat_map(|lines| &lines.ids).for_each(|line| {
                claims.add_path(Claimant::List(file), split.name, &split.image_scope, line.1)
            });
            parsed.push(lines);
            self.used.push(file);
        }
        let of_documents = |at: usize| -> HashMap<_, _> {
            self.all.splits[at]
                .known_members()
                .iter()
                .filter_map(|&own| Some((self.all.entries[own].image_file?, own)))
                .collect()
        };
        let mut labelled: Vec<_> = listed.iter().map(|&at| of_documents(at)).collect();
        let is_labelled = |image| {
            self.of_image.contains_key(&image)
                || labelled.iter().any(|own| own.contains_key(&image))
        };
        let (mut found, mut parsed) =
            (claims.pair(&self.is_photo, is_labelled).into_iter(), parsed.into_iter());

        for (&at, labelled) in listed.iter().zip(labelled.drain(..)) {
            let (files, mut members, mut fault) =
                (&splits[at], Vec::new(), self.all.splits[at].members.clone().err());
            for target in &files.list {
                let Some(list) = as_list(target) else {
                    let images: Vec<_> =
                        tree.files_of(*target).filter(|&image| self.is_photo[image]).collect();
                    members.extend(
                        images
                            .into_iter()
                            .filter_map(|image| self.listed_entry(files, &labelled, image)),
                    );
                    continue;
                };
                match parsed.next().expect("each list was parsed") {
                    Err(unreadable) => fault = fault.or(Some(unreadable)),
                    Ok(Lines { ids, mended }) => {
                        self.all.splits[at].mended.extend(mended);
                        for (line, image) in ids.into_iter().zip(found.by_ref()) {
                            let entry = image
                                .ok()
                                .and_then(|image| self.listed_entry(files, &labelled, image));
                            members
                                .push(entry.unwrap_or_else(|| self.refuse_line(list, line, image)));
                        }
                    }
                }
            }
            let (members, split) = (self.each_once(members), &mut self.all.splits[at]);
            if let (None, [], Some(list)) =
                (&fault, &members[..], files.list.iter().find_map(as_list))
            {
                fault =
                    Some(tree.file(list).fault(
                        FaultKind::Layout,
                        format!("the split {} has no images", split.name),
                    ));
                if split.role() != Some(Role::Train) {
                    split.availability = Availability::Absent;
                }
            }
            split.members = fault.map_or(Ok(members), Err);
        }
    }

    /// The entry of `image` among those that the labels of `split` make.
    fn listed_entry(
        &mut self,
        split: &SplitFiles,
        of_documents: &HashMap<FileId, usize>,
        image: FileId,
    ) -> Option<usize> {
        let at = of_documents.get(&image).copied().or_else(|| self.entry_of(image))?;
        self.all.entries[at]
            .label_file
            .is_none_or(|file| split.label_scope.holds(file))
            .then_some(at)
    }

    /// An entry with the fault of a line whose image, or that image's labels, cannot be found.
    fn refuse_line(
        &mut self,
        list: FileId,
        (number, id): (usize, &str),
        image: Result<FileId, Miss>,
    ) -> usize {
        let list = self.tree.file(list);
        self.used.extend(image);
        let fault = match image {
            Err(miss) => miss.fault(self.tree, id, &list.path),
            Ok(_) => list
                .fault(FaultKind::MissingAnnotation, format!("{} has no annotation", quoted(id))),
        };
        let is_spelt_out = id
            .split('%')
            .skip(1)
            .any(|code| code.starts_with(['8', '9', 'A', 'B', 'C', 'D', 'E', 'F']));
        let message = if is_spelt_out {
            format!("{}; if {NOT_UTF8}", fault.message)
        } else {
            fault.message.clone()
        };
        self.all
            .entries
            .push(Entry::refused(Fault { message, ..fault }.at(Location::Line(number))));
        self.all.entries.len() - 1
    }
}
