//! Damaged files give a sound roidb or an error: never a panic or a hang.

use std::fs;

use detprep::image::Decoder;
use detprep::roidb::Roidb;
use image::ImageFormat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::kit::*;

const SPLINTERS: [&[u8]; 20] = [
    b"-",
    b"1e308",
    b"99999999999999999999",
    b"NaN",
    b"null",
    b"\"",
    b"[",
    b"{",
    b"]",
    b",",
    b": ",
    b"<",
    b"&",
    b"\n",
    b"../",
    b"\0\0",
    b"\xff\xff",
    b"\xff\xc0",
    b"\xef\xbb\xbf",
    b"\xe7\x8c\xab",
];

/// `DETPREP_MUTATIONS` asks for a longer search.
fn rounds() -> u64 {
    std::env::var("DETPREP_MUTATIONS").map_or(400, |rounds| rounds.parse().unwrap())
}

fn mutate(mut bytes: Vec<u8>, seed: u64) -> Vec<u8> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut below = |limit: usize| random.random_range(0..limit as u64) as usize;
    for _ in 0..1 + below(3) {
        // Headers are short, and decide the most.
        let reach = [40, 300, usize::MAX][below(3)].min(bytes.len());
        let start = below(reach + 1);
        let end = bytes.len().min(start + [0, 1, 1, 2, 9, 999][below(6)]);
        let patch = match below(4) {
            0 => Vec::new(),
            1 => bytes[start..end].repeat(2),
            2 => SPLINTERS[below(SPLINTERS.len())].into(),
            _ => (start..end).map(|_| below(256) as u8).collect(),
        };
        bytes.splice(start..end, patch);
    }
    bytes
}

/// Opens and decodes the tree with each mutation of `file`. Both outcomes must occur.
fn survives(tree: Tree, file: &str) {
    let tree = tree.with(|options| options.threads = Some(1));
    let (path, mut decoder) = (tree.path(file), Decoder::default());
    let clean = fs::read(&path).unwrap();
    let mut loaded = 0;
    for seed in 0..rounds() {
        // Some file systems wait for the disk when a file is overwritten.
        fs::remove_file(&path).unwrap();
        fs::write(&path, mutate(clean.clone(), seed)).unwrap();
        let Ok(roidb) = Roidb::open(&tree.start(), &tree.options) else { continue };
        for (_, [x1, y1, x2, y2]) in labels(&roidb) {
            assert!(
                0.0 <= x1 && x1 < x2 && x2 <= 80.0 && 0.0 <= y1 && y1 < y2 && y2 <= 40.0,
                "seed {seed}"
            );
        }
        for record in &roidb.records {
            let Ok(pixels) = record.read(&mut decoder) else { continue };
            assert_eq!(
                pixels.bytes.len(),
                record.size.area() as usize * pixels.colours.count(),
                "seed {seed}"
            );
            assert!(
                record.read_mask().ok().is_none_or(|mask| mask.len() as u64 == record.size.area()),
                "seed {seed}"
            );
            loaded += 1;
        }
    }
    assert!(0 < loaded && loaded < rounds(), "{loaded} mutations of {file} loaded");
}

#[test]
fn annotations() {
    let declared = format!("<?xml version='1.0' encoding='latin1'?>{}", xml_of("c&amp;t"));
    survives(Tree::voc(declared), "annotations/a.xml");
    survives(Tree::coco(json_of("a.jpg")), "annotations.json");
    survives(Tree::yolo(format!("0 {YOLO_BOX}\n1 0.1 0.1 0.5 0.1 0.3 0.9\n")), "labels/a.txt");
}

#[test]
fn descriptions_and_lists() {
    let described = || {
        let yaml =
            "path: .\ntrain: [list.txt]\nnc: 2\nnames: &names\n  0: cat\n  1: dog\nalso: *names\n";
        Tree::yolo(format!("0 {YOLO_BOX}"))
            .file("data.yaml", yaml)
            .file("list.txt", "../images/a.jpg\n")
    };
    survives(described(), "data.yaml");
    survives(described(), "list.txt");
    survives(Tree::voc(xml_of("cat")).file("train.txt", "a 1\na.jpg\n"), "train.txt");
}

#[test]
fn images_and_masks() {
    for format in [ImageFormat::Jpeg, ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP] {
        survives(Tree::new().file("a.jpg", picture(SIZE, format)), "a.jpg");
    }
    survives(Tree::new().images(&["a.jpg"]).file("a.png", mask(3)), "a.png");
}
