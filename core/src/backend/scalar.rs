//! Vectors of one lane, which are the specification of the others.

use bytemuck::Pod;

use super::{GROUP, Head, Lanes, Narrow, channels};

#[derive(Clone, Copy)]
pub(crate) struct Scalar;

impl Lanes for Scalar {
    const LEN: usize = 1;
    const WINDOW: usize = 0;
    const STREAMS: bool = false;

    type Words = u32;
    type Floats = f32;
    type Array<T: Pod> = [T; 1];
    type Line = u32;

    #[inline(never)]
    fn run<R>(self, stage: impl FnOnce(Self) -> R) -> R {
        stage(self)
    }

    fn splat(self, word: u32) -> u32 {
        word
    }

    fn widen<T: Narrow>(self, &[value]: &[T; 1]) -> u32 {
        value.into()
    }

    fn narrow<T: Narrow>(self, word: u32) -> [T; 1] {
        [T::low_bits(word)]
    }

    fn to_floats(self, word: u32) -> f32 {
        word as f32
    }

    fn difference(self, from: u32, to: u32) -> f32 {
        (to as i32 - from as i32) as f32
    }

    fn to_bits(self, float: f32) -> u32 {
        float.to_bits()
    }

    fn with_bits(self, word: u32) -> f32 {
        f32::from_bits(word)
    }

    fn min(self, word: u32, most: u32) -> u32 {
        word.min(most)
    }

    fn clamp(self, float: f32, [least, most]: [f32; 2]) -> f32 {
        // `max` and `min` would be calls on most microcontrollers, for the sake of NaN.
        if float < least {
            least
        } else if float > most {
            most
        } else {
            float
        }
    }

    fn look_up(self, table: &[u8; 256], level: u32) -> Option<u32> {
        Some(table[usize::from(level as u8)].into())
    }

    fn mirror(self, levels: &mut [u8]) {
        levels.reverse();
    }

    #[inline(always)]
    fn gather<const N: usize>(self, planes: [&[u8]; N], head: &Head<Self>, _: bool) -> [u32; N] {
        let start = head[0][0] as usize;
        channels!(N, c => bytemuck::pod_read_unaligned::<u32>(&planes[c][start..start + 4]).to_le())
    }

    #[inline(always)]
    fn to_planes(self, pixels: &[[u8; 3]; GROUP]) -> [[u8; GROUP]; 3] {
        channels!(3, c => pixels.each_ref().map(|pixel| pixel[c]))
    }

    fn to_pixels(self, planes: [u32; 3]) -> [u32; 3] {
        planes
    }

    fn join(self, _: u32, _: usize, new: u32) -> [u32; 2] {
        [new; 2]
    }

    #[allow(unsafe_code)]
    unsafe fn stream(self, word: u32, to: &mut u32) {
        *to = word;
    }
}
