"""Heads against OpenCV's suppression and connected components, on real and seeded outputs."""

import re

import cv2
import numpy as np
import pytest

import detprep
from litert_models import FOMO, YOLO, YUNET, Model, pictures
from support import ROOT, noise


def as_rows(boxes, scores, classes):
    """In an order that does not depend on how ties between objects are broken."""
    rows = np.column_stack([np.reshape(boxes, (-1, 4)), scores, classes])
    rows = rows[(rows[:, 0] < rows[:, 2]) & (rows[:, 1] < rows[:, 3])]
    return rows[np.lexsort((*rows[:, :4].round(1).T, rows[:, 5], -rows[:, 4].round(5)))]


def assert_finds(found, batch, boxes, scores, classes):
    """The expected boxes are corners in the tensor, as the tests' recipes have them."""
    assert (np.diff(found.scores) <= 0).all()
    actual, expected = as_rows(*found), as_rows(batch.to_source(boxes), scores, classes)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual[:, :4], expected[:, :4], atol=0.01)
    np.testing.assert_allclose(actual[:, 4:], expected[:, 4:], atol=1e-6)
    return len(actual)


def suppressed(head, centers, sizes, scores, classes):
    corners = np.hstack([centers - sizes / 2, centers + sizes / 2])
    # OpenCV keeps classes apart by shifting boxes, which assumes that none has a negative edge.
    rects = np.hstack([corners[:, :2] - corners.min(), sizes]).astype(np.float64)
    under = float(np.nextafter(np.float32(head.min_score), np.float32(0)))
    kept = list(cv2.dnn.NMSBoxesBatched(rects, scores, classes, under, head.max_overlap))
    return corners[kept], scores[kept], classes[kept]


def yolo_by_opencv(head, output, size):
    cells = output[0].T
    scores, classes = cells[:, 4:].max(1), cells[:, 4:].argmax(1).astype(np.int32)
    return suppressed(head, cells[:, :2] * size, cells[:, 2:4] * size, scores, classes)


def yunet_by_opencv(head, maps):
    centers, sizes, scores = [], [], []
    for level, stride in enumerate((8, 16, 32)):
        classes, objects, boxes = (own[0] for own in maps[3 * level : 3 * level + 3])
        cells = np.dstack(np.indices(boxes.shape[:2])[::-1])
        centers += [*((cells + boxes[..., :2]) * stride).reshape(-1, 2)]
        sizes += [*(np.exp(boxes[..., 2:]) * stride).reshape(-1, 2)]
        scores += [*(((1 + np.exp(-classes)) * (1 + np.exp(-objects))) ** -0.5).ravel()]
    return suppressed(head, *map(np.array, (centers, sizes, scores)), np.zeros(len(scores), "i4"))


def fomo_by_opencv(head, output):
    boxes, scores, classes = [], [], []
    for index, grid in enumerate(np.moveaxis(output[0], 2, 0)[1:]):
        count, labels, stats, _ = cv2.connectedComponentsWithStats(np.uint8(grid >= head.min_score))
        for label in range(1, count):
            x, y, width, height = 8 * stats[label, :4]
            boxes.append([x, y, x + width, y + height])
            scores.append(grid[labels == label].max())
            classes.append(index)
    return boxes, scores, classes


def blank(width, height):
    return detprep.prepare(noise(width, height), "yolo", size=(width, height))


@pytest.mark.parametrize(
    ("spec", "head", "oracle"),
    [
        (FOMO, detprep.Head("fomo"), lambda head, real: fomo_by_opencv(head, real[0])),
        (YOLO, detprep.Head("yolo"), lambda head, real: yolo_by_opencv(head, real[0], 192)),
        (YUNET, detprep.Head("yunet"), yunet_by_opencv),
    ],
    ids=["fomo", "yolo", "yunet"],
)
def test_real_models_on_real_photos(reference, spec, head, oracle):
    model, objects = Model(reference, *spec), 0
    for photo in pictures(reference):
        batch, outputs = model.run(photo)
        found = head.decode(outputs, batch, model.quantization)
        objects += assert_finds(found, batch, *oracle(head, model.real(outputs)))
    assert objects >= 10


@pytest.mark.parametrize(("spec", "kind"), [(FOMO, "fomo"), (YUNET, "yunet")])
def test_the_astronauts_face_is_where_it_is_in_the_photo(reference, spec, kind):
    model = Model(reference, *spec)
    batch, outputs = model.run(reference / "data/faces/scikit-image/astronaut.png")
    x1, y1, x2, y2 = detprep.Head(kind).decode(outputs, batch, model.quantization).boxes[0]
    nose = (225, 125)
    assert x1 < nose[0] < x2 < x1 + 140 and y1 < nose[1] < y2 < y1 + 140


