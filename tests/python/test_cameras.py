"""Regions, turns, the centre crop and every pixel format together, against OpenCV and Pillow."""

import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import detprep
from support import LEVELS, noise, painted, png

# OpenCV's own names start at the second row and column. These are the sensors' names.
BAYER = {
    f"bayer-{order.lower()}8": getattr(cv2, f"COLOR_Bayer{order}2RGB")
    for order in ("RGGB", "BGGR", "GRBG", "GBRG")
}
# The bytes for each pixel, and OpenCV's conversions to RGB and to gray.
FORMATS = {
    "bgr888": (3, cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY),
    "rgba8888": (4, cv2.COLOR_RGBA2RGB, cv2.COLOR_RGBA2GRAY),
    "rgb565-le": (2, cv2.COLOR_BGR5652RGB, cv2.COLOR_BGR5652GRAY),
    "gray8": (1, cv2.COLOR_GRAY2RGB, None),
    "yuyv-limited": (2, cv2.COLOR_YUV2RGB_YUY2, cv2.COLOR_YUV2GRAY_YUY2),
    "yvyu-limited": (2, cv2.COLOR_YUV2RGB_YVYU, cv2.COLOR_YUV2GRAY_YVYU),
    "nv12-limited": (1.5, cv2.COLOR_YUV2RGB_NV12, cv2.COLOR_YUV2GRAY_NV12),
    "nv21-limited": (1.5, cv2.COLOR_YUV2RGB_NV21, cv2.COLOR_YUV2GRAY_NV21),
} | {name: (1, code, None) for name, code in BAYER.items()}
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
BYTES = LEVELS | dict(filter="bilinear-u8", boxes="corners")


def turned(image, turn):
    return cv2.rotate(image, TURNS[turn % 360]) if turn % 360 else image


def sides(random, least=1):
    return [int(random.integers(least, random.choice([6, 40, 200]))) for _ in range(2)]


