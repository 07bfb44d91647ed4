//! Which folders of labels go with which folders of images, and the splits that folders show.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use indexmap::IndexMap;

use super::choose::Labels;
use super::tree::{Given, Tree};
use super::{ALL, Claims, Classes, Layout, Paths, Split};
use crate::dataset::formats::{Documents, Format, LabelFile};
use crate::dataset::name::{Kind, Name};
use crate::dataset::pair::{Miss, Scope};
use crate::dataset::{OpenOptions, classes};
use crate::fault::DatasetError;
use crate::store::{FileId, FolderId, Target, text_of};

pub(super) type Splits = IndexMap<String, Split>;
pub(super) type Folders = BTreeSet<FolderId>;

/// A folder of images, and a folder of label files that labels some of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FolderPair {
    pub images: Option<FolderId>,
    /// Documents have none.
    pub labels: Option<FolderId>,
    pub is_labelled: bool,
}

/// Finds the layout of one format's labels.
pub(super) struct Detector<'a> {
    pub tree: &'a Tree,
    pub labels: &'a Labels,
    pub options: &'a OpenOptions,
    pub documents: &'a mut Documents,
    /// By file.
    pub is_photo: Vec<bool>,
    pub photo_folders: Folders,
    /// All that have files with the extension of the labels.
    label_folders: Folders,
    pub pairs: BTreeSet<FolderPair>,
}

impl<'a> Detector<'a> {
    pub fn new(
        tree: &'a Tree,
        labels: &'a Labels,
        options: &'a OpenOptions,
        documents: &'a mut Documents,
    ) -> Self {
        let mut is_photo: Vec<_> =
            tree.files().map(|file| tree.is_image(file) && tree.may_be_image(file)).collect();
        labels.files.iter().for_each(|&file| is_photo[file] = false);
        let folders = |has: &dyn Fn(FileId) -> bool| {
            (0..tree.folders.len()).filter(|&id| tree.folders[id].files.clone().any(has)).collect()
        };
        let (photo_folders, mut label_folders): (Folders, Folders) = (
            folders(&|file| is_photo[file]),
            labels.files.iter().map(|&file| tree.folder_of(file)).collect(),
        );
        if labels.format == Format::Masks {
            label_folders.extend(folders(&|file| tree.has_extension(file, "png")));
        } else if labels.format == Format::Voc {
            label_folders.extend(folders(&|file| tree.has_extension(file, "xml")));
        }
        Self {
            tree,
            labels,
            options,
            documents,
            is_photo,
            photo_folders,
            label_folders,
            pairs: BTreeSet::new(),
        }
    }

    pub fn layout(mut self) -> Result<Layout, DatasetError> {
        let mut layout = self.detect()?;
        // Any other list also says what the labels' own numbers, colours or codes mean.
        let is_replaced = layout.classes.is_none()
            || matches!(layout.format, Format::Voc | Format::Labelme | Format::Cvat);
        if let Some(names) = self
            .options
            .classes
            .as_deref()
            .filter(|_| is_replaced && layout.format != Format::Unlabelled)
        {
            layout.classes = Some(Classes::Names(classes::checked(names)?.into()));
        }
        // `val.zip` is a split, as the folder that it unpacks to is.
        let root = &self.tree.folders[0].path;
        let stem = text_of(root.file_stem().unwrap_or_default());
        if self.tree.store.archive_around(root) == Some(root)
            && Name::of(&stem).bare_role().is_some()
            && layout.splits.len() == 1
        {
            layout.splits = layout
                .splits
                .into_iter()
                .map(|(name, split)| (if name == ALL { stem.to_string() } else { name }, split))
                .collect();
        }
        Ok(layout)
    }

    fn detect(&mut self) -> Result<Layout, DatasetError> {
        let mut layout = Layout {
            format: self.labels.format,
            suffix: self.labels.suffix.into(),
            ..Layout::default()
        };
        if layout.format.has_documents() {
            self.of_documents(&mut layout)?;
            return Ok(layout);
        }
        self.pair_label_files();
        let described =
            if layout.format == Format::Yolo { self.of_description(&mut layout)? } else { None };
        if layout.format != Format::Yolo {
            layout.classes = self.classes()?;
        }
        layout.splits = described.map_or_else(|| self.divide(&layout), Ok)?;
        self.add_the_rest(&mut layout.splits);
        Ok(layout)
    }

