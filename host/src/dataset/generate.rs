//! A small dataset of shapes, for trying detprep without a download.

use std::f32::consts::TAU;
use std::io;
use std::path::Path;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::roidb::BACKGROUND;
use crate::image::{IGNORED, voc_colour};
use crate::store::write_bytes;

const IMAGES: usize = 24;
const SIZES: [(usize, usize); 8] = [
    (500, 375),
    (375, 500),
    (480, 320),
    (500, 333),
    (400, 400),
    (333, 500),
    (640, 360),
    (448, 336),
];
/// Sorted, so that the boxes and the masks get the same class numbers.
const CLASSES: [(&str, Colour); 3] = [
    ("circle", [232.0, 84.0, 76.0]),
    ("square", [46.0, 128.0, 214.0]),
    ("triangle", [244.0, 178.0, 44.0]),
];
const BACKDROPS: [Colour; 6] = [
    [214.0, 232.0, 240.0],
    [244.0, 232.0, 214.0],
    [206.0, 228.0, 212.0],
    [228.0, 218.0, 238.0],
    [176.0, 200.0, 214.0],
    [240.0, 216.0, 212.0],
];

type Colour = [f32; 3];

/// Writes a Pascal VOC tree of 24 pictures of circles, squares and triangles into `dir`, with boxes
/// and masks. It is the same every time.
pub fn generate(dir: &Path) -> io::Result<()> {
    let names = CLASSES.map(|(name, _)| name).join("\n");
    write_bytes(&dir.join("class_names.txt"), format!("{BACKGROUND}\n{names}\n"))?;
    let mut random = ChaCha8Rng::seed_from_u64(2007);
    for number in 0..IMAGES {
        let scene = Scene::draw(SIZES[number % SIZES.len()], number, &mut random);
        scene.save(dir, &format!("shapes-{number:02}"))?;
    }
    Ok(())
}

struct Shape {
    /// A position in `CLASSES`.
    kind: usize,
    centre: [f32; 2],
    /// That of a circle around it.
    radius: f32,
    /// The outward direction of each side. A circle has none.
    normals: Vec<[f32; 2]>,
}

impl Shape {
    fn random(kind: usize, (width, height): (usize, usize), random: &mut ChaCha8Rng) -> Self {
        let radius = width.min(height) as f32 * random.random_range(0.11..0.27);
        let centre = [width, height].map(|side| random.random_range(radius..side as f32 - radius));
        let (sides, turn) = ([0, 4, 3][kind], random.random_range(0.0..TAU));
        let normals =
            (0..sides).map(|side| (turn + TAU * side as f32 / sides as f32).sin_cos().into());
        Self { kind, centre, radius, normals: normals.collect() }
    }

    /// How far a point is outside the shape, or less than 0 inside it.
    fn distance(&self, x: f32, y: f32) -> f32 {
        let (x, y) = (x - self.centre[0], y - self.centre[1]);
        let to_side = self.radius * [0.0, 0.0, 0.0, 0.5, 0.7][self.normals.len()];
        let sides = self.normals.iter().map(|[across, down]| x * across + y * down - to_side);
        sides.reduce(f32::max).unwrap_or_else(|| (x * x + y * y).sqrt() - 0.85 * self.radius)
    }

    fn is_clear_of(&self, other: &Self) -> bool {
        (self.centre[0] - other.centre[0]).hypot(self.centre[1] - other.centre[1])
            > self.radius + other.radius
    }
}

struct Scene {
    width: usize,
    height: usize,
    pixels: Vec<Colour>,
    mask: Vec<u8>,
    /// Each shape's kind, with its first and last column and row.
    boxes: Vec<(usize, [usize; 4])>,
}

