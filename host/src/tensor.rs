//! Large arrays, in memory that is used again.
//!
//! Faulting in a fresh batch costs more than filling it, so a dropped tensor returns to its pool.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use memmap2::MmapMut;

use crate::Error;

/// The most bytes in one array of a batch.
pub const MAX_BATCH_BYTES: u64 = 16 << 30;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Dtype {
    /// `f32`.
    F32,
    /// `i64`.
    I64,
    /// `i8`.
    I8,
    /// `u8`.
    U8,
    /// `bool`.
    Bool,
}

impl Dtype {
    /// The size of one element.
    pub const fn bytes(self) -> usize {
        match self {
            Self::I64 => 8,
            Self::F32 => 4,
            Self::I8 | Self::U8 | Self::Bool => 1,
        }
    }
}

struct Spares {
    memory: Mutex<Vec<MmapMut>>,
    process: u32,
}

impl Spares {
    fn lock(&self) -> Option<MutexGuard<'_, Vec<MmapMut>>> {
        // After a fork, the lock may belong to a thread that is gone.
        let may_wait = self.process == std::process::id();
        if may_wait { self.memory.lock().ok() } else { self.memory.try_lock().ok() }
    }
}

/// A dense array in row-major order, whose first axis is the batch.
pub struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    len: usize,
    /// `None` only while it is dropped.
    memory: Option<MmapMut>,
    home: Weak<Spares>,
}

impl Tensor {
    /// The type of its elements.
    pub fn dtype(&self) -> Dtype {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its memory.
    pub fn bytes(&self) -> &[u8] {
        self.memory.as_ref().map_or(&[], |memory| &memory[..self.len])
    }

    /// Its memory, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.as_mut().map_or(&mut [], |memory| &mut memory[..self.len])
    }

    /// Its elements, if they are `f32`.
    pub fn as_f32(&self) -> Option<&[f32]> {
        (self.dtype == Dtype::F32).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// Its elements, if they are `i8`.
    pub fn as_i8(&self) -> Option<&[i8]> {
        (self.dtype == Dtype::I8).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// The memory of one image.
    pub fn image(&self, index: usize) -> &[u8] {
        let each = self.len / self.shape[0];
        &self.bytes()[index * each..][..each]
    }

    /// The memory of each image, to change.
    pub(crate) fn images_mut(&mut self) -> std::slice::ChunksExactMut<'_, u8> {
        let each = self.len / self.shape[0];
        self.bytes_mut().chunks_exact_mut(each)
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:?}, {:?})", self.dtype, self.shape)
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Some(mut spares) = home.lock()
            && spares.len() < spares.capacity()
        {
            spares.extend(self.memory.take());
        }
    }
}

/// The spare memory for one kind of array.
pub(crate) struct Pool(Arc<Spares>);

impl Pool {
    /// A pool that keeps about `most` spares.
    pub fn new(most: usize) -> Self {
        let memory = Mutex::new(Vec::with_capacity(most));
        Self(Arc::new(Spares { memory, process: std::process::id() }))
    }

    /// A tensor with any content. No axis may be empty.
    pub fn take(&self, dtype: Dtype, shape: Vec<usize>) -> Result<Tensor, Error> {
        let len = shape.iter().fold(dtype.bytes(), |len, axis| len.saturating_mul(*axis));
        if len as u64 > MAX_BATCH_BYTES {
            let limit = MAX_BATCH_BYTES >> 30;
            return Err(Error::Usage(format!(
                "a batch of shape {shape:?} is past the limit of {limit} GiB"
            )));
        }
        let spare = self.0.lock().and_then(|mut spares| spares.pop());
        let memory = match spare.filter(|spare| spare.len() >= len) {
            Some(spare) => spare,
            None => allocate(len)
                .map_err(|cause| Error::Exhausted { what: format!("{len} bytes"), cause })?,
        };
        Ok(Tensor { dtype, shape, len, memory: Some(memory), home: Arc::downgrade(&self.0) })
    }
}

fn allocate(len: usize) -> std::io::Result<MmapMut> {
    // Pages cost nothing until they are touched, so leave room for batches of other shapes.
    let memory = MmapMut::map_anon(len.saturating_mul(2).next_power_of_two().min(len + (1 << 30)))?;
    #[cfg(target_os = "linux")]
    if len >= 2 << 20 {
        // Only a hint, which a kernel without huge pages refuses.
        let _ = memory.advise(memmap2::Advice::HugePage);
    }
    Ok(memory)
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
