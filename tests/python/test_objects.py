"""What counts as one object and as one class, and that a box fits the mask of its object."""

import base64
import json
import pickle

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import detprep
from support import add_truth, as_it_is, cli, coco_map, noise, png

MASKS = ["boxes", "masks"]
IMAGE = png(noise(200, 100))


def of_polygons(polygons, image=IMAGE):
    boxes = [[*np.min(own, 0), *np.max(own, 0)] for own in polygons]
    record = dict(image=image, boxes=boxes, labels=["a"] * len(boxes), polygons=polygons)
    return detprep.Dataset.from_records([record])


def assert_boxes_fit(batch, slack):
    for box, mask in zip(batch.gt_boxes[0, :, :4], batch.masks, strict=True):
        rows, columns = np.nonzero(mask)
        if len(rows) == 0:
            assert (box[2:] - box[:2]).min() < slack
            continue
        around = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        assert ((around - box) * [1, 1, -1, -1] > -0.51).all()
        assert np.abs(around - box).max() < slack
    return len(batch.masks)


def test_a_polygon_with_edges_on_a_cut():
    steps = [
        dict(step="center-crop", size=[100, 100]),
        dict(step="affine", scale=1, shift=0, turn=-39, size=[200, 200]),
    ]
    dataset = of_polygons([[(100, 0), (200, 0), (200, 100), (100, 100)]])
    [batch] = as_it_is(dataset, steps, targets=MASKS)
    assert assert_boxes_fit(batch, slack=1.5) == 1


def comb(random):
    """A concave polygon whose corners are multiples of 10, as the cuts below are."""
    left, top = 10 * random.integers([8, 4])
    heights = 10 * random.integers(1, 7, size=random.integers(3, 12))
    teeth = [
        (left + 10 * (at + side), top + own) for at, own in enumerate(heights) for side in (0, 1)
    ]
    corners = np.array([(left, top), *teeth, (left + 10 * len(heights), top)])
    return [200, 100] - corners if random.integers(2) else corners


@pytest.mark.parametrize("seed", range(40))
def test_concave_polygons_with_edges_on_any_cut(seed):
    random = np.random.default_rng(seed)
    dataset = of_polygons([comb(random) for _ in range(12)])
    size = (20 * random.integers([4, 2], [10, 5])).tolist()
    cut = dict(step="center-crop", size=size)
    turn = dict(
        step="affine", scale=1, shift=0, turn=float(random.uniform(-180, 180)), size=[240, 240]
    )
    region = [20, 10, *size]
    cases = [
        ([cut], {}),
        ([cut, turn], {}),
        ([dict(step="flip", probability=1), cut, dict(step="zoom-out"), turn | dict(turn=90)], {}),
        ([], dict(resize="cover", size=[size[0], 100])),
        ([], dict(region=region)),
        ([turn], dict(region=region)),
    ]
    checked = 0
    for steps, changes in cases:
        [batch] = as_it_is(dataset, steps, targets=MASKS, **changes)
        checked += assert_boxes_fit(batch, slack=1.5)
    assert checked > 12


def block(left):
    """The pixels of a shape of 20 by 10 at this x."""
    pixels = np.zeros((100, 200), np.uint8)
    pixels[30:40, left : left + 20] = 1
    return pixels


def labelme_shape(kind, left):
    points = dict(
        rectangle=[[left, 30], [left + 20, 40]],
        polygon=[[left, 30], [left + 20, 30], [left + 20, 40], [left, 40]],
        mask=[[left, 30], [left + 19, 39]],
    )
    mask = base64.b64encode(png(np.ones((10, 20), np.uint8))).decode()
    return dict(label="a", shape_type=kind, points=points[kind], group_id=1, mask=mask)


def cvat_shape(kind, left):
    shapes = dict(
        rectangle=f'box xtl="{left}" ytl="30" xbr="{left + 20}" ybr="40"',
        polygon=f'polygon points="{left},30;{left + 20},30;{left + 20},40;{left},40"',
        mask=f'mask rle="0, 200" left="{left}" top="30" width="20" height="10"',
    )
    return f'<{shapes[kind]} label="a" group_id="1"/>'


@pytest.mark.parametrize("tool", ["labelme", "cvat"])
@pytest.mark.parametrize("second", [20, 50])
@pytest.mark.parametrize(
    "kinds", ["mask mask", "rectangle rectangle", "mask polygon", "polygon polygon"]
)
def test_a_group_is_one_object_whatever_the_targets(tmp_path, tool, second, kinds):
    (tmp_path / "a.png").write_bytes(IMAGE)
    parts = list(zip(kinds.split(), [10, second], strict=True))
    if tool == "labelme":
        shapes = [labelme_shape(*part) for part in parts]
        labels = dict(shapes=shapes, imagePath="a.png", imageWidth=200, imageHeight=100)
        (tmp_path / "a.json").write_text(json.dumps(labels))
    else:
        shapes = "".join(cvat_shape(*part) for part in parts)
        image = f'<image name="a.png" width="200" height="100">{shapes}</image>'
        (tmp_path / "annotations.xml").write_text(f"<annotations>{image}</annotations>")
    dataset, box = detprep.Dataset(tmp_path), [10, 30, second + 20, 40]
    assert dataset[0].boxes.tolist() == [box] and len(dataset[0].polygons) == 1
    # CVAT's boxes are no outlines.
    if (tool, kinds) != ("cvat", "rectangle rectangle"):
        [batch] = as_it_is(dataset, [], targets=MASKS)
        assert batch.gt_boxes[0, :, :4].tolist() == [box]
        assert np.array_equal(batch.masks[0], block(10) | block(second))


