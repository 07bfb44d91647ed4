//! `cargo xtask run`, as a user calls it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use detprep_core::{BBox, Rect, Size};
use detprep_heads::overlap;
use detprep_tests::{can_detect, can_emulate, reference};
use image::imageops;
use xtask::device::{Board, Photo, litert};

/// Where yuface puts the astronaut's face at a side of 120 pixels, scaled to the photo's 512.
const FACE: BBox = BBox::new(179.2, 64.0, 260.3, 162.1);

fn xtask(task: &str, folder: &Path, arguments: &[&str]) -> Output {
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.current_dir(folder).arg(task).args(arguments).output().unwrap()
}

fn run(folder: &Path, arguments: &[&str]) -> Output {
    xtask("run", folder, arguments)
}

fn report(output: &Output) -> serde_json::Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_refused(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(cause), "{message}");
}

fn assert_finds_the_face(output: &Output) {
    let report = report(output);
    let [[x1, y1, x2, y2, _]]: [[f32; 5]; 1] =
        serde_json::from_value(report["boxes"].clone()).unwrap();
    assert!(overlap(BBox::new(x1, y1, x2, y2), FACE) > 0.75, "{report}");
    assert_eq!(report["matches_host"], true);
    let instructions = |stage: &str| report["instructions"][stage].as_u64().unwrap();
    assert!(instructions("prepare") > 100_000 && instructions("detect") > 1_000_000, "{report}");
}

