//! COCO: one JSON file for many images.

mod details;
mod document;
mod gather;

pub(super) use document::read;
