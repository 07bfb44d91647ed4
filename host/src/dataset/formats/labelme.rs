//! LabelMe: a JSON file for each image, which may hold the image too.

use std::path::Path;

use base64::Engine;
use detprep_core::{Rect, Size};
use jiter::{Jiter, JiterResult};

use super::entry::Recorded;
use super::shapes::{self, Drawn, Shape};
use super::{LabelFile, Names};
use crate::dataset::detail::Wanted;
use crate::dataset::outline::Runs;
use crate::dataset::syntax::json::{Json, fields, numbers};
use crate::dataset::syntax::scalar::Scalar;
use crate::fault::{Fault, FaultKind, Problem, quoted};
use crate::image::{Decoder, Header, Levels};
use crate::store::{Blob, File, limits};

/// Whether the file starts like LabelMe's.
pub fn is_labelme(file: &File) -> bool {
    let head = file.head(4096);
    ["\"shapes\"", "\"imagePath\"", "\"imageData\""].iter().any(|key| head.contains(key))
}

pub(super) fn read(file: &File, wanted: Wanted, labels: &mut LabelFile) -> Result<(), Fault> {
    let LabelFile { entry, names, image_path, holds_image } = labels;
    let (mut stated, [mut width, mut height]) = (None, [None; 2]);
    Json::open(file, limits::LABELME_BYTES)?.object(|key, json| match key {
        "shapes" => {
            let all: &mut Vec<_> = stated.insert(Vec::new());
            json.list(RawShape::read, |shape| {
                all.push(shape);
                Ok(())
            })
        }
        "imagePath" => {
            json.parse(Scalar::read).map(|path| *image_path = path.text().unwrap_or_default())
        }
        "imageWidth" => json.parse(Scalar::read).map(|value| width = value.number()),
        "imageHeight" => json.parse(Scalar::read).map(|value| height = value.number()),
        "imageData" => json.parse(Scalar::read).map(|data| {
            let text = data.text().unwrap_or_default();
            (*holds_image, entry.header) = (!text.is_empty(), jpeg_header(&text));
        }),
        _ => json.skip(),
    })?;
    let stated = stated.ok_or_else(|| {
        file.fault(FaultKind::Malformed, "it is not LabelMe's: it has no \"shapes\"")
    })?;
    entry.recorded = Recorded::new(width, height);
    let size = entry.recorded.size().filter(|_| wanted.has_outlines());
    shapes::add(entry, stated.into_iter().map(|shape| shape.drawn(names, size)), wanted);
    Ok(())
}

#[derive(Default)]
struct RawShape {
    label: Scalar,
    kind: Scalar,
    group: Scalar,
    points: Vec<f64>,
    /// A PNG in Base64.
    mask: Scalar,
}

impl RawShape {
    fn read(json: &mut Jiter) -> JiterResult<Self> {
        let mut shape = Self::default();
        fields(json, |key, json| {
            let field = match key {
                b"label" => &mut shape.label,
                b"shape_type" => &mut shape.kind,
                b"group_id" => &mut shape.group,
                b"mask" => &mut shape.mask,
                b"points" => return numbers(json, &mut shape.points),
                _ => return json.next_skip(),
            };
            Scalar::read(json).map(|value| *field = value)
        })?;
        Ok(shape)
    }

    /// A mask is decoded only given the `size` of its image.
    fn drawn(self, names: &mut Names, size: Option<Size>) -> Result<Drawn, Problem> {
        let label =
            self.label.id().map(|label| label.to_string()).filter(|label| !label.trim().is_empty());
        let label = label.ok_or((FaultKind::Malformed, "it has no label".into()))?;
        if !self.points.iter().all(|value| value.is_finite()) {
            return Err((FaultKind::BadNumber, "its points are not all numbers".into()));
        }
        let kind = self.kind.text().unwrap_or("polygon".into());
        let shape = match (&*kind, &self.points[..]) {
            _ if label == "__ignore__" => {
                return Ok(Drawn::Other("its label is __ignore__".into()));
            }
            ("point" | "points" | "line" | "linestrip", _) => {
                return Ok(Drawn::Other(format!("it is a {kind} of {}", quoted(&label))));
            }
            ("rectangle", [_, _, _, _] | [_, _, _, _, _, _, _, _]) => {
                let [x1, y1, x2, y2] = Shape::rectangle(&self.points).corners;
                Shape { is_box: true, ..Shape::polygon(&[x1, y1, x2, y1, x2, y2, x1, y2])? }
            }
            ("circle", &[x, y, edge_x, edge_y]) => {
                Shape::ellipse([x, y], [libm::hypot(edge_x - x, edge_y - y); 2], 0.0)?
            }
            ("polygon" | "rotation" | "oriented_rectangle", [_, _, ..]) => {
                Shape::polygon(&self.points)?
            }
            // Its points are its first and last pixel.
            ("mask", &[x1, y1, x2, y2]) => {
                let runs =
                    size.map(|size| runs(&self.mask.text().unwrap_or_default(), [x1, y1], size));
                Shape::mask([x1.floor(), y1.floor(), x2.floor() + 1.0, y2.floor() + 1.0], runs)
            }
            _ => {
                return Err((
                    FaultKind::Malformed,
                    format!(
                        "{} with {} points is no shape that is read",
                        quoted(&kind),
                        self.points.len() / 2
                    ),
                ));
            }
        };
        Ok(Drawn::Object(Shape {
            category: names.position(label.trim()),
            group: self.group.id().map(|id| id.to_string()),
            ..shape
        }))
    }
}

