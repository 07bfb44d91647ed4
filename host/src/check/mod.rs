//! Everything that is wrong with a dataset, and what is in it, before any training.
//!
//! The dataset is opened and decoded by the functions that the loader uses, so the two agree.

mod distribution;
mod duplicates;
mod scan;
mod summary;
mod text;

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use crate::dataset::{self, Name, OpenOptions, Purpose, Role, SplitReport};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::roidb::Task;
use crate::{Error, Loader, LoaderOptions, Preset};

pub use distribution::{Bin, Distribution};
pub use duplicates::{Identical, Occurrence, Overlap};
pub use summary::{ClassSummary, SplitSummary};

/// What [`check`] found. It displays as text and serialises as the JSON of `detprep check --json`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Which files make the dataset, as the text of a `detprep.toml`.
    pub layout: String,
    /// The format of the labels.
    pub format: String,
    /// Whether they are boxes or masks, if there are any.
    pub task: Option<Task>,
    /// The splits that were read.
    pub splits: Vec<SplitSummary>,
    /// The classes, in the order of their numbers.
    pub classes: Vec<ClassSummary>,
    /// The square root of each box's area after the recipe's resize, in pixels.
    pub box_sizes: Option<Distribution>,
    /// Each box's width over its height after the recipe's resize.
    pub box_ratios: Option<Distribution>,
    /// Each image's width over its height.
    pub image_ratios: Option<Distribution>,
    /// The groups of files that have the same pixels.
    pub identical: Vec<Identical>,
    /// The pairs of splits that list the same files.
    pub overlaps: Vec<Overlap>,
    /// The faults that loading mends.
    pub mended: Vec<Fault>,
    /// What loads, but looks wrong: images with signs of damage, and odd polygons and keypoints.
    pub warnings: Vec<Fault>,
    /// The faults that stop a loader.
    pub faults: Vec<Fault>,
}

/// Reads every split, or those that `options` names, and decodes every image and mask in them.
///
/// `progress` is called from any thread with the images done and their total. Bad data is part of
/// the report: the only errors are those that are [`DatasetError::is_usage`].
pub fn check(
    path: &Path,
    options: &OpenOptions,
    preset: &Preset,
    progress: impl Fn(usize, usize) + Sync,
) -> Result<Report, DatasetError> {
    let options = &OpenOptions { details: true, ..options.clone() };
    crate::store::on_threads(options.threads, || {
        let mut layout = String::new();
        let (splits, absent) = match dataset::survey(path, options, &mut layout) {
            Err(DatasetError::Data(faults)) => {
                return Ok(Report { layout, faults, ..Report::default() });
            }
            other => other?,
        };
        let scans = scan::scan(&splits, preset.input.levels().for_training(), &progress);
        let (mut summaries, mut faults) = (Vec::new(), Vec::new());
        let mut mended: Vec<_> = absent
            .into_iter()
            .map(|fault| Fault { kind: FaultKind::UnusedSplit, ..fault })
            .collect();
        for (position, split) in splits.iter().enumerate() {
            let decoded = scans.iter().filter(|scan| scan.splits.contains(&position));
            let before = faults.len();
            faults.extend(split.split.faults.iter().cloned());
            mended.extend(split.split.roidb.mended.iter().cloned());
            faults.extend(refusals(split, preset, &mut mended));
            faults.extend(decoded.flat_map(|scan| scan.faults.clone()));
            summaries.push(SplitSummary::of(split, faults.len() > before));
        }
        // Outlines and keypoints that the recipe does not take stop no loader, and it mends none.
        let is_warning = |fault: &Fault| {
            use FaultKind::{BadKeypoints, BadOutline, StrayKeypoint, StrayOutline};
            matches!(fault.kind, BadOutline | BadKeypoints | StrayOutline | StrayKeypoint)
        };
        let (odd_details, mended): (Vec<_>, Vec<_>) = mended.into_iter().partition(is_warning);
        let mut formats: Vec<_> = splits.iter().map(|split| split.format).collect();
        formats.dedup();
        let [box_sizes, box_ratios, image_ratios] =
            summary::distributions(&scans, &preset.recipe());
        Ok(Report {
            layout,
            format: formats.join("+"),
            task: splits.iter().find(|own| own.is_labelled).map(|own| own.split.roidb.task),
            splits: summaries,
            classes: summary::classes(&splits, &scans, preset.targets.background),
            box_sizes,
            box_ratios,
            image_ratios,
            identical: duplicates::identical(&splits, &scans),
            overlaps: duplicates::overlaps(&splits, &scans),
            mended: distinct(mended.iter().chain(scans.iter().flat_map(|scan| &scan.mended))),
            warnings: distinct(
                odd_details.iter().chain(scans.iter().flat_map(|scan| &scan.warning)),
            ),
            faults: distinct(faults.iter()),
        })
    })
}

/// What the loader has against a split: a tensor past the limit, or nothing to train on.
fn refusals(
    SplitReport { split, is_labelled, purpose, .. }: &SplitReport,
    preset: &Preset,
    mended: &mut Vec<Fault>,
) -> Vec<Fault> {
    let is_for_training = *purpose == Some(Purpose::Train)
        || matches!(Name::of(&split.roidb.split).role, Some(Role::Train | Role::Trainval));
    let train = is_for_training && *is_labelled && split.faults.is_empty();
    match Loader::new(
        split.roidb.clone(),
        preset,
        &LoaderOptions { train, ..LoaderOptions::default() },
    ) {
        Err(Error::Dataset(DatasetError::Data(faults))) if !split.roidb.records.is_empty() => {
            faults
        }
        Ok(loader) => {
            mended.extend(loader.left_out().background_boxes.iter().cloned());
            Vec::new()
        }
        Err(_) => Vec::new(),
    }
}

/// Splits such as `train` and `trainval` share files, and with them faults.
fn distinct<'a>(faults: impl Iterator<Item = &'a Fault>) -> Vec<Fault> {
    let mut seen = HashSet::new();
    faults.filter(|&fault| seen.insert(fault)).cloned().collect()
}
