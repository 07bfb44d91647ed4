//! Photos that are turned or sheared, which the core's rows cannot follow.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::planes::Planes;
use crate::image::{Colours, Pixels};
use crate::scene::{Affine, Convex};

/// The fraction bits of a position, and those of a weight.
const POSITION_BITS: u32 = 32;
const WEIGHT_BITS: u32 = 8;
/// The pixels that are fetched before they are blended.
const RUN: usize = 64;

/// The four pixels around each of a run of positions, as words of red, green and blue.
struct Taps {
    corners: [[u32; RUN]; 4],
    across: [u32; RUN],
    down: [u32; RUN],
}

/// Samples `pixels` bilinearly where `clip` has them. `map` takes them to the canvas.
pub fn warp(pixels: Pixels<'_>, map: Affine, clip: &Convex, out: &mut Planes) {
    let (rect, to_photo) = (out.rect, map.inverse());
    let fixed = |value: f64| (value * (1_u64 << POSITION_BITS) as f64) as i64;
    let step = [0, 1].map(|axis| fixed(to_photo.0[axis][0]));
    let mut taps = Taps { corners: [[0; RUN]; 4], across: [0; RUN], down: [0; RUN] };
    let mut planes = out.planes_mut();
    dispatch!(Level::new(), simd => for row in 0..rect.size.height as usize {
        let y = row + rect.y as usize;
        let columns = clip.row(y, rect.x + rect.size.width);
        for x in (columns.start.max(rect.x as usize)..columns.end).step_by(RUN) {
            let start = to_photo.apply([x as f64 + 0.5, y as f64 + 0.5]).map(|at| fixed(at - 0.5));
            let (count, at) = (RUN.min(columns.end - x), row * rect.size.width as usize + x - rect.x as usize);
            match pixels.colours {
                Colours::Rgb => taps.fetch::<3>(pixels, start, step, count),
                Colours::Gray => taps.fetch::<1>(pixels, start, step, count),
            }
            for (plane, levels) in planes.iter_mut().zip(taps.blend(simd)) {
                plane[at..at + count].iter_mut().zip(levels).for_each(|(out, level)| *out = level as u8);
            }
        }
    });
}

impl Taps {
    #[inline(always)]
    fn fetch<const BYTES: usize>(
        &mut self,
        pixels: Pixels<'_>,
        start: [i64; 2],
        step: [i64; 2],
        count: usize,
    ) {
        let (width, last) = (
            pixels.size.width as usize,
            [pixels.size.width, pixels.size.height].map(|side| side as usize - 1),
        );
        let word = |x: usize, y: usize| {
            let at = (y * width + x) * BYTES;
            match pixels.bytes.get(at..at + 4) {
                _ if BYTES == 1 => u32::from(pixels.bytes[at]) * 0x0001_0101,
                Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
                _ => u32::from_le_bytes([
                    pixels.bytes[at],
                    pixels.bytes[at + 1],
                    pixels.bytes[at + 2],
                    0,
                ]),
            }
        };
        for lane in 0..count.min(RUN) {
            let [x, y] = [0, 1].map(|axis| {
                start[axis]
                    .saturating_add(step[axis].saturating_mul(lane as i64))
                    .clamp(0, (last[axis] as i64) << POSITION_BITS)
            });
            [self.across[lane], self.down[lane]] =
                [x, y].map(|at| at as u32 >> (POSITION_BITS - WEIGHT_BITS));
            let [left, top] = [x, y].map(|at| (at >> POSITION_BITS) as usize);
            let (right, bottom) = ((left + 1).min(last[0]), (top + 1).min(last[1]));
            self.corners[0][lane] = word(left, top);
            self.corners[1][lane] = word(right, top);
            self.corners[2][lane] = word(left, bottom);
            self.corners[3][lane] = word(right, bottom);
        }
    }

    #[inline(always)]
    fn blend<S: Simd>(&self, simd: S) -> [[u32; RUN]; 3] {
        let mut levels = [[0; RUN]; 3];
        for at in (0..RUN).step_by(S::u32s::LEN) {
            let lanes = at..at + S::u32s::LEN;
            let (right, lower) = (
                S::u32s::from_slice(simd, &self.across[lanes.clone()]),
                S::u32s::from_slice(simd, &self.down[lanes.clone()]),
            );
            let one = S::u32s::splat(simd, 1 << WEIGHT_BITS);
            for (channel, levels) in (0..).zip(&mut levels) {
                let mut corners = [one; 4];
                for (corner, words) in corners.iter_mut().zip(&self.corners) {
                    *corner =
                        (S::u32s::from_slice(simd, &words[lanes.clone()]) >> (8 * channel)) & 0xff;
                }
                let top = corners[0] * (one - right) + corners[1] * right;
                let bottom = corners[2] * (one - right) + corners[3] * right;
                let sum = top * (one - lower) + bottom * lower + (1 << (2 * WEIGHT_BITS - 1));
                (sum >> (2 * WEIGHT_BITS)).store_slice(&mut levels[lanes.clone()]);
            }
        }
        levels
    }
}
