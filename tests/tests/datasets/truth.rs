//! Random datasets whose truth is known, some with one mishap. Each opens as the truth, or gives
//! an error or a mend that names the mishap.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use detprep::dataset::{OpenOptions, Purpose};
use detprep::roidb::Roidb;
use image::ImageFormat;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::kit::*;

const SPLITS: [[&str; 2]; 6] = [
    ["train", "val"],
    ["Train", "Valid"],
    ["training", "validation"],
    ["train2017", "val2017"],
    ["TrainSet", "TestSet"],
    ["pets_train", "pets_val"],
];
const WRAPPERS: [&str; 4] = ["", "pets/", "archive/v1/pets/", "a/b/c/d/e/"];
const DEPTHS: [&str; 5] = ["", "day1/", "day2/", "site/cam 1/2024/", "12:30/"];
const STEMS: [&[u8]; 12] = [
    b"0001",
    b"0002",
    b"Cat",
    b"img (2)",
    b"a,b",
    b"x.v2",
    b"c++",
    b"license_plate",
    "caf\u{e9}".as_bytes(),
    "\u{732b}".as_bytes(),
    b"\xea\xee\xf2",
    b"\xef\xe5\xf1",
];
const LABELME: &str = r#"{"shapes": [{"label": "ant", "points": [[1, 1], [9, 1], [9, 9]]}]}"#;
const CLASSES: [&str; 3] = ["ant", "Bee", "cow"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Voc,
    Yolo,
    Coco,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    KindFirst,
    SplitFirst,
    Beside,
    Listed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    ImageDeleted,
    LabelsMisnamed,
    Leftover,
    InBothSplits,
    SplitDeleted,
    /// Another format labels a photo that has the dataset's own labels too.
    StrayCopy,
    /// It labels one that has none.
    StrayLabels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Folder,
    Zip,
    Tar,
}

/// One image. Its box starts at a column that no other's does.
struct Sample {
    split: usize,
    /// From the folder of its split's images, with no extension.
    id: Vec<u8>,
    class: usize,
    left: u32,
}

