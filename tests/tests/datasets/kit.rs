//! Makes datasets, and opens them.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use detprep::Preset;
use detprep::check::{Report, check};
use detprep::dataset::{OpenOptions, Purpose};
use detprep::fault::{DatasetError, Fault, FaultKind};
use detprep::roidb::Roidb;
use image::{ImageFormat, Rgb, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::front_ends;

/// The size of the usual image.
pub const SIZE: (u32, u32) = (80, 40);
/// The usual box in each notation, and as it must come out.
pub const VOC_BOX: &str = "11 6 30 25";
pub const COCO_BOX: [u32; 4] = [10, 5, 20, 20];
pub const YOLO_BOX: &str = "0.25 0.375 0.25 0.5";
pub const BOX: [f32; 4] = [10.0, 5.0, 30.0, 25.0];

/// A dataset in a temporary folder, and how to open it.
pub struct Tree {
    folder: TempDir,
    start: String,
    pub options: OpenOptions,
}

impl Tree {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { folder, start: String::new(), options: OpenOptions::default() }
    }

    /// One image, with this XML.
    pub fn voc(xml: impl AsRef<[u8]>) -> Self {
        Self::new().images(&["images/a.jpg"]).file("annotations/a.xml", xml)
    }

    /// One image, with this JSON.
    pub fn coco(json: impl AsRef<[u8]>) -> Self {
        Self::new().images(&["images/a.jpg"]).file("annotations.json", json)
    }

    /// One image, with these rows of cats and dogs.
    pub fn yolo(rows: impl AsRef<[u8]>) -> Self {
        Self::new()
            .images(&["images/a.jpg"])
            .file("labels/a.txt", rows)
            .file("classes.txt", "cat\ndog\n")
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join("data").join(relative)
    }

    pub fn file(self, relative: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn files(self, paths: &[&str], content: impl AsRef<[u8]>) -> Self {
        paths.iter().fold(self, |tree, path| tree.file(path, &content))
    }

    pub fn images(self, paths: &[&str]) -> Self {
        self.files(paths, picture(SIZE, ImageFormat::Jpeg))
    }

    /// Opens this path in the tree, in place of its root.
    pub fn at(self, start: &str) -> Self {
        Self { start: start.into(), ..self }
    }

    pub fn with(mut self, change: impl FnOnce(&mut OpenOptions)) -> Self {
        change(&mut self.options);
        self
    }

    pub fn split(self, split: &str) -> Self {
        self.with(|options| options.split = Some(split.into()))
    }

    pub fn eval(self) -> Self {
        self.with(|options| options.purpose = Purpose::Eval)
    }

    pub fn train(self) -> Self {
        self.with(|options| options.purpose = Purpose::Train)
    }

    /// For each of `stems`, an image in `images` and the usual YOLO row in `labels`.
    pub fn rows(self, images: &str, labels: &str, stems: &[&str]) -> Self {
        self.labelled(images, labels, stems, "txt", &format!("0 {YOLO_BOX}"))
    }

    /// The same with the XML of a cat.
    pub fn xmls(self, images: &str, labels: &str, stems: &[&str]) -> Self {
        self.labelled(images, labels, stems, "xml", &xml_of("cat"))
    }

    fn labelled(self, images: &str, labels: &str, stems: &[&str], kind: &str, text: &str) -> Self {
        stems.iter().fold(self, |tree, stem| {
            tree.images(&[&format!("{images}/{stem}.jpg")])
                .file(&format!("{labels}/{stem}.{kind}"), text)
        })
    }

    pub fn classes(self, names: &[&str]) -> Self {
        self.with(|options| options.classes = Some(names.iter().map(|&name| name.into()).collect()))
    }

    pub fn start(&self) -> PathBuf {
        let paths: Vec<_> =
            self.start.split('+').map(|start| self.path(start).into_os_string()).collect();
        paths.join("+".as_ref()).into()
    }

    /// Opens it in Rust, and asserts that Python and the command line come to the same.
    pub fn try_open(&self) -> Result<Roidb, DatasetError> {
        let opened = Roidb::open(&self.start(), &self.options);
        front_ends::assert_agree(&self.start(), &self.options, &opened);
        opened
    }

    pub fn check(&self) -> Report {
        check(&self.start(), &self.options, &Preset::default(), |_, _| ()).unwrap()
    }

    /// Opens a dataset that has nothing to mend.
    #[track_caller]
    pub fn open(&self) -> Roidb {
        self.mends(&[])
    }

    /// Opens a dataset that has faults of exactly these kinds to mend.
    #[track_caller]
    pub fn mends(&self, kinds: &[FaultKind]) -> Roidb {
        let roidb = self.try_open().unwrap_or_else(|error| panic!("{error}"));
        let found: Vec<_> = roidb.mended.iter().map(|fault| fault.kind).collect();
        assert_eq!(found, kinds, "{:#?}", roidb.mended);
        let report = self.check();
        assert!(roidb.mended.iter().all(|fault| report.mended.contains(fault)), "{report}");
        roidb
    }

    /// Asserts that bad data of this kind stops the opening, with all of `words` in the message.
    #[track_caller]
    pub fn stops(&self, kind: FaultKind, words: &[&str]) {
        let error = self.refusal(words);
        let DatasetError::Data(faults) = &error else { panic!("not the data's fault: {error}") };
        assert!(faults.iter().all(|fault| fault.kind == kind), "{faults:#?}");
        let report = self.check();
        // Opening adds advice on the other splits.
        let is_told =
            |own: &Fault| report.faults.iter().any(|told| own.message.starts_with(&told.message));
        assert!(faults.iter().all(is_told), "{report}");
    }

    /// Asserts the same of a fault that shows only in the pixels.
    #[track_caller]
    pub fn stops_decoding(&self, kind: FaultKind, words: &[&str]) {
        self.open();
        let [fault] = &self.check().faults[..] else { panic!("not one fault") };
        assert_eq!(fault.kind, kind);
        assert_mentions(&fault.to_string(), words);
    }

    /// Asserts that the options do not settle what to open, with all of `words` in the message.
    #[track_caller]
    pub fn asks(&self, words: &[&str]) {
        let error = self.refusal(words);
        assert!(error.is_usage(), "{error}");
    }

    #[track_caller]
    pub fn refusal(&self, words: &[&str]) -> DatasetError {
        let error = self.try_open().expect_err("it must not open");
        assert_mentions(&error.to_string(), words);
        error
    }

    /// The images that open with nothing to mend, from the tree's root.
    #[track_caller]
    pub fn members(&self) -> Vec<String> {
        self.open().records.iter().map(|record| self.relative(&record.path)).collect()
    }

    /// The stems of the images that open, and the files that are named as mended.
    #[track_caller]
    pub fn account(&self) -> (String, Vec<String>) {
        let roidb = self.try_open().unwrap_or_else(|error| panic!("{error}"));
        let stems =
            roidb.records.iter().map(|record| record.path.file_stem().unwrap().to_string_lossy());
        let mended = roidb.mended.iter().map(|fault| self.relative(&fault.file));
        (stems.collect::<Vec<_>>().join(" "), mended.collect())
    }

    /// The stems of training and of evaluation, where there is nothing to mend.
    #[track_caller]
    pub fn division(self) -> [String; 2] {
        let tree = self.train();
        let (train, eval) = (tree.account(), tree.eval().account());
        assert_eq!((&train.1, &eval.1), (&vec![], &vec![]));
        [train.0, eval.0]
    }

    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(self.path("")).unwrap_or(path).display().to_string()
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "not all of {words:?} are in: {text}");
}

