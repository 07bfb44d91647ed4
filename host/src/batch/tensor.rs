//! Arrays of any element type.

use std::fmt;

use super::pinned::Mapping;
use super::pool::PooledBuffer;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Dtype {
    /// `f32`.
    F32,
    /// `i64`.
    I64,
    /// `i32`.
    I32,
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
            Self::F32 | Self::I32 => 4,
            Self::I8 | Self::U8 | Self::Bool => 1,
        }
    }
}

/// A dense array in row-major order.
pub struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    len: usize,
    pub(super) memory: Memory,
}

/// Either kind is aligned for any element, and stays where it is when the tensor moves.
pub(super) enum Memory {
    Lent(PooledBuffer),
    Owned(Vec<u64>),
}

impl Tensor {
    pub(super) fn new(dtype: Dtype, shape: Vec<usize>, memory: Memory) -> Self {
        Self { dtype, len: dtype.bytes() * shape.iter().product::<usize>(), shape, memory }
    }

    /// A small array of these `bytes`.
    pub fn copied(dtype: Dtype, shape: Vec<usize>, bytes: &[u8]) -> Self {
        let mut tensor = Self::new(dtype, shape, Memory::Owned(vec![0; bytes.len().div_ceil(8)]));
        tensor.bytes_mut().copy_from_slice(bytes);
        tensor
    }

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
        match &self.memory {
            Memory::Lent(loan) => {
                &loan.mapping.as_ref().map_or(&[][..], Mapping::bytes)[..self.len]
            }
            Memory::Owned(words) => &bytemuck::cast_slice(words)[..self.len],
        }
    }

    /// Its memory, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.memory {
            Memory::Lent(loan) => {
                &mut loan.mapping.as_mut().map_or(&mut [][..], Mapping::bytes_mut)[..self.len]
            }
            Memory::Owned(words) => &mut bytemuck::cast_slice_mut(words)[..self.len],
        }
    }

    /// Its elements, if they are `f32`.
    pub fn as_f32(&self) -> Option<&[f32]> {
        (self.dtype == Dtype::F32).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// Its elements, if they are `i8`.
    pub fn as_i8(&self) -> Option<&[i8]> {
        (self.dtype == Dtype::I8).then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// The memory at one index of the first axis.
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