struct Case {
    tree: Tree,
    random: ChaCha8Rng,
    format: Format,
    layout: Layout,
    wrapper: &'static str,
    splits: [&'static str; 2],
    samples: Vec<Sample>,
    storage: Storage,
}

/// The class and left edge of each image's box.
type Truth = BTreeMap<PathBuf, (String, u32)>;

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let format = *[Format::Voc, Format::Yolo, Format::Coco].choose(&mut random).unwrap();
        let layout = *[Layout::KindFirst, Layout::SplitFirst, Layout::Beside, Layout::Listed]
            .choose(&mut random)
            .unwrap();
        // JSON is Unicode.
        let stems = &STEMS[..STEMS.len() - if format == Format::Coco { 2 } else { 0 }];
        let stems: Vec<_> = stems.sample(&mut random, 4).collect();
        let depths: Vec<_> = DEPTHS.sample(&mut random, 2).collect();
        let all: Vec<_> = depths
            .iter()
            .flat_map(|depth| stems.iter().map(|stem| [depth.as_bytes(), stem].concat()))
            .collect();
        let mut samples = Vec::new();
        let mut ids = all.clone();
        for split in 0..2 {
            // Splits with folders of their own may use the same names.
            if layout != Layout::Listed {
                ids.clone_from(&all);
            }
            ids.shuffle(&mut random);
            for id in ids.split_off(ids.len() - random.random_range(2..5)) {
                samples.push(Sample {
                    split,
                    id,
                    class: random.random_range(0..3),
                    left: 2 * samples.len() as u32,
                });
            }
        }
        let (wrapper, splits) =
            (*WRAPPERS.choose(&mut random).unwrap(), *SPLITS.choose(&mut random).unwrap());
        let storage = *[Storage::Folder, Storage::Zip, Storage::Tar].choose(&mut random).unwrap();
        Self { tree: Tree::new(), random, format, layout, wrapper, splits, samples, storage }
    }

    fn folder(&self, kind: &str, split: usize) -> String {
        let split = self.splits[split];
        match self.layout {
            Layout::KindFirst => format!("{kind}/{split}/"),
            Layout::SplitFirst => format!("{split}/{kind}/"),
            Layout::Beside => format!("{split}/"),
            Layout::Listed => format!("{kind}/"),
        }
    }

    fn path(&self, parts: &[&[u8]]) -> PathBuf {
        self.tree.path(self.wrapper).join(OsStr::from_bytes(&parts.concat()))
    }

    fn image(&self, sample: &Sample) -> PathBuf {
        self.path(&[self.folder("images", sample.split).as_bytes(), &sample.id, b".jpg"])
    }

    /// Writes the dataset, and gives each sample's label file.
    fn write(&mut self, is_also_in_val: bool) -> Vec<PathBuf> {
        let jpeg = picture(SIZE, ImageFormat::Jpeg);
        let mut label_files = Vec::new();
        for sample in &self.samples {
            write(&self.image(sample), &jpeg);
            let (Sample { class, left, .. }, kind) =
                (sample, if self.format == Format::Voc { "xml" } else { "txt" });
            let id = match (str::from_utf8(&sample.id), self.random.random_range(0..3)) {
                (Ok(id), 0) => id.replace('\u{e9}', "e\u{301}").replace("Cat", "CAT").into(),
                _ => sample.id.clone(),
            };
            let ending =
                [format!(".{kind}"), format!(".{}", kind.to_uppercase()), format!(".jpg.{kind}")];
            let path = self.path(&[
                self.folder("labels", sample.split).as_bytes(),
                &id,
                ending.choose(&mut self.random.clone()).unwrap().as_bytes(),
            ]);
            match self.format {
                Format::Voc => write(
                    &path,
                    annotation(&object(
                        CLASSES[*class],
                        &format!("{} 1 {} 20", left + 1, left + 20),
                    )),
                ),
                Format::Yolo => {
                    write(&path, format!("{class} {} 0.25 0.25 0.5", f64::from(left + 10) / 80.0))
                }
                Format::Coco => {}
            }
            label_files.push(path);
        }
        let (start, lists) = (
            self.random.random_range(0..3),
            *["ImageSets/Main/", "splits/", ""].choose(&mut self.random).unwrap(),
        );
        for (split, name) in self.splits.iter().enumerate() {
            let is_member = |&(at, sample): &(usize, &Sample)| {
                sample.split == split || is_also_in_val && at == 0
            };
            let members: Vec<_> = self
                .samples
                .iter()
                .enumerate()
                .filter(is_member)
                .map(|(_, sample)| sample)
                .collect();
            let folder = self.folder("images", split);
            let start =
                ["".into(), folder.clone(), format!("/home/me/pets/{folder}")][start].clone();
            let written = |sample: &Sample| [start.as_bytes(), &sample.id, b".jpg"].concat();
            if self.format == Format::Coco {
                let image = |own: &&Sample| json!({"id": own.left, "file_name": String::from_utf8(written(own)).unwrap(), "width": SIZE.0, "height": SIZE.1});
                let annotation = |own: &&Sample| json!({"image_id": own.left, "category_id": own.class + 5, "bbox": [own.left, 0, 20, 20]});
                let json = json!({
                    "images": members.iter().map(image).collect::<Vec<_>>(),
                    "annotations": members.iter().map(annotation).collect::<Vec<_>>(),
                    "categories": (5..).zip(CLASSES).map(|(id, name)| json!({"id": id, "name": name})).collect::<Vec<_>>(),
                });
                write(
                    &self.path(&[format!("annotations/instances_{name}.json").as_bytes()]),
                    json.to_string(),
                );
            } else if self.layout == Layout::Listed {
                let lines: Vec<_> = members.iter().map(|sample| written(sample)).collect();
                write(&self.path(&[format!("{lists}{name}.txt").as_bytes()]), lines.join(&b'\n'));
            }
        }
        if self.format == Format::Yolo && self.layout != Layout::Listed && self.random.random() {
            let [train, val] = [0, 1].map(|split| self.folder("images", split));
            write(
                &self.path(&[b"data.yaml"]),
                format!("train: {train}\nval: {val}\nnames: {CLASSES:?}"),
            );
        } else if self.format == Format::Yolo {
            write(&self.path(&[b"classes.txt"]), CLASSES.join("\n"));
        }
        label_files
    }

    fn truth(&self, split: usize) -> Truth {
        let own = self.samples.iter().filter(|sample| sample.split == split);
        own.map(|sample| (self.image(sample), (CLASSES[sample.class].into(), sample.left)))
            .collect()
    }

    /// The path to open: the folder, or an archive of it in the folder `beside`.
    fn pack(&self, beside: &Tree) -> PathBuf {
        let (root, archive) =
            (self.tree.path(""), beside.path(&format!("pets.{:?}", self.storage)));
        let mut files = vec![root.clone()];
        while let Some(at) = files.iter().position(|path| path.is_dir()) {
            let folder = fs::read_dir(files.swap_remove(at)).unwrap();
            files.extend(folder.map(|entry| entry.unwrap().path()));
        }
        let names: Option<Vec<_>> =
            files.iter().map(|file| file.strip_prefix(&root).unwrap().to_str()).collect();
        write(&archive, "");
        match (self.storage, names) {
            (Storage::Tar, _) => tar::Builder::new(fs::File::create(&archive).unwrap())
                .append_dir_all(".", &root)
                .unwrap(),
            (Storage::Zip, Some(names)) => {
                let mut zip = zip::ZipWriter::new(fs::File::create(&archive).unwrap());
                for name in names {
                    zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
                    zip.write_all(&fs::read(root.join(name)).unwrap()).unwrap();
                }
                zip.finish().unwrap();
            }
            _ => return root,
        }
        archive
    }

    /// The images with a box, and all that was said, or the error.
    fn open(&self, path: &Path, purpose: Purpose) -> Result<(Truth, String), String> {
        let options = OpenOptions { purpose, threads: Some(1), ..OpenOptions::default() };
        let roidb = Roidb::open(path, &options).map_err(|error| error.to_string())?;
        let boxes = roidb
            .records
            .iter()
            .flat_map(|record| record.objects.iter().map(move |object| (record, object)));
        let found: Vec<_> = boxes
            .map(|(record, own)| {
                (
                    self.tree.path("").join(record.path.strip_prefix(path).unwrap()),
                    (roidb.classes[own.class as usize].clone(), own.bbox.x1.round() as u32),
                )
            })
            .collect();
        let truth: Truth = found.iter().cloned().collect();
        assert_eq!(truth.len(), found.len(), "an image is there twice");
        Ok((truth, roidb.mended.iter().map(|fault| format!("{fault}\n")).collect()))
    }
}

