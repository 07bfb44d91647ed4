//! From the path that the user gave to the dataset that they mean, and its layout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Layout;
use super::choose::{Labels, choose, find_labels, is_candidate};
use super::classes::is_class_file;
use super::text::FILE_NAME;
use super::tree::{Given, Tree};
use crate::dataset::OpenOptions;
use crate::dataset::formats::{Documents, Format};
use crate::dataset::name::Name;
use crate::fault::{DatasetError, Fault, FaultKind, quoted, some_of};
use crate::store::{self, FileId, FolderId, Listing, Store, Target, has_extension, text_of};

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

pub(super) struct Finder<'a> {
    pub store: Arc<Store>,
    pub path: &'a Path,
    pub options: &'a OpenOptions,
    pub documents: &'a mut Documents,
    pub is_printing: bool,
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
        // The path may be a part of a dataset. If the folder above is not clearly one, it is ignored.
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

    pub fn list(
        &self,
        root: &Path,
        enters: impl Fn(&Path, usize) -> bool,
    ) -> Result<Listing, Fault> {
        let mut listing = Listing::new(self.store.clone());
        listing.add(root, enters).map(|_| listing)
    }

    pub fn tree(&self, mut listing: Listing, given: Given) -> Result<Tree, Fault> {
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

    pub fn name(&self, path: &Path) -> Name {
        let real = path.file_name().is_none().then(|| self.store.real(path).ok()).flatten();
        Name::of(&text_of(real.as_deref().unwrap_or(path).file_name().unwrap_or_default()))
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
