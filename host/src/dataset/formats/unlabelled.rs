//! A folder of images with no labels.

use super::pairs::{Labels, Pairs};
use super::reading::{ALL, Reading, Split};
use super::{Format, Request};
use crate::dataset::roidb::Task;
use crate::dataset::tree::{FileId, Site};
use crate::fault::{Fault, SourceId};

pub static FORMAT: Format = Format {
    name: "unlabelled",
    files: "images",
    task: Task::Detection,
    gives_way: false,
    holds_image: |_| false,
    find: |_| Vec::new(),
    reach: |_| Ok(None),
    read,
};

fn read(site: &Site, _: &[FileId], _: Request) -> Result<Reading, Fault> {
    let mut pairs = Pairs::new(site, Labels::Optional, Vec::new(), &[]);
    let images = pairs.pairer.images();
    let all: Vec<_> = images.iter().filter_map(|&image| pairs.entry_of(image)).collect();
    let splits = if images.iter().all(|&image| site.position(image).split_folder.is_some()) {
        pairs.by_folders(&all)
    } else {
        let root = site.images.unwrap_or(site.home);
        for (entry, &image) in pairs.entries.iter_mut().zip(&images) {
            entry.id = SourceId::Text(site.files.id_of(image, root).into());
        }
        vec![Split::new(ALL, Ok(all.clone()))]
    };
    Ok(pairs.into_reading(splits, all))
}
