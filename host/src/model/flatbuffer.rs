//! The little of FlatBuffers that a model needs. Every offset is checked, and nothing is copied.

use bytemuck::Pod;

use super::Refusal;

pub(super) fn damaged() -> Refusal {
    "it is damaged or cut short".into()
}

fn read<T: Pod>(file: &[u8], at: usize) -> Result<T, Refusal> {
    let bytes = file.get(at..).and_then(|rest| rest.get(..size_of::<T>()));
    bytes.map(bytemuck::pod_read_unaligned).ok_or_else(damaged)
}

/// Where the offset at `at` points.
fn follow(file: &[u8], at: usize) -> Result<usize, Refusal> {
    at.checked_add(read::<u32>(file, at)? as usize).ok_or_else(damaged)
}

/// A table, whose fields go by their numbers in the schema. The default one has no fields.
#[derive(Clone, Copy, Default)]
pub(super) struct Table<'a> {
    file: &'a [u8],
    start: usize,
    /// Each field's offset from the start, or 0 if it is left out.
    fields: &'a [[u8; 2]],
}

impl<'a> Table<'a> {
    /// The table that the offset at `at` points to. At 0 it is the root.
    pub fn new(file: &'a [u8], at: usize) -> Result<Self, Refusal> {
        let start = follow(file, at)?;
        let list =
            start.checked_add_signed(-(read::<i32>(file, start)? as isize)).ok_or_else(damaged)?;
        let length = usize::from(read::<u16>(file, list)?);
        let fields = file.get(list + 4..list + length).ok_or_else(damaged)?.as_chunks().0;
        Ok(Self { file, start, fields })
    }

    fn place(&self, field: usize) -> Option<usize> {
        let offset = u16::from_le_bytes(*self.fields.get(field)?);
        (offset > 0).then(|| self.start + usize::from(offset))
    }

    pub fn has(&self, field: usize) -> bool {
        self.place(field).is_some()
    }

    pub fn scalar<T: Pod>(&self, field: usize, default: T) -> Result<T, Refusal> {
        self.place(field).map_or(Ok(default), |at| read(self.file, at))
    }

    pub fn table(&self, field: usize) -> Result<Self, Refusal> {
        self.place(field).map_or(Ok(Self::default()), |at| Self::new(self.file, at))
    }

    /// Where a vector's items start, and their bytes.
    fn items(&self, field: usize, item_bytes: usize) -> Result<(usize, &'a [u8]), Refusal> {
        let Some(at) = self.place(field) else { return Ok((0, &[])) };
        let start = follow(self.file, at)?;
        let length = (read::<u32>(self.file, start)? as usize).saturating_mul(item_bytes);
        Ok((start + 4, self.file[start + 4..].get(..length).ok_or_else(damaged)?))
    }

    pub fn bytes(&self, field: usize) -> Result<&'a [u8], Refusal> {
        Ok(self.items(field, 1)?.1)
    }

    pub fn numbers<T: Pod>(
        &self,
        field: usize,
    ) -> Result<impl ExactSizeIterator<Item = T> + use<'a, T>, Refusal> {
        Ok(numbers(self.items(field, size_of::<T>())?.1))
    }

    pub fn count(&self, field: usize) -> Result<usize, Refusal> {
        Ok(self.items(field, 4)?.1.len() / 4)
    }

    /// One of a vector of tables.
    pub fn item(&self, field: usize, index: usize) -> Result<Self, Refusal> {
        let (start, offsets) = self.items(field, 4)?;
        if index < offsets.len() / 4 {
            Self::new(self.file, start + 4 * index)
        } else {
            Err(damaged())
        }
    }
}

pub(super) fn numbers<T: Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}
