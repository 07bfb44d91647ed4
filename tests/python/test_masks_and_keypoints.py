"""Instance masks and keypoints from files, against pycocotools."""

import json

import numpy as np
import pytest
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import detprep
from support import as_it_is, cli, noise, png

pytestmark = pytest.mark.filterwarnings("ignore:__array__")
MASKS = dict(targets=["boxes", "masks"], crowd=True)


def write_coco(folder, annotations, size=(40, 30), **category):
    (folder / "a.png").write_bytes(png(noise(*size)))
    images = [dict(id=1, file_name="a.png", width=size[0], height=size[1])]
    common = dict(image_id=1, category_id=1, bbox=[0, 0, *size])
    annotations = [common | dict(id=at + 1) | own for at, own in enumerate(annotations)]
    categories = [dict(id=1, name="thing", **category)]
    file = folder / "annotations.json"
    file.write_text(json.dumps(dict(images=images, annotations=annotations, categories=categories)))
    return file


@pytest.mark.parametrize("seed", range(5))
def test_both_forms_of_runs_are_exact_in_every_mirror(tmp_path, seed):
    random = np.random.default_rng(seed)
    masks = [random.random((30, 40)) < share for share in (0.02, 0.5, 0.98, 1)]
    packed = [
        coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"].decode() for mask in masks
    ]
    changes = [
        np.flatnonzero(np.diff(np.r_[False, mask.T.ravel(), ~mask[-1, -1]])) for mask in masks
    ]
    listed = [np.diff(np.r_[0, own]).tolist() for own in changes]
    runs = [dict(segmentation=dict(size=[30, 40], counts=counts)) for counts in packed + listed]
    dataset, expected = detprep.Dataset(write_coco(tmp_path, runs)), np.array(masks * 2)
    for steps, turned in [
        ([], expected),
        ([dict(step="flip", probability=1)], expected[..., ::-1]),
        ([dict(step="flip", probability=1, vertical=True)], expected[:, ::-1]),
        (
            [dict(step="affine", turn=90, scale=1, shift=0, size=[30, 40])],
            np.rot90(expected, 1, (1, 2)),
        ),
    ]:
        [batch] = as_it_is(dataset, steps, **MASKS)
        assert np.array_equal(batch.masks, turned)


def test_real_masks_are_those_of_pycocotools(reference):
    coco = COCO(reference / "data/tiny-coco/annotations/instances_train2017.json")
    shared = either = 0
    for batch in as_it_is(detprep.Dataset(reference / "data/tiny-coco"), [], **MASKS):
        for mask, annotation in zip(batch.masks, coco.imgToAnns[batch.image_ids[0]], strict=True):
            expected = coco.annToMask(annotation)
            assert not annotation["iscrowd"] or np.array_equal(mask, expected)
            shared, either = shared + (mask & expected).sum(), either + (mask | expected).sum()
    # It draws on a grid of a fifth of a pixel.
    assert shared / either > 0.995


def test_yolo_polygons_are_masks(reference):
    root = reference / "data/instance-masks/YOLOv8"
    for batch in as_it_is(detprep.Dataset(root, split="all"), [], **MASKS):
        rows = (root / f"labels/{batch.image_ids[0]}.txt").read_text().splitlines()
        height, width = batch.sizes[0]
        for mask, row in zip(batch.masks, rows, strict=True):
            polygon = np.array(row.split()[1:], float).reshape(-1, 2) * [width, height]
            expected = coco_masks.decode(
                coco_masks.frPyObjects([polygon.ravel().tolist()], height, width)
            )
            assert (mask != expected[..., 0]).sum() < 0.03 * expected.sum()


@pytest.mark.parametrize("file", ["coco/test_coco.json", "ap10k/test_ap10k.json"])
def test_real_keypoints_are_the_files(reference, file):
    coco, dataset = (
        COCO(reference / "data/keypoints" / file),
        detprep.Dataset(reference / "data/keypoints" / file),
    )
    names = next(iter(coco.cats.values()))["keypoints"]
    sides = {"left": "right", "right": "left"}
    mirror = [
        names.index("_".join(sides.get(word, word) for word in name.split("_"))) for name in names
    ]
    for batch in as_it_is(dataset, [], flip="both", targets=["boxes", "keypoints"], crowd=True):
        annotations = coco.imgToAnns[batch.image_ids[0]]
        expected = np.array([own["keypoints"] for own in annotations], float).reshape(-1, 17, 3)
        if batch.flipped[0]:
            expected = (expected * [-1, 1, 1] + [batch.sizes[0, 1], 0, 0])[:, mirror]
        assert np.allclose(batch.keypoints[0], expected * (expected[..., 2:] > 0), atol=1e-3)


