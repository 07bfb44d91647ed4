//! Image preprocessing for object detection, with no heap and the same bytes on every target.
//!
//! There are three layers:
//!
//! 1. A [`Recipe`] is plain data: the region, turn, size rule, filter, normalisation, layout and padding.
//! 2. A [`Plan`] is a recipe applied to one source size. It is checked once, gives the buffer
//!    sizes, and maps boxes to the tensor and back. It can be made at compile time.
//! 3. A [`Kernel`] runs a plan in one pass over the caller's buffers, on a whole frame or on rows
//!    as they arrive.
//!
//! A bad size or a short buffer is an [`Error`], never a panic. Every [`Backend`] gives the same
//! bytes.
//!
//! ```
//! use detprep_core::*;
//!
//! const RECIPE: Recipe = Recipe {
//!     resize: Resize::Fit(Size::new(160, 128)),
//!     filter: Filter::BilinearU8,
//!     element: Element::I8 { scale: 1.0, zero_point: -128 },
//!     layout: Layout::Nhwc,
//!     canvas: Canvas::Fixed(Size::new(160, 128)),
//!     ..Recipe::PLAIN
//! };
//! const CAMERA: PixelFormat = PixelFormat::Rgb565Le;
//! const PLAN: Plan = match Plan::new(&RECIPE, Size::new(320, 240)) {
//!     Ok(plan) => plan,
//!     Err(_) => panic!("the recipe does not fit the camera"),
//! };
//!
//! let mut scratch = [0; PLAN.scratch_bytes(CAMERA)];
//! let mut tensor = [0_i8; PLAN.tensor_len()];
//! let mut kernel = Kernel::new(&PLAN, CAMERA, &mut scratch)?;
//!
//! let white_strip = [0xff; 320 * 2 * 16];
//! for _ in 0..240 / 16 {
//!     kernel.push(Rows::new(&white_strip), &mut tensor)?;
//! }
//! kernel.finish()?;
//!
//! assert_eq!(tensor[..3], [120, 124, 120]);
//! assert_eq!(PLAN.to_source([10.0, 10.0, 50.0, 60.0]), BBox::new(20.0, 20.0, 100.0, 120.0));
//! # Ok::<(), Error>(())
//! ```
//!
//! Files, datasets and randomness are out of scope: the `detprep` crate has them.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `simd` | SSE4.2, AVX2, AVX-512 and NEON, chosen at run time. It needs `std`. |
//! | `dsp` | The DSP instructions of Cortex-M4, M7 and M33, on `thumbv7em` and `thumbv8m.main` targets. |
//! | `helium` | Helium, as on Cortex-M52, M55 and M85, on the target `thumbv8m.main-none-eabihf`. |
//! | `jpeg` | JPEG frames. It needs `alloc`. |
//! | `defmt`, `serde` | Those crates' traits on the public types. |
//!
//! `dsp` and `helium` do nothing on other targets. They speed up [`Filter::BilinearU8`] into bytes.
//! They need no `-Ctarget-cpu`, so turn one on only if the processor has its instructions.
#![no_std]

mod axis;
mod backend;
mod blend;
mod boxes;
mod error;
mod filter;
mod format;
mod geometry;
#[cfg(feature = "jpeg")]
pub mod jpeg;
mod kernel;
mod plan;
mod recipe;
mod rows;
mod sizing;
mod turn;

pub use axis::Axis;
pub use backend::Backend;
pub use error::Error;
pub use format::{BayerOrder, PixelFormat, YuvRange};
pub use geometry::{BBox, Rect, Size};
pub use kernel::{Kernel, Sample};
pub use plan::{MAX_SIDE, MAX_TENSOR_BYTES, Plan, View};
pub use recipe::{
    Anchor, BoxFormat, Canvas, Channels, Element, Fill, Filter, Grid, Layout, Recipe, Resize,
    Rounding,
};
pub use rows::Rows;
pub use turn::Turn;
