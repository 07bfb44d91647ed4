//! Which records share a batch, and in what order: a pure function of the seed and the epoch.

mod choices;
mod repeat;
mod seed;
#[cfg(test)]
mod tests;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

pub use choices::{Flip, Grouping, Order};
pub use repeat::factors as repeat_factors;
pub use seed::Seed;

/// How far a sample's aspect ratio is moved at random before sorting, as a share of it. More mixes
/// the batches better and pads them more.
const RATIO_JITTER: f64 = 0.03;
/// Fixed-ratio batches crop an image that is wider or taller than this.
pub const MAX_RATIO: f64 = 2.0;

/// One turn of one record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// An index into [`Roidb::records`](crate::Roidb::records).
    pub record: usize,
    /// Whether it is the mirrored copy, which an epoch may hold beside the plain one.
    pub flipped: bool,
    /// Its number in the epoch, whatever batch it lands in.
    pub draw: u64,
}

#[derive(Clone, Debug)]
pub struct Sampler {
    /// The records that an epoch holds.
    pub members: Vec<usize>,
    /// How often each comes, if not once.
    pub repeats: Option<Vec<f64>>,
    pub batch_size: usize,
    pub order: Order,
    pub grouping: Grouping,
    pub flip: Flip,
    pub drop_last: bool,
}

/// A sample with its width over its height.
type Shaped = (Sample, f64);

impl Sampler {
    /// Every member once and in order, as evaluation takes them.
    pub fn in_order(members: Vec<usize>, batch_size: usize) -> Self {
        let (order, grouping, flip) = (Order::Sequential, Grouping::None, Flip::None);
        Self { members, repeats: None, batch_size, order, grouping, flip, drop_last: false }
    }

    /// The images in an epoch, with their repeats.
    fn images(&self) -> usize {
        self.repeats.as_deref().map_or(self.members.len(), repeat::total)
    }

    /// The samples in an epoch.
    pub fn samples(&self) -> usize {
        self.images() * if self.flip == Flip::Both { 2 } else { 1 }
    }

    /// The batches in an epoch.
    pub fn batches(&self) -> usize {
        let short = !self.samples().is_multiple_of(self.batch_size) && !self.drop_last;
        self.samples() / self.batch_size + usize::from(short)
    }

    /// The batches of all ranks. `ratio` gives a sample's width over its height, if that counts.
    pub fn epoch(&self, seed: Seed, ratio: impl Fn(Sample) -> f64) -> Vec<Vec<Sample>> {
        let random = &mut seed.for_order();
        let samples = self.draw(random).into_iter();
        let mut batches = match (self.grouping, self.order) {
            (Grouping::FixedRatio, order) => {
                let clamped = |sample| (sample, ratio(sample).clamp(1.0 / MAX_RATIO, MAX_RATIO));
                let mut shaped: Vec<_> = samples.map(clamped).collect();
                shaped.sort_by(|a, b| a.1.total_cmp(&b.1));
                let mut batches = self.cut(&shaped);
                if order == Order::Shuffle {
                    batches[..shaped.len() / self.batch_size].shuffle(random);
                }
                batches
            }
            (Grouping::Aspect, Order::Shuffle | Order::Replacement) => self
                .group_by_aspect(samples.map(|sample| (sample, ratio(sample))).collect(), random),
            (_, order) => {
                let mut samples: Vec<_> = samples.collect();
                if order != Order::Sequential {
                    samples.shuffle(random);
                }
                samples.chunks(self.batch_size).map(Vec::from).collect()
            }
        };
        batches.retain(|batch| !self.drop_last || batch.len() == self.batch_size);
        batches
    }

    /// The epoch's samples in the dataset's order, with the flipped copies after all the plain ones.
    fn draw(&self, random: &mut ChaCha8Rng) -> Vec<Sample> {
        let repeated = self.repeats.as_deref().map(|factors| repeat::repeated(factors, random));
        let (images, samples) = (self.images(), self.samples());
        let sample = |draw: usize| {
            let position = if self.order == Order::Replacement {
                random.random_range(0..samples)
            } else {
                draw
            };
            let member = repeated.as_ref().map_or(position % images, |all| all[position % images]);
            let flipped =
                if self.flip == Flip::Random { random.random() } else { position >= images };
            Sample { record: self.members[member], flipped, draw: draw as u64 }
        };
        (0..samples).map(sample).collect()
    }

    fn group_by_aspect(&self, mut draws: Vec<Shaped>, random: &mut ChaCha8Rng) -> Vec<Vec<Sample>> {
        // An image and its flip have one ratio. Putting them in different pools keeps them apart.
        let images = self.images();
        if self.flip == Flip::Both {
            (0..images)
                .filter(|_| random.random())
                .for_each(|image| draws.swap(image, images + image));
        }
        for (_, ratio) in &mut draws {
            *ratio *= 1.0 + random.random_range(-RATIO_JITTER..RATIO_JITTER);
        }
        // The leftover is a run of neighbours from anywhere, so no shape is always in a short batch.
        let (full, rest) = (images / self.batch_size, images % self.batch_size);
        let place = random.random_range(0..full.max(1));
        let (mut batches, mut leftover) = (Vec::new(), Vec::new());
        for (index, pool) in draws.chunks_mut(images).enumerate() {
            pool.sort_by(|a, b| a.1.total_cmp(&b.1));
            let start = (place + index).min(full) * self.batch_size;
            batches.extend(self.cut(&pool[..start]));
            leftover.extend_from_slice(&pool[start..start + rest]);
            batches.extend(self.cut(&pool[start + rest..]));
        }
        batches.extend(self.cut(&leftover));
        batches.shuffle(random);
        batches
    }

    fn cut(&self, draws: &[Shaped]) -> Vec<Vec<Sample>> {
        draws
            .chunks(self.batch_size)
            .map(|batch| batch.iter().map(|draw| draw.0).collect())
            .collect()
    }
}
