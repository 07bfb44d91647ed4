//! Instruction sets.
//!
//! The row stages are written once, on the vectors of [`Lanes`], and compiled for each back end.
//! The back ends of microcontrollers leave the stages scalar, and have routines in `blend`.

mod lanes;
#[cfg(feature = "simd")]
mod planes;
mod scalar;
#[cfg(feature = "simd")]
mod simd;
#[cfg(all(feature = "simd", target_arch = "x86_64"))]
mod x86;

pub(crate) use lanes::{HEAD, Head, Lanes, Narrow, channels};
pub(crate) use scalar::Scalar;
#[cfg(all(feature = "simd", target_arch = "x86_64"))]
pub(crate) use x86::{fence, prefetch, prefetch_after};

#[cfg(not(all(feature = "simd", target_arch = "x86_64")))]
pub(crate) fn fence() {}

#[cfg(not(all(feature = "simd", target_arch = "x86_64")))]
pub(crate) fn prefetch(_: &[u8]) {}

#[cfg(not(all(feature = "simd", target_arch = "x86_64")))]
pub(crate) fn prefetch_after<T>(_: &T) {}

/// The most lanes in a vector. Working rows are padded to a multiple of it.
pub(crate) const LANES: usize = if cfg!(feature = "simd") { 16 } else { 1 };

/// The pixels that are split into planes, or mirrored, at once.
pub(crate) const GROUP: usize = if cfg!(feature = "simd") { 64 } else { 1 };

/// The alignment of working rows, and the most that a back end reads past the end of one.
pub(crate) const ALIGN: usize = if cfg!(feature = "simd") { 64 } else { 4 };

/// An instruction set that this processor has. All of them give the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct Backend(pub(crate) Isa);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Isa {
    Scalar,
    #[cfg(dsp)]
    Dsp,
    #[cfg(helium)]
    Helium,
    #[cfg(all(feature = "simd", target_arch = "x86_64"))]
    Sse4(fearless_simd::Sse4_2),
    #[cfg(all(feature = "simd", target_arch = "x86_64"))]
    Avx2(fearless_simd::Avx2),
    #[cfg(all(feature = "simd", target_arch = "x86_64"))]
    Avx512(fearless_simd::Avx512),
    #[cfg(all(feature = "simd", target_arch = "aarch64"))]
    Neon(fearless_simd::Neon),
}

/// The constants of a back end's [`Lanes`].
pub(crate) struct LaneSizes {
    pub len: usize,
    pub window: usize,
    pub streams: bool,
}

impl Backend {
    /// Plain Rust, which is the specification of the others.
    pub const SCALAR: Self = Self(Isa::Scalar);

    /// Every back end that can run here, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let found = [
            Some(Isa::Scalar),
            #[cfg(dsp)]
            Some(Isa::Dsp),
            #[cfg(helium)]
            Some(Isa::Helium),
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            fearless_simd::Level::new().as_sse4_2().map(Isa::Sse4),
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            fearless_simd::Level::new().as_avx2().map(Isa::Avx2),
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            fearless_simd::Level::new().as_avx512().map(Isa::Avx512),
            #[cfg(all(feature = "simd", target_arch = "aarch64"))]
            fearless_simd::Level::new().as_neon().map(Isa::Neon),
        ];
        found.into_iter().flatten().map(Self)
    }

    /// The fastest back end that can run here.
    #[inline(always)]
    pub fn best() -> Self {
        // As a constant, it keeps the routines of the others out of a firmware.
        cfg_select! {
            helium => Self(Isa::Helium),
            dsp => Self(Isa::Dsp),
            _ => Self::available().last().unwrap_or(Self::SCALAR),
        }
    }

    #[inline]
    pub(crate) fn lane_sizes(self) -> LaneSizes {
        fn lane_sizes<S: Lanes>(_: S) -> LaneSizes {
            LaneSizes { len: S::LEN, window: S::WINDOW, streams: S::STREAMS }
        }
        if LANES == 1 { lane_sizes(Scalar) } else { dispatch!(self, lanes => lane_sizes(lanes)) }
    }

    /// The instruction set's name.
    pub const fn name(self) -> &'static str {
        match self.0 {
            Isa::Scalar => "scalar",
            #[cfg(dsp)]
            Isa::Dsp => "dsp",
            #[cfg(helium)]
            Isa::Helium => "helium",
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            Isa::Sse4(_) => "sse4",
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            Isa::Avx2(_) => "avx2",
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            Isa::Avx512(_) => "avx512",
            #[cfg(all(feature = "simd", target_arch = "aarch64"))]
            Isa::Neon(_) => "neon",
        }
    }
}

/// Evaluates `$stage` with the back end's instructions. All that it calls must be inlined.
macro_rules! dispatch {
    ($backend:expr, $lanes:pat => $stage:expr) => {{
        use $crate::backend::{Lanes, Scalar};
        match $backend.0 {
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            $crate::backend::Isa::Sse4(token) => token.run(
                #[inline(always)]
                |$lanes| $stage,
            ),
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            $crate::backend::Isa::Avx2(token) => token.run(
                #[inline(always)]
                |$lanes| $stage,
            ),
            #[cfg(all(feature = "simd", target_arch = "x86_64"))]
            $crate::backend::Isa::Avx512(token) => token.run(
                #[inline(always)]
                |$lanes| $stage,
            ),
            #[cfg(all(feature = "simd", target_arch = "aarch64"))]
            $crate::backend::Isa::Neon(token) => token.run(
                #[inline(always)]
                |$lanes| $stage,
            ),
            _ => Scalar.run(
                #[inline(always)]
                |$lanes| $stage,
            ),
        }
    }};
}
pub(crate) use dispatch;
