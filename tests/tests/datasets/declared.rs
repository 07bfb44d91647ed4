//! What a dataset declares is used as declared, or stops: paths, classes and their numbers.

use detprep::fault::FaultKind::*;
use detprep::roidb::{BACKGROUND, Roidb, Task};
use detprep::{Loader, LoaderOptions, Preset};
use png::ColorType;
use serde_json::json;

use crate::kit::*;

fn numbers(roidb: &Roidb) -> Vec<u32> {
    roidb.records.iter().flat_map(|record| &record.objects).map(|object| object.class).collect()
}

fn rows_of(classes: &[u32]) -> String {
    classes.iter().map(|class| format!("{class} {YOLO_BOX}\n")).collect()
}

#[test]
fn a_path_out_of_the_dataset_counts_only_in_a_description_that_the_user_names() {
    let tree = || {
        let tree = Tree::new().rows("train/images", "train/labels", &["a"]).rows(
            "images",
            "labels",
            &["x"],
        );
        tree.rows("../holdout/images", "../holdout/labels", &["b"]).rows(
            "../extra/train/images",
            "../extra/train/labels",
            &["a", "c"],
        )
    };
    let holdout = tree()
        .file("data.yaml", "train: train/images\nval: ../holdout/images\nnames: [cat]")
        .eval();
    holdout.stops(Layout, &["../holdout/images", "give this file"]);
    let holdout = holdout.at("data.yaml");
    assert_eq!((holdout.account().0, numbers(&holdout.try_open().unwrap())), ("b".into(), vec![1]));

    let extra = tree();
    let absolute = extra.path("../extra/train/images").canonicalize().unwrap();
    let extra = extra
        .file("data.yaml", format!("train: [train/images, {}]\nnames: [cat]", absolute.display()));
    extra.stops(Layout, &["extra/train/images", "give this file"]);
    let roidb = extra.at("data.yaml").try_open().unwrap();
    assert_eq!((numbers(&roidb), &roidb.records[1].path), (vec![1; 3], &absolute.join("a.jpg")));
}

#[test]
fn a_list_in_a_named_description_may_lead_out_too() {
    let tree = Tree::new()
        .rows("images", "labels", &["a"])
        .images(&["../pool/images/a.jpg"])
        .file("../pool/labels/a.txt", rows_of(&[1]));
    let image = tree.path("../pool/images/a.jpg").canonicalize().unwrap();
    let tree = tree
        .file("list.txt", image.to_str().unwrap())
        .file("data.yaml", "train: list.txt\nnames: [cat, dog]");
    assert_eq!(numbers(&tree.at("data.yaml").try_open().unwrap()), [2]);
}

#[test]
fn a_dataset_moves_as_a_whole() {
    let tree = |yaml: &str| {
        let tree = Tree::new().rows("train/images", "train/labels", &["a"]).rows(
            "val/images",
            "val/labels",
            &["b"],
        );
        tree.file("data.yaml", format!("{yaml}\nnames: [cat]"))
    };
    for moved in [
        "train: /old/pets/train/images\nval: /old/pets/val/images",
        "train: pets-1/train/images\nval: ../val/images",
    ] {
        assert_eq!(tree(moved).division(), ["a", "b"]);
    }
    tree("train: train/images\nval: /gone/holdout/val/images")
        .eval()
        .stops(Layout, &["holdout", "namesake"]);
    tree("train: [train/images, /gone/extra/train/images]").stops(Layout, &["extra", "namesake"]);
}

#[test]
fn a_namesake_never_stands_in_for_a_missing_image() {
    for names in [
        ["/data/day1/1.jpg", "/data/day2/1.jpg"],
        ["/data/day1/2.jpg", "/data/day2/1.jpg"],
        ["day1/2.jpg", "1.jpg"],
    ] {
        let coco = Tree::new()
            .images(&["images/day1/1.jpg", "images/day1/2.jpg"])
            .file("annotations.json", json_of_all(&names));
        let yolo = Tree::new()
            .rows("images/day1", "labels/day1", &["1", "2"])
            .file("train.txt", names.join("\n"));
        [coco, yolo].iter().for_each(|tree| tree.stops(MissingImage, &[names[1]]));
    }
    let orphan = Tree::new()
        .rows("images/day", "labels/day", &["1"])
        .images(&["images/2.jpg"])
        .file("labels/day/2.txt", rows_of(&[0]));
    assert_eq!(numbers(&orphan.mends(&[UnusedLabels])), [1]);
}

