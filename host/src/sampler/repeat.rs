//! Repeat-factor sampling, which shows images of rare classes more often.

use std::collections::{BTreeSet, HashMap};

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// How often each image comes in an epoch, from its classes. A class in less than the share
/// `threshold` of the images is repeated by the root of how far it falls short.
pub fn factors(classes: &[BTreeSet<u32>], threshold: f64) -> Vec<f64> {
    let mut counts = HashMap::<_, f64>::new();
    classes.iter().flatten().for_each(|class| *counts.entry(class).or_default() += 1.0);
    let factor = |class| (threshold * classes.len() as f64 / counts[class]).sqrt();
    classes.iter().map(|own| own.iter().map(factor).fold(1.0, f64::max)).collect()
}

/// The images in every epoch.
pub fn total(factors: &[f64]) -> usize {
    factors.iter().sum::<f64>().round() as usize
}

/// The position of each image, as often as its factor says, rounded up or down at random.
///
/// The fractions are laid end to end and cut at even steps, so every epoch has the same length.
pub fn repeated(factors: &[f64], random: &mut ChaCha8Rng) -> Vec<usize> {
    let mut counts: Vec<_> = factors.iter().map(|&factor| factor as usize).collect();
    let mut open: Vec<_> = (0..factors.len()).filter(|&at| factors[at].fract() > 0.0).collect();
    open.shuffle(random);
    let add = |sum: &mut f64, &at: &usize| {
        *sum += factors[at].fract();
        Some(*sum)
    };
    let ends: Vec<_> = open.iter().scan(0.0, add).collect();
    let (extra, start) = (total(factors) - counts.iter().sum::<usize>(), random.random::<f64>());
    for cut in 0..extra {
        let point = (cut as f64 + start) / extra as f64 * ends[ends.len() - 1];
        counts[open[ends.partition_point(|&end| end <= point).min(open.len() - 1)]] += 1;
    }
    counts.into_iter().enumerate().flat_map(|(at, count)| std::iter::repeat_n(at, count)).collect()
}
