//! Segmentation masks: PNG files to class numbers.

use std::error::Error;
use std::io::Cursor;

use detprep_core::Size;
use png::ColorType;

use super::{Channels, Orientation};
use crate::fault::{Fault, FaultKind};
use crate::limits;
use crate::roidb::Record;

/// The mask value of pixels that the loss ignores.
pub const IGNORED: u8 = 255;

/// The colour of `class` in Pascal VOC's palette.
pub fn voc_colour(class: u8) -> [u8; 3] {
    // The bits of the class are dealt out to red, green and blue, from their top bit down.
    let mut colour = [0; 3];
    for bit in 0..8 {
        colour[bit % 3] |= (class >> bit & 1) << (7 - bit / 3);
    }
    colour
}

fn voc_class(colour: [u8; 3]) -> Option<u8> {
    let class = (0..8).map(|bit| (colour[bit % 3] >> (7 - bit / 3) & 1) << bit).sum();
    (voc_colour(class) == colour).then_some(class)
}

/// Reads a record's mask: a class number for each pixel of its upright image, row by row.
pub fn read_mask(record: &Record) -> Result<Vec<u8>, Fault> {
    let Some(mask) = &record.mask else {
        return Err(Fault::new(FaultKind::BadMask, &record.path, "the image has no mask"));
    };
    let mut file = Vec::new();
    limits::read(&mask.path, limits::IMAGE_BYTES, &mut file)?;
    let stored = mask.orientation.size(record.size);
    let classes =
        decode(&file, stored).map_err(|error| Fault::new(FaultKind::BadMask, &mask.path, error))?;
    if mask.orientation == Orientation::UPRIGHT {
        return Ok(classes);
    }
    let mut upright = vec![0; classes.len()];
    mask.orientation.turn(stored, Channels::Gray, &classes, &mut upright);
    Ok(upright)
}

/// The values that occur in `mask`, in ascending order.
pub(crate) fn mask_values(mask: &[u8]) -> impl Iterator<Item = u8> + use<> {
    let mut occurs = [false; 256];
    mask.iter().for_each(|&value| occurs[usize::from(value)] = true);
    (0..=u8::MAX).filter(move |&value| occurs[usize::from(value)])
}

fn decode(file: &[u8], expected: Size) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info()?;
    let size = Size::new(reader.info().width, reader.info().height);
    if size != expected {
        return Err(format!("the mask is {size}, but its image is {expected}").into());
    }
    let mut samples = vec![0; reader.output_buffer_size().ok_or("the mask is too large")?];
    let frame = reader.next_frame(&mut samples)?;
    if Size::new(frame.width, frame.height) != size {
        return Err("the mask is an animation".into());
    }
    let (bits, channels) = (frame.bit_depth as usize, frame.color_type.samples());
    if (bits, channels) == (8, 1) {
        return Ok(samples);
    }

    let has_colour = matches!(frame.color_type, ColorType::Rgb | ColorType::Rgba);
    let mut classes = Vec::with_capacity(size.area() as usize);
    for (y, row) in samples.chunks_exact(frame.line_size).enumerate() {
        for x in 0..size.width as usize {
            let sample = |channel| sample(row, bits, x * channels + channel);
            classes.push(if has_colour {
                let colour = [0, 1, 2].map(|channel| (sample(channel) >> (bits - 8)) as u8);
                voc_class(colour).ok_or_else(|| {
                    format!("the colour {colour:?} at ({x}, {y}) is not in the VOC palette")
                })?
            } else {
                let value = sample(0);
                u8::try_from(value)
                    .map_err(|_| format!("the value {value} at ({x}, {y}) is over 255"))?
            });
        }
    }
    Ok(classes)
}

/// The stored value of a row's sample, where a decoder's own widening would rescale it.
fn sample(row: &[u8], bits: usize, index: usize) -> u16 {
    let (byte, offset) = (index * bits / 8, index * bits % 8);
    match bits {
        16 => u16::from_be_bytes([row[byte], row[byte + 1]]),
        _ => u16::from(row[byte] << offset >> (8 - bits)),
    }
}