#[test]
fn declared_classes_keep_their_numbers() {
    for names in [["Q", "q", "R", "r"], ["seal", "newt", "seal", "toad"]] {
        let yolo = Tree::yolo(rows_of(&[0, 1, 2, 3])).file("classes.txt", names.join("\n"));
        let coco = Tree::coco(json_with(|json| {
            json["categories"] =
                (1..).zip(names).map(|(id, name)| json!({"id": id, "name": name})).collect();
            json["annotations"] = (1..5)
                .map(|id| json!({"image_id": 1, "category_id": id, "bbox": COCO_BOX}))
                .collect();
        }));
        for tree in [yolo, coco] {
            assert_eq!(
                (&tree.open().classes[1..], numbers(&tree.open())),
                (&names.map(String::from)[..], vec![1, 2, 3, 4])
            );
            let twice = tree.at("+").try_open().unwrap();
            assert_eq!(numbers(&twice), [1, 2, 3, 4, 1, 2, 3, 4]);
        }
    }
    let cased = Tree::yolo(rows_of(&[0, 1])).file("classes.txt", "Q\nq");
    assert_eq!(numbers(&cased.classes(&["q", "Q"]).open()), [2, 1]);
    Tree::yolo(rows_of(&[0, 1]))
        .file("classes.txt", "Q\nq")
        .classes(&["Q"])
        .stops(UnknownClass, &["\"q\""]);
}

#[test]
fn a_listed_background_keeps_its_number_under_any_preset() {
    let tree = Tree::yolo(rows_of(&[0, 1, 2])).file("classes.txt", "_background_\ncat\ndog");
    for (preset, first, classes) in
        [("yolo", "_background_", &[0.0, 1.0, 2.0][..]), ("torchvision", BACKGROUND, &[1.0, 2.0])]
    {
        let preset = Preset::named(preset).unwrap();
        let mut loader = Loader::new(
            Roidb::open(&tree.start(), &tree.options).unwrap(),
            &preset,
            &LoaderOptions::default(),
        )
        .unwrap();
        assert_eq!(loader.classes(), [first, "cat", "dog"]);
        let batch = loader.next_epoch().unwrap().next().unwrap().unwrap();
        assert_eq!(batch.boxes(0).iter().map(|row| row[4]).collect::<Vec<_>>(), classes);
        assert_eq!(loader.mended().len(), 3 - classes.len());
    }
}

#[test]
fn a_title_is_no_class() {
    for title in ["# my classes", "Classes:", "classes", "#classes"] {
        let tree = Tree::yolo(rows_of(&[0])).file("classes.txt", format!("{title}\ncat\ndog"));
        assert_eq!(tree.open().classes[1..], ["cat", "dog"], "{title}");
    }
    for name in ["#", "#1", ":", "label", "train"] {
        let tree = Tree::yolo(rows_of(&[0])).file("classes.txt", format!("{name}\ndog"));
        assert_eq!(tree.open().classes[1..], [name, "dog"]);
    }
}

#[test]
fn lists_of_classes_must_agree() {
    let tree = Tree::yolo(rows_of(&[0])).file("labels/classes.txt", "cat");
    assert_eq!(tree.open().classes[1..], ["cat", "dog"]);
    let tree = tree.file("labels/classes.txt", "dog\ncat");
    tree.stops(UnknownClass, &["labels/classes.txt", "--classes"]);
    assert_eq!(labels(&tree.classes(&["dog", "cat"]).open()), [("dog", BOX)]);
}

#[test]
fn a_list_beside_xml_files_numbers_them_as_it_does_the_masks() {
    let tree = Tree::voc(xml_of("ant"))
        .file("masks/a.png", mask(2))
        .file("class_names.txt", "background\nbee\nant");
    assert_eq!(numbers(&tree.open()), [2]);
    let tree = tree.with(|options| options.task = Some(Task::Segmentation));
    assert_eq!(tree.open().classes[2], "ant");
    let tree = Tree::voc(annotation(&(object("ant", VOC_BOX) + &object("cow", VOC_BOX))));
    tree.file("classes.txt", "ant").stops(UnknownClass, &["\"cow\"", "classes.txt", "--classes"]);
}

