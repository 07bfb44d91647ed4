//! From a detector's output tensors to boxes in the frame, with no heap.
//!
//! A [`Head`] finds the candidates in a model's [`Output`]s, suppresses overlaps within each
//! class, and takes what is left back through the [`Plan`](detprep_core::Plan) that made the input.
//! Every target gives the same bytes, and bad input is an [`Error`], never a panic.
//!
//! ```
//! use detprep_core::{BBox, Plan, Recipe, Resize, Size};
//! use detprep_heads::{Detection, Head, Output};
//!
//! let recipe = Recipe { resize: Resize::Exact(Size::new(24, 8)), ..Recipe::PLAIN };
//! let plan = Plan::new(&recipe, Size::new(240, 80)).unwrap();
//!
//! // Three cells, each with the background and one class.
//! let cells = [127, -128, -64, 64, -32, 32];
//! let output = Output::i8(&cells, &[1, 1, 3, 2], 1.0 / 256.0, -128);
//!
//! let mut storage = [Detection::EMPTY; 10];
//! let found = Head::FOMO.decode(&[output], &plan, &mut storage)?;
//! assert_eq!(found, [Detection { bbox: BBox::new(80.0, 0.0, 240.0, 80.0), score: 0.75, class: 0 }]);
//! # Ok::<(), detprep_heads::Error>(())
//! ```
//!
//! Masks, keypoints, rotated boxes and anchor boxes are out of scope. The features `defmt` and
//! `serde` add those crates' traits.
#![no_std]

mod detection;
mod error;
mod fomo;
mod head;
mod output;
mod suppress;
mod yolo;
mod yunet;

pub use detection::{Detection, overlap};
pub use error::Error;
pub use fomo::MAX_FOMO_SIDE;
pub use head::{Head, Kind, MAX_OUTPUTS};
pub use output::{Output, Values};
