//! Class numbers. Those that a dataset declares stay, and names are what joins two lists.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::roidb::BACKGROUND;
use super::syntax::text::{composed, fold};
use crate::fault::{DatasetError, SourceId, quoted};

/// Pascal VOC's classes 1 to 20.
pub const VOC: [&str; 20] = [
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
];

pub fn is_background(name: &str) -> bool {
    matches!(fold(name).as_str(), "_background_" | BACKGROUND)
}

/// A class as a dataset's files have it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Category {
    pub name: String,
    pub id: Option<SourceId>,
    pub is_background: bool,
}

impl Category {
    pub fn named(name: impl AsRef<str>) -> Self {
        let name = name.as_ref().trim();
        Self { name: name.into(), id: None, is_background: is_background(name) }
    }

    /// A class with no name goes by its id.
    pub fn with_id(name: String, id: SourceId) -> Self {
        let name = if name.trim().is_empty() { id.to_string() } else { name };
        Self { id: Some(id), ..Self::named(name) }
    }

    pub fn key(&self) -> Option<SourceId> {
        self.id.as_ref().map(SourceId::key)
    }
}

/// When names that differ in letter case are one class, if neither list has both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matching {
    /// Only under one id, as in the files of one dataset.
    Strict,
    /// Always, as beside a dataset that declares no classes.
    Loose,
    /// Never, as between two datasets that declare theirs.
    Exact,
}

/// A list of classes that grows as others are joined to it.
#[derive(Clone, Default)]
pub struct Classes(pub Vec<Category>);

impl Classes {
    /// The position of each of `others`, with those that are new added at the end. No two of them
    /// share one, even if they share a name.
    pub fn absorb(&mut self, others: &[Category], matching: Matching) -> Vec<usize> {
        let mut positions = vec![None; others.len()];
        self.match_by(others, &mut positions, |own| Some((own.key(), own.name.clone())));
        self.match_by(others, &mut positions, |own| Some(composed(&own.name)));
        let doubled: HashSet<_> =
            [&self.0[..], others].into_iter().flat_map(doubled_names).collect();
        self.match_by(others, &mut positions, |own| {
            let id = own.key().filter(|_| matching == Matching::Strict);
            Some((id, fold(&own.name)))
                .filter(|(_, name)| matching != Matching::Exact && !doubled.contains(name))
        });
        let place = |(position, other): (Option<usize>, &Category)| {
            position.unwrap_or_else(|| {
                self.0.push(other.clone());
                self.0.len() - 1
            })
        };
        positions.into_iter().zip(others).map(place).collect()
    }

    /// Gives each of `others` that has no position yet a free one with the same `key`.
    fn match_by<K: Eq + Hash>(
        &self,
        others: &[Category],
        positions: &mut [Option<usize>],
        key: impl Fn(&Category) -> Option<K>,
    ) {
        let taken: HashSet<_> = positions.iter().flatten().copied().collect();
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (position, own) in self.0.iter().enumerate().filter(|(at, _)| !taken.contains(at)) {
            key(own).into_iter().for_each(|key| free.entry(key).or_default().push_back(position));
        }
        for (position, other) in positions.iter_mut().zip(others) {
            *position = position.or_else(|| free.get_mut(&key(other)?)?.pop_front());
        }
    }
}

/// The names, without letter case, that `list` has in more than one spelling.
fn doubled_names(list: &[Category]) -> impl Iterator<Item = String> {
    let mut spellings = HashMap::new();
    let is_other = move |own: &&Category| {
        *spellings.entry(fold(&own.name)).or_insert(own.name.clone()) != own.name
    };
    list.iter().filter(is_other).map(|own| fold(&own.name))
}

/// The class of each category in a fixed `list` of the classes from 1, if it has one.
///
/// If the categories are `declared`, two that differ in letter case never share a class.
pub fn look_up(list: &[String], categories: &[Category], declared: bool) -> Vec<Option<u32>> {
    let listed: Vec<_> = list.iter().map(Category::named).collect();
    let mut doubled: HashSet<_> = doubled_names(&listed).collect();
    doubled.extend(doubled_names(categories).filter(|_| declared));
    let numbered = || listed.iter().zip(1..listed.len() as u32 + 1).rev();
    let exact: HashMap<_, _> = numbered().map(|(own, class)| (&own.name, class)).collect();
    let alike: HashMap<_, _> = numbered().map(|(own, class)| (fold(&own.name), class)).collect();
    let class = |category: &Category| {
        let folded = Some(fold(&category.name)).filter(|name| !doubled.contains(name));
        let listed = exact.get(&category.name).or_else(|| alike.get(&folded?));
        if category.is_background { Some(0) } else { listed.copied() }
    };
    categories.iter().map(class).collect()
}

/// The user's list without its background, if no name is in it twice.
pub fn checked(list: &[String]) -> Result<&[String], DatasetError> {
    let list = match list {
        [first, rest @ ..] if is_background(first) => rest,
        all => all,
    };
    let mut seen = HashSet::new();
    match list.iter().find(|name| is_background(name) || !seen.insert(name.trim())) {
        None => Ok(list),
        Some(name) => Err(DatasetError::Usage(format!("the class list repeats {}", quoted(name)))),
    }
}