def frame_and_image(random, format, channels):
    """A frame of noise, and what OpenCV makes of it."""
    depth, to_rgb, to_gray = FORMATS[format]
    width, height = sides(random, 3)
    if "limited" in format:
        width, height = width & ~1, height & ~1
    shape = (height * 3 // 2, width) if depth == 1.5 else (height, width, depth)
    frame = random.integers(0, 256, shape, np.uint8)
    if channels == "gray" and to_gray is not None:
        return frame, cv2.cvtColor(frame, to_gray)
    rgb = cv2.cvtColor(frame, to_rgb)
    return frame, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if channels == "gray" else rgb


def some_region(random, width, height):
    x, y = random.integers(0, [width, height])
    return [int(own) for own in (x, y, *random.integers(1, [width - x + 1, height - y + 1]))]


def distance(found, expected):
    return np.abs(found.reshape(expected.shape).astype(float) - expected).max()


@pytest.mark.parametrize("format", FORMATS)
def test_a_frame_equals_opencvs_conversion_crop_resize_and_turn(format):
    random = np.random.default_rng(0)
    for _ in range(150):
        channels, turn = random.choice(["rgb", "gray"]), int(random.choice([0, 90, 180, 270]))
        frame, image = frame_and_image(random, format, channels)
        frame_size, size = image.shape[1::-1], sides(random)
        region = some_region(random, *frame_size) if random.random() < 0.6 else None
        x, y, width, height = region or (0, 0, *frame_size)
        image = image[y : y + height, x : x + width]
        if random.random() < 0.2:
            size = turned(image, turn).shape[1::-1]
        keys = BYTES | dict(resize="exact", size=size, turn=turn, region=region, channels=channels)
        found = detprep.prepare_frame(frame, format, frame_size, **keys).data[0]
        assert found.shape[1::-1] == tuple(size)
        as_it_lies = cv2.resize(image, size[::-1] if turn % 180 else size)
        assert distance(found, turned(as_it_lies, turn)) == 0, (frame_size, keys)
        assert distance(found, cv2.resize(turned(image, turn), size)) <= 1, (frame_size, keys)


@pytest.mark.parametrize("turn", TURNS)
def test_the_other_filters_turn_what_their_libraries_resize(turn):
    random = np.random.default_rng(turn)
    for _ in range(60):
        frame_size, size = sides(random, 2), sides(random)
        image, as_it_lies = noise(*frame_size), size[::-1] if turn % 180 else size
        pillow = Image.fromarray(image).resize(as_it_lies, Image.Resampling.BILINEAR)
        for filter, expected, tolerance in [
            ("antialiased", np.asarray(pillow), 0),
            ("bilinear", cv2.resize(image.astype(np.float32), as_it_lies), 0.07),
        ]:
            keys = dict(resize="exact", size=size, filter=filter, element="f32", layout="nchw")
            found = detprep.prepare_frame(image, "rgb888", frame_size, turn=turn, **LEVELS | keys)
            assert distance(found.data[0].transpose(1, 2, 0), turned(expected, turn)) <= tolerance


@pytest.mark.parametrize("filter", ["bilinear", "bilinear-u8", "antialiased"])
@pytest.mark.parametrize("grid", ["scale", "sizes"])
def test_a_turned_frame_is_within_a_level_of_the_upright_photo(filter, grid):
    random = np.random.default_rng(2)
    for _ in range(150):
        frame_size, turn = sides(random), int(random.choice(list(TURNS)))
        frame, rule = noise(*frame_size), random.choice(["fit", "cover", "exact"])
        keys = dict(resize=rule, size=sides(random), filter=filter, grid=grid, turn=turn)
        keys |= dict(region=some_region(random, *frame_size) if random.random() < 0.5 else None)
        recipe = detprep.Recipe(**LEVELS | keys | dict(pad_to=8, anchor="center", fill=114))
        found = detprep.prepare_frame(frame, "rgb888", frame_size, recipe).data
        expected = detprep.prepare(turned(frame, turn), recipe).data
        assert found.shape == expected.shape
        assert distance(found, expected) <= 1, (frame_size, keys)


def test_cover_equals_opencvs_resize_and_a_centre_crop():
    random = np.random.default_rng(3)
    for _ in range(300):
        source, (width, height) = sides(random, 2), sides(random)
        image, scale = noise(*source), max(width / source[0], height / source[1])
        for grid, resized in [
            ("scale", cv2.resize(image, None, fx=scale, fy=scale)),
            ("sizes", cv2.resize(image, [round(side * scale) for side in source])),
        ]:
            if grid == "scale" and scale == 0.5 and any(side % 2 for side in source):
                continue  # OpenCV averages areas there.
            x, y = (resized.shape[1] - width) // 2, (resized.shape[0] - height) // 2
            keys = BYTES | dict(resize="cover", size=(width, height), grid=grid)
            found = detprep.prepare(image, **keys).data[0]
            assert np.array_equal(found, resized[y : y + height, x : x + width]), (source, keys)


def bright_box(image):
    rows, columns = np.nonzero(image.reshape(*image.shape[:2], -1).max(2) > 127)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], np.float32)


@pytest.mark.parametrize("turn", [0, *TURNS])
@pytest.mark.parametrize("region", [None, (51, 23, 190, 170)])
@pytest.mark.parametrize("resize", ["fit", "cover", "exact"])
def test_what_is_found_in_the_tensor_maps_back_to_the_sensors_frame(turn, region, resize):
    frame = np.zeros((240, 320), np.uint8)
    frame[80:130, 110:180] = 255
    keys = dict(resize=resize, size=(400, 360), pad_to="size", anchor="center")
    batch = detprep.prepare_frame(
        frame, "gray8", (320, 240), turn=turn, region=region, **BYTES | keys
    )
    found = bright_box(batch.data[0])
    assert np.abs(batch.to_source([found], 0)[0] - bright_box(frame)).max() < 0.6
    upright = (found - np.tile(batch.offsets[0], 2)) / np.tile(batch.scales[0], 2)
    assert np.abs(upright - bright_box(turned(frame, turn))).max() < 0.6


def mosaic(image, order):
    channels = np.array(["rgb".index(colour) for colour in order]).reshape(2, 2)
    y, x = np.indices(image.shape[:2])
    return image[y, x, channels[y % 2, x % 2]]


