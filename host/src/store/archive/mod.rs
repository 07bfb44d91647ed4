//! Zip and tar files as folders. They are read in place, and nothing is ever extracted.

mod ahead;
mod tar;
mod zip;

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rawzip::{FileReader, RangeReader, ReaderAt};

use super::blob::Seekable;
use super::{Identity, Item, Kind, disk, file, has_extension, limits, name_of_bytes};
use crate::fault::{Fault, FaultKind, Problem, quoted};

pub(crate) fn is_archive(path: &Path) -> bool {
    has_extension(path, "zip") || has_extension(path, "tar") || is_compressed_archive(path)
}

/// Whether it is compressed as a whole, so that one file in it cannot be read by itself.
pub(crate) fn is_compressed_archive(path: &Path) -> bool {
    let of_tar = ["gz", "bz2", "xz", "zst"].iter().any(|own| has_extension(path, own))
        && has_extension(&path.with_extension(""), "tar");
    of_tar || ["tgz", "tbz2", "txz", "7z", "rar"].iter().any(|own| has_extension(path, own))
}

pub(super) struct Archive {
    /// Its path, with every link resolved.
    pub real: PathBuf,
    /// The open file, and its stamp when its entries were read.
    file: (fs::File, [u64; 2]),
    identity: Option<Identity>,
    members: Members,
    entries: Entries,
}

enum Members {
    Zip(zip::Zip),
    /// The bytes of each file.
    Tar(FileReader, Vec<Range<u64>>),
}

/// Every path in an archive.
#[derive(Default)]
struct Entries(HashMap<Box<Path>, Entry>);

enum Entry {
    Folder(Vec<OsString>),
    File(u32),
    /// To this path from the archive's root.
    Link(Box<Path>),
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let (file, metadata) = disk::open(path).map_err(|error| Fault::unreadable(path, error))?;
        let mut entries = Entries::default();
        entries.0.insert(Path::new("").into(), Entry::Folder(Vec::new()));
        let mut read = || -> Result<_, Problem> {
            let own = file.try_clone().map_err(damaged)?;
            let mut start = Vec::new();
            (&own)
                .take(2)
                .read_to_end(&mut start)
                .and_then(|_| (&own).rewind())
                .map_err(damaged)?;
            if is_compressed_archive(path) || start == [0x1f, 0x8b] {
                let message = "a compressed archive cannot be read in place: unpack it first, or \
                               save it as a .zip or a plain .tar";
                Err((FaultKind::Layout, message.into()))
            } else if has_extension(path, "zip") {
                zip::Zip::read(own, metadata.len(), &mut entries).map(Members::Zip)
            } else {
                tar::read(&own, metadata.len(), &mut entries)
                    .map(|all| Members::Tar(own.into(), all))
            }
        };
        let members = read().map_err(|(kind, message)| Fault::new(kind, path, message))?;
        let real = path.canonicalize().map_err(|error| Fault::unreadable(path, error))?;
        let (file, identity) = ((file, disk::stamp(&metadata)), disk::identity(path));
        Ok(Self { real, file, identity, members, entries })
    }

    /// `path` with its links and `..` resolved.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let mut rest: Vec<_> = path.components().rev().collect();
        let (mut real, mut links) = (PathBuf::new(), 0);
        while let Some(part) = rest.pop() {
            match part {
                Component::Normal(name) => real.push(name),
                Component::ParentDir if real.pop() => {}
                Component::CurDir => {}
                _ => return Err(not_found()),
            }
            if let Entry::Link(target) = self.entries.0.get(&*real).ok_or_else(not_found)? {
                links += 1;
                if links > limits::NESTING {
                    return Err(io::Error::other("its links lead in a circle"));
                }
                real.clear();
                rest.extend(target.components().rev());
            }
        }
        Ok(real)
    }

    fn entry(&self, path: &Path) -> io::Result<&Entry> {
        match self.entries.0.get(path) {
            None | Some(Entry::Link(_)) => Ok(&self.entries.0[&*self.resolve(path)?]),
            Some(entry) => Ok(entry),
        }
    }

    pub fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(if matches!(self.entry(path)?, Entry::Folder(_)) { Kind::Folder } else { Kind::File })
    }

    pub fn list(&self, folder: &Path) -> io::Result<Vec<Item>> {
        let folder = self.resolve(folder)?;
        let Entry::Folder(names) = self.entry(&folder)? else { return Err(not_found()) };
        let item = |name: &OsString| {
            let path = folder.join(name);
            let (kind, is_link) = match self.entries.0[&*path] {
                Entry::Folder(_) => (Kind::Folder, false),
                Entry::File(_) => (Kind::File, false),
                Entry::Link(_) => (self.kind(&path).unwrap_or(Kind::File), true),
            };
            Item { name: name.clone(), kind, is_link }
        };
        Ok(names.iter().map(item).collect())
    }

    /// The number of the file at `path`.
    pub fn member(&self, path: &Path) -> Option<u32> {
        if let Ok(&Entry::File(member)) = self.entry(path) { Some(member) } else { None }
    }

    pub fn identity(&self, member: u32) -> Option<Identity> {
        // No file on disk has such a length.
        self.identity.map(|[device, file, _]| [device, file, u64::MAX - u64::from(member)])
    }

    /// A member's length and its bytes.
    pub fn stream(&self, member: u32) -> io::Result<(u64, Box<dyn Read + '_>)> {
        if disk::stamp(&self.file.0.metadata()?) != self.file.1 {
            return Err(io::Error::other(format!(
                "its archive is no longer the same: {}",
                file::CHANGED
            )));
        }
        match &self.members {
            Members::Zip(zip) => zip.stream(member),
            Members::Tar(file, ranges) => {
                let range = ranges[member as usize].clone();
                Ok((range.end - range.start, Box::new(RangeReader::new(file, range))))
            }
        }
    }

    /// The same, with a large member of a zip file inflated ahead of the reader.
    pub fn open_member(self: &Arc<Self>, member: u32) -> io::Result<(u64, Box<dyn Read + '_>)> {
        match self.stream(member)? {
            (length, _) if length > 32 * limits::MIB && matches!(self.members, Members::Zip(_)) => {
                Ok((length, Box::new(ahead::Ahead::start(self.clone(), member)?)))
            }
            small => Ok(small),
        }
    }

    pub fn seekable(&self, member: u32) -> io::Result<Box<dyn Seekable + '_>> {
        let stored = match &self.members {
            Members::Zip(zip) => zip.stored(member)?,
            Members::Tar(file, ranges) => Some((file, ranges[member as usize].clone())),
        };
        if let Some((file, range)) = stored {
            return Ok(Box::new(Window { file, range, position: 0 }));
        }
        let ((length, stream), mut bytes) = (self.stream(member)?, Vec::new());
        stream.take(length).read_to_end(&mut bytes)?;
        Ok(Box::new(io::Cursor::new(bytes)))
    }
}

