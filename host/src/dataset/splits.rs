//! The choice among a dataset's splits.

use std::collections::HashSet;

use super::name::{Name, Role};
use super::parsed::ParsedDataset;
use super::purpose::Purpose;
use super::read::{Availability, Split};
use crate::fault::{DatasetError, Fault, FaultKind, quoted, some_of};

/// What a dataset gives for one purpose.
pub enum Choice {
    /// The splits that the user named, by option or by path.
    Named(Vec<usize>),
    /// Its split for that purpose.
    Own(usize),
    /// All that it has, since it is not divided.
    Whole(usize),
    /// It has splits, but only for the other purpose.
    Nothing(DatasetError),
}

impl Choice {
    pub fn splits(&self) -> &[usize] {
        match self {
            Self::Named(splits) => splits,
            Self::Own(split) | Self::Whole(split) => std::slice::from_ref(split),
            Self::Nothing(_) => &[],
        }
    }
}

impl ParsedDataset {
    /// The splits in `request`, which has `+` between them, or those for `purpose`.
    pub fn choose(&self, request: Option<&str>, purpose: Purpose) -> Result<Choice, DatasetError> {
        match (request, &self.named_split) {
            (Some(request), _) => return self.requested(request).map(Choice::Named),
            (None, Some(name)) => {
                return Ok(Choice::Named(vec![self.named(name, Name::of(name).role)?]));
            }
            (None, None) => {}
        }
        if let [only] = self.listed().collect::<Vec<_>>()[..]
            && self.splits[only].role().is_none()
        {
            return Ok(Choice::Whole(only));
        }
        let candidates = self.candidates(purpose);
        match (
            candidates.iter().map(Vec::as_slice).find(|found| !found.is_empty()),
            self.single_present(),
        ) {
            // Of the three splits that a tool declares, only one was downloaded.
            (Some(_), Some(only)) if candidates.concat().contains(&only) => Ok(Choice::Own(only)),
            (Some(&[split]), single) if self.splits[split].availability == Availability::Absent => {
                let fault =
                    self.obstacle(&self.splits[split]).expect("an absent split has a fault");
                let error =
                    Fault { message: format!("{}{}", fault.message, self.advice(";")), ..fault }
                        .into();
                if single.is_some() { Ok(Choice::Nothing(error)) } else { Err(error) }
            }
            (Some(&[split]), _) => Ok(Choice::Own(split)),
            (None, _) if self.listed().any(|split| self.splits[split].role().is_some()) => {
                Ok(Choice::Nothing(self.undecided(&format!("has no split for {purpose}"))))
            }
            _ => {
                Err(self.undecided(&format!("has several splits that may be meant for {purpose}")))
            }
        }
    }

    /// The splits of each role that may serve `purpose`, the first choice first.
    pub fn candidates(&self, purpose: Purpose) -> [Vec<usize>; 2] {
        let roles = match purpose {
            Purpose::Train => [Role::Train, Role::Trainval],
            // Training then takes `trainval`, which has `val` in it.
            Purpose::Eval
                if self.with_role(Role::Train).is_empty()
                    && !self.with_role(Role::Trainval).is_empty() =>
            {
                [Role::Test, Role::Val]
            }
            Purpose::Eval => [Role::Val, Role::Test],
        };
        roles.map(|role| self.with_role(role))
    }

    /// The splits that need not be asked for by name.
    pub fn listed(&self) -> impl Iterator<Item = usize> {
        (0..self.splits.len())
            .filter(|&split| self.splits[split].availability != Availability::OnRequest)
    }

    /// The one split that is here, if no other file of the dataset is.
    pub fn single_present(&self) -> Option<usize> {
        let mut present =
            self.listed().filter(|&split| self.splits[split].availability == Availability::Offered);
        let is_tidy = self.unused.files.is_empty() && self.blank.mended.is_empty();
        present.next().filter(|_| present.next().is_none() && is_tidy)
    }

    /// The positions of the splits in `request`. A name may have a `+` of its own.
    pub fn requested(&self, request: &str) -> Result<Vec<usize>, DatasetError> {
        let ends = request.match_indices('+').map(|(at, _)| at).chain([request.len()]);
        let is_name =
            |&end: &usize| self.splits.iter().any(|split| split.name == request[..end].trim());
        let end = ends.clone().rfind(is_name).or(ends.min()).unwrap_or(0);
        let name = request[..end].trim();
        let mut splits = vec![self.named(name, Role::named(name))?];
        if let Some(rest) = request.get(end + 1..) {
            splits.extend(self.requested(rest)?);
        }
        Ok(splits)
    }

    /// The split of this name, or else the one of this role.
    fn named(&self, name: &str, role: Option<Role>) -> Result<usize, DatasetError> {
        let exact =
            self.splits.iter().position(|split| split.name == name).map(|split| vec![split]);
        match exact.or(role.map(|role| self.with_role(role))).as_deref() {
            Some(&[split]) => Ok(split),
            None | Some([]) => Err(self.undecided(&format!("has no split {}", quoted(name)))),
            Some(_) => Err(self
                .undecided(&format!("has several splits that may be meant by {}", quoted(name)))),
        }
    }

    /// `train` itself goes before `train2017`, and that before `train_aug`. Of several years, one
    /// that can be read goes before one whose images were not downloaded.
    fn with_role(&self, role: Role) -> Vec<usize> {
        let rank = |split: &usize| {
            let split = &self.splits[*split];
            let name = Name::of(&split.name);
            (name.role == Some(role)).then(|| {
                (name.rest.is_empty(), name.is_plain(), !name.is_doubtful, split.members.is_ok())
            })
        };
        let best = self.listed().filter_map(|split| rank(&split)).max();
        self.listed().filter(|split| best.is_some() && rank(split) == best).collect()
    }

    /// A mend for each split that has images of its own, and that neither purpose would take.
    pub fn idle_splits(&self) -> Vec<Fault> {
        let first = |purpose| self.candidates(purpose).into_iter().find(|found| !found.is_empty());
        let mut taken =
            [first(Purpose::Train), first(Purpose::Eval), Some(self.with_role(Role::Test))]
                .map(Option::unwrap_or_default)
                .concat();
        taken.extend(self.with_role(Role::Val));
        let idle: Vec<&Split> = self
            .listed()
            .filter(|split| !taken.contains(split))
            .map(|split| &self.splits[split])
            .collect();
        if idle.is_empty() {
            return Vec::new();
        }
        let image = |&at: &usize| self.entries[at].image_file;
        let used: HashSet<_> =
            taken.iter().flat_map(|&split| self.splits[split].known_members()).map(image).collect();
        let mend = |split: &Split| {
            let own = split.known_members().iter().filter(|at| !used.contains(&image(at))).count();
            let message = format!(
                "{own} images of the split {} are in no other (--split takes it)",
                split.name
            );
            (own > 0).then(|| Fault::new(FaultKind::UnusedSplit, &self.path, message))
        };
        idle.into_iter().filter_map(mend).collect()
    }

    fn undecided(&self, problem: &str) -> DatasetError {
        DatasetError::Usage(format!("{} {problem}{}", self.path.display(), self.advice(":")))
    }

    fn advice(&self, joint: &str) -> String {
        let offered =
            self.splits.iter().filter(|split| split.availability == Availability::Offered);
        match some_of(offered.map(|split| &split.name)) {
            names if names.is_empty() => names,
            names => format!("{joint} choose with --split from {names}"),
        }
    }
}
