"""The presets that replace faster-rcnn.pytorch, tf-faster-rcnn and FCN."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import detprep
from support import (
    FLOAT_TOLERANCE,
    assert_padded,
    caffe_sample,
    cli,
    coco_boxes,
    samples,
    voc_boxes,
    write_voc,
)

PYTORCH = "faster-rcnn-pytorch"
FCN_MEANS = np.array([104.00699, 116.66877, 122.67892], np.float32)


def test_pytorch_items_equal_the_originals(reference):
    lines = (reference / "expected/raccoon-items.jsonl").read_text().splitlines()
    expected = {(item["image"], item["flipped"]): item for item in map(json.loads, lines)}
    for sample in samples(detprep.Loader(detprep.Dataset(reference / "data/raccoon"), PYTORCH, 1)):
        if item := expected.pop((sample.path.name, sample.flipped), None):
            assert sample.batch.gt_boxes.shape == (1, 20, 5)
            assert sample.data.shape[1:] == tuple(item["im_info"][:2])
            np.testing.assert_allclose(sample.im_info, item["im_info"], atol=1e-6)
            np.testing.assert_allclose(sorted(sample.boxes.tolist()), item["gt_boxes"], atol=1e-3)
            for y, x, *bgr in item["pixels"]:
                np.testing.assert_allclose(sample.data[:, y, x], bgr, atol=0.02)
    assert not expected


@pytest.mark.parametrize("batch_size", [4, 7, 16])
def test_pytorch_canvases_equal_the_originals(reference, batch_size):
    expected = json.loads((reference / "expected/raccoon-canvases.json").read_text())[
        str(batch_size)
    ]
    dataset = detprep.Dataset(reference / "data/raccoon")

    def canvases(**changes):
        loader = detprep.Loader(dataset, PYTORCH, batch_size, **changes)
        found = [list(batch.data.shape[2:]) for batch in loader]
        assert loader.summary().boxes + len(loader.summary().lost) == 434
        return found

    assert canvases(order="sequential") == expected
    shuffled = canvases()
    assert shuffled != expected and sorted(shuffled) == sorted(expected)
    assert 400 % batch_size == 0 or shuffled[-1] == expected[-1]


@pytest.mark.parametrize(
    ("size", "boxes", "canvas", "expected"),
    [
        ((500, 375), [(47, 239, 194, 370)], (800, 600), [(75.2, 382.4, 310.4, 592)]),
        ((640, 427), [(9, 9, 99, 99)], (900, 600), [(12.646, 12.646, 139.110, 139.110)]),
        ((1280, 1200), [(0, 0, 10, 10)], (641, 600), [(0, 0, 5, 5)]),
        ((1000, 1150), [(0, 0, 10, 10)], (600, 691), [(0, 0, 6, 6)]),
        ((900, 300), [(0, 10, 50, 100), (800, 10, 880, 100)], (1200, 600), [(0, 20, 100, 200)]),
        ((500, 375), [(10, 10, 10, 50), (20, 20, 40, 40)], (800, 600), [(32, 32, 64, 64)]),
        ((4001, 2000), [(4, 10, 4000, 1000)], (1200, 600), [(1.2, 3, 1199, 300)]),
    ],
)
def test_pytorch_check_values(tmp_path, caplog, size, boxes, canvas, expected):
    write_voc(tmp_path, [(size, (np.array(boxes) + 1).tolist())])
    [batch] = detprep.Loader(detprep.Dataset(tmp_path), PYTORCH, 1, flip="none")
    assert batch.data.shape[:1:-1] == canvas
    np.testing.assert_allclose(batch.gt_boxes[0, : batch.num_boxes[0], :4], expected, atol=1e-3)
    assert len(batch.lost) == len(boxes) - len(expected)
    assert ("000.jpg" in caplog.text) == bool(batch.lost)


@pytest.mark.parametrize("tall", [False, True])
def test_pytorch_crops_keep_the_box_and_the_pixels_together(tmp_path, tall):
    size, box = ((50, 200), (5, 90, 40, 120)) if tall else ((200, 50), (90, 5, 120, 40))
    boxes = voc_boxes(write_voc(tmp_path, [(size, [box])]) / "Annotations")["000"]
    loader = detprep.Loader(detprep.Dataset(tmp_path), PYTORCH, 1, short_side=100)
    offsets = set()
    for sample in samples(batch for _ in range(10) for batch in loader):
        pixels, [whole], _ = caffe_sample(sample.path, sample.flipped, boxes, 100, np.inf)
        x, y, *far = np.round(whole[:4] - sample.boxes[0, :4]).astype(int)
        assert far == [x, y] and sample.size == ((200, 100) if tall else (100, 200))
        window = pixels[y : y + sample.size[0], x : x + sample.size[1]]
        assert_padded(sample.data.transpose(1, 2, 0), window, FLOAT_TOLERANCE)
        offsets.add(x + y)
    assert len(offsets) > 10


def test_pytorch_reports_boxes_that_the_square_or_the_slots_lose(tmp_path):
    many = [(2 + k, 2, 30 + k, 30) for k in range(23)]
    write_voc(tmp_path, [((60, 100), [(5, 70, 50, 95)]), ((100, 60), many)])
    loader = detprep.Loader(detprep.Dataset(tmp_path), PYTORCH, flip="none")
    [first], [second] = loader, loader
    assert first.data.shape == (2, 3, 600, 600) and first.num_boxes.tolist() == [0, 20]
    assert not np.array_equal(first.gt_boxes, second.gt_boxes)
    assert ["crop" in lost for lost in first.lost] == [True, False, False, False]
    assert (
        cli("batches", tmp_path, "--preset", PYTORCH, "--set", "flip=none").count(": the box") == 4
    )


def test_pytorch_has_50_slots_for_coco(reference):
    loader = detprep.Loader(detprep.Dataset(reference / "data/tiny-coco"), PYTORCH)
    assert next(iter(loader)).gt_boxes.shape == (4, 50, 5)


@pytest.mark.parametrize("crowd", [True, False])
def test_tf_equals_opencv(reference, crowd):
    root = reference / "data/tiny-coco"
    boxes, loader = (
        coco_boxes(root, crowd),
        detprep.Loader(detprep.Dataset(root), "tf-faster-rcnn", crowd=crowd),
    )
    for sample in samples(loader):
        pixels, expected, _ = caffe_sample(sample.path, sample.flipped, boxes[sample.path.stem])
        assert sample.batch.data.shape == (1, *pixels.shape)
        assert_padded(sample.data, pixels, FLOAT_TOLERANCE)
        np.testing.assert_allclose(sample.boxes, expected, atol=1e-3, rtol=0)
    assert loader.summary().boxes == (940 if crowd else 930)


def test_difficult_and_empty_options(tmp_path):
    plain, difficult = (2, 2, 20, 20), (5, 5, 30, 30, "<difficult>1</difficult>")
    dataset = detprep.Dataset(
        write_voc(tmp_path, [((40, 40), boxes) for boxes in ([plain, difficult], [difficult], [])]),
        split="all",
    )

    def counts(**changes):
        loader = detprep.Loader(dataset, batch_size=9, flip="none", order="sequential", **changes)
        [batch] = loader
        return (
            batch.num_boxes.tolist(),
            loader.summary().difficult_objects,
            loader.summary().empty_images,
        )

    assert counts() == ([2, 1], 0, 1)
    assert counts(difficult=False) == ([1], 2, 2)
    assert counts(difficult=False, empty=True) == ([1, 0, 0], 2, 0)
    assert counts(train=False) == ([2, 1, 0], 0, 0)


@pytest.fixture(params=["voc-seg-refinenet", "labelme/semantic_segmentation/data_dataset_voc"])
def masks(reference, request):
    root = reference / "data" / request.param
    return detprep.Dataset(root), {path.stem: Image.open(path) for path in root.rglob("*.png")}


def test_fcn_equals_pillow_and_numpy(masks):
    dataset, files = masks
    loader = detprep.Loader(dataset, "fcn-voc", order="sequential")
    for batch, stem in zip([*loader, *loader], sorted(files) * 2, strict=True):
        assert Path(batch.paths[0]).stem == stem
        pixels = np.array(Image.open(batch.paths[0]), np.float32)[..., ::-1] - FCN_MEANS
        assert np.array_equal(batch.data, pixels.transpose(2, 0, 1)[None])
        assert np.array_equal(batch.labels, np.array(files[stem])[None, None])


def test_masks_are_resized_flipped_and_padded(masks):
    dataset, files = masks
    changes = dict(resize="short-side", short_side=[125, 200, 601], flip="both", pad_to=32)
    loader = detprep.Loader(dataset, "fcn-voc", 3, **changes)
    for sample in samples(batch for _ in range(3) for batch in loader):
        mask, (height, width) = files[sample.path.stem], sample.size
        mask = mask.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if sample.flipped else mask
        expected = np.full(sample.data.shape[1:], 255)
        expected[:height, :width] = mask.resize((width, height), Image.Resampling.NEAREST)
        assert np.array_equal(sample.batch.labels[sample.index, 0], expected)


@pytest.mark.parametrize("preset", ["faster-rcnn", PYTORCH])
def test_each_batch_draws_one_scale(small_voc, preset):
    loader = detprep.Loader(detprep.Dataset(small_voc), preset, short_side=[48, 64, 80])
    drawn = {tuple(set(batch.sizes.min(axis=1))) for _ in range(5) for batch in loader}
    assert drawn == {(48,), (64,), (80,)}


def test_splits_and_datasets_join(small_voc, tmp_path):
    for year, ids in [("2007", "000\n001\n"), ("2012", "002\n003\n004\n")]:
        root = shutil.copytree(small_voc, tmp_path / f"VOC{year}")
        (root / "ImageSets/Main").mkdir(parents=True)
        (root / "ImageSets/Main/trainval.txt").write_text(ids)
        (root / "ImageSets/Main/test.txt").write_text("010\n")
    assert len(detprep.Dataset(tmp_path, split="2007_trainval+2012_trainval")) == 5
    joined = detprep.Dataset([tmp_path / "VOC2007", tmp_path / "VOC2012"])
    [batch] = detprep.Loader(joined, train=False)
    assert len(joined) == 5 and [Path(path).stem for path in batch.paths] == ["010", "010"]
