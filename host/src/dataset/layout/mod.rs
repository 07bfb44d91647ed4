//! Which files make a dataset. This is the only code that interprets the names of files and folders.
//!
//! | File | Its job |
//! |---|---|
//! | `tree` | what each folder is for, by its name |
//! | `open`, `layout_file`, `label_file`, `part` | from the user's path to the dataset's folder, and to its layout |
//! | `labels`, `choose` | which files are labels, and which format counts |
//! | `folders`, `lists`, `documents`, `description` | the known ways to declare splits |
//! | `classes` | the file that lists the classes |
//! | `text` | a [`Layout`] as TOML |
//! | `resolve`, `claims` | from a layout back to files, and from those to their images |
//! | `unused` | the files that the layout leaves out |

mod choose;
mod claims;
mod classes;
mod description;
mod documents;
mod folders;
mod label_file;
mod labels;
mod layout_file;
mod lists;
mod open;
mod part;
mod resolve;
mod text;
mod tree;
mod unused;

use indexmap::IndexMap;
use serde::Deserialize;

use super::formats::Format;
pub use claims::Claims;
pub use open::{Found, find};
pub use resolve::SplitFiles;
pub use text::print_all;
pub(crate) use tree::{Given, Tree};
pub use unused::Unused;

/// The name of the split that has every image.
pub const ALL: &str = "all";

/// A dataset's format, classes and splits. `docs/layouts.md` describes each key.
///
/// A path has `/` between its parts, and `/*` at its end leaves out the folders in a folder.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub format: Format,
    pub classes: Option<Classes>,
    /// What follows the stem of an image in that of its label file.
    #[serde(default)]
    pub suffix: String,
    /// How a table counts its corners, if not as its columns suggest.
    pub corners: Option<Corners>,
    pub kpt_shape: Option<[usize; 2]>,
    pub flip_idx: Option<Vec<usize>>,
    /// Whether long YOLO rows are polygons, whatever else they look like.
    #[serde(default)]
    pub polygons: bool,
    pub splits: IndexMap<String, Split>,
    /// The masks of a dataset that also has boxes.
    pub segmentation: Option<Box<Layout>>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "text in quotes, or a list of such")]
pub enum Classes {
    File(String),
    Names(Vec<String>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Corners {
    #[serde(rename = "from-1")]
    From1,
    HalfOpen,
    Inclusive,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Split {
    pub images: Paths,
    /// Without any, they are among the images.
    pub labels: Option<Paths>,
    /// The COCO files that take the place of `labels` for a recipe with keypoints.
    pub keypoints: Option<Paths>,
    /// Which of the images to take: lists of them, or the images or their folders themselves.
    pub list: Option<Paths>,
    /// Which of them to take, by what their labels call their subset.
    pub subset: Option<String>,
    /// Whether an image with no label file is left out, even where it could have no objects.
    #[serde(default)]
    pub labelled_only: bool,
    /// Whether it is read only when asked for by name.
    #[serde(default)]
    pub on_request: bool,
}

/// One path, or a list of them.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Classes")]
pub struct Paths(pub Vec<String>);

impl From<Classes> for Paths {
    fn from(given: Classes) -> Self {
        match given {
            Classes::File(path) => Self(vec![path]),
            Classes::Names(paths) => Self(paths),
        }
    }
}
