//! Datasets as particular tools and publishers lay them out.

use serde_json::json;

use crate::kit::*;

#[test]
fn label_studio() {
    let notes =
        json!({"categories": [{"id": 0, "name": "cat"}], "info": {"year": 2024, "version": "1.0"}});
    let tree = Tree::yolo(format!("0 {YOLO_BOX}")).file("notes.json", notes.to_string());
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
}

#[test]
fn vott() {
    let tree = || {
        let tree = Tree::new().xmls("JPEGImages", "Annotations", &["a", "b", "c"]);
        let lists = [
            ("cat_train", "a.jpg 1\nb.jpg -1"),
            ("dog_train", "a.jpg -1\nb.jpg 1"),
            ("cat_val", "c.jpg 1"),
            ("dog_val", "c.jpg -1"),
        ];
        lists
            .iter()
            .fold(tree, |tree, (name, ids)| tree.file(&format!("ImageSets/Main/{name}.txt"), ids))
    };
    assert_eq!(tree().division(), ["a b", "c"]);
    assert_eq!(tree().split("cat_train+dog_train").account(), taken("a b", &[]));
}

#[test]
fn lvis() {
    let json = |folders: &[&str]| {
        let urls: Vec<_> = folders
            .iter()
            .map(|path| format!("http://images.cocodataset.org/{path}.jpg"))
            .collect();
        json_of_all(&urls.iter().map(String::as_str).collect::<Vec<_>>())
            .replace("file_name", "coco_url")
    };
    let tree = Tree::new().images(&["train2017/a.jpg", "train2017/b.jpg", "val2017/c.jpg"]);
    let tree = tree
        .file("lvis_v1_train.json", json(&["train2017/a"]))
        .file("lvis_v1_val.json", json(&["train2017/b", "val2017/c"]));
    assert_eq!(tree.division(), ["a", "b c"]);
}

#[test]
fn objects365() {
    let tree =
        Tree::new().images(&["train/patch0/a.jpg", "train/patch16/b.jpg", "val/patch0/c.jpg"]);
    let tree = tree.file(
        "zhiyuan_objv2_train.json",
        json_of_all(&["images/v1/patch0/a.jpg", "images/v2/patch16/b.jpg"]),
    );
    assert_eq!(
        tree.file("zhiyuan_objv2_val.json", json_of("images/v2/patch0/c.jpg")).division(),
        ["a b", "c"]
    );
}

#[test]
fn cocos_test_dev() {
    let json = json_with(|json| drop(json.as_object_mut().unwrap().remove("annotations")));
    let tree = Tree::new()
        .images(&["test2017/a.jpg"])
        .file("annotations/image_info_test-dev2017.json", json)
        .eval();
    assert_eq!(tree.members(), ["test2017/a.jpg"]);
}

#[test]
fn images_elsewhere_may_have_a_folder_for_each_split() {
    let tree = Tree::new().images(&["../photos/train2017/a.jpg", "../photos/val2017/a.jpg"]);
    let tree =
        tree.files(&["instances_train2017.json", "instances_val2017.json"], json_of("a.jpg"));
    let photos = tree.path("../photos");
    let tree = tree.with(|options| options.images = Some(photos));
    assert_eq!(tree.members(), ["../photos/train2017/a.jpg"]);
    assert_eq!(tree.at("instances_val2017.json").members(), ["../photos/val2017/a.jpg"]);
}

#[test]
fn cvats_darknet_export() {
    let tree =
        Tree::new().rows("obj_train_data", "obj_train_data", &["a"]).file("obj.names", "cat");
    let tree = tree.file(
        "obj.data",
        "classes = 1\ntrain = data/train.txt\nnames = data/obj.names\nbackup = backup/",
    );
    assert_eq!(labels(&tree.file("train.txt", "data/obj_train_data/a.jpg").open()), [("cat", BOX)]);
}

#[test]
fn a_colon_or_a_plus_is_part_of_a_name() {
    let tree = Tree::new()
        .images(&["c++/12:30/a:b.jpg"])
        .file("c++/annotations.json", json_of("12:30/a:b.jpg"));
    assert_eq!(tree.members(), ["c++/12:30/a:b.jpg"]);
    let tree = Tree::new()
        .xmls("images", "labels", &["a", "b"])
        .file("ImageSets/Main/day+night.txt", "a")
        .file("ImageSets/Main/day.txt", "b");
    let tree = tree.split("day+night");
    assert_eq!(
        (tree.account().0, tree.split("day+night+day").account().0),
        ("a".into(), "a b".into())
    );
}
