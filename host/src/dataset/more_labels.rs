//! Adds the labels that are read only on demand to a dataset that may have been cut or joined.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::purpose::Serves;
use super::roidb::{Origin, Record, Roidb, Skeleton};
use super::snapshot::{Labels, Part};
use super::{Dataset, OpenOptions, Records};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::store::File;

impl Dataset {
    /// The same dataset with other `labels`. Its records keep their ids and their order, unless the
    /// labels are in files of their own, as masks and COCO's official keypoints are.
    pub fn with_labels(&self, labels: &Labels) -> Result<Self, DatasetError> {
        let any = self.any()?;
        match &any.parts[..] {
            _ if labels.targets.is_empty()
                && !labels.details
                && labels.task.is_none_or(|task| task == any.task) =>
            {
                Ok(self.clone())
            }
            // Those files may have splits that the boxes lack.
            [part @ Part::Files { snapshot, is_whole: true, renames, .. }]
                if renames.is_empty() && snapshot.has_other_files(labels, any.task) =>
            {
                snapshot.reread(labels)?.map(|other| {
                    let is_shared = matches!(
                        (&other.serves, &any.serves),
                        (Serves::First(_), Serves::First(_))
                    );
                    Ok(Roidb {
                        serves: if is_shared { any } else { other }.serves.clone(),
                        parts: vec![part.clone()],
                        ..other.clone()
                    })
                })
            }
            _ => self.map(|roidb| roidb.with_labels(labels)),
        }
    }
}

impl Roidb {
    fn with_labels(&self, labels: &Labels) -> Result<Self, DatasetError> {
        let has_other_files =
            |part: &Part| part.snapshot().is_some_and(|own| own.has_other_files(labels, self.task));
        let mut by_part = vec![Vec::new(); self.parts.len()];
        self.records
            .iter()
            .enumerate()
            .for_each(|(at, record)| by_part[record.origin.part as usize].push(at));
        let mut parts = Vec::new();
        for (part, positions) in self.parts.iter().zip(&by_part) {
            parts.push(if has_other_files(part) {
                self.with_other_files(part, positions, labels)?
            } else {
                self.with_details(part, positions, labels)?
            });
        }
        let mut joined = if self.parts.iter().any(has_other_files) {
            Self::join(parts)?
        } else {
            self.merged(parts)?
        };
        if !self
            .parts
            .iter()
            .any(|part| has_other_files(part) && matches!(part, Part::Files { is_whole: true, .. }))
        {
            let order: HashMap<_, _> =
                self.records.iter().map(|record| &record.id).zip(0..).collect();
            joined.records.sort_by_cached_key(|record| order.get(&record.id).copied());
        }
        if joined.records.is_empty() {
            let message = format!(
                "no image of the split {} has the labels that the recipe needs",
                self.split
            );
            return Err(DatasetError::Data(
                [
                    vec![Fault::new(FaultKind::Layout, &self.records[0].path, message)],
                    joined.skipped,
                ]
                .concat(),
            ));
        }
        Ok(Self { serves: self.serves.clone(), ..joined })
    }

    /// `self` with the records and findings of `parts`, which have its classes.
    fn merged(&self, parts: Vec<Self>) -> Result<Self, DatasetError> {
        let mut merged =
            Self { parts: self.parts.clone(), skeleton: None, ..self.with_records(Vec::new()) };
        let mut known: HashSet<_> = self.mended.iter().chain(&self.skipped).cloned().collect();
        for (part, position) in parts.into_iter().zip(0..) {
            merged.skeleton = Skeleton::shared(merged.skeleton, part.skeleton)?;
            merged.targets = part.targets;
            merged
                .mended
                .extend(part.mended.into_iter().filter(|fault| known.insert(fault.clone())));
            merged
                .skipped
                .extend(part.skipped.into_iter().filter(|fault| known.insert(fault.clone())));
            merged.records.extend(part.records.into_iter().map(|record| Record {
                origin: Origin { part: position, ..record.origin },
                ..record
            }));
        }
        Ok(merged)
    }

