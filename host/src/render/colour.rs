//! Changes of colour on planes. They are written once on vectors, and every back end gives the
//! same bytes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::scene::Recolour;

/// Pillow's weights of red, green and blue in gray, with 16 fraction bits.
const GRAY: [i32; 3] = [19595, 38470, 7471];
/// The fraction bits of OpenCV's reciprocals.
const BITS: u32 = 12;
/// The pixels whose three planes fit the nearest cache.
const IN_CACHE: usize = 8192;

/// Changes every pixel. `mean` is the gray that a change of contrast starts from.
pub fn apply(change: &Recolour, mean: u8, planes: [&mut [u8]; 3]) {
    apply_at(Level::new(), change, mean, planes);
}

fn apply_at(level: Level, change: &Recolour, mean: u8, mut planes: [&mut [u8]; 3]) {
    match *change {
        Recolour::Hsv { hues, shift, saturation, value } => {
            let (to, from) = (
                ToHsv { hues, shift: shift.rem_euclid(hues) },
                FromHsv { hues, gains: [saturation, value].map(multiplier) },
            );
            // In one pass, each pixel's chain of steps is too long for a processor to overlap many.
            let [red, green, blue] = planes.map(|plane| plane.chunks_mut(IN_CACHE));
            for ((red, green), blue) in red.zip(green).zip(blue) {
                dispatch!(level, simd => each_pixel(simd, [red, green, blue], &to));
                dispatch!(level, simd => each_pixel(simd, [red, green, blue], &from));
            }
        }
        Recolour::Brightness(factor) => {
            dispatch!(level, simd => each_pixel(simd, planes, &Spread { factor, from: Some(0) }))
        }
        Recolour::Contrast(factor, _) => {
            dispatch!(level, simd => each_pixel(simd, planes, &Spread { factor, from: Some(mean) }))
        }
        Recolour::Saturation(factor) => {
            dispatch!(level, simd => each_pixel(simd, planes, &Spread { factor, from: None }))
        }
        Recolour::Channels(mut order) => {
            for channel in 0..2 {
                let other = order[channel];
                if let Ok([own, wanted]) = planes.get_disjoint_mut([channel, other]) {
                    own.swap_with_slice(wanted);
                    order
                        .iter_mut()
                        .filter(|from| **from == channel)
                        .for_each(|from| *from = other);
                }
            }
        }
    }
}

pub fn mean_gray(planes: [&[u8]; 3]) -> u8 {
    let sum = |(plane, weight): (&[u8], i32)| {
        plane.iter().map(|&level| u64::from(level)).sum::<u64>() * weight as u64
    };
    let total: u64 = planes.into_iter().zip(GRAY).map(sum).sum();
    ((total / planes[0].len() as u64 + (1 << 15)) >> 16) as u8
}

/// From three levels of a pixel in each lane to three others from 0 to 255.
trait PerPixel {
    fn change<S: Simd>(&self, simd: S, rgb: [S::i32s; 3]) -> [S::i32s; 3];
}

#[inline(always)]
fn each_pixel<S: Simd>(simd: S, [red, green, blue]: [&mut [u8]; 3], change: &impl PerPixel) {
    let (len, whole) = (S::u8s::LEN, red.len() - red.len() % S::u8s::LEN);
    let [(red, red_end), (green, green_end), (blue, blue_end)] =
        [red, green, blue].map(|plane| plane.split_at_mut(whole));
    let mut padded = [[0; 64]; 3];
    let ends = [red_end, green_end, blue_end];
    padded.iter_mut().zip(&ends).for_each(|(padded, end)| padded[..end.len()].copy_from_slice(end));
    let [last_red, last_green, last_blue] = padded.each_mut().map(|padded| &mut padded[..len]);
    for planes in [[red, green, blue], [last_red, last_green, last_blue]] {
        let [red, green, blue] = planes.map(|plane| plane.chunks_exact_mut(len));
        for ((red, green), blue) in red.zip(green).zip(blue) {
            // Each word holds four pixels' levels, so no shuffle is needed to widen them.
            let words = [load(simd, red), load(simd, green), load(simd, blue)];
            let mut changed = [S::i32s::splat(simd, 0); 3];
            for shift in [0, 8, 16, 24] {
                let rgb = [
                    (words[0] >> shift) & 0xff,
                    (words[1] >> shift) & 0xff,
                    (words[2] >> shift) & 0xff,
                ];
                let [r, g, b] = change.change(simd, rgb);
                changed = [
                    changed[0] | (r << shift),
                    changed[1] | (g << shift),
                    changed[2] | (b << shift),
                ];
            }
            changed[0].to_bytes().store_slice(red);
            changed[1].to_bytes().store_slice(green);
            changed[2].to_bytes().store_slice(blue);
        }
    }
    ends.into_iter()
        .zip(padded)
        .for_each(|(end, padded)| end.copy_from_slice(&padded[..end.len()]));
}

#[inline(always)]
fn load<S: Simd>(simd: S, levels: &[u8]) -> S::i32s {
    S::u8s::from_slice(simd, levels).bitcast()
}

/// Pillow's blend with a gray image: the given gray, or each pixel's own.
struct Spread {
    factor: f32,
    from: Option<u8>,
}

