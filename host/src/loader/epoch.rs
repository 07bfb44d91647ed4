//! One pass over the dataset: this rank's steps, in order.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use super::cache::Needs;
use super::position::Progress;
use super::read_ahead::ReadAhead;
use super::schedule::Schedule;
use super::step::{Job, StepOutput};
use super::workers::Workers;
use super::{Loader, Resources};
use crate::batch::{Batch, Summary};
use crate::error::Error;
use crate::fault::Fault;

/// The batches of one epoch. It ends after an error, and dropping it joins its threads.
pub struct Epoch {
    job: Arc<Job>,
    progress: Arc<Progress>,
    steps_left: usize,
    named: HashSet<Fault>,
    /// The steps that were fetched ahead, and `None` for the end.
    unconfirmed: VecDeque<Option<Summary>>,
    workers: Option<Workers<Result<StepOutput, Error>>>,
}

impl Epoch {
    pub(super) fn start(loader: &Loader, epoch: u64, step: usize) -> Result<Self, Error> {
        let (setup, resources, options) =
            (loader.setup.clone(), loader.resources.clone(), loader.options.clone());
        let schedule = Schedule::new(&setup, &options, epoch);
        let window = setup.augmentation().map_or(0, |own| own.augment.traits().window);
        // Threads work a few turns apart, so the window ends after the last of them has passed.
        let window = if window > 0 { window + resources.threads - 1 } else { 0 };
        let needs =
            Needs::new(setup.roidb.records.len(), &schedule.history, window, loader.keeps_images());
        resources.cache.begin(&needs, schedule.starts.get(step).copied().unwrap_or(0));
        let Resources { threads, prefetch, .. } = *resources;
        let (stop, idle_tools) = Default::default();
        let read_ahead = ReadAhead::new(setup.clone(), resources.clone(), schedule.history.clone());
        let (job, steps) = (
            Arc::new(Job {
                setup,
                resources,
                options,
                schedule,
                needs,
                read_ahead,
                stop,
                idle_tools,
            }),
            step..loader.steps(),
        );
        let shared = job.clone();
        let workers = Workers::start(threads, prefetch, steps.clone(), move |pool, step| {
            shared.step(pool, step)
        })
        .map_err(|cause| Error::Exhausted { what: format!("{threads} threads"), cause })?;
        Ok(Self {
            job,
            progress: Arc::new(Progress::new(epoch, step)),
            steps_left: steps.len(),
            named: HashSet::new(),
            unconfirmed: VecDeque::new(),
            workers: Some(workers),
        })
    }

    pub(super) fn progress(&self) -> Arc<Progress> {
        self.progress.clone()
    }

    /// The faults of the images that this epoch has skipped, after the first `known`.
    pub fn skipped_after(&self, known: usize) -> Vec<Fault> {
        self.progress.read().summary.skipped.get(known..).unwrap_or_default().to_vec()
    }

    /// What was wrong with the images of this epoch that gave all their pixels.
    pub fn mended(&self) -> Vec<Fault> {
        self.progress.read().summary.mended.clone()
    }

    /// Like `next`, but gives up after `patience`, so that the caller can look for signals.
    pub fn poll(&mut self, patience: Duration) -> Poll<Option<Result<Batch, Error>>> {
        let item = self.poll_ahead(patience);
        self.confirm();
        item
    }

    /// The same for a consumer that fetches ahead of its work: a batch counts in the loader's state
    /// and summary only on [`confirm`](Self::confirm).
    pub fn poll_ahead(&mut self, patience: Duration) -> Poll<Option<Result<Batch, Error>>> {
        if !self.job.resources.is_in_this_process() && self.workers.is_some() {
            self.stop();
            return Poll::Ready(Some(Err(Error::Forked)));
        }
        let Some(workers) = &mut self.workers else { return Poll::Ready(None) };
        if self.steps_left == 0 {
            self.unconfirmed.push_back(None);
            self.stop();
            return Poll::Ready(None);
        }
        let Some(step) = workers.next(patience) else { return Poll::Pending };
        self.steps_left -= 1;
        let StepOutput { batch, skipped } = match step {
            Ok(step) => step,
            Err(error) => {
                self.stop();
                return Poll::Ready(Some(Err(error)));
            }
        };
        let mut summary = batch
            .as_ref()
            .map_or(Summary { skipped, ..Summary::default() }, |batch| batch.summary.clone());
        // An image comes again as its flipped copy or as a partner.
        for faults in [&mut summary.skipped, &mut summary.mended] {
            faults.retain(|fault| self.named.insert(fault.clone()));
        }
        self.unconfirmed.push_back(Some(summary));
        batch.map_or(Poll::Pending, |batch| Poll::Ready(Some(Ok(batch))))
    }

    /// Counts the oldest batch that was fetched ahead as taken, or else the epoch's end.
    pub fn confirm(&mut self) {
        let mut consumed = self.progress.read();
        while let Some(step) = self.unconfirmed.pop_front() {
            consumed.mark_used();
            consumed.ended = step.is_none();
            let Some(summary) = step else { break };
            consumed.step += 1;
            consumed.summary.add(&summary);
            if summary.batches > 0 {
                return;
            }
        }
        consumed.is_over = self.workers.is_none();
    }

    /// Says that a loop takes its batches. Otherwise an iterator that has given one batch, and is
    /// still open when a second begins, counts as a look at that batch.
    pub fn mark_as_loop(&self) {
        self.progress.read().is_loop = true;
    }

    /// Ends the epoch where it is and joins its threads, as dropping it does.
    pub fn close(&mut self) {
        self.progress.read().is_over = true;
        self.stop();
    }

    fn stop(&mut self) {
        let Some(workers) = self.workers.take() else { return };
        if !self.job.resources.is_in_this_process() {
            // The threads exist only in the parent, so waiting for them would never end.
            return std::mem::forget(workers);
        }
        self.job.stop.store(true, Relaxed);
        drop(workers);
        self.job.read_ahead.stop();
        self.job.idle_tools.lock().expect("nothing panics under this lock").clear();
        self.job.resources.cache.end(&self.job.needs);
    }
}

impl Iterator for Epoch {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Poll::Ready(item) = self.poll(Duration::MAX) {
                return item;
            }
        }
    }
}

impl Drop for Epoch {
    fn drop(&mut self) {
        self.close();
    }
}
