//! The ways into the core's kernel, with the buffers that they keep from one image to the next.

use detprep_core::{
    BBox, Channels, Element, Error, Filter, Kernel, Layout, PixelFormat, Plan, Recipe, Resize,
    Rows, Size, Turn, View,
};

use super::planes::Planes;
use crate::image::{Colours, Pixels};
use crate::scene::Affine;

#[derive(Default)]
pub struct Kernels {
    scratch: Vec<u8>,
    rgb: Vec<u8>,
    on_sensor: Vec<u8>,
    camera_frame: Vec<u8>,
}

/// A recipe for RGB levels as bytes, resampled as nearly like `filter` as bytes can be.
pub fn levels(filter: Filter, layout: Layout) -> Recipe {
    let filter = if filter == Filter::Bilinear { Filter::BilinearU8 } else { filter };
    Recipe { filter, layout, element: Element::U8 { scale: 1.0, zero_point: 0 }, ..Recipe::PLAIN }
}

impl Kernels {
    pub fn frame(
        &mut self,
        plan: &Plan,
        format: PixelFormat,
        rows: Rows<'_>,
        out: &mut [u8],
    ) -> Result<(), Error> {
        run(&mut self.scratch, plan, format, rows, out)
    }

    pub fn photo(&mut self, plan: &Plan, pixels: Pixels<'_>, out: &mut [u8]) -> Result<(), Error> {
        self.frame(plan, pixels.colours.format(), Rows::new(pixels.bytes), out)
    }

    /// Runs `plan` on the frame that a `camera`, mounted as the plan says, makes of a photo.
    pub fn filmed(
        &mut self,
        plan: &Plan,
        pixels: Pixels<'_>,
        camera: PixelFormat,
        out: &mut [u8],
    ) -> Result<(), Error> {
        let turn = plan.recipe().turn.inverse();
        let rgb = if turn == Turn::None && pixels.colours == Colours::Rgb {
            pixels.bytes
        } else {
            let recipe = Recipe { turn, ..levels(Filter::BilinearU8, Layout::Nhwc) };
            let (to_sensor, rows) = (Plan::new(&recipe, pixels.size)?, Rows::new(pixels.bytes));
            self.on_sensor.resize(to_sensor.tensor_bytes(), 0);
            run(&mut self.scratch, &to_sensor, pixels.colours.format(), rows, &mut self.on_sensor)?;
            &self.on_sensor
        };
        self.camera_frame.resize(camera.frame_bytes(plan.source()), 0);
        camera.encode(rgb, plan.source(), &mut self.camera_frame)?;
        run(&mut self.scratch, plan, camera, Rows::new(&self.camera_frame), out)
    }

    /// Resamples the part of a photo that an upright `map` puts on content of this `size`.
    /// `recipe` says how, and `canvas` what to pad that to.
    pub fn region(
        &mut self,
        recipe: &Recipe,
        pixels: Pixels<'_>,
        map: Affine,
        [size, canvas]: [Size; 2],
        out: &mut [u8],
    ) -> Result<(), Error> {
        let [x1, y1, x2, y2] =
            map.inverse().hull([0.0, 0.0, size.width.into(), size.height.into()]);
        // The kernel unpacks whole rows, so it gets only the columns within the filter's reach.
        let reach = (x2 - x1) / f64::from(size.width) + 2.0;
        let first = ((x1 - reach) as u32).min(pixels.size.width - 1);
        let source = Size::new(
            ((x2 + reach) as u32).clamp(first + 1, pixels.size.width) - first,
            pixels.size.height,
        );
        let region = BBox::new(
            (x1 - f64::from(first)) as f32,
            y1 as f32,
            (x2 - f64::from(first)) as f32,
            y2 as f32,
        );
        let view = View { flip: map.0[0][0] < 0.0, crop: None, canvas: Some(canvas) };
        let plan =
            Plan::with_view(&Recipe { resize: Resize::Exact(size), ..*recipe }, source, view)?
                .showing(region)?;
        let each = pixels.colours.count();
        let rows = Rows::new(&pixels.bytes[first as usize * each..])
            .strided(pixels.size.width as usize * each);
        self.frame(&plan, pixels.colours.format(), rows, out)
    }

    /// The whole of a photo at another size.
    pub fn resized(
        &mut self,
        pixels: Pixels<'_>,
        size: Size,
        filter: Filter,
    ) -> Result<Vec<u8>, Error> {
        let channels = if pixels.colours == Colours::Gray { Channels::Gray } else { Channels::Rgb };
        let plan = Plan::new(
            &Recipe { resize: Resize::Exact(size), channels, ..levels(filter, Layout::Nhwc) },
            pixels.size,
        )?;
        let mut resized = vec![0; plan.tensor_bytes()];
        self.photo(&plan, pixels, &mut resized).map(|()| resized)
    }

    /// Takes `planes`, which are the content of `plan`, through its last stages.
    pub fn finish(
        &mut self,
        plan: &Plan,
        planes: &Planes,
        camera: Option<PixelFormat>,
        out: &mut [u8],
    ) -> Result<(), Error> {
        let turn = if camera.is_some() { plan.recipe().turn } else { Turn::None };
        let recipe = Recipe { region: None, turn, resize: Resize::None, ..*plan.recipe() };
        let view = View { canvas: Some(plan.canvas()), ..View::WHOLE };
        if camera.is_some() || recipe.layout == Layout::Nhwc || recipe.channels == Channels::Gray {
            let plan = Plan::with_view(&recipe, turn.size(planes.size()), view)?;
            let mut rgb = std::mem::take(&mut self.rgb);
            planes.interleave(&mut rgb);
            let pixels = Pixels { size: planes.size(), colours: Colours::Rgb, bytes: &rgb };
            let outcome = match camera {
                Some(camera) => self.filmed(&plan, pixels, camera, out),
                None => self.photo(&plan, pixels, out),
            };
            self.rgb = rgb;
            return outcome;
        }
        // Planes stay planes, each as a gray image with its channel's mean and deviation.
        for (channel, out) in out.chunks_exact_mut(plan.tensor_bytes() / 3).enumerate() {
            let (mean, deviation) = ([recipe.mean[channel]; 3], [recipe.deviation[channel]; 3]);
            let plan = Plan::with_view(
                &Recipe { channels: Channels::Gray, mean, deviation, ..recipe },
                planes.size(),
                view,
            )?;
            let plane = planes.planes()
                [if recipe.channels == Channels::Bgr { 2 - channel } else { channel }];
            self.frame(&plan, PixelFormat::Gray8, Rows::new(plane), out)?;
        }
        Ok(())
    }
}

fn run(
    scratch: &mut Vec<u8>,
    plan: &Plan,
    format: PixelFormat,
    rows: Rows<'_>,
    out: &mut [u8],
) -> Result<(), Error> {
    scratch.resize(scratch.len().max(plan.scratch_bytes(format)), 0);
    Kernel::new(plan, format, scratch)?.run(rows, out)
}
