//! The vectors that the row stages compute with.

use core::ops::{Add, BitAnd, Div, Mul, Shr, Sub};

use bytemuck::Pod;

use super::GROUP;

/// An instruction set's vectors, with one column in each lane. The scalar ones are `u32` and `f32`.
pub(crate) trait Lanes: Copy {
    /// The lanes in a vector.
    const LEN: usize;
    /// The bytes of a row that one shuffle can choose from. A vector has one such window, or two.
    const WINDOW: usize;
    /// Whether it has stores that bypass the cache.
    const STREAMS: bool;

    type Words: Copy
        + Add<Output = Self::Words>
        + Add<u32, Output = Self::Words>
        + Mul<Output = Self::Words>
        + Mul<u32, Output = Self::Words>
        + BitAnd<u32, Output = Self::Words>
        + Shr<u32, Output = Self::Words>;
    type Floats: Copy
        + Add<Output = Self::Floats>
        + Add<f32, Output = Self::Floats>
        + Sub<Output = Self::Floats>
        + Sub<f32, Output = Self::Floats>
        + Mul<Output = Self::Floats>
        + Div<f32, Output = Self::Floats>;
    /// A vector in memory.
    type Array<T: Pod>: Pod + AsRef<[T]>;
    /// A vector of words in memory, as [`stream`](Self::stream) stores it. That instruction faults
    /// at an address that is not a multiple of its size, so on AVX-512 this type has that alignment.
    type Line: Pod;

    /// Calls `stage` with this instruction set enabled.
    fn run<R>(self, stage: impl FnOnce(Self) -> R) -> R;

    fn splat(self, word: u32) -> Self::Words;
    fn widen<T: Narrow>(self, array: &Self::Array<T>) -> Self::Words;
    /// Keeps the low bits of each word.
    fn narrow<T: Narrow>(self, words: Self::Words) -> Self::Array<T>;

    /// The values of words under 2²⁴.
    fn to_floats(self, words: Self::Words) -> Self::Floats;
    /// `to` less `from`, for such words.
    fn difference(self, from: Self::Words, to: Self::Words) -> Self::Floats;
    fn to_bits(self, floats: Self::Floats) -> Self::Words;
    fn with_bits(self, words: Self::Words) -> Self::Floats;
    fn min(self, words: Self::Words, most: u32) -> Self::Words;
    fn clamp(self, floats: Self::Floats, range: [f32; 2]) -> Self::Floats;

    /// The entries for `levels`, unless it computes them faster than it looks them up.
    fn look_up(self, table: &[u8; 256], levels: Self::Words) -> Option<Self::Words>;

    /// In each plane, the levels of each column's first four taps, with the first in the low byte.
    fn gather<const N: usize>(
        self,
        planes: [&[u8]; N],
        head: &Head<Self>,
        has_windows: bool,
    ) -> [Self::Words; N];

    /// Reverses whole groups of levels.
    fn mirror(self, levels: &mut [u8]);

    /// The three channels of a group of pixels.
    fn to_planes(self, pixels: &[[u8; 3]; GROUP]) -> [[u8; GROUP]; 3];

    /// Three channels, interleaved.
    fn to_pixels(self, planes: [Self::Words; 3]) -> [Self::Words; 3];

    /// `pending` with the start of `new` from `lane` on, and a vector that starts with the end of
    /// `new`.
    fn join(self, pending: Self::Words, lane: usize, new: Self::Words) -> [Self::Words; 2];

    /// Stores past the cache, if it [can](Self::STREAMS).
    ///
    /// # Safety
    ///
    /// This thread calls [`fence`](super::fence) before anything reads or writes `to` again.
    #[allow(unsafe_code)]
    unsafe fn stream(self, words: Self::Words, to: &mut Self::Line);
}

/// Where a vector of columns lies in a source row.
///
/// With windows, the first vector has four indices for each column, and the second the start of
/// each window. Without, the first has each column's first pixel.
pub(crate) type Head<S> = [<S as Lanes>::Array<u32>; HEAD];
pub(crate) const HEAD: usize = if cfg!(feature = "simd") { 2 } else { 1 };

/// A type that words are stored in.
pub(crate) trait Narrow: Pod + Into<u32> {
    fn low_bits(word: u32) -> Self;
}

macro_rules! narrow {
    ($($type:ty),*) => {$(
        impl Narrow for $type {
            #[inline(always)]
            fn low_bits(word: u32) -> Self {
                word as Self
            }
        }
    )*};
}
narrow!(u8, u16, u32);

/// An array with `$value` for each of one or three channels.
///
/// A closure might not be inlined, and would then lose the instruction set. A loop might stay one.
macro_rules! channels {
    ($N:expr, $channel:ident => $value:expr) => {
        channels!($N, $channel => $value, for 0, 1, 2)
    };
    ($N:expr, $channel:ident => $value:expr, for $($index:literal),*) => {{
        let values: &[_] = if $N == 3 {
            &[$({ let $channel = $index; $value }),*]
        } else {
            &[{ let $channel = 0; $value }]
        };
        *values.first_chunk::<{ $N }>().expect("there is one channel, or three")
    }};
}
pub(crate) use channels;
