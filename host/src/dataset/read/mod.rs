//! Reads the files that a layout names: each image's labels, and the members of each split.

mod categories;
mod classes;
mod documents;
mod label_files;
mod lists;

use std::path::PathBuf;

use foldhash::HashMap;

use super::OpenOptions;
use super::classes::Category;
use super::detail::{Need, Skeleton};
use super::formats::entry::Entry;
use super::formats::{Documents, Format, Names};
use super::layout::{ALL, Found, Layout, SplitFiles, Tree, Unused};
use super::name::{Name, Role};
use super::pair::Scope;
use crate::fault::{Fault, SourceId};
use crate::store::{FileId, has_extension};
pub use classes::names_in_order;

/// A whole dataset as its files state it, not yet checked.
#[derive(Default)]
pub struct Annotations {
    /// What the labels count in.
    pub categories: Vec<Category>,
    /// The classes from 1 that the categories are spellings of, if they are not the classes.
    pub classes: Option<ClassList>,
    /// Whether a background category has a number that even a recipe with no background keeps.
    pub lists_background: bool,
    /// The keypoints that the dataset declares.
    pub skeleton: Option<Skeleton>,
    pub entries: Vec<Entry>,
    pub splits: Vec<Split>,
    pub unused: Unused,
    /// Mended faults of the dataset as a whole.
    pub mended: Vec<Fault>,
}

#[derive(Clone)]
pub struct ClassList {
    pub names: Vec<String>,
    /// The file that declares it.
    pub file: Option<PathBuf>,
    /// Whether a file or the user gave it. Otherwise it has the names that the labels use.
    pub is_declared: bool,
}

/// Some of a dataset's entries, under a name.
pub struct Split {
    pub name: String,
    pub availability: Availability,
    /// Positions among the entries, or what keeps the whole split from being read.
    pub members: Result<Vec<usize>, Fault>,
    /// The id of each category here, where each split has ids of its own.
    pub category_ids: Option<Vec<Option<SourceId>>>,
    pub mended: Vec<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    Offered,
    /// It is read only when asked for by name, like VOC's list for each class.
    OnRequest,
    /// It is declared, but nothing of it is here. Tools write every split, needed or not.
    Absent,
}

impl Split {
    pub fn new(name: impl Into<String>, members: Result<Vec<usize>, Fault>) -> Self {
        Self {
            name: name.into(),
            availability: Availability::Offered,
            members,
            category_ids: None,
            mended: Vec::new(),
        }
    }

    pub fn role(&self) -> Option<Role> {
        Name::of(&self.name).role
    }

    /// The members, if it can be read.
    pub fn known_members(&self) -> &[usize] {
        self.members.as_deref().unwrap_or_default()
    }
}

struct Reader<'a> {
    found: &'a Found,
    tree: &'a Tree,
    layout: &'a Layout,
    options: &'a OpenOptions,
    splits: &'a [SplitFiles<'a>],
    /// By file: whether it is among the images of any split.
    is_photo: Vec<bool>,
    /// The entry that stands for each image, where each has a label file of its own.
    of_image: HashMap<FileId, usize>,
    /// The class names that the labels count in, where they give names.
    names: Names,
    /// The files that were read, besides those of the entries.
    used: Vec<FileId>,
    all: Annotations,
}

/// Reads `layout`, which is that of `found` or of its masks.
pub fn read(
    found: &Found,
    layout: &Layout,
    options: &OpenOptions,
    documents: Documents,
) -> Result<Annotations, Fault> {
    let (tree, format, wanted) = (&found.tree, layout.format, documents.wanted);
    let splits = &tree.resolve(layout, wanted.keypoints == Need::Required, &found.source);
    let labels = tree.labels_of(format, &layout.suffix, splits);
    let mut is_photo = vec![false; tree.files().len()];
    let scope = Scope::new(tree, splits.iter().flat_map(|split| split.images.iter().copied()));
    scope.files().for_each(|file| {
        is_photo[file] = tree.is_image(file) && labels.binary_search(&file).is_err()
    });
    let (of_image, names, used, all) = Default::default();
    let mut reader =
        Reader { found, tree, layout, options, splits, is_photo, of_image, names, used, all };

    if format.has_documents() {
        reader.read_documents(&labels, documents)?
    } else {
        reader.read_label_files(&labels, wanted)
    }
    let whole = splits.iter().all(|split| split.name != ALL).then(|| reader.every_image(&scope));
    reader.read_lists();
    for (split, files) in reader.all.splits.iter_mut().zip(splits) {
        files.fault.iter().for_each(|fault| split.members = Err(fault.clone()));
        if files.declared.on_request {
            split.availability = Availability::OnRequest;
        } else if files.is_absent {
            split.availability = Availability::Absent;
        }
    }
    if let Some(whole) = whole {
        reader
            .all
            .splits
            .push(Split { availability: Availability::OnRequest, ..Split::new(ALL, Ok(whole)) });
    }
    reader.read_classes(&labels, wanted)?;
    reader.give_ids();
    Ok(reader.finish())
}