#[test]
fn joined_coco_datasets_keep_usable_ids() {
    let other = json_with(|json| {
        json["categories"] = json!([{"id": 3, "name": "dog"}, {"id": 9, "name": "emu"}])
    });
    let tree =
        Tree::new().images(&["x/a.jpg", "y/a.jpg"]).file("x/annotations.json", json_of("a.jpg"));
    let roidb = tree.file("y/annotations.json", other).at("x+y").try_open().unwrap();
    assert_eq!(
        json!([roidb.category_ids, [&roidb.records[0].id, &roidb.records[1].id]]),
        json!([[null, 3, 10, 9], [1, 2]])
    );
    assert_eq!(roidb.mended.iter().map(|fault| fault.kind).collect::<Vec<_>>(), [Renumbered; 2]);
}

#[test]
fn each_coco_split_gives_its_own_ids() {
    let swapped = |ids: [u32; 2]| {
        json_with(|json| {
            json["categories"] =
                json!([{"id": ids[0], "name": "cat"}, {"id": ids[1], "name": "dog"}])
        })
    };
    let tree = Tree::new()
        .images(&["train/a.jpg", "val/a.jpg"])
        .file("train.json", swapped([3, 4]))
        .file("val.json", swapped([4, 3]));
    let (train, val) = (tree.open(), tree.eval().open());
    assert_eq!(
        (labels(&train), labels(&val), &train.classes),
        (vec![("cat", BOX)], vec![("dog", BOX)], &val.classes)
    );
    assert_eq!(json!([train.category_ids, val.category_ids]), json!([[null, 3, 4], [null, 4, 3]]));
}

fn masked(folder: &str, mask: Vec<u8>) -> Tree {
    Tree::new().images(&["JPEGImages/a.jpg"]).file(&format!("{folder}/a.png"), mask)
}

fn filled(colour: ColorType, pixel: &[u8]) -> Vec<u8> {
    let mut bytes = pixel.repeat((SIZE.0 * SIZE.1) as usize);
    bytes[..pixel.len()].fill(0);
    png(SIZE, colour, 8, &bytes)
}

fn first_values(tree: &Tree) -> Vec<u8> {
    tree.try_open().unwrap().records[0].read_mask().unwrap()[..2].into()
}

#[test]
fn masks_with_no_names_go_by_number_unless_the_tree_is_vocs() {
    assert_eq!(masked("masks", mask(2)).open().classes, [BACKGROUND, "1", "2"]);
    assert_eq!(masked("SegmentationClass", mask(2)).open().classes[2], "bicycle");
}

#[test]
fn a_label_map_gives_names_and_colours() {
    let map = "# label:color_rgb:parts:actions\nroad:9,8,7::\nbackground:0,0,0::\nsky:1,2,3::\n";
    let tree =
        masked("SegmentationClass", filled(ColorType::Rgb, &[1, 2, 3])).file("labelmap.txt", map);
    assert_eq!(tree.open().classes[1..], ["road", "sky"]);
    assert_eq!(first_values(&tree), [0, 2]);
}

#[test]
fn white_is_class_1_where_masks_have_only_black_and_white() {
    for white in [filled(ColorType::Grayscale, &[255]), filled(ColorType::Rgb, &[255; 3])] {
        let tree = masked("masks", white);
        assert_eq!(
            (tree.mends(&[BinaryMasks]).classes.len(), first_values(&tree)),
            (2, vec![0, 1])
        );
    }
    let mixed = masked("masks", filled(ColorType::Grayscale, &[255]))
        .images(&["JPEGImages/b.jpg"])
        .file("masks/b.png", mask(1));
    assert_eq!(first_values(&mixed), [0, 255]);
}

#[test]
fn a_mask_value_outside_the_list_stops() {
    let tree = masked("masks", mask(3)).file("class_names.txt", "_background_\nroad\nsky");
    tree.stops_decoding(BadMask, &["a.png", "value 3", "3 classes", "--classes"]);
}
