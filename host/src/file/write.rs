//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Writes the file at `path` through `write`, replacing an earlier one only when it is complete.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Renaming over a device or a pipe would destroy it.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return write(&mut File::options().write(true).open(path)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    fs::create_dir_all(folder)?;
    let mut partial = tempfile::Builder::new()
        .prefix(".detprep-")
        .make_in(folder, |path| File::create_new(path))?;
    write(partial.as_file_mut())?;
    partial.persist(&target).map(drop).map_err(|error| error.error)
}
