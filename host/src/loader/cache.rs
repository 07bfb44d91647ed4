//! Decoded images that are needed again.
//!
//! An epoch's order is known, so when memory runs short, the image that is needed last goes. Those
//! in the window that partners are drawn from always stay. A miss costs a decode and changes nothing.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use detprep_core::Size;
use foldhash::HashMap;

use crate::fault::Fault;
use crate::image::Colours;

/// The turn of a record that this epoch does not need again.
const NEVER: usize = usize::MAX;

pub(super) struct Image {
    pub size: Size,
    pub colours: Colours,
    pub bytes: Vec<u8>,
    pub mended: Vec<Fault>,
}

/// The first thread that needs an image fills this, and the others wait for it.
pub(super) type Slot = Arc<OnceLock<Result<Image, Fault>>>;

/// When a rank needs each record in one epoch.
pub(super) struct Needs {
    /// The first turn of each record, and for each turn the next one of its record.
    first: Vec<usize>,
    next: Vec<usize>,
    /// For how many turns after its own a record may be drawn as a partner.
    window: usize,
    /// Whether to keep images for the next epoch.
    lasts: bool,
}

impl Needs {
    pub fn new(records: usize, history: &[usize], window: usize, lasts: bool) -> Self {
        let (mut first, mut next) = (vec![NEVER; records], vec![NEVER; history.len()]);
        for (turn, &record) in history.iter().enumerate().rev() {
            next[turn] = std::mem::replace(&mut first[record], turn);
        }
        Self { first, next, window, lasts }
    }

    /// The turn at which `record` leaves the window, and its next turn after `now`.
    fn after(&self, record: usize, now: usize) -> (usize, usize) {
        let (mut until, mut next) = (0, self.first[record]);
        while next <= now {
            (until, next) = (next + self.window, self.next[next]);
        }
        (until, next)
    }
}

pub(super) struct Cache {
    budget: usize,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    entries: HashMap<usize, Entry>,
    /// The records that a mosaic may still draw, as (the turn when that ends, the record).
    in_window: BTreeSet<(usize, usize)>,
    /// All other records, as (the turn that next needs it, the record).
    waiting: BTreeSet<(usize, usize)>,
    /// The bytes of all entries.
    bytes: usize,
}

struct Entry {
    slot: Slot,
    bytes: usize,
    until: usize,
    next: usize,
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        Self { budget, contents: Mutex::default() }
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("nothing panics under this lock")
    }

    pub fn has(&self, record: usize) -> bool {
        self.lock().entries.contains_key(&record)
    }

    /// The place of a record's image of at most these `bytes`, if it is kept or worth keeping.
    pub fn slot(&self, needs: &Needs, record: usize, now: usize, bytes: usize) -> Option<Slot> {
        let (until, next) = needs.after(record, now);
        let mut contents = self.lock();
        let known = contents.remove(record).map(|entry| entry.slot);
        let slot = known.clone().unwrap_or_default();
        contents.insert(record, Entry { slot: slot.clone(), bytes, until, next }, now);
        let evicted = contents.trim(self.budget, needs.lasts, now, record);
        let is_kept = contents.entries.contains_key(&record);
        drop((contents, evicted));
        if is_kept { Some(slot) } else { known }
    }

    /// Sorts what is kept by the `needs` of an epoch that goes on from the turn `now`.
    pub fn begin(&self, needs: &Needs, now: usize) {
        self.resort(true, now, |record| {
            now.checked_sub(1).map_or((0, needs.first[record]), |last| needs.after(record, last))
        });
    }

    /// Frees the window, and all else unless it `lasts`.
    pub fn end(&self, needs: &Needs) {
        self.resort(needs.lasts, 0, |_| (0, NEVER));
    }

    fn resort(&self, lasts: bool, now: usize, turns: impl Fn(usize) -> (usize, usize)) {
        let mut contents = self.lock();
        for (record, entry) in std::mem::take(&mut *contents).entries {
            let (until, next) = turns(record);
            // A file that failed may have been mended since.
            if matches!(entry.slot.get(), Some(Ok(_))) {
                contents.insert(record, Entry { until, next, ..entry }, now);
            }
        }
        contents.trim(self.budget, lasts, now, NEVER);
    }
}

impl Contents {
    fn insert(&mut self, record: usize, entry: Entry, now: usize) {
        if entry.until > now {
            self.in_window.insert((entry.until, record))
        } else {
            self.waiting.insert((entry.next, record))
        };
        self.bytes += entry.bytes;
        self.entries.insert(record, entry);
    }

    fn remove(&mut self, record: usize) -> Option<Entry> {
        let entry = self.entries.remove(&record)?;
        self.in_window.remove(&(entry.until, record));
        self.waiting.remove(&(entry.next, record));
        self.bytes -= entry.bytes;
        Some(entry)
    }

    /// Takes out what is past the `budget` or of no more use. Among equals, `newest` goes first.
    fn trim(&mut self, budget: usize, lasts: bool, now: usize, newest: usize) -> Vec<Entry> {
        while let Some(&(until, record)) = self.in_window.first().filter(|(until, _)| *until <= now)
        {
            self.in_window.remove(&(until, record));
            self.waiting.insert((self.entries[&record].next, record));
        }
        let mut evicted = Vec::new();
        while let Some(&(next, record)) =
            self.waiting.last().filter(|(next, _)| self.bytes > budget || *next == NEVER && !lasts)
        {
            evicted.extend(self.remove(if self.waiting.contains(&(next, newest)) {
                newest
            } else {
                record
            }));
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The decodes that one epoch takes, if each turn also needs the records this far `back`.
    fn decodes(cache: &Cache, history: &[usize], window: usize, back: &[usize]) -> usize {
        let (needs, mut decodes) = (Needs::new(100, history, window, true), 0);
        cache.begin(&needs, 0);
        for now in 0..history.len() {
            for record in back.iter().map(|back| history[now.saturating_sub(*back)]) {
                let slot = cache.slot(&needs, record, now, 1).unwrap_or_default();
                let image = Image {
                    size: Size::default(),
                    colours: Colours::Gray,
                    bytes: Vec::new(),
                    mended: Vec::new(),
                };
                decodes += usize::from(slot.set(Ok(image)).is_ok());
                assert!(cache.lock().bytes <= cache.budget.max(window));
            }
        }
        cache.end(&needs);
        assert!(cache.lock().bytes <= cache.budget);
        decodes
    }

    #[test]
    fn the_window_is_decoded_once_with_no_budget() {
        assert_eq!(decodes(&Cache::new(0), &Vec::from_iter(0..100), 8, &[0, 3, 7]), 100);
    }

    #[test]
    fn room_goes_to_what_is_needed_soonest() {
        assert_eq!(decodes(&Cache::new(1), &[0, 1, 1, 2, 2, 3, 3, 0], 0, &[0]), 5);
    }

    #[test]
    fn what_fits_lasts_to_the_next_epoch() {
        let (cache, history) = (Cache::new(30), Vec::from_iter(0..100));
        assert_eq!([0, 1].map(|_| decodes(&cache, &history, 0, &[0])), [100, 70]);
    }
}
