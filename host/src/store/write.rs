//! Files that appear whole or not at all. Every file that detprep writes goes through here.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::limits;

/// Writes the file at `path` through `write`, replacing an earlier one only when it is complete.
///
/// The new file has the earlier one's permissions and, if it can, its owner, and a link to it stays a link.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Opening fails for a file that the user may not write to, which a rename would replace.
    let earlier = match File::options().write(true).open(path) {
        Ok(mut file) => match file.metadata()? {
            metadata if metadata.is_file() => Some(metadata),
            // Renaming over a device or a pipe would destroy it.
            _ => return write(&mut file),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = behind_links(path)?;
    let folder = target.parent().unwrap_or(&target);
    fs::create_dir_all(folder)?;
    let mut partial = tempfile::Builder::new()
        .prefix(".detprep-")
        .make_in(folder, |path| File::create_new(path))?;
    let file = partial.as_file_mut();
    if let Some(earlier) = &earlier {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, but a member may keep its group.
            let _ = fchown(&file, Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(&file, None, Some(earlier.gid())));
        }
        file.set_permissions(earlier.permissions())?;
    }
    write(file)?;
    if earlier.is_some() {
        // Some file systems report a full disk only now.
        file.sync_all()?;
    }
    partial.persist(&target).map(drop).map_err(|error| error.error)
}

/// The same for bytes that are at hand.
pub fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    write_whole(path, |file| io::Write::write_all(file, bytes.as_ref()))
}

/// Refuses to write `path` if it is one of the `inputs` that its content is made from.
pub fn spare_inputs<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> io::Result<()> {
    let (Ok(real), Ok(own)) = (path.canonicalize(), fs::metadata(path)) else { return Ok(()) };
    let is_same = |input: &Path| {
        fs::metadata(input).is_ok_and(|other| other.len() == own.len())
            && input.canonicalize().is_ok_and(|other| other == real)
    };
    match inputs.into_iter().any(is_same) {
        true => Err(io::Error::other("it is one of the files that are read: choose another name")),
        false => Ok(()),
    }
}

/// Where the links at `path` lead, even if nothing is there yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let way = std::iter::successors(Some(std::path::absolute(path)?), follow);
    Ok(way.take(limits::NESTING).last().expect("the way starts with the path"))
}
