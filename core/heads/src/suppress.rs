//! Greedy suppression by class, in storage that need only hold what survives it.
//!
//! The storage has the settled detections first, and then a queue of the best candidates that
//! none of those hides. If the queue had to turn one away, the candidates are offered again once
//! it is settled. So the result is that of sorting them all, whatever the storage's size.

use core::mem;

use crate::detection::area;
use crate::{Detection, Error, overlap};

/// Quantisation can round a score of 1 up a little. Logits and pixels go far beyond.
const MAX_SCORE: f32 = 1.1;

pub(crate) struct Shortlist<'a> {
    storage: &'a mut [Detection],
    max_overlap: f32,
    settled: usize,
    /// The end of the queue.
    len: usize,
    has_turned_away: bool,
}

/// What is left of the candidates.
pub(crate) struct Survivors {
    /// How many are at the start of the storage, best first.
    pub count: usize,
    pub are_all: bool,
}

/// Suppresses among the candidates that `scan` offers, which must be the same each time.
pub(crate) fn suppress(
    storage: &mut [Detection],
    max_overlap: f32,
    scan: impl Fn(&mut Shortlist<'_>) -> Result<(), Error>,
) -> Result<Survivors, Error> {
    let mut list = Shortlist { storage, max_overlap, settled: 0, len: 0, has_turned_away: false };
    loop {
        let is_full = list.settled == list.storage.len();
        list.has_turned_away = false;
        scan(&mut list)?;
        list.settle();
        if is_full || !list.has_turned_away {
            return Ok(Survivors { count: list.settled, are_all: !list.has_turned_away });
        }
    }
}

impl Shortlist<'_> {
    /// Of candidates with the same score, the first to be offered is the better.
    pub fn offer(&mut self, candidate: Detection) -> Result<(), Error> {
        let Detection { bbox, score, .. } = candidate;
        let is_finite = [bbox.x1, bbox.y1, bbox.x2, bbox.y2].iter().all(|edge| edge.is_finite());
        if !(is_finite && score <= MAX_SCORE) {
            return Err(Error::BadValue);
        }
        if area(bbox) == 0.0 || self.hides(&candidate) {
            return Ok(());
        }
        let mut last = candidate;
        let queue = &mut self.storage[self.settled..self.len];
        let place = queue.partition_point(|other| other.score >= score);
        queue[place..].iter_mut().for_each(|other| mem::swap(other, &mut last));
        if let Some(free) = self.storage.get_mut(self.len) {
            *free = last;
            self.len += 1;
        } else {
            self.has_turned_away = true;
        }
        Ok(())
    }

    fn settle(&mut self) {
        for index in self.settled..self.len {
            let candidate = self.storage[index];
            if !self.hides(&candidate) {
                self.storage[self.settled] = candidate;
                self.settled += 1;
            }
        }
        self.len = self.settled;
    }

    /// A detection hides itself whatever the limit, so that it is not taken again.
    fn hides(&self, &Detection { bbox, class, .. }: &Detection) -> bool {
        let mut rivals = self.storage[..self.settled].iter().filter(|other| other.class == class);
        rivals.any(|other| other.bbox == bbox || overlap(other.bbox, bbox) > self.max_overlap)
    }
}
