//! COCO's JSON.

use detprep::fault::FaultKind::*;
use detprep::roidb::SourceId;
use serde_json::{Value, json};

use crate::kit::*;

fn with_field(field: &str, value: Value) -> Tree {
    Tree::coco(json_with(|json| json["annotations"][0][field] = value))
}

#[test]
fn any_editor_may_save_the_file() {
    let json = json_with(|json| json["categories"][0]["name"] = "Käse".into());
    for json in savings(&json) {
        assert_eq!(labels(&Tree::coco(json).open()), [("Käse", BOX)]);
    }
    Tree::coco(encoding_rs::WINDOWS_1252.encode(&json).0).stops(Malformed, &["line", "UTF-8"]);
}

#[test]
fn optional_fields_may_be_missing_empty_or_null() {
    let crowd = |tree: Tree| tree.open().records[0].objects[0].crowd;
    assert!(!crowd(Tree::coco(json_of("a.jpg").replace("iscrowd", "other"))));
    for value in [json!(null), json!(""), json!(0), json!(false)] {
        assert!(!crowd(with_field("iscrowd", value.clone())));
        assert!(!crowd(with_field("area", value)));
    }
    for value in [json!(1), json!("1"), json!(true)] {
        assert!(crowd(with_field("iscrowd", value)));
    }
}

#[test]
fn numbers_may_be_in_quotes() {
    let tree = with_field("bbox", json!(["10", " 5.0", 20, 2e1]));
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
}

#[test]
fn ids_stay_as_the_file_wrote_them() {
    let text = |id: &str| SourceId::Text(id.into());
    for (own, reference, expected) in [
        (json!(908_400_223_648_i64), json!(908_400_223_648_i64), SourceId::Number(908_400_223_648)),
        (json!(u64::MAX), json!(u64::MAX), text("18446744073709551615")),
        (json!("007"), json!("007"), text("007")),
        (json!("12"), json!(12), text("12")),
        (json!(0), json!(0.0), SourceId::Number(0)),
    ] {
        let json = json_with(|json| {
            (json["images"][0]["id"], json["categories"][0]["id"]) = (own.clone(), own);
            json["annotations"][0]["image_id"] = reference.clone();
            json["annotations"][0]["category_id"] = reference;
        });
        let roidb = Tree::coco(json).open();
        assert_eq!(labels(&roidb), [("cat", BOX)]);
        assert_eq!(roidb.records[0].id, expected);
        assert_eq!(roidb.category_ids, [None, Some(expected)]);
    }
}

#[test]
fn a_file_name_from_elsewhere_finds_its_image() {
    for name in [
        "images/a.jpg",
        "images\\a.jpg",
        "./a.jpg",
        "C:\\me\\a.jpg",
        "/home/me/a.jpg",
        "../../a.jpg",
        "old/A.JPG",
    ] {
        assert_eq!(Tree::coco(json_of(name)).members(), ["images/a.jpg"], "{name}");
    }
}

#[test]
fn nothing_outside_the_dataset_is_read() {
    let tree = Tree::coco("").images(&["../secret.jpg"]);
    let absolute = tree.path("../secret.jpg").canonicalize().unwrap().display().to_string();
    ["../secret.jpg", "../../secret.jpg", &absolute].into_iter().fold(tree, |tree, name| {
        let tree = tree.file("annotations.json", json_of(name));
        tree.stops(MissingImage, &["annotations.json", "secret.jpg"]);
        tree
    });
}

#[test]
fn an_image_of_another_folder_never_stands_in() {
    let tree = |name| {
        Tree::coco(json_of(name)).images(&["images/x/b.jpg", "images/y/b.jpg", "images/y/c.jpg"])
    };
    let unused = ["images/a.jpg", "images/x/b.jpg", "images/y/c.jpg"];
    assert_eq!(tree("y\\b.jpg").account(), taken("b", &unused));
    tree("/home/me/b.jpg").stops(AmbiguousImage, &["x/b.jpg", "y/b.jpg"]);
    tree("x/c.jpg").stops(MissingImage, &["x/c.jpg"]);

    let two_cameras = json_with(|json| {
        json["images"] =
            json!([{"id": 1, "file_name": "/one/a.jpg"}, {"id": 2, "file_name": "/two/a.jpg"}]);
    });
    Tree::coco(two_cameras).stops(AmbiguousImage, &["/one/a.jpg", "/two/a.jpg"]);
}

#[test]
fn broken_references_are_named() {
    with_field("category_id", json!(4))
        .stops(UnknownClass, &["annotation 7 (a.jpg)", "category_id 4"]);
    with_field("bbox", json!(null)).stops(Malformed, &["annotation 7", "no bbox"]);
    with_field("bbox", json!([1, 2, 3])).stops(BadNumber, &["annotation 7", "[1, 2, 3]"]);
    assert_eq!(labels(&with_field("image_id", json!(2)).mends(&[UnusedLabels])), []);

    let tree = Tree::coco(json_with(|json| {
        json["images"] = json!([{"id": 1, "file_name": "a.jpg"}, {"id": 1, "file_name": "b.jpg"}]);
    }));
    tree.images(&["images/b.jpg"]).stops(AmbiguousImage, &["2 images have the id 1"]);
}

#[test]
fn pythons_nan_matters_only_in_a_box() {
    let json = json_with(|json| json["annotations"][0]["area"] = 123.into());
    for word in ["NaN", "Infinity", "-Infinity"] {
        let json = json.replace("123", word).replace("\"cat\"", "\"NaN\"");
        assert_eq!(labels(&Tree::coco(&json).open()), [("NaN", BOX)]);
        Tree::coco(json.replacen("20", word, 1)).stops(BadNumber, &["annotation 7 (a.jpg)"]);
    }
}

#[test]
fn a_damaged_file_stops_even_when_skipping() {
    let json = json_of("a.jpg");
    let stops = |json: &str, words| {
        Tree::coco(json).with(|options| options.skip_bad = true).stops(Malformed, words)
    };
    stops("", &["annotations.json", "ends too soon"]);
    stops(&json[..json.len() - 20], &["ends too soon"]);
    stops("{\n\"images\": [\n  {\"id\": 1 \"file_name\": 2}]}", &["line 3", "column 12"]);
    stops("[]", &["expected object"]);
    stops("{}", &["no \"images\""]);
    stops(&json.repeat(2), &["more after the end"]);
}

#[test]
fn a_long_file_reads_the_same_wherever_it_is_cut_into_pieces() {
    let annotation = r#"{"image_id":1,"category_id":3,"area":-Infinity,"note":"\u732b 猫","bbox":[10,5,2e1,20.0]}"#;
    let annotations = vec![annotation; 3000].join(",\n");
    let rest = json_with(|json| drop(json.as_object_mut().unwrap().remove("annotations")));
    let mut tree = Tree::coco("");
    for shift in 0..annotation.len() + 2 {
        let json = format!("{{{}\"annotations\":[{annotations}],{}", " ".repeat(shift), &rest[1..]);
        tree = tree.file("annotations.json", json);
        let roidb = detprep::roidb::Roidb::open(&tree.start(), &tree.options).unwrap();
        assert_eq!(labels(&roidb), [("cat", BOX); 3000]);
    }
    let broken = format!("{{\"annotations\":[{annotations},\n?");
    tree.file("annotations.json", broken).stops(Malformed, &["line 3001", "column 1"]);
}
