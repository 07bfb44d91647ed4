//! Image files to upright pixels, the same as `cv2.imread` gives.
//!
//! A file's content tells its format, never its name.

mod jpeg;
mod jpeg_header;
mod levels;
mod mask;
mod orientation;
mod other;
mod tiff;

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use detprep_core::{MAX_SIDE, PixelFormat, Size};

use crate::fault::{Fault, FaultKind};
use crate::file::{Blob, limits};

pub use levels::Levels;
pub(crate) use levels::Range;
pub(crate) use mask::{Coding, MaskError, mask_values};
pub use mask::{IGNORED, Mask, voc_colour};
pub use orientation::Orientation;

/// What one pixel holds, at a byte for each channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    /// One gray level.
    Gray,
    /// Red, green and blue.
    Rgb,
}

impl Colours {
    pub(crate) const fn format(self) -> PixelFormat {
        match self {
            Self::Gray => PixelFormat::Gray8,
            Self::Rgb => PixelFormat::Rgb888,
        }
    }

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
    pub colours: Colours,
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
    /// Whether it has alpha or 16-bit samples, which the picture may not survive without.
    pub(crate) has_extra_bits: bool,
}

impl Header {
    /// Reads no more of the file than it takes.
    pub(crate) fn read(path: &Path) -> Result<Self, Fault> {
        Self::of_file(File::open(path).map_err(|error| Fault::unreadable(path, error))?, path)
    }

    pub(crate) fn of_file(file: File, path: &Path) -> Result<Self, Fault> {
        Self::of(file).map_err(|why| why.of(path))
    }

    /// The same for an image that may be no file of its own.
    pub(crate) fn of_blob(blob: &Blob, path: &Path) -> Result<Self, Fault> {
        if blob.is_file() {
            return Self::read(path);
        }
        let mut extracted = Vec::new();
        let bytes = match blob.in_memory() {
            Some(bytes) => bytes,
            None => blob.read(path, &mut extracted).map(|()| &extracted[..])?,
        };
        Self::of(Cursor::new(bytes)).map_err(|why| why.of(path))
    }

    fn of(mut file: impl Read + Seek) -> Result<Self, Refusal> {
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
    fn checked(stored: Size, orientation: Orientation) -> Result<Self, Refusal> {
        if stored.area() == 0 {
            return Err(Refusal::bad(format!("its size is {stored}")));
        }
        if stored.area() > limits::IMAGE_PIXELS || stored.width.max(stored.height) > MAX_SIDE {
            let pixels = limits::IMAGE_PIXELS;
            let message =
                format!("{stored} is past the limit of {pixels} pixels, or {MAX_SIDE} a side");
            return Err(Refusal { kind: FaultKind::TooLarge, message });
        }
        Ok(Self { stored, orientation, has_extra_bits: false })
    }

    /// The size after orientation.
    pub fn upright(self) -> Size {
        self.orientation.size(self.stored)
    }
}

/// Decodes one image after another into the same buffers. Keep one for each thread.
#[derive(Debug, Default)]
pub struct Decoder {
    /// How 16-bit samples become bytes.
    pub levels: Levels,
    /// That of the last image, if it had 16-bit samples.
    pub(crate) range: Option<Range>,
    file: Vec<u8>,
    stored: Vec<u8>,
    upright: Vec<u8>,
}

/// What a format's decoder left in its buffer.
struct Stored {
    header: Header,
    colours: Colours,
    /// Whether it is a JPEG that is whole but for its end marker.
    lacks_end: bool,
}

impl Decoder {
    /// A decoder with these `levels`.
    pub fn new(levels: Levels) -> Self {
        Self { levels, ..Self::default() }
    }

    /// Decodes a JPEG, PNG, BMP, WebP or TIFF file.
    pub fn read(&mut self, path: &Path) -> Result<Pixels<'_>, Fault> {
        self.read_mending(&Blob::default(), path, &mut Vec::new())
    }

    /// The same, and adds to `mended` what was wrong with a file that gave all its pixels.
    pub(crate) fn read_mending(
        &mut self,
        blob: &Blob,
        path: &Path,
        mended: &mut Vec<Fault>,
    ) -> Result<Pixels<'_>, Fault> {
        self.range = None;
        blob.read(path, &mut self.file)?;
        let stored = if self.file.starts_with(jpeg_header::SIGNATURE) {
            jpeg::decode(&self.file, &mut self.stored)
        } else {
            other::decode(Cursor::new(&self.file), self.levels, &mut self.stored, &mut self.range)
        };
        let Stored { header, colours, lacks_end } = stored.map_err(|why| why.of(path))?;
        if lacks_end {
            let message = "it lacks its end marker, but none of its pixels";
            mended.push(Fault::new(FaultKind::NoEndMarker, path, message));
        }
        let length = header.stored.area() as usize * colours.count();
        let mut bytes = &self.stored[..length];
        if header.orientation != Orientation::UPRIGHT {
            let upright = room(&mut self.upright, length);
            header.orientation.turn(header.stored, colours, bytes, upright);
            bytes = upright;
        }
        Ok(Pixels { size: header.upright(), colours, bytes })
    }

    /// A sign of damage in the file at `path`, which was just read. This decodes it again.
    pub(crate) fn suspicion(&mut self, path: &Path) -> Option<Fault> {
        let message = "bytes are left over after its last pixel, as damage in a JPEG leaves them";
        (self.file.starts_with(jpeg_header::SIGNATURE)
            && jpeg::has_spare_bytes(&self.file, &mut self.stored))
        .then(|| Fault::new(FaultKind::SuspectImage, path, message))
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
