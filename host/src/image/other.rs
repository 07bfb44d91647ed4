//! PNG, BMP, WebP and TIFF, by the `image` crate.

use std::io::{self, BufRead, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};

use detprep_core::Size;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::{Colours, Header, Levels, Orientation, Range, Refusal, Stored, room, tiff};
use crate::fault::FaultKind;

pub(super) fn header(file: impl BufRead + Seek) -> Result<Header, Refusal> {
    Ok(open(file)?.1)
}

/// Decodes `file` into the start of `pixels`. A 16-bit picture leaves its `range`, even if it is
/// refused.
pub(super) fn decode(
    file: impl BufRead + Seek,
    levels: Levels,
    pixels: &mut Vec<u8>,
    range: &mut Option<Range>,
) -> Result<Stored, Refusal> {
    let (decoder, header) = open(file)?;
    let colour = decoder.color_type();
    let bytes = room(pixels, decoder.total_bytes() as usize);
    // A decoder's panic would end a whole run, and name no file.
    let decoded = catch_unwind(AssertUnwindSafe(|| decoder.read_image(bytes)));
    decoded.map_err(|_| Refusal::bad("its decoder failed: save it as a JPEG or PNG"))??;

    let colours = if colour.has_color() { Colours::Rgb } else { Colours::Gray };
    let (channels, kept) = (usize::from(colour.channel_count()), colours.count());
    let stored = usize::from(colour.bytes_per_pixel());
    let depth = stored / channels;
    // As in OpenCV, alpha is dropped without blending.
    if colour.has_alpha() {
        if levels != Levels::Own && is_only_in_alpha(bytes, stored, kept * depth) {
            let message = "its picture is only in its alpha channel, which is dropped: \
                           save it on a background";
            return Err(Refusal { kind: FaultKind::BlankImage, message: message.into() });
        }
        for pixel in 0..header.stored.area() as usize {
            for byte in 0..kept * depth {
                bytes[pixel * kept * depth + byte] = bytes[pixel * stored + byte];
            }
        }
    }
    if depth == 2 {
        let count = header.stored.area() as usize * kept;
        let samples: Vec<u16> = bytemuck::pod_collect_to_vec(&bytes[..2 * count]);
        *range = Range::of(&samples, header.stored.width as usize, kept);
        let table = levels.table(*range)?;
        bytes.iter_mut().zip(samples).for_each(|(byte, sample)| *byte = table[usize::from(sample)]);
    }
    Ok(Stored { header, colours, lacks_end: false })
}

/// Whether the pixels of `length` bytes differ, but not in their first `colour` bytes.
fn is_only_in_alpha(bytes: &[u8], length: usize, colour: usize) -> bool {
    let (first, pixels) = (&bytes[..length], || bytes.chunks_exact(length));
    pixels().all(|pixel| pixel[..colour] == first[..colour]) && pixels().any(|pixel| pixel != first)
}

fn open<'a>(
    mut file: impl BufRead + Seek + 'a,
) -> Result<(impl ImageDecoder + 'a, Header), Refusal> {
    let start = file.fill_buf()?;
    let format = match image::guess_format(start) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Bmp | ImageFormat::WebP)) => format,
        _ if tiff::SIGNATURES.iter().any(|own| start.starts_with(own)) => ImageFormat::Tiff,
        _ if start.is_empty() => return Err(Refusal::bad("the file is empty")),
        _ => return Err(Refusal::bad("it is not a JPEG, PNG, BMP, WebP or TIFF image")),
    };
    if format == ImageFormat::Tiff {
        tiff::check(&mut file)?;
        file.rewind()?;
    }
    let late_exif = if format == ImageFormat::Png { exif_after_pixels(&mut file)? } else { None };
    let mut decoder = ImageReader::with_format(file, format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let orientation = match decoder.exif_metadata().unwrap_or_default().or(late_exif) {
        _ if format == ImageFormat::Tiff => {
            Orientation::from_tag(decoder.orientation()?.to_exif().into())
        }
        exif => exif.as_deref().map(Orientation::from_exif).unwrap_or_default(),
    };
    let header = Header::checked(Size::new(width, height), orientation)?;
    let has_extra_bits = !matches!(decoder.color_type(), ColorType::L8 | ColorType::Rgb8);
    Ok((decoder, Header { has_extra_bits, ..header }))
}

/// A PNG's `eXIf` chunk near its end, which the decoder would only reach through all the pixels.
fn exif_after_pixels(file: &mut (impl BufRead + Seek)) -> io::Result<Option<Vec<u8>>> {
    // EXIF data fits a JPEG segment of 64 KiB, and other small chunks may follow it.
    const TAIL: u64 = 72 << 10;
    let (length, mut tail) = (file.seek(SeekFrom::End(0))?, Vec::with_capacity(TAIL as usize));
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL)))?;
    file.read_to_end(&mut tail)?;
    file.rewind()?;
    let mut bodies = memchr::memmem::find_iter(&tail, "eXIf").map(|start| &tail[start + 4..]);
    Ok(bodies.find(|body| body.starts_with(b"II*\0") || body.starts_with(b"MM\0*")).map(Vec::from))
}

impl From<ImageError> for Refusal {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
                Self::bad("the image is truncated")
            }
            other => Self::bad(other),
        }
    }
}
