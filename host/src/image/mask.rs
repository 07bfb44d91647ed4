//! Segmentation masks: PNG files to class numbers.

use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use detprep_core::Size;
use png::ColorType;

use super::{Colours, Orientation};
use crate::fault::{Fault, FaultKind};
use crate::store::{Blob, limits};

/// The mask value of pixels that the loss ignores.
pub const IGNORED: u8 = 255;

/// A mask's file, and how to read it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mask {
    /// The PNG file.
    pub path: PathBuf,
    pub(crate) blob: Blob,
    /// What turns its stored pixels upright.
    pub orientation: Orientation,
    pub(crate) coding: Arc<Coding>,
}

/// How a dataset's masks hold their classes.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Coding {
    /// Black is class 0 and white is class 1.
    Binary,
    /// A stored value is a class below `classes`, or [`IGNORED`]. A colour is a class of the
    /// `palette`, or else of Pascal VOC's.
    Numbers { classes: usize, palette: Option<Vec<[u8; 3]>> },
}

/// Why a mask cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MaskError {
    #[error(transparent)]
    File(#[from] Fault),
    #[error(transparent)]
    Png(#[from] png::DecodingError),
    #[error("{0}")]
    Shape(String),
    /// The file is sound, but not in this [`Coding`].
    #[error("{0}")]
    Value(String),
}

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

/// The values that occur in `mask`, in ascending order.
pub(crate) fn mask_values(mask: &[u8]) -> impl DoubleEndedIterator<Item = u8> + use<> {
    let mut occurs = [false; 256];
    mask.iter().for_each(|&value| occurs[usize::from(value)] = true);
    (0..=u8::MAX).filter(move |&value| occurs[usize::from(value)])
}

impl Mask {
    /// A class number for each pixel of the upright image, which has this `size`, row by row.
    pub fn read(&self, size: Size) -> Result<Vec<u8>, Fault> {
        let stored = self.orientation.size(size);
        let classes =
            self.coding.read(&self.blob, &self.path, stored).map_err(|error| match error {
                MaskError::File(fault) => fault,
                other => Fault::new(FaultKind::BadMask, &self.path, other),
            })?;
        if self.orientation == Orientation::UPRIGHT {
            return Ok(classes);
        }
        let mut upright = vec![0; classes.len()];
        self.orientation.turn(stored, Colours::Gray, &classes, &mut upright);
        Ok(upright)
    }
}

impl Coding {
    /// The classes of a mask whose pixels are stored at the size `expected`.
    pub fn read(
        &self,
        blob: &Blob,
        path: &std::path::Path,
        expected: Size,
    ) -> Result<Vec<u8>, MaskError> {
        let mut file = Vec::new();
        blob.read(path, limits::IMAGE_BYTES, &mut file)?;
        let mut reader = png::Decoder::new(Cursor::new(file)).read_info()?;
        let size = Size::new(reader.info().width, reader.info().height);
        if size != expected {
            let message = format!("the mask is {size}, but its image is {expected}");
            return Err(MaskError::Shape(message));
        }
        let too_large = || MaskError::Shape("the mask is too large".into());
        let mut samples = vec![0; reader.output_buffer_size().ok_or_else(too_large)?];
        let frame = reader.next_frame(&mut samples)?;
        if Size::new(frame.width, frame.height) != size {
            return Err(MaskError::Shape("the mask is an animation".into()));
        }

        let (bits, channels) = (frame.bit_depth as usize, frame.color_type.samples());
        if let Self::Numbers { classes, .. } = *self
            && (bits, channels) == (8, 1)
            // Adding 1 takes the ignored value below all others.
            && samples.iter().map(|value| value.wrapping_add(1)).max() <= Some(classes.min(255) as u8)
        {
            return Ok(samples);
        }
        let mut classes = Vec::with_capacity(size.area() as usize);
        for (y, row) in samples.chunks_exact(frame.line_size).enumerate() {
            for x in 0..size.width as usize {
                let sample = |channel| sample(row, bits, x * channels + channel);
                let class = match frame.color_type {
                    ColorType::Rgb | ColorType::Rgba => {
                        self.of_colour([0, 1, 2].map(|c| (sample(c) >> (bits - 8)) as u8))
                    }
                    ColorType::Indexed => self.of_value(sample(0), None),
                    _ => self.of_value(sample(0), (bits >= 8).then_some(u16::MAX >> (16 - bits))),
                };
                classes.push(class.map_err(|(what, why)| {
                    MaskError::Value(format!("the {what} at ({x}, {y}) is not in {why}"))
                })?);
            }
        }
        Ok(classes)
    }

    /// The class of a stored value, or the value and what lacks it. A palette has no `white`.
    fn of_value(&self, value: u16, white: Option<u16>) -> Result<u8, (String, String)> {
        let classes = match *self {
            Self::Binary if value == 0 || Some(value) == white => return Ok(u8::from(value != 0)),
            Self::Binary => 0,
            Self::Numbers { .. } if value == u16::from(IGNORED) => return Ok(IGNORED),
            Self::Numbers { classes, .. } => classes.min(IGNORED.into()),
        };
        if usize::from(value) < classes {
            return Ok(value as u8);
        }
        let list = format!("the list of {classes} classes from 0 (--classes names others)");
        Err((format!("value {value}"), list))
    }

    fn of_colour(&self, colour: [u8; 3]) -> Result<u8, (String, String)> {
        let (class, known) = match self {
            Self::Binary if colour == [colour[0]; 3] => {
                return self.of_value(colour[0].into(), Some(255));
            }
            Self::Binary => (None, "black and white"),
            Self::Numbers { palette: None, .. } => (voc_class(colour), "the VOC palette"),
            Self::Numbers { palette: Some(palette), .. } => {
                let listed = palette.iter().take(255).position(|listed| *listed == colour);
                let void = (colour == voc_colour(IGNORED)).then_some(IGNORED);
                (listed.map(|class| class as u8).or(void), "the label map")
            }
        };
        let class = class.ok_or_else(|| (format!("colour {colour:?}"), known.into()))?;
        self.of_value(class.into(), None)
    }
}

/// The stored value of a row's sample, where a decoder's own widening would rescale it.
fn sample(row: &[u8], bits: usize, index: usize) -> u16 {
    let (byte, offset) = (index * bits / 8, index * bits % 8);
    match bits {
        16 => u16::from_be_bytes([row[byte], row[byte + 1]]),
        _ => u16::from(row[byte] << offset >> (8 - bits)),
    }
}