    /// Every image that the user has allowed.
    pub fn whole_scope(&self) -> Scope {
        let tree = self.tree;
        let other_roots =
            (1..tree.folders.len()).filter(|&folder| tree.folders[folder].parent.is_none());
        let roots = tree
            .given_images
            .map_or_else(|| other_roots.chain([tree.home]).collect(), |images| vec![images]);
        Scope::new(tree, roots.into_iter().map(Target::Folder))
    }

    fn pair_label_files(&mut self) {
        let (tree, format, scope) = (self.tree, self.labels.format, self.whole_scope());
        let (mut claims, files) = (Claims::new(tree), &self.labels.files);
        for files in files.chunk_by(|&a, &b| tree.folder_of(a) == tree.folder_of(b)) {
            claims.start_folder(tree.folder_of(files[0]), tree.home, false, &scope);
            files.iter().for_each(|&file| claims.add_label_file(file, self.labels.suffix, ""));
        }
        let (mut unpaired, is_divided) =
            (BTreeMap::new(), tree.positions.iter().any(|own| own.split.is_some()));
        let found = claims.pair(&self.is_photo, |_| true);
        let labelled: HashSet<_> = found.iter().flatten().collect();
        for (&file, &found) in files.iter().zip(&found) {
            let images = match found {
                Ok(image) | Err(Miss::Disputed(image, _)) => [Some(image), None],
                // A leftover that fits several images, of which one has labels of its own.
                Err(Miss::Several(first, second))
                    if labelled.contains(&first) || labelled.contains(&second) =>
                {
                    [None; 2]
                }
                Err(Miss::Several(first, second)) => [Some(first), Some(second)],
                Err(_)
                    if format == Format::Labelme
                        && is_divided
                        && !tree.has_image_named_like(file) =>
                {
                    [
                        tree.declared_image(
                            file,
                            &LabelFile::read(format, &tree.file(file), Default::default())
                                .image_path,
                        ),
                        None,
                    ]
                }
                Err(_) => [None; 2],
            };
            let labels = Some(tree.folder_of(file));
            self.pairs.extend(images.iter().flatten().map(|&image| FolderPair {
                images: Some(tree.folder_of(image)),
                labels,
                is_labelled: true,
            }));
            if images[0].is_none() && !format.has_optional_labels() {
                *unpaired.entry(tree.folder_of(file)).or_insert(true) &=
                    tree.has_image_named_like(file);
            }
        }
        let paired: HashSet<_> = self.pairs.iter().filter_map(|pair| pair.labels).collect();
        for (folder, has_namesakes) in unpaired {
            // A whole folder of labels whose images have others is a spare copy.
            let is_spare =
                has_namesakes && !paired.is_empty() && tree.positions[folder].split.is_none();
            if !paired.contains(&folder) && !is_spare {
                self.pairs.insert(FolderPair {
                    images: None,
                    labels: Some(folder),
                    is_labelled: true,
                });
            }
        }
        self.add_other_photos();
    }

    /// Adds the usual folders of photos that no label has reached.
    pub fn add_other_photos(&mut self) {
        let tree = self.tree;
        let paired_folders: HashSet<_> = self.pairs.iter().filter_map(|pair| pair.images).collect();
        let is_divided = self.is_divided();
        for &folder in self.photo_folders.iter().filter(|folder| !paired_folders.contains(folder)) {
            let position = &tree.positions[folder];
            let is_usual = position.is_in_layout
                && tree.kind_at(folder) != Some(Kind::Labels)
                && (is_divided || position.split.is_none());
            let is_all = self.labels.format == Format::Unlabelled;
            self.pairs.extend((is_usual || is_all).then_some(FolderPair {
                images: Some(folder),
                labels: None,
                is_labelled: is_all,
            }));
        }
    }

