//! The ways to sample.

use serde::{Deserialize, Serialize};

/// The order of a training epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Order {
    /// Every sample once, in a seeded random order.
    Shuffle,
    /// Every sample once, in the dataset's order.
    Sequential,
    /// As many independent draws as there are samples.
    Replacement,
}

/// Which samples share a training batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Grouping {
    /// Those of like aspect ratio, differently in each epoch.
    Aspect,
    /// Any.
    None,
    /// Neighbours in ratio order, always the same, cropped to the batch's ratio.
    FixedRatio,
}

/// Mirroring in training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Flip {
    /// An epoch has each image once plain and once mirrored.
    Both,
    /// An epoch has each image once, mirrored half of the time.
    Random,
    /// No mirroring.
    None,
}
