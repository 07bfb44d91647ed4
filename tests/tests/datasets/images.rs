//! Orientation and masks, and images that cannot be used. `test_images.py` compares pixels.

use detprep::fault::FaultKind::*;
use detprep::image::Decoder;
use detprep::roidb::{BACKGROUND, Record};
use image::{ImageFormat, Rgb, RgbImage};
use png::ColorType;

use crate::kit::*;

fn is_in([x1, y1, x2, y2]: [f32; 4], x: u32, y: u32) -> bool {
    (x1..x2).contains(&(x as f32)) && (y1..y2).contains(&(y as f32))
}

/// A JPEG that is white in the usual box, with an orientation tag.
fn tagged(tag: u8) -> Vec<u8> {
    let image =
        RgbImage::from_fn(SIZE.0, SIZE.1, |x, y| Rgb([255 * u8::from(is_in(BOX, x, y)); 3]));
    let jpeg = encode(&image, ImageFormat::Jpeg);
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    [&jpeg[..2], exif, &[tag, 0, 0, 0, 0, 0, 0], &jpeg[2..]].concat()
}

fn white_pixels(record: &Record) -> Vec<bool> {
    record
        .read(&mut Decoder::default())
        .unwrap()
        .bytes
        .chunks(3)
        .map(|pixel| pixel[1] > 127)
        .collect()
}

fn pixels_in(corners: [f32; 4], (width, height): (u32, u32)) -> Vec<bool> {
    (0..width * height).map(|at| is_in(corners, at % width, at / width)).collect()
}

#[test]
fn labels_drawn_on_the_stored_pixels_turn_with_them() {
    let stored: Vec<_> = pixels_in(BOX, SIZE).into_iter().map(u8::from).collect();
    for tag in 5..=8 {
        for tree in [Tree::voc(xml_of("cat")), Tree::coco(json_of("a.jpg"))] {
            let tree = tree.file("images/a.jpg", tagged(tag));
            let roidb = tree.mends(&[RotatedLabels]);
            assert_eq!(pixels_in(labels(&roidb)[0].1, (40, 80)), white_pixels(&roidb.records[0]));
        }
        let tree = Tree::new()
            .file("a.jpg", tagged(tag))
            .file("a.png", png(SIZE, ColorType::Grayscale, 8, &stored));
        let record = &tree.mends(&[RotatedLabels]).records[0];
        let mask: Vec<_> =
            record.read_mask().unwrap().into_iter().map(|class| class == 1).collect();
        assert_eq!(mask, white_pixels(record));
    }
}

#[test]
fn labels_drawn_on_the_upright_image_stay() {
    let upright =
        xml_of("cat").replace("<width>80</width><height>40", "<width>40</width><height>80");
    for (tag, xml) in [(6, upright), (3, xml_of("cat")), (0, xml_of("cat")), (9, xml_of("cat"))] {
        assert_eq!(
            labels(&Tree::voc(xml).file("images/a.jpg", tagged(tag)).open()),
            [("cat", BOX)]
        );
    }
    let roidb = Tree::yolo("0 0.5 0.5 1 1").file("images/a.jpg", tagged(6)).open();
    assert_eq!(labels(&roidb), [("cat", [0.0, 0.0, 40.0, 80.0])]);
}

#[test]
fn content_tells_the_format() {
    for format in [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::WebP] {
        let tree = Tree::voc(xml_of("cat")).file("images/a.jpg", picture(SIZE, format));
        let (record, mut decoder) = (&tree.open().records[0], Decoder::default());
        assert_eq!(record.read(&mut decoder).unwrap().bytes[(2 * 80 + 7) * 3..][..3], [21, 10, 14]);
    }
}

#[test]
fn an_image_that_cannot_be_decoded_stops() {
    let jpeg = picture(SIZE, ImageFormat::Jpeg);
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    let changed = |at: usize, byte| [&jpeg[..at], &[byte], &jpeg[at + 1..]].concat();
    for (content, cause) in [
        (Vec::new(), "empty"),
        (jpeg[..100].to_vec(), "truncated"),
        (b"GIF89a".to_vec(), "not a JPEG"),
        (changed(frame + 1, 0xc9), "arithmetic"),
        (changed(frame + 4, 12), "12-bit"),
    ] {
        Tree::voc(xml_of("cat")).file("images/a.jpg", content).stops(BadImage, &["a.jpg", cause]);
    }
}

