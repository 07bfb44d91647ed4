//! A run of a depthwise convolution's outputs in which each tap moves along one row.

use crate::format::{BLOCK, Gain, MAX_ROUNDS, ROUND};
use crate::rescale::saturate;

/// The rows of a block that one round's weights take.
const ROUND_ROWS: usize = ROUND.div_ceil(2);

pub struct Run<'a> {
    /// `block_rows` for each block of `channels`.
    pub(super) blocks: &'a [[i32; BLOCK]],
    pub(super) block_rows: usize,
    pub(super) channels: usize,
    /// The bytes from one output's tap to the next output's.
    pub(super) step: usize,
    pub(super) zero_point: i32,
    /// Each tap of the first output, and all that follows it up to that of the last.
    pub(super) taps: [&'a [i8]; MAX_ROUNDS * ROUND],
    pub(super) pixels: usize,
    kernel_taps: usize,
    padding: &'a [i8],
}

impl<'a> Run<'a> {
    pub fn new(
        blocks: &'a [[i32; BLOCK]],
        kernel_taps: usize,
        channels: usize,
        step: usize,
        zero_point: i32,
        padding: &'a [i8],
    ) -> Self {
        let rounds = kernel_taps.div_ceil(ROUND);
        let block_rows = 1 + ROUND_ROWS * rounds + 2;
        assert!((1..=MAX_ROUNDS).contains(&rounds));
        assert!(blocks.len() == channels.div_ceil(BLOCK) * block_rows);
        let (taps, pixels) = ([padding; _], 0);
        Self { blocks, block_rows, channels, step, zero_point, taps, pixels, kernel_taps, padding }
    }

    /// Moves to `pixels` outputs. `start` says where in a line each column of the first one's
    /// kernel is, unless it is padding. An empty line is padding too.
    #[inline(always)]
    pub fn aim(
        &mut self,
        pixels: usize,
        lines: &[&'a [i8]],
        start: impl Fn(usize) -> Option<usize>,
    ) {
        let length = (pixels - 1).saturating_mul(self.step).saturating_add(self.channels);
        let (width, padding) = (self.kernel_taps / lines.len(), &self.padding[..length]);
        for column in 0..width {
            let start = start(column);
            for (row, line) in lines.iter().enumerate() {
                self.taps[row * width + column] = match start {
                    Some(start) if !line.is_empty() => &line[start..][..length],
                    _ => padding,
                };
            }
        }
        self.pixels = pixels;
    }

    /// Makes one channel of `output`, with `rescale` taking a sum and the channel's gain.
    pub fn channel(&self, channel: usize, output: &mut [i8], rescale: impl Fn(i32, Gain) -> i32) {
        let block = channel / BLOCK;
        let lane = channel - (block * BLOCK).min(self.channels.saturating_sub(BLOCK));
        let rows = &self.blocks[block * self.block_rows..][..self.block_rows];
        let [biases, weights @ .., fractions, powers] = rows else { unreachable!() };
        let gain = bytemuck::cast([fractions[lane], powers[lane]]);
        let outputs = output[channel..].iter_mut().step_by(self.channels).take(self.pixels);
        for (pixel, output) in outputs.enumerate() {
            let (at, mut sum) = (pixel * self.step + channel, biases[lane]);
            let rounds = weights.as_chunks::<ROUND_ROWS>().0;
            for (taps, rows) in self.taps.as_chunks::<ROUND>().0.iter().zip(rounds) {
                for (index, tap) in taps.iter().enumerate() {
                    let weight =
                        bytemuck::cast_ref::<_, [i16; 2]>(&rows[index / 2][lane])[index % 2];
                    sum = sum.wrapping_add(i32::from(tap[at]) * i32::from(weight));
                }
            }
            *output = saturate(rescale(sum, gain), self.zero_point);
        }
    }

    /// The address of each tap, for assembly that is about to fill `output`.
    #[cfg(dsp)]
    #[inline(always)]
    pub(super) fn addresses<'t>(
        &self,
        output: &[i8],
        table: &'t mut [core::mem::MaybeUninit<*const i8>; MAX_ROUNDS * ROUND],
    ) -> core::ops::Range<*const *const i8> {
        assert!(self.pixels > 0 && self.pixels.checked_mul(self.channels) == Some(output.len()));
        let count = self.kernel_taps.div_ceil(ROUND);
        let rounds =
            table.as_chunks_mut::<ROUND>().0.iter_mut().zip(self.taps.as_chunks::<ROUND>().0);
        for (addresses, taps) in rounds.take(count) {
            *addresses = taps.map(|tap| core::mem::MaybeUninit::new(tap.as_ptr()));
        }
        let range = table[..count * ROUND].as_ptr_range();
        range.start.cast()..range.end.cast()
    }
}
