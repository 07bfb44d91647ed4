//! From the categories that a reader found to the classes of the roidb.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::classes::{self, Category};
use super::formats::entry::Label;
use super::read::{Annotations, ClassList};
use super::roidb::{BACKGROUND, Roidb, Task};
use super::syntax::text::{composed, fold};
use crate::fault::{Fault, FaultKind, SourceId, quoted, some_of};

pub struct Numbering {
    pub categories: Vec<Category>,
    /// The class of each category, if it has one.
    pub classes: Vec<Option<u32>>,
    /// What a message calls the list of classes.
    pub list: String,
    /// Whether boxes of class 0 stay, for the recipe to decide on.
    pub keeps_background: bool,
}

/// The class of each category, and a roidb with those classes.
pub fn number(
    annotations: &mut Annotations,
    list: Option<ClassList>,
    task: Task,
    dataset: &Path,
) -> (Numbering, Roidb) {
    let categories = std::mem::take(&mut annotations.categories);
    let (names, classes): (Vec<_>, Vec<_>) = match (&list, task) {
        // A mask holds the numbers themselves, so no name may merge or move.
        (_, Task::Segmentation) => {
            (categories.iter().map(|own| own.name.clone()).collect(), Vec::new())
        }
        (Some(list), _) => {
            let is_declared = categories.iter().any(|category| category.id.is_some());
            let names = [BACKGROUND].into_iter().chain(list.names.iter().map(|name| name.trim()));
            (
                names.map(String::from).collect(),
                classes::look_up(&list.names, &categories, is_declared),
            )
        }
        (None, _) => {
            let mut names = vec![BACKGROUND.to_owned()];
            let mut next = |category: &Category| {
                names.extend((!category.is_background).then(|| category.name.clone()));
                Some(if category.is_background { 0 } else { names.len() as u32 - 1 })
            };
            let classes = categories.iter().map(&mut next).collect();
            (names, classes)
        }
    };
    let mut ids: Vec<Option<SourceId>> = vec![None; names.len()];
    for (category, class) in categories.iter().zip(&classes).rev() {
        class.iter().for_each(|&class| ids[class as usize].clone_from(&category.id));
    }
    let listed = annotations.lists_background && list.is_none();
    let mut blank = Roidb::new(names, ids, task);
    blank.listed_background = categories.first().filter(|_| listed).map(|first| first.name.clone());
    blank.declares_classes = list.as_ref().is_none_or(|list| list.is_declared);
    let mut spellings = BTreeMap::<_, BTreeSet<_>>::new();
    for (category, class) in categories.iter().zip(&classes) {
        if let Some(class @ 1..) = class {
            spellings.entry(class).or_default().insert(quoted(&composed(&category.name)));
        }
    }
    for names in spellings.into_values().filter(|names| names.len() > 1) {
        let advice = "a list of classes that has each keeps them apart";
        let message = format!("{} are taken for one class: {advice}", some_of(names));
        blank.mended.push(Fault::new(FaultKind::LetterCase, dataset, message));
    }
    let list = list.map_or("the class list".into(), |list| match list.file {
        Some(file) => format!("{} (--classes gives another list)", file.display()),
        None => "the class list".into(),
    });
    (Numbering { categories, classes, list, keeps_background: listed }, blank)
}

impl Numbering {
    /// One fault that names every class that is missing from the list, with its count.
    pub fn unknown_names<'a>(
        &self,
        labels: impl Iterator<Item = &'a Label>,
        path: &Path,
    ) -> Option<Fault> {
        let mut uses = vec![0; self.categories.len()];
        labels.for_each(|label| uses[label.category as usize] += 1);
        let mut counts = BTreeMap::new();
        for ((category, class), uses) in self.categories.iter().zip(&self.classes).zip(uses) {
            if class.is_none() && uses > 0 {
                counts.entry(fold(&category.name)).or_insert((&category.name, 0)).1 += uses;
            }
        }
        let names: Vec<_> =
            counts.values().map(|(name, uses)| format!("{} ({uses})", quoted(name))).collect();
        let advice = "a list names every class, and `map_classes` drops those that are not wanted";
        let message =
            format!("these names are not in {}: {}; {advice}", self.list, names.join(", "));
        (!names.is_empty()).then(|| Fault::new(FaultKind::UnknownClass, path, message))
    }
}
