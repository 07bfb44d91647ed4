//! Reads files ahead of the epoch's known order, once storage has proved slow.
//!
//! A thread that waits for a network uses no core, so far more reads are in flight than there are
//! workers. On fast storage none of these threads ever starts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};

use super::Resources;
use super::setup::Setup;
use crate::dataset::roidb::Record;
use crate::store::READS_IN_FLIGHT;

/// The most that is read ahead. As much again stays for a while after its turn.
const MOST_BYTES: usize = 128 << 20;
const MOST_FILES: usize = 4 * READS_IN_FLIGHT;
/// After this many samples in a row have waited for storage, it counts as slow.
const SLOW_SAMPLES: usize = 3;

/// A record with its files in memory. After a failure it is empty, and the worker meets the fault.
type Slot = Arc<OnceLock<Option<Record>>>;

pub(super) struct ReadAhead {
    setup: Arc<Setup>,
    resources: Arc<Resources>,
    /// The record of each turn.
    history: Vec<usize>,
    queue: Mutex<Queue>,
    has_room: Condvar,
}

#[derive(Default)]
struct Queue {
    /// The first turn that nobody has begun.
    next: usize,
    /// By turn, each with its bytes.
    slots: BTreeMap<usize, (Slot, usize)>,
    bytes: usize,
    /// The turns that have been reached. A mosaic may first need a photo some turns after its own.
    recent: VecDeque<(usize, Slot, usize)>,
    recent_bytes: usize,
    slow_samples: usize,
    is_over: bool,
    threads: Vec<JoinHandle<()>>,
}

impl ReadAhead {
    pub fn new(setup: Arc<Setup>, resources: Arc<Resources>, history: Vec<usize>) -> Arc<Self> {
        Arc::new(Self {
            setup,
            resources,
            history,
            queue: Mutex::default(),
            has_room: Condvar::new(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("nothing panics under this lock")
    }

    /// Says that a worker has reached the turn `now`, which makes room to read further.
    pub fn reach(&self, now: usize) {
        let mut queue = self.lock();
        queue.next = queue.next.max(now + 1);
        while let Some(first) = queue.slots.first_entry().filter(|first| *first.key() <= now) {
            let (turn, (slot, bytes)) = first.remove_entry();
            (queue.bytes, queue.recent_bytes) = (queue.bytes - bytes, queue.recent_bytes + bytes);
            queue.recent.push_back((turn, slot, bytes));
            self.has_room.notify_one();
        }
        while queue.recent.len() > MOST_FILES || queue.recent_bytes > MOST_BYTES {
            queue.recent_bytes -= queue.recent.pop_front().map_or(0, |(.., bytes)| bytes);
        }
    }

    /// The record `number` with its files in memory, if it was read for a recent turn.
    pub fn get(&self, number: usize) -> Option<Record> {
        let (turn, slot, _) =
            self.lock().recent.iter().rfind(|own| self.history[own.0] == number)?.clone();
        self.read(&slot, turn).clone()
    }

    fn read<'a>(&self, slot: &'a Slot, turn: usize) -> &'a Option<Record> {
        slot.get_or_init(|| self.setup.roidb.records[self.history[turn]].in_memory().ok())
    }

    /// Notes whether a sample had to wait for storage, and starts the threads if that is the rule.
    pub fn note(self: &Arc<Self>, has_waited: bool) {
        let mut queue = self.lock();
        queue.slow_samples = if has_waited { queue.slow_samples + 1 } else { 0 };
        if queue.slow_samples == SLOW_SAMPLES && queue.threads.is_empty() && !queue.is_over {
            // With fewer threads the epoch is only slower.
            let start = |this: Arc<Self>| {
                thread::Builder::new().name("detprep-read".into()).spawn(move || this.run()).ok()
            };
            queue.threads =
                std::iter::repeat_n(self.clone(), READS_IN_FLIGHT).map_while(start).collect();
        }
    }

    fn run(&self) {
        let is_full = |queue: &mut Queue| {
            !queue.is_over && (queue.bytes >= MOST_BYTES || queue.slots.len() >= MOST_FILES)
        };
        loop {
            let mut queue = self
                .has_room
                .wait_while(self.lock(), is_full)
                .expect("nothing panics under this lock");
            let turn = queue.next;
            let Some(&number) = self.history.get(turn).filter(|_| !queue.is_over) else { return };
            queue.next += 1;
            let record = &self.setup.roidb.records[number];
            if record.mask.is_none() && self.resources.cache.has(number) {
                continue;
            }
            // A mask's file is taken to be no larger than its photo's.
            let (slot, bytes) = (
                Slot::default(),
                record.file_bytes as usize * (1 + usize::from(record.mask.is_some())),
            );
            queue.bytes += bytes;
            queue.slots.insert(turn, (slot.clone(), bytes));
            drop(queue);
            self.read(&slot, turn);
        }
    }

    /// Joins the threads.
    pub fn stop(&self) {
        let threads =
            std::mem::replace(&mut *self.lock(), Queue { is_over: true, ..Queue::default() })
                .threads;
        self.has_room.notify_all();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
