//! The chances and the partners of one sample.

use detprep_core::Size;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{Step, Steps};
use crate::sampler::Seed;
use crate::scene::Scene;

/// All that steps may know of a sample.
pub struct Sampled<'a, 'b> {
    pub seed: Seed,
    /// What sets this sample's generators apart from every other one's in the epoch.
    pub draw: u64,
    pub total_epochs: Option<u32>,
    /// The recipe's `size`.
    pub size: Size,
    /// The records that this rank has taken in the epoch, which end with this sample's.
    pub history: &'b [usize],
    /// A record as it is.
    pub scene_of: &'b dyn Fn(usize) -> Scene<'a>,
}

/// One step's turn.
pub struct Draw<'a, 'b> {
    /// Its own generator, so that adding or skipping a step changes no other's numbers.
    pub random: ChaCha8Rng,
    pub size: Size,
    sampled: &'b Sampled<'a, 'b>,
    /// The steps that the scene has been through, outer lists first.
    before: Vec<&'b [Step]>,
}

impl<'a> Sampled<'a, '_> {
    /// Takes the sample through `steps`.
    pub fn through(&self, steps: &Steps) -> Scene<'a> {
        let own = *self.history.last().expect("the history ends with the sample");
        self.run((self.scene_of)(own), Vec::new(), &steps.0, 0)
    }

    /// `branch` tells the lists of partners and of choices from the sample's own.
    fn run<'b>(
        &'b self,
        mut scene: Scene<'a>,
        before: Vec<&'b [Step]>,
        steps: &'b [Step],
        branch: u64,
    ) -> Scene<'a> {
        for (at, step) in steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.is_on(self.seed.epoch, self.total_epochs))
        {
            let mut random = self.seed.for_step(self.draw, branch.wrapping_add(at as u64));
            if random.random_bool(step.probability) {
                let before = before.iter().copied().chain([&steps[..at]]).collect();
                scene = step
                    .action
                    .apply(scene, &mut Draw { random, size: self.size, sampled: self, before });
            }
        }
        scene
    }
}

impl<'a> Draw<'a, '_> {
    /// One of the last `window` samples, taken through the steps before this one by its own chances.
    pub fn partner(&mut self, window: usize) -> Scene<'a> {
        let history = self.sampled.history;
        let back = self.random.random_range(0..window.min(history.len()) as u64) as usize;
        let mut scene = (self.sampled.scene_of)(history[history.len() - 1 - back]);
        for (depth, steps) in self.before.iter().enumerate() {
            scene =
                self.sampled.run(scene, self.before[..depth].into(), steps, self.random.random());
        }
        scene
    }

    /// Takes `scene` through a list inside this step.
    pub fn through(&mut self, scene: Scene<'a>, steps: &Steps) -> Scene<'a> {
        self.sampled.run(scene, self.before.clone(), &steps.0, self.random.random())
    }
}
