//! One image's part of a batch.

use detprep_core::{PixelFormat, Plan, Rect};

use super::boxes::Kept;
use super::instances::Cells;
use super::painter::{Painter, Photos};
use super::semantic;
use crate::collate::Placement;
use crate::fault::Fault;
use crate::scene::{Affine, Convex, Recolour, Scene};

pub struct PendingSample<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) placement: &'a Placement,
    pub(super) camera: Option<PixelFormat>,
    pub(super) kept: &'a [Kept<'a>],
    pub(super) cells: Cells,
    pub(super) data: &'a mut [u8],
    pub(super) labels: Option<&'a mut [u8]>,
    pub(super) pixel_mask: Option<&'a mut [u8]>,
    pub(super) masks: Option<&'a mut [u8]>,
}

/// Why a sample was not painted.
pub enum Failure {
    /// The record of this number cannot be read.
    Image(usize, Fault),
    /// The pixels do not fit the recipe.
    Pixels(detprep_core::Error),
}

impl From<detprep_core::Error> for Failure {
    fn from(error: detprep_core::Error) -> Self {
        Self::Pixels(error)
    }
}

impl PendingSample<'_> {
    /// Whether painting may ask for a photo more than once.
    pub fn rereads_photos(&self) -> bool {
        let needs_mean = |change: &Recolour| matches!(change, Recolour::Contrast(..));
        self.scene.photos().len() > 1
            || self.scene.pieces.iter().flat_map(|piece| &piece.colours).any(needs_mean)
    }

    pub fn paint(self, painter: &mut Painter, photos: &mut dyn Photos) -> Result<(), Failure> {
        let plan = &self.placement.plan;
        painter.paint(self.scene, self.placement, self.camera, photos, self.data)?;
        if let Some(out) = self.labels {
            semantic::draw(self.scene, plan, photos, out)?;
        }
        if let Some(out) = self.pixel_mask {
            pixel_mask(plan, out);
        }
        if let Some(out) = self.masks {
            self.cells.draw(self.kept, plan, out);
        }
        Ok(())
    }
}

/// The part of the tensor that is not padding.
pub(super) fn content_of(plan: &Plan) -> Convex {
    let Rect { x, y, size } = plan.content();
    Convex::of(size).mapped(Affine::shift(x.into(), y.into()))
}

/// Writes 1 on the content and 0 on the padding.
fn pixel_mask(plan: &Plan, out: &mut [u8]) {
    let content = plan.content();
    let rows = content.y..content.y + content.size.height;
    let (left, right) = (content.x as usize, (content.x + content.size.width) as usize);
    let out: &mut [i64] = bytemuck::cast_slice_mut(out);
    for (y, row) in (0..).zip(out.chunks_exact_mut(plan.canvas().width as usize)) {
        let right = if rows.contains(&y) { right } else { left };
        row[..left].fill(0);
        row[left..right].fill(1);
        row[right..].fill(0);
    }
}
