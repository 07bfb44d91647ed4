//! YOLOv8 and later: a box and a score for each class in each cell, or a list of boxes.

use core::array;

use detprep_core::{BBox, Size};

use crate::detection::around;
use crate::suppress::Shortlist;
use crate::{Detection, Error, Output};

/// The numbers of a box.
const BOX: usize = 4;
/// Those of an end-to-end row: a box, its score and its class.
const ROW: usize = BOX + 2;

/// The shape does not say which of these a model gives, so each box is checked.
#[derive(Clone, Copy)]
pub(crate) enum Units {
    FractionsOf(Size),
    Pixels,
}

impl Units {
    fn to_pixels(self, numbers @ [x, y, width, height]: [f32; BOX]) -> Result<[f32; BOX], Error> {
        match self {
            // No object is centred several images away.
            Self::FractionsOf(_) if x.max(y) > 4.0 => Err(Error::InPixels),
            Self::FractionsOf(input) => {
                let (across, down) = (input.width as f32, input.height as f32);
                Ok([x * across, y * down, width * across, height * down])
            }
            // Nor does one lie within the first two pixels. A row of zeros only fills a list up.
            Self::Pixels if width > 0.0 && numbers.iter().all(|&own| own < 2.0) => {
                Err(Error::InFractions)
            }
            Self::Pixels => Ok(numbers),
        }
    }
}

pub(crate) fn check(shape: &[usize], input: Size) -> Result<(), Error> {
    match *shape {
        [1, _, ROW] => Err(Error::EndToEnd),
        [1, depth, cells] if depth <= BOX || cells == 0 => Err(Error::NotYolo),
        [1, _, cells] if cells == usual_cells(input) => Ok(()),
        [1, depth, cells] if depth >= cells || depth == usual_cells(input) => {
            Err(Error::Transposed)
        }
        [1, _, _] => Ok(()),
        _ => Err(Error::NotYolo),
    }
}

/// A small input can have fewer cells than the model has classes.
fn usual_cells(Size { width, height }: Size) -> usize {
    let cells = |stride| Size::new(width.div_ceil(stride), height.div_ceil(stride)).area();
    (cells(8) + cells(16) + cells(32)) as usize
}

pub(crate) fn scan(
    output: &Output<'_>,
    units: Units,
    least: f32,
    list: &mut Shortlist<'_>,
) -> Result<(), Error> {
    let &[_, depth, cells] = output.shape else { return Err(Error::NotYolo) };
    for index in output.reaching(least, BOX * cells, 1) {
        let (channel, cell) = (index / cells, index % cells);
        let at = |channel: usize| output.get(channel * cells + cell);
        // A cell has one class: the first of its best.
        let score = at(channel);
        if (BOX..channel).any(|other| at(other) >= score)
            || (channel + 1..depth).any(|other| at(other) > score)
        {
            continue;
        }
        let [x, y, width, height] = units.to_pixels(array::from_fn(at))?;
        let bbox = around([x, y], [width, height]);
        list.offer(Detection { bbox, score, class: (channel - BOX) as u32 })?;
    }
    Ok(())
}

pub(crate) fn check_end_to_end(shape: &[usize]) -> Result<(), Error> {
    if matches!(shape, [1, _, ROW]) { Ok(()) } else { Err(Error::NotYolo) }
}

pub(crate) fn scan_end_to_end(
    output: &Output<'_>,
    least: f32,
    list: &mut Shortlist<'_>,
) -> Result<(), Error> {
    for index in output.reaching(least, BOX, ROW) {
        let [numbers @ .., score, class]: [f32; ROW] =
            array::from_fn(|column| output.get(index - BOX + column));
        let [x1, y1, x2, y2] = Units::Pixels.to_pixels(numbers)?;
        if class as u32 as f32 != class {
            return Err(Error::BadValue);
        }
        list.offer(Detection { bbox: BBox::new(x1, y1, x2, y2), score, class: class as u32 })?;
    }
    Ok(())
}
