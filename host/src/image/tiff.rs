//! What a TIFF file holds. Only one picture, in gray or colour, is an image to detprep.

use std::io::{Read, Seek};

use tiff::decoder::Decoder;
use tiff::tags::Tag;
use tiff::{TiffError, TiffResult};

use super::Refusal;

/// Those of TIFF and of BigTIFF, in both byte orders.
pub(super) const SIGNATURES: [&[u8]; 4] = [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"];
/// The most smaller copies of a picture that are passed over.
const MOST_PREVIEWS: usize = 64;

/// Refuses a file that cannot be read, or of which only a part would be, and says what it is.
pub(super) fn check(file: impl Read + Seek) -> Result<(), Refusal> {
    let why = Decoder::new(file).and_then(|mut decoder| match samples_fault(&mut decoder)? {
        None => pages_fault(&mut decoder),
        why => Ok(why),
    });
    let advice = "save it as one picture in gray or RGB, with 8 or 16 bits";
    match why {
        Ok(None) => Ok(()),
        Ok(Some(what)) => {
            Err(Refusal::bad(format!("a TIFF with {what} is not supported: {advice}")))
        }
        Err(TiffError::UnsupportedError(what)) => {
            Err(Refusal::bad(format!("this TIFF is not supported ({what}): {advice}")))
        }
        Err(error) => Err(Refusal::bad(format!("the TIFF is damaged or truncated: {error}"))),
    }
}

/// The numbers are those of the TIFF 6.0 specification.
fn samples_fault(decoder: &mut Decoder<impl Read + Seek>) -> TiffResult<Option<String>> {
    let mut number = |tag| decoder.find_tag_unsigned::<u32>(tag);
    let (tile_rows, kind) = (number(Tag::TileLength)?, number(Tag::NewSubfileType)?);
    let height = decoder.dimensions()?.1;
    let has_cut_tiles = tile_rows.is_some_and(|rows| !height.is_multiple_of(rows));
    let mut all = |tag| decoder.find_tag_unsigned_vec::<u16>(tag).map(Option::unwrap_or_default);
    let extra = all(Tag::ExtraSamples)?;
    let mut first = |tag| all(tag).map(|values| values.first().copied().unwrap_or(1));
    let (samples, bits) = (first(Tag::SamplesPerPixel)?, first(Tag::BitsPerSample)?);
    let (compression, planes) = (first(Tag::Compression)?, first(Tag::PlanarConfiguration)?);
    let has_alpha = matches!(extra[..], [1 | 2]);
    Ok(Some(match (first(Tag::PhotometricInterpretation)?, first(Tag::SampleFormat)?) {
        (3, _) => "a palette".into(),
        (6, _) => "YCbCr colours".into(),
        (8..=10, _) => "Lab colours".into(),
        (0 | 1, _) if samples == 2 && has_alpha => "gray and alpha".into(),
        (0 | 1, _) if samples > 1 => format!("{samples} bands"),
        _ if !extra.is_empty() && !has_alpha => format!("{samples} bands"),
        (2, _) if samples > 4 => format!("{samples} bands"),
        (5, _) if has_alpha => "CMYK and alpha".into(),
        (_, 3) => "floats, which have no fixed range,".into(),
        (_, 2) => "signed samples".into(),
        _ if ![8, 16].contains(&bits) && (bits, samples) != (1, 1) => format!("{bits}-bit samples"),
        _ if kind == Some(1) => "a thumbnail as its first picture".into(),
        _ if planes == 2 && samples > 1 && has_cut_tiles => "tiles in separate planes".into(),
        // None, CCITT 4, LZW, JPEG, PackBits, and Deflate under both its numbers.
        _ if ![1, 4, 5, 7, 32773, 8, 32946].contains(&compression) => {
            format!("compression {compression}, and not LZW, Deflate or PackBits,")
        }
        _ => return Ok(None),
    }))
}

fn pages_fault(decoder: &mut Decoder<impl Read + Seek>) -> TiffResult<Option<String>> {
    // The bits of `NewSubfileType` for a smaller copy and for a transparency mask.
    const NO_PAGE: u32 = 0b101;
    let (width, height) = decoder.dimensions()?;
    let mut next = decoder.image_ifd().directory().next();
    for _ in 0..MOST_PREVIEWS {
        let Some(pointer) = next else { return Ok(None) };
        let directory = decoder.read_directory(pointer)?;
        let mut tags = decoder.read_directory_tags(&directory);
        let mut number = |tag| tags.find_tag_unsigned::<u32>(tag).map(Option::unwrap_or_default);
        let is_small = number(Tag::ImageWidth)? <= width.div_ceil(2).min(width.saturating_sub(1))
            && number(Tag::ImageLength)? <= height.div_ceil(2);
        if number(Tag::NewSubfileType)? & NO_PAGE == 0 && !is_small {
            break;
        }
        next = directory.next();
    }
    Ok(Some("several pages or bands".into()))
}
