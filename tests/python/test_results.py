"""Detections back to the dataset, and scored by pycocotools."""

import itertools
import json

import numpy as np
import pytest

import detprep
from support import add_truth, coco_map, noise, painted

# One has masks and no boxes, and one has room for only twenty.
KEEP_ALL_BOXES = [
    name for name in detprep.presets() if name not in ("fcn-voc", "faster-rcnn-pytorch")
]


@pytest.mark.parametrize("preset", KEEP_ALL_BOXES)
@pytest.mark.parametrize("name", ["painted", "tiny-coco", "raccoon", "roboflow-yolo-cones"])
def test_the_truth_scores_one(request, tmp_path, name, preset):
    if name == "painted":
        dataset = painted()
    else:
        dataset = detprep.Dataset(request.getfixturevalue("reference") / "data" / name)[:24]
    loader = detprep.Loader(dataset, preset, train=False, crowd=False)
    add_truth(results := detprep.CocoResults(loader), loader)
    results.save(tmp_path / "results.json")
    loader.records.to_coco(tmp_path / "truth.json")
    assert coco_map(tmp_path / "truth.json", tmp_path / "results.json") == pytest.approx(1)


def test_each_image_counts_once_over_ranks_and_epochs(tmp_path):
    dataset = painted(9)
    loaders = [
        detprep.Loader(dataset, "yolo", 2, train=False, rank=rank, world_size=2)
        for rank in range(2)
    ]
    add_truth(results := detprep.CocoResults(loaders[0]), loaders[0])
    with pytest.raises(RuntimeError, match="other ranks"):
        results.save(tmp_path / "results.json")
    for loader in loaders:
        add_truth(results, loader)
    results.save(tmp_path / "results.json")
    rows = json.loads((tmp_path / "results.json").read_text())
    assert [row["image_id"] for row in rows] == [id for id in range(9) for _ in range(3)]


@pytest.mark.parametrize("batches", [1, 3])
def test_a_second_epoch_replaces_the_first(tmp_path, batches):
    loader = detprep.Loader(painted(3), "yolo", 1, train=False)
    add_truth(results := detprep.CocoResults(loader), loader)
    for batch in itertools.islice(loader, batches):
        results.add(batch, [[[1, 1, 5, 5]]], [[0.25]], [[0]])
    results.save(tmp_path / "results.json")
    assert [row["score"] for row in json.loads((tmp_path / "results.json").read_text())] == [
        0.25
    ] * batches


@pytest.mark.parametrize(
    ("boxes", "scores", "labels", "complaint"),
    [
        ([[1, 1, 5, 5]], [1], [0], "no object's class"),
        ([[1, 1, 5, 5]], [1], [91], "labels='ids'"),
        ([[1, 1, 5, 5]], [1, 1], [1], "one score and one label"),
        ([[1, 1, 5, 5]], [1], [0.9], "swapped"),
        ([[1, np.nan, 5, 5]], [1], [1], "not a number"),
    ],
)
def test_wrong_detections_are_refused(boxes, scores, labels, complaint):
    loader = detprep.Loader(painted(1), train=False)
    with pytest.raises(ValueError, match=complaint):
        detprep.CocoResults(loader).add(next(iter(loader)), [boxes], [scores], [labels])


def test_scales_and_offsets_take_the_photo_to_the_tensor():
    dataset = painted()
    for batch in detprep.Loader(dataset, "yolo", flip="both"):
        for image, record in enumerate(dataset[id] for id in batch.image_ids):
            scale = batch.scales[image] * [-1 if batch.flipped[image] else 1, 1]
            corners = np.sort(record.boxes.reshape(-1, 2, 2) * scale + batch.offsets[image], 1)
            assert np.allclose(corners.reshape(-1, 4), batch.gt_boxes[image, :, :4], atol=0.01)
            assert tuple(batch.source_sizes[image, ::-1]) == record.size


def test_a_list_is_prepared_as_a_loader_would(small_voc):
    dataset = detprep.Dataset(small_voc)
    [expected] = detprep.Loader(dataset, "detr", 11, train=False, short_side=64)
    batch = detprep.prepare([record.path for record in dataset], "detr", short_side=64)
    assert np.array_equal(batch.data, expected.data) and batch.paths == expected.paths
    assert np.array_equal(batch.pixel_mask, expected.pixel_mask)
    frames = [noise(40, 30, seed) for seed in range(5)]
    singly = np.concatenate([detprep.prepare(frame, "yunet").data for frame in frames])
    assert np.array_equal(detprep.prepare(frames, "yunet").data, singly)
    assert np.array_equal(detprep.prepare_frame(frames, "rgb888", (40, 30), "yunet").data, singly)
    with pytest.raises(detprep.DataError, match="absent"):
        detprep.prepare([dataset[0].path, frames[0], "absent.jpg"])
