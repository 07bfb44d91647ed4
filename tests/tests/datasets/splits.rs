//! Training and evaluation never share an image, unless the user named the split.

use detprep::fault::FaultKind::*;
use detprep::{Dataset, Loader, LoaderOptions, OpenOptions, Preset, Purpose};

use crate::kit::*;

fn in_folders(train: &str, val: &str) -> Tree {
    Tree::new().rows(&format!("images/{train}"), &format!("labels/{train}"), &["a", "b"]).rows(
        &format!("images/{val}"),
        &format!("labels/{val}"),
        &["c"],
    )
}

fn flat_voc() -> Tree {
    Tree::new().xmls("JPEGImages", "Annotations", &["a", "b", "c"])
}

fn flat_yolo() -> Tree {
    Tree::new().rows("images", "labels", &["a", "b", "c"])
}

const YAML: &str = "train: images/train\nval: images/val\nnames: [cat]";

#[test]
fn a_declared_training_split_that_is_not_there_stops() {
    let tree = in_folders("trian", "val").file("data.yaml", YAML);
    tree.stops(Layout, &["data.yaml", "images/train", "--split"]);
    assert_eq!(tree.eval().account().0, "c");

    let tree = flat_yolo().file("train.txt", "").file("val.txt", "images/c.jpg");
    tree.stops(Layout, &["train.txt", "no images"]);
    tree.file("data.yaml", "train: train.txt\nval: val.txt\nnames: [cat]")
        .stops(Layout, &["train.txt"]);
}

