//! Batches from a roidb, made on threads.
//!
//! A batch is a pure function of the dataset, recipe, seed, epoch, step, rank and world size.

mod blank;
mod cache;
mod epoch;
mod options;
mod photos;
mod position;
mod prepare;
mod read_ahead;
mod schedule;
mod setup;
mod state;
mod step;
mod workers;

use std::sync::Arc;

use crate::batch::{LeftOut, Summary};
use crate::dataset::roidb::{Roidb, SourceId};
use crate::error::Error;
use crate::fault::Fault;
use crate::preset::Preset;
use crate::render::BatchPools;
use cache::Cache;
pub use epoch::Epoch;
pub use options::LoaderOptions;
use position::Position;
pub use prepare::{Preparer, Source};
use setup::Setup;
pub use state::State;

/// Makes the batches of one epoch after another.
pub struct Loader {
    setup: Arc<Setup>,
    options: LoaderOptions,
    resources: Arc<Resources>,
    position: Position,
    /// Whether `set_epoch` named the pending epoch, which then runs even if nothing of it is left.
    epoch_is_named: bool,
    /// Whether another epoch may follow.
    pub(crate) goes_on: bool,
}

/// The memory that outlasts an epoch.
struct Resources {
    threads: usize,
    /// The most batches that are made ahead of the consumer.
    prefetch: usize,
    process: u32,
    pools: BatchPools,
    cache: Cache,
}

impl Resources {
    fn new(setup: &Setup, options: &LoaderOptions) -> Arc<Self> {
        let threads = options.thread_count();
        let prefetch = threads.div_ceil(setup.sampler.batch_size) + 2;
        // A consumer may hold a few batches while it takes the next.
        let (pools, cache) = (BatchPools::new(prefetch + 4), Cache::new(options.cache_budget()));
        Arc::new(Self { threads, prefetch, process: std::process::id(), pools, cache })
    }

    fn is_in_this_process(&self) -> bool {
        self.process == std::process::id()
    }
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
        let setup = Arc::new(Setup::new(roidb.into(), preset, options)?);
        let (resources, position) =
            (Resources::new(&setup, options), Position::Pending { epoch: 0, step: 0 });
        Ok(Self {
            setup,
            options: options.clone(),
            resources,
            position,
            epoch_is_named: false,
            goes_on: true,
        })
    }

    /// Takes the rank, world size, local ranks and threads of `share`, for a process that learns
    /// them late. In the middle of an epoch that was resumed, the world size cannot change.
    pub fn set_share(&mut self, share: &LoaderOptions) -> Result<(), Error> {
        let LoaderOptions { rank, world_size, local_ranks, threads, .. } = *share;
        let options =
            LoaderOptions { rank, world_size, local_ranks, threads, ..self.options.clone() };
        options.check()?;
        if world_size != self.options.world_size
            && matches!(self.position, Position::Pending { step: 1.., .. })
        {
            let message = format!(
                "cannot resume: the state was saved in mid-epoch with a world size of {}",
                self.options.world_size
            );
            return Err(Error::Usage(message));
        }
        self.options = options;
        self.renew_reserves();
        Ok(())
    }

    fn renew_reserves(&mut self) {
        let old =
            std::mem::replace(&mut self.resources, Resources::new(&self.setup, &self.options));
        if !old.is_in_this_process() {
            // A thread that the fork left behind may hold its locks.
            std::mem::forget(old);
        }
    }

    /// Whether images are kept for the next epoch. By default they are not, if few would be.
    fn keeps_images(&self) -> bool {
        let Setup { roidb, sampler, .. } = &*self.setup;
        let bytes = sampler
            .members
            .iter()
            .map(|&record| 3 * self.setup.working_size(&roidb.records[record]).area());
        self.goes_on
            && (self.options.cache_bytes != LoaderOptions::AUTO_CACHE
                || bytes.sum::<u64>() <= 8 * self.resources.cache.budget() as u64)
    }

    /// Starts the next epoch, or the rest of one that was [resumed](Self::resume).
    ///
    /// Dropping the iterator stops its threads. The call after it starts the following epoch. A
    /// look at one batch while another iterator is under way leaves the loader where that one is.
    pub fn next_epoch(&mut self) -> Result<Epoch, Error> {
        let (epoch, step) = self.upcoming();
        if !self.resources.is_in_this_process() {
            self.renew_reserves();
        }
        let iterator = Epoch::start(self, epoch, step)?;
        self.position.begin(iterator.progress());
        self.epoch_is_named = false;
        Ok(iterator)
    }

    fn upcoming(&self) -> (u64, usize) {
        match self.position {
            Position::Pending { epoch, step } if step < self.steps() || self.epoch_is_named => {
                (epoch, step)
            }
            _ => (self.position.following_epoch(), 0),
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
        self.setup.sampler.batches().div_ceil(self.options.world_size)
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.resources.threads
    }

    /// The number of different images in an epoch, over all ranks.
    pub fn images(&self) -> usize {
        self.setup.sampler.members.len()
    }

    /// The dataset.
    pub fn roidb(&self) -> &Roidb {
        &self.setup.roidb
    }

    /// The name of each class number in the batches, which has no background if the recipe has none.
    pub fn classes(&self) -> &[String] {
        &self.setup.classes
    }

    /// The dataset's own id for each of [`classes`](Self::classes).
    pub fn category_ids(&self) -> &[Option<SourceId>] {
        self.roidb()
            .category_ids
            .get(self.setup.labelling.first_class as usize..)
            .unwrap_or_default()
    }

    /// The id of each of [`classes`](Self::classes) in [`Roidb::to_coco`]'s file.
    pub fn coco_ids(&self) -> Vec<SourceId> {
        self.roidb().coco_ids().split_off(self.setup.labelling.first_class as usize)
    }

    /// What stays out of every epoch.
    pub fn left_out(&self) -> &LeftOut {
        &self.setup.left_out
    }

    /// The faults that were mended: on opening, for the recipe, and in this epoch.
    pub fn mended(&self) -> Vec<Fault> {
        [&self.roidb().mended[..], &self.left_out().background_boxes, &self.summary().mended]
            .concat()
    }

    /// The faults of every image that was skipped: on opening, for the recipe, and in this epoch.
    pub fn skipped(&self) -> Vec<Fault> {
        [&self.roidb().skipped[..], &self.left_out().unfit, &self.summary().skipped].concat()
    }

    /// What this rank has been given so far in the epoch that was last begun.
    pub fn summary(&self) -> Summary {
        self.position.main().map(|main| main.read().summary.clone()).unwrap_or_default()
    }
}
