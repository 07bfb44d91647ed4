//! Finished pixels to their places, in a back end's instructions.

#[cfg(dsp)]
use super::dsp;
#[cfg(helium)]
use super::helium;
use super::scalar;
use crate::Backend;
#[cfg(dsp)]
use crate::backend::Isa;

/// The bytes of a tensor from one pixel of a row to the next, and from one channel to the next.
#[derive(Clone, Copy)]
pub(crate) struct Steps {
    pub pixel: isize,
    pub channel: usize,
}

/// Pixels with their channels together, and where the first goes. There is at least one, and each
/// has its place inside `to`. Routines rely on both.
pub(super) struct Spread<'a> {
    pub from: &'a [u8],
    pub count: usize,
    pub to: &'a mut [u8],
    pub start: usize,
    pub steps: Steps,
}

type Copier = fn(&mut [u8], &[u8]);
type Spreader = fn(&mut Spread<'_>);

#[derive(Clone, Copy)]
pub(crate) struct Mover {
    copy: Copier,
    spread: Spreader,
    channels: usize,
    element_bytes: usize,
}

impl Mover {
    /// For pixels of one or three `channels`, with elements of one or four bytes.
    #[inline(always)]
    pub fn new(backend: Backend, channels: usize, element_bytes: usize) -> Self {
        let (copy, bytes): (Copier, [Spreader; 2]) = match backend.0 {
            #[cfg(dsp)]
            Isa::Dsp => (dsp::copy, [dsp::spread::<1>, dsp::spread::<3>]),
            #[cfg(helium)]
            Isa::Helium => (helium::copy, [helium::spread::<1>, helium::spread::<3>]),
            _ => (<[u8]>::copy_from_slice, [scalar::spread::<1, 1>, scalar::spread::<3, 1>]),
        };
        let words: [Spreader; 2] = [scalar::spread::<1, 4>, scalar::spread::<3, 4>];
        let spread = if element_bytes == 1 { bytes } else { words }[usize::from(channels == 3)];
        Self { copy, spread, channels, element_bytes }
    }

    /// `copy_from_slice`.
    pub fn copy(&self, to: &mut [u8], from: &[u8]) {
        if !to.is_empty() {
            (self.copy)(to, from);
        }
    }

    /// Puts the first of `count` pixels at byte `start` of `to`, and the others `steps` apart.
    #[inline(always)]
    pub fn spread(&self, from: &[u8], count: usize, to: &mut [u8], start: usize, steps: Steps) {
        let last = start.wrapping_add_signed((count as isize - 1) * steps.pixel);
        let reach = (self.channels - 1) * steps.channel + self.element_bytes;
        assert!(count > 0 && to.get(start.max(last)..).is_some_and(|rest| rest.len() >= reach));
        let from = &from[..count * self.channels * self.element_bytes];
        (self.spread)(&mut Spread { from, count, to, start, steps });
    }
}
