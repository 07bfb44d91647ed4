//! The splits and classes that a YOLO `.yaml` or `.data` declares.
//!
//! A path counts as it stands, as in Ultralytics. If nothing is there, the dataset may have been
//! moved as a whole: then the same prefix is stripped from all such paths.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::classes::agreed;
use super::folders::{Detector, FolderPair, Splits};
use super::tree::{Given, Tree, Written};
use super::{Classes, Layout, Paths, Split};
use crate::dataset::formats::class_list::ClassFile;
use crate::dataset::formats::yolo::{Config, Texts, is_config};
use crate::dataset::name::{self, Name, Role, split_extension};
use crate::dataset::syntax::text::{self, fold};
use crate::fault::{DatasetError, Fault, FaultKind, quoted};
use crate::store::{FileId, FolderId, Kind, Listing, Store, Target, around, limits, text_of};

/// The descriptions that lie least deep.
pub(super) fn find(tree: &Tree) -> Vec<FileId> {
    // Other YAML files lie about, and their troubles are not ours.
    let is_ours = |&id: &FileId| {
        let (file, is_usual) = (tree.file(id), matches!(&*tree.stem(id), "data" | "dataset"));
        match Config::read(&file) {
            Ok(config) => config.names.is_some() || is_usual && !config.splits.is_empty(),
            Err(_) => {
                is_usual
                    || text::read_filled(&file)
                        .is_ok_and(|text| text.lines().any(|line| line.starts_with("names")))
            }
        }
    };
    let candidates =
        tree.folders[0].all_files.clone().filter(|&file| is_config(Path::new(&*tree.name(file))));
    let mut found: Vec<_> = candidates.filter(is_ours).collect();
    let depth = |file: &FileId| tree.ancestors(tree.folder_of(*file)).count();
    let least = found.iter().map(depth).min();
    found.retain(|file| Some(depth(file)) == least);
    found
}

/// Lists all that a description leads to, which may be anywhere since the user has named it.
pub(super) fn list_all(file: &Path, listing: &mut Listing) -> Result<(), Fault> {
    let store = listing.store.clone();
    let config = Config::read(&store.file(file))?;
    let root = base(&store, &config, file, true);
    let real = store.real(&root).map_err(|error| Fault::unreadable(&root, error))?;
    let is_outside = |path: &Path| store.real(path).is_ok_and(|path| !path.starts_with(&real));
    let targets: Vec<_> = config
        .splits
        .iter()
        .flat_map(|(_, paths)| paths)
        .map(|path| literal(&store, &root, path))
        .collect();
    let mut folders = BTreeSet::new();
    for target in targets.iter().flatten() {
        if store.is(Kind::Folder, target) {
            folders.insert(target.clone());
            continue;
        }
        let is_list = split_extension(&text_of(target)).1.is_empty();
        let text = is_list
            .then(|| store.file(target).text(limits::LIST_BYTES).ok())
            .flatten()
            .unwrap_or_default();
        let written: HashSet<_> =
            text::lines(&text).filter_map(|(_, line)| Path::new(line).parent()).collect();
        folders.extend(
            written
                .into_iter()
                .take(limits::FAULTS_OF_A_FILE)
                .map(|folder| around(target).join(folder)),
        );
        folders.insert(around(target));
    }
    let is_inside = |target: &Option<PathBuf>| {
        target.as_ref().is_none_or(|path| store.is(Kind::File, path) || !is_outside(path))
    };
    listing.add(&root, |_, _| targets.is_empty() || targets.iter().any(is_inside))?;
    // A link inside the dataset is followed as it is.
    let is_apart = |path: &PathBuf| {
        is_outside(path)
            && path.strip_prefix(&root).map_or(true, |rest| rest.iter().any(|part| part == ".."))
    };
    let others: BTreeSet<_> = folders
        .into_iter()
        .filter(is_apart)
        .flat_map(|folder| with_labels(&store, folder))
        .collect();
    let names = if let Some(Texts::One(path)) = &config.names {
        literal(&store, &root, path)
    } else {
        None
    };
    others.iter().chain(&names).try_for_each(|other| listing.include(other).map(drop))
}

/// A folder of images, or the `images` around it with the folders of labels beside that.
fn with_labels(store: &Store, folder: PathBuf) -> Vec<PathBuf> {
    let is_for = |folder: &Path, kind| {
        let name = Name::of(&text_of(folder.file_name().unwrap_or_default()));
        name.kind() == Some(kind) && name.role.is_none() && name.is_plain()
    };
    let Some(images) = folder.ancestors().find(|up| is_for(up, name::Kind::Images)) else {
        return vec![folder];
    };
    let beside =
        store.list(&around(images)).into_iter().flatten().filter(|item| item.kind == Kind::Folder);
    beside
        .map(|item| around(images).join(item.name))
        .filter(|path| is_for(path, name::Kind::Labels))
        .chain([images.into()])
        .collect()
}

