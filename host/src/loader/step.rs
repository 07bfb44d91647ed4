//! One step of an epoch: its samples to scenes, the scenes to a batch, and what to do if one fails.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::ThreadPool;

use super::cache::Needs;
use super::photos::{DecodeBuffers, PhotoSource};
use super::read_ahead::ReadAhead;
use super::schedule::Schedule;
use super::setup::Setup;
use super::{LoaderOptions, Resources};
use crate::batch::Batch;
use crate::collate::{Oversize, collate};
use crate::error::Error;
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::render::{BatchSpec, Failure, Painter, PendingSample};
use crate::sampler::Sample;
use crate::scene::Scene;
use crate::store::with_waits;

/// What the threads of one epoch share.
pub(super) struct Job {
    pub setup: Arc<Setup>,
    pub resources: Arc<Resources>,
    pub options: LoaderOptions,
    pub schedule: Schedule,
    pub needs: Needs,
    pub read_ahead: Arc<ReadAhead>,
    /// Once it is set, batches are left unfinished.
    pub stop: AtomicBool,
    /// Buffers that no thread is using. They go with the epoch.
    pub idle_tools: Mutex<Vec<(DecodeBuffers, Painter)>>,
}

/// What a step gives.
pub(super) struct StepOutput {
    /// There is none if every image was skipped.
    pub batch: Option<Batch>,
    pub skipped: Vec<Fault>,
}

/// Why an attempt at a batch failed.
enum BatchFailure {
    /// These records are to blame, and the batch may do without them.
    Records(Vec<(usize, Fault)>),
    Other(Error),
}

/// A sample with its turn in the rank's history.
type Turn = (usize, Sample);

impl Job {
    pub fn step(&self, pool: &ThreadPool, step: usize) -> Result<StepOutput, Error> {
        let (LoaderOptions { rank, world_size, .. }, batches) =
            (&self.options, self.schedule.batches.len());
        let (own, mut skipped) = (step * world_size + rank, Vec::new());
        // Ranks must keep in step, so one that has nothing left takes a batch that follows.
        for position in own..own + if *world_size > 1 { batches } else { 1 } {
            if let Some(mut batch) = self.without_bad_images(
                pool,
                position % batches,
                self.schedule.starts[step],
                &mut skipped,
            )? {
                batch.summary.repeated =
                    if position != own || own >= batches { batch.plans.len() } else { 0 };
                batch.summary.skipped.clone_from(&skipped);
                return Ok(StepOutput { batch: Some(batch), skipped });
            }
        }
        if *world_size > 1 {
            Err(DatasetError::Data(skipped).into())
        } else {
            Ok(StepOutput { batch: None, skipped })
        }
    }

    /// The batch at `position` in the epoch, without the images that fail and may be skipped.
    fn without_bad_images(
        &self,
        pool: &ThreadPool,
        position: usize,
        start: usize,
        skipped: &mut Vec<Fault>,
    ) -> Result<Option<Batch>, Error> {
        let mut turns: Vec<Turn> =
            (start..).zip(self.schedule.batches[position].iter().copied()).collect();
        let mut bad = Vec::new();
        while !turns.is_empty() {
            match self.attempt(pool, position, &turns, &bad) {
                Ok(batch) => return Ok(Some(batch)),
                Err(BatchFailure::Other(error)) => return Err(error),
                Err(BatchFailure::Records(mut faults)) if !self.options.skip_bad => {
                    return Err(faults.remove(0).1.into());
                }
                Err(BatchFailure::Records(faults)) => {
                    for (record, fault) in faults.into_iter().rev() {
                        bad.push(record);
                        skipped.push(fault);
                    }
                    turns.retain(|(_, sample)| !bad.contains(&sample.record));
                }
            }
        }
        Ok(None)
    }

    fn attempt(
        &self,
        pool: &ThreadPool,
        position: usize,
        turns: &[Turn],
        bad: &[usize],
    ) -> Result<Batch, BatchFailure> {
        let (setup, seed) = (&*self.setup, self.schedule.seed);
        let (preset, random) = (&setup.preset, &mut seed.for_batch(position));
        let scenes: Vec<_> = turns
            .iter()
            .map(|&(now, sample)| self.schedule.scene(setup, sample, now, bad))
            .collect();

        let recipe = setup.augmentation().map_or_else(
            || preset.recipe(),
            |own| own.draw_recipe(&preset.input, seed.epoch, random),
        );
        let placements = collate(&recipe, setup.sampler.grouping, &scenes, random);
        let placements = placements.map_err(|Oversize { scene, cause }| {
            BatchFailure::Records(vec![blame(&scenes[scene], Failure::Pixels(cause))])
        })?;

        let spec = BatchSpec {
            input: &preset.input,
            targets: &preset.targets,
            labelling: &setup.labelling,
            scenes: &scenes,
            placements: &placements,
        };
        let shuffle = setup.augmentation().is_some_and(|own| own.shuffle_boxes).then_some(random);
        let mut pending =
            self.resources.pools.lay_out(spec, shuffle).map_err(BatchFailure::Other)?;
        let mut outcomes: Vec<_> = turns.iter().map(|_| Ok(Vec::new())).collect();
        pool.in_place_scope_fifo(|scope| {
            for ((sample, &(now, _)), outcome) in
                pending.samples().into_iter().zip(turns).zip(&mut outcomes)
            {
                scope.spawn_fifo(move |_| *outcome = self.paint(sample, now));
            }
        });

        let (mut batch, mut faults) = (pending.batch, Vec::new());
        for (outcome, scene) in outcomes.into_iter().zip(&scenes) {
            match outcome {
                Ok(mended) => batch.summary.mended.extend(mended),
                Err(failure) => faults.push(blame(scene, failure)),
            }
        }
        if faults.is_empty() { Ok(batch) } else { Err(BatchFailure::Records(faults)) }
    }

    /// Gives what was mended in the sample's photos.
    fn paint(&self, sample: PendingSample, now: usize) -> Result<Vec<Fault>, Failure> {
        let mut mended = Vec::new();
        if self.stop.load(Relaxed) {
            return Ok(mended);
        }
        let idle_tools = || self.idle_tools.lock().expect("nothing panics under this lock");
        let (mut buffers, mut painter) = idle_tools().pop().unwrap_or_default();
        buffers.decoder.levels = self.setup.preset.input.levels().for_training();
        let (setup, cache, needs, rereads) =
            (&*self.setup, &self.resources.cache, &self.needs, sample.rereads_photos());
        self.read_ahead.reach(now);
        let mut photos = PhotoSource {
            setup,
            cache,
            needs,
            now,
            buffers: &mut buffers,
            read_ahead: &self.read_ahead,
            held: Vec::new(),
            rereads,
            mended: &mut mended,
        };
        let (outcome, has_waited) = with_waits(|| sample.paint(&mut painter, &mut photos));
        self.read_ahead.note(has_waited);
        idle_tools().push((buffers, painter));
        outcome.map(|()| mended)
    }
}

/// The record that a scene's failure is laid to.
fn blame(scene: &Scene, failure: Failure) -> (usize, Fault) {
    let own = scene.own_photo();
    match failure {
        Failure::Image(record, fault) => (record, fault),
        Failure::Pixels(cause) => {
            (own.number, Fault::new(FaultKind::TooLarge, &own.record.path, cause))
        }
    }
}
