//! Reading files within limits, and writing them whole. Nothing here knows what they hold.

mod blob;
pub mod limits;
mod read;
mod write;

pub use blob::Blob;
pub(crate) use read::{NOT_UTF8, open, read, read_text};
pub use write::{spare_inputs, write_bytes, write_whole};
