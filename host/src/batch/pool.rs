//! Memory for large arrays that is used again.
//!
//! Faulting in a fresh batch costs more than filling it, so a dropped tensor returns to its pool.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use memmap2::MmapMut;

use super::pinned::Mapping;
use super::tensor::Memory;
use super::{Dtype, Tensor};
use crate::error::Error;

/// The most bytes in one array of a batch.
pub const MAX_BATCH_BYTES: u64 = 16 << 30;

struct FreeBuffers {
    memory: Mutex<Vec<Mapping>>,
    process: u32,
}

impl FreeBuffers {
    fn lock(&self) -> Option<MutexGuard<'_, Vec<Mapping>>> {
        // After a fork, the lock may belong to a thread that is gone.
        let may_wait = self.process == std::process::id();
        if may_wait { self.memory.lock().ok() } else { self.memory.try_lock().ok() }
    }
}

/// Memory on loan from a pool.
pub(super) struct PooledBuffer {
    /// `None` only while it is dropped.
    pub mapping: Option<Mapping>,
    home: Weak<FreeBuffers>,
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Some(mut spares) = home.lock()
            && spares.len() < spares.capacity()
        {
            spares.extend(self.mapping.take());
        }
    }
}

/// The spare memory for one kind of array.
pub(crate) struct Pool(Arc<FreeBuffers>);

impl Pool {
    /// A pool that keeps about `most` spares.
    pub fn new(most: usize) -> Self {
        let memory = Mutex::new(Vec::with_capacity(most));
        Self(Arc::new(FreeBuffers { memory, process: std::process::id() }))
    }

    /// A tensor with any content.
    pub fn take(&self, dtype: Dtype, shape: Vec<usize>) -> Result<Tensor, Error> {
        let len = shape.iter().fold(dtype.bytes(), |len, axis| len.saturating_mul(*axis));
        if len as u64 > MAX_BATCH_BYTES {
            let limit = MAX_BATCH_BYTES >> 30;
            return Err(Error::Usage(format!(
                "a batch of shape {shape:?} is past the limit of {limit} GiB"
            )));
        }
        let spare = self.0.lock().and_then(|mut spares| spares.pop());
        let memory = match spare.filter(|spare| spare.bytes().len() >= len) {
            Some(spare) => spare,
            None => allocate(len)
                .map_err(|cause| Error::Exhausted { what: format!("{len} bytes"), cause })?,
        };
        Ok(Tensor::new(
            dtype,
            shape,
            Memory::Lent(PooledBuffer { mapping: Some(memory), home: Arc::downgrade(&self.0) }),
        ))
    }
}

fn allocate(len: usize) -> std::io::Result<Mapping> {
    // Pages cost nothing until they are touched, so leave room for batches of other shapes.
    let memory = MmapMut::map_anon(len.saturating_mul(2).next_power_of_two().min(len + (1 << 30)))?;
    #[cfg(target_os = "linux")]
    if len >= 2 << 20 {
        // Only a hint, which a kernel without huge pages refuses.
        let _ = memory.advise(memmap2::Advice::HugePage);
    }
    Ok(Mapping { memory: Some(memory), custodian: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_meet_at_the_pool_lose_no_memory() {
        let pool = Pool::new(2);
        let count_fresh = || {
            let is_fresh = |_: &u32| {
                let mut tensor = pool.take(Dtype::U8, vec![1]).unwrap();
                std::mem::replace(&mut tensor.bytes_mut()[0], 1) == 0
            };
            (0..200_000).filter(is_fresh).count()
        };
        let fresh = std::thread::scope(|scope| {
            let other = scope.spawn(count_fresh);
            count_fresh() + other.join().unwrap()
        });
        assert!(fresh <= 2, "{fresh} tensors were fresh");
    }
}
