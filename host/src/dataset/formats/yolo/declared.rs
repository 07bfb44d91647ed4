//! The folders and lists that a description declares as its splits.
//!
//! A path counts as it stands, as in Ultralytics. If nothing is there, the dataset may have been
//! moved as a whole: then all such paths lose the same start.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::config::{Config, is_config};
use crate::dataset::formats::Reach;
use crate::dataset::formats::lists::List;
use crate::dataset::formats::pairs::Pairs;
use crate::dataset::formats::reading::{Split, Standing};
use crate::dataset::syntax::text::{self, fold};
use crate::dataset::tree::{FileId, FolderId, Kind, Name, Named, Site, Written, around, text_of};
use crate::fault::{Fault, FaultKind, quoted};
use crate::file::{self, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Folder(FolderId),
    List(FileId),
}

/// What became of a declared path.
enum Outcome {
    /// It was found after losing these parts at its start.
    Found(Target, Vec<String>),
    Outside,
    Absent,
}

/// A description that the user names may lead anywhere.
pub fn reach(file: &Path) -> Result<Option<Reach>, Fault> {
    if !is_config(file) {
        return Ok(None);
    }
    let config = Config::read(file)?;
    let root = base(&config, true);
    let paths = config.splits.iter().flat_map(|(_, paths)| paths);
    let targets: Vec<_> = paths.map(|path| literal(&root, path)).collect();
    let real = root.canonicalize().map_err(|error| Fault::unreadable(&root, error))?;
    let is_outside = |path: &Path| path.canonicalize().is_ok_and(|path| !path.starts_with(&real));

    let mut folders = BTreeSet::new();
    for target in targets.iter().flatten() {
        if target.is_dir() {
            folders.insert(target.clone());
        } else {
            let (beside, text) =
                (around(target), file::read_text(target, limits::LIST_BYTES).unwrap_or_default());
            let written: HashSet<_> = text::lines(&text)
                .filter_map(|(_, line)| Path::new(line).parent())
                .take(limits::FAULTS_OF_A_FILE * 100)
                .collect();
            folders.extend(
                written
                    .into_iter()
                    .take(limits::FAULTS_OF_A_FILE)
                    .map(|folder| beside.join(folder)),
            );
            folders.insert(beside);
        }
    }
    let is_deep = targets.is_empty()
        || targets
            .iter()
            .any(|target| target.as_ref().is_none_or(|path| path.is_file() || !is_outside(path)));
    // A link inside the dataset is followed as it is.
    let is_apart = |path: &PathBuf| {
        is_outside(path)
            && (!path.starts_with(&root)
                || path.iter().skip(root.iter().count()).any(|part| part == ".."))
    };
    let others: BTreeSet<_> = folders.into_iter().filter(is_apart).flat_map(with_labels).collect();
    Ok(Some(Reach { root, is_deep, others: others.into_iter().collect() }))
}

/// A folder of images, or the `images` around it with the folders of labels beside that.
fn with_labels(folder: PathBuf) -> Vec<PathBuf> {
    let is_for = |folder: &Path, kind| {
        let name = Name::of(&text_of(folder.file_name().unwrap_or_default()));
        name.kind() == Some(kind) && name.role.is_none() && name.is_plain()
    };
    let Some(images) = folder.ancestors().find(|up| is_for(up, Kind::Images)) else {
        return vec![folder];
    };
    let beside =
        around(images).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    beside
        .filter(|path| is_for(path, Kind::Labels) && path.is_dir())
        .chain([images.into()])
        .collect()
}

/// The folder that the splits' paths start from.
fn base(config: &Config, is_named: bool) -> PathBuf {
    let beside = around(&config.file);
    let Some(path) = &config.path else { return beside };
    // Ultralytics starts from the working folder.
    let starts = [Some(beside.join(path)), is_named.then(|| path.into())].into_iter().flatten();
    starts
        .filter(|start| start.is_dir())
        .map(|start| start.components().collect())
        .next()
        .unwrap_or(beside)
}

fn literal(base: &Path, written: &str) -> Option<PathBuf> {
    Some(base.join(written.trim().replace('\\', "/"))).filter(|path| path.exists())
}

/// The file at a declared path, such as that of the names.
pub fn file(site: &Site, config: &Config, written: &str) -> Option<PathBuf> {
    match resolve(site, config, written) {
        Outcome::Found(Target::List(file), _) => Some(site.files.path(file)),
        Outcome::Outside if matches!(site.named, Named::File(_)) => {
            literal(&base(config, true), written)
        }
        _ => None,
    }
}

