//! The files that a dataset was opened from, and reading more of its labels from those alone.
//!
//! Polygons, keypoints and masks are read only when they are asked for. Files that have been added
//! by then are not seen, and a label file that has changed is a fault.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::formats::{Documents, Format};
use super::layout::{self, Found};
use super::parsed::ParsedDataset;
use super::purpose::{Purpose, Serves};
use super::roidb::{Origin, Record, Roidb, Skeleton, Target, Task};
use super::select::Selection;
use super::{Dataset, OpenOptions, Records, join};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::store::{File, has_extension, on_threads};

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
    stamps: Vec<(PathBuf, Option<[u64; 2]>)>,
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
    pub fn new(datasets: Vec<Found>, options: OpenOptions) -> Arc<Self> {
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
        Arc::new(Self {
            stamps: datasets.iter().flat_map(keypoints).collect(),
            datasets,
            options,
            latest: Mutex::default(),
        })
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
        Ok((Self::new(datasets, options.clone()), documents))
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

    /// The images for `purpose`. With `is_last`, the sources are spent afterwards.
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
    fn reread(self: &Arc<Self>, labels: &Labels) -> Result<Dataset, DatasetError> {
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
    fn has_other_files(&self, labels: &Labels, task: Task) -> bool {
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

impl Dataset {
    /// The same dataset with other `labels`. Its records keep their ids and their order, unless the
    /// labels are in files of their own, as masks and COCO's official keypoints are.
    pub fn with_labels(&self, labels: &Labels) -> Result<Self, DatasetError> {
        let any = self.any()?;
        match &any.parts[..] {
            _ if labels.targets.is_empty()
                && !labels.details
                && labels.task.is_none_or(|task| task == any.task) =>
            {
                Ok(self.clone())
            }
            // Those files may have splits that the boxes lack.
            [part @ Part::Files { snapshot, is_whole: true, renames, .. }]
                if renames.is_empty() && snapshot.has_other_files(labels, any.task) =>
            {
                snapshot.reread(labels)?.map(|other| {
                    let is_shared = matches!(
                        (&other.serves, &any.serves),
                        (Serves::First(_), Serves::First(_))
                    );
                    Ok(Roidb {
                        serves: if is_shared { any } else { other }.serves.clone(),
                        parts: vec![part.clone()],
                        ..other.clone()
                    })
                })
            }
            _ => self.map(|roidb| roidb.with_labels(labels)),
        }
    }
}

impl Roidb {
    fn with_labels(&self, labels: &Labels) -> Result<Self, DatasetError> {
        let has_other_files =
            |part: &Part| part.snapshot().is_some_and(|own| own.has_other_files(labels, self.task));
        let mut by_part = vec![Vec::new(); self.parts.len()];
        self.records
            .iter()
            .enumerate()
            .for_each(|(at, record)| by_part[record.origin.part as usize].push(at));
        let mut parts = Vec::new();
        for (part, positions) in self.parts.iter().zip(&by_part) {
            parts.push(if has_other_files(part) {
                self.other_files(part, positions, labels)?
            } else {
                self.more_details(part, positions, labels)?
            });
        }
        let mut joined = if self.parts.iter().any(has_other_files) {
            Self::join(parts)?
        } else {
            self.merged(parts)?
        };
        if !self
            .parts
            .iter()
            .any(|part| has_other_files(part) && matches!(part, Part::Files { is_whole: true, .. }))
        {
            let order: HashMap<_, _> =
                self.records.iter().map(|record| &record.id).zip(0..).collect();
            joined.records.sort_by_cached_key(|record| order.get(&record.id).copied());
        }
        if joined.records.is_empty() {
            let message = format!(
                "no image of the split {} has the labels that the recipe needs",
                self.split
            );
            return Err(DatasetError::Data(
                [
                    vec![Fault::new(FaultKind::Layout, &self.records[0].path, message)],
                    joined.skipped,
                ]
                .concat(),
            ));
        }
        Ok(Self { serves: self.serves.clone(), ..joined })
    }

    /// `self` with the records and findings of `parts`, which have its classes.
    fn merged(&self, parts: Vec<Self>) -> Result<Self, DatasetError> {
        let mut merged =
            Self { parts: self.parts.clone(), skeleton: None, ..self.with_records(Vec::new()) };
        let mut known: HashSet<_> = self.mended.iter().chain(&self.skipped).cloned().collect();
        for (part, position) in parts.into_iter().zip(0..) {
            merged.skeleton = Skeleton::shared(merged.skeleton, part.skeleton)?;
            merged.targets = part.targets;
            merged
                .mended
                .extend(part.mended.into_iter().filter(|fault| known.insert(fault.clone())));
            merged
                .skipped
                .extend(part.skipped.into_iter().filter(|fault| known.insert(fault.clone())));
            merged.records.extend(part.records.into_iter().map(|record| Record {
                origin: Origin { part: position, ..record.origin },
                ..record
            }));
        }
        Ok(merged)
    }

    /// The records at `positions`, which are from `part`, with their outlines and keypoints.
    fn more_details(
        &self,
        part: &Part,
        positions: &[usize],
        labels: &Labels,
    ) -> Result<Self, DatasetError> {
        let records = || positions.iter().map(|&at| &self.records[at]);
        let mut own = Self::new(self.classes.clone(), self.category_ids.clone(), self.task);
        (own.parts, own.targets, own.listed_background) =
            (vec![part.clone()], labels.targets.clone(), self.listed_background.clone());
        let other = match part {
            _ if positions.is_empty() => return Ok(own),
            Part::Files { snapshot, purpose, .. } => {
                snapshot.reread(labels)?.roidb(*purpose)?.clone()
            }
            Part::Memory { skeleton, .. } if labels.targets.is_empty() => {
                let records = records()
                    .map(|record| Record { origin: Origin::default(), ..record.clone() })
                    .collect();
                return Ok(Self { records, skeleton: skeleton.clone(), ..own });
            }
            Part::Memory { skeleton, skip_bad } => {
                let options = OpenOptions {
                    targets: labels.targets.clone(),
                    skip_bad: *skip_bad,
                    details: true,
                    ..OpenOptions::default()
                };
                Arc::new(
                    Records::of_records(records(), skeleton.clone(), |_| "object")
                        .finish(&options)?,
                )
            }
        };
        // Any other new fault is of a file that has changed, and must not pass for a bad polygon.
        let is_of_details =
            |fault: &Fault| matches!(fault.kind, FaultKind::BadOutline | FaultKind::BadKeypoints);
        let known: HashSet<_> = self.skipped.iter().map(|fault| &fault.file).collect();
        if let Some(fault) =
            other.skipped.iter().find(|fault| !is_of_details(fault) && !known.contains(&fault.file))
        {
            return Err(fault.clone().into());
        }
        let by_entry: HashMap<_, _> =
            other.records.iter().map(|record| (record.origin.entry, record)).collect();
        for (at, record) in records().enumerate() {
            let origin =
                if part.snapshot().is_some() { record.origin.clone() } else { Origin::new(0, at) };
            let Some(read) = by_entry.get(&origin.entry) else {
                other
                    .skipped
                    .iter()
                    .find(|fault| is_of_details(fault))
                    .ok_or_else(|| File::changed(&record.path))?;
                continue;
            };
            let details = match &origin.objects {
                Some(kept) => kept
                    .iter()
                    .filter_map(|&index| read.details.get(index as usize).cloned())
                    .collect(),
                None => read.details.clone(),
            };
            if (&read.path, read.size) != (&record.path, record.size)
                || !details.is_empty() && details.len() != record.objects.len()
            {
                return Err(File::changed(&record.path).into());
            }
            own.records.push(Record {
                details,
                origin: Origin { part: 0, ..origin },
                ..record.clone()
            });
        }
        let is_new = |fault: &&Fault| fault.kind != FaultKind::Renumbered;
        Ok(Self {
            skeleton: other.skeleton.clone(),
            mended: other.mended.iter().filter(is_new).cloned().collect(),
            skipped: other.skipped.clone(),
            ..own
        })
    }

    /// The images at `positions`, or all of a whole `part`, as the files of `labels` have them.
    fn other_files(
        &self,
        part: &Part,
        positions: &[usize],
        labels: &Labels,
    ) -> Result<Self, DatasetError> {
        let Part::Files { snapshot, purpose, is_whole, renames } = part else {
            return self.more_details(part, positions, labels);
        };
        let dataset = snapshot.reread(labels)?;
        let other = if positions.is_empty() { dataset.any()? } else { dataset.roidb(*purpose)? };
        let by_path: HashMap<_, _> =
            other.records.iter().map(|record| (&record.path, record)).collect();
        let pick = |record: &Record| {
            Some(Record { id: record.id.clone(), ..(*by_path.get(&record.path)?).clone() })
        };
        let records = if *is_whole {
            other.records.clone()
        } else {
            positions.iter().filter_map(|&at| pick(&self.records[at])).collect()
        };
        let mut own = other.with_records(records);
        if !renames.is_empty() {
            let known = renames.iter().filter(|(old, _)| other.classes.contains(old));
            own = own.map_classes(known.map(|(old, new)| (old.as_str(), new.as_deref())))?;
        }
        Ok(Self { parts: vec![part.clone()], ..own })
    }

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