def write_coco(folder, annotations, name="a", image_id=1):
    folder.mkdir(exist_ok=True)
    (folder / "a.png").write_bytes(IMAGE)
    own = dict(image_id=image_id, category_id=1, bbox=[10, 30, 20, 10])
    coco = dict(
        images=[dict(id=image_id, file_name="a.png", width=200, height=100)],
        categories=[dict(id=1, name=name)],
        annotations=[own | dict(id=at + 1) | other for at, other in enumerate(annotations)],
    )
    (folder / "instances.json").write_text(json.dumps(coco))
    return folder


def test_cvats_brush_masks_are_objects_and_other_crowds_stay(tmp_path):
    runs = coco_mask.encode(np.asfortranarray(block(10)))
    crowd = dict(iscrowd=1, segmentation=runs | dict(counts=runs["counts"].decode()))
    attributes = [dict(attributes=dict(occluded=False)), dict(attributes=dict(is_crowd=True)), {}]
    dataset = detprep.Dataset(write_coco(tmp_path, [crowd | own for own in attributes]))
    assert dataset[0].crowd == [False, True, True] and "1 masks" in dataset.mended[0]
    [batch] = as_it_is(dataset, [], targets=MASKS)
    assert np.array_equal(batch.masks, [block(10)])


def named(*labels, classes=None):
    records = [dict(image=IMAGE, boxes=[[1, 1, 9, 9]], labels=[label]) for label in labels]
    return detprep.Dataset.from_records(records, classes)


def test_declared_classes_that_differ_in_case_stay_two_in_a_join(tmp_path, caplog):
    folders = [write_coco(tmp_path / str(at), [{}], name) for at, name in enumerate("Kk")]
    joins = [detprep.Dataset(folders), named("K", classes=["K"]) + named("k", classes=["k"])]
    for joined in joins:
        assert [own.labels for own in joined] == [["K"], ["k"]]
        assert "two classes: `map_classes`" in "".join(joined.mended)
        assert joined.map_classes({"k": "K"}).classes[1:] == ["K"]
    assert caplog.text.count("map_classes") == 2
    assert "two classes" in cli("check", "+".join(map(str, folders)))


def test_spellings_that_are_taken_for_one_class_are_named(caplog):
    for dataset in (named("K", "K", "k"), named("k", "K", classes=["K"]), named("K") + named("k")):
        assert dataset.classes[1:] == ["K"]
        mend = dataset.mended[0]
        assert '"K"' in mend and '"k"' in mend and mend in caplog.text


@pytest.mark.parametrize("order", [1, -1])
def test_a_join_of_coco_and_yolo_can_be_scored(tmp_path, order):
    (yolo := tmp_path / "yolo").mkdir()
    (yolo / "b.png").write_bytes(IMAGE)
    (yolo / "b.txt").write_text("0 0.5 0.5 0.2 0.2")
    first, second = [detprep.Dataset(own) for own in (write_coco(tmp_path / "coco", [{}]), yolo)][
        ::order
    ]
    loader = detprep.Loader(first + second, "yolo", train=False)
    add_truth(results := detprep.CocoResults(loader), loader)
    results.save(tmp_path / "results.json")
    loader.records.to_coco(tmp_path / "truth.json")
    assert coco_map(tmp_path / "truth.json", tmp_path / "results.json") == pytest.approx(1)
    assert loader.records[0].id == first[0].id


def test_many_additions_are_one_join(tmp_path):
    parts = [named(f"class {at % 7}") for at in range(400)]
    added, joined = sum(parts[1:], parts[0]), parts[0].join(*parts[1:])
    for name, dataset in dict(a=pickle.loads(pickle.dumps(added)), b=joined).items():
        dataset.to_coco(tmp_path / name / "all.json")
    assert (tmp_path / "a/all.json").read_text() == (tmp_path / "b/all.json").read_text()


@pytest.mark.parametrize(
    "keys",
    [
        dict(augment=[dict(step="center-crop", size=[100, 100])]),
        dict(augment=[], resize="cover", size=[100, 100]),
    ],
)
def test_a_sliver_that_covers_no_pixel_is_not_in_the_box(keys):
    bent = [(0, 10), (50.3, 10), (50.3, 70), (80, 70), (80, 90), (0, 90)]
    loader = as_it_is(of_polygons([bent, [*bent[:3], (0, 70)]]), targets=MASKS, **keys)
    [batch] = loader
    assert batch.gt_boxes[0, :, :4].tolist() == [[0, 70, 30, 90]] and loader.summary().dropped == 1