    /// The records at `positions`, which are from `part`, with their outlines and keypoints.
    fn with_details(
        &self,
        part: &Part,
        positions: &[usize],
        labels: &Labels,
    ) -> Result<Self, DatasetError> {
        let records = || positions.iter().map(|&at| &self.records[at]);
        let mut own = Self::new(self.classes.clone(), self.category_ids.clone(), self.task);
        (own.parts, own.targets, own.listed_background) =
            (vec![part.clone()], labels.targets.clone(), self.listed_background.clone());
        let other = match part {
            _ if positions.is_empty() => return Ok(own),
            Part::Files { snapshot, purpose, .. } => {
                snapshot.reread(labels)?.roidb(*purpose)?.clone()
            }
            Part::Memory { skeleton, .. } if labels.targets.is_empty() => {
                let records = records()
                    .map(|record| Record { origin: Origin::default(), ..record.clone() })
                    .collect();
                return Ok(Self { records, skeleton: skeleton.clone(), ..own });
            }
            Part::Memory { skeleton, skip_bad } => {
                let options = OpenOptions {
                    targets: labels.targets.clone(),
                    skip_bad: *skip_bad,
                    details: true,
                    ..OpenOptions::default()
                };
                Arc::new(
                    Records::of_records(records(), skeleton.clone(), |_| "object")
                        .finish(&options)?,
                )
            }
        };
        // Any other new fault is of a file that has changed, and must not pass for a bad polygon.
        let is_of_details =
            |fault: &Fault| matches!(fault.kind, FaultKind::BadOutline | FaultKind::BadKeypoints);
        let known: HashSet<_> = self.skipped.iter().map(|fault| &fault.file).collect();
        if let Some(fault) =
            other.skipped.iter().find(|fault| !is_of_details(fault) && !known.contains(&fault.file))
        {
            return Err(fault.clone().into());
        }
        let by_entry: HashMap<_, _> =
            other.records.iter().map(|record| (record.origin.entry, record)).collect();
        for (at, record) in records().enumerate() {
            let origin =
                if part.snapshot().is_some() { record.origin.clone() } else { Origin::new(0, at) };
            let Some(read) = by_entry.get(&origin.entry) else {
                other
                    .skipped
                    .iter()
                    .find(|fault| is_of_details(fault))
                    .ok_or_else(|| File::changed(&record.path))?;
                continue;
            };
            let details = match &origin.objects {
                Some(kept) => kept
                    .iter()
                    .filter_map(|&index| read.details.get(index as usize).cloned())
                    .collect(),
                None => read.details.clone(),
            };
            if (&read.path, read.size) != (&record.path, record.size)
                || !details.is_empty() && details.len() != record.objects.len()
            {
                return Err(File::changed(&record.path).into());
            }
            own.records.push(Record {
                details,
                origin: Origin { part: 0, ..origin },
                ..record.clone()
            });
        }
        let is_new = |fault: &&Fault| fault.kind != FaultKind::Renumbered;
        Ok(Self {
            skeleton: other.skeleton.clone(),
            mended: other.mended.iter().filter(is_new).cloned().collect(),
            skipped: other.skipped.clone(),
            ..own
        })
    }

    /// The images at `positions`, or all of a whole `part`, as the files of `labels` have them.
    fn with_other_files(
        &self,
        part: &Part,
        positions: &[usize],
        labels: &Labels,
    ) -> Result<Self, DatasetError> {
        let Part::Files { snapshot, purpose, is_whole, renames } = part else {
            return self.with_details(part, positions, labels);
        };
        let dataset = snapshot.reread(labels)?;
        let other = if positions.is_empty() { dataset.any()? } else { dataset.roidb(*purpose)? };
        let by_path: HashMap<_, _> =
            other.records.iter().map(|record| (&record.path, record)).collect();
        let pick = |record: &Record| {
            Some(Record { id: record.id.clone(), ..(*by_path.get(&record.path)?).clone() })
        };
        let records = if *is_whole {
            other.records.clone()
        } else {
            positions.iter().filter_map(|&at| pick(&self.records[at])).collect()
        };
        let mut own = other.with_records(records);
        if !renames.is_empty() {
            let known = renames.iter().filter(|(old, _)| other.classes.contains(old));
            own = own.map_classes(known.map(|(old, new)| (old.as_str(), new.as_deref())))?;
        }
        Ok(Self { parts: vec![part.clone()], ..own })
    }
}
