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

use std::io::{BufReader, Cursor, Read};
use std::path::Path;

use detprep_core::{MAX_SIDE, PixelFormat, Size};

use crate::fault::{Fault, FaultKind};
use crate::store::{Blob, Reader, limits};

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
    pub(crate) file_bytes: u32,
}

impl Header {
    /// Reads no more of the file at `path` than it takes.
    pub(crate) fn read(blob: &Blob, path: &Path) -> Result<Self, Fault> {
        let file = blob.open(path, limits::IMAGE_BYTES)?;
        let file_bytes = file.length as u32;
        Self::of(file).map(|header| Self { file_bytes, ..header }).map_err(|why| why.of(path))
    }

    fn of(mut file: Reader) -> Result<Self, Refusal> {
        let mut start = Vec::new();
        // Thumbnails and colour profiles can make a JPEG's header of any length.
        for more in [1 << 12, 1 << 16, 1 << 20, limits::JPEG_HEADER_BYTES] {
            let (known, more) = (start.len(), more.min(file.length - start.len() as u64));
            start.resize(known + more as usize, 0);
            file.read_exact(&mut start[known..])?;
            if !start.starts_with(jpeg_header::SIGNATURE) {
                return other::header(BufReader::new(file.seekable()?));
            }
            if let Some(header) = jpeg_header::header(&start)? {
                return Ok(header);
            }
        }
        Err(Refusal::bad(jpeg_header::TRUNCATED))
    }

    /// The header of pixels that are stored upright, and not in any file.
    pub(crate) fn upright_of(stored: Size) -> Self {
        Self { stored, orientation: Orientation::UPRIGHT, has_extra_bits: false, file_bytes: 0 }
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
        Ok(Self { orientation, ..Self::upright_of(stored) })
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
        blob.read(path, limits::IMAGE_BYTES, &mut self.file)?;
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
