//! One list of categories for all of a dataset's COCO files.

use crate::dataset::classes::{Category, Classes, Matching};
use crate::dataset::formats::Document;
use crate::fault::{Fault, SourceId};

const ZERO: Option<SourceId> = Some(SourceId::Number(0));

/// Makes the labels of all documents count in one list, by ascending id, and gives that list.
///
/// A split may list only the categories that it uses, under ids of its own. So for each document,
/// this also gives its id for each of the list.
pub fn unite(
    documents: &mut [Result<Document, Fault>],
) -> (Vec<Category>, Vec<Vec<Option<SourceId>>>) {
    let uses_zero = |Document { categories, entries, .. }: &Document| {
        let zero = categories.iter().position(|category| category.key() == ZERO);
        entries
            .iter()
            .flat_map(|entry| &entry.labels)
            .any(|label| Some(label.category as usize) == zero)
    };
    let is_zero_used = documents.iter().flatten().any(uses_zero);
    // Roboflow puts the name of the whole set at 0, which is often that of its only class.
    let listed = |Document { categories, .. }: &Document| -> Vec<Category> {
        let has_twin =
            |own: &Category| categories.iter().filter(|other| other.name == own.name).count() > 1;
        let is_kept = |own: &&Category| is_zero_used || own.key() != ZERO || !has_twin(own);
        categories.iter().filter(is_kept).cloned().collect()
    };
    let lists: Vec<_> =
        documents.iter().map(|own| own.as_ref().map_or(Vec::new(), listed)).collect();

    let mut all = Classes::default();
    for list in &lists {
        for (position, own) in all.absorb(list, Matching::Strict).into_iter().zip(list) {
            if own.key() < all.0[position].key() {
                all.0[position].id.clone_from(&own.id);
            }
        }
    }
    all.0.sort_by_cached_key(|category| (category.key(), category.name.clone()));

    let renumber = |(document, list): (&mut Result<Document, Fault>, Vec<Category>)| {
        let mut ids = vec![None; all.0.len()];
        let mut numbers = std::collections::HashMap::new();
        for (position, own) in all.clone().absorb(&list, Matching::Strict).into_iter().zip(list) {
            numbers.insert(own.key(), position as u32);
            ids[position] = own.id;
        }
        if let Ok(Document { categories, entries, .. }) = document {
            let numbers: Vec<_> =
                categories.iter().map(|own| numbers.get(&own.key()).map_or(0, |&n| n)).collect();
            let labels = entries.iter_mut().flat_map(|entry| &mut entry.labels);
            labels.for_each(|label| label.category = numbers[label.category as usize]);
        }
        ids
    };
    let ids = documents.iter_mut().zip(lists).map(renumber).collect();
    (all.0, ids)
}
