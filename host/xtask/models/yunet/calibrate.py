"""Runs the float network on a few photos, to learn the range of every channel.

Weights and values are rounded to fine powers of two, so that every sum is exact in a double. The
result then does not depend on the order in which a machine's BLAS or vector unit adds.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from ..graph import Array, Shape
from .layers import HEIGHT, WIDTH, Layer

# The accuracy tests must not use these.
PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png"]
ASTRONAUTS_FACE = (222, 115)
VALUE_BITS, WEIGHT_BITS = 12, 24
BORDER = [(1, 1), (1, 1), (0, 0)]


@dataclass
class Seen:
    """What a layer wrote. The arrays have a value for each channel."""

    shape: Shape
    low: Array
    high: Array
    mean: Array


def views(wheels: Path) -> Iterator[Array]:
    """BGR tensors of the windows, each as it is, and mirrored with harsh contrast."""
    for window in _windows(wheels / "skimage/data"):
        fitted = ImageOps.contain(window, (WIDTH, HEIGHT), Image.Resampling.BOX)
        for view in (fitted, ImageOps.mirror(ImageOps.autocontrast(fitted, cutoff=10))):
            yield np.asarray(view.crop((0, 0, WIDTH, HEIGHT)), np.float64)[..., ::-1]


def _windows(folder: Path) -> Iterator[Image.Image]:
    photos = [Image.open(folder / name).convert("RGB") for name in PHOTOS]
    for photo in photos:
        yield photo
        width, height = photo.width // 2, photo.height // 2
        for x, y in itertools.product((0, width), (0, height)):
            yield photo.crop((x, y, x + width, y + height))
    # A face drives the deep layers hardest, and each level has its own sizes of face.
    x, y = ASTRONAUTS_FACE
    for reach in (50, 60, 75, 90, 110, 135, 170, 220, 290, 380, 500):
        yield photos[0].crop((x - reach * 5 // 4, y - reach, x + reach * 5 // 4, y + reach))


def calibrate(layers: list[Layer], images: Iterator[Array]) -> dict[Layer, Seen]:
    shapes: dict[Layer, Shape] = {}
    rows: dict[Layer, list[Array]] = {layer: [] for layer in layers}
    for image in images:
        for layer, values in forward(layers, image).items():
            shapes[layer] = (1, *values.shape)
            summary = [over(over(values, 0), 0) for over in (np.min, np.max, np.sum)]
            rows[layer].append(np.stack(summary))
    seen = {}
    for layer, shape in shapes.items():
        lows, highs, sums = np.stack(rows[layer], 1)
        mean = sums.sum(0) / (len(sums) * shape[1] * shape[2])
        seen[layer] = Seen(shape, lows.min(0), highs.max(0), mean)
    return seen


def forward(layers: list[Layer], image: Array) -> dict[Layer, Array]:
    values = {layers[0]: image}
    for layer in layers[1:]:
        values[layer] = _run(layer, *(values[source] for source in layer.inputs))
    return values


def _run(layer: Layer, x: Array, *others: Array) -> Array:
    weights = _rounded(layer.weights, WEIGHT_BITS)
    match layer.operator:
        case "PAD":
            return np.pad(x, BORDER)
        case "MAX_POOL_2D":
            return np.asarray(np.max([x[i::2, j::2] for i in (0, 1) for j in (0, 1)], 0))
        case "RESIZE_NEAREST_NEIGHBOR":
            return x.repeat(2, 0).repeat(2, 1)
        case "ADD":
            return np.asarray(x + others[0])
        case "CONV_2D":
            windows = sliding_window_view(x, weights.shape[1:])[:: layer.stride, :: layer.stride, 0]
            sums = np.tensordot(windows, weights, ((2, 3, 4), (1, 2, 3)))
        case _:
            windows = sliding_window_view(np.pad(x, BORDER), x.shape)[:, :, 0]
            sums = np.einsum("ijyxc,ijc->yxc", windows, weights[..., 0].transpose(1, 2, 0).copy())
    sums = _rounded(sums + layer.bias, VALUE_BITS)
    return np.maximum(sums, 0) if layer.relu else sums


def _rounded(values: Array, bits: int) -> Array:
    return np.asarray(np.rint(values * 2.0**bits) / 2.0**bits)
