//! Runs compiled int8 networks with no heap, to the same bytes as LiteRT's reference kernels.
//!
//! `detprep model FILE.tflite --rust` prints a [`Model`]. A [`Network`] runs it in the caller's
//! [`Arena`], from a tensor that the core has written straight into it:
//!
//! ```
//! use detprep_core::{Kernel, PixelFormat, Recipe, Rows, Size};
//! use detprep_engine::{Model, Network};
//! use detprep_heads::{Detection, Head};
//!
//! fn count(model: &Model, recipe: &Recipe, frame: &[u8], arena: &mut [i8]) -> Option<usize> {
//!     let plan = model.plan(recipe, Size::new(320, 240)).ok()?;
//!     let mut scratch = [0; 12 * 1024];
//!     let mut kernel = Kernel::new(&plan, PixelFormat::Rgb565Le, &mut scratch).ok()?;
//!     let mut network = Network::new(model, arena).ok()?;
//!
//!     kernel.run(Rows::new(frame), network.input()).ok()?;
//!     network.run();
//!     let mut storage = [Detection::EMPTY; 64];
//!     Some(network.decode(&Head::YOLO, &plan, &mut storage).ok()?.len())
//! }
//! ```
//!
//! | Feature | What it adds |
//! |---|---|
//! | `dsp` | Convolutions with the DSP instructions of Cortex-M4, M7 and M33. |
//! | `helium` | Convolutions with Helium, as on Cortex-M55. |
//! | `defmt` | That crate's trait on the errors. |
//!
//! `dsp` and `helium` have the core's conditions, and do nothing on other targets.
#![no_std]

mod backend;
pub mod format;
mod layers;
mod memory;
mod model;
mod network;
mod rescale;

pub use model::{Model, PlanError, words};
pub use network::{Arena, Network, ShortArena, Tensor};
