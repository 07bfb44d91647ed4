//! Datasets, as people have them on disk, to a [`Roidb`].
//!
//! | Step | Its job |
//! |---|---|
//! | `layout` | finds which files make the dataset, as a `detprep.toml` would say it |
//! | `formats` | parse the labels in one file |
//! | `pair` | finds the image of each |
//! | `read` | does both for all that the layout names, and gives the splits their members |
//! | `numbering` | gives the categories their class numbers |
//! | `splits`, `select` | choose the images for training or evaluation, and keep the two apart |
//! | `validate` | holds each annotation against its image |
//! | `join`, `cut` | put datasets together, and take them apart |
//! | `snapshot`, `more_labels`, `stored` | read more labels from the same files, and pickle the records |
//!
//! [`Records`] come in from memory at `numbering`, and [`Roidb::to_coco`] goes back to a file.

mod classes;
mod cut;
mod detail;
mod formats;
mod generate;
mod ids;
mod join;
mod layout;
mod more_labels;
mod name;
mod numbering;
mod open;
mod outline;
mod pair;
mod parsed;
mod purpose;
mod read;
mod records;
pub mod roidb;
mod select;
mod snapshot;
mod splits;
mod stored;
mod syntax;
mod to_coco;
mod validate;

pub(crate) use classes::VOC;
pub use generate::generate;
pub use join::paths as joined_paths;
pub(crate) use name::{Name, Role};
pub use open::{Dataset, OpenOptions, describe};
pub(crate) use open::{SplitReport, survey};
pub use purpose::Purpose;
pub use records::{BoxUnits, NewImage, NewObject, Records};
pub use roidb::Roidb;
pub use snapshot::Labels;