impl Scene {
    fn draw(
        size @ (width, height): (usize, usize),
        number: usize,
        random: &mut ChaCha8Rng,
    ) -> Self {
        let [from, to] =
            [(); 2].map(|()| BACKDROPS[random.random_range(0..BACKDROPS.len() as u32) as usize]);
        let backdrop = |at: usize| {
            let along = (at % width + at / width) as f32 / (width + height) as f32;
            mix(mix(from, [255.0; 3], 0.4), to, along)
        };
        let pixels = (0..width * height).map(backdrop).collect();
        let mut scene =
            Self { width, height, pixels, mask: vec![0; width * height], boxes: Vec::new() };
        let mut shapes = Vec::<Shape>::new();
        for _ in 0..random.random_range(3..9_u32) {
            let shape = Shape::random((number + shapes.len()) % CLASSES.len(), size, random);
            if shapes.iter().all(|other| shape.is_clear_of(other)) {
                scene.paint(&shape, random.random_range(0.0..0.2));
                shapes.push(shape);
            }
        }
        scene
    }

    fn paint(&mut self, shape: &Shape, paleness: f32) {
        const SHADOW: f32 = 14.0;
        let reach = shape.radius + 3.0 * SHADOW;
        let span = |centre: f32, side: usize| {
            (centre - reach) as usize..side.min((centre + reach) as usize)
        };
        let mut bounds = [usize::MAX, usize::MAX, 0, 0];
        for row in span(shape.centre[1], self.height) {
            for column in span(shape.centre[0], self.width) {
                let (x, y, at) = (column as f32 + 0.5, row as f32 + 0.5, row * self.width + column);
                let shade = (0.5 - shape.distance(x - 3.0, y - 5.0) / SHADOW).clamp(0.0, 1.0);
                let light = paleness + 0.12 * (1.0 - (y - shape.centre[1]) / shape.radius);
                let colour = mix(CLASSES[shape.kind].1, [255.0; 3], light);
                let distance = shape.distance(x, y);
                let shaded = mix(self.pixels[at], [40.0, 48.0, 72.0], 0.25 * shade * shade);
                self.pixels[at] = mix(shaded, colour, (0.5 - distance).clamp(0.0, 1.0));
                if distance <= 0.0 {
                    self.mask[at] = shape.kind as u8 + 1;
                    bounds = [
                        bounds[0].min(column),
                        bounds[1].min(row),
                        bounds[2].max(column),
                        bounds[3].max(row),
                    ];
                } else if distance <= 2.0 && self.mask[at] == 0 {
                    self.mask[at] = IGNORED;
                }
            }
        }
        self.boxes.push((shape.kind, bounds));
    }

    fn save(&self, dir: &Path, id: &str) -> io::Result<()> {
        let (width, height) = (self.width as u32, self.height as u32);
        let pixels: Vec<_> =
            self.pixels.as_flattened().iter().map(|&value| (value + 0.5) as u8).collect();
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 92)
            .encode(&pixels, width, height, ExtendedColorType::Rgb8)
            .map_err(io::Error::other)?;
        write_bytes(&dir.join(format!("JPEGImages/{id}.jpg")), jpeg)?;

        let mut png = Vec::new();
        let mut mask = png::Encoder::new(&mut png, width, height);
        mask.set_color(png::ColorType::Indexed);
        mask.set_compression(png::Compression::Fast);
        mask.set_palette((0..=u8::MAX).flat_map(voc_colour).collect::<Vec<_>>());
        let mut mask = mask.write_header()?;
        mask.write_image_data(&self.mask)?;
        mask.finish()?;
        write_bytes(&dir.join(format!("SegmentationClass/{id}.png")), png)?;

        let mut xml = format!("<annotation>\n  <filename>{id}.jpg</filename>\n");
        xml += &format!("  <size><width>{width}</width><height>{height}</height></size>\n");
        for (kind, bounds) in &self.boxes {
            let [xmin, ymin, xmax, ymax] = bounds.map(|pixel| pixel + 1);
            xml += &format!("  <object>\n    <name>{}</name>\n    <bndbox>", CLASSES[*kind].0);
            xml += &format!(
                "<xmin>{xmin}</xmin><ymin>{ymin}</ymin><xmax>{xmax}</xmax><ymax>{ymax}</ymax>"
            );
            xml += "</bndbox>\n  </object>\n";
        }
        write_bytes(&dir.join(format!("Annotations/{id}.xml")), xml + "</annotation>\n")
    }
}

fn mix(from: Colour, to: Colour, amount: f32) -> Colour {
    [0, 1, 2].map(|channel| from[channel] + (to[channel] - from[channel]) * amount)
}
