//! The ways to open a dataset: for one purpose, for both, or split by split for `check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detail::Wanted;
use super::formats::{Documents, Format};
use super::parsed::CheckedSplit;
use super::purpose::{Purpose, Serves};
use super::read::Availability;
use super::roidb::{Roidb, Target, Task};
use super::snapshot::Snapshot;
use super::splits::Choice;
use super::{join, layout};
use crate::fault::{DatasetError, Fault};
use crate::store::on_threads;

/// How to open a dataset. The defaults suit training on a dataset's root.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// The folder of images, where it is not in a usual place.
    pub images: Option<PathBuf>,
    /// The split, or several with `+` between them. Without one, `purpose` decides.
    pub split: Option<String>,
    /// The classes, in the order of their numbers from 1. An object of any other is a fault.
    pub classes: Option<Vec<String>>,
    /// Leave out images with faults and list them in [`Roidb::skipped`], instead of failing.
    pub skip_bad: bool,
    /// Which split to take by default.
    pub purpose: Purpose,
    /// The labels to read. Without one: boxes where the dataset has them, else masks.
    pub task: Option<Task>,
    /// What each object must have besides its box. [`Preset::open_options`](crate::Preset::open_options) fills it in.
    pub targets: Vec<Target>,
    /// Also read the outlines and keypoints that `targets` does not ask for, where they are sound.
    pub details: bool,
    /// `voc`, `coco`, `yolo`, `labelme`, `cvat`, `csv`, `masks` or `unlabelled`, for a folder that
    /// holds labels in several formats.
    pub format: Option<String>,
    /// The threads to open with. They end before `open` returns. Without a number: one a core.
    pub threads: Option<usize>,
}

impl OpenOptions {
    pub(super) fn wanted(&self) -> Wanted {
        Wanted::new(&self.targets, self.details)
    }

    /// Whether a split that must be asked for may be wanted.
    pub(super) fn mentions(&self, split: &str) -> bool {
        self.split.as_ref().is_some_and(|request| request.contains(split))
    }
}

/// The layout of the dataset at `path`, as the text of a `detprep.toml`. It reads no more labels
/// than it takes to tell.
pub fn describe(path: &Path, options: &OpenOptions) -> Result<String, DatasetError> {
    on_threads(options.threads, || {
        let find = |path: &PathBuf| layout::find(path, options, &mut Documents::default(), true);
        Ok(layout::print_all(&join::paths(path).iter().map(find).collect::<Result<Vec<_>, _>>()?))
    })
}

impl Roidb {
    /// Opens a dataset's folder, `.zip` or `.tar`, a folder of annotations or of plain images, a
    /// layout's `.toml`, a COCO `.json`, a CVAT `.xml`, a `.csv` or a YOLO `.yaml`. A `+` between
    /// paths joins datasets.
    ///
    /// This reads the annotations and the header of each image. It never writes. The records keep
    /// `path` as it is given, so pass an absolute one if the working folder may change.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self, DatasetError> {
        on_threads(options.threads, || {
            let (snapshot, mut sources) = Snapshot::open(&[path], options)?;
            snapshot.load(&mut sources, options, options.purpose, true)
        })
    }
}

/// A dataset's images for training and for evaluation, from one reading of its files. So the two
/// agree on their classes, and a fault in one does not stop the other.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) train: Outcome,
    pub(super) eval: Outcome,
    /// Training, unless the dataset has only other splits.
    pub(super) main: Purpose,
}

pub(super) type Outcome = Result<Arc<Roidb>, DatasetError>;

impl Dataset {
    /// Opens and joins `paths` as [`Roidb::open`] does, whatever the purpose in `options`. It fails
    /// only if the dataset can serve neither.
    pub fn open(
        paths: &[impl AsRef<Path> + Sync],
        options: &OpenOptions,
    ) -> Result<Self, DatasetError> {
        on_threads(options.threads, || {
            let (snapshot, mut sources) = Snapshot::open(paths, options)?;
            snapshot.load_both(&mut sources, options)
        })
    }

    /// A dataset, unless it can serve neither purpose.
    pub(super) fn new(train: Outcome, eval: Outcome, main: Purpose) -> Result<Self, DatasetError> {
        let this = Self { train, eval, main };
        this.any().map(drop).map(|()| this)
    }

    /// Puts datasets one after another, as [`Roidb::join`] does. Beside one that has splits, one
    /// that has none is for training.
    pub fn join(parts: &[&Self]) -> Result<Self, DatasetError> {
        let is_whole = |part: &Self| {
            part.train.as_ref().is_ok_and(|train| !matches!(train.serves, Serves::Only(_)))
        };
        if parts.iter().all(|part| is_whole(part)) {
            let parts = parts.iter().map(|part| part.main().map(|roidb| Roidb::clone(roidb)));
            return Roidb::join(parts.collect::<Result<_, _>>()?).map(Self::from);
        }
        let join = |purpose| {
            // One with nothing for the purpose still brings its classes.
            let own = |part: &&Self| match part.roidb(purpose) {
                Ok(roidb) if purpose == Purpose::Train || !is_whole(part) => {
                    Ok(Roidb::clone(roidb))
                }
                Err(error @ DatasetError::Data(_)) => Err(error),
                _ => Ok(Roidb { split: String::new(), ..part.any()?.with_records(Vec::new()) }),
            };
            let joined = Roidb::join(parts.iter().map(own).collect::<Result<_, _>>()?)?;
            let lack = || {
                DatasetError::Usage(format!(
                    "none of the joined datasets has a split for {purpose}"
                ))
            };
            (!joined.records.is_empty())
                .then(|| Arc::new(Roidb { serves: Serves::Only(purpose), ..joined }))
                .ok_or_else(lack)
        };
        let main = if parts.iter().all(|part| part.main == Purpose::Eval) {
            Purpose::Eval
        } else {
            Purpose::Train
        };
        Self::new(join(Purpose::Train), join(Purpose::Eval), main)
    }

