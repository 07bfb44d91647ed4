//! The inner loops of the two convolutions. `scalar` is their specification.

/// Turns `$register`, a count of copies of an unrolled loop's body to skip, into the address to
/// jump to. The `{unrolled}` copies lie between the labels `$start` and `$end`.
///
/// This adds `pc`, which is exact. `adr` would round it down to a word, and so be wrong whenever the
/// linker puts the function two bytes past one.
#[cfg(dsp)]
macro_rules! loop_entry {
    ($register:literal, $start:literal to $end:literal, scratch $a:literal $b:literal) => {
        concat!(
            "movw ", $a, ", #:lower16:((", $end, " - ", $start, ") / {unrolled})\n",
            // `pc` reads as 4 past its instruction, and an address of Thumb code has its low bit set.
            "movw ", $b, ", #:lower16:(", $start, " - (9f + 4) + 1)\n",
            "mla ", $register, ", ", $register, ", ", $a, ", ", $b, "\n",
            "9: add ", $register, ", pc\n",
        )
    };
}

mod copies;
mod filters;
mod run;
#[cfg_attr(dsp, allow(dead_code))]
mod scalar;

pub use copies::{Places, copy_runs};
pub use filters::Filters;
pub use run::Run;
pub use scalar::dot;

cfg_select! {
    helium => {
        mod helium;
        use helium::copy;
        pub use helium::{depthwise, fill, multiply};
    }
    dsp => {
        mod dsp;
        use dsp::copy;
        pub use dsp::{depthwise, multiply};
        pub use scalar::fill;
    }
    _ => {
        pub use scalar::{depthwise, fill, multiply};
    }
}

/// Whether an output can be under its zero point. After a ReLU none is, so the way that negative
/// ties round does not matter, and the loops leave that instruction out.
#[cfg(dsp)]
fn keeps_negatives(zero_point: i32) -> bool {
    zero_point > i8::MIN.into()
}
