//! Every file is used or named, and labels that cannot be right stop.

use detprep::fault::FaultKind::*;
use detprep::{Loader, LoaderOptions, Preset};
use serde_json::json;

use crate::kit::*;

#[cfg(unix)]
#[test]
fn names_need_not_be_utf8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let stems: [&[u8]; 3] = [b"\xea\xee\xf2", b"\xef\xe5\xf1", b"\xeb\xe5\xe2"];
    for (extension, list) in [("txt", false), ("txt", true), ("xml", false), ("xml", true)] {
        let tree = Tree::new().file("images/.keep", "").file("labels/.keep", "");
        for (class, stem) in stems.iter().enumerate() {
            let path = |folder| tree.path(folder).join(OsStr::from_bytes(stem));
            let labels = if extension == "xml" {
                xml_of(&class.to_string())
            } else {
                format!("{class} {YOLO_BOX}")
            };
            std::fs::write(
                path("images").with_extension("jpg"),
                picture(SIZE, image::ImageFormat::Jpeg),
            )
            .unwrap();
            std::fs::write(path("labels").with_extension(extension), labels).unwrap();
        }
        let tree = if list { tree.file("train.txt", stems.join(&b'\n')) } else { tree };
        let roidb = detprep::Roidb::open(&tree.start(), &tree.options).unwrap();
        assert_eq!((roidb.records.len(), &roidb.mended), (3, &vec![]));
        for record in &roidb.records {
            assert_eq!(
                record.path.file_stem().unwrap().as_bytes(),
                stems[record.objects[0].class as usize - 1]
            );
        }
    }
}

#[test]
fn files_pair_alike_with_and_without_a_list() {
    for (image, label) in [
        ("a.jpg", "a.TXT"),
        ("a.jpg", "a.jpg.txt"),
        ("caf\u{e9}.jpg", "cafe\u{301}.txt"),
        ("x/y/z/a.jpg", "x/y/z/a.txt"),
        ("license_plate_1.jpg", "license_plate_1.txt"),
        ("labels.jpg", "labels.txt"),
        ("12:30+1/a:b+c.jpg", "12:30+1/a:b+c.txt"),
    ] {
        let tree = Tree::new()
            .images(&[&format!("images/{image}")])
            .file(&format!("labels/{label}"), format!("0 {YOLO_BOX}"));
        let tree = tree.file("labels/notes.txt", "Check the blurred ones.");
        assert_eq!(labels(&tree.open()), [("0", BOX)], "{label}");
        assert_eq!(
            labels(&tree.file("train.txt", format!("images/{image}")).open()),
            [("0", BOX)],
            "{label}"
        );
    }
}

#[test]
fn two_label_files_for_one_image_must_agree() {
    let tree = Tree::yolo(format!("0 {YOLO_BOX}")).file("images/a.txt", format!("0 {YOLO_BOX}"));
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
    tree.file("images/a.txt", format!("1 {YOLO_BOX}"))
        .stops(AmbiguousImage, &["images/a.txt", "labels/a.txt"]);
    Tree::yolo("").images(&["images/a.png"]).stops(AmbiguousImage, &["a.jpg", "a.png"]);
    let spare = Tree::voc(xml_of("cat")).file("annotations_old/a.xml", xml_of("dog"));
    assert_eq!(labels(&spare.mends(&[UnusedLabels])), [("cat", BOX)]);
}

#[test]
fn labels_in_other_formats_stop() {
    let panoptic = json_with(|json| {
        json["annotations"] = json!([{"image_id": 1, "segments_info": [{"bbox": COCO_BOX}]}])
    });
    for (image, file, content) in [
        (
            "training/image_2/a.png",
            "training/label_2/a.txt",
            "Car 0.00 0 -1.58 10 5 30 25 1.6 1.6 3.6 -0.6 1.7 46.7 -1.5",
        ),
        ("images/a.jpg", "annotations/a.txt", "10,5,20,20,1,4,0,0"),
        (
            "images/a.jpg",
            "labelTxt/a.txt",
            "imagesource:GoogleEarth\ngsd:0.1\n10 5 30 5 30 25 10 25 plane 0",
        ),
        (
            "WIDER_train/images/0--Parade/a.jpg",
            "wider_face_split/wider_face_train_bbx_gt.txt",
            "0--Parade/a.jpg\n1\n10 5 20 20 0 0 0 0 0 0",
        ),
        ("train2017/a.jpg", "annotations/panoptic_train2017.json", &panoptic),
        ("a.jpg", "boxes.tfrecord", "\0"),
    ] {
        let tree = Tree::new().images(&[image]).file(file, content);
        tree.stops(UnknownFormat, &[file, "COCO's JSON", "--format unlabelled"]);
        assert_eq!(
            tree.with(|options| options.format = Some("unlabelled".into()))
                .try_open()
                .unwrap()
                .records
                .len(),
            1
        );
    }
}

#[test]
fn a_training_set_with_no_labels_stops() {
    for tree in [Tree::new().images(&["a.jpg"]), Tree::yolo("")] {
        let load = |train| {
            Loader::new(
                tree.open(),
                &Preset::named("yolo").unwrap(),
                &LoaderOptions { train, ..LoaderOptions::default() },
            )
        };
        assert!(load(false).is_ok());
        assert_mentions(&load(true).err().unwrap().to_string(), &["no image has an object"]);
    }
}

