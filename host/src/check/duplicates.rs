//! Images that a dataset has more than once. Across splits, they flatter every score.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Serialize;

use super::scan::Scan;
use crate::dataset::{Name, SplitReport};
use crate::fault::serialize_path;

/// Images with the same pixels.
#[derive(Clone, Debug, Serialize)]
pub struct Identical {
    /// Two or more.
    pub images: Vec<Occurrence>,
    /// Whether they are in splits that should have no image in common.
    pub across_splits: bool,
    /// Whether their boxes are not all the same.
    pub boxes_differ: bool,
}

/// One of several identical images.
#[derive(Clone, Debug, Serialize)]
pub struct Occurrence {
    /// Its file.
    #[serde(serialize_with = "serialize_path")]
    pub file: PathBuf,
    /// The splits that have it.
    pub splits: Vec<String>,
}

/// Two splits that should have no image in common, but list the same files.
#[derive(Clone, Debug, Serialize)]
pub struct Overlap {
    /// Their names.
    pub splits: [String; 2],
    /// The files.
    pub files: Vec<String>,
}

pub fn identical(splits: &[SplitReport], scans: &[Scan]) -> Vec<Identical> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for scan in scans.iter().filter(|scan| scan.digest.is_some()) {
        groups.entry(scan.digest).or_default().push(scan);
    }
    let describe = |group: Vec<&Scan>| {
        let occurrence = |scan: &&Scan| Occurrence {
            file: scan.record.path.clone(),
            splits: scan
                .splits
                .iter()
                .map(|&split| splits[split].split.roidb.split.clone())
                .collect(),
        };
        let mut homes: Vec<_> = group.iter().flat_map(|scan| scan.splits.clone()).collect();
        homes.sort_unstable();
        homes.dedup();
        Identical {
            images: group.iter().map(occurrence).collect(),
            across_splits: pairs_apart(splits, &homes).next().is_some(),
            boxes_differ: group.iter().any(|scan| scan.record.objects != group[0].record.objects),
        }
    };
    let mut identical: Vec<_> =
        groups.into_values().filter(|group| group.len() > 1).map(describe).collect();
    identical.sort_by_cached_key(|group| (!group.across_splits, group.images[0].file.clone()));
    identical
}

pub fn overlaps(splits: &[SplitReport], scans: &[Scan]) -> Vec<Overlap> {
    let mut shared = BTreeMap::<_, Vec<_>>::new();
    for scan in scans {
        for pair in pairs_apart(splits, &scan.splits) {
            shared.entry(pair).or_default().push(scan.record.path.display().to_string());
        }
    }
    let overlap = |(pair, files): ([usize; 2], _)| Overlap {
        splits: pair.map(|split| splits[split].split.roidb.split.clone()),
        files,
    };
    shared.into_iter().map(overlap).collect()
}

/// The pairs among the splits at `positions` that are meant to have different images.
fn pairs_apart<'a>(
    splits: &'a [SplitReport],
    positions: &'a [usize],
) -> impl Iterator<Item = [usize; 2]> + 'a {
    let pairs = (1..)
        .zip(positions)
        .flat_map(|(next, &first)| positions[next..].iter().map(move |&second| [first, second]));
    pairs.filter(|pair| match pair.map(|split| Name::of(&splits[split].split.roidb.split).role) {
        [Some(first), Some(second)] => !first.meets(second),
        _ => true,
    })
}
