//! Counts of what went into batches, and of what did not.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::fault::{Fault, printable, serialize_path};

/// What one or more batches held.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of batches.
    pub batches: usize,
    /// The images in them, with each flipped copy counted.
    pub samples: usize,
    /// The boxes in them.
    pub boxes: usize,
    /// The pixels of their canvases.
    pub pixels: u64,
    /// How many of those are padding.
    pub padding: u64,
    /// The samples that appear a second time, so that all ranks take the same number of steps.
    pub repeated: usize,
    /// The boxes that the recipe's geometry or box slots lost.
    pub lost: Vec<LostBox>,
    /// The objects that augmentation took out of view, or dropped as slivers.
    pub dropped: usize,
    /// What was wrong with images that gave all their pixels.
    pub mended: Vec<Fault>,
    /// The images that failed and were left out.
    pub skipped: Vec<Fault>,
}

impl Summary {
    /// The share of the pixels that is padding.
    pub fn padding_share(&self) -> f64 {
        self.padding as f64 / self.pixels.max(1) as f64
    }

    /// Adds the counts of `other`.
    pub fn add(&mut self, other: &Self) {
        self.batches += other.batches;
        self.samples += other.samples;
        self.boxes += other.boxes;
        self.pixels += other.pixels;
        self.padding += other.padding;
        self.repeated += other.repeated;
        self.dropped += other.dropped;
        self.mended.extend_from_slice(&other.mended);
        self.lost.extend_from_slice(&other.lost);
        self.skipped.extend_from_slice(&other.skipped);
    }
}

/// A box that is in the dataset and not in its batch.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LostBox {
    /// The image file.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// Whether it was the mirrored copy.
    pub flipped: bool,
    /// The box's half-open corners in the photo.
    pub corners: [f32; 4],
    /// Why it was lost.
    pub cause: Loss,
}

/// Why a box was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// The crop left none of it.
    Cropped,
    /// Its inclusive corners coincide on an axis.
    Thin,
    /// The image has more boxes than slots.
    NoSlot,
}

impl fmt::Display for LostBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.cause {
            Loss::Cropped => "is outside the crop",
            Loss::Thin => "is one pixel thin",
            Loss::NoSlot => "has no slot",
        };
        let flipped = if self.flipped { " (flipped)" } else { "" };
        let path = printable(&self.path.to_string_lossy());
        write!(f, "{path}{flipped}: the box {:?} {cause}", self.corners)
    }
}

/// What the recipe's options keep out of every epoch.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Images with no objects.
    pub empty_images: usize,
    /// Crowd regions.
    pub crowd_regions: usize,
    /// Objects marked difficult.
    pub difficult_objects: usize,
    /// Boxes of a listed background class, under a recipe whose class 0 is no object.
    pub background_boxes: Vec<Fault>,
    /// Images that the recipe cannot be applied to, which `skip_bad` left out.
    pub unfit: Vec<Fault>,
}
