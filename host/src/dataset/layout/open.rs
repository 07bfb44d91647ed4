//! From the path that the user gave to the dataset that they mean, and its layout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::choose::{Labels, choose, find_labels, holds_image, is_candidate};
use super::classes::is_class_file;
use super::folders::Detector;
use super::text::FILE_NAME;
use super::tree::{Given, Tree};
use super::{Classes, Layout, description};
use crate::dataset::OpenOptions;
use crate::dataset::formats::yolo::is_config;
use crate::dataset::formats::{Documents, Format, cvat};
use crate::dataset::name::{Kind, Name, split_extension};
use crate::dataset::roidb::Task;
use crate::dataset::syntax::text::read_filled;
use crate::fault::{DatasetError, Fault, FaultKind, quoted, some_of};
use crate::store::{
    self, FileId, FolderId, Listing, Store, Target, around, has_extension, text_of,
};

/// A dataset's files, and how they belong together.
pub struct Found {
    pub tree: Tree,
    pub layout: Layout,
    /// The file that declares the splits, or else the dataset's path.
    pub source: PathBuf,
    /// The split that the path picks out.
    pub split: Option<String>,
    /// Files outside the layout that need no mention, such as labels that `--format` rules out.
    pub understood: Vec<FileId>,
}

/// Finds the dataset at `path`. With `is_printing`, an empty layout file is taken for the one that
/// the shell has made for the output.
pub fn find(
    path: &Path,
    options: &OpenOptions,
    documents: &mut Documents,
    is_printing: bool,
) -> Result<Found, DatasetError> {
    let known = Format::ALL.map(Format::name);
    if let Some(name) = options.format.as_deref().filter(|name| !known.contains(name)) {
        return Err(DatasetError::Usage(format!(
            "{} is not a format: choose from {}",
            quoted(name),
            known.join(", ")
        )));
    }
    let mut finder = Finder { store: Arc::default(), path, options, documents, is_printing };
    finder.store.mount(path)?;
    match finder.store.kind(path).map_err(|error| Fault::unreadable(path, error))? {
        store::Kind::Folder => finder.by_folder(),
        store::Kind::File if has_extension(path, "toml") => finder.by_layout(path, true),
        store::Kind::File => finder.by_file(),
    }
}

struct Finder<'a> {
    store: Arc<Store>,
    path: &'a Path,
    options: &'a OpenOptions,
    documents: &'a mut Documents,
    is_printing: bool,
}

