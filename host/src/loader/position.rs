//! Where a loader is, with any number of iterators about.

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
}

impl Progress {
    pub fn new(epoch: u64, step: usize) -> Self {
        Self { epoch, consumed: Mutex::new(Consumed { step, ..Consumed::default() }) }
    }

    pub fn read(&self) -> MutexGuard<'_, Consumed> {
        self.consumed.lock().expect("nothing panics under this lock")
    }

    /// Whether this iterator, which began while `older` was under way, is the loop and not a peek.
    fn replaces(&self, older: &Self) -> bool {
        let (own, older) = (self.read(), older.read());
        let has_stalled = !older.ended && (older.is_over || older.summary.batches <= 1);
        own.ended
            || own.summary.batches > 1
            || own.summary.batches == 1 && !own.is_over && has_stalled
    }
}

pub(super) enum Position {
    /// The next iterator starts at this step of this epoch.
    Pending { epoch: u64, step: usize },
    /// The iterators that may be the loop, the oldest first.
    Begun(Vec<Arc<Progress>>),
}

impl Position {
    /// The progress of the training loop.
    pub fn main(&self) -> Option<&Arc<Progress>> {
        let Self::Begun(all) = self else { return None };
        all.iter().reduce(|main, newer| if newer.replaces(main) { newer } else { main })
    }

    /// The epoch after the loop's, and after any that was begun and has given nothing yet.
    pub fn following_epoch(&self) -> u64 {
        let last = match self {
            Self::Pending { epoch, .. } => *epoch,
            Self::Begun(all) => {
                let is_unused = |progress: &&Arc<Progress>| matches!(&*progress.read(), own if !own.is_over && own.summary.batches == 0);
                all.last()
                    .filter(is_unused)
                    .or_else(|| self.main())
                    .map_or(0, |progress| progress.epoch)
            }
        };
        last.wrapping_add(1)
    }

    /// The epoch and the step after the last batch that the loop took.
    pub fn place(&self) -> (u64, usize) {
        match (self, self.main().map(|main| (main.epoch, main.read()))) {
            (_, Some((epoch, consumed))) if consumed.ended => (epoch.wrapping_add(1), 0),
            (_, Some((epoch, consumed))) => (epoch, consumed.step),
            (&Self::Pending { epoch, step }, _) => (epoch, step),
            _ => (0, 0),
        }
    }

    pub fn begin(&mut self, progress: Arc<Progress>) {
        let main = self.main().filter(|main| !main.read().is_over).cloned();
        *self = Self::Begun(main.into_iter().chain([progress]).collect());
    }
}