    fn split_folder(&self, pair: &FolderPair) -> Option<FolderId> {
        [pair.images, pair.labels]
            .into_iter()
            .flatten()
            .find_map(|folder| self.tree.positions[folder].split)
    }

    /// Whether any labelled photo lies in the folder of a split.
    pub fn is_divided(&self) -> bool {
        self.pairs.iter().any(|pair| pair.is_labelled && self.split_folder(pair).is_some())
    }

    /// The splits that lists declare, and those that folders show.
    pub fn divide(&self, layout: &Layout) -> Result<Splits, DatasetError> {
        let is_part = matches!(self.tree.given, Given::Split(_));
        let mut splits = if is_part || layout.format == Format::Unlabelled {
            Splits::new()
        } else {
            self.of_lists()
        };
        let listed: Vec<_> = splits
            .iter()
            .filter(|(_, split)| !split.on_request)
            .map(|(name, _)| Name::of(name).role)
            .collect();
        let by_folders = self.of_folders();
        if listed.is_empty() && !is_part && self.options.split.is_none() {
            self.refuse_lone_split(layout, &by_folders)?;
        }
        for (name, split) in by_folders {
            // A list may divide the folder of its role, so that folder is no split beside it.
            let is_unlisted = Name::of(&name)
                .role
                .is_some_and(|role| !listed.iter().flatten().any(|other| other.meets(role)));
            if listed.is_empty() || is_unlisted {
                splits.entry(name).or_insert(split);
            }
        }
        Ok(splits)
    }

    /// One folder that is named like a split may as well be that of a class, such as `train`.
    fn refuse_lone_split(&self, layout: &Layout, splits: &Splits) -> Result<(), DatasetError> {
        let labelled = || self.pairs.iter().filter(|pair| pair.is_labelled);
        let roles: HashSet<_> = labelled()
            .filter_map(|pair| Some(self.tree.names[self.split_folder(pair)?].role))
            .collect();
        let outside =
            labelled().find(|pair| self.split_folder(pair).is_none()).and_then(|pair| pair.images);
        let (1, Some(outside), false) = (roles.len(), outside, splits.contains_key(ALL)) else {
            return Ok(());
        };
        let lone = labelled().find_map(|pair| self.split_folder(pair)).unwrap_or_default();
        let [lone, outside] =
            [lone, outside].map(|folder| self.tree.folders[folder].path.display());
        let message = format!(
            "{lone} is named like a split, but {outside} has labelled photos too: choose with --split, where `all` takes every image"
        );
        let whole = Splits::from([(ALL.into(), self.split_of(&self.pairs))]);
        Err(self.tree.ambiguous(
            message,
            [whole, splits.clone()].map(|splits| Layout { splits, ..layout.clone() }),
        ))
    }

    /// A split for each folder that is named like one, or else one of all the dataset's own folders.
    fn of_folders(&self) -> Splits {
        let (tree, own) = (self.tree, self.without_copies());
        let split_folders =
            || own.iter().filter(|pair| pair.is_labelled).map(|pair| self.split_folder(pair));
        let is_whole = match self.labels.format {
            Format::Unlabelled => own.is_empty() || split_folders().any(|split| split.is_none()),
            _ => split_folders().all(|split| split.is_none()),
        };
        if is_whole {
            return Splits::from([(ALL.into(), self.split_of(&own))]);
        }
        // By role and the rest of the name, so that `labels/val` is of `images/valid`.
        let (mut splits, mut others) =
            (BTreeMap::<_, (_, Vec<_>)>::new(), BTreeMap::<_, Vec<_>>::new());
        for pair in own {
            let mut places = [pair.images, pair.labels]
                .into_iter()
                .flatten()
                .map(|folder| &tree.images.places[folder]);
            if let Some(folder) = self.split_folder(&pair) {
                let Name { role, rest, .. } = &tree.names[folder];
                splits
                    .entry((role.map(|role| role as u8), rest))
                    .or_insert((folder, Vec::new()))
                    .1
                    .push(pair);
            } else if let Some(name) =
                places.find_map(|place| place.folders.last()).filter(|_| pair.is_labelled)
            {
                others.entry(name).or_default().push(pair);
            }
        }
        let split = |(folder, pairs): (_, Vec<FolderPair>)| {
            // Where only the labels are divided, an image with none is in no split.
            let has_shared_images = pairs
                .iter()
                .filter_map(|pair| pair.images)
                .any(|images| tree.positions[images].split.is_none());
            let labelled_only = has_shared_images && self.labels.format.has_optional_labels();
            (tree.folder_name(folder).into(), Split { labelled_only, ..self.split_of(&pairs) })
        };
        let other = |(name, pairs): (&String, Vec<_>)| {
            (name.clone(), Split { on_request: true, ..self.split_of(&pairs) })
        };
        splits.into_values().map(split).chain(others.into_iter().map(other)).collect()
    }

