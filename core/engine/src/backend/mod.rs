//! The inner loops of the two convolutions. `scalar` is their specification.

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
