//! Arrangements of folders, and the choice of a split.

use detprep::dataset::Purpose;
use detprep::fault::FaultKind::*;
use detprep::roidb::Task;

use crate::kit::*;

#[test]
fn labels_and_images_may_be_in_any_usual_place() {
    for (image, label) in [
        ("a.jpg", "a"),
        ("a.JPG", "A"),
        ("a.v2.final.jpeg", "a.v2.final"),
        ("a.png", "a.png"),
        ("images/a.jpg", "images/a"),
        ("images/a.jpg", "a"),
        ("a.jpg", "labels/a"),
        ("JPEGImages/a.jpg", "Annotations/a"),
        ("img/a.jpg", "ann/a"),
        ("shots/a.jpg", "my_labels/a"),
        ("images/day/a.jpg", "labels/day/a"),
        ("images/caf\u{e9}.jpg", "labels/cafe\u{301}"),
        ("archive/pets/images/a.jpg", "archive/pets/labels/a"),
        ("images/train/a.jpg", "labels/train/a"),
        ("images/train/a.jpg", "images/train/a"),
        ("images/train/a.jpg", "labels/a"),
        ("train/images/a.jpg", "train/labels/a"),
    ] {
        for (extension, content) in [("xml", xml_of("0")), ("txt", format!("0 {YOLO_BOX}"))] {
            let tree = Tree::new().images(&[image]).file(&format!("{label}.{extension}"), content);
            assert_eq!(labels(&tree.open()), [("0", BOX)], "{image} {label}.{extension}");
        }
    }
}

#[test]
fn clutter_changes_nothing() {
    let clutter = [
        ".DS_Store",
        "._a.jpg",
        "._a.xml",
        "._a.txt",
        "._annotations.json",
        "Thumbs.db",
        "README.txt",
        ".ipynb_checkpoints/a.xml",
    ];
    for (mut tree, labels_in) in [
        (Tree::voc(xml_of("cat")), "annotations"),
        (Tree::coco(json_of("a.jpg")), "."),
        (Tree::yolo(format!("0 {YOLO_BOX}")), "labels"),
    ] {
        for folder in [".", "images", labels_in] {
            tree = clutter
                .iter()
                .fold(tree, |tree, name| tree.file(&format!("{folder}/{name}"), [0, 5, 22, 7]));
            tree = tree.file(&format!("{folder}/classes.txt"), "cat");
        }
        assert_eq!(labels(&tree.open()), [("cat", BOX)]);
    }
}

#[cfg(unix)]
#[test]
fn folders_may_be_links_even_in_a_circle() {
    let tree = Tree::new().images(&["../photos/a.jpg"]).file("annotations/a.xml", xml_of("cat"));
    std::os::unix::fs::symlink("../photos", tree.path("images")).unwrap();
    std::os::unix::fs::symlink(".", tree.path("images/again")).unwrap();
    assert_eq!(tree.members(), ["images/a.jpg"]);
}

#[test]
fn images_elsewhere_are_asked_for() {
    let tree = Tree::new().images(&["../photos/a.jpg"]).file("annotations/a.xml", xml_of("cat"));
    tree.asks(&["annotations", "--images"]);
    let photos = tree.path("../photos");
    assert_eq!(tree.with(|options| options.images = Some(photos)).members(), ["../photos/a.jpg"]);
}

fn devkit() -> Tree {
    let mut tree = Tree::new();
    for year in ["VOCdevkit/VOC2007", "VOCdevkit/VOC2012"] {
        for (id, split) in [("a", "train"), ("b", "val"), ("c", "test")] {
            tree = tree
                .images(&[&format!("{year}/JPEGImages/{id}.jpg")])
                .file(&format!("{year}/Annotations/{id}.xml"), xml_of("cat"))
                .file(&format!("{year}/ImageSets/Main/{split}.txt"), id)
                .file(&format!("{year}/ImageSets/Main/cat_{split}.txt"), format!("{id}  1"));
        }
        tree = tree
            .file(&format!("{year}/ImageSets/Main/trainval.txt"), "a\nb")
            .file(&format!("{year}/ImageSets/Segmentation/train.txt"), "b")
            .file(&format!("{year}/SegmentationClass/b.png"), mask(8))
            .file(&format!("{year}/SegmentationObject/b.png"), mask(1));
    }
    tree
}