@pytest.mark.parametrize("turn", [0, *TURNS])
@pytest.mark.parametrize("camera", ["yvyu-limited", *BAYER])
def test_training_with_a_camera_gets_the_boards_bytes(turn, camera):
    photo = noise(122, 90)
    on_sensor = turned(photo, -turn)
    if camera in BAYER:
        frame = mosaic(on_sensor, camera[6:10])
    else:
        frame = cv2.cvtColor(on_sensor, cv2.COLOR_RGB2YUV_YVYU)
    dataset = detprep.Dataset.from_records(
        [dict(image=png(photo), boxes=[[40, 30, 60, 50]], labels=["spot"])]
    )
    for region in (None, (7, 11, 80, 70)):
        keys = dict(resize="cover", size=(64, 48), turn=turn, region=region, camera=camera)
        recipe = detprep.Recipe("yunet", flip="none", **keys)
        board = detprep.prepare_frame(frame, camera, on_sensor.shape[1::-1], recipe)
        [batch] = detprep.Loader(dataset, recipe)
        assert np.array_equal(batch.data, board.data)
        assert np.array_equal(detprep.prepare(photo, recipe).data, board.data)


@pytest.mark.parametrize("augment", ["none", [{"step": "flip"}]])
@pytest.mark.parametrize("camera", [None, "rgb565-le"])
@pytest.mark.parametrize("turn", [0, 90, 180])
def test_training_labels_stay_on_their_objects(augment, camera, turn):
    keys = dict(resize="cover", size=(150, 120), region=(5, 10, 110, 100), background=False)
    keys |= dict(turn=turn, camera=camera, augment=augment, targets=["boxes", "masks"])
    seen = 0
    for batch in detprep.Loader(painted(6), batch_size=1, **BYTES | keys):
        image = batch.data[0].astype(int)
        assert image.shape == (120, 150, 3)
        for (*box, label), mask in zip(batch.gt_boxes[0], batch.masks, strict=True):
            # The spots are white and yellow.
            own = (image[..., int(label)] > 127) & (image.sum(2) < 300)
            if own.sum() > 400:
                seen += 1
                assert mask[own].mean() > 0.85
                assert (bright_box(255 * own) - box)[:2].min() > -2.5
                assert (bright_box(255 * own) - box)[2:].max() < 2.5
    assert seen >= 10


def test_a_class_for_each_pixel_follows_the_region_and_the_centre_crop(tmp_path):
    classes = noise(200, 150)[..., 0] % 5
    for folder in ("JPEGImages", "SegmentationClass"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_bytes(png(classes))
    keys = dict(resize="cover", size=(50, 60), grid="sizes", turn=90, region=(9, 20, 100, 170))
    [batch] = detprep.Loader(detprep.Dataset(tmp_path), "fcn-voc", train=False, **keys)
    shown = turned(turned(classes, -90)[20:190, 9:109], 90)
    resized = np.asarray(Image.fromarray(shown).resize((102, 60), Image.Resampling.NEAREST))
    assert np.array_equal(batch.labels[0, 0], resized[:, 26:76])


def test_a_stored_batch_keeps_its_way_back():
    keys = BYTES | dict(resize="none", turn=270, region=(2, 1, 5, 3))
    batch = pickle.loads(pickle.dumps(detprep.prepare_frame(bytes(32), "gray8", (8, 4), **keys)))
    assert batch.to_source([0, 0, 1, 2]).tolist() == [5, 1, 7, 2]


def test_a_photo_that_the_region_overruns_is_named(tmp_path):
    (tmp_path / "small.png").write_bytes(png(noise(20, 20)))
    with pytest.raises(detprep.DataError, match=r"small\.png.*outside the 20x20"):
        detprep.prepare([noise(90, 90), tmp_path / "small.png"], region=(0, 0, 30, 30))


def test_a_photo_is_not_turned():
    rgba = np.dstack([noise(40, 30), np.full((30, 40), 255, np.uint8)])
    for photo in (rgba, rgba[..., :3], rgba[..., 2::-1]):
        found = detprep.prepare(photo, resize="none", turn=90, **BYTES).data[0]
        assert np.array_equal(found, photo[..., :3])


@pytest.mark.parametrize(
    ("format", "keys", "message"),
    [
        ("gray8", dict(turn=45), "turn: expected 0, 90, 180 or 270"),
        ("gray8", dict(region=(0, 0, 0, 1)), "region: expected"),
        ("gray8", dict(region=(5, 0, 4, 2)), "outside the 8x2"),
        ("bayer-rggb8", {}, "8x2, and it must be at least 3x3"),
    ],
)
def test_what_cannot_be_done_is_named(format, keys, message):
    with pytest.raises(ValueError, match=message):
        detprep.prepare_frame(bytes(16), format, (8, 2), **keys)