impl Finder<'_> {
    fn by_folder(&mut self) -> Result<Found, DatasetError> {
        if let Some(found) = self.by_layout_above()? {
            return Ok(found);
        }
        let mut tree = self.tree(self.list(self.path, |_, _| true)?, Given::Root)?;
        let is_around_all = |&folder: &FolderId| {
            tree.files().all(|file| tree.holds(folder, file) || !tree.is_image(file))
        };
        let wrapped = tree
            .files()
            .filter(|&file| tree.name(file) == FILE_NAME)
            .map(|file| tree.folder_of(file))
            .find(is_around_all);
        if let Some(file) = wrapped.and_then(|folder| self.layout_in(&tree.folders[folder].path)) {
            return self.by_layout(&file, false);
        }
        let mut labels = find_labels(&tree);
        // The folder above may be anything, so where it leaves a choice, it is not the dataset.
        if self.options.format.as_deref() != Some(Format::Unlabelled.name())
            && let Some((whole, labels)) =
                self.as_split(&tree).unwrap_or_else(|| self.as_labels(&tree, &labels))
            && let Ok(found) = self.detect(whole, &labels)
        {
            return Ok(found);
        }
        let home = self.home(&mut tree, &labels)?;
        if home != tree.home {
            tree.set_home(home);
            labels = find_labels(&tree);
        }
        self.detect(tree, &labels)
    }

    fn list(&self, root: &Path, enters: impl Fn(&Path, usize) -> bool) -> Result<Listing, Fault> {
        let mut listing = Listing::new(self.store.clone());
        listing.add(root, enters).map(|_| listing)
    }

    fn tree(&self, mut listing: Listing, given: Given) -> Result<Tree, Fault> {
        let images = self.options.images.as_ref().map(|images| match listing.include(images)? {
            Target::Folder(folder) => Ok(folder),
            _ => {
                Err(Fault::new(FaultKind::Layout, images, "--images takes a folder or an archive"))
            }
        });
        let images = images.transpose()?;
        Ok(Tree::new(listing, self.path.into(), given, images, 0))
    }

    fn detect(&mut self, tree: Tree, all: &[Labels]) -> Result<Found, DatasetError> {
        let (layout, understood) = choose(&tree, all, self.options, self.documents)?;
        let description = all
            .iter()
            .filter(|own| own.format == layout.format)
            .flat_map(|own| &own.descriptions)
            .next();
        let source = description.map_or(self.path.into(), |&file| tree.listing.path(file));
        let split = if let Given::Split(folder) = tree.given {
            Some(tree.folder_name(folder).into())
        } else {
            None
        };
        Ok(Found { tree, layout, source, split, understood })
    }

    fn layout_in(&self, folder: &Path) -> Option<PathBuf> {
        let file = folder.join(FILE_NAME);
        let is_blank = || self.is_printing && self.store.file(&file).head(1).is_empty();
        (self.store.is(store::Kind::File, &file) && !is_blank()).then_some(file)
    }

    /// The layout in the folder or just above it, with the splits that the folder holds or is in.
    fn by_layout_above(&self) -> Result<Option<Found>, DatasetError> {
        let mut way =
            std::iter::successors(Some(self.path.to_owned()), |path| Some(around(path))).take(4);
        let Some(file) = way.find_map(|folder| self.layout_in(&folder)) else { return Ok(None) };
        let mut found = self.by_layout(&file, false)?;
        let Found { tree, layout, .. } = &mut found;
        let folder = tree.folder_at(self.path);
        if file.parent() == Some(self.path) || folder == Some(0) {
            return Ok(Some(found));
        }
        let is_here = |path: &String| {
            tree.target(path).is_ok_and(|own| {
                folder.is_some_and(|folder| tree.is_within(tree.folder_for(own), folder))
            })
        };
        let offered = layout.splits.values().filter(|split| !split.on_request).count();
        layout.splits.retain(|_, split| {
            !split.on_request
                && split
                    .labels
                    .iter()
                    .chain([&split.images])
                    .flat_map(|paths| &paths.0)
                    .any(is_here)
        });
        if let (Some(folder), [only], 2..) =
            (folder, &Vec::from_iter(layout.splits.keys())[..], offered)
        {
            // The other splits still count for the classes.
            let split = Some((*only).clone());
            let mut whole = self.by_layout(&file, false)?;
            (whole.split, whole.tree.given) = (split, Given::Split(folder));
            return Ok(Some(whole));
        }
        Ok((!layout.splits.is_empty()).then_some(found))
    }

    /// Only a layout that the user has named may lead out of its folder.
    fn by_layout(&self, file: &Path, is_given: bool) -> Result<Found, DatasetError> {
        let (store, malformed) =
            (&self.store, |message| Fault::new(FaultKind::Malformed, file, message));
        let (layout, start) = Layout::parse(&read_filled(&store.file(file))?).map_err(malformed)?;
        let formats = [Some(&layout), layout.segmentation.as_deref()].into_iter().flatten();
        if self.options.images.is_some()
            || self
                .options
                .format
                .as_ref()
                .is_some_and(|name| formats.clone().all(|own| own.format.name() != name))
        {
            return Err(DatasetError::Usage(format!(
                "{} gives the format and the images: change it, in place of --format and --images",
                file.display()
            )));
        }
        let folder = store.real(&around(file)).map_err(|error| Fault::unreadable(file, error))?;
        let is_below = |path: &str| {
            Path::new(path).components().all(|part| {
                matches!(part, std::path::Component::Normal(_) | std::path::Component::CurDir)
            })
        };
        let is_inside = |start: &Path, path: &str| {
            is_below(path)
                || store.real(&start.join(path)).is_ok_and(|real| real.starts_with(&folder))
        };
        if !is_given && !is_inside(&around(file), &start) {
            let message = format!(
                "path is {}, which is outside the dataset's folder: give this file as the dataset to follow it",
                quoted(&start)
            );
            return Err(Fault::new(FaultKind::Layout, file, message).into());
        }
        let root: PathBuf = around(file).join(&start).components().collect();
        let classes = formats.clone().filter_map(|own| {
            if let Some(Classes::File(path)) = &own.classes { Some(path) } else { None }
        });
        let splits = formats.flat_map(|own| own.splits.values());
        let paths = splits
            .flat_map(|own| {
                [Some(&own.images), own.labels.as_ref(), own.keypoints.as_ref(), own.list.as_ref()]
            })
            .flatten()
            .flat_map(|own| &own.0);
        let paths: BTreeSet<_> =
            paths.chain(classes).map(|path| path.strip_suffix("/*").unwrap_or(path)).collect();
        store.mount(&root)?;
        let is_deep = !is_given || paths.iter().any(|path| is_below(path));
        let mut listing = self.list(&root, |_, _| is_deep)?;
        for path in paths.into_iter().filter(|path| is_given || is_inside(&root, path)) {
            let whole = root.join(path);
            store.mount(&whole)?;
            let is_listed = listing.descend(0, path).is_some()
                && store.archive_around(&whole) == store.archive_around(&root);
            if !is_listed && store.kind(&whole).is_ok() {
                listing.include(&whole)?;
            }
        }
        let given = match listing.include(file)? {
            Target::File(file) if is_given => Given::Description(file),
            _ => Given::Root,
        };
        let layout = match layout.segmentation {
            Some(masks) if self.options.format.as_deref() == Some(masks.format.name()) => *masks,
            _ => layout,
        };
        Ok(Found {
            tree: self.tree(listing, given)?,
            layout,
            source: file.into(),
            split: None,
            understood: Vec::new(),
        })
    }

    fn by_file(&mut self) -> Result<Found, DatasetError> {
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

    fn name(&self, path: &Path) -> Name {
        let real = path.file_name().is_none().then(|| self.store.real(path).ok()).flatten();
        Name::of(&text_of(real.as_deref().unwrap_or(path).file_name().unwrap_or_default()))
    }

    /// The dataset around the folder, if that is named like a split. It has the class numbers.
    fn as_split(&self, own: &Tree) -> Option<Option<(Tree, Vec<Labels>)>> {
        let is_usual =
            |name: Name| name.is_plain() && (name.role.is_none() || name.bare_role().is_some());
        let way: Vec<_> =
            std::iter::successors(Some(self.path.to_owned()), |path| Some(around(path)))
                .take(4)
                .collect();
        let is_within = |folder: &&PathBuf| {
            self.store.archive_around(folder).is_none_or(|archive| archive != *folder)
        };
        let usual = way[..3]
            .iter()
            .take_while(is_within)
            .take_while(|folder| is_usual(self.name(folder)))
            .count();
        let split = way[..usual.min(2)]
            .iter()
            .position(|folder| self.name(folder).role.is_some())
            .filter(|_| !describes_itself(own))?;
        let up =
            split + 1 + usize::from(usual > split + 1 && self.name(&way[split + 1]).role.is_none());
        let (role, enters) = (self.name(&way[split]).role, |folder: &Path, depth| {
            depth > up - split || is_usual(self.name(folder))
        });
        let whole = || {
            let listing = self.list(&way[up], enters).ok()?;
            let given = Given::Split(listing.folder_at(&way[split])?);
            let tree = self.tree(listing, given).ok()?;
            let (all, is_in_split) = (find_labels(&tree), |file| {
                tree.split_at(tree.folder_of(file)).is_some_and(|split| split.role == role)
            });
            let is_of_split = |own: &Labels, file| {
                is_in_split(file)
                    || tree.images_named_like(file).any(is_in_split)
                    || own.format.has_documents() && Name::of(&tree.stem(file)).role == role
            };
            all.iter()
                .any(|own| own.all_files().any(|file| is_of_split(own, file)))
                .then_some((tree, all))
        };
        Some(whole())
    }

    /// The dataset around the folder, if that has only labels. It has the lists and the images.
    fn as_labels(&self, own: &Tree, all: &[Labels]) -> Option<(Tree, Vec<Labels>)> {
        let (root, name, has_given_images) =
            (&own.folders[0], &own.names[0], self.options.images.is_some());
        let is_for_labels = name.kind() == Some(Kind::Labels);
        // A name such as `photos_with_labels` is no reason to search the folder above.
        let is_for_masks = is_for_labels
            && all.iter().all(|own| own.format.task() != Task::Detection)
            && (name.is_plain() || has_given_images);
        let is_photo =
            |file| own.is_image(file) && !(is_for_masks && own.has_extension(file, "png"));
        let is_bare = !root.all_files.clone().any(is_photo)
            && !root.children.iter().any(|&child| own.is_for_a_kind(child));
        let has_its_images = || {
            all.iter().any(|labels| {
                labels.files.first().is_some_and(|&file| holds_image(own, labels.format, file))
            })
        };
        if !is_bare
            || !is_for_labels && (describes_itself(own) || !root.children.is_empty())
            || !has_given_images && has_its_images()
        {
            return None;
        }
        let above = around(self.path);
        if self.store.archive_around(self.path) == Some(self.path) {
            return None;
        }
        let has_images = has_given_images
            || self
                .store
                .list(&above)
                .ok()?
                .iter()
                .any(|item| Name::of(&text_of(&item.name)).kind() == Some(Kind::Images));
        let enters = |folder: &Path, depth| {
            depth > 1
                || !has_images
                || self.store.real(folder).is_ok_and(|real| real == root.real)
                || self.name(folder).kind() == Some(Kind::Images)
                || self.name(folder).role.is_some()
                || folder.file_name().is_some_and(|own| own.eq_ignore_ascii_case("splits"))
        };
        let listing = self.list(&above, enters).ok()?;
        let given = Given::Labels(listing.folder_at(self.path)?);
        let tree = self.tree(listing, given).ok()?;
        Some(find_labels(&tree)).filter(|all| !all.is_empty()).map(|all| (tree, all))
    }

    /// The folder of the one dataset that the tree holds, however deep an archive has wrapped it.
    fn home(&mut self, tree: &mut Tree, all: &[Labels]) -> Result<FolderId, DatasetError> {
        let is_split = tree.split_folders();
        let mut is_photo: Vec<_> = tree.files().map(|file| tree.is_image(file)).collect();
        all.iter().flat_map(|own| &own.files).for_each(|&file| is_photo[file] = false);
        let home_of = |folder| {
            let way: Vec<_> = tree.ancestors(folder).collect();
            let is_part = |&up: &FolderId| {
                up != 0 && (is_split[up] || tree.is_for_a_kind(up) || tree.year_of(up).is_some())
            };
            let above = way.iter().rposition(is_part).map_or(0, |part| part + 1);
            way[above..]
                .iter()
                .copied()
                .find(|&up| is_photo[tree.folders[up].all_files.clone()].contains(&true))
                .unwrap_or(0)
        };
        let files = all
            .iter()
            .filter(|own| own.is_allowed(self.options) && is_candidate(own, all, self.options))
            .flat_map(Labels::all_files);
        let folders: BTreeSet<_> =
            files.filter(|&file| tree.holds(0, file)).map(|file| tree.folder_of(file)).collect();
        let homes: BTreeSet<_> = folders.into_iter().map(home_of).collect();
        let Some(common) = tree.around_all(homes.iter().copied()) else { return Ok(0) };
        let declares = |file| {
            is_class_file(tree, file)
                || tree.has_extension(file, "txt")
                    && Name::of(&tree.stem(file)).bare_role().is_some()
        };
        if homes.contains(&common) || tree.folders[common].files.clone().any(declares) {
            return Ok(common);
        }
        let paths = some_of(homes.iter().map(|&home| tree.folders[home].path.display()));
        let message = format!(
            "{} holds several datasets: give one of {paths}, or join with +",
            self.path.display()
        );
        let layouts = [common].into_iter().chain(homes).take(3).filter_map(|home| {
            tree.set_home(home);
            Some(
                tree.print(&choose(tree, &find_labels(tree), self.options, self.documents).ok()?.0),
            )
        });
        Err(DatasetError::Ambiguous { message, layouts: layouts.collect() })
    }
}

fn describes_itself(tree: &Tree) -> bool {
    tree.folders[0].files.clone().any(|file| tree.has_extension(file, "yaml"))
        || tree.has_splits_of_its_own(0)
}
