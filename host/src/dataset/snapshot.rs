//! The files that a dataset was opened from, and reading more of its labels from those alone.
//!
//! Polygons, keypoints and masks are read only when they are asked for. Files that have been added
//! by then are not seen, and a label file that has changed is a fault.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::formats::{Documents, Format};
use super::layout::{self, Found};
use super::parsed::ParsedDataset;
use super::purpose::{Purpose, Serves};
use super::roidb::{Roidb, Skeleton, Target, Task};
use super::select::Selection;
use super::{Dataset, OpenOptions, join};
use crate::fault::DatasetError;
use crate::store::{File, has_extension, limits, on_threads};

/// What to read of a dataset's labels. Each is as in [`OpenOptions`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Labels {
    /// Boxes or masks.
    pub task: Option<Task>,
    /// What each object must have besides its box.
    pub targets: Vec<Target>,
    /// Whether to read any other outlines and keypoints too.
    pub details: bool,
}

/// The paths that were opened together.
pub(super) struct Snapshot {
    pub datasets: Vec<Found>,
    pub options: OpenOptions,
    /// The length and time of each file of keypoints, which is not read at first.
    pub stamps: Vec<(PathBuf, Option<[u64; 2]>)>,
    /// The latest other labels, which the next subset is likely to want too.
    latest: Mutex<Option<(Labels, Dataset)>>,
}

/// What some of a roidb's records were read from.
#[derive(Clone)]
pub(super) enum Part {
    Files {
        snapshot: Arc<Snapshot>,
        purpose: Purpose,
        /// Whether the roidb has all the images for that purpose.
        is_whole: bool,
        /// What [`Roidb::map_classes`] has made of each name.
        renames: Vec<(String, Option<String>)>,
    },
    Memory {
        skeleton: Option<Skeleton>,
        skip_bad: bool,
    },
}

impl std::fmt::Debug for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.snapshot().is_some() { "Files" } else { "Memory" })
    }
}

impl Snapshot {
    pub fn new(
        datasets: Vec<Found>,
        options: OpenOptions,
        stamps: Vec<(PathBuf, Option<[u64; 2]>)>,
    ) -> Arc<Self> {
        Arc::new(Self { datasets, options, stamps, latest: Mutex::default() })
    }

    /// Notes the state of the files that will be read only on demand.
    fn take(datasets: Vec<Found>, options: OpenOptions) -> Arc<Self> {
        for Found { tree, layout, source, .. } in &datasets {
            // The lists of the masks are small, and reading a file notes its content.
            let lists = layout
                .segmentation
                .iter()
                .flat_map(|masks| masks.splits.values())
                .flat_map(|split| &split.list);
            let files = lists
                .flat_map(|paths| &paths.0)
                .filter_map(|path| tree.resolve_file("", path, source).ok());
            files.for_each(|file| drop(tree.file(file).bytes(limits::LIST_BYTES)));
        }
        let keypoints = |Found { tree, layout, source, .. }: &Found| {
            let paths = layout
                .splits
                .values()
                .flat_map(|split| &split.keypoints)
                .flat_map(|paths| &paths.0);
            let files = paths
                .filter_map(|path| tree.resolve_file("", path, source).ok())
                .map(|file| tree.image(file));
            files
                .filter_map(|(path, blob)| Some((blob.disk_file(&path)?.into(), blob.stamp(&path))))
                .collect::<Vec<_>>()
        };
        let stamps = datasets.iter().flat_map(keypoints).collect();
        Self::new(datasets, options, stamps)
    }

    /// Finds the layouts, and gives the documents that this had to parse.
    pub fn find(
        paths: &[impl AsRef<Path>],
        options: &OpenOptions,
    ) -> Result<(Arc<Self>, Vec<Documents>), DatasetError> {
        let find = |path: PathBuf| {
            let mut documents = Documents::new(options.wanted());
            layout::find(&path, options, &mut documents, false).map(|found| (found, documents))
        };
        let (datasets, documents) = paths
            .iter()
            .flat_map(|path| join::paths(path.as_ref()))
            .map(find)
            .collect::<Result<_, _>>()?;
        Ok((Self::take(datasets, options.clone()), documents))
    }

    pub fn open(
        paths: &[impl AsRef<Path>],
        options: &OpenOptions,
    ) -> Result<(Arc<Self>, Vec<ParsedDataset>), DatasetError> {
        let (snapshot, documents) = Self::find(paths, options)?;
        snapshot.read(options, documents).map(|sources| (snapshot, sources))
    }

    pub fn read(
        &self,
        options: &OpenOptions,
        parsed: Vec<Documents>,
    ) -> Result<Vec<ParsedDataset>, DatasetError> {
        let documents =
            parsed.into_iter().chain(std::iter::repeat_with(|| Documents::new(options.wanted())));
        let mut sources = self
            .datasets
            .iter()
            .zip(documents)
            .map(|(found, own)| ParsedDataset::read(found, options, own))
            .collect::<Result<Vec<_>, _>>()?;
        sources.iter_mut().zip(0..).for_each(|(source, position)| source.position = position);
        Ok(sources)
    }