#[test]
fn files_that_may_hold_labels_or_a_split_are_named() {
    let tree = Tree::yolo(format!("0 {YOLO_BOX}")).images(&["runs/detect/train/batch0.jpg"]);
    let tree = tree
        .file("extra/more.csv", "a.jpg,1,1,9,9")
        .file("fold.json", r#"{"fit": ["a.jpg"]}"#)
        .file("docs/todo.txt", "Buy a camera");
    assert_eq!(
        tree.account(),
        taken("a", &["runs/detect/train/batch0.jpg", "fold.json", "extra/more.csv"])
    );
}

#[test]
fn a_score_after_a_box_is_ignored() {
    assert_eq!(
        labels(&Tree::yolo(format!("0 {YOLO_BOX} 0.87")).mends(&[IgnoredScore])),
        [("cat", BOX)]
    );
}

#[test]
fn long_rows_that_are_no_polygons_stop() {
    for (rows, cause) in [
        (format!("0 {YOLO_BOX} 0.87 1"), "track id"),
        (format!("0 {YOLO_BOX} 0.87 12"), "track id"),
        (format!("0 {YOLO_BOX} 0.2 0.3 2 0.3 0.4 1"), "kpt_shape"),
        (format!("0 {YOLO_BOX} 0.2 0.3"), "kpt_shape"),
        (format!("0 {YOLO_BOX} 0.2 0.3 0.3 0.5 0.15 0.45 0.35 0.2"), "kpt_shape"),
        ("0 0.250 0.375 0.250 0.5001 0.700 0.700 0.100 0.100".into(), "run together"),
        (format!("0 {YOLO_BOX}\n0 {YOLO_BOX}1 0.7 0.7 0.1 0.2"), "run together"),
    ] {
        Tree::yolo(rows).stops(Malformed, &["a.txt, line", cause]);
    }
    let triangle = Tree::yolo("0 0.3 0.3 0.4 0.3 0.35 0.4");
    triangle.stops(Malformed, &["task: segment"]);
    assert_eq!(
        labels(&triangle.file("data.yaml", "task: segment\nnames: [cat, dog]").open()).len(),
        1
    );
    let squares = "0 0.3 0.3 0.4 0.3 0.4 0.4 0.3 0.4\n1 0.5 0.4 0.6 0.5 0.5 0.6 0.4 0.5";
    assert_eq!(labels(&Tree::yolo(squares).open()).len(), 2);
}

#[test]
fn a_turned_box_gives_the_box_around_it() {
    let coco = json_with(|json| {
        json["annotations"][0]["bbox"] = json!([5, 10, 30, 10]);
        json["annotations"][0]["attributes"] = json!({"occluded": false, "rotation": 90.0});
    });
    let turn = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>";
    for tree in [
        Tree::coco(coco),
        Tree::voc(annotation(&object("cat", "6 11 35 20").replace("</object>", turn))),
    ] {
        let [(_, corners)] = labels(&tree.mends(&[TurnedBox]))[..] else { panic!("not one box") };
        assert_eq!(corners.map(f32::round), [15.0, 0.0, 25.0, 30.0]);
    }
}

#[test]
fn cocos_other_fields_count() {
    let with = |field: &str, value| json_with(|json| json["annotations"][0][field] = value);
    assert!(Tree::coco(with("ignore", json!(1))).open().records[0].objects[0].crowd);
    let outlined = with("segmentation", json!([[10, 5, 30, 5, 20, 9], [12, 20, 14, 25, 13, 22]]))
        .replace("bbox", "other");
    assert_eq!(labels(&Tree::coco(outlined).open()), [("cat", BOX)]);
    Tree::coco(with("bbox", json!([0.1, 0.2, 0.3, 0.4])))
        .stops(PixelUnits, &["annotations.json", "0 to 1"]);
    let tree = Tree::new()
        .images(&["a.jpg"])
        .file("instances_train.json", json_of("a.jpg").replace("annotations", "labels"));
    tree.stops(Malformed, &["instances_train.json", "no \"annotations\""]);
}

#[test]
fn a_nested_object_is_a_box_and_a_repeated_row_is_one() {
    let nested = xml_of("cat").replace("</object>", &(object("dog", "1 1 5 5") + "</object>"));
    assert_eq!(
        labels(&Tree::voc(nested).mends(&[NestedObject])),
        [("cat", BOX), ("dog", [0.0, 0.0, 5.0, 5.0])]
    );
    assert_eq!(
        labels(&Tree::yolo(format!("0 {YOLO_BOX}\n").repeat(2)).mends(&[RepeatedBox])),
        [("cat", BOX)]
    );
}

#[test]
fn an_id_is_its_image_or_stops() {
    for id in ["#1", "img (2)", "a,b", "img 2"] {
        let tree = || {
            Tree::new()
                .xmls("images", "labels", &["img", "a", "b", "c"])
                .file("train.txt", format!("c\n{id}"))
        };
        assert_eq!(tree().xmls("images", "labels", &[id]).account().0, format!("c {id}"));
        if !id.starts_with('#') {
            tree().stops(MissingImage, &["train.txt, line 2", id]);
        }
    }
    for alone in ["img (2)", "a,b", "a,x"] {
        Tree::new()
            .xmls("images", "labels", &["img", "a", "b"])
            .file("train.txt", alone)
            .stops(MissingImage, &[alone]);
    }
}
