"""Labels stay on their objects through any steps, and batches depend on nothing but the recipe."""

import collections
import itertools
import json

import cv2
import numpy as np
import pytest

import detprep
from support import SPOTS, as_it_is, cli, digest, noise, painted, png

ALL = ["boxes", "masks", "keypoints"]
TRAINING = [name for name in detprep.presets() if name.endswith("-train")]
GEOMETRY = [
    dict(step="fit"),
    dict(step="flip"),
    dict(step="flip", vertical=True),
    dict(step="resize", short_side=[150, 220]),
    dict(step="scale-jitter", scale=[0.8, 1.5]),
    dict(step="crop", fill=0),
    dict(step="center-crop", size=[170, 141], fill=0),
    dict(step="random-crop", side=[90, 200]),
    dict(step="iou-crop"),
    dict(step="zoom-out", scale=[1, 1.5], fill=0),
    dict(step="affine", scale=[0.8, 1.3], fill=0),
    dict(step="affine", scale=[0.8, 1.3], turn=[-180, 180], shear=[-15, 15], fill=0),
    dict(step="mosaic", fill=0),
    dict(step="one-of", lists=[[], [dict(step="flip", probability=1), dict(step="crop", fill=0)]]),
]


@pytest.fixture(scope="module")
def shapes():
    return painted()


def grown(mask, pixels):
    """`mask` with a rim of so many pixels more, or less."""
    change = cv2.dilate if pixels > 0 else cv2.erode
    kernel = np.ones((2 * abs(pixels) + 1,) * 2, np.uint8)
    return change(mask.astype(np.uint8), kernel, borderValue=0).astype(bool)


@pytest.mark.parametrize("seed", range(60))
def test_labels_stay_on_their_objects_through_any_steps(shapes, seed):
    random = np.random.default_rng(seed)
    steps = [GEOMETRY[at] for at in random.integers(len(GEOMETRY), size=random.integers(1, 5))]
    changes = dict(resize=str(random.choice(["fit", "exact"])), size=[224, 200], pad_to="size")
    changes |= dict(filter=str(random.choice(["bilinear", "bilinear-u8", "antialiased"])))
    changes |= dict(flip=str(random.choice(["none", "random"])), anchor="center")
    checked = 0
    for batch in as_it_is(shapes, steps, seed=seed, targets=ALL, background=False, **changes):
        pixels, boxes = batch.data[0].astype(int), batch.gt_boxes[0]
        rim = 2 + int(2 * batch.scales.max())
        unlabelled = grown(pixels.max(2) > 128, -rim) & ~grown(batch.masks.any(0), rim)
        # That crop alone drops objects that are still in view.
        assert not unlabelled.any() or dict(step="iou-crop") in steps
        for (*box, label), mask in zip(boxes, batch.masks.astype(bool), strict=True):
            inner = pixels[grown(mask, -rim)]
            is_spot = (inner[:, :2] > 0).all(1) | (inner.max(1) < 255)
            assert (inner.max(1) > 100).all() and (inner[~is_spot, int(label)] == 255).all()
            rows, columns = np.nonzero(mask)
            if len(rows) > 200:
                around = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
                assert ((around - box) * [1, 1, -1, -1] > -0.51).all()
                # A sharp tip may pass between the centres of pixels.
                assert np.abs(around - box).max() < 6
                checked += 1
    assert checked > 0


@pytest.mark.parametrize("seed", range(20))
def test_keypoints_stay_on_their_spots_and_change_sides_in_a_mirror(shapes, seed):
    random = np.random.default_rng(seed)
    alone = [step for step in GEOMETRY if step["step"] != "mosaic"]
    steps = [alone[at] for at in random.integers(len(alone), size=2)]
    changes = dict(flip="random", pad_to="size", size=[260, 260], resize="fit")
    seen = 0
    for batch in as_it_is(shapes, steps, seed=seed, targets=ALL, **changes):
        colours = SPOTS[::-1] if batch.flipped[0] else SPOTS
        for (x, y, visibility), colour in zip(
            batch.keypoints[0].reshape(-1, 3), itertools.cycle(colours)
        ):
            if visibility == 0:
                assert x == y == 0
            else:
                around = batch.data[
                    0, max(int(y) - 1, 0) : int(y) + 2, max(int(x) - 1, 0) : int(x) + 2
                ]
                assert (np.abs(around.astype(int) - colour).max(2) < 30).any()
                seen += 1
    assert seen > 10


