"""Each step against the library that it comes from, and each preset against its framework."""

import io
import random
from unittest import mock

import training_peers as peers  # isort: skip
import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from skimage import data
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F
from ultralytics.data import augment

import detprep
from support import as_it_is, png

BOXES = np.array([[40.5, 30, 200, 180.25], [250, 100, 420, 290], [5, 200, 60, 295]], np.float32)
# A step that samples once against one that the library rounds to bytes: the mean and the 99th
# percentile of the difference, in levels.
SAME_FILTER = 0.5, 1


@pytest.fixture(scope="module")
def photo():
    return np.ascontiguousarray(data.chelsea()[:, :448])


def through(pixels, steps, **changes):
    record = dict(image=png(pixels), boxes=BOXES, labels=["cat"] * 3)
    [batch] = as_it_is(detprep.Dataset.from_records([record]), steps, **changes)
    return batch.data[0], batch.gt_boxes[0, :, :4]


def assert_near(ours, theirs, bounds):
    assert ours.shape == np.shape(theirs)
    difference = np.abs(ours.astype(int) - np.asarray(theirs))
    assert difference.mean() <= bounds[0] and np.percentile(difference, 99) <= bounds[1]


@pytest.mark.parametrize("draws", [(0, 0, 1e-9), (0.9, -0.8, 0.7), (-0.37, 0.93, -0.61)])
def test_hsv_is_ultralytics_on_every_colour(draws):
    colours = np.arange(1 << 24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    hue, saturation, value = np.array(draws) * [0.015, 0.7, 0.4]
    step = dict(step="hsv", hue=hue, saturation=1 + saturation, value=1 + value)
    with mock.patch("numpy.random.uniform", return_value=np.array(draws)):
        theirs = augment.RandomHSV(0.015, 0.7, 0.4)(dict(img=colours[..., ::-1].copy()))["img"]
    assert np.array_equal(through(colours, [step])[0], theirs[..., ::-1])


@pytest.mark.parametrize(
    ("step", "change", "value", "bounds"),
    [
        *((name, change, factor, bounds)
          for name, change, bounds in [
              ("brightness", F.adjust_brightness, (0, 0)),
              ("saturation", F.adjust_saturation, (0, 0)),
              # The mean gray comes from a thumbnail.
              ("contrast", F.adjust_contrast, (0.5, 1)),
          ]
          for factor in (0.55, 0.9, 1.45)),
        *(("hue", F.adjust_hue, shift, (1.5, 5)) for shift in (-0.05, 0.013, 0.3)),
    ],
)  # fmt: skip
def test_colour_steps_are_torchvisions(photo, step, change, value, bounds):
    ours, _ = through(photo, [{"step": step, "shift" if step == "hue" else "factor": value}])
    assert_near(ours, change(Image.fromarray(photo), value), bounds)


def fixed(value):
    """Every uniform draw of torch gives `value`."""
    return mock.patch("torch.rand", lambda *size: torch.full(size, value))


@pytest.mark.parametrize(
    ("steps", "theirs", "bounds"),
    [
        ([dict(step="flip", probability=1)], v2.RandomHorizontalFlip(1), (0, 0)),
        ([dict(step="flip", probability=1, vertical=True)], v2.RandomVerticalFlip(1), (0, 0)),
        ([dict(step="center-crop", size=[403, 255])], v2.CenterCrop([255, 403]), (0, 0)),
        ([dict(step="center-crop", size=[501, 333], fill=0)], v2.CenterCrop([333, 501]), (0, 0)),
        ([dict(step="resize", short_side=[170])], v2.Resize(170), SAME_FILTER),
        ([dict(step="resize", short_side=[500])], v2.Resize(500), SAME_FILTER),
        (
            [dict(step="zoom-out", scale=2.875, position=0.625, fill=[9, 8, 7])],
            v2.RandomZoomOut((9, 8, 7), p=1),
            (0, 0),
        ),
        (
            [dict(step="iou-crop", overlaps=[0.1], scale=0.3 + 0.7 * 0.625, position=0.625)],
            v2.Compose([v2.RandomIoUCrop(sampler_options=[0.1]), v2.SanitizeBoundingBoxes()]),
            (0, 0),
        ),
        (
            [
                dict(step="scale-jitter", scale=0.1 + 1.9 * 0.625, size=[400, 400]),
                dict(step="crop", position=0.625, size=[400, 400], fill=peers.SSD_FILL),
                dict(step="drop", min_side=1, min_visible=0),
            ],
            peers.torchvision_steps("lsj-train", 400),
            SAME_FILTER,
        ),
    ],
)
def test_geometric_steps_are_torchvisions(photo, steps, theirs, bounds):
    pixels, boxes = through(photo, steps, filter="antialiased")
    with fixed(0.625):
        image, target = theirs(*peers.torchvision_sample(io.BytesIO(png(photo)), BOXES))
    assert_near(pixels, image, bounds)
    assert boxes.shape == target["boxes"].shape
    assert np.abs(boxes - target["boxes"].numpy()).max() <= 0.01


@pytest.mark.parametrize(
    ("share", "degrees", "shear"),
    [(0.5, 0, 0), (0.2, 0, 0), (0.85, 0, 0), (0.7, 40, 0), (0.3, 20, 10)],
)
@pytest.mark.parametrize("mosaic", [0, 1])
def test_mosaic_and_warp_are_ultralytics(photo, tmp_path, share, degrees, shear, mosaic):
    (tmp_path / "cat.png").write_bytes(png(photo))
    record = dict(image=tmp_path / "cat.png", boxes=BOXES, labels=["cat"] * 3)
    folder = peers.write_yolo(detprep.Dataset.from_records([record]), tmp_path / "yolo")
    settings = dict(hsv_h=0, hsv_s=0, hsv_v=0, fliplr=0, degrees=degrees, shear=shear)
    dataset = peers.ultralytics(folder, 448, mosaic=mosaic, **settings)
    dataset.max_buffer_length = 2
    draw = 2 * share - 1
    warp = dict(scale=1 + draw / 2, shift=draw / 10, turn=draw * degrees, shear=draw * shear)
    steps = [dict(step="fit"), dict(step="mosaic", center=0.5 + share, probability=mosaic)]
    pixels, boxes = through(
        photo, [*steps, dict(step="affine", **warp), dict(step="drop")], size=[448, 448]
    )

    # It applies one matrix to edges and to pixels' centres, which puts its pixels off its labels.
    def on_centres(self, labels, params):
        shift = np.eye(3) + np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
        return as_it_was(self, labels, params | dict(M=np.linalg.inv(shift) @ params["M"] @ shift))

    as_it_was = augment.RandomPerspective.apply_image
    with (
        mock.patch("random.uniform", lambda low, high: low + share * (high - low)),
        mock.patch.object(augment.RandomPerspective, "apply_image", on_centres),
    ):
        sample = dataset[0]
    centres, sizes = np.split(sample["bboxes"].numpy() * 448, 2, axis=1)
    assert boxes.shape == (len(sizes), 4)
    assert np.abs(boxes - np.c_[centres - sizes / 2, centres + sizes / 2]).max() <= 0.01
    # It blends the edge of each tile into its neighbour.
    assert_near(pixels, sample["img"].permute(1, 2, 0), (0.8, 12))


@pytest.fixture(scope="module")
def scenery(tmp_path_factory):
    """Small photos of several shapes, with boxes of all sizes."""
    folder, draw, records = tmp_path_factory.mktemp("scenery"), np.random.default_rng(0), []
    photos = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    for index in range(100):
        size = [(160, 120), (120, 160), (160, 100), (140, 140)][draw.integers(4)]
        Image.fromarray(photos[index % 4]).resize(size).save(folder / f"{index}.jpg", quality=95)
        sides = draw.uniform(0.05, 0.8, (draw.integers(1, 6), 2))
        corners = draw.uniform(0, 1 - sides)
        boxes = np.c_[corners, corners + sides] * (size * 2)
        records.append(dict(image=folder / f"{index}.jpg", boxes=boxes, labels=["a"] * len(boxes)))
    return detprep.Dataset.from_records(records)


def measures(samples):
    """Of HxWx3 images with their corners: each quantity's values."""
    all = dict(count=[], size=[], aspect=[], x=[], y=[], red=[], blue=[], spread=[], shape=[])
    for pixels, boxes in samples:
        height, width = pixels.shape[:2]
        boxes, pixels = np.asarray(boxes, float) / ([width, height] * 2), pixels[::5, ::5]
        all["count"].append(len(boxes))
        all["shape"].append(round(width / height, 1))
        for name, value in zip(
            ["red", "blue", "spread"], [*pixels.mean((0, 1))[::2], pixels.std()], strict=True
        ):
            all[name].append(value)
        # One box of each image, so that the values are independent.
        for x1, y1, x2, y2 in random.sample(list(boxes), min(len(boxes), 1)):
            all["size"].append((x2 - x1) * (y2 - y1))
            all["aspect"].append((x2 - x1) / (y2 - y1))
            all["x"].append(round(x1 + x2, 2))
            all["y"].append(round(y1 + y2, 2))
    return all


@pytest.mark.parametrize("preset", [name for name in detprep.presets() if name.endswith("-train")])
def test_presets_are_distributed_as_their_frameworks(scenery, tmp_path, preset):
    epochs, side = 30, 160
    random.seed(0), np.random.seed(0), torch.manual_seed(0)
    sized = {} if preset == "detr-train" else dict(size=[side, side], train_scales=[])
    levels = dict(mean=0, deviation=1, element="u8", layout="nhwc", boxes="corners")
    loader = detprep.Loader(scenery, preset, 1, **levels, **sized)
    ours = measures(
        (batch.data[0], batch.gt_boxes[0, :, :4]) for _ in range(epochs) for batch in loader
    )

    def ultralytics_samples():
        dataset = peers.ultralytics(peers.write_yolo(scenery, tmp_path), side)
        for index in np.random.randint(len(scenery), size=epochs * len(scenery)):
            sample = dataset[index]
            centres, sizes = np.split(sample["bboxes"].numpy() * side, 2, axis=1)
            yield (
                sample["img"].permute(1, 2, 0).numpy(),
                np.c_[centres - sizes / 2, centres + sizes / 2],
            )

    def torchvision_samples():
        steps = peers.torchvision_steps(preset, side)
        for record in list(scenery) * epochs:
            image, target = steps(*peers.torchvision_sample(record.path, record.boxes))
            yield np.asarray(image), target["boxes"].numpy()

    theirs = measures(ultralytics_samples() if preset == "yolo-train" else torchvision_samples())
    # Equal distributions pass 0.06 once in 25,000 times, at 3,000 draws.
    distances = {name: ks_2samp(ours[name], theirs[name]).statistic for name in ours}
    assert max(distances.values()) < 0.06, distances