#[test]
fn an_image_that_changes_after_opening_is_a_fault() {
    let tree = Tree::voc(xml_of("cat"));
    let (record, mut decoder) = (&tree.open().records[0], Decoder::default());
    let _tree = tree.file("images/a.jpg", picture((40, 80), ImageFormat::Jpeg));
    assert_eq!(record.read(&mut decoder).unwrap_err().kind, SizeMismatch);
    std::fs::remove_file(&record.path).unwrap();
    assert_eq!(record.read(&mut decoder).unwrap_err().kind, Unreadable);
}

fn masked(colour: ColorType, bits: u8, bytes: &[u8]) -> Tree {
    Tree::new()
        .file("images/a.jpg", picture((3, 2), ImageFormat::Jpeg))
        .file("masks/a.png", png((3, 2), colour, bits, bytes))
}

#[test]
fn masks_give_their_stored_values() {
    let colours =
        [[0, 0, 0], [128, 0, 0], [192, 128, 128], [224, 224, 192], [0, 64, 128], [0, 0, 0]];
    let with_alpha = colours.map(|[red, green, blue]| [red, green, blue, 9]);
    let classes = [0, 1, 15, 255, 20, 0];
    let cases: [(_, _, &[u8], _); 9] = [
        (ColorType::Indexed, 1, &[0b1010_0000, 0b0110_0000], [1, 0, 1, 0, 1, 1]),
        (ColorType::Indexed, 2, &[0b0001_1000, 0b1110_0100], [0, 1, 2, 3, 2, 1]),
        (ColorType::Indexed, 4, &[0x0f, 0x90, 0xc1, 0x20], [0, 15, 9, 12, 1, 2]),
        (ColorType::Indexed, 8, &classes, classes),
        (ColorType::Grayscale, 1, &[0b1010_0000, 0b0110_0000], [1, 0, 1, 0, 1, 1]),
        (ColorType::Grayscale, 8, &classes, classes),
        (ColorType::Grayscale, 16, &[0, 0, 0, 1, 0, 15, 0, 255, 0, 20, 0, 0], classes),
        (ColorType::Rgb, 8, colours.as_flattened(), classes),
        (ColorType::Rgba, 8, with_alpha.as_flattened(), classes),
    ];
    for (colour, bits, bytes, expected) in cases {
        let tree = masked(colour, bits, bytes);
        assert_eq!(tree.open().records[0].read_mask().unwrap(), expected, "{colour:?} {bits}");
    }
}

#[test]
fn a_mask_value_that_is_no_class_stops() {
    let mut bytes = [0; 18];
    bytes[4] = 1;
    masked(ColorType::Rgb, 8, &bytes).stops_decoding(BadMask, &["a.png", "[0, 1, 0] at (1, 0)"]);
    masked(ColorType::Grayscale, 16, &bytes[..12])
        .stops_decoding(BadMask, &["a.png", "256 at (2, 0)"]);
}

#[test]
fn a_truncated_image_stops() {
    let jpeg = picture(SIZE, ImageFormat::Jpeg);
    let tree = Tree::voc(xml_of("cat")).file("images/a.jpg", &jpeg[..jpeg.len() - 100]);
    tree.stops_decoding(BadImage, &["a.jpg", "truncated"]);
}

#[test]
fn a_mask_of_another_size_stops() {
    let tree = masked(ColorType::Grayscale, 8, &[0; 6]).images(&["images/a.jpg"]);
    tree.stops(BadMask, &["a.png", "3x2", "80x40"]);
}

#[test]
fn a_list_of_names_is_indexed_by_mask_values() {
    let tree = masked(ColorType::Grayscale, 8, &[0; 6]);
    let tree = tree.file("class_names.txt", "__ignore__\n_background_\nroad\nsky\n");
    assert_eq!(tree.open().classes, [BACKGROUND, "road", "sky"]);
}
