//! The images for one purpose, from all the datasets that were given.

use std::collections::HashSet;
use std::sync::Mutex;

use super::OpenOptions;
use super::formats::entry::Entry;
use super::name::{Name, Role};
use super::parsed::ParsedDataset;
use super::purpose::{Purpose, Serves};
use super::roidb::Roidb;
use super::splits::Choice;
use crate::fault::{DatasetError, Fault, FaultKind};
use crate::store::{Identity, read_all};

/// What each source gives, and whom that serves.
pub struct Selection {
    purpose: Purpose,
    choices: Vec<Choice>,
    pub serves: Serves,
}

impl Selection {
    pub fn new(
        sources: &[ParsedDataset],
        options: &OpenOptions,
        purpose: Purpose,
    ) -> Result<Self, DatasetError> {
        let choose = |source: &ParsedDataset| source.choose(options.split.as_deref(), purpose);
        let mut choices = sources.iter().map(choose).collect::<Result<Vec<_>, _>>()?;
        let serves = if choices.iter().all(|choice| matches!(choice, Choice::Named(_))) {
            Serves::Any
        } else if choices.iter().all(|choice| matches!(choice, Choice::Named(_) | Choice::Whole(_)))
        {
            Serves::First(Default::default())
        } else {
            // Beside a dataset with splits, any other is for training unless its name says not.
            for (source, choice) in sources.iter().zip(&mut choices) {
                let role = source.named_split.as_deref().and_then(|name| Name::of(name).role);
                let own = if matches!(role, Some(Role::Val | Role::Test)) {
                    Purpose::Eval
                } else {
                    Purpose::Train
                };
                if matches!(choice, Choice::Named(_) | Choice::Whole(_)) && own != purpose {
                    let message = format!("{} has no split for {purpose}", source.path.display());
                    *choice = Choice::Nothing(DatasetError::Usage(message));
                }
            }
            Serves::Only(purpose)
        };
        Ok(Self { purpose, choices, serves })
    }

    /// Why there is nothing for the purpose, if the datasets have only other splits.
    pub fn lack(&self) -> Option<&DatasetError> {
        let errors = self.choices.iter().map(|choice| match choice {
            Choice::Nothing(error) => Some(error),
            _ => None,
        });
        errors.collect::<Option<Vec<_>>>()?.first().copied()
    }

    /// Checks the chosen images. With `is_last`, their entries are moved out of `sources`.
    pub fn load(
        &self,
        sources: &mut [ParsedDataset],
        skip_bad: bool,
        is_last: bool,
    ) -> Result<Roidb, DatasetError> {
        self.lack().cloned().map_or(Ok(()), Err)?;
        let is_default = matches!(self.serves, Serves::Only(_));
        let trained =
            (is_default && self.purpose == Purpose::Eval).then(|| training_images(sources));
        let (mut parts, mut faults) = (Vec::new(), Vec::new());
        for (source, choice) in sources.iter_mut().zip(&self.choices) {
            let idle =
                if matches!(choice, Choice::Own(_)) { source.idle_splits() } else { Vec::new() };
            if let Choice::Nothing(_) = choice {
                let message =
                    format!("it has no split for {}, and is left out of that", self.purpose);
                let mended = vec![Fault::new(FaultKind::UnusedSplit, &source.path, message)];
                parts.push(Roidb { mended, ..source.blank.clone() });
                continue;
            }
            let shared = Mutex::new(Vec::new());
            let keeps = |entry: &Entry| {
                let is_trained = trained
                    .as_ref()
                    .is_some_and(|all| identity(entry).is_some_and(|own| all.contains(&own)));
                if is_trained {
                    shared.lock().expect("pushing does not panic").extend(entry.image.clone());
                }
                !is_trained
            };
            let mut part = source.inspect(choice.splits(), keeps, is_last);
            let mut shared = shared.into_inner().expect("pushing does not panic");
            shared.sort();
            let advice = format!("(--split {} takes it all the same)", part.roidb.split);
            let mend = |image: std::path::PathBuf| {
                Fault::new(FaultKind::SharedImage, &image, format!("training has it too {advice}"))
            };
            part.roidb.mended.extend(shared.into_iter().map(mend).chain(idle));
            if !skip_bad || part.is_unreadable {
                faults.extend(part.faults);
            }
            parts.push(part.roidb);
        }
        if !faults.is_empty() {
            return Err(DatasetError::Data(faults));
        }
        let roidb = Roidb {
            serves: self.serves.clone(),
            ..Roidb::join_from(parts, sources.iter().map(|source| &*source.path))?
        };
        if roidb.records.is_empty() {
            let split = &roidb.split;
            let message = if roidb.skipped.is_empty() {
                format!(
                    "training has every image of the split {split} (--split {split} takes them all the same)"
                )
            } else {
                format!("the split {split} has no usable image")
            };
            let empty = Fault::new(FaultKind::Layout, &sources[0].path, message);
            return Err(DatasetError::Data([vec![empty], roidb.skipped].concat()));
        }
        Ok(roidb)
    }
}

/// Every image that training may take when no split is named.
fn training_images(sources: &[ParsedDataset]) -> HashSet<Identity> {
    let of_source = |source: &ParsedDataset| -> Vec<Identity> {
        let is_for_evaluation =
            |name: &str| matches!(Name::of(name).role, Some(Role::Val | Role::Test));
        let splits = match source.choose(None, Purpose::Train) {
            _ if source.named_split.as_deref().is_some_and(is_for_evaluation) => Vec::new(),
            Ok(choice) => choice.splits().to_vec(),
            Err(_) => source
                .candidates(Purpose::Train)
                .into_iter()
                .find(|found| !found.is_empty())
                .unwrap_or_default(),
        };
        let members = splits.iter().flat_map(|&split| source.splits[split].known_members());
        read_all(members, |&at| identity(&source.entries[at])).into_iter().flatten().collect()
    };
    sources.iter().flat_map(of_source).collect()
}

fn identity(entry: &Entry) -> Option<Identity> {
    entry.blob.identity(entry.image.as_deref()?)
}
