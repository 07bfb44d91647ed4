//! COCO: one JSON file for each split.

mod categories;
mod details;
mod document;
mod files;
mod gather;

use rayon::prelude::*;

use super::documents::{self, Part};
use super::reading::Reading;
use super::{Format, Request};
use crate::dataset::detail::Need;
use crate::dataset::roidb::Task;
use crate::dataset::tree::{FileId, Site, has_extension};
use crate::fault::{Fault, FaultKind};
use document::Document;

pub static FORMAT: Format = Format {
    name: "coco",
    files: "COCO's JSON",
    task: Task::Detection,
    gives_way: false,
    holds_image: |_| false,
    find: files::find,
    reach: |file| Ok(has_extension(file, "json").then(|| documents::reach(file))),
    read,
};

fn read(site: &Site, found: &[FileId], request: Request) -> Result<Reading, Fault> {
    let needs_keypoints = request.wanted.keypoints == Need::Required;
    let mut parts = files::parts(site, found, needs_keypoints);
    parts.retain(|part| part.is_offered || request.mentions(&part.name));
    let read = |part: &Part| {
        let needs_annotations = site.files.stem(part.file).contains("instances");
        Document::read(&site.files.path(part.file), needs_annotations, request.wanted)
    };
    let mut documents: Vec<_> = parts.par_iter().map(read).collect();
    let (categories, ids) = categories::unite(&mut documents);

    let mut skeletons = parts.iter().zip(&documents).flat_map(|(part, document)| {
        document
            .iter()
            .flat_map(|document| &document.skeletons)
            .map(move |skeleton| (part.file, skeleton))
    });
    let skeleton = skeletons.next().map(|(_, first)| first.clone());
    if let Some((file, _)) =
        skeletons.find(|(_, other)| needs_keypoints && Some(*other) != skeleton.as_ref())
    {
        let message = "its categories have different keypoints, and a batch has one list of them";
        return Err(Fault::new(FaultKind::BadKeypoints, &site.files.path(file), message));
    }

    let stated = documents.into_iter().zip(ids).map(|(document, ids)| {
        document.map(|Document { entries, mended, .. }| documents::Document {
            entries,
            mended,
            category_ids: Some(ids),
        })
    });
    let reading = documents::unite(site, found, parts.into_iter().zip(stated).collect(), request);
    Ok(Reading { categories, skeleton, ..reading })
}
