//! A dataset's classes, and the labels that cannot be read without them: YOLO's rows, and masks.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{ClassList, Reader};
use crate::dataset::classes::{self, Category, VOC, is_background};
use crate::dataset::detail::{Need, Skeleton, Wanted};
use crate::dataset::formats::class_list::ClassFile;
use crate::dataset::formats::entry::{Entry, Recorded};
use crate::dataset::formats::yolo::rows::{self, Rules, Tally};
use crate::dataset::formats::{Format, masks};
use crate::dataset::layout::Classes;
use crate::dataset::roidb::BACKGROUND;
use crate::dataset::syntax::text::fold;
use crate::fault::{Fault, FaultKind, SourceId};
use crate::image::Coding;
use crate::store::{FileId, limits, read_each};

impl Reader<'_> {
    pub(super) fn read_classes(&mut self, labels: &[FileId], wanted: Wanted) -> Result<(), Fault> {
        let (tree, format, source) = (self.tree, self.layout.format, &self.found.source);
        let (file, list) = match &self.layout.classes {
            None => (None, None),
            Some(Classes::Names(names)) => {
                let own = classes::checked(names)
                    .map_err(|error| Fault::new(FaultKind::Malformed, source, error))?;
                let background = (format == Format::Masks).then(|| BACKGROUND.to_owned());
                let names = if format == Format::Yolo {
                    names.clone()
                } else {
                    background.into_iter().chain(own.to_vec()).collect()
                };
                (None, Some(ClassFile { names, ..ClassFile::default() }))
            }
            Some(Classes::File(path)) => {
                let file = tree.resolve_file("classes", path, source)?;
                (Some(file), Some(ClassFile::read(&tree.file(file))?))
            }
        };
        self.used.extend(file);
        let given = self.options.classes.as_deref().and_then(|names| classes::checked(names).ok());
        match format {
            Format::Unlabelled => {}
            Format::Masks => self.read_masks(labels, given, list),
            Format::Yolo => {
                self.all.mended.extend(
                    file.zip(list.as_ref())
                        .into_iter()
                        .flat_map(|(file, list)| tree.overruled_class_files(file, &list.names)),
                );
                self.read_rows(list.map(|list| list.names).or(given.map(Vec::from)), wanted)?;
            }
            _ => self.name_classes(file, list),
        }
        Ok(())
    }

    /// The classes of labels that give names: those of the list, or else the names in order.
    fn name_classes(&mut self, file: Option<FileId>, list: Option<ClassFile>) {
        let (all, format) = (&mut self.all, self.layout.format);
        if format != Format::Coco {
            all.categories = self.names.categories();
            all.classes.get_or_insert_with(|| names_in_order(&all.categories, &all.entries));
        }
        match (list, &mut all.classes) {
            (Some(ClassFile { codes, .. }), Some(classes)) if !codes.is_empty() => {
                let mut uses = foldhash::HashMap::<_, usize>::default();
                classes
                    .names
                    .iter()
                    .for_each(|code| *uses.entry(codes.get(code)).or_default() += 1);
                for code in classes
                    .names
                    .iter_mut()
                    .chain(all.categories.iter_mut().map(|own| &mut own.name))
                {
                    // Two codes may have one name, and must stay apart.
                    match codes.get(code) {
                        Some(name) if uses.get(&Some(name)) > Some(&1) => {
                            *code = format!("{name} ({code})")
                        }
                        Some(name) => code.clone_from(name),
                        None => {}
                    }
                }
            }
            (Some(list), classes) => {
                let background =
                    list.names.first().filter(|_| list.objects().len() < list.names.len());
                all.categories
                    .iter_mut()
                    .for_each(|own| own.is_background |= Some(&own.name) == background);
                let file = file.map(|file| self.tree.listing.path(file));
                *classes =
                    Some(ClassList { names: list.objects().into(), file, is_declared: true });
            }
            // Some of Pascal VOC's own classes keep the numbers that they have there.
            (None, Some(ClassList { names, .. })) if format == Format::Voc && !names.is_empty() => {
                if names.iter().all(|name| VOC.contains(&&*fold(name))) {
                    *names = VOC.map(String::from).into();
                }
            }
            (None, _) => {}
        }
    }

    fn read_rows(&mut self, names: Option<Vec<String>>, wanted: Wanted) -> Result<(), Fault> {
        let (tree, layout, all) = (self.tree, self.layout, &mut self.all);
        let (rules, mut tally) = (
            Rules { classes: names.as_ref().map(Vec::len), keypoints: layout.kpt_shape, wanted },
            Tally::default(),
        );
        let read = |entry: &mut Entry| {
            entry
                .label_file
                .map_or_else(Tally::default, |file| rows::read(&tree.file(file), entry, rules))
        };
        read_each(&mut all.entries, read, |own| tally = std::mem::take(&mut tally).add(own));
        tally.judge(&mut all.entries, layout.polygons)?;
        // Without names, the classes run up to the highest number in any split.
        let count = || {
            all.entries
                .iter()
                .flat_map(|entry| &entry.labels)
                .map(|label| label.category as usize + 1)
                .max()
        };
        let names = names.unwrap_or_else(|| vec![String::new(); count().unwrap_or(0)]);
        let category = |(number, name): (i64, String)| Category {
            is_background: number == 0 && is_background(&name),
            ..Category::with_id(name, SourceId::Number(number))
        };
        all.categories = (0..).zip(names).map(category).collect();
        all.lists_background = all.categories.first().is_some_and(|first| first.is_background);
        if let Some([count, _]) = layout.kpt_shape.filter(|_| wanted.has_keypoints()) {
            let skeleton = Skeleton::numbered(count.min(limits::KEYPOINTS + 1))
                .mirrored(layout.flip_idx.clone());
            let skeleton = Some(skeleton)
                .filter(|skeleton| skeleton.is_ok() || wanted.keypoints == Need::Required)
                .transpose();
            all.skeleton = skeleton.map_err(|message| {
                Fault::new(FaultKind::BadKeypoints, &self.found.source, message)
            })?;
        }
        Ok(())
    }

    fn read_masks(&mut self, files: &[FileId], given: Option<&[String]>, list: Option<ClassFile>) {
        let (tree, is_binary) = (self.tree, masks::are_binary(self.tree, files));
        let numbers = |highest: u8| {
            [BACKGROUND.into()]
                .into_iter()
                .chain((1..=highest).map(|class| class.to_string()))
                .collect()
        };
        let names: Vec<String> = match (given, &list) {
            (Some(classes), _) => [&[BACKGROUND.into()], classes].concat(),
            // With black and white there is a background, whether or not the list has it.
            (None, Some(list)) if is_binary && list.names.len() == 1 => {
                [&[BACKGROUND.into()], list.objects()].concat()
            }
            (None, Some(list)) => list.names.clone(),
            (None, None) if is_binary => numbers(1),
            (None, None) => numbers(
                masks::highest_classes(tree, files).into_iter().flatten().max().unwrap_or(0),
            ),
        };
        let palette = list.and_then(|list| list.colours);
        let coding = Arc::new(if is_binary {
            Coding::Binary
        } else {
            Coding::Numbers { classes: names.len(), palette }
        });
        if is_binary {
            let message =
                "the masks have only black and white, so white is class 1 and not ignored";
            self.all.mended.push(tree.file(files[0]).fault(FaultKind::BinaryMasks, message));
        }
        for entry in &mut self.all.entries {
            entry.label_file.into_iter().for_each(|mask| {
                entry.recorded = Recorded::InMask(Box::new((tree.file(mask).blob, coding.clone())))
            });
        }
        let category = |name: String| {
            Category::named(if is_background(&name) { BACKGROUND.into() } else { name })
        };
        self.all.categories = names.into_iter().map(category).collect();
    }
}

/// The names that `entries` use, sorted. Of several spellings of a name, the commonest stays.
pub fn names_in_order(categories: &[Category], entries: &[Entry]) -> ClassList {
    let mut counts = vec![0_usize; categories.len()];
    entries
        .iter()
        .flat_map(|entry| &entry.labels)
        .for_each(|label| counts[label.category as usize] += 1);
    let mut used: Vec<_> = categories
        .iter()
        .zip(counts)
        .filter(|(own, count)| *count > 0 && !own.is_background)
        .collect();
    used.sort_by_cached_key(|&(own, count)| (fold(&own.name), Reverse((count, &own.name))));
    used.dedup_by_key(|(own, _)| fold(&own.name));
    ClassList {
        names: used.into_iter().map(|(own, _)| own.name.clone()).collect(),
        file: None,
        is_declared: false,
    }
}
