//! PNG, BMP, WebP and TIFF, by the `image` crate.

use std::io::{self, BufRead, Seek, SeekFrom};

use detprep_core::Size;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader};

use super::{Colours, Header, Orientation, Refusal, Stored, room};

pub(super) fn header(file: impl BufRead + Seek) -> Result<Header, Refusal> {
    Ok(open(file)?.1)
}

/// Decodes `file` into the start of `pixels`.
pub(super) fn decode(file: impl BufRead + Seek, pixels: &mut Vec<u8>) -> Result<Stored, Refusal> {
    let (decoder, header) = open(file)?;
    let colour = decoder.color_type();
    let samples = room(pixels, decoder.total_bytes() as usize);
    decoder.read_image(samples)?;

    // As in OpenCV, alpha is dropped without blending and 16-bit samples keep their high byte.
    let colours = if colour.has_color() { Colours::Rgb } else { Colours::Gray };
    let (stored, kept) = (usize::from(colour.bytes_per_pixel()), colours.count());
    if stored != kept {
        let depth = stored / usize::from(colour.channel_count());
        let high_byte = if cfg!(target_endian = "little") { depth - 1 } else { 0 };
        for pixel in 0..header.stored.area() as usize {
            for channel in 0..kept {
                samples[pixel * kept + channel] =
                    samples[pixel * stored + channel * depth + high_byte];
            }
        }
    }
    Ok(Stored { header, colours, lacks_end: false })
}

fn open<'a>(
    mut file: impl BufRead + Seek + 'a,
) -> Result<(impl ImageDecoder + 'a, Header), Refusal> {
    let start = file.fill_buf()?;
    let format = match image::guess_format(start) {
        Ok(
            format @ (ImageFormat::Png | ImageFormat::Bmp | ImageFormat::WebP | ImageFormat::Tiff),
        ) => format,
        _ if start.is_empty() => return Err(Refusal::bad("the file is empty")),
        _ => return Err(Refusal::bad("it is not a JPEG, PNG, BMP, WebP or TIFF image")),
    };
    let late_exif = if format == ImageFormat::Png { exif_after_pixels(&mut file)? } else { None };
    let mut decoder = ImageReader::with_format(file, format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if matches!(decoder.color_type(), ColorType::Rgb32F | ColorType::Rgba32F) {
        return Err(Refusal::bad(
            "its samples are floats, which have no fixed range: save it with 8 or 16 bits",
        ));
    }
    let orientation = match decoder.exif_metadata().unwrap_or_default().or(late_exif) {
        _ if format == ImageFormat::Tiff => {
            Orientation::from_tag(decoder.orientation()?.to_exif().into())
        }
        exif => exif.as_deref().map(Orientation::from_exif).unwrap_or_default(),
    };
    let header = Header::checked(Size::new(width, height), orientation)?;
    Ok((decoder, header))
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
