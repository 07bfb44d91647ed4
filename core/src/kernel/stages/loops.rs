//! The loops over a row's vectors. Each is compiled for every back end and number of channels.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Outlet, Stages};
use crate::backend::{LANES, Lanes, Narrow, channels, dispatch};
use crate::filter::antialiased::Antialiased;
use crate::filter::{Block, Columns, Resampler, Vectors, with_resampler};
use crate::kernel::tone::Tone;

/// Whether the last source row of a span is resampled across in the loop that stores the output
/// row. Stores to memory are what limits a large processor, and arithmetic can hide behind them.
pub(super) const FUSES: bool = LANES > 1;

/// How many vectors that row is ahead of the output, so that neither waits for the other.
const LEAD: usize = 12;

/// Evaluates `$body` with the back end's `$lanes`, and the constant `$N` as the number of channels.
macro_rules! specialise {
    ($stages:expr, $lanes:ident, $N:ident => $body:expr) => {
        if $stages.source.channels.count() == 1 {
            const $N: usize = 1;
            dispatch!($stages.backend, $lanes => $body)
        } else {
            const $N: usize = 3;
            dispatch!($stages.backend, $lanes => $body)
        }
    };
}

impl Stages<'_> {
    /// Resamples source row `y` across into the ring, or only its first [`LEAD`] vectors.
    pub(super) fn keep_across(&mut self, y: u32, row: &[u8], only_begin: bool) {
        let most = if only_begin { LEAD } else { usize::MAX };
        with_resampler!(self.method, R => {
            specialise!(self, lanes, N => self.across::<R, _, N>(lanes, y, row, most))
        }, else ());
    }

    /// Puts source row `y` in the ring as it was unpacked.
    pub(super) fn keep_planes(&mut self, y: u32) {
        specialise!(self, lanes, N => self.copy_planes::<_, N>(lanes, y));
    }

    /// Writes the next row from the ring, and on the way finishes a source row that is `begun`.
    pub(super) fn write_across_first(&mut self, outlet: &mut Outlet<'_>, begun: Option<&[u8]>) {
        with_resampler!(self.method, R => {
            specialise!(self, lanes, N => self.across_first::<R, _, N>(lanes, outlet, begun))
        }, else ());
    }

    pub(super) fn write_down_first(&mut self, outlet: &mut Outlet<'_>) {
        specialise!(self, lanes, N => self.down_first::<_, N>(lanes, outlet));
    }

    /// Writes the row that was unpacked last.
    pub(super) fn write_copy(&mut self, outlet: &mut Outlet<'_>) {
        specialise!(self, lanes, N => self.copy::<_, N>(lanes, outlet));
    }

    pub(super) fn pad(&self, outlet: &mut Outlet<'_>, pixels: usize) {
        if pixels > 0 {
            specialise!(self, lanes, N => self.padding::<_, N>(lanes, outlet, pixels));
        }
    }

    /// The ring's slots for each vector, and the one that holds row `y`.
    #[inline(always)]
    fn slot<R: Resampler>(&self, y: u32) -> (usize, usize) {
        let slots = R::ROWS.unwrap_or(self.weights.len());
        (slots, y as usize % slots)
    }

    #[inline(always)]
    fn across<R: Resampler, S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        y: u32,
        row: &[u8],
        most: usize,
    ) {
        let (planes, columns) = (self.source.planes(row), self.columns.as_vectors::<S>());
        let (slots, slot) = self.slot::<R>(y);
        let vectors = cast_slice_mut(self.ring).chunks_exact_mut(slots);
        for (at, blocks) in vectors.enumerate().take(self.width.div_ceil(S::LEN).min(most)) {
            let partials = R::across::<S, N>(lanes, planes, columns, at);
            blocks[slot] = narrow::<S, R::Partial, N>(lanes, partials);
        }
    }

    #[inline(always)]
    fn across_first<R: Resampler, S: Lanes, const N: usize>(
        &mut self,
        lanes: S,
        outlet: &mut Outlet<'_>,
        begun: Option<&[u8]>,
    ) {
        let (planes, unfinished) = match begun {
            Some(row) if FUSES => (self.source.planes(row), self.width.div_ceil(S::LEN)),
            _ => ([&[][..]; N], 0),
        };
        // As a constant, this keeps the other way to gather out of the loop.
        let columns = Columns { has_windows: true, ..self.columns.as_vectors::<S>() };
        let (slots, slot) = self.slot::<R>(self.span.last);
        let ring: &mut [Block<S, R::Partial, N>] = cast_slice_mut(self.ring);
        let down = R::down::<S, N>(lanes, self.span, self.weights);
        store::<R, S, N>(
            lanes,
            outlet,
            &self.tone,
            self.width,
            #[inline(always)]
            |at| {
                let ahead = at + LEAD;
                if FUSES && ahead < unfinished {
                    let partials = R::across::<S, N>(lanes, planes, columns, ahead);
                    ring[ahead * slots + slot] = narrow::<S, R::Partial, N>(lanes, partials);
                }
                down(ring, at)
            },
        );
    }

    #[inline(always)]
    fn copy_planes<S: Lanes, const N: usize>(&mut self, _: S, y: u32) {
        let (slots, slot) = self.slot::<Antialiased>(y);
        let vectors = cast_slice_mut(self.ring).chunks_exact_mut(slots);
        for (blocks, block) in vectors.zip(self.source.blocks::<S, N>()) {
            blocks[slot] = *block;
        }
    }

    #[inline(always)]
    fn down_first<S: Lanes, const N: usize>(&mut self, lanes: S, outlet: &mut Outlet<'_>) {
        let down = Antialiased::down::<S, N>(lanes, self.span, self.weights);
        for (at, block) in self.source.blocks::<S, N>().iter_mut().enumerate() {
            *block = narrow::<S, u8, N>(lanes, down(cast_slice(self.ring), at));
        }
        let (planes, columns) = (self.source.planes(&[]), self.columns.as_vectors::<S>());
        store::<Antialiased, S, N>(
            lanes,
            outlet,
            &self.tone,
            self.width,
            #[inline(always)]
            |at| Antialiased::across::<S, N>(lanes, planes, columns, at),
        );
    }

    #[inline(always)]
    fn copy<S: Lanes, const N: usize>(&mut self, lanes: S, outlet: &mut Outlet<'_>) {
        let (planes, bytes) = (self.source.planes::<N>(&[]), self.width.next_multiple_of(S::LEN));
        let planes: [&[S::Array<u8>]; N] =
            channels!(N, c => cast_slice(&planes[c][self.skipped..][..bytes]));
        outlet.store(
            lanes,
            &self.tone,
            true,
            self.width,
            #[inline(always)]
            |at| channels!(N, c => lanes.widen(&planes[c][at])),
        );
    }

    #[inline(always)]
    fn padding<S: Lanes, const N: usize>(&self, lanes: S, outlet: &mut Outlet<'_>, pixels: usize) {
        let padding = channels!(N, c => lanes.splat(self.tone.padding[c]));
        match self.tone.quantiser {
            Some(_) => outlet.write::<S, u8, N>(lanes, pixels, |_| padding),
            None => outlet.write::<S, u32, N>(lanes, pixels, |_| padding),
        }
    }
}

/// Stores a row of `R`'s levels.
#[inline(always)]
fn store<R: Resampler, S: Lanes, const N: usize>(
    lanes: S,
    outlet: &mut Outlet<'_>,
    tone: &Tone<'_>,
    pixels: usize,
    mut levels: impl FnMut(usize) -> Vectors<S, N>,
) {
    // A filter of many taps takes a microcontroller so long that a call for each pixel adds little.
    if S::LEN == 1 && R::ROWS.is_none() && R::IS_WHOLE {
        outlet.store_shared(lanes, tone, pixels, &mut levels);
    } else {
        outlet.store(lanes, tone, R::IS_WHOLE, pixels, levels);
    }
}

#[inline(always)]
fn narrow<S: Lanes, T: Narrow, const N: usize>(lanes: S, vectors: Vectors<S, N>) -> Block<S, T, N> {
    channels!(N, c => lanes.narrow(vectors[c]))
}
