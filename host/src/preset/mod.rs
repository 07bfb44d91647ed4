//! A preset: all that a recipe file says, in parts.
//!
//! A recipe file and Python's `Recipe` hold a whole [`Preset`]. The core's
//! [`Recipe`](detprep_core::Recipe) is what a device needs of its [`Input`].

mod builtin;
mod file;
mod input;
mod keys;
mod rules;
mod setting;
mod sizes;
mod to_c;
mod to_rust;
mod values;

pub use crate::augment::{Step, Steps};
pub use crate::sampler::{Flip, Grouping, Order};
pub use builtin::{DEFAULT_PRESET, presets};
pub use file::{FORMAT_VERSION, RecipeError};
pub use keys::{Augmentation, Input, Preset, Sampling, Targets};
pub(crate) use rules::FEWEST_CODES;
pub use setting::{Change, parse_change, parse_size};
pub use sizes::Sizes;
pub use values::*;