def test_a_sideways_camera_gets_the_face_in_its_own_frame(reference):
    photo = cv2.imread(str(reference / "data/faces/scikit-image/astronaut.png"))
    model, head = Model(reference, *YUNET), detprep.Head("yunet")
    batch, outputs = model.run(photo[:300, 100:400, ::-1].copy(), resize="cover")
    [[x1, y1, x2, y2]] = head.decode(outputs, batch, model.quantization).boxes

    frame = cv2.rotate(photo, cv2.ROTATE_90_COUNTERCLOCKWISE)
    keys = dict(resize="cover", turn=90, region=(0, 112, 300, 300))
    batch = detprep.prepare_frame(frame, "bgr888", (512, 512), "yunet", **keys)
    found = head.decode(model.invoke(batch), batch, model.quantization).boxes
    # The turned tensor is within a level of the upright one, which moves the box a little.
    np.testing.assert_allclose(found, [[y1, 412 - x2, y2, 412 - x1]], atol=2)
    for boxes in ("inclusive-corners", "normalized-center", "content-center"):
        other = detprep.prepare_frame(frame, "bgr888", (512, 512), "yunet", boxes=boxes, **keys)
        again = head.decode(model.invoke(other), other, model.quantization).boxes
        np.testing.assert_allclose(again, found, atol=1e-3)


def test_the_program_in_the_docs_finds_her(reference, tmp_path, monkeypatch):
    (tmp_path / "yunet.tflite").symlink_to(reference / "data/models/yunet_s.tflite")
    (tmp_path / "photo.png").symlink_to(reference / "data/faces/scikit-image/astronaut.png")
    monkeypatch.chdir(tmp_path)
    program = re.search(r"```python\n(.*?)```", (ROOT / "docs/heads.md").read_text(), re.DOTALL)[1]
    exec(program, names := {})
    assert names["classes"].tolist() == [0]


@pytest.mark.parametrize("seed", range(20))
def test_fomo_joins_cells_as_opencv_does(seed):
    random = np.random.default_rng(seed)
    rows, columns = (128, 128) if seed == 0 else random.integers(1, 40, 2).tolist()
    output = random.integers(-128, 128, (1, rows, columns, 4), np.int8)
    head, batch = detprep.Head("fomo", min_score=0.9 - seed / 40), blank(8 * columns, 8 * rows)
    found = head.decode(output, batch, [(1 / 256, -128)])
    assert assert_finds(found, batch, *fomo_by_opencv(head, (output + 128.0) / 256))


@pytest.mark.parametrize("seed", range(10))
def test_yolo_suppresses_by_class_as_opencv_does(seed):
    output = np.random.default_rng(seed).integers(1, 256, (1, 4 + 3, 315), np.uint8)
    head = detprep.Head("yolo", max_overlap=0.0501 + seed / 10)
    batch = detprep.prepare(noise(333, 500), "yolo", size=(160, 96))
    found = head.decode(output, batch, [(1 / 256, 0)])
    assert assert_finds(found, batch, *yolo_by_opencv(head, output / 256, [160, 96]))

    in_pixels = output / 256 * np.array([160, 96, 160, 96, 1, 1, 1])[:, None]
    head.kind = "yolo-pixels"
    np.testing.assert_array_equal(head.decode(in_pixels, batch).boxes, found.boxes)


@pytest.mark.parametrize(
    "boxes", ["corners", "inclusive-corners", "normalized-center", "content-center"]
)
def test_boxes_land_in_each_photo_whatever_the_recipe_says_of_boxes(boxes):
    photos = [noise(200, 100), noise(100, 400)]
    batch = detprep.prepare(photos, "yolo", size=(100, 100), boxes=boxes)
    rows = [
        [[40, 30, 60, 50, 0.5, 7], [0, 0, 0, 0, 0, 0]],
        [[0, 0, 9, 9, 1, 0], [42, 10, 52, 20, 1, 2]],
    ]
    outputs, head = np.float32(rows), detprep.Head("yolo-end-to-end")
    expected = [[80, 10, 120, 50, 0.5, 7]], [[20, 40, 60, 80, 1, 2]]
    for image in range(2):
        for own in (outputs, outputs[image, None]):
            found = head.decode(own, batch, image=image)
            np.testing.assert_allclose(np.column_stack(found), expected[image], atol=1e-3)


def test_nothing_found_keeps_its_shapes():
    found = detprep.Head("yolo").decode(np.zeros((1, 5, 84)), blank(64, 64))
    assert [own.shape for own in found] == [(0, 4), (0,), (0,)]


@pytest.mark.parametrize(
    ("outputs", "quantization", "message"),
    [
        (np.zeros((1, 84, 5)), None, r"Head\('yolo'.* cannot decode 1x84x5: .*transposed"),
        (np.zeros((1, 300, 6)), None, "needs the head yolo-end-to-end"),
        (np.full((1, 5, 84), 30.0), None, "needs the head yolo-pixels"),
        ([np.zeros((1, 5, 84))] * 2, None, "the number of outputs is 2"),
        (np.zeros((1, 5, 84), np.int8), None, "needs its scale"),
        (np.zeros((1, 5, 84), np.int8), (0.1, 0), "for each output"),
        (np.zeros((1, 5, 84), np.int16), [(0.1, 0)], "not int16"),
    ],
)
def test_refusals_name_the_cause(outputs, quantization, message):
    with pytest.raises(ValueError, match=message):
        detprep.Head("yolo").decode(outputs, blank(64, 64), quantization)


def test_an_unknown_head_lists_the_known():
    with pytest.raises(ValueError, match=r"no such head.*`fomo`"):
        detprep.Head("ssd")