fn resolve(site: &Site, config: &Config, written: &str) -> Outcome {
    let files = &site.files;
    let is_moved = |target: &Target| match (*target, site.images) {
        (Target::Folder(folder), Some(images)) => files.ancestors(folder).all(|up| up != images),
        _ => false,
    };
    if let Some(path) = literal(&base(config, matches!(site.named, Named::File(_))), written) {
        let target = files.folder_at(&path).map(Target::Folder);
        match target.or_else(|| files.file_at(&path).map(Target::List)) {
            Some(target) if !is_moved(&target) => return Outcome::Found(target, Vec::new()),
            None if site.images.is_none() => return Outcome::Outside,
            _ => {}
        }
    }
    let own = Written::of(written);
    let before = config.path.as_deref().filter(|_| !own.is_foreign).map(Written::of);
    let before = before.map_or(Vec::new(), |before| before.parts);
    let parts = [&before[..], &own.parts].concat();
    // Without its split's folder, `valid/images` would match the `images` of another split.
    let split = own.split_part().filter(|split| split + 3 >= own.parts.len());
    let last = before.len() + split.unwrap_or(own.parts.len().saturating_sub(1));
    let starts = [site.images, files.folder_at(&around(&config.file)), Some(site.home), Some(0)];
    for first in (0..=last).take(limits::NESTING) {
        let mut targets =
            starts.into_iter().flatten().filter_map(|start| descend(site, start, &parts[first..]));
        if let Some(target) = targets.find(|target| !is_moved(target)) {
            let lost = &parts[before.len().min(first)..first];
            return Outcome::Found(target, lost.iter().map(|part| fold(part)).collect());
        }
    }
    Outcome::Absent
}

/// What `parts` lead to from `folder`, in any letter case if there is no choice.
fn descend(site: &Site, folder: FolderId, parts: &[&str]) -> Option<Target> {
    let files = &site.files;
    let [first, rest @ ..] = parts else { return Some(Target::Folder(folder)) };
    let folders = files.folders[folder]
        .children
        .iter()
        .map(|&id| (files.folder_name(id), Target::Folder(id)));
    let lists = files.folders[folder].files.clone().map(|id| (files.name(id), Target::List(id)));
    let alike = folders.chain(lists).filter(|(name, _)| fold(name) == fold(first));
    match alike.min_by_key(|(name, _)| name != first)?.1 {
        Target::Folder(inner) => descend(site, inner, rest),
        list => rest.is_empty().then_some(list),
    }
}

/// The declared splits, unless there are none or the user has pointed elsewhere.
pub fn splits(pairs: &mut Pairs, config: &Config) -> Option<Vec<Split>> {
    let site = pairs.site;
    let paths: Vec<_> = config.splits.iter().flat_map(|(_, paths)| paths).collect();
    if paths.is_empty() || matches!(site.named, Named::Split(_)) {
        return None;
    }
    let outcomes: Vec<_> = paths.iter().map(|path| resolve(site, config, path)).collect();
    let starts = outcomes.iter().filter_map(|outcome| match outcome {
        Outcome::Found(_, lost) => Some(lost),
        _ => None,
    });
    let starts: HashSet<_> = starts.collect();
    let shows_splits =
        paths.iter().all(|path| *path == paths[0]) || pairs.is_divided(0..pairs.entries.len());
    if site.images.is_some() && starts.is_empty() && shows_splits {
        return None;
    }
    // Roboflow's downloader gives `train` and `val` a folder before them, and leaves `../test`.
    let is_plain = |(path, outcome): &(&&String, &Outcome)| {
        !(path.starts_with("../") && matches!(outcome, Outcome::Found(_, lost) if lost.is_empty()))
    };
    let lost =
        paths.iter().zip(&outcomes).filter(is_plain).filter_map(|(_, outcome)| match outcome {
            Outcome::Found(_, lost) => Some(lost),
            _ => None,
        });
    let has_moved_as_one = lost.collect::<HashSet<_>>().len() <= 1;

    let mut outcomes = outcomes.iter();
    let mut split = |(name, paths): &(String, Vec<String>)| {
        let mut split = Split::new(name, Ok(Vec::new()));
        let mut absent = 0;
        for (path, outcome) in paths.iter().zip(outcomes.by_ref()) {
            let refuse = |why: &str| {
                Err(Fault::new(
                    FaultKind::Layout,
                    &config.file,
                    format!("{name} is {}, {why}", quoted(path)),
                ))
            };
            let members = match outcome {
                Outcome::Found(target, lost) if has_moved_as_one || lost.is_empty() => {
                    members(pairs, name, *target, &mut split.mended)
                }
                Outcome::Found(..) => {
                    refuse("which is not there: correct it, since a namesake does not count")
                }
                Outcome::Outside => refuse(
                    "which is outside the dataset's folder: give this file as the dataset to follow it",
                ),
                Outcome::Absent => {
                    absent += 1;
                    refuse("which is not in the dataset's folder (--images names another)")
                }
            };
            split.members = split.members.and_then(|all| Ok([all, members?].concat()));
        }
        split.members = split.members.map(|members| pairs.each_once(members));
        if absent == paths.len() {
            split.standing = Standing::Absent;
        }
        split
    };
    Some(config.splits.iter().map(&mut split).collect())
}

fn members(
    pairs: &mut Pairs,
    name: &str,
    target: Target,
    mended: &mut Vec<Fault>,
) -> Result<Vec<usize>, Fault> {
    let files = &pairs.site.files;
    let folder = match target {
        Target::Folder(folder) => folder,
        Target::List(file) => {
            let list = List { name: name.into(), files: vec![file], is_offered: true };
            let split = pairs.read_lists(vec![list]).remove(0);
            mended.extend(split.mended);
            return split.members;
        }
    };
    let mut images = pairs.pairer.images();
    let own_kind = files.kind_at(folder);
    images.retain(|&image| {
        let kind = files.kind_at(files.folder_of(image));
        files.holds(folder, image)
            && (kind != Some(Kind::Labels)
                || kind == own_kind
                || pairs.of_image.contains_key(&image))
    });
    Ok(images.into_iter().filter_map(|image| pairs.entry_of(image)).collect())
}
