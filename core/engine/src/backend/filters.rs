//! A convolution's filters, checked once so that the assembly stays inside them.

use super::dot;
use crate::format::{GROUP, Gain};

/// The words of a filter besides its weights: a bias and a gain.
const EXTRA_WORDS: usize = 3;

pub struct Filters<'a> {
    pub(super) words: &'a [i32],
    /// The weights of a filter: some whole words of them.
    pub(super) depth: usize,
    /// How many filters there are: at least one.
    channels: usize,
    zero_point: i32,
    /// Room for a group's patches in 16 bits.
    #[cfg_attr(any(helium, not(dsp)), allow(dead_code))]
    pub(super) widened: &'a mut [u32],
}

impl<'a> Filters<'a> {
    pub fn new(
        words: &'a [i32],
        depth: usize,
        channels: usize,
        zero_point: i32,
        scratch: &'a mut [i8],
    ) -> Self {
        assert!(depth > 0 && depth.is_multiple_of(4) && channels > 0);
        assert!(channels.checked_mul(depth / 4 + EXTRA_WORDS) == Some(words.len()));
        let widened = &mut bytemuck::pod_align_to_mut(scratch).1[..depth / 2 * GROUP];
        Self { words, depth, channels, zero_point, widened }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn zero_point(&self) -> i32 {
        self.zero_point
    }

    /// A filter's bias, weights and gain.
    fn filter(&self, channel: usize) -> (i32, &[i8], Gain) {
        let length = self.depth / 4 + EXTRA_WORDS;
        let &[bias, ref weights @ .., fraction, power] = &self.words[channel * length..][..length]
        else {
            unreachable!()
        };
        (bias, bytemuck::cast_slice(weights), bytemuck::cast([fraction, power]))
    }

    pub fn sum(&self, channel: usize, patch: &[i8]) -> i32 {
        let (bias, weights, _) = self.filter(channel);
        bias.wrapping_add(dot(patch, weights))
    }

    pub(super) fn gain(&self, channel: usize) -> Gain {
        self.filter(channel).2
    }

    /// Where the pixel of each patch starts in `output`. A short group repeats its last.
    #[cfg(dsp)]
    #[inline(always)]
    pub(super) fn places(&self, patches: [&[i8]; GROUP], output: &[i8]) -> [usize; GROUP] {
        assert!(patches.iter().all(|patch| patch.len() == self.depth));
        let last = output.len().checked_sub(self.channels).expect("the output has a pixel");
        core::array::from_fn(|index| (index * self.channels).min(last))
    }
}
