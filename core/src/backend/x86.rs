//! What x86 has beyond portable vectors, above all stores that write memory without reading it.
#![allow(unsafe_code)]

use core::arch::x86_64::*;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{Avx2, Avx512, Sse4_2, u8x16, u8x32, u32x8, u32x16};

use super::simd::Wide;

impl Wide for Sse4_2 {
    type Array<T: Pod> = [T; 4];
    type Line = [u32; 4];
}

// It does not stream. Its stores fill half a cache line, and on Zen 3 such stores take three times
// as long if the planes are a multiple of 4096 bytes apart, as they are on most padded canvases.
impl Wide for Avx2 {
    type Array<T: Pod> = [T; 8];
    type Line = [u32; 8];
    const WINDOW: usize = 16;

    #[inline(always)]
    fn shuffle(self, plane: &[u8], [low, high]: [usize; 2], indices: u8x32<Self>) -> u8x32<Self> {
        let low = u8x16::from_slice(self, &plane[low..low + 16]);
        let high = u8x16::from_slice(self, &plane[high..high + 16]);
        low.combine(high).swizzle_dyn_within_blocks(indices)
    }

    #[inline(always)]
    fn permute(self, words: u32x8<Self>, from: u32x8<Self>) -> u32x8<Self> {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_permutevar8x32_epi32(words.into(), from.into()) }.simd_into(self)
    }
}

impl Wide for Avx512 {
    type Array<T: Pod> = [T; 16];
    type Line = __m512i;
    const STREAMS: bool = true;

    #[inline(always)]
    fn permute(self, words: u32x16<Self>, from: u32x16<Self>) -> u32x16<Self> {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_permutexvar_epi32(from.into(), words.into()) }.simd_into(self)
    }

    #[inline(always)]
    unsafe fn stream(self, words: u32x16<Self>, to: &mut __m512i) {
        // SAFETY: the token proves AVX-512, the type of `to` its alignment, and the caller fences.
        unsafe { _mm512_stream_si512(to, words.into()) }
    }
}

/// Makes streamed stores visible.
pub(crate) fn fence() {
    // SAFETY: every x86-64 processor has SSE.
    unsafe { _mm_sfence() };
}

/// Starts to fetch the memory that a run of plain stores at `place` reaches soon.
#[inline(always)]
pub(crate) fn prefetch_after<T>(place: &T) {
    let ahead = core::ptr::from_ref(place).wrapping_byte_add(512);
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead.cast()) };
}

/// Starts to fetch `bytes`, which are needed soon. A photo decoded long ago has left the cache.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    for line in bytes.chunks(64) {
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}
