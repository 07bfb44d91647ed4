//! The splits of a dataset, as its lists declare them or else as its folders show them.

use std::collections::BTreeMap;

use super::Request;
use super::lists::{self, List};
use super::pairs::{Labels, Pairs};
use super::reading::{ALL, Entry, Reading, Split, Standing};
use crate::dataset::tree::{FileId, FolderId, Kind, Name, Named, Role};

impl Pairs<'_> {
    /// The reading of these entries. `sets` is the folder in `ImageSets` that is for such labels.
    pub fn divide(mut self, sets: &str, request: Request) -> Reading {
        let all = self.all();
        let mut splits = Vec::new();
        if !matches!(self.site.named, Named::Split(_)) {
            let (lists, understood) = lists::find(&self, sets);
            self.used.extend(understood);
            let is_wanted = |list: &List| list.is_offered || request.mentions(&list.name);
            splits = self.read_lists(lists.into_iter().filter(is_wanted).collect());
        }
        let listed: Vec<_> = splits
            .iter()
            .filter(|split| split.standing != Standing::OnRequest)
            .map(Split::role)
            .collect();
        // A list may divide the folder of its role, so that folder is no split beside it.
        let is_unlisted = |split: &Split| {
            let meets = |role: Role| listed.iter().flatten().any(|listed| listed.meets(role));
            listed.is_empty() || split.role().is_some_and(|role| !meets(role))
        };
        splits.extend(self.by_folders(&all).into_iter().filter(is_unlisted));
        self.into_reading(splits, all)
    }

    /// The reading with these splits, and with one of `all` the entries for whoever asks.
    pub fn into_reading(mut self, mut splits: Vec<Split>, all: Vec<usize>) -> Reading {
        self.name_entries();
        if splits.iter().all(|split| split.name != ALL) {
            splits.push(Split::new(ALL, Ok(all)).on_request());
        }
        let Self { entries, used, mended, .. } = self;
        Reading { entries, splits, used, mended, ..Reading::default() }
    }

    /// A split for each folder that is named like one, or else one of all the dataset's own entries.
    pub fn by_folders(&self, all: &[usize]) -> Vec<Split> {
        let site = self.site;
        let own = self.without_strays(all);
        if !self.is_divided(own.iter().copied()) {
            return vec![Split::new(ALL, Ok(own))];
        }
        // By role and the rest of the name, so that `labels/val` is of `images/valid`.
        let mut splits = BTreeMap::<_, (FolderId, Vec<usize>)>::new();
        let key = |folder: FolderId| {
            let Name { role, rest, .. } = &site.files.folders[folder].name;
            (role.map(|role| role as u8), rest)
        };
        for image in self.pairer.images() {
            let position = site.position(image);
            let is_photo = site.files.kind_at(site.files.folder_of(image)) != Some(Kind::Labels);
            if let Some(folder) =
                position.split_folder.filter(|_| position.is_in_layout && is_photo)
            {
                splits.entry(key(folder)).or_insert((folder, Vec::new()));
            }
        }
        let mut others = BTreeMap::<_, Vec<_>>::new();
        for at in own {
            let mut positions = self.files_of(at).map(|file| site.position(file));
            if let Some(folder) = positions.clone().find_map(|position| position.split_folder) {
                splits.entry(key(folder)).or_insert((folder, Vec::new())).1.push(at);
            } else if let Some(name) = positions.find_map(|position| position.place.folders.last())
            {
                others.entry(name).or_default().push(at);
            }
        }
        let split = |(folder, members)| Split::new(site.files.folder_name(folder), Ok(members));
        let others = others.into_iter().map(|(name, members)| Split::new(name, Ok(members)));
        splits.into_values().map(split).chain(others.map(Split::on_request)).collect()
    }

    fn files_of(&self, at: usize) -> impl Iterator<Item = FileId> + Clone + use<> {
        let Entry { image_file, label_file, .. } = self.entries[at];
        [image_file, label_file].into_iter().flatten()
    }

    /// Leaves out what lies beside a dataset that has the usual folders: another dataset, such as
    /// a backup, and the originals of its images.
    fn without_strays(&self, all: &[usize]) -> Vec<usize> {
        let site = self.site;
        let image = |at: &usize| self.entries[*at].image_file;
        let is_in_layout = |image: FileId| site.position(image).is_in_layout;
        // Where one file names the images, it has chosen them.
        let is_chosen = self.labels == Labels::Required
            && self.entries.iter().all(|entry| entry.label_file.is_none());
        if is_chosen || !all.iter().filter_map(image).any(is_in_layout) {
            return all.to_vec();
        }
        let is_stray = |image: FileId| {
            let is_taken = |other: &FileId| self.of_image.contains_key(other);
            let mut namesakes = site.files.images_named_like(image).filter(is_taken);
            !is_in_layout(image)
                && (site.position(image).top.is_some() || namesakes.any(is_in_layout))
        };
        all.iter().copied().filter(|at| !image(at).is_some_and(is_stray)).collect()
    }
}
