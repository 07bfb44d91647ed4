//! Opens a dataset by a `detprep.toml`, in place of detection.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::open::{Finder, Found};
use super::text::FILE_NAME;
use super::tree::Given;
use super::{Classes, Layout, Split};
use crate::dataset::name::Name;
use crate::fault::{DatasetError, Fault, FaultKind, quoted};
use crate::store::limits;
use crate::store::{self, Target, around};

impl Finder<'_> {
    pub fn layout_in(&self, folder: &Path) -> Option<PathBuf> {
        let file = folder.join(FILE_NAME);
        let is_blank = || self.is_printing && self.store.file(&file).head(1).is_empty();
        (self.store.is(store::Kind::File, &file) && !is_blank()).then_some(file)
    }

    /// The layout in the folder, or one just above that has paths into the folder.
    pub fn by_layout_above(&self) -> Result<Option<Found>, DatasetError> {
        let folders = std::iter::successors(Some(self.path.to_owned()), |path| Some(around(path)));
        let mut files = folders
            .take(4)
            .enumerate()
            .filter_map(|(up, folder)| Some((up, self.layout_in(&folder)?)));
        let Some((up, file)) = files.next() else { return Ok(None) };
        let names = match self.splits_in_folder(&file) {
            _ if up == 0 => return self.by_layout(&file, false).map(Some),
            Some(names) if !names.is_empty() => names,
            // One that cannot be read may still be meant for a folder such as `val` or `labels`.
            None if self.name(self.path).is_plain() => Vec::new(),
            _ => return Ok(None),
        };
        let mut found = self.by_layout(&file, false)?;
        let role = [self.path.into(), around(self.path)]
            .iter()
            .find_map(|folder| self.name(folder).bare_role());
        let named: Vec<_> =
            names.iter().filter(|name| role.is_some() && Name::of(name).role == role).collect();
        let offered = found.layout.splits.values().filter(|split| !split.on_request).count();
        match (&named[..], &names[..]) {
            (&[only], _) => found.split = Some(only.clone()),
            (_, [only]) if offered > 1 => found.split = Some(only.clone()),
            _ => found.layout.splits.retain(|name, split| split.on_request || names.contains(name)),
        }
        if let (Some(_), Some(folder)) = (&found.split, found.tree.folder_at(self.path)) {
            found.tree.given = Given::Split(found.tree.positions[folder].split.unwrap_or(folder));
        }
        Ok(Some(found))
    }

    /// The splits of the layout in `file` that have images or labels in the user's folder.
    fn splits_in_folder(&self, file: &Path) -> Option<Vec<String>> {
        let (layout, start) =
            Layout::parse(&self.store.file(file).text(limits::LABEL_BYTES).ok()?).ok()?;
        let (root, folder) = (around(file).join(start), self.store.real(self.path).ok()?);
        let is_here = |path: &String| {
            self.store
                .real(&root.join(path.trim_end_matches('*')))
                .is_ok_and(|real| real.starts_with(&folder))
        };
        let has_paths_here = |split: &Split| {
            split.labels.iter().chain([&split.images]).flat_map(|paths| &paths.0).any(is_here)
        };
        Some(
            layout
                .splits
                .into_iter()
                .filter(|(_, split)| !split.on_request && has_paths_here(split))
                .map(|(name, _)| name)
                .collect(),
        )
    }

    /// Only a layout that the user has named may lead out of its folder.
    pub fn by_layout(&self, file: &Path, is_given: bool) -> Result<Found, DatasetError> {
        let (store, malformed) =
            (&self.store, |message| Fault::new(FaultKind::Malformed, file, message));
        let (layout, start) =
            Layout::parse(&store.file(file).text(limits::LABEL_BYTES)?).map_err(malformed)?;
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
}