impl PerPixel for Spread {
    #[inline(always)]
    fn change<S: Simd>(&self, simd: S, mut rgb: [S::i32s; 3]) -> [S::i32s; 3] {
        let gray = match self.from {
            Some(level) => S::i32s::splat(simd, level.into()),
            None => (rgb[0] * GRAY[0] + rgb[1] * GRAY[1] + rgb[2] * GRAY[2] + (1 << 15)) >> 16,
        };
        for level in &mut rgb {
            let spread =
                gray.to_float::<S::f32s>() + (*level - gray).to_float::<S::f32s>() * self.factor;
            *level = spread.max(0.0).min(255.0).to_int();
        }
        rgb
    }
}

/// To OpenCV's 8-bit hue, saturation and value, with the hue turned.
struct ToHsv {
    hues: i32,
    /// From 0 up to `hues`.
    shift: i32,
}

/// The way back, after Ultralytics' tables.
struct FromHsv {
    hues: i32,
    /// Those of saturation and value, with 16 fraction bits.
    gains: [i32; 2],
}

/// The integer that gives each level times `gain`, rounded down, when shifted by 16 bits.
///
/// Two fractions with denominators under 256 are over 2⁻¹⁶ apart, so there always is one.
fn multiplier(gain: f64) -> i32 {
    let least = |level: u32| (((f64::from(level) * gain) as u32).min(255) << 16).div_ceil(level);
    (1..=255).map(least).max().unwrap_or(0) as i32
}

impl PerPixel for ToHsv {
    #[inline(always)]
    fn change<S: Simd>(&self, simd: S, [red, green, blue]: [S::i32s; 3]) -> [S::i32s; 3] {
        let value = red.max(green).max(blue);
        let range = value - red.min(green).min(blue);
        let saturation = times_reciprocal(simd, range, 255.0, value);
        let sixths = value.simd_eq(red).select(
            green - blue,
            value.simd_eq(green).select(blue - red + range + range, red - green + (range << 2)),
        );
        let hue = times_reciprocal(simd, sixths, self.hues as f32 / 6.0, range) + self.shift;
        let wrapped = hue.simd_ge(self.hues).select(hue - self.hues, hue);
        [hue.simd_lt(0).select(hue + self.hues, wrapped), saturation, value]
    }
}

impl PerPixel for FromHsv {
    #[inline(always)]
    fn change<S: Simd>(&self, simd: S, [hue, saturation, value]: [S::i32s; 3]) -> [S::i32s; 3] {
        let saturation =
            ((saturation * self.gains[0]) >> 16).min(255).to_float::<S::f32s>() * (1.0 / 255.0);
        let value = ((value * self.gains[1]) >> 16).min(255).to_float::<S::f32s>() * (1.0 / 255.0);
        let sixths = hue.to_float::<S::f32s>() * (6.0 / self.hues as f32);
        // How far each channel is from the brightest to the darkest. Each difference is exact, or
        // rounds as OpenCV's own does.
        let mut levels = [hue; 3];
        let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
        let falls = [
            (sixths - 1.0).min(S::f32s::splat(simd, 5.0) - sixths),
            (one - sixths).max(sixths - 3.0),
            (S::f32s::splat(simd, 3.0) - sixths).max(sixths - 5.0),
        ];
        for (level, fall) in levels.iter_mut().zip(falls) {
            let share = (-saturation).mul_add_precise(fall.max(zero).min(one), one);
            *level = (value * share * 255.0).to_int();
        }
        levels
    }
}

/// `value` times `scale` over `divisor`, with the reciprocal and the product rounded as in OpenCV.
#[inline(always)]
fn times_reciprocal<S: Simd>(simd: S, value: S::i32s, scale: f32, divisor: S::i32s) -> S::i32s {
    let reciprocal =
        S::f32s::splat(simd, scale * (1 << BITS) as f32) / divisor.max(1).to_float::<S::f32s>();
    (value * reciprocal.round_ties_even().to_int::<S::i32s>() + (1 << (BITS - 1))) >> BITS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_back_end_gives_the_same_colours() {
        let best = Level::new();
        let others: &[Option<Level>] = cfg_select! {
            target_arch = "x86_64" => &[best.as_sse2().map(Simd::level), best.as_sse4_2().map(Simd::level), best.as_avx2().map(Simd::level)],
            _ => &[],
        };
        let hsv = |hues, shift| Recolour::Hsv { hues, shift, saturation: 1.37, value: 0.71 };
        for change in
            [hsv(180, -3), hsv(255, 11), Recolour::Brightness(1.1), Recolour::Saturation(0.6)]
        {
            let changed = |level| {
                let mut planes = [0, 8, 16].map(|shift| {
                    (0..1_u32 << 24)
                        .step_by(101)
                        .map(|colour| (colour >> shift) as u8)
                        .collect::<Vec<_>>()
                });
                apply_at(level, &change, 0, planes.each_mut().map(Vec::as_mut_slice));
                planes
            };
            let expected = changed(best);
            assert!(others.iter().flatten().all(|&level| changed(level) == expected));
        }
    }

    #[test]
    fn each_channel_takes_the_one_that_the_order_names() {
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let mut planes = [[0], [1], [2]];
            apply(&Recolour::Channels(order), 0, planes.each_mut().map(|plane| &mut plane[..]));
            assert_eq!(planes.map(|[level]| usize::from(level)), order);
        }
    }
}
