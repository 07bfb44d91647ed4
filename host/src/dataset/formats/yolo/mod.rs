//! YOLO, as Ultralytics, Darknet and Roboflow lay it out: a text file of rows for each image.

mod config;
mod declared;
mod polygons;
mod rows;

use rayon::prelude::*;

use super::class_files::{self, ClassFile, is_class_file};
use super::pairs::{Labels, Pairs, entry_for};
use super::reading::Reading;
use super::{Format, Request};
use crate::dataset::classes::{Category, is_background};
use crate::dataset::detail::{Need, Skeleton};
use crate::dataset::roidb::Task;
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Name, Named, Site};
use crate::fault::{Fault, FaultKind, SourceId, quoted};
use crate::file::limits;
pub use config::is_config;
use config::{Config, Texts};
use rows::{Rules, Tally};

pub static FORMAT: Format = Format {
    name: "yolo",
    files: "YOLO's rows of `class x y width height`",
    task: Task::Detection,
    gives_way: false,
    holds_image: |_| false,
    find,
    reach: declared::reach,
    read,
};

/// The label files, and the descriptions that lie least deep.
fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    let has_rows = |file| rows::start_like_rows(&text::head(&files.path(file), 1024));
    let is_label = |&file: &FileId| {
        let stem = files.stem(file);
        // An image too may be called `labels` or `test`.
        let is_reserved = || {
            is_class_file(site, file)
                || ["readme", "license"].iter().any(|name| stem.eq_ignore_ascii_case(name))
                || stem.starts_with(['t', 'T', 'v', 'V']) && Name::of(&stem).bare_role().is_some()
        };
        if files.images_named_like(file).next().is_some() {
            !is_reserved() || has_rows(file)
        } else {
            site.is_among_labels(file) && has_rows(file)
        }
    };
    let texts: Vec<_> = files.files_with("txt").filter(|&file| site.may_be_label(file)).collect();
    let mut found: Vec<_> = texts.into_par_iter().filter(is_label).collect();
    if !found.is_empty() || !matches!(site.named, Named::Labels(_)) {
        found.extend(config::find(site));
    }
    found
}

fn read(site: &Site, found: &[FileId], request: Request) -> Result<Reading, Fault> {
    let (labels, configs): (Vec<_>, Vec<_>) =
        found.iter().partition(|&&file| site.files.has_extension(file, "txt"));
    let config = Config::of(site, &configs)?;
    let entries = labels.iter().map(|&file| entry_for(site, file)).collect();
    let mut pairs = Pairs::new(site, Labels::Optional, entries, &[]);
    pairs.used.extend(configs);
    let names = names(&mut pairs, &config, &labels, request)?;

    let rules = Rules {
        classes: names.as_ref().map(Vec::len),
        keypoints: config.keypoints,
        wanted: request.wanted,
    };
    let tallies = pairs.entries.par_iter_mut().map(|entry| rows::read(entry, rules));
    tallies.reduce(Tally::default, Tally::add).judge(&mut pairs.entries, config.has_polygons)?;

    let mut reading = match declared::splits(&mut pairs, &config) {
        Some(splits) => {
            let all = pairs.all();
            pairs.into_reading(splits, all)
        }
        None => pairs.divide("Main", request),
    };
    // Without names, the classes run up to the highest number in any split.
    let names = names.unwrap_or_else(|| {
        let labels = reading.entries.iter().flat_map(|entry| &entry.labels);
        vec![String::new(); labels.map(|label| label.category as usize + 1).max().unwrap_or(0)]
    });
    let category = |(number, name): (i64, String)| Category {
        is_background: number == 0 && is_background(&name),
        ..Category::with_id(name, SourceId::Number(number))
    };
    reading.categories = (0..).zip(names).map(category).collect();
    if let Some([count, _]) = config.keypoints.filter(|_| request.wanted.has_keypoints()) {
        let skeleton = Skeleton::numbered(count.min(limits::KEYPOINTS + 1)).mirrored(config.mirror);
        let skeleton = Some(skeleton)
            .filter(|skeleton| skeleton.is_ok() || request.wanted.keypoints == Need::Required)
            .transpose();
        reading.skeleton = skeleton
            .map_err(|message| Fault::new(FaultKind::BadKeypoints, &config.file, message))?;
    }
    reading.lists_background = reading.categories.first().is_some_and(|first| first.is_background);
    Ok(reading)
}

/// The names that the description gives, or else those in a file of their own, or else the user's.
fn names(
    pairs: &mut Pairs,
    config: &Config,
    labels: &[FileId],
    request: Request,
) -> Result<Option<Vec<String>>, Fault> {
    let site = pairs.site;
    let malformed = |message| Fault::new(FaultKind::Malformed, &config.file, message);
    let files = class_files::find(site, labels);
    pairs.used.extend(&files);
    let declared = match &config.names {
        Some(Texts::Many(names)) => Some(names.clone()),
        Some(Texts::One(path)) => {
            let missing = || malformed(format!("names is {}: no list and no file", quoted(path)));
            Some(ClassFile::read(declared::file(site, config, path).ok_or_else(missing)?)?.names)
        }
        None => None,
    };
    let names = match (declared, class_files::agreed(site, &files)) {
        (Some(names), Ok(Some(list))) if !names.starts_with(&list.names) => {
            let message =
                format!("its classes are not those of {}, which count", config.file.display());
            pairs.mended.push(Fault::new(FaultKind::UnusedLabels, &list.path, message));
            Some(names)
        }
        (Some(names), _) => Some(names),
        (None, Err(_) | Ok(None)) if request.classes.is_some() => request.classes.map(Vec::from),
        (None, list) => list?.map(|list| list.names),
    };
    match (names, config.class_count) {
        (Some(names), Some(count)) if names.len() != count => {
            Err(malformed(format!("nc is {count}, but there are {} names", names.len())))
        }
        (None, Some(count)) if count <= limits::UNNAMED_CLASSES as usize => {
            Ok(Some(vec![String::new(); count]))
        }
        (names, _) => Ok(names),
    }
}
