//! Opens a dataset by one of its files: a COCO `.json`, a CVAT `.xml`, a `.csv` or a YOLO `.yaml`.

use std::path::PathBuf;

use super::choose::{Labels, find_labels};
use super::description;
use super::folders::Detector;
use super::open::{Finder, Found};
use super::tree::Given;
use crate::dataset::formats::yolo::is_config;
use crate::dataset::formats::{Format, cvat};
use crate::dataset::name::{Kind, Name, split_extension};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::store::{Listing, around, has_extension, text_of};

impl Finder<'_> {
    pub fn by_file(&mut self) -> Result<Found, DatasetError> {
        let (path, mut listing) = (self.path, Listing::new(self.store.clone()));
        let is_of = |format: &Format| {
            has_extension(path, format.extension())
                && (*format != Format::Cvat || cvat::is_cvat(&self.store.file(path)))
        };
        let Some(format) = [Format::Coco, Format::Cvat, Format::Csv]
            .into_iter()
            .find(is_of)
            .or(is_config(path).then_some(Format::Yolo))
        else {
            let message = "a dataset is a folder, a .zip or a .tar, a layout's .toml, a COCO .json, a CVAT .xml, a .csv, or a YOLO .yaml that names its images";
            return Err(Fault::new(FaultKind::Layout, path, message).into());
        };
        if format == Format::Yolo {
            description::list_all(path, &mut listing)?;
        } else {
            listing.add(&self.root_of_document(), |_, _| true)?;
        }
        let others = if format == Format::Csv { self.other_tables() } else { Vec::new() };
        let included = [path]
            .into_iter()
            .chain(others.iter().map(PathBuf::as_path))
            .map(|path| listing.include(path));
        let included = included.collect::<Result<Vec<_>, _>>()?;
        let mut files: Vec<_> =
            included.into_iter().flat_map(|target| listing.files_of(target)).collect();
        let (file, is_document) = (files[0], format.has_documents());
        let tree = self.tree(
            listing,
            if is_document { Given::Document(file) } else { Given::Description(file) },
        )?;
        let mut all = if is_document { Vec::new() } else { find_labels(&tree) };
        let understood = all
            .iter()
            .filter(|own| own.format != format)
            .flat_map(Labels::all_files)
            .chain(description::find(&tree))
            .collect();
        files.sort_unstable();
        files.dedup();
        let labels = match all.iter().position(|own| own.format == format) {
            _ if is_document => Labels { format, files, ..Labels::default() },
            own => Labels {
                format,
                descriptions: vec![file],
                ..own.map(|at| all.remove(at)).unwrap_or_default()
            },
        };
        let layout = Detector::new(&tree, &labels, self.options, self.documents).layout()?;
        let offered: Vec<_> = layout.splits.iter().filter(|(_, split)| !split.on_request).collect();
        let split = if let ([(name, _)], true) = (&offered[..], is_document) {
            Some((*name).clone())
        } else {
            None
        };
        Ok(Found { tree, layout, source: path.into(), split, understood })
    }

    /// A file in a folder of nothing but labels has its images beside that folder.
    fn root_of_document(&self) -> PathBuf {
        let folder = around(self.path);
        let is_images = |name: &str| {
            !split_extension(name).1.is_empty() || Name::of(name).kind() == Some(Kind::Images)
        };
        let is_apart = self.name(&self.store.real(&folder).unwrap_or_default()).kind()
            == Some(Kind::Labels)
            && !self
                .store
                .list(&folder)
                .iter()
                .flatten()
                .any(|item| is_images(&text_of(&item.name)));
        if is_apart { around(&folder) } else { folder }
    }

    /// The tables of the other splits. No table declares the classes, so all must be read for one
    /// to number them as the others do.
    fn other_tables(&self) -> Vec<PathBuf> {
        let has_role = |path: &PathBuf| {
            Name::of(&text_of(path.file_stem().unwrap_or_default())).role.is_some()
        };
        let splits_in = |folder: PathBuf| {
            self.store
                .list(&folder)
                .into_iter()
                .flatten()
                .map(move |item| folder.join(item.name))
                .filter(has_role)
        };
        let Ok(file) = std::path::absolute(self.path) else { return Vec::new() };
        let others: Vec<_> = match around(&file) {
            folder if has_role(&file) => splits_in(folder).collect(),
            folder if has_role(&folder) => splits_in(around(&folder))
                .map(|other| other.join(file.file_name().unwrap_or_default()))
                .collect(),
            _ => Vec::new(),
        };
        let has_boxes =
            |other: &PathBuf| crate::dataset::formats::csv::has_boxes(&self.store.file(other));
        others
            .into_iter()
            .filter(|other| *other != file && has_extension(other, "csv"))
            .filter(has_boxes)
            .collect()
    }
}
