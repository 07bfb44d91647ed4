//! A contact sheet of batches, drawn from the tensors that the network gets.

mod canvas;
mod picture;

use std::io::{self, Write};

use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, PrimitiveStyle, PrimitiveStyleBuilder, Rectangle};
use image::{ImageEncoder, RgbImage, codecs::png::PngEncoder, imageops};

use crate::image::{Decoder, IGNORED, Levels, mask_values};
use crate::preset::{ResizeRule, Target};
use crate::{Batch, Error, Loader, LoaderOptions, Preset, Roidb};
use canvas::{Canvas, LINE_HEIGHT};
use detprep_core::{BBox, BoxFormat, Filter};

const SHEET_WIDTH: u32 = 1240;
const TILE_SIDE: u32 = 300;
const GAP: u32 = 8;
const PAPER: Rgb888 = Rgb888::new(30, 32, 38);
const INK: Rgb888 = Rgb888::new(220, 222, 228);

/// Colours that stand apart from each other, under black text.
fn class_colour(class: usize) -> Rgb888 {
    const COLOURS: [[u8; 3]; 8] = [
        [230, 230, 230],
        [60, 220, 90],
        [255, 110, 100],
        [90, 190, 255],
        [255, 215, 50],
        [235, 130, 255],
        [70, 235, 215],
        [255, 165, 60],
    ];
    let [red, green, blue] = COLOURS[class % COLOURS.len()];
    Rgb888::new(red, green, blue)
}

/// Batches from top to bottom, each under a heading. Padding is hatched.
pub struct Sheet {
    tile_side: u32,
    /// Each piece with its place.
    pieces: Vec<(RgbImage, u32, u32)>,
    /// Where the next batch could start on the current line, and where that line ends below.
    cursor: (u32, u32),
    bottom: u32,
}

impl Default for Sheet {
    fn default() -> Self {
        Self::new(TILE_SIDE)
    }
}

impl Sheet {
    /// A sheet on which each image fits a square of `tile_side` pixels, up to 1200.
    pub fn new(tile_side: u32) -> Self {
        Self { tile_side: tile_side.clamp(1, 1200), pieces: Vec::new(), cursor: (0, 0), bottom: 0 }
    }

    /// Adds a batch, whose class numbers `classes` names.
    pub fn add(&mut self, title: &str, batch: &Batch, classes: &[String]) {
        let tiles: Vec<_> = (0..batch.plans.len())
            .map(|image| tile(batch, image, classes, self.tile_side))
            .collect();
        let (width, height) = (tiles[0].width() + GAP, tiles[0].height() + GAP);
        let columns = (tiles.len() as u32).min((SHEET_WIDTH - GAP) / width);
        if self.cursor.0 + columns * width + GAP > SHEET_WIDTH {
            self.cursor = (0, self.bottom);
        }
        let (left, top) = (self.cursor.0 + GAP, self.cursor.1 + GAP);
        let mut heading = Canvas::filled(columns * width, LINE_HEIGHT, PAPER);
        heading.label(&format!("{title}: {:?}", batch.data.shape()), Point::zero(), INK, PAPER);
        self.pieces.push((heading.0, left, top));
        for (index, tile) in (0..).zip(tiles) {
            let y = top + LINE_HEIGHT + 2 + index / columns * height;
            self.pieces.push((tile, left + index % columns * width, y));
            self.bottom = self.bottom.max(y + height - GAP);
        }
        self.cursor.0 += columns * width;
    }

    /// One record with all the labels that were read of it.
    pub fn of_record(roidb: &Roidb, position: usize) -> Result<Self, Error> {
        let mut one = roidb.subset([position])?;
        let details = &one.records[0].details;
        let has = [
            true,
            details.iter().any(|own| own.outline.is_some()),
            details.iter().any(|own| !own.keypoints.is_empty()),
        ];
        let targets = [Target::Boxes, Target::Masks, Target::Keypoints].into_iter().zip(has);
        one.targets = targets.filter_map(|(target, has)| has.then_some(target)).collect();

        let mut preset = Preset::default();
        (preset.input.resize, preset.input.boxes, preset.input.filter) =
            (ResizeRule::Fit, BoxFormat::Corners, Filter::Antialiased);
        (preset.targets.crowd, preset.targets.targets) = (true, one.targets.clone());
        // Without a recipe, a picture that the high byte would make flat is shown in its own range.
        let mut decoder = Decoder::new(Levels::Own);
        one.records[0].read(&mut decoder)?;
        preset.input.levels.0 =
            decoder.range.filter(|range| range.is_flat()).map(|range| [range.low, range.high]);
        let options = LoaderOptions {
            train: false,
            threads: Some(1),
            cache_bytes: 0,
            ..LoaderOptions::default()
        };
        let (mut loader, mut sheet) =
            (Loader::new(one, &preset, &options)?, Self::new(preset.input.size[0]));
        for batch in loader.next_epoch()? {
            sheet.add(&format!("record {position}"), &batch?, loader.classes());
        }
        Ok(sheet)
    }

