//! Class numbers.

use detprep::fault::FaultKind::*;
use detprep::roidb::{BACKGROUND, SourceId};
use serde_json::json;

use crate::kit::*;

fn named(names: &[&str]) -> Tree {
    Tree::voc(annotation(&names.iter().map(|name| object(name, VOC_BOX)).collect::<String>()))
}

fn numbers(tree: &Tree) -> Vec<u32> {
    tree.open()
        .records
        .iter()
        .flat_map(|record| &record.objects)
        .map(|object| object.class)
        .collect()
}

#[test]
fn vocs_own_names_take_its_numbers_and_others_are_sorted() {
    assert_eq!(numbers(&named(&["tvmonitor", "Person", "aeroplane"])), [20, 15, 1]);
    assert_eq!(
        named(&["person", "RBC", "ant"]).open().classes,
        [BACKGROUND, "ant", "person", "RBC"]
    );
}

#[test]
fn spellings_of_a_name_are_one_class() {
    let tree = named(&["Café", " café ", "Café", "CAFE\u{301}"]);
    assert_eq!(tree.mends(&[LetterCase]).classes, [BACKGROUND, "Café"]);
    let roidb = tree.classes(&["tea", "CAFÉ"]).mends(&[LetterCase]);
    assert!(roidb.records[0].objects.iter().map(|object| object.class).eq([2; 4]));
    assert_eq!(numbers(&named(&["Café", "Cafe\u{301}"])), [1; 2]);
}

#[test]
fn names_that_the_list_lacks_stop_with_their_counts() {
    let tree = named(&["ant", "bee", "Bee", "bee", "cow"]).classes(&[BACKGROUND, "ant"]);
    tree.stops(UnknownClass, &["\"bee\" (3), \"cow\" (1)", "a.xml, object 5"]);
    Tree::coco(json_of("a.jpg")).classes(&["dog"]).stops(UnknownClass, &["\"cat\" (1)"]);
    tree.classes(&["ant", "ant "]).asks(&["repeats \"ant \""]);
}

#[test]
fn coco_goes_by_ascending_id() {
    let categories = json!([
        {"id": "10", "name": "ant"},
        {"id": 3, "name": "cat"},
        {"id": 0, "name": "dog"},
        {"id": 5, "name": "_background_"},
    ]);
    let roidb = Tree::coco(json_with(|json| json["categories"] = categories)).open();
    assert_eq!(roidb.classes, [BACKGROUND, "dog", "cat", "ant"]);
    assert_eq!(json!(roidb.category_ids), json!([5, 0, 3, "10"]));
}

#[test]
fn roboflows_unused_twin_of_a_category_does_not_take_its_id() {
    let categories = json!([{"id": 0, "name": "cat"}, {"id": 3, "name": "cat"}]);
    let roidb = Tree::coco(json_with(|json| json["categories"] = categories)).open();
    assert_eq!(roidb.category_ids, [None, Some(SourceId::Number(3))]);
}

#[test]
fn classes_with_no_name_stay_apart() {
    let categories = json!([{"id": 3, "name": " "}, {"id": 4}]);
    let roidb = Tree::coco(json_with(|json| json["categories"] = categories)).open();
    assert_eq!(roidb.classes, [BACKGROUND, "3", "4"]);
}

#[test]
fn a_box_of_background_is_no_object() {
    assert_eq!(labels(&named(&["_background_", "ant"]).mends(&[BackgroundBox])), [("ant", BOX)]);
}

#[test]
fn every_split_gets_the_same_numbers() {
    let json = |name: &str| json_with(|json| json["categories"][0]["name"] = name.into());
    for (file, train, valid) in [
        ("a.xml", xml_of("bee"), xml_of("ant")),
        ("_annotations.coco.json", json("bee"), json("ant")),
        ("a.txt", format!("1 {YOLO_BOX}"), format!("0 {YOLO_BOX}")),
    ] {
        let tree = Tree::new().images(&["train/a.jpg", "valid/a.jpg"]);
        let tree = tree.file(&format!("train/{file}"), train).file(&format!("valid/{file}"), valid);
        let classes = tree.open().classes;
        assert_eq!((classes.len(), numbers(&tree)), (3, vec![2]), "{file}");
        let tree = tree.at("valid");
        assert_eq!((tree.open().classes, numbers(&tree)), (classes, vec![1]), "{file}");
        let joined = tree.at("").split("val+train").try_open().unwrap();
        let numbers = joined.records.iter().map(|record| record.objects[0].class);
        assert_eq!(numbers.collect::<Vec<_>>(), [1, 2], "{file}");
    }
}

#[test]
fn a_list_names_the_classes_of_a_yolo_dataset_that_has_none() {
    let tree = Tree::new().images(&["a.jpg"]).file("a.txt", format!("1 {YOLO_BOX}"));
    assert_eq!(labels(&tree.classes(&["ant", "bee"]).open()), [("bee", BOX)]);
}

#[test]
fn datasets_join_by_name() {
    let tree = Tree::new()
        .images(&["one/a.jpg", "two/a.jpg", "masks/a.jpg"])
        .file("one/a.xml", xml_of("Emu"))
        .file("two/a.txt", format!("0 {YOLO_BOX}\n1 {YOLO_BOX}"))
        .file("two/classes.txt", "ant\nemu")
        .file("masks/a.png", mask(1))
        .at("one+two");
    let roidb = tree.mends(&[LetterCase]);
    assert_eq!(roidb.classes, [BACKGROUND, "Emu", "ant"]);
    assert_eq!(labels(&roidb), ["Emu", "ant", "Emu"].map(|name| (name, BOX)));
    tree.at("one+masks").asks(&["cannot join"]);
}
