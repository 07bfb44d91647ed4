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
//! | `join` | puts datasets together |

mod account;
mod classes;
mod formats;
mod generate;
mod ids;
mod join;
mod locate;
mod numbering;
mod open;
mod purpose;
pub mod roidb;
mod select;
mod source;
mod splits;
mod syntax;
mod tree;
mod validate;

pub use generate::generate;
pub use open::{Dataset, OpenOptions};
pub(crate) use open::{Surveyed, on_threads, survey};
pub use purpose::Purpose;
pub use roidb::Roidb;
pub(crate) use tree::{Name, Role};
