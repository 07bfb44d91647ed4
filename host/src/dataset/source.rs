//! One dataset as it was read: its classes numbered, and any of its splits checked on demand.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::account::{Leftovers, account};
use super::classes;
use super::detail::{Need, Skeleton, Wanted};
use super::formats::reading::{ClassList, Entry, Reading, Split, Standing};
use super::formats::{Format, Request, UNLABELLED, is_config};
use super::locate::locate;
use super::numbering::{Numbering, number};
use super::roidb::{Record, Roidb, Task};
use super::tree::{Name, Named};
use super::validate::{Rules, refuse_fractions, validate};
use super::{OpenOptions, ids};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::file::limits;

pub struct Source {
    pub path: PathBuf,
    pub format: &'static Format,
    pub splits: Vec<Split>,
    /// The name of the split that the path itself picks out, if it does.
    pub named_split: Option<String>,
    pub leftovers: Leftovers,
    pub entries: Vec<Entry>,
    /// With no records: the classes and all else that the splits share.
    pub blank: Roidb,
    numbering: Numbering,
    rules: Rules,
    has_given_classes: bool,
}

/// One or more splits of a source, with everything that is wrong with them.
pub struct Inspected {
    /// What `skip_bad` would give.
    pub roidb: Roidb,
    /// The faults that stop loading.
    pub faults: Vec<Fault>,
    /// The records that were left out for their labels. Their pixels may be bad as well.
    pub refused: Vec<Record>,
    /// Whether a split as a whole cannot be used, so that leaving out images does not help.
    pub is_unreadable: bool,
    /// The boxes that are those around polygons.
    pub polygons: usize,
}

impl Source {
    pub fn read(path: &Path, options: &OpenOptions) -> Result<Self, DatasetError> {
        let classes = options.classes.as_deref().map(classes::checked).transpose()?;
        let wanted = Wanted::new(&options.targets, options.details);
        let request = Request { split: options.split.as_deref(), classes, wanted };
        let located = locate(path, options)?;
        let (site, format) = (&located.site, located.format);
        let reading = (format.read)(site, &located.found, request)?;
        let mut leftovers = account(&located, &reading);
        let has_labels =
            |entry: &Entry| !entry.labels.is_empty() || format.task == Task::Segmentation;
        if reading.entries.iter().any(has_labels)
            || options.format.as_deref() == Some(UNLABELLED.name)
        {
            leftovers.unread = None;
        }
        let named_split = match &site.named {
            Named::Split(folder) => Some(site.files.folder_name(*folder).into()),
            Named::File(file)
                if !is_config(file)
                    && reading
                        .splits
                        .iter()
                        .filter(|split| split.standing != Standing::OnRequest)
                        .count()
                        <= 1 =>
            {
                reading.splits.first().map(|split| split.name.clone())
            }
            _ => None,
        };
        Ok(Self { named_split, leftovers, ..Self::new(path, format, reading, options)? })
    }

    /// The dataset that `reading` states.
    pub fn new(
        path: &Path,
        format: &'static Format,
        mut reading: Reading,
        options: &OpenOptions,
    ) -> Result<Self, DatasetError> {
        let classes = options.classes.as_deref().map(classes::checked).transpose()?;
        let list = classes
            .map(|names| ClassList { names: names.into(), file: None, is_declared: true })
            .or(reading.classes.take());
        let (numbering, mut blank) = number(&mut reading, list, format.task, path);
        let Reading { entries, splits, mended, skeleton, .. } = reading;

        let wanted = Wanted::new(&options.targets, options.details);
        let stated = entries
            .iter()
            .flat_map(|entry| &entry.labels)
            .filter_map(|label| label.stated.as_ref());
        let mut counts =
            stated.filter_map(|stated| Some(stated.keypoints.as_ref()?.as_ref().ok()?.len()));
        let undeclared = || counts.find(|&count| count > 0).map(Skeleton::numbered);
        let skeleton = wanted.has_keypoints().then(|| skeleton.or_else(undeclared)).flatten();
        let keypoints = skeleton.as_ref().map_or(0, |skeleton| skeleton.names.len());
        if wanted.keypoints == Need::Required && !(1..=limits::KEYPOINTS).contains(&keypoints) {
            let message = format!(
                "the recipe's targets need 1 to {} keypoints, and it has {keypoints}",
                limits::KEYPOINTS
            );
            return Err(Fault::new(FaultKind::BadKeypoints, path, message).into());
        }
        blank.mended.extend(mended);
        (blank.skeleton, blank.targets) = (skeleton, options.targets.clone());
        let (named_split, leftovers) = Default::default();
        let rules = Rules { wanted, keypoints };
        Ok(Self {
            path: path.into(),
            format,
            splits,
            named_split,
            leftovers,
            entries,
            blank,
            numbering,
            rules,
            has_given_classes: classes.is_some(),
        })
    }

