//! One dataset as it was read: its classes numbered, and any of its splits checked on demand.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::detail::{Need, Skeleton};
use super::formats::entry::Entry;
use super::formats::{Documents, Format};
use super::layout::{Found, Unused};
use super::name::Name;
use super::numbering::{Numbering, number};
use super::read::{Annotations, ClassList, Split, read};
use super::roidb::{Origin, Record, Roidb, Task};
use super::validate::{Rules, Validated, refuse_fractions, validate};
use super::{OpenOptions, classes, ids};
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::store::{limits, read_all, read_each};

pub struct ParsedDataset {
    pub path: PathBuf,
    pub format: Format,
    pub splits: Vec<Split>,
    /// The name of the split that the path itself picks out, if it does.
    pub named_split: Option<String>,
    pub unused: Unused,
    pub entries: Vec<Entry>,
    /// With no records: the classes and all else that the splits share.
    pub blank: Roidb,
    /// Its place among the paths that were opened together.
    pub position: u32,
    numbering: Numbering,
    rules: Rules,
    has_given_classes: bool,
}

/// One or more splits of a source, with everything that is wrong with them.
pub struct CheckedSplit {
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

impl ParsedDataset {
    pub fn read(
        found: &Found,
        options: &OpenOptions,
        documents: Documents,
    ) -> Result<Self, DatasetError> {
        let (path, masks) = (&found.tree.path, found.layout.segmentation.as_deref());
        let layout =
            masks.filter(|_| options.task == Some(Task::Segmentation)).unwrap_or(&found.layout);
        let need = match options
            .task
            .filter(|&task| task != layout.format.task() && layout.format != Format::Unlabelled)
        {
            Some(Task::Segmentation) => "masks",
            Some(Task::Detection) => "boxes (fcn-voc takes masks)",
            None => {
                let source = Self::new(
                    path,
                    layout.format,
                    read(found, layout, options, documents)?,
                    options,
                )?;
                return Ok(Self { named_split: found.split.clone(), ..source });
            }
        };
        Err(DatasetError::Usage(format!(
            "{} is a {} dataset, but the recipe needs {need}",
            path.display(),
            layout.format
        )))
    }

    /// The dataset that `annotations` state.
    pub fn new(
        path: &Path,
        format: Format,
        mut annotations: Annotations,
        options: &OpenOptions,
    ) -> Result<Self, DatasetError> {
        let classes = options.classes.as_deref().map(classes::checked).transpose()?;
        let list = classes
            .map(|names| ClassList { names: names.into(), file: None, is_declared: true })
            .or(annotations.classes.take());
        let (numbering, mut blank) = number(&mut annotations, list, format.task(), path);
        let Annotations { entries, splits, mended, skeleton, unused, .. } = annotations;

        let wanted = options.wanted();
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
            let unreadable = splits
                .iter()
                .filter_map(|split| split.members.clone().err())
                .find(|fault| fault.kind == FaultKind::Unreadable);
            return Err(unreadable
                .unwrap_or(Fault::new(FaultKind::BadKeypoints, path, message))
                .into());
        }
        blank.mended.extend(mended);
        (blank.skeleton, blank.targets) = (skeleton, options.targets.clone());
        let rules = Rules { wanted, keypoints };
        Ok(Self {
            path: path.into(),
            format,
            splits,
            named_split: None,
            position: 0,
            unused,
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
    ) -> CheckedSplit {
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
        let members: Vec<_> = read_all(members, |at| keeps(&self.entries[at]).then_some(at))
            .into_iter()
            .flatten()
            .collect();
        let unused = self.unused.files.iter().filter(|(at, _)| at.is_none_or(|at| !is_member[at]));
        roidb.mended.extend(unused.map(|(_, fault)| fault.clone()));
        let labels = || members.iter().flat_map(|&at| &self.entries[at].labels);
        faults.extend(refuse_fractions(members.iter().map(|&at| &self.entries[at])));
        let unknown = self.numbering.unknown_names(labels(), &self.path);
        // The user's own list was most likely meant as a filter, which must not cost whole images.
        let is_unreadable = !faults.is_empty() || unknown.is_some() && self.has_given_classes;
        faults.extend(unknown);
        let polygons = labels().filter(|label| label.is_polygon).count();
        if self.format != Format::Unlabelled
            && !members.is_empty()
            && members.iter().all(|&at| self.entries[at].lacks_annotation())
        {
            let message = format!("no image of the split {} has a label file", roidb.split);
            roidb.mended.push(Fault::new(FaultKind::UnusedLabels, &self.path, message));
        }

        let mut checked =
            CheckedSplit { roidb, faults, refused: Vec::new(), is_unreadable, polygons };
        checked.roidb.records.reserve_exact(members.len());
        let Self { entries, numbering, rules, position, .. } = self;
        let spent = Entry::of(Path::new(""));
        let take = |at: usize| {
            (
                at,
                if is_last {
                    std::mem::replace(&mut entries[at], spent.clone())
                } else {
                    entries[at].clone()
                },
            )
        };
        let check = |(at, entry)| validate(entry, Origin::new(*position, at), numbering, *rules);
        read_each(members.into_iter().map(take), check, |one| checked.add(one));
        if is_last {
            self.entries = Vec::new();
        }
        if chosen.len() > 1 {
            // Each COCO file has its own entry for an image that two splits share.
            let mut seen = HashMap::new();
            let is_new = |record: &Record| {
                seen.insert(record.path.clone(), record.objects.clone())
                    .is_none_or(|other| other != record.objects)
            };
            checked.roidb.records.retain(is_new);
        }
        checked.roidb.keep_ids_apart(&self.path);
        checked
    }

    /// What keeps all of `split` from being used.
    pub fn obstacle(&self, split: &Split) -> Option<Fault> {
        let name = Name::of(&split.name);
        let mut unlisted = self.unused.unlisted.iter();
        let unlisted = unlisted.find(|(own, _)| own.as_ref().is_none_or(|own| own.meets(&name)));
        let empty = split.members.as_ref().is_ok_and(Vec::is_empty).then(|| {
            let message = format!("the split {} has no images with labels", split.name);
            Fault::new(FaultKind::Layout, &self.path, message)
        });
        let known = [
            unlisted.map(|(_, fault)| fault),
            split.members.as_ref().err(),
            self.unused.unread.as_ref(),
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

impl CheckedSplit {
    /// Every image whose header could be read, whatever its labels.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.roidb.records.iter().chain(&self.refused)
    }

    fn add(&mut self, Validated { record, faults, mended }: Validated) {
        self.roidb.skipped.extend(faults.first().cloned());
        if faults.is_empty() { &mut self.roidb.records } else { &mut self.refused }.extend(record);
        self.faults.extend(faults);
        self.roidb.mended.extend(mended);
    }
}