impl Entries {
    /// The path that `name` stands for in the folder `start`, unless it leads out of the archive.
    fn path(start: &Path, name: &[u8]) -> Result<PathBuf, Problem> {
        let refuse =
            |kind, why: &str| Err((kind, format!("{} {why}", quoted(&file::spelt_out(name)))));
        let mut path = start.to_owned();
        let mut is_outside =
            matches!(name, [b'/' | b'\\', ..] | [b'A'..=b'z', b':', b'/' | b'\\', ..]);
        // Some zip programs for Windows write backslashes.
        for part in name.split(|byte| b"/\\".contains(byte)) {
            match part {
                b"" | b"." => {}
                b".." => is_outside |= !path.pop(),
                part => path.push(name_of_bytes(part)),
            }
        }
        if is_outside {
            refuse(FaultKind::Layout, "leads outside the archive")
        } else if path.iter().count() > 2 * limits::NESTING {
            refuse(FaultKind::TooLarge, "is nested past the limit")
        } else {
            Ok(path)
        }
    }

    /// Adds an entry and the folders around it. Of two files at a path the later counts, as it
    /// would after unpacking.
    fn add(&mut self, path: &Path, entry: Entry) -> Result<(), Problem> {
        let is_folder = |entry: &Entry| matches!(entry, Entry::Folder(_));
        let clash =
            || damaged(format!("{} is both a file and a folder", quoted(&file::text_of(path))));
        let count = self.0.len();
        match self.0.get_mut(path) {
            Some(known) if is_folder(known) != is_folder(&entry) => return Err(clash()),
            Some(known) if is_folder(known) => {}
            Some(known) => *known = entry,
            None if count > limits::ARCHIVE_ENTRIES => {
                let message =
                    format!("it is past the limit of {} entries", limits::ARCHIVE_ENTRIES);
                return Err((FaultKind::TooLarge, message));
            }
            None => {
                let folder = path.parent().expect("only the root has no folder, and that is known");
                self.add(folder, Entry::Folder(Vec::new()))?;
                if let Some(Entry::Folder(names)) = self.0.get_mut(folder) {
                    names.extend(path.file_name().map(OsString::from));
                }
                self.0.insert(path.into(), entry);
            }
        }
        Ok(())
    }

    /// Adds a symbolic link at `path`.
    fn add_link(&mut self, path: &Path, target: &[u8]) -> Result<(), Problem> {
        let target = Self::path(path.parent().unwrap_or(path), target).map_err(|(kind, why)| {
            (kind, format!("the link {}: {why}", quoted(&file::text_of(path))))
        })?;
        self.add(path, Entry::Link(target.into()))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Problem {
    (FaultKind::Unreadable, format!("the archive is damaged or incomplete: {cause}"))
}

fn not_found() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "it is not in the archive")
}

/// Some bytes of a file, as a file of their own.
struct Window<'a> {
    file: &'a FileReader,
    range: Range<u64>,
    position: u64,
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let at = self.range.start.saturating_add(self.position).min(self.range.end);
        let room = (buffer.len() as u64).min(self.range.end - at) as usize;
        self.file.read_at(&mut buffer[..room], at).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Window<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => (self.range.end - self.range.start).checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
