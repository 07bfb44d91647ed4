//! Reading many files at once: on the cores while storage is fast, and on many threads once it
//! proves slow, as a network's is.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::fault::DatasetError;

/// The reads that wait for slow storage at one time.
pub(crate) const READS_IN_FLIGHT: usize = 64;
const MOST_THREADS: usize = 256;
/// A call to fast storage takes under this, and the time for its bytes.
const LATENCY: Duration = Duration::from_millis(1);
const NANOSECONDS_FOR_A_BYTE: u64 = 10;

thread_local!(static HAS_WAITED: Cell<bool> = const { Cell::new(false) });

/// Makes a call to storage for this many `bytes`, and notes whether it had to wait.
pub(super) fn timed<T>(bytes: usize, call: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), call());
    if start.elapsed() > LATENCY + Duration::from_nanos(bytes as u64 * NANOSECONDS_FOR_A_BYTE) {
        HAS_WAITED.set(true);
    }
    result
}

/// Runs `work`, and says whether it waited for storage.
pub(crate) fn with_waits<T>(work: impl FnOnce() -> T) -> (T, bool) {
    HAS_WAITED.set(false);
    (work(), HAS_WAITED.get())
}

/// Gives `take` the result of `work` on each of `items`, in order. Call it [`on_threads`].
pub(crate) fn read_each<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R),
) {
    let (mut items, mut size, mut is_slow) = (items.into_iter(), 4, false);
    loop {
        let chunk: Vec<_> = items.by_ref().take(size).collect();
        if chunk.is_empty() {
            return;
        }
        let pool = ThreadPoolBuilder::new().num_threads(chunk.len().min(READS_IN_FLIGHT));
        let (mut chunk, mut results) = (chunk, Vec::new());
        let mut run = |most| {
            let items = std::mem::take(&mut chunk).into_par_iter().with_max_len(most);
            results.par_extend(items.map(|item| with_waits(|| work(item))));
        };
        // Where no more threads can start, the work is only slower.
        if !is_slow || pool.build_scoped(|own| own.run(), |pool| pool.install(|| run(1))).is_err() {
            run(usize::MAX);
        }
        // Threads that outnumber the cores also wait for those, which proves nothing. So after each
        // such chunk, a few reads on the cores alone show whether storage is still slow.
        let waits = results.iter().filter(|(_, has_waited)| *has_waited).count();
        (is_slow, size) = match is_slow {
            true => (false, 8),
            false if 4 * waits > 3 * results.len() => (true, 2048),
            false => (false, (4 * size).min(1024)),
        };
        results.into_iter().for_each(|(result, _)| take(result));
    }
}

/// The same, with the results in a list.
pub(crate) fn read_all<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let mut results = Vec::with_capacity(items.size_hint().0);
    read_each(items, work, |result| results.push(result));
    results
}

/// Runs `work` in a pool of its own. Rayon's global one would outlive the call, and hang a fork.
pub(crate) fn on_threads<T: Send>(
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T, DatasetError> + Send,
) -> Result<T, DatasetError> {
    ThreadPoolBuilder::new()
        .num_threads(threads.map_or(0, |threads| threads.min(MOST_THREADS)))
        .build_scoped(|thread| thread.run(), |pool| pool.install(work))
        .map_err(|error| DatasetError::Usage(format!("cannot start the threads: {error}")))?
}
