//! Datasets, as people have them on disk, to a [`Roidb`].
//!
//! | Step | Its job |
//! |---|---|
//! | `tree` | lists every file once, and pairs labels with images by one rule |
//! | `locate` | finds the dataset at the path, and its format |
//! | `formats` | read the labels, classes and splits as the files state them |
//! | `account` | names every file that was not used |
//! | `numbering` | gives the categories their class numbers |
//! | `splits`, `select` | choose the images for training or evaluation, and keep the two apart |
//! | `validate` | holds each annotation against its image |
//! | `join`, `cut` | put datasets together, and take them apart |
//!
//! [`Records`] come in from memory at `numbering`, and [`Roidb::to_coco`] goes back to a file.

mod account;
mod classes;
mod cut;
mod detail;
mod formats;
mod generate;
mod ids;
mod join;
mod locate;
mod numbering;
mod open;
mod outline;
mod purpose;
mod records;
pub mod roidb;
mod select;
mod source;
mod splits;
mod syntax;
mod to_coco;
mod tree;
mod validate;

pub(crate) use classes::VOC;
pub use generate::generate;
pub use join::paths as joined_paths;
pub use open::{Dataset, OpenOptions};
pub(crate) use open::{Surveyed, on_threads, survey};
pub use purpose::Purpose;
pub use records::{BoxUnits, NewImage, NewObject, Records};
pub use roidb::Roidb;
pub(crate) use tree::{Name, Role};
