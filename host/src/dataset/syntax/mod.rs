//! Files to text, trees and values, within the limits. Nothing here knows about boxes.

pub(super) mod json;
pub(super) mod scalar;
pub(super) mod table;
pub(super) mod text;
pub(super) mod xml;
