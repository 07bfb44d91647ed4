//! Reading files within limits. Nothing here knows what they hold.

pub mod limits;
mod read;

pub(crate) use read::{NOT_UTF8, open, read, read_text};
