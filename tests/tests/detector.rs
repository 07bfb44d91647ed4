//! The int8 detector against its authors' float one, on photos that calibration has not seen.

use std::fs;
use std::process::Command;

use detprep_core::{BBox, Plan};
use detprep_heads::overlap;
use detprep_tests::{can_detect, reference, skip, tools_are_required};
use xtask::device::application::{Answer, on_host};
use xtask::device::yunet::CALIBRATION_PHOTOS;
use xtask::device::{Format, Photo, QVGA, Setting};
use xtask::setup;

fn sample(name: &str) -> Photo {
    assert!(!CALIBRATION_PHOTOS.contains(&name));
    Photo::sample(name).unwrap()
}

/// What the application makes of each photo, as an RGB565 camera would see it.
fn answers(photos: impl Iterator<Item = Photo>) -> Vec<Answer> {
    let frames: Vec<_> = photos.map(|photo| Some(photo.frame(Format::Rgb565).unwrap())).collect();
    on_host(&Setting::yunet(Format::Rgb565).unwrap(), &frames)
        .unwrap()
        .into_iter()
        .map(Option::unwrap)
        .collect()
}

fn can_run_yuface() -> bool {
    let installed = setup::tools().join("venv/yuface.installed").exists();
    if !installed && !tools_are_required() {
        skip("yuface is missing, and `cargo xtask test` installs it");
        return false;
    }
    can_detect()
}

/// The faces that yuface scores 0.7 or more in each answer's tensor, in the frame's pixels.
fn yuface(answers: &[Answer]) -> Vec<Vec<BBox>> {
    let plan = Plan::new(&detprep::Preset::named("yunet").unwrap().recipe(), QVGA).unwrap();
    let tensors = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &tensors,
        answers
            .iter()
            .flat_map(|answer| bytemuck::cast_slice(&answer.tensor).to_vec())
            .collect::<Vec<_>>(),
    )
    .unwrap();
    let output = Command::new(setup::python("yuface").unwrap())
        .arg(setup::root().join("tests/oracles/yuface_boxes.py"))
        .arg(tensors.path())
        .args([plan.canvas().width.to_string(), plan.canvas().height.to_string()])
        .env("OMP_NUM_THREADS", "1")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let frames: Vec<Vec<[f32; 5]>> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(frames.len(), answers.len());
    let in_frame = |[corners @ .., _]: [f32; 5]| {
        Some(plan.to_source(corners)).filter(|face| face.x1 < face.x2 && face.y1 < face.y2)
    };
    frames.into_iter().map(|faces| faces.into_iter().filter_map(in_frame).collect()).collect()
}

fn assert_finds_what_yuface_finds(answers: &[Answer]) {
    let (mut faces, mut found) = (0, 0);
    for (answer, expected) in answers.iter().zip(yuface(answers)) {
        for wanted in expected {
            faces += 1;
            found +=
                usize::from(answer.detections.iter().any(|face| overlap(face.bbox, wanted) >= 0.7));
        }
    }
    println!("found {found} of {faces} faces in {} frames", answers.len());
    assert!(answers.len() >= 30 && faces >= 30, "only {faces} faces");
    assert!(found * 100 >= faces * 95, "found {found} of {faces} faces");
}

fn assert_finds_nothing(answers: &[Answer]) {
    let boxes: Vec<_> = answers
        .iter()
        .enumerate()
        .flat_map(|(frame, answer)| answer.detections.iter().map(move |face| (frame, face)))
        .collect();
    println!("{} boxes in {} frames with no face", boxes.len(), answers.len());
    assert!(answers.len() >= 30);
    assert_eq!(boxes, []);
}

/// The whole photo, and windows of it at two magnifications.
fn views(photo: Photo) -> Vec<Photo> {
    photo.windows(1.0, 1).chain(photo.windows(1.4, 2)).chain(photo.windows(2.0, 3)).collect()
}

#[test]
fn finds_the_faces_in_sample_photos() {
    if !can_run_yuface() {
        return;
    }
    let photos =
        ["matplotlib/mpl-data/sample_data/grace_hopper.jpg", "skimage/data/camera.png"].map(sample);
    let zooms = [1.1, 1.3, 1.6, 2.0];
    let windows =
        photos.iter().flat_map(|photo| zooms.into_iter().flat_map(|zoom| photo.windows(zoom, 3)));
    assert_finds_what_yuface_finds(&answers(windows));
}

#[test]
fn finds_nothing_in_sample_photos_with_no_face() {
    if !can_detect() {
        return;
    }
    let names =
        ["brick.png", "coins.png", "grass.png", "hubble_deep_field.jpg", "page.png", "rocket.jpg"];
    let photos = names.map(|name| sample(&format!("skimage/data/{name}")));
    assert_finds_nothing(&answers(photos.into_iter().flat_map(views)));
}

/// The photos of tiny-coco in which COCO labels a person, or those in which it labels none.
fn coco_photos(with_people: bool) -> Option<Vec<Photo>> {
    let dataset = reference("data/tiny-coco")?;
    let text = fs::read(dataset.join("annotations/instances_train2017.json")).unwrap();
    let labels: serde_json::Value = serde_json::from_slice(&text).unwrap();
    let has_people = |image: &serde_json::Value| {
        let mut objects = labels["annotations"].as_array().unwrap().iter();
        objects.any(|object| object["image_id"] == image["id"] && object["category_id"] == 1)
    };
    let images = labels["images"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|image| has_people(image) == with_people);
    let paths =
        images.map(|image| dataset.join("train2017").join(image["file_name"].as_str().unwrap()));
    Some(paths.map(|path| Photo::read(&path).unwrap()).collect())
}

#[test]
fn finds_the_faces_in_coco_photos() {
    if can_run_yuface()
        && let Some(photos) = coco_photos(true)
    {
        assert_finds_what_yuface_finds(&answers(photos.into_iter().flat_map(views)));
    }
}

#[test]
fn finds_nothing_in_coco_photos_with_no_person() {
    if can_detect()
        && let Some(photos) = coco_photos(false)
    {
        assert_finds_nothing(&answers(photos.into_iter().flat_map(views)));
    }
}