    /// Leaves out what lies beside a dataset that has the usual folders: another dataset, such as
    /// a backup, and the originals of its images.
    fn without_copies(&self) -> Vec<FolderPair> {
        let tree = self.tree;
        let in_layout: HashSet<_> = self
            .pairs
            .iter()
            .filter(|pair| pair.is_labelled)
            .filter_map(|pair| pair.images)
            .filter(|&images| tree.positions[images].is_in_layout)
            .collect();
        let has_original = |file| {
            self.is_photo[file]
                && tree
                    .images_named_like(file)
                    .any(|other| in_layout.contains(&tree.folder_of(other)))
        };
        let is_copy = |folder: FolderId| {
            let mut photos = tree.folders[folder].files.clone().filter(|&file| self.is_photo[file]);
            !tree.positions[folder].is_in_layout
                && (tree.positions[folder].top.is_some() || photos.all(has_original))
        };
        // Where one file names the images, it has chosen them.
        let keeps_all = in_layout.is_empty()
            || self.labels.format.has_documents()
            || self.labels.format == Format::Unlabelled;
        self.pairs
            .iter()
            .copied()
            .filter(|pair| keeps_all || !pair.images.is_some_and(is_copy))
            .collect()
    }

    /// Adds `all`, unless it is just the other splits together.
    pub fn add_the_rest(&self, splits: &mut Splits) {
        let tree = self.tree;
        let scope = |paths: fn(&Split) -> Option<&Paths>| {
            let paths = splits.values().filter_map(paths).flat_map(|paths| &paths.0);
            Scope::new(tree, paths.filter_map(|path| tree.target(path).ok()))
        };
        let (images, labels) =
            (scope(|split| Some(&split.images)), scope(|split| split.labels.as_ref()));
        let to_choose_from = scope(|split| split.list.as_ref().map(|_| &split.images));
        let is_in = |scope: &Scope, folder: FolderId| scope.holds(tree.folders[folder].files.start);
        let paired_folders: HashSet<_> = self.pairs.iter().filter_map(|pair| pair.images).collect();
        let differs = |folder: &FolderId| {
            self.labels.format.has_optional_labels()
                && if paired_folders.contains(folder) {
                    !is_in(&images, *folder)
                } else {
                    is_in(&to_choose_from, *folder)
                }
        };
        let is_left_out = |pair: &FolderPair| {
            pair.is_labelled
                && (pair.labels.is_some_and(|own| !is_in(&labels, own))
                    || pair.images.is_some_and(|own| !is_in(&images, own)))
        };
        if self.photo_folders.iter().any(differs) || self.pairs.iter().any(is_left_out) {
            splits
                .entry(ALL.into())
                .or_insert(Split { on_request: true, ..self.split_of(&self.pairs) });
        }
    }

    pub fn split_of<'b>(&self, pairs: impl IntoIterator<Item = &'b FolderPair> + Copy) -> Split {
        let images = self.tree.paths_of(
            &pairs.into_iter().filter_map(|pair| pair.images).collect(),
            &self.photo_folders,
        );
        let labels = match self.labels.format {
            Format::Unlabelled => None,
            format if format.has_documents() => Some(self.tree.paths_to(&self.labels.files)),
            _ => Some(self.tree.paths_of(
                &pairs.into_iter().filter_map(|pair| pair.labels).collect(),
                &self.label_folders,
            )),
        };
        Split { images, labels, ..Split::default() }
    }
}
