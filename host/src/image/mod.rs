//! Image files to upright pixels, the same as `cv2.imread` gives.
//!
//! A file's content tells its format, never its name.

mod jpeg;
mod jpeg_header;
mod mask;
mod orientation;
mod other;

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use detprep_core::{MAX_SIDE, Size};

use crate::fault::{Fault, FaultKind};
use crate::limits;
use crate::roidb::Record;

pub(crate) use mask::mask_values;
pub use mask::{IGNORED, read_mask, voc_colour};
pub use orientation::Orientation;

/// What one pixel holds, at a byte for each channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// One gray level.
    Gray,
    /// Red, green and blue.
    Rgb,
}

impl Channels {
    /// The bytes in a pixel.
    pub const fn count(self) -> usize {
        match self {
            Self::Gray => 1,
            Self::Rgb => 3,
        }
    }
}

/// An upright image.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    /// Its size.
    pub size: Size,
    /// What a pixel holds.
    pub channels: Channels,
    /// The rows from the top down, with no gap between them.
    pub bytes: &'a [u8],
}

/// What an image file says before its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The size of the pixels as they are stored.
    pub stored: Size,
    /// What turns them upright.
    pub orientation: Orientation,
}

impl Header {
    /// Reads no more of the file than it takes.
    pub(crate) fn read(path: &Path) -> Result<Self, Fault> {
        File::open(path).map_err(Refusal::from).and_then(Self::of).map_err(|why| why.of(path))
    }

    fn of(mut file: File) -> Result<Self, Refusal> {
        let mut start = Vec::new();
        // Thumbnails and colour profiles can make a JPEG's header of any length.
        for more in [1 << 12, 1 << 16, 1 << 20, limits::JPEG_HEADER_BYTES] {
            start.reserve(more.min(1 << 20) as usize);
            file.by_ref().take(more).read_to_end(&mut start)?;
            if !start.starts_with(jpeg_header::SIGNATURE) {
                file.rewind()?;
                return other::header(BufReader::new(file));
            }
            if let Some(header) = jpeg_header::header(&start)? {
                return Ok(header);
            }
        }
        Err(Refusal::bad(jpeg_header::TRUNCATED))
    }

    /// The one gate before any decoder allocates.
    fn checked(stored: Size, exif: Option<&[u8]>) -> Result<Self, Refusal> {
        if stored.area() == 0 {
            return Err(Refusal::bad(format!("its size is {stored}")));
        }
        if stored.area() > limits::IMAGE_PIXELS || stored.width.max(stored.height) > MAX_SIDE {
            let pixels = limits::IMAGE_PIXELS;
            let message =
                format!("{stored} is past the limit of {pixels} pixels, or {MAX_SIDE} a side");
            return Err(Refusal { kind: FaultKind::TooLarge, message });
        }
        Ok(Self { stored, orientation: exif.map(Orientation::from_exif).unwrap_or_default() })
    }

    /// The size after orientation.
    pub fn upright(self) -> Size {
        self.orientation.size(self.stored)
    }
}

/// Decodes one image after another into the same buffers. Keep one for each thread.
#[derive(Debug, Default)]
pub struct Decoder {
    file: Vec<u8>,
    stored: Vec<u8>,
    upright: Vec<u8>,
}

impl Decoder {
    /// Decodes a JPEG, PNG, BMP or WebP file.
    pub fn read(&mut self, path: &Path) -> Result<Pixels<'_>, Fault> {
        limits::read(path, limits::IMAGE_BYTES, &mut self.file)?;
        let decoded = if self.file.starts_with(jpeg_header::SIGNATURE) {
            jpeg::decode(&self.file, &mut self.stored)
        } else {
            other::decode(Cursor::new(&self.file), &mut self.stored)
        };
        let (header, channels) = decoded.map_err(|why| why.of(path))?;
        let length = header.stored.area() as usize * channels.count();
        let mut bytes = &self.stored[..length];
        if header.orientation != Orientation::UPRIGHT {
            let upright = room(&mut self.upright, length);
            header.orientation.turn(header.stored, channels, bytes, upright);
            bytes = upright;
        }
        Ok(Pixels { size: header.upright(), channels, bytes })
    }

    /// Decodes a record's image, which must still have the record's size.
    pub fn read_record(&mut self, record: &Record) -> Result<Pixels<'_>, Fault> {
        let pixels = self.read(&record.path)?;
        if pixels.size != record.size {
            let message = format!(
                "it was {} when the dataset was opened, and is now {}",
                record.size, pixels.size
            );
            return Err(Fault::new(FaultKind::SizeMismatch, &record.path, message));
        }
        Ok(pixels)
    }
}

/// The first `length` bytes of `buffer`, which only ever grows and is never cleared.
fn room(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length {
        // Fresh zeros cost nothing until written, so a header that lies costs no memory.
        *buffer = vec![0; length];
    }
    &mut buffer[..length]
}

/// A fault that does not know its file yet.
struct Refusal {
    kind: FaultKind,
    message: String,
}

impl Refusal {
    fn bad(message: impl ToString) -> Self {
        Self { kind: FaultKind::BadImage, message: message.to_string() }
    }

    fn of(self, file: &Path) -> Fault {
        Fault::new(self.kind, file, self.message)
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self { kind: FaultKind::Unreadable, message: error.to_string() }
    }
}