    /// Writes the sheet as a PNG.
    pub fn write(&self, to: impl Write) -> io::Result<()> {
        let width = self.pieces.iter().map(|(piece, x, _)| x + piece.width()).max().unwrap_or(GAP);
        let Canvas(mut sheet) = Canvas::filled(width, self.bottom + GAP, PAPER);
        for (piece, x, y) in &self.pieces {
            imageops::replace(&mut sheet, piece, i64::from(*x), i64::from(*y));
        }
        let encoder = PngEncoder::new(to);
        encoder
            .write_image(&sheet, sheet.width(), sheet.height(), image::ExtendedColorType::Rgb8)
            .map_err(io::Error::other)
    }
}

fn keypoints(batch: &Batch, image: usize, slot: usize) -> &[[f32; 3]] {
    let Some(all) = &batch.keypoints else { return &[] };
    let each = all.shape()[2];
    &bytemuck::cast_slice(all.bytes())[(image * batch.box_slots() + slot) * each..][..each]
}

/// One image with its labels, and its file name below.
fn tile(batch: &Batch, image: usize, classes: &[String], side: u32) -> RgbImage {
    let (plan, name) = (&batch.plans[image], |class: usize| {
        classes.get(class).filter(|name| **name != class.to_string()).cloned().unwrap_or_default()
    });
    let mut picture = Canvas(picture::draw(batch, image, side));
    let (width, height) = picture.0.dimensions();
    let canvas = [plan.canvas().width as f32, plan.canvas().height as f32];
    let mut tags = Vec::new();
    let point = |x: f32, y: f32| {
        let [x, y] = [x / canvas[0] * (width - 1) as f32, y / canvas[1] * (height - 1) as f32];
        Point::new(x.round() as i32, y.round() as i32)
    };
    for (slot, &[a, b, c, d, class]) in batch.boxes(image).iter().enumerate() {
        let (BBox { x1, y1, x2, y2 }, colour) =
            (plan.to_corners([a, b, c, d]), class_colour(class as usize));
        let outline = Rectangle::with_corners(point(x1, y1), point(x2, y2));
        let Ok(()) = outline.into_styled(PrimitiveStyle::with_stroke(colour, 2)).draw(&mut picture);
        tags.push((class as usize, outline.top_left - Point::new(1, LINE_HEIGHT as i32)));
        for (number, &[x, y, _]) in
            keypoints(batch, image, slot).iter().enumerate().filter(|(_, point)| point[2] > 0.0)
        {
            // Sides alternate in the usual skeletons, so a mirror that swaps none shows.
            let fill = if number % 2 == 1 { Rgb888::RED } else { Rgb888::CYAN };
            let style = PrimitiveStyleBuilder::new()
                .fill_color(fill)
                .stroke_color(Rgb888::BLACK)
                .stroke_width(1)
                .build();
            let Ok(()) = Circle::with_center(point(x, y), 5).into_styled(style).draw(&mut picture);
        }
    }
    if let Some(labels) = &batch.labels {
        let legend = mask_values(labels.image(image)).filter(|class| (1..IGNORED).contains(class));
        let legend = legend.map(usize::from);
        tags.extend(legend.zip((0..).map(|line| Point::new(0, line * LINE_HEIGHT as i32))));
    }
    for (class, at) in tags {
        picture.label(
            format!("{class} {}", name(class)).trim(),
            at,
            Rgb888::BLACK,
            class_colour(class),
        );
    }

    let mut tile = Canvas::filled(width.max(TILE_SIDE / 2), height + LINE_HEIGHT + 2, PAPER);
    imageops::replace(&mut tile.0, &picture.0, 0, 0);
    let file = batch.paths.get(image).and_then(|path| path.file_name()).unwrap_or_default();
    let caption =
        format!("{}{}", if batch.flipped[image] { "flipped " } else { "" }, file.to_string_lossy());
    tile.label(&caption, Point::new(0, height as i32 + 2), INK, PAPER);
    tile.0
}