/// A start of the stem of `sample` that any spelling of its label file keeps.
fn mark(sample: &Sample) -> String {
    let stem = String::from_utf8_lossy(&sample.id).rsplit('/').next().unwrap().to_lowercase();
    stem.chars().take(3).collect()
}

fn try_case(seed: u64) {
    use Mishap::*;
    let mut case = Case::new(seed);
    let mishap = [
        ImageDeleted,
        LabelsMisnamed,
        Leftover,
        InBothSplits,
        SplitDeleted,
        StrayCopy,
        StrayLabels,
    ]
    .get(case.random.random_range(0..10))
    .copied();
    let is_listed = case.layout == Layout::Listed;
    let mishap = mishap.filter(|mishap| match mishap {
        LabelsMisnamed => case.format != Format::Coco,
        InBothSplits => is_listed,
        SplitDeleted => !is_listed,
        _ => true,
    });
    let label_files = case.write(mishap == Some(InBothSplits));
    let victim = if mishap == Some(InBothSplits) {
        0
    } else {
        case.random.random_range(0..case.samples.len())
    };
    let (sample, mut truths) = (&case.samples[victim], [case.truth(0), case.truth(1)]);
    let image = case.image(sample);
    // The purposes that must hear of it, and a word that names it.
    let (told, word) = match mishap {
        None => (vec![], String::new()),
        Some(ImageDeleted) => {
            fs::remove_file(&image).unwrap();
            truths[sample.split].remove(&image);
            (vec![sample.split], mark(sample))
        }
        Some(LabelsMisnamed) => {
            let file = &label_files[victim];
            fs::rename(
                file,
                file.with_file_name("misnamed").with_extension(file.extension().unwrap()),
            )
            .unwrap();
            truths[sample.split].remove(&image);
            (
                vec![sample.split],
                if is_listed && case.format == Format::Voc {
                    mark(sample)
                } else {
                    "misnamed".into()
                },
            )
        }
        Some(Leftover) => {
            let folder = if case.layout == Layout::KindFirst || is_listed { "images/" } else { "" };
            fs::copy(&image, case.path(&[folder.as_bytes(), b"leftover.jpg"])).unwrap();
            (vec![0, 1], "leftover.jpg".into())
        }
        Some(InBothSplits) => (vec![1], mark(sample)),
        Some(SplitDeleted) => {
            fs::remove_dir_all(case.path(&[case.folder("images", sample.split).as_bytes()]))
                .unwrap();
            truths[sample.split].clear();
            (vec![sample.split], case.splits[sample.split].to_lowercase())
        }
        Some(StrayCopy) => {
            write(&image.with_extension("json"), LABELME);
            (vec![0, 1], ".json".into())
        }
        Some(StrayLabels) => {
            fs::copy(&image, image.with_file_name("stray.jpg")).unwrap();
            write(&image.with_file_name("stray.json"), LABELME);
            (vec![0, 1], "stray.json".into())
        }
    };
    let beside = Tree::new();
    let path = case.pack(&beside);
    for (split, purpose) in [Purpose::Train, Purpose::Eval].into_iter().enumerate() {
        let context = format!(
            "seed {seed}, {:?}, {:?}, {:?}, {mishap:?}, {purpose}",
            case.format, case.layout, case.storage
        );
        let names_it = |text: &str| {
            assert!(!word.is_empty());
            // With all of a split gone, the message may say only what it was for.
            let is_for_purpose =
                mishap == Some(SplitDeleted) && text.contains(&format!("no split for {purpose}"));
            is_for_purpose
                || text.to_lowercase().contains(&word)
                || word.contains('\u{fffd}') && text.contains('%')
        };
        match case.open(&path, purpose) {
            Ok((found, said)) => {
                assert_ne!(mishap, Some(StrayLabels), "{context}");
                assert!(
                    !truths[split].is_empty() && found == truths[split],
                    "{context}: {found:#?}\n{said}"
                );
                assert!(!told.contains(&split) || names_it(&said), "{context}: {said}");
                assert!(mishap.is_some() || said.is_empty(), "{context}: {said}");
            }
            Err(error) => assert!(
                told.contains(&split)
                    && !matches!(mishap, Some(Leftover | StrayCopy))
                    && names_it(&error),
                "{context}: {error}"
            ),
        }
    }
}

