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
//! A sample passes through the folders in this order:
//!
//! | Folder | Its job |
//! |---|---|
//! | [`dataset`] | labels in any format to a [`Roidb`], one list of checked records |
//! | `sampler` | the order of the records, and who shares a batch |
//! | `augment` | a record's number to a `scene`: photos, maps and colours, with no pixel read |
//! | `collate` | the batch's canvas |
//! | `render` | pixels and labels, both from the scene's maps |
//! | [`Batch`] | the tensors, and the way back to each photo |
//!
//! A [`Preset`] says what each of them does, and a [`Loader`] runs them on threads. [`Preparer`]
//! does one image with no dataset. [`check`] and [`preview`] show what is wrong before training.
//! The pixel work is in [`detprep_core`], which also runs on the device, and [`model`] compiles a
//! network to run after it.
//!
//! The `cli` feature, which is on by default, adds the command line.

// What all others stand on.
pub mod fault;

mod store;

pub mod image;

// The way of a sample.
pub mod dataset;

mod sampler;

mod scene;

mod augment;

mod collate;

mod render;

mod batch;

// What steers it, and what looks on.
pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod error;
mod loader;
pub mod model;
pub mod preset;
pub mod preview;

/// Writing files whole, and batch files on disk.
pub mod output {
    pub use crate::batch::BatchFolder;
    pub use crate::store::{spare_inputs, write_bytes, write_whole};
}

pub use batch::{
    Batch, Dtype, LeftOut, Loss, LostBox, MAX_BATCH_BYTES, Origin, PinnedMemory, Summary, Tensor,
};
pub use dataset::{Dataset, OpenOptions, Purpose, Roidb, roidb};
pub use detprep_core;
pub use error::Error;
pub use loader::{Epoch, Loader, LoaderOptions, Preparer, Source, State};
pub use preset::Preset;
pub use store::limits;
