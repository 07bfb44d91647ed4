//! A file of labels or settings, as bytes or text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::str::Utf8Chunk;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::{Blob, Reader};
use crate::fault::{Fault, FaultKind};

pub(crate) const NOT_UTF8: &str = "it is not UTF-8 text: save it as UTF-8";
pub(super) const CHANGED: &str =
    "it has changed since the dataset was opened: open the dataset again";

#[derive(Clone)]
pub(crate) struct File<'a> {
    pub path: Arc<Path>,
    pub blob: Blob,
    /// For a file of a listing: the hash of its content when it was first read.
    digest: Option<&'a AtomicU64>,
}

impl<'a> File<'a> {
    pub(super) fn new(path: Arc<Path>, blob: Blob, digest: Option<&'a AtomicU64>) -> Self {
        Self { path, blob, digest }
    }

    pub fn on_disk(path: &Path) -> Self {
        Self::new(path.into(), Blob::default(), None)
    }

    /// Opens it, unless it has more than `limit` bytes.
    pub fn open(&self, limit: u64) -> Result<Reader<'_>, Fault> {
        let reader = self.blob.open(&self.path, limit)?;
        let Some(digest) = self.digest else { return Ok(reader) };
        reader.watched(digest).map_err(|error| Fault::unreadable(&self.path, error))
    }

    pub fn bytes(&self, limit: u64) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        let read = self.open(limit)?.read_whole(&mut bytes);
        read.map(|()| bytes).map_err(|error| Fault::unreadable(&self.path, error))
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark. Every line ends in `\n`.
    pub fn text(&self, limit: u64) -> Result<String, Fault> {
        let bytes = self.bytes(limit)?;
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        if is_damaged || text.contains('\0') {
            return Err(self.fault(FaultKind::Malformed, NOT_UTF8));
        }
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Its first bytes as text, to tell what it holds. That is empty if it cannot be read.
    pub fn head(&self, length: u64) -> String {
        let mut bytes = Vec::new();
        let read = self
            .blob
            .open(&self.path, u64::MAX)
            .map(|file| file.take(length).read_to_end(&mut bytes));
        read.map_or_else(|_| String::new(), |_| encoding_rs::UTF_8.decode(&bytes).0.into())
    }

    pub fn fault(&self, kind: FaultKind, message: impl std::fmt::Display) -> Fault {
        Fault::new(kind, &self.path, message)
    }

    /// The fault of a file that is no longer what a dataset was opened from.
    pub fn changed(path: &Path) -> Fault {
        Fault::new(FaultKind::Unreadable, path, CHANGED)
    }
}

/// `bytes` as text, with those that are not UTF-8 written as in a URL.
pub(crate) fn spelt_out(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::from).unwrap_or_else(|_| {
        let spell = |chunk: Utf8Chunk| {
            let invalid = chunk.invalid().iter().map(|byte| format!("%{byte:02X}"));
            invalid.fold(chunk.valid().to_owned(), |text, byte| text + &byte)
        };
        bytes.utf8_chunks().map(spell).collect()
    })
}

/// A name as text. Bytes that are not UTF-8 are spelt out, so that no two names become one.
pub(crate) fn text_of(name: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, str> {
    spelt_out(name.as_ref().as_encoded_bytes())
}
