//! [`Lanes`] for every SIMD instruction set.

use bytemuck::{Pod, Zeroable, bytes_of_mut, cast_slice};
use fearless_simd::prelude::*;

use super::{GROUP, Head, Lanes, Narrow, channels, planes};

/// What differs between the instruction sets. The defaults suit those of 128 bits.
pub(crate) trait Wide: Simd {
    type Array<T: Pod>: Pod + AsRef<[T]>;
    type Line: Pod;
    const STREAMS: bool = false;
    const WINDOW: usize = Self::u8s::LEN;

    /// Shuffles each part of a vector from its own window of `plane`.
    #[inline(always)]
    fn shuffle(self, plane: &[u8], [start, _]: [usize; 2], indices: Self::u8s) -> Self::u8s {
        Self::u8s::from_slice(self, &plane[start..start + Self::WINDOW]).swizzle_dyn(indices)
    }

    /// The word from each of the lanes `from`.
    #[inline(always)]
    fn permute(self, words: Self::u32s, from: Self::u32s) -> Self::u32s {
        words.swizzle_dyn((from * (4 * EACH_BYTE) + BYTE_INDICES).to_bytes())
    }

    /// # Safety
    ///
    /// As for [`Lanes::stream`].
    #[allow(unsafe_code)]
    #[inline(always)]
    unsafe fn stream(self, words: Self::u32s, to: &mut Self::Line) {
        words.to_bytes().store_slice(bytes_of_mut(to));
    }
}

#[cfg(target_arch = "aarch64")]
impl Wide for fearless_simd::Neon {
    type Array<T: Pod> = [T; 4];
    type Line = [u32; 4];
}

/// An offset times the first, plus the second, indexes the four bytes from that offset on.
const EACH_BYTE: u32 = 0x0101_0101;
const BYTE_INDICES: u32 = 0x0302_0100;

impl<S: Wide> Lanes for S {
    const LEN: usize = S::u32s::LEN;
    const WINDOW: usize = <S as Wide>::WINDOW;
    const STREAMS: bool = <S as Wide>::STREAMS;

    type Words = S::u32s;
    type Floats = S::f32s;
    type Array<T: Pod> = <S as Wide>::Array<T>;
    type Line = <S as Wide>::Line;

    #[inline(always)]
    fn run<R>(self, stage: impl FnOnce(Self) -> R) -> R {
        self.vectorize(
            #[inline(always)]
            || stage(self),
        )
    }

    #[inline(always)]
    fn splat(self, word: u32) -> S::u32s {
        S::u32s::splat(self, word)
    }

    #[inline(always)]
    fn widen<T: Narrow>(self, array: &Self::Array<T>) -> S::u32s {
        if size_of::<T>() == 4 {
            return S::u32s::from_slice(self, cast_slice(array.as_ref()));
        }
        S::u32s::from_fn(
            self,
            #[inline(always)]
            |lane| array.as_ref()[lane].into(),
        )
    }

    #[inline(always)]
    fn narrow<T: Narrow>(self, words: S::u32s) -> Self::Array<T> {
        let size = size_of::<T>();
        let low_bytes = S::u8s::from_fn(
            self,
            #[inline(always)]
            |at| (at / size * 4 + at % size) as u8 % S::u8s::LEN as u8,
        );
        let packed = if size == 4 { words } else { words.swizzle_dyn(low_bytes) }.to_bytes();
        let mut array = Self::Array::zeroed();
        bytes_of_mut(&mut array).copy_from_slice(&packed.as_slice()[..size * Self::LEN]);
        array
    }

    #[inline(always)]
    fn to_floats(self, words: S::u32s) -> S::f32s {
        // Only signed words convert in one instruction everywhere.
        words.bitcast::<S::i32s>().to_float()
    }

    #[inline(always)]
    fn difference(self, from: S::u32s, to: S::u32s) -> S::f32s {
        self.to_floats(to - from)
    }

    #[inline(always)]
    fn to_bits(self, floats: S::f32s) -> S::u32s {
        floats.bitcast()
    }

    #[inline(always)]
    fn with_bits(self, words: S::u32s) -> S::f32s {
        words.bitcast()
    }