/// The folder that the splits' paths start from. Ultralytics starts from the working folder.
fn base(store: &Store, config: &Config, file: &Path, is_given: bool) -> PathBuf {
    let starts = config
        .path
        .iter()
        .flat_map(|path| [Some(around(file).join(path)), is_given.then(|| path.into())]);
    starts
        .flatten()
        .find(|start| store.is(Kind::Folder, start))
        .map_or(around(file), |start| start.components().collect())
}

fn literal(store: &Store, base: &Path, written: &str) -> Option<PathBuf> {
    Some(base.join(written.trim().replace('\\', "/"))).filter(|path| store.kind(path).is_ok())
}

impl Detector<'_> {
    /// Fills in the classes and keypoints, and gives the declared splits if there are any.
    pub fn of_description(&mut self, layout: &mut Layout) -> Result<Option<Splits>, DatasetError> {
        match self.labels.descriptions[..] {
            [] => self
                .classes()
                .map(|classes| layout.classes = classes)
                .map(|()| None)
                .map_err(Into::into),
            [file] => Ok(self.described_by(file, layout)?),
            [first, second, ..] => {
                let [one, other] = [first, second].map(|file| self.tree.listing.path(file));
                let message = format!(
                    "{}: {} describes a dataset too: give one of them",
                    one.display(),
                    other.display()
                );
                let candidates = [first, second].map(|file| {
                    let mut layout = layout.clone();
                    let splits = self
                        .described_by(file, &mut layout)
                        .ok()?
                        .or_else(|| self.divide(&layout).ok())?;
                    Some(Layout { splits, ..layout })
                });
                Err(self.tree.ambiguous(message, candidates.into_iter().flatten()))
            }
        }
    }

    fn described_by(&mut self, id: FileId, layout: &mut Layout) -> Result<Option<Splits>, Fault> {
        let (tree, file) = (self.tree, self.tree.file(id));
        let config = Config::read(&file)?;
        let list = match &config.names {
            Some(Texts::Many(_)) => Some(id),
            Some(Texts::One(path)) => match locate(tree, id, &config, path) {
                Ok((Target::File(list), _)) => Some(list),
                _ => {
                    return Err(file.fault(
                        FaultKind::Malformed,
                        format!("names is {}: no list and no file", quoted(path)),
                    ));
                }
            },
            None => self
                .classes()
                .and_then(|_| agreed(tree, &self.class_files()).or(Ok(None)))?
                .map(|(list, _)| list),
        };
        let count = list
            .map(|list| ClassFile::read(&tree.file(list)))
            .transpose()?
            .map(|list| list.names.len());
        layout.classes =
            match (count.or(self.options.classes.as_ref().map(Vec::len)), config.class_count) {
                (Some(names), Some(nc)) if names != nc && list.is_some() => {
                    return Err(file.fault(
                        FaultKind::Malformed,
                        format!("nc is {nc}, but there are {names} names"),
                    ));
                }
                (names, Some(nc))
                    if names != Some(nc) && nc <= limits::UNNAMED_CLASSES as usize =>
                {
                    Some(Classes::Names((0..nc).map(|own| own.to_string()).collect()))
                }
                _ => list.map(|list| Classes::File(tree.path_to(Target::File(list)))),
            };
        (layout.kpt_shape, layout.flip_idx, layout.polygons) =
            (config.keypoints, config.mirror.clone(), config.has_polygons);
        Ok(self.declared_splits(id, &config))
    }

    /// The declared splits, unless there are none or the user has pointed elsewhere.
    fn declared_splits(&self, file: FileId, config: &Config) -> Option<Splits> {
        let (tree, paths) =
            (self.tree, Vec::from_iter(config.splits.iter().flat_map(|(_, paths)| paths)));
        let found: Vec<_> = paths.iter().map(|path| locate(tree, file, config, path)).collect();
        let shows_splits = paths.iter().all(|path| *path == paths[0]) || self.is_divided();
        if paths.is_empty()
            || matches!(tree.given, Given::Split(_))
            || tree.given_images.is_some() && found.iter().all(Result::is_err) && shows_splits
        {
            return None;
        }
        // Roboflow's downloader gives `train` and `val` a folder before them, and leaves `../test`.
        let prefixes = paths.iter().zip(&found).filter_map(|(path, own)| {
            own.as_ref().ok().filter(|own| !own.1.is_empty() || !path.starts_with("../"))
        });
        let has_moved_as_one =
            prefixes.map(|(_, prefix)| prefix).collect::<HashSet<_>>().len() <= 1;
        let mut targets = paths.iter().zip(found).map(|(path, found)| match found {
            Ok((target, prefix)) if has_moved_as_one || prefix.is_empty() => Ok(target),
            Ok(_) => Err((*path).clone()),
            Err(path) => Err(path),
        });
        let split = |(name, paths): &(String, Vec<String>)| {
            (name.clone(), self.declared_split(targets.by_ref().take(paths.len()).collect()))
        };
        Some(config.splits.iter().map(split).collect())
    }

    /// A path that was not found stays as it is, so that opening its split names it.
    fn declared_split(&self, targets: Vec<Result<Target, String>>) -> Split {
        let tree = self.tree;
        let pairs = |outer: FolderId| {
            let is_photos = |folder| {
                tree.kind_at(folder) != Some(name::Kind::Labels)
                    || tree.kind_at(folder) == tree.kind_at(outer)
            };
            let photos = self.photo_folders.iter().filter(move |&&folder| is_photos(folder));
            let all = photos
                .map(|&folder| FolderPair {
                    images: Some(folder),
                    labels: None,
                    is_labelled: false,
                })
                .chain(self.pairs.iter().copied());
            all.filter(move |pair| pair.images.is_some_and(|images| tree.is_within(images, outer)))
                .collect::<Vec<_>>()
        };
        let (mut paths, mut all) = (Vec::new(), Vec::new());
        for target in &targets {
            match target {
                Ok(Target::Folder(folder)) if !pairs(*folder).is_empty() => {
                    paths.extend(self.split_of(&pairs(*folder)).images.0);
                    all.extend(pairs(*folder));
                }
                Ok(target) => paths.push(tree.path_to(*target)),
                Err(path) => paths.push(path.clone()),
            }
        }
        match targets.iter().any(|target| matches!(target, Ok(Target::File(_)))) {
            true => Split { list: Some(Paths(paths)), ..self.for_lists(None) },
            false => Split { images: Paths(paths), ..self.split_of(&all) },
        }
    }
}

