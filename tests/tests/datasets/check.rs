//! The report of `detprep check`.

use detprep::Preset;
use detprep::check::check;
use detprep::fault::FaultKind;
use image::ImageFormat;
use serde_json::json;

use crate::kit::*;

/// `a` and `b` are in train and `c` is in val. `a` and `c` have the same pixels in different files.
fn leaky() -> Tree {
    Tree::new()
        .file("JPEGImages/a.png", picture(SIZE, ImageFormat::Png))
        .images(&["JPEGImages/b.jpg"])
        .file("JPEGImages/c.bmp", picture(SIZE, ImageFormat::Bmp))
        .file(
            "Annotations/a.xml",
            annotation(&(object("ant", VOC_BOX) + &object("bee", "0 1 80 40"))),
        )
        .file("Annotations/b.xml", annotation(""))
        .file("Annotations/c.xml", xml_of("ant"))
        .file("ImageSets/Main/train.txt", "a\nb")
        .file("ImageSets/Main/trainval.txt", "a\nb\nc")
        .file("ImageSets/Main/val.txt", "c")
}

#[test]
fn every_split_is_counted_and_each_fault_told_once() {
    let report = json!(leaky().check());
    assert_eq!(
        report["splits"][0],
        json!({"name": "train", "images": 2, "empty": 1, "boxes": 2, "difficult": 0, "crowd": 0, "polygons": 0, "stops": false})
    );
    assert_eq!(report["classes"][1], json!({"class": 1, "name": "ant", "counts": [1, 2, 1]}));
    assert_eq!(report["mended"].as_array().unwrap().len(), 1);
    assert_eq!(
        (&report["mended"][0]["kind"], &report["mended"][0]["object"]),
        (&json!("clipped_box"), &json!(2))
    );
    assert_eq!(report["faults"], json!([]));
    assert_eq!(leaky().split("val").check().splits.len(), 1);
}

#[test]
fn box_sizes_are_those_after_the_resize() {
    let report = leaky().check();
    let sizes = report.box_sizes.unwrap();
    assert_eq!([sizes.min, sizes.median, sizes.max.round()], [250.0, 250.0, 707.0]);
    assert_eq!(
        sizes.bins.iter().map(|bin| bin.count).collect::<Vec<_>>(),
        [0, 0, 0, 0, 0, 2, 0, 1]
    );
    assert_eq!(report.image_ratios.unwrap().median, 2.0);
}

#[test]
fn identical_images_are_found_within_and_across_splits() {
    let report = leaky().check();
    let [group] = &report.identical[..] else { panic!("{report}") };
    assert!(group.across_splits && group.boxes_differ && report.overlaps.is_empty());
    assert!(group.images[0].file.ends_with("a.png") && group.images[1].file.ends_with("c.bmp"));
    assert!(!leaky().split("trainval").check().identical[0].across_splits);

    let report = leaky().file("ImageSets/Main/val.txt", "b\nc").check();
    let [overlap] = &report.overlaps[..] else { panic!("{report}") };
    assert_eq!((overlap.splits.join(" "), overlap.files.len()), ("train val".into(), 1));
}

#[test]
fn an_image_with_bad_labels_is_decoded_all_the_same() {
    let jpeg = picture(SIZE, ImageFormat::Jpeg);
    let tree = Tree::voc(annotation(&object("cat", "9 9 1 1")))
        .file("images/a.jpg", &jpeg[..jpeg.len() - 100]);
    let text = tree.check().to_string();
    assert_mentions(
        &text,
        &["reversed box (1)", "image cannot be decoded (1)", "2 faults would stop training."],
    );
}

#[test]
fn what_the_loader_refuses_is_a_fault() {
    let kinds = |tree: Tree, preset| {
        let report =
            check(&tree.start(), &tree.options, &Preset::named(preset).unwrap(), |_, _| ());
        report.unwrap().faults.into_iter().map(|fault| fault.kind).collect::<Vec<_>>()
    };
    let strip = || Tree::new().file("a.png", picture((10_000, 1), ImageFormat::Png));
    assert_eq!(kinds(strip(), "faster-rcnn"), []);
    assert_eq!(kinds(strip(), "faster-rcnn-pytorch"), [FaultKind::TooLarge]);
    assert_eq!(kinds(Tree::voc(annotation("")), "faster-rcnn"), [FaultKind::Layout]);
}

#[test]
fn a_sensors_turn_changes_no_box_size() {
    let sizes = |turn| {
        let (tree, preset) = (leaky(), Preset::named("yunet").unwrap().with([("turn", turn)]));
        json!(check(&tree.start(), &tree.options, &preset.unwrap(), |_, _| ()).unwrap().box_sizes)
    };
    assert!(!sizes(0).is_null());
    assert_eq!(sizes(90), sizes(0));
}

#[test]
fn the_verdict_names_the_splits_that_would_stop() {
    let report = leaky().file("ImageSets/Main/test.txt", "d").images(&["JPEGImages/d.jpg"]).check();
    let stops: Vec<_> =
        report.splits.iter().map(|split| (split.name.as_str(), split.stops)).collect();
    assert_eq!(stops, [("test", true), ("train", false), ("trainval", false), ("val", false)]);
    assert!(report.to_string().ends_with("1 fault would stop the split test."), "{report}");
}

#[test]
fn polygon_rows_are_counted() {
    let report = Tree::yolo(format!("0 {YOLO_BOX}\n0 0.1 0.1 0.9 0.1 0.5 0.9")).check();
    assert_eq!((report.splits[0].boxes, report.splits[0].polygons), (2, 1));
}

#[test]
fn a_long_list_is_cut_unless_all_is_asked_for() {
    let report = Tree::voc(annotation(&object("cat", "9 9 1 1").repeat(60))).check();
    assert!(
        format!("{report}").contains("and 10 more") && !format!("{report}").contains("object 60")
    );
    assert!(format!("{report:#}").contains("object 60"));
}
