//! Where the rows that a kernel makes lie in the tensor, and the padding around them.

use super::tone::Tone;
use crate::blend::{Mover, Steps};
use crate::{Backend, Layout, Plan, Rect};

/// The padding that is kept ready: whole pixels of each plane, and whole blocks of each copy.
const PADDING_BYTES: usize = 240;

pub(super) struct Sheet<'a> {
    pub mover: Mover,
    /// The bytes before the first pixel that is made, and from one row to the next.
    origin: usize,
    pub row_step: isize,
    steps: Steps,
    /// An equal part for each plane.
    padding: &'a [u8],
    planes: usize,
    /// The bytes of a plane before the content, in a row of it, and in a row of the canvas.
    margin: usize,
    run: usize,
    pitch: usize,
    rows: usize,
}

impl<'a> Sheet<'a> {
    pub const SCRATCH_BYTES: usize = PADDING_BYTES;

    /// Whether the pixels of a row lie one after another in the tensor, with all their channels.
    pub const fn takes_whole_rows(plan: &Plan) -> bool {
        !plan.is_turned() && planes(plan) == 1
    }

    pub fn new(plan: &Plan, backend: Backend, tone: &Tone<'_>, padding: &'a mut [u8]) -> Self {
        let (recipe, planes) = (plan.recipe(), planes(plan));
        let (channels, element) = (recipe.channels.count(), recipe.element.bytes());
        let pixel = channels / planes * element;
        let colour = tone
            .padding
            .map(|bits| if element == 1 { [bits as u8; 4] } else { bits.to_ne_bytes() });
        for (plane, padding) in padding.chunks_exact_mut(PADDING_BYTES / planes).enumerate() {
            for at in 0..padding.len() {
                padding[at] = match at.checked_sub(pixel) {
                    Some(earlier) => padding[earlier],
                    None => colour[plane + at / element][at % element],
                };
            }
        }

        let Rect { x, y, size } = plan.content();
        let pitch = pixel * plan.canvas().width as usize;
        let margin = y as usize * pitch + x as usize * pixel;
        // A turned plan is made unmirrored, so its mirrored axes are stored from their far ends.
        let [across, down] = plan.mirrors().map(|mirrors| mirrors && plan.is_turned());
        let walk = |is_backwards: bool, length: u32, step: usize| match is_backwards {
            true => ((length as usize - 1) * step, -(step as isize)),
            false => (0, step as isize),
        };
        let (across, down) = (walk(across, size.width, pixel), walk(down, size.height, pitch));
        let [pixel_step, row_step] = recipe.turn.pair([across.1, down.1]);
        let channel = if planes == 1 { element } else { plan.tensor_bytes() / planes };
        Self {
            mover: Mover::new(backend, channels, element),
            origin: margin + across.0 + down.0,
            row_step,
            steps: Steps { pixel: pixel_step, channel },
            padding,
            planes,
            margin,
            run: pixel * size.width as usize,
            pitch,
            rows: size.height as usize,
        }
    }

    /// The bytes before the first pixel of row `index`.
    #[inline(always)]
    pub fn start(&self, index: usize) -> usize {
        self.origin.wrapping_add_signed(index as isize * self.row_step)
    }

    /// Stores `count` of `pixels`, as those from `first` on of the row at byte `start`.
    #[inline(always)]
    pub fn spread(
        &self,
        pixels: &[u8],
        count: usize,
        start: usize,
        first: usize,
        tensor: &mut [u8],
    ) {
        let start = start.wrapping_add_signed(first as isize * self.steps.pixel);
        self.mover.spread(pixels, count, tensor, start, self.steps);
    }

    /// Writes all of the padding. That to the right of a row runs on into the next row.
    pub fn pad(&self, tensor: &mut [u8]) {
        let (end, gap) = (self.margin + self.run, self.pitch - self.run);
        let last_end = end + (self.rows - 1) * self.pitch;
        let (plane_bytes, ready) = (tensor.len() / self.planes, PADDING_BYTES / self.planes);
        for at in 0..self.planes {
            let plane = &mut tensor[at * plane_bytes..][..plane_bytes];
            let padding = &self.padding[at * ready..][..ready];
            self.fill(&mut plane[..self.margin], padding);
            if gap > 0 {
                for run in plane[end..last_end].chunks_mut(self.pitch) {
                    self.fill(&mut run[..gap], padding);
                }
            }
            self.fill(&mut plane[last_end..], padding);
        }
    }

    #[inline(always)]
    fn fill(&self, run: &mut [u8], padding: &[u8]) {
        let mut filled = padding.len().min(run.len());
        self.mover.copy(&mut run[..filled], &padding[..filled]);
        while let Some((done, rest @ [_, ..])) = run.split_at_mut_checked(filled) {
            let more = filled.min(rest.len());
            self.mover.copy(&mut rest[..more], &done[..more]);
            filled += more;
        }
    }
}

const fn planes(plan: &Plan) -> usize {
    match plan.recipe().layout {
        Layout::Nchw => plan.recipe().channels.count(),
        Layout::Nhwc => 1,
    }
}