def test_a_mixup_has_the_pixels_and_the_objects_of_both():
    levels = [200, 100]
    records = [
        dict(image=png(np.full((8, 8, 3), level, np.uint8)), boxes=[[1, 1, 5, 5]], labels=[at])
        for at, level in enumerate(levels)
    ]
    dataset = detprep.Dataset.from_records(records)
    loader = as_it_is(dataset, [dict(step="mixup", weight=0.25)], background=False)
    found = set()
    for batch in (batch for _ in range(8) for batch in loader):
        own, other = batch.gt_boxes[0, :, 4].astype(int)
        assert (batch.data == levels[own] // 4 + 3 * levels[other] // 4).all()
        found.add((own, other))
    assert (1, 0) in found


def test_semantic_masks_follow_the_pixels(tmp_path):
    for folder in ("JPEGImages", "SegmentationClass"):
        (tmp_path / folder).mkdir()
    for index in range(6):
        classes = np.kron(np.random.default_rng(index).integers(0, 4, (5, 6)), np.ones((30, 30)))
        (tmp_path / f"JPEGImages/{index}.png").write_bytes(png(np.uint8(60 + 60 * classes)))
        (tmp_path / f"SegmentationClass/{index}.png").write_bytes(png(np.uint8(classes)))
    dataset = detprep.Dataset(tmp_path)
    for step in GEOMETRY:
        steps = [step, dict(step="affine", scale=1, turn=[-30, 30], size=[160, 160], fill=0)]
        for batch in as_it_is(dataset, steps, resize="fit", size=[160, 160]):
            labels, levels = batch.labels[0, 0], batch.data[0, ..., 0]
            for value in np.unique(labels):
                expected = 0 if value == 255 else 60 + 60 * value
                assert (levels[grown(labels == value, -2)] == expected).all(), step


@pytest.mark.parametrize("preset", TRAINING)
def test_threads_caches_and_resuming_change_nothing(shapes, preset):
    def loader(**options):
        small = dict(short_side=[96, 128]) if preset == "detr-train" else dict(size=[128, 128])
        return detprep.Loader(shapes, preset, 2, targets=ALL, **small, **options)

    for rank, world_size in [(0, 1), (0, 2), (1, 2)]:
        share = dict(rank=rank, world_size=world_size)
        first = loader(threads=1, cache_bytes=0, **share)
        expected = [digest(first), digest(first)]
        assert expected[0] != expected[1]
        for options in (dict(threads=5), dict(threads=2, cache_bytes=200_000)):
            other = loader(**options, **share)
            assert [digest(other), digest(other)] == expected
        stopped, resumed = loader(**share), loader(**share)
        head = digest(itertools.islice(stopped, 2))
        resumed.load_state_dict(json.loads(json.dumps(stopped.state_dict())))
        assert [head + digest(resumed), digest(resumed)] == expected


@pytest.mark.parametrize("preset", TRAINING)
def test_evaluation_never_augments(shapes, preset):
    dataset = shapes.subset(range(4))
    plain = detprep.Loader(dataset, preset, train=False, augment=[])
    assert digest(detprep.Loader(dataset, preset, train=False, seed=5)) == digest(plain)


def test_a_board_recipe_borrows_steps(shapes):
    batch = next(iter(detprep.Loader(shapes, "yunet", augment="yolo-train", camera="rgb565-le")))
    plain = next(iter(detprep.Loader(shapes, "yunet")))
    assert batch.data.dtype == np.int8 and batch.data.shape == plain.data.shape
    assert batch.num_boxes.sum() > plain.num_boxes.sum()
    # The camera's five bits of blue leave 32 levels.
    assert len(np.unique(batch.data[..., 0])) <= 33


def test_a_mosaic_closes_at_its_epoch_and_drops_are_counted(shapes, caplog):
    loader = detprep.Loader(shapes, "yolo-train", size=[128, 128], total_epochs=12)
    most = [max(batch.num_boxes.max() for batch in loader) for _ in range(3)]
    assert min(most[:2]) > 3 >= most[2]
    loader.set_epoch(0)
    boxes = sum(batch.num_boxes.sum() for batch in loader)
    assert boxes + loader.summary().dropped == 12 * 4 * 3
    assert not caplog.records


def test_batches_of_many_scales_have_little_padding():
    random = np.random.default_rng(0)
    images = [png(np.zeros(size, np.uint8)) for size in [(48, 64), (64, 48), (36, 64), (60, 60)]]
    records = [
        dict(image=random.choice(4), boxes=[[9, 9, 30, 30]], labels=["a"]) for _ in range(400)
    ]
    dataset = detprep.Dataset.from_records(
        own | dict(image=images[own["image"]]) for own in records
    )
    loader = detprep.Loader(dataset, "detr-train", short_side=[48, 64, 80])
    assert len({batch.sizes.min() for batch in loader}) >= 3
    assert loader.summary().padding < 0.03


def test_rare_classes_repeat_and_the_short_batch_can_go():
    image = png(noise(8, 8))
    labels = ["common"] * 96 + ["rare"] * 4
    records = (dict(image=image, boxes=[[1, 1, 6, 6]], labels=[label]) for label in labels)
    dataset = detprep.Dataset.from_records(records)
    loader = as_it_is(dataset, [], repeat_threshold=0.25, batch_size=8, order="shuffle")
    counts = collections.Counter(id for _ in range(50) for b in loader for id in b.image_ids)
    assert {counts[id] for id in range(96)} == {50}
    assert all(abs(counts[id] / 50 - (0.25 / 0.04) ** 0.5) < 0.25 for id in range(96, 100))
    loader = as_it_is(dataset, [], drop_last=True, batch_size=8)
    assert [len(batch.data) for batch in loader] == [8] * 12 == [8] * len(loader)
    with pytest.raises(ValueError, match="drop_last leaves no batch"):
        as_it_is(dataset, [], drop_last=True, batch_size=101)


def test_a_bad_image_is_skipped_as_a_sample_and_as_a_partner(shapes):
    records = [dict(image=own.image, boxes=own.boxes, labels=own.labels) for own in shapes]
    records[3]["image"] = records[3]["image"][:-400]
    dataset = detprep.Dataset.from_records(records, skip_bad=True)
    runs = [detprep.Loader(dataset, "yolo-train", size=[96, 96], threads=n) for n in (1, 4)]
    assert digest(runs[0]) == digest(runs[1])
    assert runs[0].summary().samples == 11
    assert [fault.split(":")[0] for fault in runs[0].summary().skipped] == ["record 3"]


def test_no_mirror_without_the_pairs_of_keypoints():
    record = dict(image=png(noise(20, 20)), boxes=[[1, 1, 19, 19]], labels=["a"])
    dataset = detprep.Dataset.from_records([record | dict(keypoints=[[[2, 3], [15, 4], [9, 9]]])])
    flip, targets = [dict(step="flip", probability=1)], ["boxes", "keypoints"]
    with pytest.raises(ValueError, match="keypoint_pairs"):
        as_it_is(dataset, flip, targets=targets)
    [batch] = as_it_is(dataset, flip, targets=targets, keypoint_pairs=[[0, 1]])
    assert batch.keypoints.tolist() == [[[[5, 4, 2], [18, 3, 2], [11, 9, 2]]]]


def test_an_overlap_map_numbers_the_boxes_and_puts_small_objects_on_top():
    boxes = np.array([[8, 8, 16, 16], [0, 0, 32, 24]])
    polygons = boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]]
    record = dict(image=png(noise(32, 32)), boxes=boxes, labels=["a", "b"], polygons=polygons)
    options = dict(targets=["boxes", "masks"], mask_stride=8, mask_overlap=True)
    [batch] = as_it_is(detprep.Dataset.from_records([record]), [], **options)
    assert batch.masks.tolist() == [[[2] * 4, [2, 1, 2, 2], [2] * 4, [0] * 4]]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ('{ step = "mozaic" }', "none of"),
        ('{ step = "affine", scale = [2, 1] }', "the lower first"),
        ('{ step = "flip", probability = 2 }', "0 to 1"),
        ('{ step = "hsv", hew = 0.1 }', "unknown key"),
        ('{ step = "one-of", lists = [[{ step = "crop", size = [0, 9] }]] }', "size"),
    ],
)
def test_a_bad_step_names_its_line(tmp_path, step, complaint):
    file = tmp_path / "recipe.toml"
    file.write_text(f'version = 1\naugment = [\n  {{ step = "flip" }},\n  {step},\n]\n')
    message = cli("recipe", file, status=2)
    assert "line 4" in message and complaint in message


def test_every_step_of_a_printed_recipe_reads_back(tmp_path):
    recipe = detprep.Recipe("yolo", augment=GEOMETRY)
    (tmp_path / "recipe.toml").write_text(str(recipe))
    assert detprep.Recipe(tmp_path / "recipe.toml").to_dict() == recipe.to_dict()
