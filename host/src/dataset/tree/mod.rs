//! A dataset's files: which there are, what their names say, and which go together.
//!
//! Only files in the [`Inventory`] can be used, so no name in a dataset leads out of it.

mod claims;
mod inventory;
mod miss;
mod name;
mod pairing;
mod place;
mod site;

pub use claims::Claims;
pub use inventory::{FileId, Filter, FolderId, Inventory, around, has_extension};
pub use miss::Miss;
pub use name::{Kind, Name, Role, split_extension, text_of};
pub use pairing::Pairer;
pub use place::Written;
pub use site::{Named, Site};
