//! From the path that the user gave to the dataset that they mean, and its format.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::OpenOptions;
use super::formats::{FORMATS, Format, UNLABELLED, is_class_file, is_config};
use super::roidb::Task;
use super::tree::{FileId, Filter, FolderId, Inventory, Kind, Name, Named, Site, around, text_of};
use crate::fault::{DatasetError, Fault, FaultKind, quoted, some_of};

pub struct Located {
    pub site: Site,
    pub format: &'static Format,
    /// The format's files.
    pub found: Vec<FileId>,
    /// Those of the formats that the task or `--format` ruled out.
    pub passed_over: Vec<FileId>,
}

/// The files that each format has at a site.
type Findings = Vec<(&'static Format, Vec<FileId>)>;

pub fn locate(path: &Path, options: &OpenOptions) -> Result<Located, DatasetError> {
    let known: Vec<_> = FORMATS.iter().chain([&&UNLABELLED]).map(|format| format.name).collect();
    if let Some(name) = options.format.as_deref().filter(|name| !known.contains(name)) {
        return ask(format!("{} is not a format: choose from {}", quoted(name), known.join(", ")));
    }
    if !fs::metadata(path).map_err(|error| Fault::unreadable(path, error))?.is_dir() {
        return by_file(path, options);
    }
    let mut site = survey(path, path, &|_, _| true, options)?;
    let mut findings = find(&site, options);
    // The folder above may be anything, so where it leaves a choice, it is not the dataset.
    if options.format.as_deref() != Some(UNLABELLED.name)
        && let Some((site, findings)) = as_part(&site, &findings, options)
        && let Ok(located) = choose(site, findings, options)
    {
        return Ok(located);
    }
    let home = home(&site, &findings, options)?;
    if home != site.home {
        site.settle_in(home);
        findings = find(&site, options);
    }
    choose(site, findings, options)
}

fn survey(path: &Path, root: &Path, enters: Filter, options: &OpenOptions) -> Result<Site, Fault> {
    let mut files = Inventory::default();
    files.add(root, enters)?;
    let images = options.images.as_ref().map(|images| files.include(images)).transpose()?;
    Ok(Site::new(path.into(), files, Named::Root, images))
}

fn find(site: &Site, options: &OpenOptions) -> Findings {
    let search = |format: &&'static Format| (*format, (format.find)(site));
    let mut findings: Findings =
        FORMATS.iter().filter(|format| !format.gives_way).map(search).collect();
    let serves = |(format, found): &(&Format, Vec<_>)| {
        // A description alone, with no file of rows, has no labels.
        let has_labels = found.iter().any(|&file| !is_config(Path::new(&*site.files.name(file))));
        has_labels
            && is_allowed(format, options)
            && options.task.is_none_or(|task| task == format.task)
    };
    if matches!(site.named, Named::File(_)) || !findings.iter().any(serves) {
        findings.extend(FORMATS.iter().filter(|format| format.gives_way).map(search));
    }
    findings
}

fn by_file(path: &Path, options: &OpenOptions) -> Result<Located, DatasetError> {
    let reach =
        FORMATS.iter().find_map(|&format| Some((format, (format.reach)(path).transpose()?)));
    let Some((format, reach)) = reach else {
        let message = "a dataset is a folder, a COCO .json, a CVAT .xml, a .csv, or a YOLO .yaml that names its images";
        return Err(Fault::new(FaultKind::Layout, path, message).into());
    };
    let reach = reach?;
    let mut files = Inventory::default();
    files.add(&reach.root, &|_, _| reach.is_deep)?;
    for other in &reach.others {
        files.include(other)?;
    }
    let images = options.images.as_ref().map(|images| files.include(images)).transpose()?;
    let site = Site::new(path.into(), files, Named::File(path.into()), images);
    check_task(path, format, options)?;
    let mut findings = find(&site, options);
    let own = findings.iter().position(|(other, _)| other.name == format.name);
    let found = own.map(|at| findings.remove(at).1).unwrap_or_default();
    let passed_over = findings.into_iter().flat_map(|(_, files)| files).collect();
    Ok(Located { site, format, found, passed_over })
}

/// The dataset around a folder that is only one of its splits, or only its labels. That dataset
/// has the class numbers, the lists and the images.
fn as_part(own: &Site, found: &Findings, options: &OpenOptions) -> Option<(Site, Findings)> {
    let name = |path: &Path| {
        let real = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
        Name::of(&text_of(real.as_deref().unwrap_or(path).file_name().unwrap_or_default()))
    };
    let is_usual =
        |name: Name| name.is_plain() && (name.role.is_none() || name.bare_role().is_some());
    let way: Vec<PathBuf> =
        std::iter::successors(Some(own.path.clone()), |path| Some(around(path))).take(4).collect();
    let usual = way[..3].iter().take_while(|folder| is_usual(name(folder))).count();
    let split = way[..usual.min(2)].iter().position(|folder| name(folder).role.is_some());

    let (files, root) = (&own.files, &own.files.folders[0]);
    let describes_itself = root.files.clone().any(|file| files.has_extension(file, "yaml"))
        || files.has_splits_of_its_own(0);
    if let Some(split) = split.filter(|_| !describes_itself) {
        let role = name(&way[split]).role;
        let up = split + 1 + usize::from(usual > split + 1 && name(&way[split + 1]).role.is_none());
        let enters = |folder: &Path, depth| depth > up - split || is_usual(name(folder));
        let mut site = survey(&own.path, &way[up], &enters, options).ok()?;
        site.named = Named::Split(site.files.folder_at(&way[split])?);
        let findings = find(&site, options);
        let role_at = |file| site.position(file).place.split.as_ref().and_then(|split| split.role);
        let is_of_split = |&file: &FileId| {
            role_at(file) == role
                || site.files.images_named_like(file).any(|image| role_at(image) == role)
                || ["json", "csv"].iter().any(|extension| site.files.has_extension(file, extension))
                    && Name::of(&site.files.stem(file)).role == role
        };
        return findings
            .iter()
            .flat_map(|(_, files)| files)
            .any(is_of_split)
            .then_some((site, findings));
    }

    let is_for_labels = root.name.kind() == Some(Kind::Labels);
    let has_boxes =
        found.iter().any(|(format, files)| format.task == Task::Detection && !files.is_empty());
    // A name such as `photos_with_labels` is no reason to search the folder above.
    let is_for_masks =
        is_for_labels && !has_boxes && (root.name.is_plain() || options.images.is_some());
    let may_be_mask = |file| is_for_masks && files.has_extension(file, "png");
    let is_photo = |file| files.is_image(file) && !may_be_mask(file);
    let has_parts = root.children.iter().any(|&child| files.is_for_a_kind(child));
    let is_bare = !root.all_files.clone().any(is_photo) && !has_parts;
    if !is_bare || !is_for_labels && (describes_itself || !root.children.is_empty()) {
        return None;
    }
    let mut beside = way[1].read_dir().ok()?.flatten();
    let has_images = options.images.is_some()
        || beside.any(|entry| name(&entry.path()).kind() == Some(Kind::Images));
    if options.images.is_none()
        && found.iter().any(|(format, files)| {
            !files.is_empty() && (format.holds_image)(&own.files.path(files[0]))
        })
    {
        return None;
    }
    let enters = |folder: &Path, depth| {
        let (name, is_own) =
            (name(folder), folder.canonicalize().is_ok_and(|real| real == root.real));
        depth > 1
            || is_own
            || !has_images
            || name.kind() == Some(Kind::Images)
            || name.role.is_some()
            || folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case("splits"))
    };
    let mut site = survey(&own.path, &way[1], &enters, options).ok()?;
    site.named = Named::Labels(site.files.folder_at(&own.path)?);
    let findings = find(&site, options);
    findings.iter().any(|(_, files)| !files.is_empty()).then_some((site, findings))
}

