//! [`detprep_core`] and [`detprep_heads`] for C and C++. `include/detprep.h` is generated from this
//! crate, and `cargo xtask capi` builds the library.
//!
//! # Safety
//!
//! Every function refuses a null pointer. Any other pointer must be valid for what it is declared
//! to hold, and buffers must not overlap.
#![cfg_attr(target_os = "none", no_std)]
#![cfg_attr(target_arch = "xtensa", feature(asm_experimental_arch))]
#![allow(unsafe_code, non_camel_case_types, reason = "this is the C interface")]
#![allow(clippy::missing_safety_doc, reason = "all functions have the crate's contract")]

mod choices;
mod geometry;
mod heads;
mod kernel;
mod memory;
mod plan;
mod recipe;
mod status;

pub use choices::*;
pub use geometry::*;
pub use heads::*;
pub use kernel::*;
pub use plan::*;
pub use recipe::*;
pub use status::*;

/// Only a bug in the library can get here. The firmware's own fault handler gets to report it.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: an undefined instruction raises a fault, and does not go on.
    unsafe {
        core::arch::asm!(
            cfg_select! { target_arch = "arm" => "udf #0", target_arch = "xtensa" => "ill", _ => "unimp" },
            options(noreturn)
        )
    }
}
