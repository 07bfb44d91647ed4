//! A dataset as bytes, for Python's pickles: a version, then MessagePack.
//!
//! The types here are the format, field by field in order. A change to one needs a new version.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use detprep_core::{BBox, Size};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::formats::labelme;
use super::layout::{Found, Given, Layout, Tree};
use super::open::Outcome;
use super::purpose::{Purpose, Serves};
use super::roidb::{
    Blob, Detail, Mask, Object, Origin, Outline, Record, Roidb, Runs, Skeleton, SourceId, Target,
    Task,
};
use super::snapshot::{Part, Snapshot};
use super::{Dataset, OpenOptions};
use crate::fault::{DatasetError, Fault, FaultKind, Location};
use crate::image::{Coding, Orientation};
use crate::store::{Store, StoredListing, name_of_bytes, on_threads};

const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct StoredDataset {
    snapshots: Vec<StoredSnapshot>,
    train: StoredOutcome,
    /// There is none where evaluation has the images of training.
    eval: Option<StoredOutcome>,
    is_for_training: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredSnapshot {
    datasets: Vec<StoredFound>,
    split: Option<String>,
    classes: Option<Vec<String>>,
    format: Option<String>,
    skip_bad: bool,
    task: Option<Task>,
    stamps: Vec<(ByteBuf, Option<[u64; 2]>)>,
}

#[derive(Serialize, Deserialize)]
struct StoredFound {
    listing: StoredListing,
    path: ByteBuf,
    given: Given,
    given_images: Option<usize>,
    home: usize,
    layout: String,
    source: ByteBuf,
    split: Option<String>,
    understood: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
enum StoredOutcome {
    Roidb(Box<StoredRoidb>),
    Usage(String),
    Data(Vec<StoredFault>),
}

#[derive(Serialize, Deserialize)]
struct StoredRoidb {
    classes: Vec<String>,
    category_ids: Vec<Option<SourceId>>,
    records: Vec<StoredRecord>,
    task: Task,
    targets: Vec<Target>,
    skeleton: Option<StoredSkeleton>,
    split: String,
    mended: Vec<StoredFault>,
    skipped: Vec<StoredFault>,
    listed_background: Option<String>,
    declares_classes: bool,
    serves: StoredServes,
    parts: Vec<StoredPart>,
}

#[derive(Serialize, Deserialize)]
enum StoredServes {
    Any,
    Only {
        is_for_training: bool,
    },
    /// With the purpose that it has served, if any.
    First {
        is_for_training: Option<bool>,
    },
}

#[derive(Serialize, Deserialize)]
enum StoredPart {
    Files {
        snapshot: usize,
        is_for_training: bool,
        is_whole: bool,
        renames: Vec<(String, Option<String>)>,
    },
    Memory {
        skeleton: Option<StoredSkeleton>,
        skip_bad: bool,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    path: ByteBuf,
    image: StoredImage,
    id: SourceId,
    size: [u32; 2],
    /// Each with its corners, its class, and whether it is difficult and a crowd.
    objects: Vec<([f32; 4], u32, bool, bool)>,
    details: Vec<StoredDetail>,
    /// Its path, EXIF orientation and coding.
    mask: Option<(ByteBuf, u32, Coding)>,
    has_extra_bits: bool,
    file_bytes: u32,
    origin: Origin,
}

#[derive(Serialize, Deserialize)]
enum StoredImage {
    File,
    InLabelMe,
    Bytes(ByteBuf),
}

#[derive(Serialize, Deserialize)]
enum StoredOutline {
    Polygons(Vec<Vec<[f32; 2]>>),
    Runs([u32; 2], Vec<u32>),
}

/// An outline, keypoints and an area.
type StoredDetail = (Option<StoredOutline>, Vec<[f32; 3]>, Option<f64>);
type StoredFault = (ByteBuf, Option<Location>, Option<String>, FaultKind, String);
type StoredSkeleton = (Vec<String>, Option<Vec<usize>>);

impl Dataset {
    /// Its records, with the images that are in memory and the paths of the others.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut snapshots = Vec::new();
        let train = StoredOutcome::of(&self.train, &mut snapshots);
        let eval = (!self.is_undivided()).then(|| StoredOutcome::of(&self.eval, &mut snapshots));
        let snapshots = snapshots.iter().map(|own| StoredSnapshot::of(own)).collect();
        let (mut bytes, stored) = (
            vec![VERSION],
            StoredDataset { snapshots, train, eval, is_for_training: self.main == Purpose::Train },
        );
        rmp_serde::encode::write(&mut bytes, &stored).expect("writing to memory does not fail");
        bytes
    }

    /// The dataset that [`to_bytes`](Self::to_bytes) stored. No label file is read.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DatasetError> {
        let stored: StoredDataset = match bytes {
            [VERSION, rest @ ..] => rmp_serde::from_slice(rest).map_err(damaged)?,
            _ => {
                return Err(damaged(format!(
                    "it has version {}, and this release reads {VERSION}",
                    bytes.first().unwrap_or(&0)
                )));
            }
        };
        let store = Arc::new(Store::default());
        let snapshots = on_threads(None, || {
            stored
                .snapshots
                .into_iter()
                .map(|own| own.restore(&store))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let train = stored.train.restore(&snapshots, &store)?;
        let eval =
            stored.eval.map_or(Ok(train.clone()), |eval| eval.restore(&snapshots, &store))?;
        Self::new(train, eval, purpose(stored.is_for_training))
    }
}

impl StoredSnapshot {
    fn of(Snapshot { datasets, options, stamps, .. }: &Snapshot) -> Self {
        let found = |Found { tree, layout, source, split, understood }: &Found| StoredFound {
            listing: StoredListing::of(tree),
            path: bytes(&tree.path),
            given: tree.given,
            given_images: tree.given_images,
            home: tree.home,
            layout: layout.print(""),
            source: bytes(source),
            split: split.clone(),
            understood: understood.clone(),
        };
        let OpenOptions { split, classes, format, skip_bad, task, .. } = options.clone();
        let stamps = stamps.iter().map(|(file, stamp)| (bytes(file), *stamp)).collect();
        Self {
            stamps,
            datasets: datasets.iter().map(found).collect(),
            split,
            classes,
            format,
            skip_bad,
            task,
        }
    }

    fn restore(self, store: &Arc<Store>) -> Result<Arc<Snapshot>, DatasetError> {
        let found = |own: StoredFound| {
            let tree = Tree::new(
                own.listing.restore(store.clone()),
                path(&own.path),
                own.given,
                own.given_images,
                own.home,
            );
            let layout = Layout::parse(&own.layout).map_err(damaged)?.0;
            Ok(Found {
                tree,
                layout,
                source: path(&own.source),
                split: own.split,
                understood: own.understood,
            })
        };
        let Self { datasets, split, classes, format, skip_bad, task, stamps } = self;
        let stamps = stamps.into_iter().map(|(file, stamp)| (path(&file), stamp)).collect();
        let options =
            OpenOptions { split, classes, format, skip_bad, task, ..OpenOptions::default() };
        Ok(Snapshot::new(
            datasets.into_iter().map(found).collect::<Result<_, DatasetError>>()?,
            options,
            stamps,
        ))
    }
}

impl StoredOutcome {
    /// Adds to `snapshots` those that are not in it yet.
    fn of(outcome: &Outcome, snapshots: &mut Vec<Arc<Snapshot>>) -> Self {
        let roidb = match outcome {
            Ok(roidb) => roidb,
            Err(DatasetError::Data(faults)) => return Self::Data(store_faults(faults)),
            Err(other) => return Self::Usage(other.to_string()),
        };
        let part = |part: &Part| match part.clone() {
            Part::Memory { skeleton, skip_bad } => {
                StoredPart::Memory { skeleton: skeleton.map(store_skeleton), skip_bad }
            }
            Part::Files { snapshot, purpose, is_whole, renames } => {
                let known = snapshots.iter().position(|own| Arc::ptr_eq(own, &snapshot));
                snapshots.extend(known.is_none().then_some(snapshot));
                StoredPart::Files {
                    snapshot: known.unwrap_or(snapshots.len() - 1),
                    is_for_training: purpose == Purpose::Train,
                    is_whole,
                    renames,
                }
            }
        };
        Self::Roidb(Box::new(StoredRoidb {
            classes: roidb.classes.clone(),
            category_ids: roidb.category_ids.clone(),
            records: roidb.records.iter().map(StoredRecord::of).collect(),
            task: roidb.task,
            targets: roidb.targets.clone(),
            skeleton: roidb.skeleton.clone().map(store_skeleton),
            split: roidb.split.clone(),
            mended: store_faults(&roidb.mended),
            skipped: store_faults(&roidb.skipped),
            listed_background: roidb.listed_background.clone(),
            declares_classes: roidb.declares_classes,
            serves: match roidb.serves.clone() {
                Serves::Any => StoredServes::Any,
                Serves::Only(purpose) => {
                    StoredServes::Only { is_for_training: purpose == Purpose::Train }
                }
                Serves::First(first) => StoredServes::First {
                    is_for_training: first.get().map(|&own| own == Purpose::Train),
                },
            },
            parts: roidb.parts.iter().map(part).collect(),
        }))
    }

    fn restore(self, snapshots: &[Arc<Snapshot>], store: &Store) -> Result<Outcome, DatasetError> {
        let own = match self {
            Self::Roidb(own) => *own,
            Self::Usage(message) => return Ok(Err(DatasetError::Usage(message))),
            Self::Data(faults) => return Ok(Err(DatasetError::Data(restore_faults(faults)))),
        };
        let part = |part| match part {
            StoredPart::Memory { skeleton, skip_bad } => {
                Ok(Part::Memory { skeleton: skeleton.map(restore_skeleton), skip_bad })
            }
            StoredPart::Files { snapshot, is_for_training, is_whole, renames } => {
                let snapshot =
                    snapshots.get(snapshot).ok_or_else(|| damaged("a part is missing"))?.clone();
                Ok(Part::Files { snapshot, purpose: purpose(is_for_training), is_whole, renames })
            }
        };
        Ok(Ok(Arc::new(Roidb {
            classes: own.classes,
            category_ids: own.category_ids,
            records: own
                .records
                .into_iter()
                .map(|record| record.restore(store))
                .collect::<Result<_, _>>()?,
            task: own.task,
            targets: own.targets,
            skeleton: own.skeleton.map(restore_skeleton),
            split: own.split,
            mended: restore_faults(own.mended),
            skipped: restore_faults(own.skipped),
            listed_background: own.listed_background,
            declares_classes: own.declares_classes,
            serves: match own.serves {
                StoredServes::Any => Serves::Any,
                StoredServes::Only { is_for_training } => Serves::Only(purpose(is_for_training)),
                StoredServes::First { is_for_training } => Serves::First(Arc::new(
                    is_for_training.map(purpose).map_or_else(OnceLock::new, OnceLock::from),
                )),
            },
            parts: own.parts.into_iter().map(part).collect::<Result<_, DatasetError>>()?,
        })))
    }
}

impl StoredRecord {
    fn of(record: &Record) -> Self {
        let outline = |outline| match outline {
            Outline::Polygons(polygons) => StoredOutline::Polygons(polygons),
            Outline::Runs(Runs { size, counts }) => {
                StoredOutline::Runs([size.width, size.height], counts)
            }
        };
        let object = |&Object { bbox, class, difficult, crowd }: &Object| {
            ([bbox.x1, bbox.y1, bbox.x2, bbox.y2], class, difficult, crowd)
        };
        Self {
            path: bytes(&record.path),
            image: match record.blob.in_memory() {
                Some(bytes) => StoredImage::Bytes(ByteBuf::from(bytes)),
                None if record.blob.is_at_its_path() => StoredImage::File,
                None => StoredImage::InLabelMe,
            },
            id: record.id.clone(),
            size: [record.size.width, record.size.height],
            objects: record.objects.iter().map(object).collect(),
            details: record
                .details
                .iter()
                .cloned()
                .map(|own| (own.outline.map(outline), own.keypoints, own.area))
                .collect(),
            mask: record.mask.as_ref().map(|mask| {
                (bytes(&mask.path), mask.orientation.tag(), Coding::clone(&mask.coding))
            }),
            has_extra_bits: record.has_extra_bits,
            file_bytes: record.file_bytes,
            origin: record.origin.clone(),
        }
    }

    fn restore(self, store: &Store) -> Result<Record, Fault> {
        let outline = |outline| match outline {
            StoredOutline::Polygons(polygons) => Outline::Polygons(polygons),
            StoredOutline::Runs([width, height], counts) => {
                Outline::Runs(Runs { size: Size::new(width, height), counts })
            }
        };
        let object = |([x1, y1, x2, y2], class, difficult, crowd): ([f32; 4], _, _, _)| Object {
            bbox: BBox::new(x1, y1, x2, y2),
            class,
            difficult,
            crowd,
        };
        let mask = |(own, tag, coding): (ByteBuf, _, _)| {
            store.find(&path(&own)).map(|blob| Mask {
                path: path(&own),
                blob,
                orientation: Orientation::from_tag(tag),
                coding: Arc::new(coding),
            })
        };
        let path = path(&self.path);
        Ok(Record {
            blob: match self.image {
                StoredImage::File => store.find(&path)?,
                StoredImage::InLabelMe => store.find(&path)?.embedded(labelme::embedded),
                StoredImage::Bytes(bytes) => Blob::memory(bytes.into_vec()),
            },
            path,
            id: self.id,
            size: Size::new(self.size[0], self.size[1]),
            objects: self.objects.into_iter().map(object).collect(),
            details: self
                .details
                .into_iter()
                .map(|(own, keypoints, area)| Detail { outline: own.map(outline), keypoints, area })
                .collect(),
            mask: self.mask.map(mask).transpose()?,
            has_extra_bits: self.has_extra_bits,
            file_bytes: self.file_bytes,
            origin: self.origin,
        })
    }
}

fn store_faults(faults: &[Fault]) -> Vec<StoredFault> {
    faults
        .iter()
        .cloned()
        .map(|own| (bytes(&own.file), own.location, own.image, own.kind, own.message))
        .collect()
}

fn restore_faults(faults: Vec<StoredFault>) -> Vec<Fault> {
    faults
        .into_iter()
        .map(|(file, location, image, kind, message)| Fault {
            file: path(&file),
            location,
            image,
            kind,
            message,
        })
        .collect()
}

fn store_skeleton(Skeleton { names, mirror }: Skeleton) -> StoredSkeleton {
    (names, mirror)
}

fn restore_skeleton((names, mirror): StoredSkeleton) -> Skeleton {
    Skeleton { names, mirror }
}

fn bytes(path: &Path) -> ByteBuf {
    ByteBuf::from(path.as_os_str().as_encoded_bytes())
}

fn path(bytes: &[u8]) -> PathBuf {
    name_of_bytes(bytes).into()
}

fn purpose(is_for_training: bool) -> Purpose {
    if is_for_training { Purpose::Train } else { Purpose::Eval }
}

fn damaged(cause: impl std::fmt::Display) -> DatasetError {
    DatasetError::Usage(format!("cannot read the stored dataset: {cause}"))
}