    #[inline(always)]
    fn min(self, words: S::u32s, most: u32) -> S::u32s {
        words.min(most)
    }

    #[inline(always)]
    fn clamp(self, floats: S::f32s, [least, most]: [f32; 2]) -> S::f32s {
        floats.max(least).min(most)
    }

    #[inline(always)]
    fn look_up(self, _: &[u8; 256], _: S::u32s) -> Option<S::u32s> {
        None
    }

    #[inline(always)]
    fn gather<const N: usize>(
        self,
        planes: [&[u8]; N],
        [columns, windows]: &Head<Self>,
        has_windows: bool,
    ) -> [S::u32s; N] {
        if !has_windows {
            return gather_far_apart(self, planes, columns.as_ref());
        }
        let windows = [windows.as_ref()[0] as usize, windows.as_ref()[1] as usize];
        let indices = Lanes::widen(self, columns).to_bytes();
        channels!(N, c => self.shuffle(planes[c], windows, indices).bitcast())
    }

    #[inline(always)]
    fn mirror(self, levels: &mut [u8]) {
        let bytes = S::u8s::LEN;
        for front in (0..levels.len().div_ceil(2)).step_by(bytes) {
            let back = levels.len() - bytes - front;
            let first = S::u8s::from_slice(self, &levels[front..front + bytes]);
            let last = S::u8s::from_slice(self, &levels[back..back + bytes]);
            first.reverse().store_slice(&mut levels[back..back + bytes]);
            last.reverse().store_slice(&mut levels[front..front + bytes]);
        }
    }

    #[inline(always)]
    fn to_planes(self, pixels: &[[u8; 3]; GROUP]) -> [[u8; GROUP]; 3] {
        planes::split(self, pixels)
    }

    /// Three has no factor in common with the lanes. So the values of one channel fall in different
    /// lanes of the three results, and one permutation places them all.
    #[inline(always)]
    fn to_pixels(self, planes: [S::u32s; 3]) -> [S::u32s; 3] {
        let len = Self::LEN;
        let [a, b, c] = channels!(3, c => {
            let place = |lane: usize| (c + 3 * len - lane) * len % 3 * len + lane;
            self.permute(planes[c], S::u32s::from_fn(self, |lane| (place(lane) / 3) as u32))
        });
        channels!(3, part => {
            let channel = S::u32s::from_fn(self, |lane| ((part * len + lane) % 3) as u32);
            channel.simd_eq(0).select(a, channel.simd_eq(1).select(b, c))
        })
    }

    #[inline(always)]
    fn join(self, pending: S::u32s, lane: usize, new: S::u32s) -> [S::u32s; 2] {
        let lanes = S::u32s::from_fn(self, |lane| lane as u32);
        let rotated = self.permute(new, (lanes - lane as u32) & (Self::LEN as u32 - 1));
        [lanes.simd_lt(lane as u32).select(pending, rotated), rotated]
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    unsafe fn stream(self, words: S::u32s, to: &mut Self::Line) {
        // SAFETY: the two have one contract.
        unsafe { Wide::stream(self, words, to) };
    }
}

/// Gathers from as many vectors as it takes, each loaded at the first start that is still missing.
#[inline(always)]
fn gather_far_apart<S: Simd, const N: usize>(
    simd: S,
    planes: [&[u8]; N],
    starts: &[u32],
) -> [S::u32s; N] {
    let (all, bytes) = (S::u32s::from_slice(simd, starts), S::u8s::LEN);
    let (mut quads, mut done) = ([all; N], 0);
    while let Some(&first) = starts.get(done) {
        let (offsets, first) = (all - first, first as usize);
        let is_near = offsets.simd_le(bytes as u32 - 4);
        let indices = (offsets * EACH_BYTE + BYTE_INDICES).to_bytes();
        quads = channels!(N, c => {
            let loaded = S::u8s::from_slice(simd, &planes[c][first..first + bytes]);
            is_near.select(loaded.swizzle_dyn(indices).bitcast(), quads[c])
        });
        done += is_near.to_bitmask().count_ones() as usize;
    }
    quads
}
