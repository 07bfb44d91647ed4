//! Where a loader is, with any number of iterators about.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::batch::Summary;

/// How far the consumer of one iterator has come. Workers never touch it.
pub(super) struct Progress {
    pub epoch: u64,
    consumed: Mutex<Consumed>,
}

#[derive(Default)]
pub(super) struct Consumed {
    pub step: usize,
    /// Whether the consumer has seen the epoch's end.
    pub ended: bool,
    /// Whether the iterator gives no more, for that or any other reason.
    pub is_over: bool,
    pub summary: Summary,
    /// Whether it is known to drive a loop, even if it has given only one batch.
    pub is_loop: bool,
    /// When the consumer last took anything. Only the order of these numbers has a meaning.
    used_at: u64,
    /// Whether a later iterator has taken its place, until it is used again.
    is_replaced: bool,
}

impl Consumed {
    pub fn mark_used(&mut self) {
        static CLOCK: AtomicU64 = AtomicU64::new(1);
        (self.used_at, self.is_replaced) = (CLOCK.fetch_add(1, Relaxed), false);
    }
}

/// Which of two iterators is the training loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loop {
    Older,
    Newer,
    /// The older may be a loop around the newer, or one that was given up and is still held.
    Unknown,
}

impl Progress {
    pub fn new(epoch: u64, step: usize) -> Self {
        Self { epoch, consumed: Mutex::new(Consumed { step, ..Consumed::default() }) }
    }

    pub fn read(&self) -> MutexGuard<'_, Consumed> {
        self.consumed.lock().expect("nothing panics under this lock")
    }

    /// Compares this iterator with one that was under way when it began.
    fn against(&self, older: &Self) -> Loop {
        let (own, older) = (self.read(), older.read());
        let is_look = |one: &Consumed| !one.ended && one.summary.batches <= 1;
        let was_left = own.is_over && !own.ended;
        if older.used_at > own.used_at || is_look(&own) && was_left {
            Loop::Older
        } else if older.is_over || is_look(&older) && !older.is_loop && !was_left {
            Loop::Newer
        } else if is_look(&own) {
            Loop::Older
        } else {
            Loop::Unknown
        }
    }
}

pub(super) enum Position {
    /// The next iterator starts at this step of this epoch.
    Pending { epoch: u64, step: usize },
    /// The iterators that may be the loop, the oldest first.
    Begun(Vec<Arc<Progress>>),
}

impl Position {
    /// The iterators that may be the training loop, the oldest first.
    fn candidates(&self) -> Vec<&Arc<Progress>> {
        let Self::Begun(all) = self else { return Vec::new() };
        let mut candidates: Vec<&Arc<Progress>> = Vec::new();
        for newer in all.iter().filter(|progress| !progress.read().is_replaced) {
            if candidates.iter().all(|older| newer.against(older) != Loop::Older) {
                candidates.retain(|older| newer.against(older) == Loop::Unknown);
                candidates.push(newer);
            }
        }
        candidates
    }

    /// The progress of the training loop or, if that is unknown, of the latest that may be it.
    pub fn main(&self) -> Option<&Arc<Progress>> {
        self.candidates().pop()
    }

    /// The epoch after the loop's, and after any that was begun and has given nothing yet.
    pub fn following_epoch(&self) -> u64 {
        let last = match self {
            Self::Pending { epoch, .. } => *epoch,
            Self::Begun(all) => {
                let is_unused = |progress: &&Arc<Progress>| {
                    let own = progress.read();
                    !own.is_over && own.summary.batches == 0
                };
                all.last()
                    .filter(is_unused)
                    .or_else(|| self.main())
                    .map_or(0, |progress| progress.epoch)
            }
        };
        last.wrapping_add(1)
    }

    /// The epoch and the step after the last batch that the loop took, if it is known which that is.
    pub fn place(&self) -> Option<(u64, usize)> {
        match (self, &self.candidates()[..]) {
            (&Self::Pending { epoch, step }, _) => Some((epoch, step)),
            (_, [main]) if main.read().ended => Some((main.epoch.wrapping_add(1), 0)),
            (_, [main]) => Some((main.epoch, main.read().step)),
            _ => None,
        }
    }

    pub fn begin(&mut self, progress: Arc<Progress>) {
        let mut all = Vec::new();
        if let Self::Begun(earlier) = &*self {
            let candidates = self.candidates();
            // One that is still open may yet prove to be a loop around the others.
            all.extend(earlier.iter().filter(|older| !older.read().is_over).cloned());
            for older in &all {
                older.read().is_replaced = !candidates.iter().any(|own| Arc::ptr_eq(own, older));
            }
        }
        all.push(progress);
        *self = Self::Begun(all);
    }
}
