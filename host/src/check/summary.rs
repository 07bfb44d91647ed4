//! Counts by split and by class, and the shapes of images and boxes.

use detprep_core::{Plan, Recipe};
use serde::Serialize;

use super::Distribution;
use super::scan::Scan;
use crate::dataset::SplitReport;

const SIZE_EDGES: [f32; 8] = [0.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0];
const RATIO_EDGES: [f32; 7] = [0.0, 0.33, 0.5, 0.8, 1.25, 2.0, 3.0];

/// What one split holds. An image whose header cannot be read is not counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SplitSummary {
    /// Its name.
    pub name: String,
    /// Its images.
    pub images: usize,
    /// The images with no box and no mask.
    pub empty: usize,
    /// Its boxes, of every kind.
    pub boxes: usize,
    /// The boxes that are marked as difficult.
    pub difficult: usize,
    /// The boxes that are crowd regions.
    pub crowd: usize,
    /// The boxes that are those around polygons.
    pub polygons: usize,
    /// Whether a loader would stop on it.
    pub stops: bool,
}

/// How often a class occurs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ClassSummary {
    /// Its number in the batches.
    pub class: usize,
    /// Its name. A mask can hold values that have none.
    pub name: Option<String>,
    /// For each split: its boxes, or the masks that it occurs in.
    pub counts: Vec<usize>,
}

impl SplitSummary {
    pub(super) fn of(SplitReport { split, .. }: &SplitReport, stops: bool) -> Self {
        let objects = || split.records().flat_map(|record| &record.objects);
        Self {
            name: split.roidb.split.clone(),
            images: split.records().count(),
            empty: split
                .records()
                .filter(|record| record.objects.is_empty() && record.mask.is_none())
                .count(),
            boxes: objects().count(),
            difficult: objects().filter(|object| object.difficult).count(),
            crowd: objects().filter(|object| object.crowd).count(),
            polygons: split.polygons,
            stops,
        }
    }
}

pub fn classes(splits: &[SplitReport], scans: &[Scan], has_background: bool) -> Vec<ClassSummary> {
    let Some(roidb) = splits.first().map(|first| &first.split.roidb) else { return Vec::new() };
    let (first, names) = roidb.numbered_classes(has_background);
    let first = first as usize;
    let mut counts = vec![vec![0; splits.len()]; roidb.classes.len().max(256)];
    for (position, SplitReport { split, .. }) in splits.iter().enumerate() {
        for object in split.roidb.records.iter().flat_map(|record| &record.objects) {
            counts[object.class as usize][position] += 1;
        }
    }
    for scan in scans {
        for &value in &scan.mask_values {
            scan.splits.iter().for_each(|&split| counts[usize::from(value)][split] += 1);
        }
    }
    let summary = |(class, counts)| ClassSummary { class, name: names.get(class).cloned(), counts };
    let occurs =
        |class: &ClassSummary| class.name.is_some() || class.counts.iter().any(|&count| count > 0);
    counts.into_iter().skip(first).enumerate().map(summary).filter(occurs).collect()
}

/// Box sizes, box ratios and image ratios.
pub fn distributions(scans: &[Scan], recipe: &Recipe) -> [Option<Distribution>; 3] {
    let (mut sizes, mut ratios, mut image_ratios) = (Vec::new(), Vec::new(), Vec::new());
    for record in scans.iter().map(|scan| scan.record) {
        image_ratios.push(record.size.width as f32 / record.size.height as f32);
        // A photo is upright, and the plan is for a frame as the sensor delivers it.
        let Ok(plan) = Plan::new(recipe, recipe.turn.size(record.size)) else { continue };
        let [across, down] = plan.axis_scales().map(|scale| scale as f32);
        for bbox in record.objects.iter().map(|object| object.bbox) {
            let (width, height) = ((bbox.x2 - bbox.x1) * across, (bbox.y2 - bbox.y1) * down);
            sizes.push((width * height).sqrt());
            ratios.push(width / height);
        }
    }
    [
        Distribution::of(sizes, &SIZE_EDGES),
        Distribution::of(ratios, &RATIO_EDGES),
        Distribution::of(image_ratios, &RATIO_EDGES),
    ]
}
