//! A run of a depthwise convolution's outputs in which each tap moves along one row.

use crate::format::{BLOCK, Gain, MAX_KERNEL_SIDE, MAX_ROUNDS, ROUND};
use crate::rescale::saturate;

/// The rows of a block that one round's weights take.
const ROUND_ROWS: usize = ROUND.div_ceil(2);

/// Checked as it is made and aimed, so that the assembly stays inside it.
pub struct Run<'a> {
    /// `block_rows` for each block of `channels`.
    pub(super) blocks: &'a [[i32; BLOCK]],
    pub(super) block_rows: usize,
    pub(super) channels: usize,
    /// The bytes from one output's tap to the next output's.
    pub(super) step: usize,
    pub(super) zero_point: i32,
    pub(super) pixels: usize,
    /// The kernel's rows and columns.
    size: [usize; 2],
    /// The input under each row. An empty one is padding.
    lines: [&'a [i8]; MAX_KERNEL_SIDE],
    /// Where in a line each column of the first output's kernel is, unless it is padding.
    columns: [Option<usize>; MAX_KERNEL_SIDE],
    padding: &'a [i8],
}

impl<'a> Run<'a> {
    pub fn new(
        blocks: &'a [[i32; BLOCK]],
        size: [usize; 2],
        channels: usize,
        step: usize,
        zero_point: i32,
        padding: &'a [i8],
    ) -> Self {
        assert!(size.iter().all(|side| (1..=MAX_KERNEL_SIDE).contains(side)) && channels >= BLOCK);
        let block_rows = 1 + ROUND_ROWS * (size[0] * size[1]).div_ceil(ROUND) + 2;
        assert!(channels.div_ceil(BLOCK).checked_mul(block_rows) == Some(blocks.len()));
        let (lines, columns) = ([&[][..]; _], [None; _]);
        Self {
            blocks,
            block_rows,
            channels,
            step,
            zero_point,
            pixels: 1,
            size,
            lines,
            columns,
            padding,
        }
    }

    /// Moves to the row of outputs that has these lines under it.
    #[inline(always)]
    pub fn read(&mut self, lines: impl Iterator<Item = &'a [i8]>) {
        self.lines.iter_mut().zip(lines).for_each(|(own, line)| *own = line);
    }

    /// Moves to `pixels` outputs of that row, the first of which has these columns.
    #[inline(always)]
    pub fn aim(&mut self, pixels: usize, column: impl Fn(usize) -> Option<usize>) {
        self.pixels = pixels;
        (0..).zip(&mut self.columns[..self.size[1]]).for_each(|(tap, own)| *own = column(tap));
    }

    /// Visits each tap, row by row: its values from that of the first output to that of the last.
    #[inline(always)]
    fn each_tap(&self, mut visit: impl FnMut(&'a [i8])) {
        let length = (self.pixels - 1).saturating_mul(self.step).saturating_add(self.channels);
        for line in &self.lines[..self.size[0]] {
            for column in &self.columns[..self.size[1]] {
                visit(match *column {
                    Some(start) if !line.is_empty() => &line[start..][..length],
                    _ => &self.padding[..length],
                });
            }
        }
    }

    /// Makes one channel of `output`, with `rescale` taking a sum and the channel's gain.
    pub fn channel(&self, channel: usize, output: &mut [i8], rescale: impl Fn(i32, Gain) -> i32) {
        let block = channel / BLOCK;
        let lane = channel - (block * BLOCK).min(self.channels - BLOCK);
        let rows = &self.blocks[block * self.block_rows..][..self.block_rows];
        let [biases, weights @ .., fractions, powers] = rows else { unreachable!() };
        let gain = bytemuck::cast([fractions[lane], powers[lane]]);

        let (mut taps, mut count) = ([(&[][..], 0); MAX_ROUNDS * ROUND], 0);
        self.each_tap(|values| {
            let (round, place) = (count / ROUND, count % ROUND);
            let pair: [i16; 2] = bytemuck::cast(weights[round * ROUND_ROWS + place / 2][lane]);
            taps[count] = (&values[channel..], i32::from(pair[place % 2]));
            count += 1;
        });
        for (pixel, output) in output[channel..].iter_mut().step_by(self.channels).enumerate() {
            let products = taps[..count]
                .iter()
                .map(|(values, weight)| i32::from(values[pixel * self.step]) * weight);
            let sum = products.fold(biases[lane], i32::wrapping_add);
            *output = saturate(rescale(sum, gain), self.zero_point);
        }
    }

    /// The address of each tap of whole rounds, for assembly that is about to fill `output`.
    #[cfg(dsp)]
    #[inline(always)]
    pub(super) fn addresses(
        &self,
        output: &[i8],
        table: &mut [core::mem::MaybeUninit<*const i8>; MAX_ROUNDS * ROUND],
    ) -> core::ops::Range<*const *const i8> {
        assert!(self.pixels > 0 && self.pixels.checked_mul(self.channels) == Some(output.len()));
        let table = &mut table[..(self.block_rows - 3) / ROUND_ROWS * ROUND];
        let (mut entries, mut last) = (table.iter_mut(), self.padding.as_ptr());
        self.each_tap(|values| {
            last = *entries.next().expect("the rounds hold the taps").write(values.as_ptr())
        });
        // Spare taps weigh nothing, but are read.
        entries.for_each(|entry| _ = entry.write(last));
        let range = table.as_ptr_range();
        range.start.cast()..range.end.cast()
    }
}