/// `DETPREP_CASES` asks for a longer search.
#[test]
fn every_dataset_gives_its_truth_or_names_its_mishap() {
    (0..std::env::var("DETPREP_CASES").map_or(1500, |cases| cases.parse().unwrap()))
        .for_each(try_case);
}

/// Whatever the folders of the classes are called, no labelled photo is left out in silence.
#[test]
fn folders_of_classes_give_every_photo_or_stop() {
    let names = ["bus", "car", "train", "truck", "test", "valid"];
    for seed in 0..200 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (is_voc, has_one_name, [images, labels]) = (
            random.random(),
            random.random(),
            *[["{}", "{}"], ["images/{}", "labels/{}"], ["{}/images", "{}/labels"]]
                .choose(&mut random)
                .unwrap(),
        );
        let tree = names.sample(&mut random, 3).fold(
            Tree::new().file("classes.txt", "cat"),
            |tree, class| {
                let ([images, labels], stems) = (
                    [images, labels].map(|own| own.replace("{}", class)),
                    [if has_one_name { "1" } else { class }],
                );
                if is_voc {
                    tree.xmls(&images, &labels, &stems)
                } else {
                    tree.rows(&images, &labels, &stems)
                }
            },
        );
        let roles = ["train", "test", "valid"]
            .iter()
            .filter(|role| tree.path(&images.replace("{}", role)).exists())
            .count();
        match tree.try_open() {
            Ok(roidb) if roles > 1 => assert!(
                roidb.records.len() == 1 && (roles == 3 || !roidb.mended.is_empty()),
                "seed {seed}"
            ),
            Ok(roidb) => assert_eq!(roidb.records.len(), 3, "seed {seed}: {:?}", roidb.mended),
            Err(error) => assert!(error.is_usage() && roles > 0, "seed {seed}: {error}"),
        }
    }
}
