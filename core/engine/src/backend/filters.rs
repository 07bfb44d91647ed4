//! A convolution's filters, checked once so that the assembly stays inside them.

use super::dot;
use crate::format::{GROUP, Gain, SPARE_WORDS};
use crate::rescale::saturate;

/// The words of a filter besides its weights: a bias and a gain.
const EXTRA_WORDS: usize = 3;

pub struct Filters<'a> {
    /// The filters, and the spare words.
    pub(super) words: &'a [i32],
    /// The weights of a filter: some whole words of them.
    pub(super) depth: usize,
    /// How many filters there are: at least one.
    pub(super) channels: usize,
    pub(super) zero_point: i32,
    /// Room for a group's patches, in 16 bits or in whole vectors.
    #[cfg_attr(not(dsp), expect(dead_code))]
    pub(super) scratch: &'a mut [u32],
}

/// Some patches, and where their pixels go. A short group repeats its last.
#[cfg(dsp)]
#[repr(C)]
pub(super) struct Group {
    pub patches: [*const i8; GROUP],
    pub output: *mut i8,
    /// From `output`.
    pub places: [usize; GROUP],
}

impl<'a> Filters<'a> {
    pub fn scratch_bytes(depth: usize) -> usize {
        GROUP * (2 * depth).max(16) + align_of::<u32>()
    }

    pub fn new(
        words: &'a [i32],
        depth: usize,
        channels: usize,
        zero_point: i32,
        scratch: &'a mut [i8],
    ) -> Self {
        assert!(depth > 0 && depth.is_multiple_of(4) && channels > 0);
        assert!(
            channels.saturating_mul(depth / 4 + EXTRA_WORDS).checked_add(SPARE_WORDS)
                == Some(words.len())
        );
        let scratch =
            &mut bytemuck::pod_align_to_mut(scratch).1[..Self::scratch_bytes(depth) / 4 - 1];
        Self { words, depth, channels, zero_point, scratch }
    }

    /// The words of each filter.
    pub(super) fn stride(&self) -> usize {
        self.depth / 4 + EXTRA_WORDS
    }

    /// Makes one channel of `output`, with `rescale` taking a sum and the channel's gain.
    pub fn channel(
        &self,
        channel: usize,
        patches: &[i8],
        output: &mut [i8],
        rescale: impl Fn(i32, Gain) -> i32,
    ) {
        let filter = &self.words[channel * self.stride()..][..self.stride()];
        let &[bias, ref weights @ .., fraction, power] = filter else { unreachable!() };
        let (weights, gain) = (bytemuck::cast_slice(weights), bytemuck::cast([fraction, power]));
        let outputs = output[channel..].iter_mut().step_by(self.channels);
        for (patch, output) in patches.chunks(self.depth).zip(outputs) {
            let sum = bias.wrapping_add(dot(patch, weights));
            *output = saturate(rescale(sum, gain), self.zero_point);
        }
    }

    /// Visits the groups of `patches`, which have a pixel each in `output`.
    #[cfg(dsp)]
    #[inline(always)]
    pub(super) fn each_group(
        &self,
        patches: &[i8],
        output: &mut [i8],
        mut visit: impl FnMut(&Group),
    ) {
        let (depth, channels) = (self.depth, self.channels);
        let pixels = patches.len() / depth;
        assert!(pixels.checked_mul(channels) == Some(output.len()));
        let mut group = |first: usize, count: usize| {
            let indices: [_; GROUP] = core::array::from_fn(|index| index.min(count - 1));
            visit(&Group {
                patches: indices
                    .map(|index| patches.as_ptr().wrapping_add((first + index) * depth)),
                output: output.as_mut_ptr().wrapping_add(first * channels),
                places: indices.map(|index| index * channels),
            });
        };
        (0..pixels / GROUP).for_each(|number| group(number * GROUP, GROUP));
        if let rest @ 1.. = pixels % GROUP {
            group(pixels - rest, rest);
        }
    }
}
