//! JPEG pixels, by zune-jpeg.

use xxhash_rust::xxh3::xxh3_64;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::jpeg_header::{END_OF_IMAGE, TRUNCATED, has_every_scan, header, is_sequential};
use super::{Colours, Header, Refusal, Stored, room};

/// Decodes `file` into the start of `pixels`.
pub(super) fn decode(file: &[u8], pixels: &mut Vec<u8>) -> Result<Stored, Refusal> {
    let header = header(file)?.ok_or_else(|| Refusal::bad(TRUNCATED))?;
    let stored = |colours, lacks_end| Stored { header, colours, lacks_end };
    match decode_as(file, header, None, pixels) {
        Ok(colours) => Ok(stored(colours, false)),
        Err(error) if is_cut_short(&error) && has_every_scan(file) => {
            // If only the marker is missing, what comes before it changes no pixel.
            let mut ended = |filler: u8| {
                let colours =
                    decode_as(&[file, &[filler; 256], END_OF_IMAGE].concat(), header, None, pixels)
                        .ok()?;
                Some((colours, xxh3_64(&pixels[..header.stored.area() as usize * colours.count()])))
            };
            match [0x00, 0xaa].map(&mut ended) {
                [Some(first), Some(second)] if first == second => Ok(stored(first.0, true)),
                _ => Err(error.into()),
            }
        }
        Err(error) => Err(error.into()),
    }
}

/// Whether the pixels are complete before the scan's bytes end, as after damage in its middle.
///
/// The decoder does not say where it stopped, so this tries whether it can do without the last.
pub(super) fn has_spare_bytes(file: &[u8], scratch: &mut Vec<u8>) -> bool {
    const SPARE: usize = 4;
    let scan = file.strip_suffix(END_OF_IMAGE).filter(|_| is_sequential(file));
    let (Some(scan), Ok(Some(header))) = (scan, header(file)) else { return false };
    // Any marker may have fill bytes before it.
    let filled = scan.iter().rposition(|&byte| byte != 0xff).unwrap_or(0);
    let shorter = [&scan[..(filled + 1).saturating_sub(SPARE)], END_OF_IMAGE].concat();
    decode_as(&shorter, header, Some(Colours::Gray), scratch).is_ok()
}

fn decode_as(
    file: &[u8],
    header: Header,
    colours: Option<Colours>,
    pixels: &mut Vec<u8>,
) -> Result<Colours, DecodeErrors> {
    let (width, height) = (header.stored.width as usize, header.stored.height as usize);
    // Lenient at first, to pass over the stray bytes that cameras leave between markers.
    let options = DecoderOptions::default().set_max_width(width).set_max_height(height);
    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(file), options.set_strict_mode(false));
    decoder.decode_headers()?;
    if decoder.dimensions() != Some((width, height)) {
        return Err(DecodeErrors::FormatStatic("its frame headers disagree"));
    }
    let (colours, colorspace) = match (colours, decoder.input_colorspace()) {
        (Some(Colours::Gray), _) | (_, Some(ColorSpace::Luma)) => (Colours::Gray, ColorSpace::Luma),
        _ => (Colours::Rgb, ColorSpace::RGB),
    };
    // Strict from here on, or the rest of a truncated image would be filled with gray.
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colorspace));
    decoder.decode_into(room(pixels, width * height * colours.count()))?;
    Ok(colours)
}

fn is_cut_short(error: &DecodeErrors) -> bool {
    matches!(error, DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_))
}

impl From<DecodeErrors> for Refusal {
    fn from(error: DecodeErrors) -> Self {
        if is_cut_short(&error) {
            return Self::bad(TRUNCATED);
        }
        Self::bad(format!("the JPEG is damaged: {}", error.to_string().trim()))
    }
}
