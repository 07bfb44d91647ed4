//! The inner loops of the two convolutions. `scalar` is their specification.

mod filters;
mod run;
#[cfg_attr(dsp, allow(dead_code))]
mod scalar;

pub use filters::Filters;
pub use run::Run;
pub use scalar::dot;

cfg_select! {
    helium => {
        mod helium;
        pub use helium::{copy, depthwise, multiply};
    }
    dsp => {
        mod dsp;
        pub use dsp::{copy, depthwise, multiply};
    }
    _ => {
        pub use scalar::{copy, depthwise, multiply};
    }
}