/// The folder of the one dataset that the site holds, however deep an archive has wrapped it.
fn home(site: &Site, findings: &Findings, options: &OpenOptions) -> Result<FolderId, DatasetError> {
    let files = &site.files;
    let is_split = files.split_folders();
    let mut is_photo: Vec<_> = files.files().map(|file| files.is_image(file)).collect();
    findings.iter().flat_map(|(_, found)| found).for_each(|&file| is_photo[file] = false);
    let home_of = |folder| {
        let way: Vec<_> = files.ancestors(folder).collect();
        let is_part = |&up: &FolderId| {
            up != 0 && (is_split[up] || files.is_for_a_kind(up) || files.year_of(up).is_some())
        };
        let has_photos =
            |&up: &FolderId| is_photo[files.folders[up].all_files.clone()].contains(&true);
        let above = way.iter().rposition(is_part).map_or(0, |part| part + 1);
        way[above..].iter().copied().find(has_photos).unwrap_or(0)
    };
    let found = findings
        .iter()
        .filter(|(format, _)| is_allowed(format, options))
        .flat_map(|(_, found)| found);
    let folders: BTreeSet<_> =
        found.filter(|&&file| files.holds(0, file)).map(|&file| files.folder_of(file)).collect();
    let homes: BTreeSet<_> = folders.into_iter().map(home_of).collect();
    let Some(&first) = homes.first() else { return Ok(0) };
    let is_around_all =
        |up: &FolderId| homes.iter().all(|&home| files.ancestors(home).any(|own| own == *up));
    let common = files.ancestors(first).find(is_around_all).unwrap_or(0);
    let declares = |file| {
        is_class_file(site, file)
            || files.has_extension(file, "txt") && Name::of(&files.stem(file)).bare_role().is_some()
    };
    if common == first || files.folders[common].files.clone().any(declares) {
        return Ok(common);
    }
    let paths = some_of(homes.iter().map(|&home| files.folders[home].path.display()));
    ask(format!(
        "{} holds several datasets: give one of {paths}, or join with +",
        site.path.display()
    ))
}

