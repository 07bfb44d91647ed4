//! Input past the limits, and input that is out to do harm.

use std::fs::File;

use detprep::fault::FaultKind::*;
use detprep::limits;
use image::ImageFormat;

use crate::kit::*;

#[test]
fn an_image_that_claims_too_many_pixels_is_refused() {
    let mut jpeg = picture(SIZE, ImageFormat::Jpeg);
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..][..4].copy_from_slice(&[0xea, 0x60, 0xea, 0x60]);
    Tree::new().file("a.jpg", jpeg).stops(TooLarge, &["a.jpg", "60000x60000", "268435456"]);
    let strip = png((70_000, 1), png::ColorType::Grayscale, 8, &[0; 70_000]);
    Tree::new().file("a.png", strip).stops(TooLarge, &["a.png", "70000x1"]);
}

#[test]
fn a_file_past_its_limit_is_refused() {
    for (tree, file, limit) in [
        (Tree::voc(""), "annotations/a.xml", limits::LABEL_BYTES),
        (Tree::yolo(""), "labels/a.txt", limits::LABEL_BYTES),
        (Tree::yolo(""), "data.yaml", limits::LABEL_BYTES),
        (Tree::voc(xml_of("cat")), "train.txt", limits::LIST_BYTES),
        (Tree::coco(""), "annotations.json", limits::JSON_BYTES),
    ] {
        // A file of holes takes no room.
        File::create(tree.path(file)).unwrap().set_len(limit + 1).unwrap();
        tree.stops(TooLarge, &[file, "limit"]);
    }
}

#[test]
fn an_endless_entry_is_refused() {
    let name = "a".repeat(limits::JSON_ENTRY_BYTES as usize + (1 << 20));
    let tree = Tree::coco(format!("{{\"images\": [{{\"file_name\": \"{name}"));
    tree.stops(TooLarge, &["annotations.json", "64 MiB"]);
}

#[test]
fn deep_nesting_is_refused() {
    let deep = "[".repeat(100_000);
    Tree::voc("<a>".repeat(100_000)).stops(TooLarge, &["a.xml", "64 levels"]);
    Tree::coco(format!("{{\"images\": [{{\"id\": {deep}")).stops(Malformed, &["recursion limit"]);
    Tree::coco(format!("{{\"info\": {deep}")).stops(Malformed, &["recursion limit"]);
    Tree::yolo("").file("data.yaml", format!("extra: {deep}")).stops(Malformed, &["data.yaml"]);
}

#[test]
fn entities_are_not_expanded() {
    let nest =
        |level: u32| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10));
    let entities: String = (1..30).map(nest).collect();
    let doctype = format!(
        "<!DOCTYPE annotation [<!ENTITY e0 'ha'><!ENTITY names SYSTEM '../names'>{entities}]>"
    );
    for entity in ["&e29;", "&names;"] {
        let tree = Tree::voc(doctype.clone() + &xml_of(entity)).file("names", "cat");
        tree.stops(Malformed, &["a.xml", "entity"]);
    }
    assert_eq!(labels(&Tree::voc(doctype + &xml_of("cat")).open()), [("cat", BOX)]);
}

#[test]
fn aliases_work_within_bounds() {
    let yaml = "pets: &pets [ant, bee]\ntrain: images\nnames: *pets\n";
    let tree =
        Tree::yolo(format!("1 {YOLO_BOX}")).file("classes.txt", "ant").file("data.yaml", yaml);
    assert_eq!(labels(&tree.open()), [("bee", BOX)]);
    let nest =
        |level: u32| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    let bomb: String = (1..30).map(nest).collect();
    tree.file("data.yaml", format!("a0: &a0 [ha]\n{bomb}{yaml}")).stops(Malformed, &["data.yaml"]);
}

#[test]
fn a_huge_class_number_is_refused() {
    let tree = Tree::new().images(&["a.jpg"]).file("a.txt", format!("4000000000 {YOLO_BOX}"));
    tree.stops(UnknownClass, &["a.txt, line 1"]);
    tree.file("data.yaml", "names: {4000000000: cat}").stops(Malformed, &["4000000000"]);
}

#[cfg(unix)]
#[test]
fn names_cannot_steer_a_terminal() {
    let name = "\u{1b}[2J\u{9b}\u{202e}\u{7}x";
    let tree = Tree::new().images(&[&format!("train{name}/{name}.jpg"), "val/a.jpg"]);
    let tree = tree.files(
        &[&format!("train{name}/{name}.xml"), "val/a.xml"],
        annotation(&object(name, "0 0 9 9")),
    );
    let report = tree.check().to_string();
    let tree = tree.classes(&["cat"]);
    let faults = tree.try_open().unwrap_err().to_string();
    let usage = tree.split("dev").try_open().unwrap_err().to_string();
    for text in [report, faults, usage] {
        assert!(text.contains("\\u{1b}[2J"), "{text}");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']), "{text:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_never_waited_for() {
    let tree = Tree::coco(json_of("pipe.jpg"));
    let pipe = tree.path("images/pipe.jpg");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    tree.stops(MissingImage, &["pipe.jpg"]);
    assert_eq!(detprep::image::Decoder::default().read(&pipe).unwrap_err().kind, Unreadable);
}
