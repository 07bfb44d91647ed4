//! Files and folders on disk, and all that differs between operating systems.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::parallel::timed;
use super::{Item, Kind};

/// Opens a regular file.
pub(super) fn open(path: &Path) -> io::Result<(File, Metadata)> {
    let mut options = File::options();
    // Opening a pipe would wait for ever.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let (file, metadata) = timed(0, || {
        let file = options.read(true).open(path)?;
        file.metadata().map(|metadata| (file, metadata))
    })?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<Item>> {
    let mut items = Vec::new();
    for entry in timed(0, || fs::read_dir(folder))? {
        let entry = entry?;
        let own = entry.file_type()?;
        let target = own.is_symlink().then(|| fs::metadata(entry.path()).ok()).flatten();
        let kind = match target.map_or(own, |target| target.file_type()) {
            target if target.is_dir() => Kind::Folder,
            // A broken link stays, so that reading it names it.
            target if target.is_file() || target.is_symlink() => Kind::File,
            _ => continue,
        };
        items.push(Item { name: entry.file_name(), kind, is_link: own.is_symlink() });
    }
    Ok(items)
}

/// A file's length and the time of its last change, which differ after it is written to.
pub(super) fn stamp(metadata: &Metadata) -> [u64; 2] {
    let time = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    [metadata.len(), time.map_or(0, |time| time.as_nanos() as u64)]
}

/// What is the same for all paths of one file, through links of either kind.
pub(crate) type Identity = [u64; 3];

pub(super) fn identity(file: &Path) -> Option<Identity> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            timed(0, || file.metadata()).ok().map(|file| [file.dev(), file.ino(), file.len()])
        }
        _ => {
            let real = file.canonicalize().ok()?;
            let hash = xxhash_rust::xxh3::xxh3_128(real.as_os_str().as_encoded_bytes());
            Some([hash as u64, (hash >> 64) as u64, 0])
        }
    }
}

/// A file's name from the bytes that an archive or a pickle has for it.
pub(crate) fn name_of_bytes(bytes: &[u8]) -> OsString {
    cfg_select! {
        unix => std::os::unix::ffi::OsStringExt::from_vec(bytes.into()),
        _ => super::spelt_out(bytes).into_owned().into(),
    }
}
