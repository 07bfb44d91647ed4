//! One image into its part of a batch: pixels, mask and pixel mask.

use detprep_core::{Element, Kernel, Layout, PixelFormat, Plan, Rows};

use crate::image::{Colours, IGNORED, Pixels};
use crate::preset::Preset;
use crate::tensor::{Dtype, Pool, Tensor};
use crate::{Batch, Error};

/// Runs the kernel, in buffers that it keeps from one image to the next.
#[derive(Default)]
pub(crate) struct Renderer {
    scratch: Vec<u8>,
    colour: Vec<u8>,
    camera_frame: Vec<u8>,
}

impl Renderer {
    /// Renders a photo, through the `camera`'s pixel format if there is one.
    pub fn photo(
        &mut self,
        plan: &Plan,
        pixels: Pixels<'_>,
        camera: Option<PixelFormat>,
        out: &mut [u8],
    ) -> Result<(), detprep_core::Error> {
        let Some(camera) = camera else {
            return self.frame(plan, pixels.colours.format(), Rows::new(pixels.bytes), out);
        };
        let rgb = match pixels.colours {
            Colours::Rgb => pixels.bytes,
            Colours::Gray => {
                self.colour.clear();
                self.colour.extend(pixels.bytes.iter().flat_map(|&level| [level; 3]));
                &self.colour
            }
        };
        self.camera_frame.resize(camera.frame_bytes(pixels.size), 0);
        camera.encode(rgb, pixels.size, &mut self.camera_frame)?;
        kernel(&mut self.scratch, plan, camera)?.run(Rows::new(&self.camera_frame), out)
    }

    pub fn frame(
        &mut self,
        plan: &Plan,
        format: PixelFormat,
        rows: Rows<'_>,
        out: &mut [u8],
    ) -> Result<(), detprep_core::Error> {
        kernel(&mut self.scratch, plan, format)?.run(rows, out)
    }
}

fn kernel<'a>(
    scratch: &'a mut Vec<u8>,
    plan: &Plan,
    format: PixelFormat,
) -> Result<Kernel<'a>, detprep_core::Error> {
    scratch.resize(scratch.len().max(plan.scratch_bytes(format)), 0);
    Kernel::new(plan, format, scratch)
}

impl Colours {
    pub(crate) fn format(self) -> PixelFormat {
        match self {
            Self::Gray => PixelFormat::Gray8,
            Self::Rgb => PixelFormat::Rgb888,
        }
    }
}

/// Places a mask of the source's size by nearest neighbour, as Pillow picks it.
pub(crate) fn mask(plan: &Plan, mask: &[u8], out: &mut [u8]) {
    let (source, crop, content) = (plan.source(), plan.crop(), plan.content());
    let nearest = |step: f64, skipped: u32, count: u32, length: u32| {
        // Pillow adds the step up, and which way a tie falls depends on that.
        let centers = std::iter::successors(Some(step / 2.0), move |center| Some(center + step));
        let kept = centers.skip(skipped as usize).take(count as usize);
        kept.map(move |center| (center as usize).min(length as usize - 1))
    };
    let width = source.width as usize;
    let [step_x, step_y] = plan.steps();
    let columns: Vec<_> = nearest(step_x, crop.x, crop.size.width, source.width)
        .map(|x| if plan.flipped() { width - 1 - x } else { x })
        .collect();
    out.fill(IGNORED);
    let rows = out.chunks_exact_mut(plan.canvas().width as usize).skip(content.y as usize);
    for (out, y) in rows.zip(nearest(step_y, crop.y, crop.size.height, source.height)) {
        let row = &mask[y * width..][..width];
        for (out, &x) in out[content.x as usize..].iter_mut().zip(&columns) {
            *out = row[x];
        }
    }
}

/// Writes 1 on the content and 0 on the padding.
pub(crate) fn pixel_mask(plan: &Plan, out: &mut [u8]) {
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

/// The memory for batches.
pub(crate) struct Pools {
    data: Pool,
    labels: Pool,
    pixel_mask: Pool,
}

impl Pools {
    pub fn new(spares: usize) -> Self {
        Self { data: Pool::new(spares), labels: Pool::new(spares), pixel_mask: Pool::new(spares) }
    }

    /// A batch for `plans`, which share a recipe and a canvas. Its tensors are yet to be filled.
    pub fn batch(
        &self,
        preset: &Preset,
        plans: Vec<Plan>,
        with_labels: bool,
    ) -> Result<Batch, Error> {
        let (recipe, canvas) = (plans[0].recipe(), plans[0].canvas());
        let (images, height, width) = (plans.len(), canvas.height as usize, canvas.width as usize);
        let dtype = match recipe.element {
            Element::F32 => Dtype::F32,
            Element::I8 { .. } => Dtype::I8,
            Element::U8 { .. } => Dtype::U8,
        };
        let shape = match recipe.layout {
            Layout::Nchw => vec![images, recipe.channels.count(), height, width],
            Layout::Nhwc => vec![images, height, width, recipe.channels.count()],
        };
        let optional = |wanted: bool, pool: &Pool, dtype, shape| -> Result<Option<Tensor>, Error> {
            wanted.then(|| pool.take(dtype, shape)).transpose()
        };
        Ok(Batch {
            labels: optional(with_labels, &self.labels, Dtype::U8, vec![images, 1, height, width])?,
            pixel_mask: optional(
                preset.pixel_mask,
                &self.pixel_mask,
                Dtype::I64,
                vec![images, height, width],
            )?,
            ..Batch::unlabelled(self.data.take(dtype, shape)?, plans, preset.im_info)
        })
    }
}
