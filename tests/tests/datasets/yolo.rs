//! YOLO's rows and its YAML.

use detprep::fault::FaultKind::*;
use detprep::roidb::SourceId;

use crate::kit::*;

fn described(yaml: impl AsRef<[u8]>) -> Tree {
    Tree::new()
        .images(&["images/train/a.jpg"])
        .file("labels/train/a.txt", format!("1 {YOLO_BOX}"))
        .file("data.yaml", yaml)
}

#[test]
fn any_editor_may_save_the_files() {
    for rows in savings(&format!("1 {YOLO_BOX}\n\n  0.0\t{YOLO_BOX} \n")) {
        assert_eq!(labels(&Tree::yolo(rows).open()), [("dog", BOX), ("cat", BOX)]);
    }
    let yaml = "train: images/train\nnames:\n  - cat\n  - Käse\n";
    for yaml in savings(yaml) {
        assert_eq!(labels(&described(yaml).open()), [("Käse", BOX)]);
    }
    described(encoding_rs::WINDOWS_1252.encode(yaml).0).stops(Malformed, &["data.yaml", "UTF-8"]);
}

#[test]
fn an_empty_or_missing_label_file_means_no_objects() {
    let roidb = Tree::yolo("").images(&["images/b.jpg"]).open();
    assert_eq!((roidb.records.len(), labels(&roidb)), (2, vec![]));
}

#[test]
fn labels_that_no_image_takes_are_reported() {
    Tree::yolo("").file("labels/b.txt", format!("0 {YOLO_BOX}")).mends(&[UnusedLabels]);
    let tree = Tree::new().images(&["a/a.jpg"]).file("b/a.txt", format!("0 {YOLO_BOX}"));
    tree.file("data.yaml", "train: a\nnames: [cat]").mends(&[UnusedLabels; 2]);
}

#[test]
fn a_polygon_gives_its_bounding_box() {
    let tree = Tree::yolo("0 0.125 0.5 0.25 0.125 0.375 0.25 0.3 0.625");
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
}

#[test]
fn keypoints_are_not_a_polygon() {
    let tree = described("train: images/train\nkpt_shape: [2, 3]\nnames: [cat]");
    let tree = tree.file("labels/train/a.txt", format!("0 {YOLO_BOX} 0.2 0.3 2 0.3 0.3 1"));
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
}

#[test]
fn a_bad_row_stops() {
    Tree::yolo("\n0 20 15 20 20").stops(PixelUnits, &["a.txt, line 2", "[20, 15, 20, 20]"]);
    Tree::yolo("0 0,25 0,375 0,25 0,5").stops(BadNumber, &["line 1", "\"0,25\""]);
    Tree::yolo("0 0.5 0.5 0.1").stops(Malformed, &["line 1", "4 numbers"]);
    Tree::yolo(format!("0 {YOLO_BOX} 17")).stops(Malformed, &["6 numbers"]);
    for class in ["2", "-1", "0.5"] {
        Tree::yolo(format!("{class} {YOLO_BOX}"))
            .stops(UnknownClass, &[&format!("class {class} ")]);
    }
}

#[test]
fn names_keep_their_spelling() {
    let names = ["no", "007", "1.10", "true", "0x1F", "1e3", "null", "2024-01-02"];
    let map: String =
        (0..).zip(names).map(|(number, name)| format!("\n  {number}: {name}")).collect();
    for written in [format!("[{}]", names.join(", ")), map] {
        let roidb = described(format!("train: images/train\nnames: {written}")).open();
        assert_eq!(roidb.classes[1..], names);
    }
}

#[test]
fn a_map_of_names_may_be_in_any_order_and_have_gaps() {
    let roidb = described("train: images/train\nnames: {3: ant, '1': dog, 0: cat}").open();
    assert_eq!(roidb.classes[1..], ["cat", "dog", "2", "ant"]);
    assert_eq!(roidb.category_ids[4], Some(SourceId::Number(3)));
}

#[test]
fn a_damaged_description_stops() {
    described("").stops(Malformed, &["data.yaml", "empty"]);
    Tree::yolo("").file("classes.txt", "\n").stops(Malformed, &["classes.txt", "empty"]);
    described("train: images/train\nnc: '3'\nnames: [a, b]")
        .stops(Malformed, &["nc is 3", "2 names"]);
    described("train: images/train\nnames: [a, b").stops(Malformed, &["data.yaml", "line 2"]);
}

#[test]
fn paths_from_elsewhere_are_found_in_the_dataset() {
    for paths in [
        "train: ../images/train/",
        "train: /content/drive/pets/images/train",
        "train: C:\\pets\\images\\train",
        "path: ../datasets/pets\ntrain: images/train\nval:\ntest: ''",
        "train: [images/train]",
        "",
    ] {
        let tree = described(format!("{paths}\nnames: [cat, dog]"));
        assert_eq!(labels(&tree.open()), [("dog", BOX)], "{paths}");
        assert_eq!(tree.at("data.yaml").members(), ["images/train/a.jpg"], "{paths}");
    }
}

#[test]
fn a_description_that_the_user_gives_may_say_where_the_dataset_is() {
    let tree = described("")
        .file("../configs/pets.yaml", "path: ../data\ntrain: images/train\nnames: [cat, dog]");
    assert_eq!(labels(&tree.at("../configs/pets.yaml").open()), [("dog", BOX)]);
}

#[test]
fn nothing_outside_the_dataset_is_read() {
    let tree =
        Tree::new().images(&["../other/a.jpg"]).file("data.yaml", "train: ../other\nnames: [cat]");
    tree.stops(Layout, &["data.yaml", "../other", "give this file"]);
    let tree =
        tree.file("data.yaml", "train: list.txt\nnames: [cat]").file("list.txt", "../other/a.jpg");
    tree.stops(MissingImage, &["list.txt, line 1"]);
}
