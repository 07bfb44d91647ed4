//! Ids that stay apart when splits or datasets are joined.

use std::collections::HashMap;

use crate::fault::SourceId;

/// Changes each id that an earlier one has too, and gives the positions of those.
pub fn make_unique<'a>(ids: impl Iterator<Item = &'a mut SourceId>) -> Vec<usize> {
    let mut ids: Vec<_> = ids.collect();
    let mut seen = foldhash::HashSet::default();
    let repeats: Vec<_> = (0..ids.len()).filter(|&at| !seen.insert(ids[at].key())).collect();
    let mut next = highest_number(seen.iter().cloned());
    let mut copies = HashMap::new();
    for &at in &repeats {
        let old = ids[at].clone();
        while !seen.insert(ids[at].key()) {
            *ids[at] = match &old {
                SourceId::Number(_) => {
                    next = next.wrapping_add(1);
                    SourceId::Number(next)
                }
                SourceId::Text(text) => {
                    let copy =
                        copies.entry(text.clone()).and_modify(|copy| *copy += 1).or_insert(2);
                    SourceId::Text(format!("{text}~{copy}").into())
                }
            };
        }
    }
    repeats
}

/// Gives each class with no id the one that it has in `others`, or a free one if that is taken.
pub fn complete(ids: &mut [Option<SourceId>], others: &[Option<SourceId>]) -> usize {
    let (own, lacking): (Vec<_>, Vec<_>) =
        ids.iter_mut().zip(others).partition(|(id, _)| id.is_some());
    let filled = lacking.into_iter().filter_map(|(id, other)| Some(id.insert(other.clone()?)));
    make_unique(own.into_iter().filter_map(|(id, _)| id.as_mut()).chain(filled)).len()
}

/// Makes all ids numbers or all text, as the first is, because pycocotools cannot sort a mixture.
/// Gives the number of those that changed.
pub fn make_one_kind<'a>(ids: impl Iterator<Item = &'a mut SourceId>) -> usize {
    let is_text = |id: &SourceId| matches!(id, SourceId::Text(_));
    let ids: Vec<_> = ids.collect();
    let wants_text = ids.first().is_some_and(|first| is_text(first));
    let mut next = highest_number(ids.iter().map(|id| id.key()));
    let mut changed = 0;
    for id in ids.into_iter().filter(|id| is_text(id) != wants_text) {
        *id = match id.key() {
            _ if wants_text => SourceId::Text(id.to_string().into()),
            number @ SourceId::Number(_) => number,
            SourceId::Text(_) => {
                next = next.wrapping_add(1);
                SourceId::Number(next)
            }
        };
        changed += 1;
    }
    changed
}

fn highest_number(ids: impl Iterator<Item = SourceId>) -> i64 {
    let number = |id| if let SourceId::Number(number) = id { Some(number) } else { None };
    ids.filter_map(number).max().unwrap_or(0)
}