    /// Changes the images for both purposes alike.
    pub fn map(
        &self,
        change: impl Fn(&Roidb) -> Result<Roidb, DatasetError>,
    ) -> Result<Self, DatasetError> {
        let changed = |purpose| change(self.roidb(purpose)?).map(Arc::new);
        let train = changed(Purpose::Train);
        let eval = if self.is_undivided() { train.clone() } else { changed(Purpose::Eval) };
        Self::new(train, eval, self.main)
    }

    /// The images for `purpose`, or why a loader cannot have them.
    pub fn roidb(&self, purpose: Purpose) -> Result<&Arc<Roidb>, DatasetError> {
        let roidb = if purpose == Purpose::Train { &self.train } else { &self.eval };
        roidb.as_ref().map_err(Clone::clone)
    }

    /// The images for training or, if the dataset has only other splits, those for evaluation.
    pub fn main(&self) -> Result<&Arc<Roidb>, DatasetError> {
        self.roidb(self.main)
    }

    /// Whichever can be had, for what the two have in common.
    pub fn any(&self) -> Result<&Arc<Roidb>, DatasetError> {
        self.main().or_else(|error| self.roidb(Purpose::Eval).map_err(|_| error))
    }

    /// Whether training and evaluation have the same images, as when there are no splits.
    pub fn is_undivided(&self) -> bool {
        matches!((&self.train, &self.eval), (Ok(train), Ok(eval)) if Arc::ptr_eq(train, eval))
    }

    /// The text of the `detprep.toml` that it was opened by, or of each one for a join. Records
    /// from memory have none.
    pub fn layout(&self) -> Option<String> {
        let snapshots = self.any().ok()?.parts.iter().filter_map(|part| part.snapshot());
        Some(layout::print_all(snapshots.flat_map(|snapshot| &snapshot.datasets)))
            .filter(|text| !text.is_empty())
    }
}

impl From<Roidb> for Dataset {
    fn from(roidb: Roidb) -> Self {
        let roidb = Ok(Arc::new(roidb));
        Self { train: roidb.clone(), eval: roidb, main: Purpose::Train }
    }
}

/// One split as `check` sees it.
pub(crate) struct SplitReport {
    pub split: CheckedSplit,
    pub format: &'static str,
    pub is_labelled: bool,
    /// What a loader takes it for when no split is named.
    pub purpose: Option<Purpose>,
}

/// Every split, or those that were named, each with its faults. It fills in the `layout` even if
/// the labels cannot be read. Call it [`on_threads`].
pub(crate) fn survey(
    path: &Path,
    options: &OpenOptions,
    layout: &mut String,
) -> Result<(Vec<SplitReport>, Vec<Fault>), DatasetError> {
    let (mut surveyed, mut absent) = (Vec::new(), Vec::new());
    let (snapshot, documents) = Snapshot::find(&[path], options)?;
    *layout = layout::print_all(&snapshot.datasets);
    for mut source in snapshot.read(options, documents)? {
        let [train, eval] = [Purpose::Train, Purpose::Eval]
            .map(|purpose| source.choose(options.split.as_deref(), purpose));
        let chosen: Vec<_> = match &train {
            Ok(Choice::Named(splits)) => splits.clone(),
            Err(error) if options.split.is_some() || source.named_split.is_some() => {
                return Err(error.clone());
            }
            _ => source.listed().collect(),
        };
        let is_needed = |split: usize| {
            let first =
                |purpose| source.candidates(purpose).into_iter().find(|found| !found.is_empty());
            let is_first = [Purpose::Train, Purpose::Eval]
                .into_iter()
                .any(|purpose| first(purpose) == Some(vec![split]));
            options.split.is_some() || is_first && source.single_present().is_none()
        };
        let (idle, chosen): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|&split| {
            source.splits[split].availability == Availability::Absent && !is_needed(split)
        });
        absent.extend(idle.into_iter().filter_map(|split| source.obstacle(&source.splits[split])));
        for split in chosen {
            let is_taken = |choice: &Result<Choice, _>| matches!(choice, Ok(Choice::Own(own) | Choice::Whole(own)) if *own == split);
            let purpose = [(&train, Purpose::Train), (&eval, Purpose::Eval)]
                .into_iter()
                .find(|(choice, _)| is_taken(choice));
            surveyed.push(SplitReport {
                split: source.inspect(&[split], |_| true, false),
                format: source.format.name(),
                is_labelled: source.format != Format::Unlabelled,
                purpose: purpose.map(|(_, purpose)| purpose),
            });
        }
    }
    Roidb::share_classes(surveyed.iter_mut().map(|own| &mut own.split.roidb))?;
    Ok((surveyed, absent))
}
