//! A JPEG's size and orientation, from its marker segments.
//!
//! A decoder builds its Huffman tables before it tells the size, which costs more than opening and
//! reading the file. Opening a dataset asks this of every image.

use detprep_core::Size;

use super::{Header, Refusal};

pub(super) const SIGNATURE: &[u8] = &[0xff, 0xd8];
pub(super) const END_OF_IMAGE: &[u8] = &[0xff, 0xd9];
pub(super) const TRUNCATED: &str = "the JPEG is truncated";

const APP1: u8 = 0xe1;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const START_OF_SCAN: u8 = 0xda;

/// The header, or `None` if `file` ends before the pixels start.
pub(super) fn header(file: &[u8]) -> Result<Option<Header>, Refusal> {
    let (mut size, mut exif) = (None, None);
    let mut rest = file;
    while let Some((marker, body)) = next_segment(&mut rest) {
        match (marker, body) {
            (APP1, _) => exif = exif.or(body.strip_prefix(b"Exif\0\0")),
            // Baseline, extended and progressive frames.
            (0xc0..=0xc2, &[8, h1, h0, w1, w0, ..]) => {
                let side = |bytes| u16::from_be_bytes(bytes).into();
                size = Some(Size::new(side([w1, w0]), side([h1, h0])));
            }
            (0xc0..=0xc2, &[bits, ..]) => return Err(unsupported(&format!("{bits}-bit"))),
            (0xc3 | 0xc5..=0xc7, _) => return Err(unsupported("lossless or hierarchical")),
            (0xc9..=0xcf, _) => return Err(unsupported("arithmetic-coded")),
            (START_OF_SCAN, _) => {
                let size = size.ok_or_else(|| Refusal::bad("the JPEG has no frame header"))?;
                return Header::checked(
                    size,
                    exif.map(super::Orientation::from_exif).unwrap_or_default(),
                )
                .map(Some);
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Whether the pixels come in one pass.
pub(super) fn is_sequential(mut file: &[u8]) -> bool {
    let markers = std::iter::from_fn(|| next_segment(&mut file)).map(|(marker, _)| marker);
    !markers.take_while(|&marker| marker != START_OF_SCAN).any(|marker| marker == PROGRESSIVE_FRAME)
}

/// Whether the scans that have begun bring every coefficient of every component to full precision.
pub(super) fn has_every_scan(mut file: &[u8]) -> bool {
    let (mut wanted, mut complete) = (usize::MAX, 0);
    while let Some((marker, body)) = next_segment(&mut file) {
        match (marker, body) {
            (0xc0..=PROGRESSIVE_FRAME, &[_, _, _, _, _, components, ..]) => {
                wanted = 64 * usize::from(components);
            }
            (START_OF_SCAN, &[components, .., first, last, bits]) if bits & 15 == 0 => {
                complete += usize::from(components) * (first..=last).len();
            }
            _ => {}
        }
    }
    complete >= wanted
}

/// Takes a marker and its body from `rest`, passing over stray bytes and markers with no body.
fn next_segment<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    let has_body = |marker| !matches!(marker, 0x00 | 0x01 | 0xd0..=0xd9 | 0xff);
    let start = rest.windows(2).position(|pair| pair[0] == 0xff && has_body(pair[1]))?;
    let (&[_, marker, high, low], after) = rest[start..].split_first_chunk()?;
    let length = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
    let (body, after) = after.split_at_checked(length)?;
    *rest = after;
    Some((marker, body))
}

fn unsupported(kind: &str) -> Refusal {
    Refusal::bad(format!("{kind} JPEG is not supported: save it as an ordinary JPEG or PNG"))
}
