//! Files to bytes and text, within a limit.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::limits::MIB;
use crate::fault::{Fault, FaultKind};

/// Opens a regular file of at most `limit` bytes, and gives its length.
pub(crate) fn open(path: &Path, limit: u64) -> Result<(File, u64), Fault> {
    let metadata = fs::metadata(path).map_err(|error| Fault::unreadable(path, error))?;
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(Fault::new(FaultKind::Unreadable, path, "not a regular file"));
    }
    if metadata.len() > limit {
        let message = format!("{} bytes is past the limit of {} MiB", metadata.len(), limit / MIB);
        return Err(Fault::new(FaultKind::TooLarge, path, message));
    }
    Ok((File::open(path).map_err(|error| Fault::unreadable(path, error))?, metadata.len()))
}

/// Replaces `bytes` with the content of a file of at most `limit` bytes.
pub(crate) fn read(path: &Path, limit: u64, bytes: &mut Vec<u8>) -> Result<(), Fault> {
    let (mut file, length) = open(path, limit)?;
    bytes.resize(length as usize, 0);
    file.read_exact(bytes).map_err(|error| Fault::unreadable(path, error))
}

/// Reads UTF-8, or UTF-16 with a byte-order mark. Every line ends in `\n`.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String, Fault> {
    let mut bytes = Vec::new();
    read(path, limit, &mut bytes)?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged || text.contains('\0') {
        return Err(Fault::new(FaultKind::Malformed, path, NOT_UTF8));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(crate) const NOT_UTF8: &str = "it is not UTF-8 text: save it as UTF-8";