fn is_allowed(format: &Format, options: &OpenOptions) -> bool {
    options.format.as_deref().is_none_or(|only| only == format.name)
}

/// Takes the one format that the site has for the task.
fn choose(site: Site, findings: Findings, options: &OpenOptions) -> Result<Located, DatasetError> {
    let path = site.path.display();
    let is_own =
        |&file: &FileId| site.position(file).top.is_none() || site.position(file).is_in_layout;
    let wanted = options.task.unwrap_or(Task::Detection);
    let rank = |(format, found): &(&Format, Vec<FileId>)| {
        (is_allowed(format, options) && !found.is_empty())
            .then(|| (found.iter().any(is_own), format.task == wanted))
    };
    let best = findings.iter().filter_map(rank).max();
    let chosen: Vec<_> =
        findings.iter().filter(|finding| best.is_some() && rank(finding) == best).collect();
    let (format, found) = match (&chosen[..], options.format.as_deref()) {
        ([], Some(name)) if name != UNLABELLED.name => {
            return ask(format!("{path} has no {name} labels"));
        }
        ([], _) => (&UNLABELLED, Vec::new()),
        ([(format, found)], _) => (*format, found.clone()),
        (several, _) => {
            let names: Vec<_> = several.iter().map(|(format, _)| format.name).collect();
            return ask(format!(
                "{path} holds {} labels: choose with --format",
                names.join(" and ")
            ));
        }
    };
    if !site.files.files().any(|file| site.may_be_image(file) && site.files.is_image(file)) {
        let is_label = |&&file: &&FileId| {
            site.is_among_labels(file) && !(format.holds_image)(&site.files.path(file))
        };
        if let Some(&label) = found.iter().find(is_label) {
            let labels = site.files.folders[site.files.folder_of(label)].path.display();
            return ask(format!(
                "found labels in {labels}, but no images: name them with --images"
            ));
        } else if found.is_empty() {
            let unlisted = site.files.folders.iter().find_map(|folder| folder.unlisted.clone());
            let message = "no labels and no images are in this folder";
            return Err(unlisted
                .unwrap_or(Fault::new(FaultKind::Layout, &site.path, message))
                .into());
        }
    }
    if !found.is_empty() {
        check_task(&site.path, format, options)?;
    }
    let others = findings.iter().filter(|(other, _)| other.name != format.name);
    let passed_over = others.flat_map(|(_, files)| files).copied().filter(is_own).collect();
    Ok(Located { site, format, found, passed_over })
}

fn check_task(path: &Path, format: &Format, options: &OpenOptions) -> Result<(), DatasetError> {
    let advice = match options.task.filter(|&task| task != format.task) {
        None => return Ok(()),
        Some(Task::Segmentation) => "needs masks",
        Some(Task::Detection) => "needs boxes (fcn-voc takes masks)",
    };
    ask(format!("{} is a {} dataset, but the recipe {advice}", path.display(), format.name))
}

fn ask<T>(message: String) -> Result<T, DatasetError> {
    Err(DatasetError::Usage(message))
}
