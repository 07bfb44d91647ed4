//! Pascal VOC's XML and id lists.

use detprep::fault::FaultKind::*;
use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1252};

use crate::kit::*;

#[test]
fn coordinates_may_have_decimals_and_spaces() {
    let xml = annotation(&object("cat", "11.5 \t6\n 3e1 +25.25").replace("<xmin>", "<xmin> "));
    assert_eq!(labels(&Tree::voc(xml).open()), [("cat", [10.5, 5.0, 30.0, 25.25])]);
}

#[test]
fn any_editor_may_save_the_file() {
    for xml in savings(&xml_of("Käse 猫")) {
        assert_eq!(labels(&Tree::voc(xml).open()), [("Käse 猫", BOX)]);
    }
}

#[test]
fn a_declared_encoding_counts() {
    for (encoding, name) in [(WINDOWS_1252, "Käse"), (GBK, "猫"), (SHIFT_JIS, "ねこ")] {
        let xml = format!("<?xml version='1.0' encoding='{}'?>{}", encoding.name(), xml_of(name));
        assert_eq!(labels(&Tree::voc(encoding.encode(&xml).0).open()), [(name, BOX)]);
    }
}

#[test]
fn an_undeclared_encoding_matters_only_in_a_name() {
    let xml = annotation(&format!("<path>D:\\R&D\\图片\\a.jpg</path>{}", object("cat", VOC_BOX)));
    assert_eq!(labels(&Tree::voc(GBK.encode(&xml).0).open()), [("cat", BOX)]);
    Tree::voc(GBK.encode(&xml_of("小狗")).0).stops(Malformed, &["a.xml, object 1", "UTF-8"]);
}

#[test]
fn names_may_be_escaped() {
    for name in [
        "salt &amp; pepper",
        "salt &#38; pepper",
        "<![CDATA[salt & pepper]]>",
        "salt <!-- and -->&amp; pepper",
    ] {
        assert_eq!(labels(&Tree::voc(xml_of(name)).open()), [("salt & pepper", BOX)]);
    }
}

#[test]
fn flags_may_be_missing_or_empty() {
    let flags = [
        "",
        "<difficult/><pose/><truncated/>",
        "<difficult>null</difficult>",
        "<difficult>0</difficult>",
        "<difficult> 1 </difficult>",
        "<difficult>True</difficult>",
    ];
    let objects =
        flags.map(|flags| object("cat", VOC_BOX).replace("</name>", &format!("</name>{flags}")));
    let roidb = Tree::voc(annotation(&objects.concat())).open();
    let difficult: Vec<_> =
        roidb.records[0].objects.iter().map(|object| object.difficult).collect();
    assert_eq!(difficult, [false, false, false, false, true, true]);
}

#[test]
fn parts_are_not_objects() {
    let part = format!("<part><name>head</name>{}</part><name>", bndbox("1 1 5 5"));
    let xml = xml_of("person").replacen("<name>", &part, 1);
    assert_eq!(labels(&Tree::voc(xml).open()), [("person", BOX)]);
}

#[test]
fn objects_may_be_gathered_in_an_element() {
    let xml = annotation(&format!("<objects>{}</objects>", object("cat", VOC_BOX)));
    assert_eq!(labels(&Tree::voc(xml).open()), [("cat", BOX)]);
}

#[test]
fn each_of_several_boxes_counts() {
    let xml = xml_of("cat").replace("</object>", &(bndbox("1 1 5 5") + "</object>"));
    let roidb = Tree::voc(xml).mends(&[SeveralBoxes]);
    assert_eq!(labels(&roidb), [("cat", BOX), ("cat", [0.0, 0.0, 5.0, 5.0])]);
}

#[test]
fn a_damaged_file_stops() {
    let xml = xml_of("cat");
    Tree::voc("").stops(Malformed, &["a.xml"]);
    Tree::voc(xml.replace("</annotation>", "")).stops(Malformed, &["a.xml", "ends inside"]);
    Tree::voc(xml.replace("</name>", "</mane>")).stops(Malformed, &["a.xml, line 3", "mane"]);
    Tree::voc(xml.repeat(2)).stops(Malformed, &["a.xml", "one root"]);
    Tree::voc(xml.replace("bndbox", "polygon")).stops(Malformed, &["object 1", "no <bndbox>"]);
    Tree::voc(xml_of(" ")).stops(Malformed, &["object 1", "no <name>"]);
    Tree::voc("<annotations><image/></annotations>").stops(Malformed, &["<annotations>"]);
}

#[test]
fn images_are_paired_by_stem_whatever_the_file_says() {
    let foreign = "<filename>b.jpg</filename><path>C:\\Users\\me\\b.jpg</path>";
    let tree = Tree::voc(annotation(foreign)).images(&["images/b.jpg"]);
    assert_eq!(tree.mends(&[UnlabelledImage]).records[0].path, tree.path("images/a.jpg"));
}

#[test]
fn the_file_name_settles_two_images_of_one_stem() {
    let tree = Tree::voc(annotation("")).images(&["images/a.png"]);
    tree.stops(AmbiguousImage, &["a.xml", "a.jpg", "a.png"]);
    let tree = tree.file("annotations/a.xml", annotation("<filename>a.png</filename>"));
    assert_eq!(tree.mends(&[UnlabelledImage]).records[0].path, tree.path("images/a.png"));
}

#[test]
fn a_missing_image_stops() {
    let tree = Tree::voc(xml_of("cat")).file("annotations/b.xml", xml_of("cat"));
    tree.stops(MissingImage, &["b.xml", "--images"]);
}

fn listed(list: impl AsRef<[u8]>) -> Tree {
    Tree::new()
        .images(&["JPEGImages/007.jpg", "JPEGImages/my photo 1.jpg", "JPEGImages/left out.jpg"])
        .files(
            &["Annotations/007.xml", "Annotations/my photo 1.xml", "Annotations/left out.xml"],
            xml_of("cat"),
        )
        .file("ImageSets/Main/train.txt", list)
}

#[test]
fn id_lists_may_be_untidy() {
    let untidy = [
        "\n  my photo 1  \n\n007\n007\nmy photo 1\n",
        "my photo 1  1\n007 -1\n",
        "my photo 1\t1\n007,1\n",
        "JPEGImages/my photo 1.jpg\nJPEGImages/007.jpg Annotations/007.xml\n",
    ];
    for list in untidy.map(Vec::from).into_iter().chain(savings("my photo 1\n007\n")) {
        assert_eq!(listed(list).account(), taken("my photo 1 007", &["JPEGImages/left out.jpg"]));
    }
}

#[test]
fn an_empty_list_or_an_id_with_no_annotation_stops() {
    listed("").file("ImageSets/Main/val.txt", "007").stops(Layout, &["train has no images"]);
    listed("007\n7\n").stops(MissingImage, &["train.txt, line 2", "\"7\""]);
    listed("007\n7\n").images(&["JPEGImages/7.jpg"]).stops(MissingAnnotation, &["line 2", "\"7\""]);
}

#[test]
fn an_edit_counts_at_once() {
    let tree = Tree::voc(xml_of("cat"));
    assert_eq!(labels(&tree.open()), [("cat", BOX)]);
    assert_eq!(labels(&tree.file("annotations/a.xml", xml_of("dog")).open()), [("dog", BOX)]);
}
