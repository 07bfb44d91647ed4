//! Several datasets as one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::classes::{Category, Classes, Matching};
use super::ids;
use super::purpose::Serves;
use super::roidb::{Roidb, Skeleton, Task};
use super::syntax::text::{composed, fold};
use crate::fault::{DatasetError, Fault, FaultKind, quoted};
use crate::store::Store;

impl Roidb {
    /// Puts roidbs one after another and merges their classes by name. The first keeps its class
    /// numbers and its ids. New names follow, and an id that is taken is replaced by a free one.
    ///
    /// Masks hold class numbers, so segmentation datasets must have the same classes.
    pub fn join(parts: Vec<Self>) -> Result<Self, DatasetError> {
        let names: Vec<_> = parts.iter().map(|part| PathBuf::from(&part.split)).collect();
        Self::join_from(parts, names.iter().map(PathBuf::as_path))
    }

    /// The same, with the name of each part for messages.
    pub(super) fn join_from<'a>(
        mut parts: Vec<Self>,
        names: impl Iterator<Item = &'a Path>,
    ) -> Result<Self, DatasetError> {
        Self::share_classes(parts.iter_mut())?;
        let mut parts = parts.into_iter().zip(names);
        let (mut joined, _) = parts.next().ok_or_else(|| refusal("no datasets"))?;
        for (part, name) in parts {
            joined.skeleton = Skeleton::shared(joined.skeleton, part.skeleton)?;
            joined.declares_classes |= part.declares_classes;
            joined.targets.retain(|target| part.targets.contains(target));
            let splits = [joined.split, part.split].into_iter().filter(|split| !split.is_empty());
            joined.split = splits.collect::<Vec<_>>().join("+");
            let known = joined.parts.len() as u32;
            joined.records.extend(part.records.into_iter().map(|mut record| {
                record.origin.part += known;
                record
            }));
            joined.parts.extend(part.parts);
            joined.mended.extend(part.mended);
            joined.skipped.extend(part.skipped);
            joined.keep_ids_apart(name);
            if joined.category_ids.iter().any(Option::is_some)
                && let changed @ 1.. = ids::complete(&mut joined.category_ids, &part.category_ids)
            {
                let message =
                    format!("{changed} categories had the id of another class, and have a new one");
                joined.mended.push(Fault::new(FaultKind::Renumbered, name, message));
            }
            if matches!(joined.serves, Serves::Any) {
                joined.serves = part.serves;
            }
        }
        Ok(joined)
    }

    /// Gives all of `parts` one list of classes, and each its own ids for those.
    pub(crate) fn share_classes<'a>(
        parts: impl Iterator<Item = &'a mut Self>,
    ) -> Result<(), DatasetError> {
        let mut parts: Vec<_> = parts.collect();
        let [first, others @ ..] = &parts[..] else { return Ok(()) };
        let folded = |roidb: &Self| roidb.classes.iter().map(|name| fold(name)).collect::<Vec<_>>();
        if others.iter().any(|other| other.task != first.task) {
            return Err(refusal("a dataset of boxes and one of masks"));
        } else if first.task == Task::Segmentation {
            let are_alike = others.iter().all(|other| folded(other) == folded(first));
            return are_alike.then_some(()).ok_or_else(|| {
                refusal("masks that have different classes (--classes names them)")
            });
        } else if others.iter().all(|other| other.classes == first.classes) {
            return Ok(());
        }
        let (mut all, mut is_declared, mut numbers) = (Classes::default(), false, Vec::new());
        for part in &mut parts {
            let classes = part.classes.iter().zip(&part.category_ids);
            let own: Vec<_> = classes
                .map(|(name, id)| Category { id: id.clone(), ..Category::named(name) })
                .collect();
            let matching = if is_declared && part.declares_classes {
                Matching::Exact
            } else {
                Matching::Loose
            };
            let known = all.0.len();
            let positions = all.absorb(&own, matching);
            let mends = letter_case_mends(&own, &positions, &all.0[..known]);
            let name = Path::new("the joined datasets");
            part.mended
                .extend(mends.map(|message| Fault::new(FaultKind::LetterCase, name, message)));
            is_declared |= part.declares_classes;
            numbers.push(positions);
        }
        for (part, numbers) in parts.iter_mut().zip(numbers) {
            for object in part.records.iter_mut().flat_map(|record| &mut record.objects) {
                object.class = numbers[object.class as usize] as u32;
            }
            let mut ids = vec![None; all.0.len()];
            numbers
                .iter()
                .zip(part.category_ids.drain(..))
                .for_each(|(&number, id)| ids[number] = id);
            part.classes = all.0.iter().map(|class| class.name.clone()).collect();
            part.category_ids = ids;
        }
        Ok(())
    }
}

impl Skeleton {
    /// The keypoints of two datasets together, which must not differ.
    pub(super) fn shared(
        own: Option<Self>,
        other: Option<Self>,
    ) -> Result<Option<Self>, DatasetError> {
        let differ = |(own, other): (&Self, &Self)| {
            own.names.len() != other.names.len()
                || own
                    .mirror
                    .as_ref()
                    .zip(other.mirror.as_ref())
                    .is_some_and(|(own, other)| own != other)
        };
        if own.as_ref().zip(other.as_ref()).is_some_and(differ) {
            Err(refusal("datasets with different keypoints"))
        } else {
            Ok(own.or(other))
        }
    }
}

/// Says what became of each of `own` that differs only in letter case from one of `known`.
fn letter_case_mends(
    own: &[Category],
    positions: &[usize],
    known: &[Category],
) -> impl Iterator<Item = String> {
    let spellings: HashMap<_, _> = known.iter().map(|own| (fold(&own.name), &own.name)).collect();
    own.iter().zip(positions).filter_map(move |(own, &position)| {
        let (other, outcome) = match known.get(position) {
            Some(other) => (&other.name, "one class: `map_classes` can rename one before the join"),
            None => {
                (*spellings.get(&fold(&own.name))?, "two classes: `map_classes` can merge them")
            }
        };
        (composed(other) != composed(&own.name))
            .then(|| format!("{} and {} are {outcome}", quoted(other), quoted(&own.name)))
    })
}

fn refusal(what: &str) -> DatasetError {
    DatasetError::Usage(format!("cannot join {what}"))
}

/// The paths that `path` has `+` between, unless the `+` is part of a name.
pub fn paths(path: &Path) -> Vec<PathBuf> {
    let exists = |path: &Path, store: Store| store.mount(path).is_err() || store.kind(path).is_ok();
    let Some(text) =
        path.to_str().filter(|text| text.contains('+') && !exists(path, Store::default()))
    else {
        return vec![path.into()];
    };
    let mut cuts = text
        .rmatch_indices('+')
        .map(|(plus, _)| (Path::new(&text[..plus]), Path::new(&text[plus + 1..])));
    match cuts.find(|(first, _)| exists(first, Store::default())) {
        Some((first, rest)) => [vec![first.into()], paths(rest)].concat(),
        None => vec![path.into()],
    }
}