#[test]
fn a_declared_validation_split_is_not_replaced_by_the_test_split() {
    let tree = in_folders("train", "test").file("data.yaml", format!("{YAML}\ntest: images/test"));
    assert_eq!(tree.members().len(), 2);
    tree.eval().stops(Layout, &["images/val", "--split from train, test"]);
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_listed_stops_its_own_split() {
    let tree = in_folders("train", "val");
    std::fs::create_dir_all(tree.path(&format!("labels/train{}", "/x".repeat(70)))).unwrap();
    tree.stops(TooLarge, &["labels/train/x", "64 levels"]);
    assert_eq!(tree.eval().account(), taken("c", &[]));
}

#[test]
fn a_coco_split_never_takes_the_images_of_another() {
    let files = ["annotations/instances_train2017.json", "annotations/instances_val2017.json"];
    let tree = || Tree::new().files(&files, json_of("a.jpg"));
    tree().images(&["val2017/a.jpg"]).stops(MissingImage, &["train2017.json", "--images"]);
    tree().images(&["train2017/a.jpg"]).eval().stops(MissingImage, &["val2017.json", "--images"]);
}

#[test]
fn the_only_split_serves_the_other_purpose_only_by_name() {
    let tree = Tree::new().rows("test/images", "test/labels", &["a"]);
    tree.asks(&["no split for training", "--split from test"]);
    assert!(tree.check().faults.is_empty());
    let tree = tree.at("test");
    assert_eq!((tree.members().len(), tree.at("").split("test").members().len()), (1, 1));

    let file = "annotations/instances_train2017.json";
    let tree = Tree::new().images(&["train2017/a.jpg"]).file(file, json_of("a.jpg")).eval();
    tree.asks(&["no split for evaluation", "train2017"]);
    assert_eq!(tree.at(file).at("train2017").members(), ["train2017/a.jpg"]);
}

#[test]
fn splits_go_by_many_names() {
    for (train, val) in [
        ("TrainSet", "ValSet"),
        ("trainset", "testset"),
        ("training_data", "Validation"),
        ("pets-train", "pets-dev"),
        ("train2017", "minival2017"),
    ] {
        assert_eq!(in_folders(train, val).division(), ["a b", "c"], "{train}");
    }
    let yaml = "train: images/x\nvalidation: images/y\nnames: [cat]";
    assert_eq!(in_folders("x", "y").file("data.yaml", yaml).division(), ["a b", "c"]);
    assert_eq!(in_folders("train_station", "beach").open().split, "all");
}

#[test]
fn lists_may_lie_anywhere() {
    for lists in [
        ["train_ids.txt", "val_ids.txt"],
        ["splits/train.txt", "splits/val.txt"],
        ["train.csv", "test.csv"],
    ] {
        for tree in [
            flat_voc(),
            flat_yolo(),
            Tree::coco(json_of_all(&["a.jpg", "b.jpg", "c.jpg"]))
                .images(&["images/b.jpg", "images/c.jpg"]),
        ] {
            let tree = tree.file(lists[0], "a\nb").file(lists[1], "c");
            std::fs::create_dir_all(tree.path("ImageSets/Main")).unwrap();
            assert_eq!(tree.division(), ["a b", "c"], "{lists:?}");
        }
    }
}

#[test]
fn a_list_may_have_a_title() {
    for title in ["# training", "Training images:", "filename", "image_id,label"] {
        let tree =
            flat_yolo().file("train.txt", format!("{title}\nimages/a.jpg\nb")).file("val.txt", "c");
        assert_eq!(tree.division(), ["a b", "c"], "{title}");
    }
    let tree = flat_yolo().file("train.txt", "Exported on Monday\na\nb").file("val.txt", "c");
    assert_eq!(tree.account(), taken("a b", &["train.txt"]));
}

#[test]
fn evaluation_takes_test_where_training_takes_trainval() {
    let lists = [("trainval", "a\nb"), ("val", "b"), ("test", "c")];
    let tree = lists.iter().fold(flat_voc(), |tree, (name, ids)| {
        tree.file(&format!("ImageSets/Main/{name}.txt"), ids)
    });
    assert_eq!(tree.division(), ["a b", "c"]);
}

#[test]
fn evaluation_leaves_out_what_training_has() {
    let tree = flat_voc().file("train.txt", "a\nb").file("val.txt", "b\nc").eval();
    assert_eq!(tree.account(), taken("c", &["JPEGImages/b.jpg"]));
    assert_eq!(tree.split("val").account(), taken("b c", &[]));

    let same = flat_yolo().file("data.yaml", "train: images\nval: images\nnames: [cat]").eval();
    same.refusal(&["training has every image", "--split val"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_the_same_image() {
    let tree =
        in_folders("train", "val").files(&["labels/val/d.txt", "labels/val/e.txt"], "").eval();
    std::os::unix::fs::symlink("../train/a.jpg", tree.path("images/val/d.jpg")).unwrap();
    std::fs::hard_link(tree.path("images/train/b.jpg"), tree.path("images/val/e.jpg")).unwrap();
    assert_eq!(tree.account(), taken("c", &["images/val/d.jpg", "images/val/e.jpg"]));
}

#[test]
fn what_lies_beside_the_splits_is_named_and_unused() {
    let tree = in_folders("train", "val").images(&["images/d.jpg"]);
    assert_eq!(tree.account(), taken("a b", &["images/d.jpg"]));
    assert_eq!(tree.eval().account(), taken("c", &["images/d.jpg"]));

    let originals = in_folders("train", "val").rows(".", ".", &["a", "c"]);
    assert_eq!(originals.account(), taken("a b", &["a.jpg", "c.jpg"]));
    let backup = in_folders("train", "val").rows("old/images/train", "old/labels/train", &["c"]);
    assert_eq!(backup.account(), taken("a b", &["old/images/train/c.jpg"]));
    let extra = in_folders("train", "val").rows("images/extra", "labels/extra", &["d"]);
    assert_eq!(extra.account(), taken("a b", &["images/extra/d.jpg"]));
    assert_eq!(extra.split("train+extra").account(), taken("a b d", &[]));
}

#[test]
fn a_dataset_with_no_splits_joins_training_only() {
    let tree = Tree::new().xmls("x/train", "x/train", &["a"]).xmls("x/val", "x/val", &["b"]);
    let tree = tree.images(&["y/c.jpg"]).file("y/c.xml", xml_of("emu")).at("x+y");
    let train = tree.open();
    assert_eq!(tree.account(), taken("a c", &[]));
    let tree = tree.eval();
    assert_eq!(tree.account(), taken("b", &["y"]));
    assert_eq!(tree.try_open().unwrap().classes, train.classes);
}

#[test]
fn a_roidb_serves_one_purpose_unless_its_split_was_named() {
    let load = |dataset: &Dataset, roidb, train| {
        let options = LoaderOptions { train, ..LoaderOptions::default() };
        let loader =
            Loader::new(dataset.roidb(roidb).unwrap().clone(), &Preset::default(), &options);
        loader.map(drop).map_err(|error| error.to_string())
    };
    let open = |tree: &Tree, split: Option<&str>| {
        let options = OpenOptions { split: split.map(String::from), ..OpenOptions::default() };
        Dataset::open(&[tree.start()], &options).unwrap()
    };
    let tree = flat_voc();
    for first in [true, false] {
        let dataset = open(&tree, None);
        assert_eq!([first; 2].map(|train| load(&dataset, Purpose::Train, train)), [Ok(()), Ok(())]);
        assert_mentions(
            &load(&dataset, Purpose::Eval, !first).unwrap_err(),
            &["random_split", "split=\"all\""],
        );
    }
    let named = open(&tree, Some("all"));
    assert_eq!([true, false].map(|train| load(&named, Purpose::Train, train)), [Ok(()), Ok(())]);
    let divided = in_folders("train", "val");
    assert_mentions(
        &load(&open(&divided, None), Purpose::Train, false).unwrap_err(),
        &["opened for training"],
    );
}

#[test]
fn joined_splits_have_each_image_once() {
    let tree = flat_voc().file("train.txt", "a\nb").file("trainval.txt", "a\nb\nc");
    assert_eq!(tree.split("train+trainval").account(), taken("a b c", &[]));
    let tree =
        Tree::new().images(&["images/a.jpg", "images/b.jpg"]).file("train.json", json_of("a.jpg"));
    let tree = tree.file("trainval.json", json_of_all(&["a.jpg", "b.jpg"]));
    assert_eq!(tree.split("train+trainval").account(), taken("a b", &[]));
}

#[test]
fn a_fault_in_one_split_does_not_stop_another() {
    let tree = in_folders("train", "val").file("labels/train/a.txt", "0 1 2");
    tree.stops(Malformed, &["a.txt"]);
    assert_eq!(tree.eval().account(), taken("c", &[]));

    let tree =
        flat_voc().images(&["JPEGImages/d.jpg"]).file("train.txt", "a\nb\nc").file("test.txt", "d");
    assert_eq!(tree.account(), taken("a b c", &[]));
    let tree = Tree::new()
        .images(&["val/a.jpg"])
        .file("train.json", "{")
        .file("val.json", json_of("a.jpg"));
    assert_eq!(tree.eval().account(), taken("a", &[]));
}
