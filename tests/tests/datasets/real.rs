//! Public datasets open by their path alone. The counts are those of their sources.

use detprep::dataset::{Dataset, OpenOptions, generate};
use detprep::roidb::Task;
use detprep_tests::reference;

use crate::kit::*;

#[test]
fn public_datasets_open() {
    for (name, images, boxes, classes) in [
        ("raccoon", 200, 217, 2),
        ("tiny-coco", 50, 470, 81),
        ("roboflow-yolo-cones", 63, 135, 3),
        ("labelme/bbox_detection", 3, 9, 21),
        ("labelme/instance_segmentation", 3, 12, 21),
        ("labelme/semantic_segmentation", 3, 0, 21),
        ("voc-seg-refinenet", 4, 0, 18),
        ("exif-orientation", 12, 0, 1),
        ("faces", 6, 0, 1),
        ("instance-masks/YOLOv8", 2, 3, 5),
        ("keypoints/coco", 4, 14, 2),
    ] {
        let Some(path) = reference(&format!("data/{name}")) else { return };
        let dataset = Dataset::open(&[path], &OpenOptions::default()).unwrap();
        let roidb = dataset.main().unwrap();
        let found = (roidb.records.len(), labels(roidb).len(), roidb.classes.len());
        assert_eq!((found, &roidb.mended), ((images, boxes, classes), &vec![]), "{name}");
    }
}

#[test]
fn the_generated_datasets_boxes_fit_its_masks() {
    let tree = Tree::new();
    generate(&tree.path("")).unwrap();
    let boxes = tree.open();
    let tree = tree.with(|options| options.task = Some(Task::Segmentation));
    let masks = tree.open();
    assert_eq!((boxes.records.len(), &boxes.classes), (24, &masks.classes));
    for (record, masked) in boxes.records.iter().zip(&masks.records) {
        let mask = masked.read_mask().unwrap();
        for object in &record.objects {
            let [x1, y1, x2, y2] = [object.bbox.x1, object.bbox.y1, object.bbox.x2, object.bbox.y2]
                .map(|edge| edge as u32);
            let is_object =
                |x, y| u32::from(mask[(y * record.size.width + x) as usize]) == object.class;
            assert!([x1, x2 - 1].iter().all(|&x| (y1..y2).any(|y| is_object(x, y))));
            assert!([y1, y2 - 1].iter().all(|&y| (x1..x2).any(|x| is_object(x, y))));
        }
    }
}
