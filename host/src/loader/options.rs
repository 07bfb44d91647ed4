//! How to run a loader, and its share of the machine.

use std::num::NonZero;

use sysinfo::{
    MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use crate::error::Error;

/// The most threads that a loader may be asked for.
const MAX_THREADS: usize = 1024;
/// The default cache of all ranks on a machine together: these bytes, or this part of its memory.
const MOST_CACHE: u64 = 1 << 30;
const MEMORY_PER_CACHE: u64 = 8;

/// How to run a loader.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(default)]
pub struct LoaderOptions {
    /// The seed of all randomness. Every rank must have the same.
    pub seed: u64,
    /// Without it, every image comes once in the dataset's order, with no augmentation.
    pub train: bool,
    /// The worker threads. Without a number: the rank's share of the cores, up to 16.
    pub threads: Option<usize>,
    /// Which of the `world_size` processes this is.
    pub rank: usize,
    /// The number of processes that share each epoch.
    pub world_size: usize,
    /// How many of them share this machine. Without a number, all share its memory and none its cores.
    pub local_ranks: Option<NonZero<usize>>,
    /// The memory for decoded images that are needed again. With 0, only those that a mosaic or a
    /// mixup may still draw are kept. The default is [`AUTO_CACHE`](Self::AUTO_CACHE).
    pub cache_bytes: usize,
    /// Leave out an image that fails and name it in the summary, instead of stopping.
    pub skip_bad: bool,
}

impl Default for LoaderOptions {
    fn default() -> Self {
        let (threads, local_ranks, cache_bytes) = (None, None, Self::AUTO_CACHE);
        Self {
            seed: 0,
            train: true,
            threads,
            rank: 0,
            world_size: 1,
            local_ranks,
            cache_bytes,
            skip_bad: false,
        }
    }
}

impl LoaderOptions {
    /// As `cache_bytes`: the rank's share of 1 GiB, or of an eighth of the memory limit if less.
    pub const AUTO_CACHE: usize = usize::MAX - 1;

    /// The threads for each of `processes` that share this machine.
    pub fn default_threads(processes: NonZero<usize>) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        (cores / processes).clamp(1, 16)
    }

    pub(super) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| {
            Self::default_threads(self.local_ranks.unwrap_or(NonZero::<usize>::MIN))
        })
    }

    pub(super) fn cache_budget(&self) -> usize {
        if self.cache_bytes != Self::AUTO_CACHE {
            return self.cache_bytes;
        }
        let limit = memory_limit().unwrap_or(0);
        MOST_CACHE.min(limit / MEMORY_PER_CACHE) as usize
            / self.local_ranks.map_or(self.world_size, NonZero::get)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let Self { rank, world_size, .. } = self;
        if rank >= world_size {
            return Err(Error::Usage(format!(
                "rank {rank} is not below the world size, {world_size}"
            )));
        }
        if !(1..=MAX_THREADS).contains(&self.thread_count()) {
            return Err(Error::Usage(format!("the number of threads must be 1 to {MAX_THREADS}")));
        }
        Ok(())
    }
}

/// The machine's memory, or the limit of the container or job that this process is in.
fn memory_limit() -> Option<u64> {
    let mut system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    )
    .ok()?;
    let own = sysinfo::get_current_pid().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let limits = system.process(own).and_then(Process::cgroup_limits);
    Some(limits.map_or(system.total_memory(), |limits| limits.total_memory))
}
