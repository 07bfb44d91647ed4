//! New roidbs from old: some of the records, or other classes.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::classes::is_background;
use super::purpose::Serves;
use super::roidb::{BACKGROUND, Record, Roidb, Task};
use super::snapshot::Part;
use crate::fault::{DatasetError, quoted, some_of};

impl Roidb {
    /// The records at `positions`, in that order and with all the classes. It serves any loader.
    pub fn subset(&self, positions: impl IntoIterator<Item = usize>) -> Result<Self, DatasetError> {
        let record = |at: usize| {
            let missing = || {
                DatasetError::Usage(format!("there is no record {at} among {}", self.records.len()))
            };
            self.records.get(at).cloned().ok_or_else(missing)
        };
        let records: Vec<_> = positions.into_iter().map(record).collect::<Result<_, _>>()?;
        if records.is_empty() {
            return Err(DatasetError::Usage("a subset needs at least one record".into()));
        }
        let mut subset = Self { serves: Serves::Any, ..self.with_records(records) };
        subset.keep_ids_apart("the subset".as_ref());
        Ok(subset)
    }

    /// Two parts, of which the first has this `share` of the records. See [`divide`](Self::divide).
    pub fn random_split(&self, share: f64, seed: u64) -> Result<[Self; 2], DatasetError> {
        let [first, second] = self.divide(share, seed)?;
        Ok([self.subset(first)?, self.subset(second)?])
    }

    /// The positions of the records of two parts, which depend only on the ids, classes and `seed`.
    ///
    /// Each class is divided in about that share, and is on both sides if there is room.
    pub fn divide(&self, share: f64, seed: u64) -> Result<[Vec<usize>; 2], DatasetError> {
        let count = self.records.len();
        if !(share > 0.0 && share < 1.0) || count < 2 {
            return Err(DatasetError::Usage(format!(
                "cannot split {count} records at {share}: it takes two or more, and a share between 0 and 1"
            )));
        }
        let first = ((share * count as f64).round() as usize).clamp(1, count - 1);
        let mut order: Vec<_> = (0..count).collect();
        order.sort_by_cached_key(|&at| {
            xxh3_64_with_seed(self.records[at].id.to_string().as_bytes(), seed)
        });
        let mut holders = vec![Vec::new(); self.classes.len()];
        for &at in &order {
            for object in &self.records[at].objects {
                let own: &mut Vec<usize> = &mut holders[object.class as usize];
                own.extend((own.last() != Some(&at)).then_some(at));
            }
        }
        holders.sort_by_key(Vec::len);

        let (mut sides, mut room) = (vec![None; count], [first, count - first]);
        for holders in holders.iter().filter(|holders| !holders.is_empty()) {
            for (side, room) in room.iter_mut().enumerate() {
                let lacks = *room > 0 && !holders.iter().any(|&at| sides[at] == Some(side));
                if let Some(&at) = holders.iter().find(|&&at| lacks && sides[at].is_none()) {
                    (sides[at], *room) = (Some(side), *room - 1);
                }
            }
        }
        // Dealt out evenly, class by class from the rarest, the rest divides each class alike.
        let (rest, mut dealt) = (room[0] + room[1], 0);
        for &at in holders.iter().flatten().chain(&order) {
            sides[at].get_or_insert_with(|| {
                dealt += 1;
                usize::from(dealt * room[1] / rest > (dealt - 1) * room[1] / rest)
            });
        }
        Ok([0, 1].map(|side| (0..count).filter(|&at| sides[at] == Some(side)).collect()))
    }

    /// Renames classes, merges those that get one name, and drops the boxes of those that get none.
    /// Every image stays. A class that others merge into keeps its place and its id.
    pub fn map_classes<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
    ) -> Result<Self, DatasetError> {
        let refuse = |message: String| Err(DatasetError::Usage(message));
        if self.task == Task::Segmentation {
            return refuse(
                "the classes of masks are the numbers in their files, and cannot be mapped".into(),
            );
        }
        let changes: Vec<_> = changes.into_iter().collect();
        let mut names: Vec<_> = self.classes.iter().map(|name| Some(name.as_str())).collect();
        for &(old, new) in &changes {
            if is_background(old) || !self.classes.iter().any(|name| name == old) {
                return refuse(format!(
                    "{} is not a class: the dataset has {}",
                    quoted(old),
                    some_of(&self.classes[1..])
                ));
            } else if new.is_some_and(|new| is_background(new) || new.trim().is_empty()) {
                return refuse(format!(
                    "{} needs a class's name, or none to drop its boxes",
                    quoted(old)
                ));
            }
            names
                .iter_mut()
                .zip(&self.classes)
                .filter(|(_, own)| *own == old)
                .for_each(|(name, _)| *name = new);
        }
        let is_unchanged = |&class: &usize| names[class] == Some(&self.classes[class]);
        let mut heirs = foldhash::HashMap::default();
        for class in (0..names.len()).filter(is_unchanged).chain(0..names.len()) {
            heirs.entry(names[class]).or_insert(class);
        }
        let heir = |class: usize| {
            names[class].map(|_| if is_unchanged(&class) { class } else { heirs[&names[class]] })
        };
        let kept: Vec<_> = (0..names.len()).filter(|&class| heir(class) == Some(class)).collect();
        let numbers: Vec<_> =
            (0..names.len()).map(|class| kept.binary_search(&heir(class)?).ok()).collect();

        let mapped = |record: &Record| {
            let mut record = record.clone();
            let stays = |&index: &usize| numbers[record.objects[index].class as usize].is_some();
            let kept: Vec<_> = (0..record.objects.len()).filter(stays).collect();
            if kept.len() < record.objects.len() {
                record.details =
                    kept.iter().filter_map(|&index| record.details.get(index).cloned()).collect();
                let first = |&index: &usize| {
                    record.origin.objects.as_ref().map_or(index as u32, |own| own[index])
                };
                record.origin.objects = Some(kept.iter().map(first).collect());
            }
            record.objects.retain_mut(|object| {
                numbers[object.class as usize].map(|class| object.class = class as u32).is_some()
            });
            record
        };
        Ok(Self {
            classes: kept.iter().map(|&class| names[class].unwrap_or(BACKGROUND).into()).collect(),
            category_ids: kept.iter().map(|&class| self.category_ids[class].clone()).collect(),
            parts: self.parts.iter().map(|part| part.renamed(&changes)).collect(),
            ..self.with_records(self.records.iter().map(mapped).collect())
        })
    }

    /// The same but for its `records`, which are some of its own.
    pub(super) fn with_records(&self, records: Vec<Record>) -> Self {
        let Self {
            classes,
            category_ids,
            task,
            targets,
            skeleton,
            split,
            mended,
            skipped,
            listed_background,
            declares_classes,
            serves,
            ..
        } = self;
        Self {
            classes: classes.clone(),
            category_ids: category_ids.clone(),
            records,
            task: *task,
            targets: targets.clone(),
            skeleton: skeleton.clone(),
            split: split.clone(),
            mended: mended.clone(),
            skipped: skipped.clone(),
            listed_background: listed_background.clone(),
            declares_classes: *declares_classes,
            serves: serves.clone(),
            parts: self.parts.iter().map(Part::cut).collect(),
        }
    }
}
