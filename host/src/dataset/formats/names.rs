//! Classes for formats whose labels give a name and no number.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Request;
use super::class_files::{self, ClassFile};
use super::reading::{ClassList, Entry, Reading};
use crate::dataset::classes::{Category, is_background};
use crate::dataset::syntax::text::fold;
use crate::dataset::tree::Site;
use crate::fault::Fault;

/// Numbers names as they first come.
#[derive(Default)]
pub struct Names {
    pub all: Vec<String>,
    positions: HashMap<String, u32>,
    /// The names of labels in splits that are not opened.
    pub elsewhere: Vec<u32>,
}

impl Names {
    pub fn position(&mut self, name: &str) -> u32 {
        self.positions.get(name).copied().unwrap_or_else(|| {
            self.all.push(name.into());
            *self.positions.entry(name.into()).or_insert(self.all.len() as u32 - 1)
        })
    }

    /// Makes the labels of `entries`, which count in `others`, count in these names.
    pub fn absorb(&mut self, others: &[String], entries: &mut [Entry]) {
        let positions: Vec<_> = others.iter().map(|name| self.position(name)).collect();
        let labels = entries.iter_mut().flat_map(|entry| &mut entry.labels);
        labels.for_each(|label| label.category = positions[label.category as usize]);
    }

    /// `reading` with the classes that a file of them declares, or else with the names in order.
    pub fn declare(
        &self,
        site: &Site,
        mut reading: Reading,
        request: Request,
    ) -> Result<Reading, Fault> {
        // A list that has none of the objects' names is about something else.
        let folded: HashSet<_> = self.all.iter().map(|name| fold(name)).collect();
        let is_related =
            |list: ClassFile| list.names.iter().any(|name| folded.contains(&fold(name)));
        let mut lists = class_files::find(site, &[]);
        lists.retain(|&file| ClassFile::read(site.files.path(file)).is_ok_and(is_related));
        let declared =
            if request.classes.is_some() { None } else { class_files::agreed(site, &lists)? };
        reading.used.extend(lists);

        let mut reading = self.sorted(reading);
        if let Some(list) = declared {
            if list.objects().len() < list.names.len() {
                reading
                    .categories
                    .iter_mut()
                    .for_each(|own| own.is_background |= own.name == list.names[0]);
            }
            reading.classes = Some(ClassList {
                names: list.objects().into(),
                file: Some(list.path),
                is_declared: true,
            });
        }
        Ok(reading)
    }

    /// `reading` with the names that it uses as its classes, in order. Of several spellings of a
    /// name, the commonest stays.
    pub fn sorted(&self, reading: Reading) -> Reading {
        let mut counts = vec![0_usize; self.all.len()];
        let labels = reading.entries.iter().flat_map(|entry| &entry.labels);
        let uses = labels.map(|label| &label.category).chain(&self.elsewhere);
        uses.for_each(|&name| counts[name as usize] += 1);
        let mut used: Vec<_> = self
            .all
            .iter()
            .zip(counts)
            .filter(|(name, count)| *count > 0 && !is_background(name))
            .collect();
        used.sort_by_cached_key(|&(name, count)| (fold(name), Reverse((count, name))));
        used.dedup_by_key(|(name, _)| fold(name));
        let names = used.into_iter().map(|(name, _)| name.clone()).collect();
        let categories = self.all.iter().map(Category::named).collect();
        Reading {
            categories,
            classes: Some(ClassList { names, file: None, is_declared: false }),
            ..reading
        }
    }
}
