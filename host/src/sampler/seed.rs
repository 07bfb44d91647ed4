//! Every generator of an epoch. Each purpose has its own, so that none disturbs another.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// The source of one epoch's chances.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seed {
    pub run: u64,
    pub epoch: u64,
}

impl Seed {
    /// For the order of the samples.
    pub fn for_order(self) -> ChaCha8Rng {
        self.generator(0, 0)
    }

    /// For the size, the crops and the order of boxes of the batch at `position` in the epoch.
    pub fn for_batch(self, position: usize) -> ChaCha8Rng {
        self.generator(1 + position as u64, 0)
    }

    /// For one step of augmentation of one sample.
    pub fn for_step(self, draw: u64, step: u64) -> ChaCha8Rng {
        self.generator(u64::MAX - draw, step)
    }

    fn generator(self, stream: u64, part: u64) -> ChaCha8Rng {
        let key = [self.run, self.epoch, stream, part].map(u64::to_le_bytes);
        ChaCha8Rng::from_seed(bytemuck::cast(key))
    }
}
