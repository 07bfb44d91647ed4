//! Where an image's bytes are.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{limits, read};
use crate::fault::Fault;

/// The bytes of an image file. By default they are in the file at a record's path.
#[derive(Clone, Default)]
pub struct Blob(Place);

#[derive(Clone, Default)]
enum Place {
    #[default]
    File,
    Inside(fn(&Path) -> Result<Vec<u8>, Fault>),
    Memory(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Blob {
    /// Bytes in memory, which are read only when the image is needed.
    pub fn memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Place::Memory(Arc::new(bytes)))
    }

    /// Bytes that `extract` takes out of a file of labels.
    pub(crate) fn inside(extract: fn(&Path) -> Result<Vec<u8>, Fault>) -> Self {
        Self(Place::Inside(extract))
    }

    /// Whether the image is a file of its own.
    pub fn is_file(&self) -> bool {
        matches!(self.0, Place::File)
    }

    /// The bytes, if they are in memory.
    pub fn in_memory(&self) -> Option<&[u8]> {
        if let Place::Memory(bytes) = &self.0 { Some((**bytes).as_ref()) } else { None }
    }

    /// Replaces `bytes` with those of the image at `path`.
    pub(crate) fn read(&self, path: &Path, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        match &self.0 {
            Place::File => read(path, limits::IMAGE_BYTES, bytes)?,
            Place::Inside(extract) => *bytes = extract(path)?,
            Place::Memory(own) => (**own).as_ref().clone_into(bytes),
        }
        Ok(())
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.in_memory() == other.in_memory()
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.in_memory().is_some() { "Memory" } else { "File" })
    }
}