#[test]
fn a_devkit_has_a_split_for_each_year() {
    devkit().asks(&["--split", "2007_train, 2007_trainval, 2007_val, 2012_test"]);
    let tree = devkit().split("2007_trainval+2012_test");
    let expected = ["2007/JPEGImages/a", "2007/JPEGImages/b", "2012/JPEGImages/c"];
    assert_eq!(tree.members(), expected.map(|image| format!("VOCdevkit/VOC{image}.jpg")));
    assert_eq!(tree.open().split, "2007_trainval+2012_test");
}

#[test]
fn the_purpose_picks_the_split() {
    for start in ["VOCdevkit/VOC2007", "VOCdevkit/VOC2007/Annotations"] {
        let mut tree = devkit().at(start);
        let lists = tree.path("VOCdevkit/VOC2007/ImageSets/Main");
        for (purpose, split) in [
            (Purpose::Eval, "val"),
            (Purpose::Train, "train"),
            (Purpose::Train, "trainval"),
            (Purpose::Eval, "test"),
        ] {
            tree.options.purpose = purpose;
            assert_eq!(tree.try_open().unwrap().split, split);
            for list in [format!("{split}.txt"), format!("cat_{split}.txt")] {
                std::fs::remove_file(lists.join(list)).ok();
            }
        }
    }
    devkit().at("VOCdevkit/VOC2007").split("dev").asks(&["\"dev\"", "test, train, trainval, val"]);
}

#[test]
fn the_task_picks_boxes_or_masks() {
    let tree = devkit().at("VOCdevkit/VOC2012");
    assert_eq!(tree.open().task, Task::Detection);
    let tree = tree.with(|options| options.task = Some(Task::Segmentation));
    let masks: Vec<_> = tree
        .mends(&[UnlabelledImage; 2])
        .records
        .into_iter()
        .map(|record| record.mask.unwrap().path)
        .collect();
    assert_eq!(masks, [tree.path("VOCdevkit/VOC2012/SegmentationClass/b.png")]);
    Tree::voc(xml_of("cat"))
        .with(|options| options.task = Some(Task::Segmentation))
        .asks(&["needs masks"]);
}

#[test]
fn an_official_coco_tree_offers_the_splits_that_have_images() {
    let annotated = || {
        let kinds = ["instances", "captions", "person_keypoints"];
        let files = kinds.iter().flat_map(|kind| {
            ["train", "val"].map(|split| format!("annotations/{kind}_{split}2017.json"))
        });
        files.fold(Tree::new(), |tree, file| tree.file(&file, json_of("a.jpg")))
    };
    for images in ["", "images/"] {
        let (train, val) = (format!("{images}train2017/a.jpg"), format!("{images}val2017/a.jpg"));
        let tree = annotated().images(&[&val]).eval();
        assert_eq!(tree.members(), [val.as_str()]);
        let tree = tree.images(&[&train]).train();
        assert_eq!(tree.members(), [train]);
        let tree = tree.at("annotations/instances_val2017.json");
        assert_eq!(tree.members(), [val.as_str()]);
        assert_eq!(tree.at("annotations").split("val").members(), [val]);
    }
    let tree = annotated().images(&["val2017/a.jpg"]);
    tree.stops(MissingImage, &["instances_train2017.json", "--images"]);
}

#[test]
fn roboflows_yolo_export_names_splits_that_it_lacks() {
    let tree = Tree::new()
        .images(&["valid/images/a.jpg"])
        .file("valid/labels/a.txt", format!("0 {YOLO_BOX}"))
        .file("data.yaml", "train: ../train/images\nval: ../valid/images\nnc: 1\nnames: ['ant']")
        .eval();
    ["", "data.yaml", "valid", "valid/labels"].into_iter().fold(tree, |tree, start| {
        let tree = tree.at(start);
        assert_eq!(labels(&tree.open()), [("ant", BOX)], "{start}");
        tree
    });
}

#[test]
fn a_description_gives_way_only_to_what_the_user_names() {
    let tree = Tree::new()
        .images(&[
            "train/images/a.jpg",
            "val/images/a.jpg",
            "../photos/val/a.jpg",
            "../photos/train/a.jpg",
        ])
        .files(&["train/labels/a.txt", "val/labels/a.txt"], format!("0 {YOLO_BOX}"))
        .file("data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [ant]")
        .split("val");
    tree.stops(Layout, &["data.yaml", "../valid/images"]);
    let tree = tree.at("val");
    assert_eq!(tree.members(), ["val/images/a.jpg"]);
    let tree = tree.at("");
    let photos = tree.path("../photos");
    let tree = tree.with(|options| options.images = Some(photos));
    assert_eq!(tree.members(), ["../photos/val/a.jpg"]);
    assert_eq!(labels(&tree.open()), [("ant", BOX)]);
}

