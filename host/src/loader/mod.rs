//! Batches from a roidb, made on threads.
//!
//! A batch is a pure function of the dataset, recipe, seed, epoch, step, rank and world size.

mod assemble;
mod cache;
mod epoch;
mod selection;
mod state;
mod workers;

use std::num::NonZero;
use std::sync::Arc;

use crate::fault::Fault;
use crate::roidb::{Roidb, SourceId};
use crate::{Error, LeftOut, Preset, Summary};
use assemble::Workshop;
pub use epoch::Epoch;
use epoch::Progress;
use selection::Selection;
pub use state::State;

/// The most threads that a loader may be asked for.
const MAX_THREADS: usize = 1024;

/// How to run a loader.
#[derive(Clone, Debug)]
pub struct LoaderOptions {
    /// The seed of all randomness. Every rank must have the same.
    pub seed: u64,
    /// Without it, every image comes once in the dataset's order, with no flip, crop or shuffle.
    pub train: bool,
    /// The worker threads. Without a number: one a core, up to 16.
    pub threads: Option<usize>,
    /// Which of the `world_size` processes this is.
    pub rank: usize,
    /// The number of processes that share each epoch.
    pub world_size: usize,
    /// The memory for keeping decoded images, so that they are decoded only once.
    pub cache_bytes: usize,
    /// Leave out an image that fails and name it in the summary, instead of stopping.
    pub skip_bad: bool,
}

impl Default for LoaderOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            train: true,
            threads: None,
            rank: 0,
            world_size: 1,
            cache_bytes: 0,
            skip_bad: false,
        }
    }
}

impl LoaderOptions {
    /// The threads for each of `processes` that share this machine.
    pub fn default_threads(processes: NonZero<usize>) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        (cores / processes).clamp(1, 16)
    }

    fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| Self::default_threads(NonZero::<usize>::MIN))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let Self { rank, world_size, .. } = self;
        if rank >= world_size {
            return Err(Error::Usage(format!(
                "rank {rank} is not below the world size, {world_size}"
            )));
        }
        if !(1..=MAX_THREADS).contains(&self.thread_count()) {
            return Err(Error::Usage(format!("the number of threads must be 1 to {MAX_THREADS}")));
        }
        Ok(())
    }
}

/// Where the next epoch starts.
enum Position {
    /// At this step of this epoch.
    Pending { epoch: u64, step: usize },
    /// After the epoch that was last begun.
    Begun { epoch: u64, progress: Arc<Progress> },
}

/// Makes the batches of one epoch after another.
pub struct Loader {
    selection: Arc<Selection>,
    options: LoaderOptions,
    workshop: Arc<Workshop>,
    position: Position,
    /// Whether `set_epoch` named the pending epoch, which then runs even if nothing of it is left.
    epoch_is_named: bool,
}

impl Loader {
    /// A loader at the start of epoch 0. It checks that the recipe fits every image.
    pub fn new(
        roidb: impl Into<Arc<Roidb>>,
        preset: &Preset,
        options: &LoaderOptions,
    ) -> Result<Self, Error> {
        preset.check()?;
        options.check()?;
        let selection = Arc::new(Selection::new(roidb.into(), preset, options)?);
        let purpose = if options.train { crate::Purpose::Train } else { crate::Purpose::Eval };
        selection.roidb.serves.admit(purpose, &selection.roidb.split)?;
        Ok(Self {
            workshop: Arc::new(Workshop::new(&selection, options)),
            selection,
            options: options.clone(),
            position: Position::Pending { epoch: 0, step: 0 },
            epoch_is_named: false,
        })
    }

    /// Starts the next epoch, or the rest of one that was [resumed](Self::resume).
    ///
    /// Dropping the iterator stops its threads. The call after it starts the following epoch.
    pub fn next_epoch(&mut self) -> Result<Epoch, Error> {
        let (epoch, step) = self.upcoming();
        if !self.workshop.is_in_this_process() {
            // A thread that the fork left behind may hold its locks.
            let fresh = Arc::new(Workshop::new(&self.selection, &self.options));
            std::mem::forget(std::mem::replace(&mut self.workshop, fresh));
        }
        let iterator = Epoch::start(self, epoch, step)?;
        self.position = Position::Begun { epoch, progress: iterator.progress() };
        self.epoch_is_named = false;
        Ok(iterator)
    }

    fn upcoming(&self) -> (u64, usize) {
        match self.position {
            Position::Pending { epoch, step } if step < self.steps() || self.epoch_is_named => {
                (epoch, step)
            }
            Position::Pending { epoch, .. } | Position::Begun { epoch, .. } => {
                (epoch.wrapping_add(1), 0)
            }
        }
    }

    /// The number of the epoch that [`next_epoch`](Self::next_epoch) starts.
    pub fn epoch(&self) -> u64 {
        self.upcoming().0
    }

    /// Makes `epoch` the next one. If it was just resumed, it keeps its step.
    pub fn set_epoch(&mut self, epoch: u64) {
        if !matches!(self.position, Position::Pending { epoch: pending, .. } if pending == epoch) {
            self.position = Position::Pending { epoch, step: 0 };
        }
        self.epoch_is_named = true;
    }

    /// The steps that each rank takes in an epoch.
    pub fn steps(&self) -> usize {
        self.selection.sampler.batches().div_ceil(self.options.world_size)
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.workshop.threads
    }

    /// The number of different images in an epoch, over all ranks.
    pub fn images(&self) -> usize {
        self.selection.sampler.members.len()
    }

    /// The dataset.
    pub fn roidb(&self) -> &Roidb {
        &self.selection.roidb
    }

    /// The name of each class number in the batches, which has no background if the recipe has none.
    pub fn classes(&self) -> &[String] {
        self.roidb().classes.get(self.selection.first_class as usize..).unwrap_or_default()
    }

    /// The dataset's own id for each of [`classes`](Self::classes).
    pub fn category_ids(&self) -> &[Option<SourceId>] {
        self.roidb().category_ids.get(self.selection.first_class as usize..).unwrap_or_default()
    }

    /// What stays out of every epoch.
    pub fn left_out(&self) -> &LeftOut {
        &self.selection.left_out
    }

    pub fn mended(&self) -> Vec<Fault> {
        Vec::new()
    }
    /// The faults of every image that was skipped: on opening, for the recipe, and in this epoch.
    pub fn skipped(&self) -> Vec<Fault> {
        [&self.roidb().skipped[..], &self.left_out().unfit, &self.summary().skipped].concat()
    }

    /// What this rank has been given so far in the epoch that was last begun.
    pub fn summary(&self) -> Summary {
        match &self.position {
            Position::Pending { .. } => Summary::default(),
            Position::Begun { progress, .. } => progress.read().summary.clone(),
        }
    }
}
