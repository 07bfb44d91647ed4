"""Filters, pixel formats and quantising, against OpenCV, Pillow and NumPy."""

import cv2
import numpy as np
import pytest
from PIL import Image

import detprep
from support import CAFFE_MEANS, FLOAT_TOLERANCE, LEVELS, TOLERANCE_WITHOUT_IPP, noise


def size_pairs(count=400):
    rng = np.random.default_rng(0)
    pairs = [
        ((640, 480), (320, 240)),
        ((320, 240), (96, 72)),
        ((4001, 37), (250, 9)),
        ((333, 500), (799, 1200)),
    ]
    for _ in range(count):
        sides = [int(rng.integers(1, rng.choice([4, 40, 300]))) for _ in range(4)]
        pairs.append((tuple(sides[:2]), tuple(sides[2:])))
    return pairs


def resized(image, size, **changes):
    return detprep.prepare(image, resize="exact", size=size, **{**LEVELS, **changes}).data[0]


def test_the_8_bit_filter_equals_opencv():
    for source, size in size_pairs():
        image = noise(*source)
        assert np.array_equal(
            resized(image, size, filter="bilinear-u8"), cv2.resize(image, size)
        ), (source, size)


def test_the_antialiased_filter_equals_pillow():
    for source, size in size_pairs():
        image = noise(*source)
        expected = Image.fromarray(image).resize(size, Image.Resampling.BILINEAR)
        assert np.array_equal(resized(image, size, filter="antialiased"), expected), (source, size)


def test_the_float_filter_equals_opencv_given_a_scale():
    for (width, height), (short, _) in size_pairs():
        scale = short / min(width, height)
        # On a source one pixel thin, OpenCV is as far off as it is without IPP.
        tolerance = FLOAT_TOLERANCE if min(width, height) > 1 else TOLERANCE_WITHOUT_IPP
        if scale * max(width, height) <= 2000:
            image = noise(width, height)
            expected = cv2.resize(
                (image[..., ::-1] - CAFFE_MEANS).astype(np.float32), None, fx=scale, fy=scale
            )
            found = detprep.prepare(image, short_side=short, max_side=None, layout="nhwc").data[0]
            assert found.shape == expected.shape
            assert np.abs(found - expected).max() <= tolerance, (width, height, short)


WIDTH, HEIGHT = 322, 240


