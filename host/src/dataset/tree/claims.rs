//! Label files, lines of lists and file names: all that wants an image, in one form.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;

use foldhash::HashMap;

use super::inventory::{FileId, FolderId};
use super::name::{Kind, Name};
use super::place::{Place, Written};
use super::site::Site;
use crate::dataset::syntax::text::fold;

/// Things that each want an image.
pub struct Claims<'a> {
    site: &'a Site,
    split_names: HashSet<String>,
    pub(super) origins: Vec<Origin>,
    /// The origin of each label folder, and of each folder that a document writes.
    known: HashMap<(usize, &'a str), usize>,
    pub(super) claims: Vec<Claim<'a>>,
}

/// What claims in one folder have in common.
pub(super) struct Origin {
    pub place: Place,
    /// The folder of the label files, or that of the document.
    pub folder: FolderId,
    pub by: Claimant,
    /// Whether the outermost folder may have had another name.
    pub is_adrift: bool,
    /// The folder of the inventory that the path leads to as it stands.
    pub literal: Option<FolderId>,
    /// The one outside the inventory.
    pub outside: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Claimant {
    LabelFile,
    /// A file of labels, whose images are never in the folder of another split.
    Labels(FileId),
    /// A list, which may well divide the images of a folder called `train`.
    List(FileId),
}

pub(super) struct Claim<'a> {
    pub origin: usize,
    pub name: Cow<'a, str>,
    /// The extension that settles a choice between images of one stem.
    pub hint: &'a str,
}

impl<'a> Claims<'a> {
    pub fn new(site: &'a Site) -> Self {
        let splits = site.positions.iter().filter_map(|position| position.split_folder);
        Self {
            site,
            split_names: splits.map(|folder| fold(&site.files.folder_name(folder))).collect(),
            origins: Vec::new(),
            known: HashMap::default(),
            claims: Vec::new(),
        }
    }

    /// A label file wants the image of its name.
    pub fn of_label_file(&mut self, file: FileId, hint: &'a str) {
        let Site { files, home, .. } = self.site;
        let folder = files.folder_of(file);
        let origin = *self.known.entry((folder, "")).or_insert_with(|| {
            let outermost = files.ancestors(folder).take_while(|up| up != home).last();
            self.origins.push(Origin {
                place: self.site.positions[folder].place.clone(),
                folder,
                by: Claimant::LabelFile,
                // As `my_labels` goes with `shots`.
                is_adrift: outermost.is_some_and(|up| {
                    let name = &files.folders[up].name;
                    name.kind() == Some(Kind::Labels) && !name.is_plain()
                }),
                literal: Some(folder),
                outside: None,
            });
            self.origins.len() - 1
        });
        self.claims.push(Claim { origin, name: files.stem(file), hint });
    }

    /// A file of labels for this `split` names an image.
    pub fn in_labels(&mut self, document: FileId, split: &Name, path: &'a str) {
        self.written(Claimant::Labels(document), document, split, path);
    }

    /// A list for this `split` names an image.
    pub fn in_list(&mut self, document: FileId, split: &Name, path: &'a str) {
        self.written(Claimant::List(document), document, split, path);
    }

    fn written(&mut self, by: Claimant, document: FileId, split: &Name, path: &'a str) {
        let (folders, name) = path.split_at(path.rfind(['/', '\\']).map_or(0, |last| last + 1));
        let Site { files, home, images, .. } = self.site;
        let origin = *self.known.entry((document, folders)).or_insert_with(|| {
            let (written, folder) = (Written::of(folders), files.folder_of(document));
            let mut place = written.place(&self.split_names);
            let is_firm = place.split.is_some();
            place.split = place.split.or_else(|| split.role.map(|_| split.clone()));
            let starts = [Some(folder), Some(*home)].map(|start| images.or(start)).into_iter();
            let path = |start: FolderId| files.folders[start].path.join(folders.replace('\\', "/"));
            let paths = starts.flatten().map(path).filter(|_| !folders.is_empty());
            let real = paths.into_iter().find(|path| path.is_dir());
            let literal = real.as_deref().and_then(|path| files.folder_at(path));
            self.origins.push(Origin {
                place,
                folder,
                by: if is_firm { Claimant::Labels(document) } else { by },
                is_adrift: written.is_foreign,
                literal,
                outside: real.filter(|_| literal.is_none() && images.is_none()),
            });
            self.origins.len() - 1
        });
        self.claims.push(Claim { origin, name: name.into(), hint: "" });
    }
}
