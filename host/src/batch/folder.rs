//! A folder of batch files, which holds one whole run or another.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Batch;
use crate::error::Error;
use crate::store::write_whole;

/// Where the earlier run's files wait while they are replaced.
const EARLIER: &str = ".detprep-earlier";

/// The batch files of one run. They replace those of an earlier run together, on
/// [`commit`](Self::commit). Without that, the folder stays as it was.
pub struct BatchFolder {
    folder: PathBuf,
    staging: PathBuf,
    _lock: File,
}

fn file_name(index: usize) -> String {
    format!("batch-{index:06}.safetensors")
}

impl BatchFolder {
    /// Makes `folder` if need be, and keeps other runs out of it.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let attempt = || {
            fs::create_dir_all(folder)?;
            let lock = File::open(folder)?;
            if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
                return Err(io::Error::other("another run is writing there"));
            }
            let staging = folder.join(".detprep-partial");
            if folder.join(EARLIER).exists() {
                let advice = "a run was cut off while it replaced another: take what you need from";
                return Err(io::Error::other(format!(
                    "{advice} {EARLIER} and .detprep-partial, and remove the first"
                )));
            }
            if staging.exists() {
                fs::remove_dir_all(&staging)?;
            }
            fs::create_dir(&staging)?;
            Ok(Self { folder: folder.into(), staging, _lock: lock })
        };
        attempt().map_err(Error::output(folder))
    }

    /// Writes batch number `index`.
    pub fn write(&self, index: usize, batch: &Batch, classes: &[String]) -> Result<(), Error> {
        let name = file_name(index);
        let place = self.folder.join(&name);
        let written = write_whole(&self.staging.join(name), |file| {
            if let Some(earlier) = fs::metadata(&place).ok().filter(fs::Metadata::is_file) {
                file.set_permissions(earlier.permissions())?;
            }
            batch.write(classes, file)
        });
        written.map_err(Error::output(&place))
    }

    /// Brings in this run's batch files, and only then removes the earlier run's. If that fails,
    /// the earlier run is put back, and the error says where this one is.
    pub fn commit(mut self) -> Result<(), Error> {
        let mut moves = Vec::new();
        let earlier = self.folder.join(EARLIER);
        let mut attempt = || {
            fs::create_dir(&earlier)?;
            move_batches(&self.folder, &earlier, &mut moves)?;
            move_batches(&self.staging, &self.folder, &mut moves)
        };
        let Err(cause) = attempt() else {
            // In one step, so that it is never half removed under this name.
            let done = self.staging.join(EARLIER);
            return fs::rename(&earlier, done).map_err(Error::output(&self.folder));
        };
        let mut undone = moves.iter().rev().map(|(from, to)| fs::rename(to, from));
        let is_restored = undone.all(|result| result.is_ok()) && fs::remove_dir(&earlier).is_ok();
        let staging = std::mem::take(&mut self.staging);
        let kept = tempfile::Builder::new()
            .prefix("detprep-unsaved-")
            .tempdir_in(&self.folder)
            .map(TempDir::keep);
        let kept =
            kept.and_then(|kept| fs::rename(&staging, &kept).map(|()| kept)).unwrap_or(staging);
        let other = if is_restored {
            String::new()
        } else {
            format!(", and some of the earlier run's in {}", earlier.display())
        };
        let message = format!("{cause}; this run's files are in {}{other}", kept.display());
        Err(Error::output(&self.folder)(io::Error::new(cause.kind(), message)))
    }
}

/// Moves the batch files in one folder to another, and adds each move to `moves`.
fn move_batches(from: &Path, to: &Path, moves: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let number = name.trim_matches(|character: char| !character.is_ascii_digit());
        if number.parse().is_ok_and(|index| file_name(index) == name) {
            if entry.file_type()?.is_dir() {
                return Err(io::Error::new(
                    io::ErrorKind::IsADirectory,
                    format!("{name} is a folder"),
                ));
            }
            fs::rename(entry.path(), to.join(&name))?;
            moves.push((entry.path(), to.join(name)));
        }
    }
    Ok(())
}

impl Drop for BatchFolder {
    fn drop(&mut self) {
        // If this fails, the next run removes it.
        let _ = fs::remove_dir_all(&self.staging);
    }
}
