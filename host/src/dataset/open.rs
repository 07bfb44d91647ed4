//! The ways to open a dataset: for one purpose, for both, or split by split for `check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::UNLABELLED;
use super::formats::reading::Standing;
use super::join;
use super::purpose::{Purpose, Serves};
use super::roidb::{Roidb, Target, Task};
use super::select::Selection;
use super::source::{Inspected, Source};
use super::splits::Choice;
use crate::fault::{DatasetError, Fault};

const MOST_THREADS: usize = 256;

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

impl Roidb {
    /// Opens a dataset's root, a folder of annotations or of plain images, a COCO `.json`, a
    /// CVAT `.xml`, a `.csv` or a YOLO `.yaml`. A `+` between paths joins datasets.
    ///
    /// This reads the annotations and the header of each image. It never writes. The records keep
    /// `path` as it is given, so pass an absolute one if the working folder may change.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self, DatasetError> {
        on_threads(options.threads, || {
            let mut sources = read(&[path], options)?;
            Selection::new(&sources, options, options.purpose)?.load(
                &mut sources,
                options.skip_bad,
                true,
            )
        })
    }
}

/// A dataset's images for training and for evaluation, from one reading of its files. So the two
/// agree on their classes, and a fault in one does not stop the other.
#[derive(Clone, Debug)]
pub struct Dataset {
    train: Result<Arc<Roidb>, DatasetError>,
    eval: Result<Arc<Roidb>, DatasetError>,
    /// Training, unless the dataset has only other splits.
    main: Purpose,
}

impl Dataset {
    /// Opens and joins `paths` as [`Roidb::open`] does, whatever the purpose in `options`. It fails
    /// only if the dataset can serve neither.
    pub fn open(
        paths: &[impl AsRef<Path> + Sync],
        options: &OpenOptions,
    ) -> Result<Self, DatasetError> {
        on_threads(options.threads, || {
            let mut sources = read(paths, options)?;
            let [train, eval] = [Purpose::Train, Purpose::Eval]
                .map(|purpose| Selection::new(&sources, options, purpose));
            let main = if train.as_ref().is_ok_and(|train| train.lack().is_some()) {
                Purpose::Eval
            } else {
                Purpose::Train
            };
            let is_one = train.as_ref().is_ok_and(|train| !matches!(train.serves, Serves::Only(_)));
            let mut load = |selection: Result<Selection, _>, is_last| {
                selection?.load(&mut sources, options.skip_bad, is_last).map(Arc::new)
            };
            let eval = (!is_one).then(|| load(eval, false));
            let train = load(train, true);
            let this = Self { eval: eval.unwrap_or_else(|| train.clone()), train, main };
            this.any().map(drop).map(|()| this)
        })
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
        let this = Self { train: join(Purpose::Train), eval: join(Purpose::Eval), main };
        this.any().map(drop).map(|()| this)
    }

    /// Changes the images for both purposes alike.
    pub fn map(
        &self,
        change: impl Fn(&Roidb) -> Result<Roidb, DatasetError>,
    ) -> Result<Self, DatasetError> {
        let changed = |purpose| change(self.roidb(purpose)?).map(Arc::new);
        let (train, is_one) = (
            changed(Purpose::Train),
            matches!((&self.train, &self.eval), (Ok(a), Ok(b)) if Arc::ptr_eq(a, b)),
        );
        let this = Self {
            eval: if is_one { train.clone() } else { changed(Purpose::Eval) },
            train,
            main: self.main,
        };
        this.any().map(drop).map(|()| this)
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

    /// Makes this dataset and `other`, which has other labels of the same images, count as one
    /// where an undivided dataset serves only one purpose.
    pub fn share_purpose(&mut self, other: &Self) {
        if let (Ok(own), Ok(Serves::First(first))) =
            (&mut self.train, other.any().map(|other| &other.serves))
            && matches!(own.serves, Serves::First(_))
        {
            // With no other owner, the roidb is not copied.
            self.eval = Err(DatasetError::Usage(String::new()));
            Arc::make_mut(own).serves = Serves::First(first.clone());
            self.eval = Ok(own.clone());
        }
    }
}

impl From<Roidb> for Dataset {
    fn from(roidb: Roidb) -> Self {
        let roidb = Ok(Arc::new(roidb));
        Self { train: roidb.clone(), eval: roidb, main: Purpose::Train }
    }
}

/// One split as `check` sees it.
pub(crate) struct Surveyed {
    pub split: Inspected,
    pub format: &'static str,
    pub is_labelled: bool,
    /// What a loader takes it for when no split is named.
    pub purpose: Option<Purpose>,
}

/// Every split, or those that were named, each with its faults. Call it [`on_threads`].
pub(crate) fn survey(
    path: &Path,
    options: &OpenOptions,
) -> Result<(Vec<Surveyed>, Vec<Fault>), DatasetError> {
    let (mut surveyed, mut absent) = (Vec::new(), Vec::new());
    for mut source in read(&[path], options)? {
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
            source.splits[split].standing == Standing::Absent && !is_needed(split)
        });
        absent.extend(idle.into_iter().filter_map(|split| source.obstacle(&source.splits[split])));
        for split in chosen {
            let is_taken = |choice: &Result<Choice, _>| matches!(choice, Ok(Choice::Own(own) | Choice::Whole(own)) if *own == split);
            let purpose = [(&train, Purpose::Train), (&eval, Purpose::Eval)]
                .into_iter()
                .find(|(choice, _)| is_taken(choice));
            surveyed.push(Surveyed {
                split: source.inspect(&[split], |_| true, false),
                format: source.format.name,
                is_labelled: source.format.name != UNLABELLED.name,
                purpose: purpose.map(|(_, purpose)| purpose),
            });
        }
    }
    Roidb::share_classes(surveyed.iter_mut().map(|own| &mut own.split.roidb))?;
    Ok((surveyed, absent))
}

fn read(paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Vec<Source>, DatasetError> {
    let paths = paths.iter().flat_map(|path| join::paths(path.as_ref()));
    paths.map(|path| Source::read(&path, options)).collect()
}

/// Runs `work` in a pool of its own. Rayon's global one would outlive the call, and hang a fork.
pub(crate) fn on_threads<T: Send>(
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T, DatasetError> + Send,
) -> Result<T, DatasetError> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, |threads| threads.min(MOST_THREADS)))
        .build_scoped(|thread| thread.run(), |pool| pool.install(work))
        .map_err(|error| DatasetError::Usage(format!("cannot start the threads: {error}")))?
}
