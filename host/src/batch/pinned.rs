//! Batch memory that a GPU's driver has pinned, and must unpin before it is unmapped.

use std::sync::mpsc::{Receiver, Sender, channel};

use memmap2::MmapMut;

use super::tensor::{Memory, Tensor};

/// The memory of one large array after another.
pub(super) struct Mapping {
    /// `None` only while it is dropped.
    pub memory: Option<MmapMut>,
    /// Who gets it in the end, and in which process.
    pub custodian: Option<(Sender<MmapMut>, u32)>,
}

impl Mapping {
    pub fn bytes(&self) -> &[u8] {
        self.memory.as_deref().unwrap_or_default()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Some(((custodian, process), memory)) = self.custodian.take().zip(self.memory.take())
        else {
            return;
        };
        if process != std::process::id() {
            // The child of a fork lacks the memory, and may have something else at its address.
            std::mem::forget(memory);
        } else {
            // If the `PinnedMemory` is gone, the memory is simply freed.
            let _ = custodian.send(memory);
        }
    }
}

/// Keeps memory that a pool has no more use for mapped, until its owner lets it go.
pub struct PinnedMemory {
    sender: Sender<MmapMut>,
    retired: Receiver<MmapMut>,
}

impl Default for PinnedMemory {
    fn default() -> Self {
        let (sender, retired) = channel();
        Self { sender, retired }
    }
}

impl PinnedMemory {
    /// Takes in the memory of `tensor` if it is a pool's, and gives the bytes that it has room for.
    pub fn take_in(&self, tensor: &mut Tensor) -> Option<usize> {
        let Memory::Lent(loan) = &mut tensor.memory else { return None };
        let mapping = loan.mapping.as_mut()?;
        if mapping.custodian.replace((self.sender.clone(), std::process::id())).is_none() {
            // A fork copies pinned pages at once, which takes seconds, and a child has no use for them.
            #[cfg(target_os = "linux")]
            let _ = mapping.memory.as_ref()?.advise(memmap2::Advice::DontFork);
        }
        Some(mapping.bytes().len())
    }

    /// The memory that is no longer in use. Dropping a piece frees it.
    pub fn retired(&self) -> impl Iterator<Item = impl AsRef<[u8]> + use<>> {
        self.retired.try_iter()
    }
}
