//! `cargo xtask run`, as a user calls it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use detprep_core::{BBox, Rect, Size};
use detprep_heads::overlap;
use detprep_tests::{can_detect, can_emulate};
use image::imageops;
use xtask::device::{Board, Photo};

/// Where yuface puts the astronaut's face at a side of 120 pixels, scaled to the photo's 512.
const FACE: BBox = BBox::new(179.2, 64.0, 260.3, 162.1);

fn run(folder: &Path, arguments: &[&str]) -> Output {
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.current_dir(folder).arg("run").args(arguments).output().unwrap()
}

fn assert_finds_the_face(output: &Output) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let [[x1, y1, x2, y2, _]]: [[f32; 5]; 1] =
        serde_json::from_value(report["boxes"].clone()).unwrap();
    assert!(overlap(BBox::new(x1, y1, x2, y2), FACE) > 0.75, "{report}");
    assert_eq!(report["matches_host"], true);
    let instructions = |stage: &str| report["instructions"][stage].as_u64().unwrap();
    assert!(instructions("prepare") > 100_000 && instructions("detect") > 1_000_000, "{report}");
}

#[test]
fn the_default_photo_gets_its_face_outlined() {
    if !(can_emulate(Board::M4) && can_detect()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    assert_finds_the_face(&run(folder.path(), &["--json", "--out", "boxes.png"]));
    let drawn = Photo::read(&folder.path().join("boxes.png")).unwrap();
    assert_eq!(drawn.size(), Size::new(512, 512));
    let is_green = |&x: &u32| drawn.0.get_pixel(x, 110).0 == [0, 255, 0];
    let edges: Vec<_> = (0..512).filter(is_green).collect();
    assert!(matches!(edges[..], [170..190, _, _, 250..275]), "{edges:?}");
}

#[test]
fn a_tall_photo_stored_on_its_side_gives_boxes_in_its_upright_pixels() {
    if !(can_emulate(Board::M55) && can_detect()) {
        return;
    }
    let tall = Rect { x: 0, y: 0, size: Size::new(301, 499) };
    let upright = Photo::sample("skimage/data/astronaut.png").unwrap().crop(tall);
    let folder = tempfile::tempdir().unwrap();
    let mut encoder = jpeg_encoder::Encoder::new_file(folder.path().join("tall.jpg"), 90).unwrap();
    // One entry: orientation 6, which asks for a quarter turn clockwise.
    let exif = b"Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    encoder.add_app_segment(1, exif.to_vec()).unwrap();
    encoder
        .encode(&imageops::rotate270(&upright.0), 499, 301, jpeg_encoder::ColorType::Rgb)
        .unwrap();

    let arguments = ["tall.jpg", "--board", "m55", "--format", "yuyv", "--json"];
    assert_finds_the_face(&run(folder.path(), &arguments));
}

#[test]
fn a_bad_photo_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.jpg"), "no image").unwrap();
    for name in ["notes.jpg", "missing.png"] {
        let output = run(folder.path(), &[name]);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(name));
    }
}
