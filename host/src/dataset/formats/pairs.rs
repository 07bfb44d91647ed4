//! Formats with a label file for each image: each file to its image.

use std::collections::{HashMap, HashSet};
use std::fs;

use super::reading::Entry;
use crate::dataset::tree::{Claims, FileId, Kind, Miss, Pairer, Site};
use crate::fault::{Fault, FaultKind, SourceId};

/// What an image with no label file is, and a label file with no image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    /// The image is left out, and the label file is a fault.
    Required,
    /// The image has no objects, and the label file is left out.
    Optional,
}

/// A dataset's entries, with their images.
pub struct Pairs<'a> {
    pub site: &'a Site,
    pub pairer: Pairer<'a>,
    pub labels: Labels,
    pub entries: Vec<Entry>,
    /// The entry that stands for each image that has one.
    pub of_image: HashMap<FileId, usize>,
    /// Label files that have no entry, and the reason for each.
    pub used: Vec<FileId>,
    pub mended: Vec<Fault>,
}

impl<'a> Pairs<'a> {
    /// Pairs `entries`, which have their label files. `extensions` has that of each one's image,
    /// where the label file tells it.
    pub fn new(site: &'a Site, labels: Labels, entries: Vec<Entry>, extensions: &[String]) -> Self {
        let files: Vec<_> = entries.iter().filter_map(|entry| entry.label_file).collect();
        let pairer = Pairer::new(site, |file| files.binary_search(&file).is_ok());
        let mut claims = Claims::new(site);
        for (at, &file) in files.iter().enumerate() {
            claims.of_label_file(file, extensions.get(at).map_or("", String::as_str));
        }
        let found = pairer.pair(&claims, |_| true);
        let paired = files.iter().zip(&found).filter(|(_, found)| found.is_ok());
        let fertile: HashSet<_> = paired.map(|(&file, _)| site.files.folder_of(file)).collect();

        let (of_image, used, mended) = Default::default();
        let mut this = Self { site, pairer, labels, entries: Vec::new(), of_image, used, mended };
        for ((mut entry, &file), found) in entries.into_iter().zip(&files).zip(found) {
            let fault = |miss: &Miss| miss.fault(site, &site.files.stem(file), &entry.annotation);
            let images = match found {
                Err(Miss::Disputed(image, other)) if is_copy(site, file, files[other]) => {
                    if this.of_image.contains_key(&image) {
                        this.used.push(file);
                        continue;
                    }
                    entry.set_image(site, image);
                    vec![image]
                }
                Ok(image) => {
                    entry.set_image(site, image);
                    vec![image]
                }
                Err(miss @ Miss::Disputed(image, _)) => {
                    entry.faults.push(fault(&miss));
                    vec![image]
                }
                Err(miss @ Miss::Several(first, second)) => {
                    entry.faults.push(fault(&miss));
                    vec![first, second]
                }
                Err(miss) => {
                    // A whole folder of labels whose images have others is a spare copy.
                    let is_spare = !fertile.contains(&site.files.folder_of(file))
                        && site.position(file).split_folder.is_none()
                        && !fertile.is_empty()
                        && site.files.images_named_like(file).next().is_some();
                    if labels == Labels::Optional || is_spare {
                        this.used.push(file);
                        this.mended.push(Fault { kind: FaultKind::UnusedLabels, ..fault(&miss) });
                        continue;
                    }
                    entry.faults.push(fault(&miss));
                    Vec::new()
                }
            };
            this.of_image.extend(images.into_iter().map(|image| (image, this.entries.len())));
            this.entries.push(entry);
        }
        this
    }

    /// Images that some file names, as they stand.
    pub fn named(site: &'a Site, pairer: Pairer<'a>, entries: Vec<Entry>) -> Self {
        let images =
            entries.iter().enumerate().filter_map(|(at, entry)| Some((entry.image_file?, at)));
        let (of_image, used, mended) = (images.collect(), Vec::new(), Vec::new());
        Self { site, pairer, labels: Labels::Required, entries, of_image, used, mended }
    }

    /// The entry of `image`, which is made if it may have no label file.
    pub fn entry_of(&mut self, image: FileId) -> Option<usize> {
        if self.labels == Labels::Optional && !self.of_image.contains_key(&image) {
            let mut entry = Entry::of(self.site.files.path(image));
            entry.set_image(self.site, image);
            self.of_image.insert(image, self.entries.len());
            self.entries.push(entry);
        }
        self.of_image.get(&image).copied()
    }

    /// Every entry in the dataset's order. Where labels are optional, that is the order of the
    /// images, and those among the labelled ones get an entry too.
    pub fn all(&mut self) -> Vec<usize> {
        if self.labels == Labels::Required {
            return (0..self.entries.len()).collect();
        }
        let Site { files, .. } = self.site;
        let fertile: HashSet<_> = self.of_image.keys().map(|&file| files.folder_of(file)).collect();
        let is_divided = self.is_divided(0..self.entries.len());
        let mut images = self.pairer.images();
        images.retain(|&image| {
            let (folder, position) = (files.folder_of(image), self.site.position(image));
            fertile.contains(&folder)
                || position.is_in_layout
                    && files.kind_at(folder) != Some(Kind::Labels)
                    && (is_divided || position.split_folder.is_none())
        });
        let members: Vec<_> = images.into_iter().filter_map(|image| self.entry_of(image)).collect();
        // Label files that dispute an image have no place in that order.
        let disputed = (0..self.entries.len()).filter(|&at| self.entries[at].image.is_none());
        self.each_once(members.into_iter().chain(disputed))
    }

    /// Whether any of these entries lies in the folder of a split.
    pub fn is_divided(&self, mut members: impl Iterator<Item = usize>) -> bool {
        members.any(|at| {
            let Entry { image_file, label_file, .. } = self.entries[at];
            let mut files = [image_file, label_file].into_iter().flatten();
            files.any(|file| self.site.position(file).split_folder.is_some())
        })
    }

    /// `members` without repeats, such as a link to a folder makes.
    pub fn each_once(&self, members: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut is_seen = vec![false; self.entries.len()];
        members.into_iter().filter(|&at| !std::mem::replace(&mut is_seen[at], true)).collect()
    }

    /// Gives each entry with no id the path of its image, from the folder of its split or kind.
    pub fn name_entries(&mut self) {
        let Site { files, .. } = self.site;
        let images = || self.entries.iter().filter_map(|entry| entry.image_file);
        let (first, last) = (images().min(), images().max());
        let mut around_first =
            first.into_iter().flat_map(|file| files.ancestors(files.folder_of(file)));
        let common = around_first.find(|&up| last.is_some_and(|last| files.holds(up, last)));
        let none = SourceId::Text("".into());
        for entry in &mut self.entries {
            let Some(image) = entry.image_file.filter(|_| entry.id == none) else { continue };
            let top = self.site.position(image).top.or(common).unwrap_or(self.site.home);
            entry.id = SourceId::Text(files.id_of(image, top).into());
        }
    }
}

/// An entry for the label file `file`.
pub fn entry_for(site: &Site, file: FileId) -> Entry {
    Entry { label_file: Some(file), ..Entry::of(site.files.path(file)) }
}

fn is_copy(site: &Site, first: FileId, second: FileId) -> bool {
    let [first, second] = [first, second].map(|file| site.files.path(file));
    let length = |path| fs::metadata(path).ok().map(|file| file.len());
    length(&first).is_some_and(|own| own <= crate::file::limits::LABEL_BYTES)
        && length(&first) == length(&second)
        && fs::read(&first).ok() == fs::read(&second).ok()
}