    /// The images for `purpose`. With `is_last`, their entries are moved out of `sources`.
    pub fn load(
        self: &Arc<Self>,
        sources: &mut [ParsedDataset],
        options: &OpenOptions,
        purpose: Purpose,
        is_last: bool,
    ) -> Result<Roidb, DatasetError> {
        let roidb =
            Selection::new(sources, options, purpose)?.load(sources, options.skip_bad, is_last)?;
        Ok(Roidb {
            parts: vec![Part::Files {
                snapshot: self.clone(),
                purpose,
                is_whole: true,
                renames: Vec::new(),
            }],
            ..roidb
        })
    }

    pub fn load_both(
        self: &Arc<Self>,
        sources: &mut [ParsedDataset],
        options: &OpenOptions,
    ) -> Result<Dataset, DatasetError> {
        let train = Selection::new(sources, options, Purpose::Train).ok();
        let main = if train.as_ref().is_some_and(|train| train.lack().is_some()) {
            Purpose::Eval
        } else {
            Purpose::Train
        };
        let is_undivided = train.is_some_and(|train| !matches!(train.serves, Serves::Only(_)));
        let eval = (!is_undivided)
            .then(|| self.load(sources, options, Purpose::Eval, false).map(Arc::new));
        let train = self.load(sources, options, Purpose::Train, true).map(Arc::new);
        Dataset::new(train.clone(), eval.unwrap_or(train), main)
    }

    /// The same files, read for `labels`.
    pub fn reread(self: &Arc<Self>, labels: &Labels) -> Result<Dataset, DatasetError> {
        let latest = || self.latest.lock().expect("nothing panics under this lock");
        if let Some((_, dataset)) = latest().clone().filter(|(own, _)| own == labels) {
            return Ok(dataset);
        }
        let has_changed =
            |(path, stamp): &&(PathBuf, _)| File::on_disk(path).blob.stamp(path) != *stamp;
        self.stamps
            .iter()
            .filter(|_| labels.targets.contains(&Target::Keypoints))
            .find(has_changed)
            .map_or(Ok(()), |(path, _)| Err(File::changed(path)))?;
        let Labels { task, targets, details } = labels.clone();
        let options = OpenOptions {
            task: task.or(self.options.task),
            targets,
            details,
            ..self.options.clone()
        };
        let dataset = on_threads(options.threads, || {
            self.load_both(&mut self.read(&options, Vec::new())?, &options)
        })?;
        // What is kept here must not keep the snapshot alive.
        let dataset = dataset.map(|roidb| Ok(Roidb { parts: Vec::new(), ..roidb.clone() }))?;
        *latest() = Some((labels.clone(), dataset.clone()));
        Ok(dataset)
    }

    /// Whether `labels` are in other files than the boxes, which may have other images and classes.
    pub fn has_other_files(&self, labels: &Labels, task: Task) -> bool {
        labels.task.is_some_and(|own| own != task)
            && self.datasets.iter().any(|found| found.layout.format != Format::Unlabelled)
            || labels.targets.contains(&Target::Keypoints) && !self.stamps.is_empty()
    }
}

impl Part {
    pub fn in_memory(skeleton: Option<Skeleton>, skip_bad: bool) -> Self {
        Self::Memory { skeleton, skip_bad }
    }

    pub fn snapshot(&self) -> Option<&Arc<Snapshot>> {
        if let Self::Files { snapshot, .. } = self { Some(snapshot) } else { None }
    }

    /// The part of a roidb that has only some of its images.
    pub fn cut(&self) -> Self {
        let mut part = self.clone();
        if let Self::Files { is_whole, .. } = &mut part {
            *is_whole = false;
        }
        part
    }

    pub fn renamed(&self, changes: &[(&str, Option<&str>)]) -> Self {
        let mut part = self.clone();
        if let Self::Files { renames, .. } = &mut part {
            let change = |name: &str| {
                changes.iter().rfind(|(old, _)| *old == name).map(|(_, new)| new.map(String::from))
            };
            let new: Vec<_> = changes
                .iter()
                .filter(|(old, _)| renames.iter().all(|(own, _)| own != old))
                .map(|(old, new)| ((*old).into(), new.map(String::from)))
                .collect();
            renames
                .iter_mut()
                .for_each(|(_, now)| *now = now.as_deref().and_then(change).unwrap_or(now.clone()));
            renames.extend(new);
        }
        part
    }

    /// The files on disk that its labels were read from.
    pub fn label_files(&self) -> impl Iterator<Item = PathBuf> {
        let trees = self
            .snapshot()
            .into_iter()
            .flat_map(|snapshot| &snapshot.datasets)
            .map(|found| &found.tree);
        trees
            .flat_map(|tree| tree.read_files().map(|file| tree.image(file)))
            .filter_map(|(path, blob)| Some(blob.disk_file(&path)?.into()))
    }
}

impl Roidb {
    /// The COCO files that it was read from, and of which it still has every image and object.
    pub(super) fn whole_coco_files(&self) -> Vec<PathBuf> {
        let is_whole = |part: &&Part| {
            let Part::Files { snapshot, is_whole: true, renames, .. } = part else { return false };
            let is_one_file = |Found { layout, .. }: &Found| {
                layout.format == Format::Coco && layout.splits.len() == 1
            };
            snapshot.datasets.iter().all(is_one_file)
                && self.skipped.is_empty()
                && renames.iter().all(|(_, new)| new.is_some())
        };
        self.parts
            .iter()
            .filter(is_whole)
            .flat_map(Part::label_files)
            .filter(|file| has_extension(file, "json"))
            .collect()
    }
}
