//! YuNet: two logits and a box in each cell, at three strides.

use core::{array, iter};

use detprep_core::Size;
use libm::{expf, logf, sqrtf};

use crate::detection::around;
use crate::suppress::Shortlist;
use crate::{Detection, Error, Output};

const STRIDES: [u32; 3] = [8, 16, 32];
/// Those of the class, object and box maps.
const DEPTHS: [usize; 3] = [1, 1, 4];
pub(crate) const OUTPUTS: usize = STRIDES.len() * DEPTHS.len();

pub(crate) fn check(output: usize, shape: &[usize], input: Size) -> Result<(), Error> {
    let (stride, channels) = (STRIDES[output / DEPTHS.len()], DEPTHS[output % DEPTHS.len()]);
    let cells = Size::new(input.width.div_ceil(stride), input.height.div_ceil(stride));
    if shape == [1, cells.height as usize, cells.width as usize, channels] {
        Ok(())
    } else {
        Err(Error::NotYunet { output, cells, channels })
    }
}

pub(crate) fn scan(
    outputs: &[Output<'_>],
    least: f32,
    list: &mut Shortlist<'_>,
) -> Result<(), Error> {
    // The score is the root of two probabilities, so each must reach its square. The margin covers
    // rounding, since the score itself decides.
    let probability = least * least * 0.99;
    let least_logit = logf(probability / (1.0 - probability));
    for ([classes, objects, boxes], stride) in iter::zip(outputs.as_chunks().0, STRIDES) {
        let (columns, stride) = (objects.shape[2], stride as f32);
        for cell in objects.reaching(least_logit, 0, 1) {
            let score = sqrtf(sigmoid(classes.get(cell)) * sigmoid(objects.get(cell)));
            if score < least {
                continue;
            }
            let [right, down, log_width, log_height] =
                array::from_fn(|at| boxes.get(4 * cell + at));
            let center = [(cell % columns) as f32 + right, (cell / columns) as f32 + down];
            let size = [expf(log_width), expf(log_height)];
            let bbox = around(center.map(|at| at * stride), size.map(|side| side * stride));
            list.offer(Detection { bbox, score, class: 0 })?;
        }
    }
    Ok(())
}

/// `libm` gives the same bits everywhere, where `f32::exp` would be the host's own.
fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + expf(-logit))
}
