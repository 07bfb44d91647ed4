//! A tensor back into a picture.

use detprep_core::{Channels, Element, Layout, Plan, Recipe, Resize, Size};
use embedded_graphics::pixelcolor::{Rgb888, RgbColor};
use image::{Pixel, Rgb, RgbImage, imageops};

use super::canvas::rgb;
use super::class_colour;
use crate::batch::{Batch, Dtype};
use crate::image::IGNORED;

/// One image of `batch` with its mask tinted and its padding hatched, to fit a square of `side`.
pub(super) fn draw(batch: &Batch, image: usize, side: u32) -> RgbImage {
    let (plan, data) = (&batch.plans[image], batch.data.image(image));
    let (canvas, content) = (plan.canvas(), plan.content());
    let labels = batch.labels.as_ref().map(|labels| labels.image(image));
    let instance_at = instances(batch, image);
    let stripe = (3 * canvas.width.max(canvas.height) / side).max(1);
    let full = RgbImage::from_fn(canvas.width, canvas.height, |x, y| {
        let index = y as usize * canvas.width as usize + x as usize;
        let is_content = x.wrapping_sub(content.x) < content.size.width
            && y.wrapping_sub(content.y) < content.size.height;
        let tint = match labels.map(|labels| labels[index]) {
            _ if !is_content => ((x + y) / stripe).is_multiple_of(4).then_some(Rgb888::WHITE),
            None => instance_at(x, y).map(|number| class_colour(1 + number % 7)),
            Some(0) => None,
            Some(IGNORED) => Some(Rgb888::WHITE),
            Some(class) => Some(class_colour(class.into())),
        };
        let colour = colour_at(plan, data, index);
        tint.map_or(colour, |tint| colour.map2(&rgb(tint), u8::midpoint))
    });
    let size =
        Recipe { resize: Resize::Fit(Size::new(side, side)), ..Recipe::PLAIN }.resized(canvas);
    imageops::resize(&full, size.width, size.height, imageops::FilterType::Triangle)
}

/// The position among the image's boxes of the object whose mask has a pixel.
fn instances(batch: &Batch, image: usize) -> impl Fn(u32, u32) -> Option<usize> {
    let (canvas, mut owners, mut cells) = (batch.plans[image].canvas(), Vec::new(), [1; 2]);
    if let Some(masks) = &batch.masks {
        cells = [masks.shape()[2], masks.shape()[1]];
        owners = match masks.dtype() {
            Dtype::I32 => bytemuck::cast_slice::<_, i32>(masks.image(image))
                .iter()
                .map(|&number| number as usize)
                .collect(),
            _ if batch.masks_overlap => {
                masks.image(image).iter().map(|&number| number.into()).collect()
            }
            _ => {
                let (first, mut owners) = (
                    batch.num_boxes[..image].iter().sum::<i64>() as usize,
                    vec![0; cells[0] * cells[1]],
                );
                for slot in 0..batch.boxes(image).len() {
                    owners
                        .iter_mut()
                        .zip(masks.image(first + slot))
                        .filter(|(_, is_on)| **is_on > 0)
                        .for_each(|(owner, _)| *owner = slot + 1);
                }
                owners
            }
        };
    }
    move |x, y| {
        let [x, y] = [
            x as usize * cells[0] / canvas.width as usize,
            y as usize * cells[1] / canvas.height as usize,
        ];
        owners.get(y * cells[0] + x)?.checked_sub(1)
    }
}

/// Undoes the recipe's normalising for the pixel at `index`.
fn colour_at(plan: &Plan, data: &[u8], index: usize) -> Rgb<u8> {
    let recipe = plan.recipe();
    let level = |channel: usize| {
        let at = match recipe.layout {
            Layout::Nchw => channel * plan.canvas().area() as usize + index,
            Layout::Nhwc => index * recipe.channels.count() + channel,
        };
        let value = match recipe.element {
            Element::F32 => bytemuck::cast_slice(data)[at],
            Element::I8 { scale, zero_point } => {
                (f32::from(data[at] as i8) - f32::from(zero_point)) * scale
            }
            Element::U8 { scale, zero_point } => {
                (f32::from(data[at]) - f32::from(zero_point)) * scale
            }
        };
        (value * recipe.deviation[channel] + recipe.mean[channel]).round() as u8
    };
    Rgb(match recipe.channels {
        Channels::Rgb => [0, 1, 2].map(level),
        Channels::Bgr => [2, 1, 0].map(level),
        Channels::Gray => [level(0); 3],
    })
}