impl Reader<'_> {
    /// Whether the split is read at all. One that must be asked for may be large.
    fn is_wanted(&self, split: &SplitFiles) -> bool {
        !split.declared.on_request || self.options.mentions(split.name)
    }

    /// Whether `split` has an entry whose labels it shares with the splits in `sharing`. Among
    /// several, the image's folder decides.
    fn belongs_to(&self, split: &SplitFiles, entry: &Entry, sharing: &[&SplitFiles]) -> bool {
        // An image that is missing is still of the split whose folder its path names.
        let written = || {
            let folder =
                self.tree.descend(self.tree.home, entry.name.as_deref()?.rsplit_once('/')?.0)?;
            self.tree.files_of(folder).next()
        };
        let holds = |split: &SplitFiles| {
            entry.image_file.or_else(written).is_some_and(|image| split.image_scope.holds(image))
        };
        let mut others = sharing.iter().filter(|other| other.name != split.name);
        let is_alike = |other: &&SplitFiles| {
            if other.name == ALL {
                entry.image_file.is_none() || !holds(other)
            } else {
                other.images == split.images
            }
        };
        holds(split) || split.name == ALL || others.all(is_alike)
    }

    /// The members of the split `all`, for a layout that has none.
    fn every_image(&mut self, scope: &Scope) -> Vec<usize> {
        if self.layout.format.has_optional_labels() {
            let labelled: Vec<_> = (0..self.all.entries.len()).collect();
            return self.with_backgrounds(scope.files(), labelled, true);
        }
        let is_listed = |entry: &Entry| entry.image.is_some() || !entry.faults.is_empty();
        (0..self.all.entries.len()).filter(|&at| is_listed(&self.all.entries[at])).collect()
    }

    /// `members` without repeats, such as a link to a folder makes.
    fn each_once(&self, members: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut is_seen = vec![false; self.all.entries.len()];
        members.into_iter().filter(|&at| !std::mem::replace(&mut is_seen[at], true)).collect()
    }

    /// Gives each entry with no id the path of its image.
    fn give_ids(&mut self) {
        let (tree, entries) = (self.tree, &mut self.all.entries);
        let common = tree
            .around_all(entries.iter().filter_map(|entry| Some(tree.folder_of(entry.image_file?))));
        let is_from_root = self.layout.format == Format::Unlabelled
            && self.splits.iter().all(|split| split.name == ALL);
        for entry in entries.iter_mut().filter(|entry| entry.lacks_id()) {
            entry.image_file.into_iter().for_each(|image| {
                entry.id = SourceId::Text(tree.id_of(image, common, is_from_root).into())
            });
        }
    }

    fn finish(self) -> Annotations {
        let Self { found, layout, options, used, mut all, .. } = self;
        let mut is_member = vec![false; all.entries.len()];
        let offered =
            all.splits.iter().filter(|split| split.availability != Availability::OnRequest);
        offered.flat_map(Split::known_members).for_each(|&at| is_member[at] = true);
        all.unused = Unused::of(found, &all.entries, &is_member, &used);
        let has_labels = layout.format == Format::Masks
            || all.entries.iter().any(|entry| !entry.labels.is_empty());
        let is_meant = layout.format == Format::Unlabelled
            && (options.format.is_some() || found.source != found.tree.path);
        let is_misplaced =
            |fault: &mut Fault| layout.format == Format::Yolo && has_extension(&fault.file, "txt");
        all.unused.unread.take_if(|fault| has_labels || is_meant || is_misplaced(fault));
        all
    }
}