fn runs(png: &str, [x, y]: [f64; 2], size: Size) -> Result<Runs, String> {
    let bad = |message| format!("its mask cannot be read: {message}");
    let (blob, mut decoder) =
        (Blob::memory(from_base64(letters(png)).map_err(bad)?), Decoder::new(Levels::Own));
    let pixels = decoder
        .read_mending(&blob, Path::new(""), &mut Vec::new())
        .map_err(|fault| bad(fault.message))?;
    let bitmap: Vec<_> = pixels.bytes.iter().step_by(pixels.colours.count()).copied().collect();
    let is_sane = size.area() <= limits::IMAGE_PIXELS;
    is_sane
        .then(|| {
            Runs::of_bitmap(size, Rect { x: x as u32, y: y as u32, size: pixels.size }, &bitmap)
        })
        .ok_or_else(|| bad(format!("{size} is past the limit")))
}

/// The image that the file holds.
pub fn embedded(file: &File) -> Result<Vec<u8>, Fault> {
    let mut data = Scalar::Null;
    Json::open(file, limits::LABELME_BYTES)?.object(|key, json| match key {
        "imageData" => json.parse(Scalar::read).map(|value| data = value),
        _ => json.skip(),
    })?;
    from_base64(letters(&data.text().unwrap_or_default())).map_err(|message| {
        file.fault(FaultKind::BadImage, format!("its imageData is not Base64: {message}"))
    })
}

/// A JPEG's header, from the start of its Base64 alone. Other formats may have their orientation
/// after their pixels, so they, and any fault, are left to the reading of the whole image.
fn jpeg_header(text: &str) -> Option<Header> {
    const SIGNATURE: &str = "/9j/";
    let within = |count| {
        let start = Blob::memory(from_base64(letters(text).take(count)).ok()?);
        Header::read(&start, Path::new("")).ok()
    };
    // The second has room for the largest EXIF segment.
    text.starts_with(SIGNATURE).then(|| [4 << 10, 128 << 10].into_iter().find_map(within))?
}

fn letters(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|letter| !letter.is_ascii_whitespace())
}

fn from_base64(letters: impl Iterator<Item = u8>) -> Result<Vec<u8>, String> {
    let letters: Vec<_> = letters.collect();
    base64::prelude::BASE64_STANDARD.decode(letters).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A 40×30 JPEG after `comments` of 1000 bytes, in lines of Base64, whose end is not Base64.
    fn damaged_jpeg(comments: usize) -> String {
        let comment = [&[0xff, 0xfe, 3, 0xe6][..], &[0; 996]].concat();
        let frame = [0xff, 0xc0, 0, 7, 8, 0, 30, 0, 40, 0xff, 0xda, 0, 2];
        let file = [&[0xff, 0xd8][..], &comment.repeat(comments), &frame, &[0; 1 << 17]].concat();
        let lines = file.chunks(57).map(|line| base64::prelude::BASE64_STANDARD.encode(line));
        lines.collect::<Vec<_>>().join("\n") + "!"
    }

    #[test]
    fn a_jpegs_header_needs_only_the_start_of_its_base64() {
        let size = |comments| jpeg_header(&damaged_jpeg(comments)).map(Header::upright);
        assert_eq!([0, 70].map(size), [Some(Size::new(40, 30)); 2]);
        assert_eq!(size(100), None);
    }
}
