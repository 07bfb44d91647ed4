//! LabelMe: a JSON file for each image, which may hold the image too.

use std::path::Path;

use base64::Engine;
use detprep_core::{Rect, Size};
use jiter::{Jiter, JiterResult};
use rayon::prelude::*;

use super::pairs::{Labels, Pairs, entry_for};
use super::reading::{Entry, Reading, Recorded};
use super::shapes::{self, Drawn, Shape};
use super::{Format, Names, Request};
use crate::dataset::detail::Wanted;
use crate::dataset::outline::Runs;
use crate::dataset::roidb::Task;
use crate::dataset::syntax::json::{Json, fields, numbers};
use crate::dataset::syntax::scalar::Scalar;
use crate::dataset::syntax::text;
use crate::dataset::tree::{FileId, Named, Site, around, split_extension};
use crate::fault::{Fault, FaultKind, Problem, SourceId, quoted};
use crate::file::{Blob, limits};
use crate::image::{Decoder, Header, Levels};

pub static FORMAT: Format = Format {
    name: "labelme",
    files: "LabelMe's JSON",
    task: Task::Detection,
    gives_way: true,
    holds_image: |file| image_data(file).is_ok_and(|text| !text.is_empty()),
    find,
    reach: |_| Ok(None),
    read,
};

/// The files that look like LabelMe's, and those beside them that are named like an image, which
/// may be damaged.
fn find(site: &Site) -> Vec<FileId> {
    let files = &site.files;
    let is_own = |&file: &FileId| {
        let head = text::head(&files.path(file), 4096);
        ["\"shapes\"", "\"imagePath\"", "\"imageData\""].iter().any(|key| head.contains(key))
    };
    let all = files
        .files_with("json")
        .filter(|&file| site.may_be_label(file) && !matches!(site.named, Named::File(_)));
    let all: Vec<_> = all.collect();
    let folders = all.chunk_by(|&a, &b| files.folder_of(a) == files.folder_of(b));
    let candidates = folders.filter(|folder| folder.iter().take(16).any(is_own)).flatten().copied();
    candidates
        .filter(|file| files.images_named_like(*file).next().is_some() || is_own(file))
        .collect()
}

fn read(site: &Site, found: &[FileId], request: Request) -> Result<Reading, Fault> {
    let files: Vec<_> =
        found.par_iter().map(|&file| File::read(entry_for(site, file), request.wanted)).collect();
    let (mut names, mut by_name, mut extensions, mut others) =
        (Names::default(), Vec::new(), Vec::new(), Vec::new());
    for (File { mut entry, names: own, image_path, holds_image, header }, &file) in
        files.into_iter().zip(found)
    {
        names.absorb(&own.all, std::slice::from_mut(&mut entry));
        let has_namesake = site.files.images_named_like(file).next().is_some();
        let stated =
            || site.files.file_at(&around(&entry.annotation).join(image_path.replace('\\', "/")));
        match (!has_namesake).then(stated).flatten().filter(|&image| site.files.is_image(image)) {
            Some(image) => entry.set_image(site, image),
            None if holds_image && !has_namesake => {
                (entry.image, entry.blob) =
                    (Some(entry.annotation.to_path_buf()), Blob::inside(embedded));
                entry.header = header;
                entry.id = SourceId::Text(site.files.stem(file).into());
            }
            None => {
                by_name.push(entry);
                extensions.push(split_extension(&image_path).1.to_owned());
                continue;
            }
        }
        others.push(entry);
    }
    let mut pairs = Pairs::new(site, Labels::Required, by_name, &extensions);
    for entry in others {
        pairs.of_image.extend(entry.image_file.map(|image| (image, pairs.entries.len())));
        pairs.entries.push(entry);
    }
    names.declare(site, pairs.divide("Main", request), request)
}

/// What one file says.
struct File {
    entry: Entry,
    names: Names,
    image_path: Box<str>,
    holds_image: bool,
    /// That of the image that it holds, if that is a JPEG.
    header: Option<Header>,
}

#[derive(Default)]
struct StatedShape {
    label: Scalar,
    kind: Scalar,
    group: Scalar,
    points: Vec<f64>,
    /// A PNG in Base64.
    mask: Scalar,
}

impl File {
    fn read(entry: Entry, wanted: Wanted) -> Self {
        let mut file = Self {
            entry,
            names: Names::default(),
            image_path: "".into(),
            holds_image: false,
            header: None,
        };
        if let Err(fault) = file.fill(wanted) {
            file.entry.faults.push(fault);
        }
        file
    }

    fn fill(&mut self, wanted: Wanted) -> Result<(), Fault> {
        let (path, mut stated) = (self.entry.annotation.clone(), None);
        let [mut width, mut height] = [None; 2];
        Json::open(&path, limits::LABELME_BYTES)?.object(|key, json| match key {
            "shapes" => {
                let all: &mut Vec<_> = stated.insert(Vec::new());
                json.list(StatedShape::read, |shape| {
                    all.push(shape);
                    Ok(())
                })
            }
            "imagePath" => json
                .parse(Scalar::read)
                .map(|path| self.image_path = path.text().unwrap_or_default()),
            "imageWidth" => json.parse(Scalar::read).map(|value| width = value.number()),
            "imageHeight" => json.parse(Scalar::read).map(|value| height = value.number()),
            "imageData" => json.parse(Scalar::read).map(|data| {
                let text = data.text().unwrap_or_default();
                (self.holds_image, self.header) = (!text.is_empty(), jpeg_header(&text));
            }),
            _ => json.skip(),
        })?;
        let stated = stated.ok_or_else(|| {
            self.entry.fault(FaultKind::Malformed, "it is not LabelMe's: it has no \"shapes\"")
        })?;
        self.entry.recorded = Recorded::new(width, height);
        let size = self.entry.recorded.size().filter(|_| wanted.has_outlines());
        let drawn = stated.into_iter().map(|shape| shape.drawn(&mut self.names, size));
        shapes::add(&mut self.entry, drawn, wanted);
        Ok(())
    }
}

impl StatedShape {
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

/// The Base64 of the image that the file at `path` holds.
fn image_data(path: &Path) -> Result<Box<str>, Fault> {
    let mut data = Scalar::Null;
    Json::open(path, limits::LABELME_BYTES)?.object(|key, json| match key {
        "imageData" => json.parse(Scalar::read).map(|value| data = value),
        _ => json.skip(),
    })?;
    Ok(data.text().unwrap_or_default())
}

fn embedded(path: &Path) -> Result<Vec<u8>, Fault> {
    from_base64(letters(&image_data(path)?)).map_err(|message| {
        Fault::new(FaultKind::BadImage, path, format!("its imageData is not Base64: {message}"))
    })
}

/// A JPEG's header, from the start of its Base64 alone. Other formats may have their orientation
/// after their pixels, so they, and any fault, are left to the reading of the whole image.
fn jpeg_header(text: &str) -> Option<Header> {
    const SIGNATURE: &str = "/9j/";
    let within = |count| {
        let start = Blob::memory(from_base64(letters(text).take(count)).ok()?);
        Header::of_blob(&start, Path::new("")).ok()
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