@pytest.mark.parametrize(
    ("each", "points"), [(3, "0.25 0.5 2 0.5 0.1 1 0 0 0"), (2, "0.25 0.5 0.5 0.1 0 0")]
)
def test_yolo_keypoints_mirror_by_flip_idx(tmp_path, each, points):
    (tmp_path / "a.png").write_bytes(png(noise(40, 30)))
    (tmp_path / "a.txt").write_text(f"0 0.5 0.5 1 1 {points}")
    (tmp_path / "data.yaml").write_text(f"names: [a]\nkpt_shape: [3, {each}]\nflip_idx: [1, 0, 2]")
    flip = [dict(step="flip", probability=1)]
    [batch] = as_it_is(detprep.Dataset(tmp_path), flip, targets=["boxes", "keypoints"])
    assert np.allclose(
        batch.keypoints[0, 0], [[20, 3, 1 if each == 3 else 2], [30, 15, 2], [0, 0, 0]]
    )


def test_the_official_keypoints_are_found_beside_the_boxes(tmp_path):
    write_coco(tmp_path, [{}]).rename(tmp_path / "instances_train.json")
    file = write_coco(tmp_path, [dict(keypoints=[5, 6, 2])], keypoints=["nose"])
    file.rename(tmp_path / "person_keypoints_train.json")
    [batch] = as_it_is(detprep.Dataset(tmp_path), [], targets=["boxes", "keypoints"])
    assert batch.keypoints.tolist() == [[[[5, 6, 2]]]]


@pytest.mark.parametrize(
    ("annotation", "target", "complaint"),
    [
        (dict(segmentation=[[1, 1, 9, 1, 9, 9, 4]]), "masks", "7 values"),
        (dict(segmentation=[[1, 1, 9, "x", 9, 9]]), "masks", "no coordinate"),
        (dict(segmentation=dict(size=[40, 30], counts=[1200])), "masks", "its mask is 30x40"),
        (dict(segmentation=dict(size=[30, 40], counts=[5, 5])), "masks", "do not add up"),
        (dict(segmentation=dict(size=[30, 40], counts="ooooooooooo")), "masks", "sound counts"),
        (dict(keypoints=[1, 1, 2, 3]), "keypoints", "not numbers"),
        (dict(keypoints=[1, 1, 2] * 3), "keypoints", "it has 3 keypoints"),
    ],
)
def test_bad_details_stop_only_who_asks_for_them(tmp_path, annotation, target, complaint):
    file = write_coco(tmp_path, [annotation], keypoints=["left_eye", "right_eye"])
    dataset = detprep.Dataset(file)
    assert not dataset.mended and len(list(as_it_is(dataset, []))) == 1
    with pytest.raises(detprep.DataError, match=f"annotation 1.*{complaint}"):
        as_it_is(dataset, [], targets=["boxes", target])
    assert complaint in cli("check", file)
    cli("check", file, "--set", f'targets=["boxes", "{target}"]', status=1)


def test_a_box_with_no_polygon_gives_no_empty_mask(tmp_path):
    with pytest.raises(detprep.DataError, match="a box but no polygon"):
        as_it_is(detprep.Dataset(write_coco(tmp_path, [dict(segmentation=[])])), [], **MASKS)


def test_check_warns_of_details_in_odd_places(tmp_path):
    odd = dict(bbox=[0, 0, 5, 5], segmentation=[[20, 20, 30, 20, 30, 28]], keypoints=[90, 4, 2])
    report = json.loads(cli("check", write_coco(tmp_path, [odd]), "--json"))
    assert [fault["kind"] for fault in report["warnings"]] == ["stray_outline", "stray_keypoint"]
