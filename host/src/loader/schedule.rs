//! One epoch's batches, and this rank's way through them.

use super::LoaderOptions;
use super::setup::Setup;
use crate::augment::Sampled;
use crate::dataset::roidb::Target;
use crate::sampler::{Sample, Seed};
use crate::scene::Scene;

pub(super) struct Schedule {
    pub seed: Seed,
    /// The batches of all ranks.
    pub batches: Vec<Vec<Sample>>,
    /// The records of this rank's steps, in order. Partners are drawn from the latest of them.
    pub history: Vec<usize>,
    /// Where each step starts in the history.
    pub starts: Vec<usize>,
}

impl Schedule {
    pub fn new(setup: &Setup, options: &LoaderOptions, epoch: u64) -> Self {
        let seed = Seed { run: options.seed, epoch };
        // A batch groups the shapes that augmentation will make, not those of the photos.
        let ratio =
            |sample: Sample| match setup.augmentation().filter(|own| !own.augment.is_empty()) {
                Some(_) => augmented(setup, seed, sample, &[sample.record], &|record| {
                    setup.scene(record, false)
                })
                .ratio(),
                None => {
                    Scene::of(sample.record, &setup.roidb.records[sample.record], |_| false).ratio()
                }
            };
        let batches = setup.sampler.epoch(seed, ratio);
        let (mut history, mut starts) = (Vec::new(), Vec::new());
        for step in 0..batches.len().div_ceil(options.world_size) {
            starts.push(history.len());
            let batch = &batches[(step * options.world_size + options.rank) % batches.len()];
            history.extend(batch.iter().map(|sample| sample.record));
        }
        Self { seed, batches, history, starts }
    }

    /// The scene of the sample whose turn is `now`. A partner among the `bad` records is replaced
    /// by the sample's own.
    pub fn scene<'a>(
        &self,
        setup: &'a Setup,
        sample: Sample,
        now: usize,
        bad: &[usize],
    ) -> Scene<'a> {
        let scene_of = |record| {
            let record = if bad.contains(&record) { sample.record } else { record };
            setup.scene(record, setup.preset.targets.has(Target::Masks))
        };
        // A batch that stands in for a lost one has no history.
        let alone = [sample.record];
        let history = self.history.get(..=now).filter(|history| history.ends_with(&alone));
        augmented(setup, self.seed, sample, history.unwrap_or(&alone), &scene_of)
    }
}

fn augmented<'a>(
    setup: &Setup,
    seed: Seed,
    sample: Sample,
    history: &[usize],
    scene_of: &dyn Fn(usize) -> Scene<'a>,
) -> Scene<'a> {
    let Some(augmentation) = setup.augmentation() else { return scene_of(sample.record) };
    let (total_epochs, size) = (augmentation.total_epochs.0, setup.preset.input.size());
    let scene = Sampled { seed, draw: sample.draw, total_epochs, size, history, scene_of }
        .through(&augmentation.augment);
    Scene { flipped: sample.flipped, ..scene }
}
