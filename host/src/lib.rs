//! Datasets to training batches for object detection, with the same bytes as on the board.
//!
//! ```
//! use detprep::{Loader, LoaderOptions, OpenOptions, Preset, Roidb};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path();
//! # detprep::dataset::generate(path)?;
//! let roidb = Roidb::open(path, &OpenOptions::default())?;
//! let preset = Preset::named("faster-rcnn")?.with([("short_side", 320)])?;
//! let mut loader = Loader::new(roidb, &preset, &LoaderOptions::default())?;
//! for batch in loader.next_epoch()? {
//!     let batch = batch?;
//!     assert_eq!(batch.data.shape()[1], 3);
//!     assert!(!batch.boxes(0).is_empty());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The layers, in the order that data passes them:
//!
//! | Layer | Its job |
//! |---|---|
//! | [`dataset`], [`Roidb`] | VOC, COCO, YOLO and mask folders to one list of checked records |
//! | [`Preset`] | a [`Recipe`](detprep_core::Recipe) and the rules for batching |
//! | [`Loader`] | samples, groups, decodes and renders them on threads |
//! | [`Batch`] | the tensors, and the way back to each photo |
//!
//! [`Preparer`] does one image with no dataset. [`check`] and [`preview`] show what is wrong before
//! training. The pixel work is in [`detprep_core`], which also runs on the device.

mod batch;
pub mod check;
pub mod cli;
pub mod dataset;
mod error;
pub mod fault;
mod file;
mod geometry;
pub mod image;
mod loader;
pub mod output;
mod prepare;
pub mod preset;
pub mod preview;
mod render;
mod sampler;
mod summary;
mod tensor;

pub use batch::Batch;
pub use dataset::{Dataset, OpenOptions, Purpose, Roidb, roidb};
pub use detprep_core;
pub use error::Error;
pub use file::limits;
pub use loader::{Epoch, Loader, LoaderOptions, State};
pub use prepare::Preparer;
pub use preset::Preset;
pub use summary::{LeftOut, Loss, LostBox, Summary};
pub use tensor::{Dtype, MAX_BATCH_BYTES, Tensor};