def full_range(luma, u, v):
    chroma = [np.kron(plane, np.ones((HEIGHT // len(plane), 2), np.uint8)) for plane in (v, u)]
    return cv2.cvtColor(np.dstack([luma, *chroma]), cv2.COLOR_YCrCb2RGB)


def converter(code):
    return lambda frame: cv2.cvtColor(frame, code)


def swapped(convert):
    return lambda frame: convert(np.ascontiguousarray(frame[..., ::-1]))


def yuyv_full(frame):
    return full_range(frame[..., 0], frame[:, ::2, 1], frame[:, 1::2, 1])


def nv12_full(frame):
    return full_range(frame[:HEIGHT], frame[HEIGHT:, ::2], frame[HEIGHT:, 1::2])


def yvyu_full(frame):
    return full_range(frame[..., 0], frame[:, 1::2, 1], frame[:, ::2, 1])


def nv21_full(frame):
    return full_range(frame[:HEIGHT], frame[HEIGHT:, 1::2], frame[HEIGHT:, ::2])


PAIRS, NV12 = (HEIGHT, WIDTH, 2), (HEIGHT * 3 // 2, WIDTH)
FORMATS = {
    "rgb888": ((HEIGHT, WIDTH, 3), np.copy, converter(cv2.COLOR_RGB2GRAY)),
    "bgr888": ((HEIGHT, WIDTH, 3), converter(cv2.COLOR_BGR2RGB), converter(cv2.COLOR_BGR2GRAY)),
    "rgba8888": ((HEIGHT, WIDTH, 4), converter(cv2.COLOR_RGBA2RGB), converter(cv2.COLOR_RGBA2GRAY)),
    "gray8": ((HEIGHT, WIDTH), converter(cv2.COLOR_GRAY2RGB), np.copy),
    "rgb565-le": (PAIRS, converter(cv2.COLOR_BGR5652RGB), converter(cv2.COLOR_BGR5652GRAY)),
    "rgb565-be": (
        PAIRS,
        swapped(converter(cv2.COLOR_BGR5652RGB)),
        swapped(converter(cv2.COLOR_BGR5652GRAY)),
    ),
    "yuyv-limited": (PAIRS, converter(cv2.COLOR_YUV2RGB_YUY2), converter(cv2.COLOR_YUV2GRAY_YUY2)),
    "uyvy-limited": (PAIRS, converter(cv2.COLOR_YUV2RGB_UYVY), converter(cv2.COLOR_YUV2GRAY_UYVY)),
    "nv12-limited": (NV12, converter(cv2.COLOR_YUV2RGB_NV12), converter(cv2.COLOR_YUV2GRAY_NV12)),
    "yuyv-full": (PAIRS, yuyv_full, converter(cv2.COLOR_YUV2GRAY_YUY2)),
    "uyvy-full": (PAIRS, swapped(yuyv_full), converter(cv2.COLOR_YUV2GRAY_UYVY)),
    "nv12-full": (NV12, nv12_full, converter(cv2.COLOR_YUV2GRAY_NV12)),
    "yvyu-limited": (PAIRS, converter(cv2.COLOR_YUV2RGB_YVYU), converter(cv2.COLOR_YUV2GRAY_YVYU)),
    "nv21-limited": (NV12, converter(cv2.COLOR_YUV2RGB_NV21), converter(cv2.COLOR_YUV2GRAY_NV21)),
    "yvyu-full": (PAIRS, yvyu_full, converter(cv2.COLOR_YUV2GRAY_YVYU)),
    "nv21-full": (NV12, nv21_full, converter(cv2.COLOR_YUV2GRAY_NV21)),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), (128, 96)])
def test_camera_formats_equal_opencv(format, size):
    shape, to_rgb, to_gray = FORMATS[format]
    frame = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    strided = np.pad(frame.reshape(len(frame), -1), [(0, 0), (0, 5)])
    for channels, convert in [("rgb", to_rgb), ("gray", to_gray)]:
        recipe = detprep.Recipe(
            resize="exact", size=size, filter="bilinear-u8", **{**LEVELS, "channels": channels}
        )
        for data, stride in [(frame, None), (strided.tobytes(), strided.shape[1])]:
            found = detprep.prepare_frame(data, format, (WIDTH, HEIGHT), recipe, stride=stride)
            assert np.array_equal(found.data.squeeze(), cv2.resize(convert(frame), size))


@pytest.mark.parametrize(
    ("format", "code"),
    [
        ("rgb565-le", cv2.COLOR_RGB2BGR565),
        ("yuyv-limited", cv2.COLOR_RGB2YUV_YUY2),
        ("uyvy-limited", cv2.COLOR_RGB2YUV_UYVY),
        ("gray8", cv2.COLOR_RGB2GRAY),
    ],
)
def test_a_photo_through_a_camera_format_is_that_cameras_frame(format, code):
    image = noise(WIDTH, HEIGHT)
    device = detprep.prepare_frame(cv2.cvtColor(image, code), format, (WIDTH, HEIGHT), "yunet")
    assert np.array_equal(detprep.prepare(image, "yunet", camera=format).data, device.data)
    assert not np.array_equal(detprep.prepare(image, "yunet").data, device.data)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "gray8"])
def test_camera_formats_keep_flat_colours_at_odd_sizes(format):
    image = cv2.resize(noise(9, 7), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:-1, :-1]
    found = detprep.prepare(image, resize="none", camera=format, **LEVELS).data[0]
    assert np.abs(found.astype(int) - image).max() <= (7 if "565" in format else 2)


@pytest.mark.parametrize("filter", ["bilinear", "bilinear-u8", "antialiased"])
@pytest.mark.parametrize(("element", "zero_point"), [("i8", -14), ("u8", 114)])
def test_integers_are_the_floats_rounded_and_saturated(filter, element, zero_point):
    image, scale = noise(50, 70), np.float32(0.0157)
    recipe = detprep.Recipe("mmdet", short_side=90, filter=filter, fill=255)
    steps = np.rint(detprep.prepare(image, recipe).data / scale) + zero_point
    found = detprep.prepare(
        image, recipe, element=element, quant_scale=scale, zero_point=zero_point
    ).data
    limits = np.iinfo(found.dtype)
    assert steps.min() < limits.min and steps.max() > limits.max
    assert np.array_equal(found, steps.clip(limits.min, limits.max))
