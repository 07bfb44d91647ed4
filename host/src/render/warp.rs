//! Photos that are turned or sheared, which the core's rows cannot follow.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::planes::Planes;
use crate::image::{Colours, Pixels};
use crate::scene::{Affine, Convex};

/// The fraction bits of a position, which fits 31 with the longest side, and those of a weight.
const POSITION_BITS: u32 = 14;
const WEIGHT_BITS: u32 = 8;
/// The pixels that go through each stage together.
const RUN: usize = 64;

/// What a run of output pixels is blended from.
struct Taps {
    /// The pixel at the top left of each, counted along the photo's rows.
    pixels: [u32; RUN],
    /// The weights of the right pixels, and of the lower ones.
    weights: [[u32; RUN]; 2],
    /// The upper and the lower two pixels of each, as six bytes.
    pairs: [[u64; RUN]; 2],
}

/// Samples `pixels` bilinearly where `clip` has them. `map` takes them to the canvas.
pub fn warp(pixels: Pixels<'_>, map: Affine, clip: &Convex, out: &mut Planes) {
    let (rect, to_photo) = (out.rect, map.inverse());
    let fixed = |value: f64| (value * f64::from(1 << POSITION_BITS)) as i32;
    let ramps = to_photo.0.map(|[step, ..]| std::array::from_fn(|lane| fixed(step * lane as f64)));
    let mut taps = Taps { pixels: [0; RUN], weights: [[0; RUN]; 2], pairs: [[0; RUN]; 2] };
    let (mut planes, rows) = (out.planes_mut(), clip.rows(rect.x + rect.size.width));
    warm(pixels, &clip.mapped(to_photo));
    dispatch!(Level::new(), simd => for row in 0..rect.size.height as usize {
        let y = row + rect.y as usize;
        let columns = rows(y);
        for x in (columns.start.max(rect.x as usize)..columns.end).step_by(RUN) {
            let [left, top] = to_photo.apply([x as f64 + 0.5, y as f64 + 0.5]);
            let count = RUN.min(columns.end - x);
            let at = row * rect.size.width as usize + x - rect.x as usize;
            taps.locate(pixels, [fixed(left - 0.5), fixed(top - 0.5)], &ramps);
            taps.fetch(pixels, count);
            for (plane, levels) in planes.iter_mut().zip(&taps.blend(simd)) {
                for (out, &level) in plane[at..at + count].iter_mut().zip(levels) {
                    *out = level as u8;
                }
            }
        }
    });
}

/// Reads the part of the photo that `clip` covers along its rows, which a processor fetches ahead
/// of. Across them, as a turn reads, it would wait for every line of its cache.
fn warm(Pixels { size, colours, bytes }: Pixels<'_>, clip: &Convex) {
    const LINE: usize = 64;
    let (rows, each) = (clip.rows(size.width), colours.count());
    for (y, row) in bytes.chunks_exact(size.width as usize * each).enumerate() {
        let columns = rows(y);
        let lines = row[columns.start * each..columns.end * each].iter().step_by(LINE);
        std::hint::black_box(lines.fold(0, |all, byte| all | byte));
    }
}

impl Taps {
    #[inline(always)]
    fn locate(&mut self, pixels: Pixels<'_>, start: [i32; 2], ramps: &[[i32; RUN]; 2]) {
        let sides = [pixels.size.width, pixels.size.height];
        self.pixels = [0; RUN];
        for (axis, stride) in [(0, 1), (1, sides[0])] {
            // The last pixel is the second of a pair, with all the weight.
            let (last, last_pair) =
                ((sides[axis] as i32 - 1) << POSITION_BITS, sides[axis].saturating_sub(2));
            for ((pixel, weight), ramp) in
                self.pixels.iter_mut().zip(&mut self.weights[axis]).zip(&ramps[axis])
            {
                let at = start[axis].wrapping_add(*ramp).max(0).min(last) as u32;
                let first = (at >> POSITION_BITS).min(last_pair);
                *weight = (at - (first << POSITION_BITS)) >> (POSITION_BITS - WEIGHT_BITS);
                *pixel += first * stride;
            }
        }
    }

    #[inline(always)]
    fn fetch(&mut self, Pixels { size, colours, bytes }: Pixels<'_>, count: usize) {
        for (pairs, below) in self.pairs.iter_mut().zip([0, size.width as usize]) {
            for (pair, &pixel) in pairs.iter_mut().zip(&self.pixels[..count]) {
                let at = pixel as usize + below;
                *pair = match bytes.get(3 * at..3 * at + 8) {
                    Some(whole) if colours == Colours::Rgb => {
                        u64::from_le_bytes(whole.try_into().unwrap_or_default())
                    }
                    _ => pair_by_bytes(bytes, colours, at),
                };
            }
        }
    }

    #[inline(always)]
    fn blend<S: Simd>(&self, simd: S) -> [[u32; RUN]; 3] {
        let (mut levels, len) = ([[0; RUN]; 3], S::u32s::LEN);
        for at in (0..RUN).step_by(len) {
            let right = S::u32s::from_slice(simd, &self.weights[0][at..at + len]);
            let lower = S::u32s::from_slice(simd, &self.weights[1][at..at + len]);
            let top = across(simd, &self.pairs[0][at..at + len], right);
            let bottom = across(simd, &self.pairs[1][at..at + len], right);
            for ((levels, top), bottom) in levels.iter_mut().zip(top).zip(bottom) {
                let sum =
                    (top << WEIGHT_BITS) + (bottom - top) * lower + (1 << (2 * WEIGHT_BITS - 1));
                (sum >> (2 * WEIGHT_BITS)).store_slice(&mut levels[at..at + len]);
            }
        }
        levels
    }
}

/// Red, green and blue between the two pixels of each pair, with a weight's fraction bits.
#[inline(always)]
fn across<S: Simd>(simd: S, pairs: &[u64], right: S::u32s) -> [S::u32s; 3] {
    let (first, second) = bytemuck::cast_slice::<_, u32>(pairs).split_at(S::u32s::LEN);
    let (first, second) = (S::u32s::from_slice(simd, first), S::u32s::from_slice(simd, second));
    let (near, rest) = (first.unzip_low(second), first.unzip_high(second));
    let (far, left) = ((near >> 24) | (rest << 8), S::u32s::splat(simd, 1 << WEIGHT_BITS) - right);
    // Red and blue are far enough apart in a word to share a multiplication.
    let outer = (near & 0xff_00ff) * left + (far & 0xff_00ff) * right;
    let green = (near & 0xff00) * left + (far & 0xff00) * right;
    [outer & 0xffff, green >> 8, outer >> 16]
}

/// The pixel `at` and the next, of a gray photo or near the end of any. What is past that has no weight.
#[inline(always)]
fn pair_by_bytes(bytes: &[u8], colours: Colours, at: usize) -> u64 {
    let level = |at: usize| u64::from(bytes.get(at).copied().unwrap_or(0));
    match colours {
        Colours::Gray => (level(at) | level(at + 1) << 24) * 0x01_0101,
        Colours::Rgb => (0..6).fold(0, |pair, byte| pair | level(3 * at + byte) << (8 * byte)),
    }
}
