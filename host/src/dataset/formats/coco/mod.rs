//! COCO: one JSON file for each split.

mod categories;
mod document;
mod files;
mod gather;

use rayon::prelude::*;

use super::pairs::Pairs;
use super::reading::{ALL, Entry, Reading, Split, Standing};
use super::{Format, Request};
use crate::dataset::roidb::Task;
use crate::dataset::tree::{Claims, FileId, Miss, Name, Named, Pairer, Role, Site};
use crate::fault::{Fault, FaultKind};
use document::Document;
use files::Part;

pub static FORMAT: Format = Format {
    name: "coco",
    files: "COCO's JSON with boxes or polygons",
    task: Task::Detection,
    find: files::find,
    reach: files::reach,
    read,
};

fn read(site: &Site, found: &[FileId], request: Request) -> Result<Reading, Fault> {
    let mut parts = files::parts(site, found);
    parts.retain(|part| part.is_offered || request.mentions(&part.name));
    let read = |part: &Part| Document::read(&site.files.path(part.file), part.needs_annotations);
    let (mut documents, pairer): (Vec<_>, _) =
        rayon::join(|| parts.par_iter().map(read).collect(), || Pairer::new(site, |_| false));
    find_images(site, &pairer, &parts, &mut documents);
    let (categories, ids) = categories::unite(&mut documents);

    let (mut entries, mut splits) = (Vec::new(), Vec::new());
    for ((part, document), category_ids) in parts.iter().zip(documents).zip(ids) {
        let mut split = Split::new(&part.name, Ok(Vec::new()));
        split.members = document.and_then(|document| {
            split.mended = document.mended;
            if let Some(fault) = lacks_all_images(&document.entries) {
                // People download all the annotations, but not the images that have none.
                if Name::of(&part.name).role == Some(Role::Test) {
                    split.standing = Standing::Absent;
                }
                return Err(fault);
            }
            let first = entries.len();
            if first == 0 {
                entries = document.entries
            } else {
                entries.extend(document.entries)
            }
            Ok((first..entries.len()).collect())
        });
        split.category_ids = Some(category_ids);
        splits.push(if part.is_offered { split } else { split.on_request() });
    }
    let mut pairs = Pairs::named(site, pairer, entries);
    pairs.used.extend(found);
    let reading = match &mut splits[..] {
        // One file may label the images of every split.
        [only]
            if only.members.is_ok()
                && only.role().is_none()
                && !matches!(site.named, Named::File(_)) =>
        {
            pairs.mended.append(&mut only.mended);
            let mut reading = pairs.divide("Main", request);
            let whole = reading
                .splits
                .iter_mut()
                .find(|split| split.name == ALL && split.standing == Standing::Offered);
            if let Some(whole) = whole.filter(|_| only.name != ALL) {
                let all = Split::new(
                    std::mem::replace(&mut whole.name, only.name.clone()),
                    whole.members.clone(),
                );
                reading.splits.push(all.on_request());
            }
            reading
        }
        _ => {
            let all = pairs.all();
            pairs.into_reading(splits, all)
        }
    };
    Ok(Reading { categories, ..reading })
}

fn find_images(
    site: &Site,
    pairer: &Pairer,
    parts: &[Part],
    documents: &mut [Result<Document, Fault>],
) {
    let mut claims = Claims::new(site);
    for (part, document) in parts.iter().zip(&*documents) {
        let (split, entries) = (Name::of(&part.name), document.iter().flat_map(|own| &own.entries));
        entries
            .filter_map(|entry| entry.name.as_deref())
            .for_each(|name| claims.in_labels(part.file, &split, name));
    }
    let found: Vec<Result<FileId, Miss>> = pairer.pair(&claims, |_| true);
    drop(claims);
    let entries = documents.iter_mut().flatten().flat_map(|document| &mut document.entries);
    for (entry, found) in entries.filter(|entry| entry.name.is_some()).zip(found) {
        match found {
            Ok(image) => entry.set_image(site, image),
            Err(miss) => {
                let fault =
                    miss.fault(site, entry.name.as_deref().unwrap_or_default(), &entry.annotation);
                entry.faults.insert(0, fault);
            }
        }
    }
}

/// One fault in place of one for each image, where not a single image is there.
fn lacks_all_images(entries: &[Entry]) -> Option<Fault> {
    let is_missing = |entry: &Entry| {
        entry.faults.first().is_some_and(|fault| fault.kind == FaultKind::MissingImage)
    };
    let first = entries.first().filter(|_| entries.iter().all(is_missing))?.faults[0].clone();
    Some(match entries.len() - 1 {
        0 => first,
        others => {
            Fault { message: format!("{}, nor any of the other {others}", first.message), ..first }
        }
    })
}
