//! What every program for an emulated board needs, so that a new one is one file in `src/bin`:
//!
//! ```ignore
//! #![no_std]
//! #![no_main]
//!
//! detprep_qemu::main!(run);
//!
//! fn run() -> Result<(), detprep_qemu::files::FileError> {
//!     defmt::info!("hello");
//!     detprep_qemu::files::write(c"answer.bin", &[42])
//! }
//! ```
//!
//! An error, a panic or a fault is logged through defmt and makes QEMU exit with a failure.
#![no_std]

mod counter;
pub mod files;
mod start;

pub use counter::{Stopwatch, count};
#[cfg(feature = "jpeg")]
pub use start::HEAP;
#[cfg(target_arch = "arm")]
pub use start::stack_high_water;
pub use start::{entry, run};
