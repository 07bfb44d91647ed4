"""The presets whose pixels come from Pillow or OpenCV. Those that need torch are in `full`."""

import cv2
import numpy as np
import pytest
from PIL import Image

import detprep
from support import IMAGENET_DEVIATION, IMAGENET_MEAN, assert_padded, coco_boxes, noise, samples


def detectron2_size(width, height):
    scale = 800 / min(width, height)
    sides = (scale * width, 800) if height < width else (800, scale * height)
    shrink = min(1333 / max(sides), 1)
    return tuple(int(side * shrink + 0.5) for side in sides)


def mmdet_size(width, height):
    scale = min(1333 / max(width, height), 800 / min(width, height))
    return int(width * scale + 0.5), int(height * scale + 0.5)


def assert_equal_on_32(prepared, expected):
    assert prepared.sizes.tolist() == [list(expected.shape[:2])]
    assert prepared.data.shape[2:] == tuple(-(-side // 32) * 32 for side in expected.shape[:2])
    assert_padded(prepared.data[0].transpose(1, 2, 0), expected, 0)


def test_detectron2_equals_pillow(photos):
    for path in photos:
        image = Image.open(path).convert("RGB")
        image = image.resize(detectron2_size(*image.size), Image.Resampling.BILINEAR)
        expected = np.array(image)[..., ::-1] - IMAGENET_MEAN[::-1]
        assert_equal_on_32(detprep.prepare(path, "detectron2"), expected)


def test_mmdet_equals_opencv(photos):
    for path in photos:
        image = cv2.imread(str(path))
        image = cv2.resize(image, mmdet_size(*image.shape[1::-1]))
        assert_equal_on_32(
            detprep.prepare(path, "mmdet"), (image[..., ::-1] - IMAGENET_MEAN) / IMAGENET_DEVIATION
        )


def test_yolo_equals_opencv(photos):
    for path in photos:
        image = cv2.imread(str(path))
        width, height = (round(side * (640 / max(image.shape))) for side in image.shape[1::-1])
        top, left = (640 - height) // 2, (640 - width) // 2
        borders = (top, 640 - height - top, left, 640 - width - left)
        boxed = cv2.copyMakeBorder(
            cv2.resize(image, (width, height)), *borders, cv2.BORDER_CONSTANT, value=(114,) * 3
        )
        prepared = detprep.prepare(path, "yolo")
        assert np.array_equal(
            prepared.data[0].transpose(1, 2, 0), boxed[..., ::-1] / np.float32(255)
        )
        corners = prepared.to_source(
            [[left, top, left + width, top + height, 0.5], [-9, 0, 700, 640, 0.25]]
        )
        whole = [0, 0, *image.shape[1::-1]]
        np.testing.assert_allclose(corners, [[*whole, 0.5], [*whole, 0.25]], atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "vga", "full_hd"),
    [
        ("faster-rcnn", (600, 800), (562, 1000)),
        ("detectron2", (800, 1067), (750, 1333)),
        ("mmdet", (800, 1067), (750, 1333)),
        ("torchvision", (800, 1066), (749, 1333)),
        ("detr", (800, 1066), (750, 1333)),
    ],
)
def test_each_framework_rounds_its_own_way(preset, vga, full_hd):
    for shape, expected in [((480, 640), vga), ((1080, 1920), full_hd)]:
        assert tuple(detprep.prepare(np.zeros(shape, np.uint8), preset).sizes[0]) == expected


@pytest.mark.parametrize(
    "preset", [name for name in detprep.presets() if name not in ("fcn-voc", "faster-rcnn-pytorch")]
)
def test_boxes_and_classes_go_back_to_the_dataset(reference, preset):
    root = reference / "data/tiny-coco"
    dataset, boxes = detprep.Dataset(root), coco_boxes(root)
    loader = detprep.Loader(dataset, preset, crowd=False, augment=[])
    has_background = preset in (
        "faster-rcnn",
        "tf-faster-rcnn",
        "torchvision",
        "ssd-train",
        "lsj-train",
    )
    assert (loader.classes[has_background], loader.category_ids[has_background]) == ("person", 1)
    for sample in samples(loader):
        back, expected = sample.batch.to_source(sample.boxes, sample.index), boxes[sample.path.stem]
        np.testing.assert_allclose(back[:, :4], expected[:, :4], atol=1e-3, rtol=0)
        assert [loader.classes[int(k)] for k in back[:, 4]] == [
            dataset.classes[int(k)] for k in expected[:, 4]
        ]
        assert sample.batch.image_ids[sample.index] == int(sample.path.stem)


def test_prepare_takes_images_as_people_hold_them(tmp_path):
    rgb = noise(60, 45)
    expected = detprep.prepare(rgb).data
    Image.fromarray(rgb).save(tmp_path / "photo.png")
    bgr, rgba, wide = rgb[..., ::-1].copy(), np.dstack([rgb, rgb[..., 0]]), np.hstack([rgb, rgb])
    for image in [
        tmp_path / "photo.png",
        Image.fromarray(rgb),
        bgr[..., ::-1],
        rgba,
        wide[:, :60],
        np.asfortranarray(rgb),
    ]:
        assert np.array_equal(detprep.prepare(image).data, expected)
    palette = Image.fromarray(rgb).quantize()
    assert np.array_equal(
        detprep.prepare(palette).data, detprep.prepare(np.array(palette.convert("RGB"))).data
    )
    for image in [rgb.astype(np.float32), rgb.transpose(2, 0, 1), rgb[:0], None]:
        with pytest.raises(ValueError):
            detprep.prepare(image)
    with pytest.raises(detprep.DataError, match=r"absent\.jpg"):
        detprep.prepare(tmp_path / "absent.jpg")