    /// Checks the `chosen` splits as one. `keeps` says which entries to take, and `is_last` that
    /// they are not needed again.
    pub fn inspect(
        &mut self,
        chosen: &[usize],
        keeps: impl Fn(&Entry) -> bool + Sync,
        is_last: bool,
    ) -> Inspected {
        let mut roidb = self.blank.clone();
        let splits: Vec<_> = chosen.iter().map(|&split| &self.splits[split]).collect();
        roidb.split = splits.iter().map(|split| split.name.as_str()).collect::<Vec<_>>().join("+");
        roidb.mended.extend(splits.iter().flat_map(|split| &split.mended).cloned());
        self.take_ids(&splits, &mut roidb);
        let mut faults: Vec<_> = splits.iter().filter_map(|split| self.obstacle(split)).collect();

        let mut is_member = vec![false; self.entries.len()];
        let members = splits.iter().flat_map(|split| split.known_members()).copied();
        let members: Vec<_> =
            members.filter(|&at| !std::mem::replace(&mut is_member[at], true)).collect();
        let members: Vec<_> =
            members.into_par_iter().filter(|&at| keeps(&self.entries[at])).collect();
        let unused =
            self.leftovers.unused.iter().filter(|(at, _)| at.is_none_or(|at| !is_member[at]));
        roidb.mended.extend(unused.map(|(_, fault)| fault.clone()));
        let labels = || members.iter().flat_map(|&at| &self.entries[at].labels);
        faults.extend(refuse_fractions(members.iter().map(|&at| &self.entries[at])));
        let unknown = self.numbering.unknown_names(labels(), &self.path);
        // The user's own list was most likely meant as a filter, which must not cost whole images.
        let is_unreadable = !faults.is_empty() || unknown.is_some() && self.has_given_classes;
        faults.extend(unknown);
        let polygons = labels().filter(|label| label.is_polygon).count();
        if self.format.name != UNLABELLED.name
            && !members.is_empty()
            && members.iter().all(|&at| self.entries[at].lacks_annotation())
        {
            let message = format!("no image of the split {} has a label file", roidb.split);
            roidb.mended.push(Fault::new(FaultKind::UnusedLabels, &self.path, message));
        }

        let spent = Entry::of(Path::new(""));
        let take = |&at: &usize| {
            if is_last {
                std::mem::replace(&mut self.entries[at], spent.clone())
            } else {
                self.entries[at].clone()
            }
        };
        let entries: Vec<_> = members.iter().map(take).collect();
        if is_last {
            self.entries = Vec::new();
        }
        let mut inspected =
            Inspected { roidb, faults, refused: Vec::new(), is_unreadable, polygons };
        inspected.admit(entries, self, chosen.len() > 1);
        inspected
    }

    /// What keeps all of `split` from being used.
    pub fn obstacle(&self, split: &Split) -> Option<Fault> {
        let name = Name::of(&split.name);
        let mut unlisted = self.leftovers.unlisted.iter();
        let unlisted = unlisted.find(|(own, _)| own.as_ref().is_none_or(|own| own.meets(&name)));
        let empty = split.members.as_ref().is_ok_and(Vec::is_empty).then(|| {
            let message = format!("the split {} has no images with labels", split.name);
            Fault::new(FaultKind::Layout, &self.path, message)
        });
        let known = [
            unlisted.map(|(_, fault)| fault),
            split.members.as_ref().err(),
            self.leftovers.unread.as_ref(),
        ];
        known.into_iter().flatten().next().cloned().or(empty)
    }

    /// Results go back to the file of the first split, so its ids come before the dataset's.
    fn take_ids(&self, splits: &[&Split], roidb: &mut Roidb) {
        let Some(own) = splits.first().and_then(|split| split.category_ids.as_ref()) else {
            return;
        };
        let mut ids = vec![None; roidb.classes.len()];
        for (id, class) in own.iter().zip(&self.numbering.classes) {
            class
                .iter()
                .for_each(|&class| ids[class as usize] = ids[class as usize].take().or(id.clone()));
        }
        ids::complete(&mut ids, &roidb.category_ids);
        roidb.category_ids = ids;
    }
}

impl Inspected {
    /// Every image whose header could be read, whatever its labels.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.roidb.records.iter().chain(&self.refused)
    }

    fn admit(&mut self, entries: Vec<Entry>, source: &Source, is_joined: bool) {
        let verdicts: Vec<_> = entries
            .into_par_iter()
            .map(|entry| validate(entry, &source.numbering, source.rules))
            .collect();
        self.roidb.records.reserve_exact(verdicts.len());
        for verdict in verdicts {
            match verdict.faults.first() {
                None => self.roidb.records.extend(verdict.record),
                Some(first) => {
                    self.roidb.skipped.push(first.clone());
                    self.refused.extend(verdict.record);
                }
            }
            self.faults.extend(verdict.faults);
            self.roidb.mended.extend(verdict.mended);
        }
        if is_joined {
            // Each COCO file has its own entry for an image that two splits share.
            let mut seen = HashMap::new();
            self.roidb.records.retain(|record| {
                seen.insert(record.path.clone(), record.objects.clone())
                    .is_none_or(|other| other != record.objects)
            });
        }
        self.roidb.keep_ids_apart(&source.path);
    }
}
