//! Where one file's bytes are, and reading them within a limit.

use std::borrow::Cow;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt, fs};

use xxhash_rust::xxh3::Xxh3Default;

use super::archive::Archive;
use super::limits::MIB;
use super::parallel::timed;
use super::{File, Identity, disk};
use crate::fault::{Fault, FaultKind};

/// Where the bytes of a file are. By default they are on disk, at the path that goes with it.
#[derive(Clone, Default)]
pub struct Blob(Place);

#[derive(Clone, Default)]
enum Place {
    #[default]
    Disk,
    Archive(Arc<Archive>, u32),
    /// In a file of labels, which the function takes them out of.
    Embedded(Arc<(Blob, Extract)>),
    Memory(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

type Extract = fn(&File) -> Result<Vec<u8>, Fault>;

impl Blob {
    /// Bytes in memory, which are read only when the image is needed.
    pub fn memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Place::Memory(Arc::new(bytes)))
    }

    pub(super) fn member(archive: Arc<Archive>, member: u32) -> Self {
        Self(Place::Archive(archive, member))
    }

    /// The bytes that `extract` takes out of this file.
    pub(crate) fn embedded(self, extract: Extract) -> Self {
        Self(Place::Embedded(Arc::new((self, extract))))
    }

    /// Whether it is a file of its own on disk, which any program can open.
    pub fn is_file(&self) -> bool {
        matches!(self.0, Place::Disk)
    }

    /// Whether its path leads to these very bytes, on disk or through an archive.
    pub(crate) fn is_at_its_path(&self) -> bool {
        matches!(self.0, Place::Disk | Place::Archive(..))
    }

    /// The bytes, if they are in memory.
    pub fn in_memory(&self) -> Option<&[u8]> {
        if let Place::Memory(bytes) = &self.0 { Some((**bytes).as_ref()) } else { None }
    }

    /// The file on disk that the bytes are read from, if there is one.
    pub(crate) fn disk_file<'a>(&'a self, path: &'a Path) -> Option<&'a Path> {
        match &self.0 {
            Place::Disk => Some(path),
            Place::Archive(archive, _) => Some(&archive.real),
            Place::Embedded(outer) => outer.0.disk_file(path),
            Place::Memory(_) => None,
        }
    }

    pub(crate) fn identity(&self, path: &Path) -> Option<Identity> {
        match &self.0 {
            Place::Disk => disk::identity(path),
            Place::Archive(archive, member) => archive.identity(*member),
            Place::Embedded(outer) => outer.0.identity(path),
            Place::Memory(_) => None,
        }
    }

    /// What differs after the file is written to.
    pub(crate) fn stamp(&self, path: &Path) -> Option<[u64; 2]> {
        Some(disk::stamp(&self.disk_file(path)?.metadata().ok()?))
    }

    /// Opens the file at `path`, unless it has more than `limit` bytes.
    pub(crate) fn open(&self, path: &Path, limit: u64) -> Result<Reader<'_>, Fault> {
        let unreadable = |error| Fault::unreadable(path, error);
        let (length, source) = match &self.0 {
            Place::Disk => {
                let (file, metadata) = disk::open(path).map_err(unreadable)?;
                (metadata.len(), Bytes::Disk(file))
            }
            Place::Archive(archive, member) => {
                let (length, stream) = archive.open_member(*member).map_err(unreadable)?;
                (length, Bytes::Archive(stream, archive, *member))
            }
            Place::Embedded(outer) => {
                let bytes = outer.1(&File::new(path.into(), outer.0.clone(), None))?;
                (bytes.len() as u64, Bytes::Memory(Cursor::new(bytes.into())))
            }
            Place::Memory(bytes) => {
                let bytes = (**bytes).as_ref();
                (bytes.len() as u64, Bytes::Memory(Cursor::new(bytes.into())))
            }
        };
        if length > limit {
            let message = format!("{length} bytes is past the limit of {} MiB", limit / MIB);
            return Err(Fault::new(FaultKind::TooLarge, path, message));
        }
        Ok(Reader { length, left: length, source, watch: None })
    }

    /// Replaces `bytes` with the content of the file at `path`.
    pub(crate) fn read(&self, path: &Path, limit: u64, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        self.open(path, limit)?.read_whole(bytes).map_err(|error| Fault::unreadable(path, error))
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Self) -> bool {
        self.in_memory() == other.in_memory()
    }
}

impl Eq for Blob {}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Place::Disk => "Disk",
            Place::Archive(..) => "Archive",
            Place::Embedded(_) => "Embedded",
            Place::Memory(_) => "Memory",
        })
    }
}

/// An open file, from its start to its end.
pub(crate) struct Reader<'a> {
    pub length: u64,
    left: u64,
    source: Bytes<'a>,
    /// The hash of what was read, and the one that it must equal at the end, unless that is 0.
    watch: Option<(Box<Xxh3Default>, &'a AtomicU64)>,
}

enum Bytes<'a> {
    Disk(fs::File),
    Archive(Box<dyn Read + 'a>, &'a Archive, u32),
    Memory(Cursor<Cow<'a, [u8]>>),
}

pub(crate) trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

impl<'a> Reader<'a> {
    /// Makes reading to the end fail if the content differs from the first that `digest` saw.
    pub(super) fn watched(self, digest: &'a AtomicU64) -> io::Result<Self> {
        let mut this = Self { watch: Some((Box::default(), digest)), ..self };
        this.check_at_end().map(|()| this)
    }

    fn check_at_end(&mut self) -> io::Result<()> {
        let Some((hash, first)) = self.watch.take_if(|_| self.left == 0) else { return Ok(()) };
        let digest = hash.digest() | 1;
        match first.compare_exchange(0, digest, Relaxed, Relaxed) {
            Err(first) if first != digest => Err(io::Error::other(super::file::CHANGED)),
            _ => Ok(()),
        }
    }

    pub fn read_whole(mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(self.length as usize, 0);
        self.read_exact(bytes)
    }

    /// The file from its start again, to read in any order. A compressed one is read into memory.
    pub fn seekable(self) -> io::Result<Box<dyn Seekable + 'a>> {
        let mut file: Box<dyn Seekable> = match self.source {
            Bytes::Disk(file) => Box::new(file),
            Bytes::Archive(_, archive, member) => archive.seekable(member)?,
            Bytes::Memory(bytes) => Box::new(bytes),
        };
        file.rewind().map(|()| file)
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // It ends at the length that was checked, even if the file grows or an archive lies.
        let room = buffer.len().min(self.left.try_into().unwrap_or(usize::MAX));
        let buffer = &mut buffer[..room];
        let count = match &mut self.source {
            _ if room == 0 => return Ok(0),
            Bytes::Disk(file) => timed(room, || file.read(buffer))?,
            Bytes::Archive(stream, ..) => timed(room, || stream.read(buffer))?,
            Bytes::Memory(bytes) => bytes.read(buffer)?,
        };
        self.left -= count as u64;
        self.watch.iter_mut().for_each(|(hash, _)| hash.update(&buffer[..count]));
        self.check_at_end().map(|()| count)
    }
}