#[test]
fn frames_of_several_videos_may_share_their_names() {
    let videos = ["a", "a/b", "b", "b/a", "c/a"];
    let tree = videos.iter().fold(Tree::new(), |tree, video| {
        tree.images(&[&format!("images/{video}/1.jpg")])
            .file(&format!("labels/{video}/1.xml"), xml_of(video))
    });
    let roidb = tree.open();
    assert_eq!(labels(&roidb), videos.map(|video| (video, BOX)));
    assert_eq!(tree.members(), videos.map(|video| format!("images/{video}/1.jpg")));
}

#[test]
fn a_splits_labels_go_with_the_images_of_that_split() {
    let tree = Tree::new()
        .images(&["train_images/a.jpg", "val_images/a.jpg"])
        .files(&["train_labels/a.xml", "val_labels/a.xml"], xml_of("cat"));
    assert_eq!(tree.members(), ["train_images/a.jpg"]);
    assert_eq!(tree.at("val_labels").members(), ["val_images/a.jpg"]);
}

#[test]
fn darknet_lists_its_images() {
    let tree = Tree::new()
        .images(&["obj/a.jpg", "obj/b.jpg"])
        .files(&["obj/a.txt", "obj/b.txt"], format!("1 {YOLO_BOX}"))
        .file("obj.names", "ant\nbee\n")
        .file("train.txt", "data/obj/a.jpg\n\ndata/obj/a.jpg\n")
        .file("test.txt", "C:\\darknet\\data\\obj\\b.jpg\n");
    assert_eq!(labels(&tree.open()), [("bee", BOX)]);
    let tree = tree.file(
        "obj.data",
        "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/obj.names",
    );
    assert_eq!(labels(&tree.open()), [("bee", BOX)]);
    assert_eq!(tree.split("val").members(), ["obj/b.jpg"]);
}

#[test]
fn ultralytics_may_list_its_images() {
    let tree = Tree::yolo(format!("1 {YOLO_BOX}"))
        .images(&["images/b.jpg"])
        .file("some.txt", "./images/a.jpg")
        .file("data.yaml", "train: some.txt\nnames: [ant, bee]");
    assert_eq!(tree.account(), taken("a", &["classes.txt", "images/b.jpg"]));
    assert_eq!(labels(&tree.try_open().unwrap()), [("bee", BOX)]);
}

#[test]
fn what_is_ambiguous_is_named_with_what_settles_it() {
    let tree = Tree::yolo(format!("1 {YOLO_BOX}")).file("annotations/a.xml", xml_of("cat"));
    tree.asks(&["voc and yolo", "--format"]);
    let tree = tree.at("annotations");
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
    let tree = tree.at("").with(|options| options.format = Some("yolo".into()));
    assert_eq!(labels(&tree.open()), [("dog", BOX)]);

    let two = Tree::new()
        .images(&["one/a.jpg", "two/a.jpg"])
        .files(&["one/a.xml", "two/a.xml"], xml_of("cat"));
    two.asks(&["several datasets", "one", "two", "+"]);
}

#[test]
fn a_datasets_name_and_neighbours_change_nothing() {
    for name in ["test", "test_run0", "face_masks", "voc-xml", "labels"] {
        for (inside, split) in [("", "all"), ("train/", "train")] {
            let tree = Tree::new()
                .images(&[
                    &format!("{name}/{inside}a.jpg"),
                    "test_run1/a.jpg",
                    "other/a.jpg",
                    "images/a.jpg",
                ])
                .file(&format!("{name}/{inside}a.xml"), xml_of("bee"))
                .files(&["test_run1/a.xml", "other/a.xml"], xml_of("ant"));
            let roidb = tree.at(name).open();
            assert_eq!(roidb.classes[1..], ["bee"], "{name}/{inside}");
            assert!([split, name].contains(&roidb.split.as_str()), "{name}/{inside}");
        }
    }
}

#[test]
fn plain_images_open_with_no_objects() {
    let tree = Tree::new().images(&["a.jpg", "b.jpg", "b.png", "more/c.jpg"]);
    assert_eq!(tree.members(), ["a.jpg", "b.jpg", "b.png", "more/c.jpg"]);
    tree.file("captions.csv", "a.jpg,a cat").mends(&[UnusedLabels]);
    Tree::new().file("notes.md", "").stops(Layout, &["no images"]);
    Tree::new().stops(Unreadable, &["data"]);
}