/// Every object's class name and corners.
pub fn labels(roidb: &Roidb) -> Vec<(&str, [f32; 4])> {
    let objects = roidb.records.iter().flat_map(|record| &record.objects);
    objects
        .map(|object| {
            let bbox = object.bbox;
            (roidb.classes[object.class as usize].as_str(), [bbox.x1, bbox.y1, bbox.x2, bbox.y2])
        })
        .collect()
}

pub fn encode(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

pub fn picture((width, height): (u32, u32), format: ImageFormat) -> Vec<u8> {
    let colour = |x, y| Rgb([x * 3, y * 5, x * y].map(|level: u32| level as u8));
    encode(&RgbImage::from_fn(width, height, colour), format)
}

/// A PNG of these stored bytes.
pub fn png((width, height): (u32, u32), colour: png::ColorType, bits: u8, bytes: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    encoder.set_depth(png::BitDepth::from_u8(bits).unwrap());
    if colour == png::ColorType::Indexed {
        encoder.set_palette(vec![77; 3 << bits]);
    }
    encoder.write_header().unwrap().write_image_data(bytes).unwrap();
    file
}

/// A mask of the usual size with one value.
pub fn mask(value: u8) -> Vec<u8> {
    png(SIZE, png::ColorType::Indexed, 8, &[value; (SIZE.0 * SIZE.1) as usize])
}

/// The XML of an image of the usual size.
pub fn annotation(content: &str) -> String {
    let (width, height) = SIZE;
    format!(
        "<annotation>\n<size><width>{width}</width><height>{height}</height></size>\n{content}\n</annotation>\n"
    )
}

pub fn bndbox(corners: &str) -> String {
    let tags = ["xmin", "ymin", "xmax", "ymax"].iter().zip(corners.split(' '));
    let corners: String = tags.map(|(tag, value)| format!("<{tag}>{value}</{tag}>")).collect();
    format!("<bndbox>{corners}</bndbox>")
}

pub fn object(name: &str, corners: &str) -> String {
    format!("<object><name>{name}</name>{}</object>", bndbox(corners))
}

/// The XML of the usual box with this name.
pub fn xml_of(name: &str) -> String {
    annotation(&object(name, VOC_BOX))
}

/// The JSON of one image with a cat in the usual box, after `change`.
pub fn json_with(change: impl FnOnce(&mut Value)) -> String {
    let mut json = json!({
        "images": [{"id": 1, "file_name": "a.jpg", "width": SIZE.0, "height": SIZE.1}],
        "annotations": [{"id": 7, "image_id": 1, "category_id": 3, "bbox": COCO_BOX, "iscrowd": 0}],
        "categories": [{"id": 3, "name": "cat"}],
    });
    change(&mut json);
    serde_json::to_string_pretty(&json).unwrap()
}

pub fn json_of(file_name: &str) -> String {
    json_with(|json| json["images"][0]["file_name"] = file_name.into())
}

/// `text` as editors on various systems save it.
pub fn savings(text: &str) -> [Vec<u8>; 6] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

/// The JSON of a cat in each of these images.
pub fn json_of_all(file_names: &[&str]) -> String {
    json_with(|json| {
        let (image, annotation) = (json["images"][0].take(), json["annotations"][0].take());
        (json["images"], json["annotations"]) = (json!([]), json!([]));
        for (id, name) in (1..).zip(file_names) {
            let (mut image, mut annotation) = (image.clone(), annotation.clone());
            (image["id"], image["file_name"], annotation["image_id"]) =
                (id.into(), (*name).into(), id.into());
            json["images"].as_array_mut().unwrap().push(image);
            json["annotations"].as_array_mut().unwrap().push(annotation);
        }
    })
}

/// An outcome of [`Tree::account`].
pub fn taken(stems: &str, mended: &[&str]) -> (String, Vec<String>) {
    (stems.into(), mended.iter().map(|&file| file.into()).collect())
}
