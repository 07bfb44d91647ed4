//! Pixels of three bytes to planes, which compilers do not vectorise well.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use super::GROUP;

/// For each plane, the bytes to take from each of three vectors of pixels.
type Table = [[[u8; GROUP]; 3]; 3];

#[inline(always)]
pub(super) fn split<S: Simd>(simd: S, pixels: &[[u8; 3]; GROUP]) -> [[u8; GROUP]; 3] {
    // Only AVX-512 shuffles well across more than 16 bytes.
    if S::u8s::LEN == 64 {
        split_with::<S, u8x64<S>>(simd, &const { table(64) }, pixels)
    } else {
        split_with::<S, u8x16<S>>(simd, &const { table(16) }, pixels)
    }
}

/// The table for vectors of `len` bytes.
const fn table(len: usize) -> Table {
    // An index past the vector gives zero.
    let mut table = [[[u8::MAX; GROUP]; 3]; 3];
    let mut byte = 0;
    while byte < 3 * len {
        table[byte % 3][byte / len][byte / 3] = (byte % len) as u8;
        byte += 1;
    }
    table
}

#[inline(always)]
fn split_with<S: Simd, V: SimdInt<S, Element = u8, ByteVector = V>>(
    simd: S,
    table: &Table,
    pixels: &[[u8; 3]; GROUP],
) -> [[u8; GROUP]; 3] {
    let mut planes = [[0; GROUP]; 3];
    for (part, pixels) in pixels.as_flattened().chunks_exact(3 * V::LEN).enumerate() {
        for (plane, indices) in planes.iter_mut().zip(table) {
            let mut levels = V::splat(simd, 0);
            for (indices, bytes) in indices.iter().zip(pixels.chunks_exact(V::LEN)) {
                let indices = V::from_slice(simd, &indices[..V::LEN]);
                levels |= V::from_slice(simd, bytes).swizzle_dyn_precise(indices);
            }
            levels.store_slice(&mut plane[part * V::LEN..][..V::LEN]);
        }
    }
    planes
}
