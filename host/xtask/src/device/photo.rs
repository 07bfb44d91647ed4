//! Photos that stand in for a camera's frames.

use std::path::Path;

use anyhow::Result;
use detprep::image::{Colours, Decoder, Pixels};
use detprep_app::Encoding;
use detprep_core::{
    BBox, Canvas, Element, Filter, Kernel, Layout, PixelFormat, Plan, Recipe, Rect, Resize, Rows,
    Size, Turn, YuvRange,
};
use image::{Rgb, RgbImage, imageops};

use super::wheels;

/// The usual size of a frame.
pub const QVGA: Size = Size::new(320, 240);

/// What an emulated camera delivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// RGB565, low byte first.
    Rgb565,
    /// RGB565, high byte first.
    Rgb565Be,
    /// YUYV in the limited range.
    Yuyv,
    /// Baseline JPEG with 4:2:2 chroma.
    Jpeg,
}

impl Format {
    /// A format of each kind.
    pub const ALL: [Self; 3] = [Self::Rgb565, Self::Yuyv, Self::Jpeg];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rgb565 => "rgb565",
            Self::Rgb565Be => "rgb565-be",
            Self::Yuyv => "yuyv",
            Self::Jpeg => "jpeg",
        }
    }

    pub(super) fn encoding(self) -> Encoding {
        match self {
            Self::Rgb565 => Encoding::Raw(PixelFormat::Rgb565Le),
            Self::Rgb565Be => Encoding::Raw(PixelFormat::Rgb565Be),
            Self::Yuyv => Encoding::Raw(PixelFormat::Yuyv(YuvRange::Limited)),
            Self::Jpeg => Encoding::Jpeg,
        }
    }
}

/// An upright RGB image.
#[derive(Clone)]
pub struct Photo(pub RgbImage);

impl Photo {
    /// Decodes an image file, and applies its EXIF orientation.
    pub fn read(path: &Path) -> Result<Self> {
        let mut decoder = Decoder::default();
        let Pixels { size, colours, bytes } = decoder.read(path)?;
        let rgb = match colours {
            Colours::Rgb => bytes.to_vec(),
            Colours::Gray => bytes.iter().flat_map(|&level| [level; 3]).collect(),
        };
        Ok(Self(
            RgbImage::from_raw(size.width, size.height, rgb).expect("the pixels fill the size"),
        ))
    }

    /// A photo that a Python package ships, as [`wheels::file`] names it.
    pub fn sample(name: &str) -> Result<Self> {
        Self::read(&wheels::file(name)?)
    }

    /// Its size.
    pub fn size(&self) -> Size {
        Size::new(self.0.width(), self.0.height())
    }

    /// The `parts` × `parts` windows that have `1 / zoom` of each side, spread evenly over the photo.
    pub fn windows(&self, zoom: f32, parts: u32) -> impl Iterator<Item = Self> {
        let Size { width, height } = self.size();
        let size = Size::new((width as f32 / zoom) as u32, (height as f32 / zoom) as u32);
        let place = move |slack: u32, part: u32| slack * part / (parts - 1).max(1);
        (0..parts * parts).map(move |index| {
            let x = place(width - size.width, index % parts);
            self.crop(Rect { x, y: place(height - size.height, index / parts), size })
        })
    }

    /// A window of the photo.
    pub fn crop(&self, Rect { x, y, size }: Rect) -> Self {
        Self(imageops::crop_imm(&self.0, x, y, size.width, size.height).to_image())
    }

    /// The bytes that a QVGA camera of `format` would deliver.
    pub fn frame(&self, format: Format) -> Result<Vec<u8>> {
        Ok(self.shoot(format, QVGA, Turn::None)?.0)
    }

    /// The whole photo at the top left of a black frame, from a sensor that needs `turn`.
    ///
    /// The plan takes boxes back from the frame, once that is upright.
    pub fn shoot(&self, format: Format, size: Size, turn: Turn) -> Result<(Vec<u8>, Plan)> {
        let upright = turn.size(size);
        let recipe = Recipe {
            resize: Resize::Fit(upright),
            filter: Filter::Antialiased,
            element: Element::U8 { scale: 1.0, zero_point: 0 },
            layout: Layout::Nhwc,
            canvas: Canvas::Fixed(upright),
            ..Recipe::PLAIN
        };
        let plan = Plan::new(&recipe, self.size())?;
        let rgb = RgbImage::from_raw(upright.width, upright.height, self.prepare(&plan)?);
        let rgb = rgb.expect("the pixels fill the size");
        let rgb = match turn {
            Turn::None => rgb,
            Turn::Cw90 => imageops::rotate270(&rgb),
            Turn::Cw180 => imageops::rotate180(&rgb),
            Turn::Cw270 => imageops::rotate90(&rgb),
        };
        let mut frame = Vec::new();
        match format.encoding() {
            Encoding::Raw(format) => {
                frame.resize(format.frame_bytes(size), 0);
                format.encode(&rgb, size, &mut frame)?;
            }
            Encoding::Jpeg => {
                let mut encoder = jpeg_encoder::Encoder::new(&mut frame, 85);
                encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_2_2);
                let (width, height) = (size.width as u16, size.height as u16);
                encoder.encode(&rgb, width, height, jpeg_encoder::ColorType::Rgb)?;
            }
        }
        Ok((frame, plan))
    }

    /// The photo's tensor under `plan`.
    pub(super) fn prepare<T: detprep_core::Sample>(&self, plan: &Plan) -> Result<Vec<T>> {
        let mut scratch = vec![0; plan.scratch_bytes(PixelFormat::Rgb888)];
        let mut tensor = bytemuck::zeroed_vec(plan.tensor_len());
        Kernel::new(plan, PixelFormat::Rgb888, &mut scratch)?
            .run(Rows::new(&self.0), &mut tensor)?;
        Ok(tensor)
    }

    /// Draws a green outline just inside `bbox`, thick enough to see at the photo's size.
    pub fn outline(&mut self, bbox: BBox) {
        let thickness = (self.0.width().max(self.0.height()) / 250).max(1);
        let [x1, y1, x2, y2] = [bbox.x1, bbox.y1, bbox.x2, bbox.y2].map(|at| at.round() as u32);
        for (x, y) in (y1..y2).flat_map(|y| (x1..x2).map(move |x| (x, y))) {
            if (x - x1).min(y - y1).min(x2 - 1 - x).min(y2 - 1 - y) < thickness {
                self.0.put_pixel(x, y, Rgb([0, 255, 0]));
            }
        }
    }
}