/// What a declared path leads to, and the prefix that was stripped from it. The error is the
/// path for a message to name.
fn locate(
    tree: &Tree,
    file: FileId,
    config: &Config,
    written: &str,
) -> Result<(Target, Vec<String>), String> {
    let is_replaced = |target: &Target| matches!((*target, tree.given_images), (Target::Folder(own), Some(images)) if !tree.is_within(own, images));
    let base = base(
        &tree.store,
        config,
        &tree.listing.path(file),
        matches!(tree.given, Given::Description(_)),
    );
    let mut missing = written.to_owned();
    if let Some(path) = literal(&tree.store, &base, written) {
        match (tree.at(&path), tree.given_images) {
            (Some(target), _) if !is_replaced(&target) => return Ok((target, Vec::new())),
            (_, Some(images)) => {
                missing =
                    text_of(&tree.folders[images].real.join(Written::of(written).parts.join("/")))
                        .into()
            }
            (_, None) if base == tree.folders[tree.home].path => return Err(missing),
            (_, None) => return Err(text_of(&tree.store.real(&path).unwrap_or(path)).into()),
        }
    }
    let own = Written::of(written);
    let before = config
        .path
        .as_deref()
        .filter(|_| !own.is_foreign)
        .map_or(Vec::new(), |path| Written::of(path).parts);
    let parts = [&before[..], &own.parts].concat();
    // Without its split's folder, `valid/images` would match the `images` of another split.
    let split = own
        .parts
        .iter()
        .rposition(|part| Role::named(part).is_some())
        .filter(|split| split + 3 >= own.parts.len());
    let last = before.len() + split.unwrap_or(own.parts.len().saturating_sub(1));
    let starts = [tree.given_images, Some(tree.folder_of(file)), Some(tree.home), Some(0)];
    let without_prefix = |first: usize| {
        let mut targets =
            starts.into_iter().flatten().filter_map(|start| descend(tree, start, &parts[first..]));
        let prefix = parts[before.len().min(first)..first].iter().map(|part| fold(part));
        Some((targets.find(|target| !is_replaced(target))?, prefix.collect()))
    };
    (0..=last).take(limits::NESTING).find_map(without_prefix).ok_or(missing)
}

/// What `parts` lead to from `folder`, in any letter case if there is no choice.
fn descend(tree: &Tree, folder: FolderId, parts: &[&str]) -> Option<Target> {
    let [first, rest @ ..] = parts else { return Some(Target::Folder(folder)) };
    let folders =
        tree.folders[folder].children.iter().map(|&id| (tree.folder_name(id), Target::Folder(id)));
    let files = tree.folders[folder].files.clone().map(|id| (tree.name(id), Target::File(id)));
    match tree
        .descend(folder, first)
        .or_else(|| Some(folders.chain(files).find(|(name, _)| fold(name) == fold(first))?.1))?
    {
        Target::Folder(inner) => descend(tree, inner, rest),
        file => rest.is_empty().then_some(file),
    }
}