#[test]
fn the_default_photo_gets_its_face_outlined() {
    if !(can_emulate(Board::M4) && can_detect()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    assert_finds_the_face(&run(folder.path(), &["--json", "--out", "boxes.png"]));
    let drawn = Photo::read(&folder.path().join("boxes.png")).unwrap();
    assert_eq!(drawn.size(), Size::new(512, 512));
    let is_green = |&x: &u32| drawn.0.get_pixel(x, 110).0 == [0, 255, 0];
    let edges: Vec<_> = (0..512).filter(is_green).collect();
    assert!(matches!(edges[..], [170..190, _, _, 250..275]), "{edges:?}");
}

#[test]
fn a_tall_photo_stored_on_its_side_gives_boxes_in_its_upright_pixels() {
    if !(can_emulate(Board::M55) && can_detect()) {
        return;
    }
    let tall = Rect { x: 0, y: 0, size: Size::new(301, 499) };
    let upright = Photo::sample("skimage/data/astronaut.png").unwrap().crop(tall);
    let folder = tempfile::tempdir().unwrap();
    let mut encoder = jpeg_encoder::Encoder::new_file(folder.path().join("tall.jpg"), 90).unwrap();
    // One entry: orientation 6, which asks for a quarter turn clockwise.
    let exif = b"Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    encoder.add_app_segment(1, exif.to_vec()).unwrap();
    encoder
        .encode(&imageops::rotate270(&upright.0), 499, 301, jpeg_encoder::ColorType::Rgb)
        .unwrap();

    let arguments = ["tall.jpg", "--board", "m55", "--format", "yuyv", "--json"];
    assert_finds_the_face(&run(folder.path(), &arguments));
}

#[test]
fn a_sensor_on_its_side_finds_the_same_face() {
    if !(can_emulate(Board::M4) && can_detect()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let turned = detprep::Preset::named("yunet").unwrap().with([("turn", 90)]).unwrap();
    fs::write(folder.path().join("turned.toml"), turned.to_toml()).unwrap();
    assert_finds_the_face(&run(
        folder.path(),
        &["--recipe", "turned.toml", "--frame", "240x320", "--json"],
    ));
}

#[test]
fn a_bad_photo_is_an_error_that_names_it() {
    if !can_detect() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.jpg"), "no image").unwrap();
    for name in ["notes.jpg", "missing.png"] {
        assert_refused(&run(folder.path(), &[name]), name);
    }
}

/// Has LiteRT answer the dumped input, and holds the dumped outputs against that.
fn assert_dump_equals_litert(model: &Path, dump: &Path, outputs: usize) {
    litert::models([Path::new("answer"), model, dump, "--input".as_ref(), &dump.join("input.npy")])
        .unwrap();
    for output in 0..outputs {
        let expected = fs::read(dump.join(format!("output-0-{output}.bin"))).unwrap();
        let dumped = fs::read(dump.join(format!("output-{output}.npy"))).unwrap();
        let header = npyz::NpyFile::new(&dumped[..]).unwrap();
        let bytes = header.len() as usize * header.dtype().num_bytes().unwrap();
        assert!(bytes == expected.len() && dumped.ends_with(&expected), "output {output} differs");
    }
}

#[test]
fn litert_turns_the_dumped_input_of_a_float_model_into_the_dumped_outputs() {
    if !(can_emulate(Board::M4) && can_detect()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    litert::models([Path::new("shaped"), folder.path()]).unwrap();
    let model = ["--model", "blazeface_128/model.tflite"];
    assert_refused(&run(folder.path(), &model), "--head none");
    assert_refused(
        &run(folder.path(), &[&model[..], &["--head", "yolo"]].concat()),
        "number of outputs is 4",
    );

    let options = ["--head", "none", "--frame", "200x150", "--dump", "dump", "--json"];
    let report = report(&run(folder.path(), &[&model[..], &options].concat()));
    assert_eq!((&report["boxes"], &report["matches_host"]), (&serde_json::json!([]), &true.into()));
    assert!(report["arena_bytes"].as_u64().unwrap() >= 128 * 128 * 3);
    assert_dump_equals_litert(&folder.path().join(model[1]), &folder.path().join("dump"), 4);
}

#[test]
fn a_model_has_the_default_recipe_of_the_command_line_or_none() {
    if !(can_emulate(Board::M4) && can_detect()) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    litert::models([Path::new("declared"), folder.path()]).unwrap();
    let stock = ["--model", "stock_yolo/model.tflite", "--head", "none"];
    let advice = "--set mean=0 --set deviation=255";
    assert_refused(&run(folder.path(), &stock), advice);
    assert_refused(
        &xtask("flash", folder.path(), &[&stock[..], &["--link-only"]].concat()),
        advice,
    );

    // The frame has a black margin, so the lowest integer of the input is that of black.
    let black = |options: &[&str]| {
        report(&run(folder.path(), &[options, &["--dump", ".", "--json"]].concat()));
        let file = fs::read(folder.path().join("input.npy")).unwrap();
        npyz::NpyFile::new(&file[..]).unwrap().into_vec::<i8>().unwrap().into_iter().min()
    };
    assert_eq!(black(&[&stock[..], &advice.split(' ').collect::<Vec<_>>()].concat()), Some(-14));
    assert_eq!(black(&["--model", "minus_128_to_127/model.tflite", "--head", "none"]), Some(-128));
}

#[test]
fn a_model_of_three_megabytes_finds_the_astronaut_when_emulated_and_is_refused_for_the_real_board()
{
    let Some(path) = reference("data/models/yolov8n_192.tflite") else { return };
    if !(can_emulate(Board::M55) && can_detect()) {
        return;
    }
    let (folder, model) = (tempfile::tempdir().unwrap(), path.to_str().unwrap());
    let options = ["--model", model, "--recipe", "yolo", "--board", "m55", "--dump", ".", "--json"];
    let report = report(&run(folder.path(), &options));
    let [x1, y1, x2, y2, _]: [f32; 5] = serde_json::from_value(report["boxes"][0].clone()).unwrap();
    assert!(
        overlap(BBox::new(x1, y1, x2, y2), BBox::new(20.0, 15.0, 365.0, 512.0)) > 0.8,
        "{report}"
    );
    assert_eq!(report["classes"][0], 0);
    assert_dump_equals_litert(&path, folder.path(), 1);

    let flash = xtask("flash", folder.path(), &["--link-only", "--model", model]);
    assert_refused(&flash, "yolov8n_192.tflite does not fit the STM32H743: it takes 31");
}
