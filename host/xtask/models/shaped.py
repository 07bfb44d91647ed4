"""Two published detectors' layers with random weights, for counting instructions and memory."""

from collections.abc import Iterator

import numpy as np

from .graph import SAME, Activation, Quantisation, Tensor, indices, window
from .network import Network
from .oracle import Case

RELU = Activation.RELU


def cases() -> Iterator[tuple[str, Case]]:
    yield "blazeface_128", blazeface()
    yield "anchor_yolo_192", anchor_yolo()


def blazeface() -> Case:
    """MediaPipe's BlazeFace for the front camera: 30.8 M multiply-adds."""
    unit_range = Quantisation.spanning(-1, 1)
    net = Network(np.random.default_rng(0), (1, 128, 128, 3), "float32", unit_range)
    x = net.conv(net.convert(net.input, "int8", unit_range), 24, (5, 5), (2, 2), activation=RELU)
    maps: list[Tensor] = []
    for stage in [[24, 28], [32, 36, 42], [48, 56, 64, 72, 80, 88], [96] * 5]:
        for block, channels in enumerate(stage):
            halves = bool(maps) and block == 0
            y = net.conv(net.depthwise(x, stride=(2, 2) if halves else (1, 1)), channels)
            if halves:
                x = _max_pool(net, x, 2)
            if channels > x.shape[3]:
                x = net.apply("PAD", x, indices([[0, 0]] * 3 + [[0, channels - x.shape[3]]]))
            x = net.apply("ADD", x, y, fusedActivationFunction=RELU)
        maps.append(x)
    outputs = []
    # A score, or a box and six points, for each anchor of the last two maps.
    for values in (1, 16):
        for x, anchors in zip(maps[2:], (2, 6), strict=True):
            rows = net.apply("RESHAPE", net.conv(x, anchors * values), indices([1, -1, values]))
            outputs.append(net.convert(rows, "float32"))
    return net.case(outputs)


def anchor_yolo() -> Case:
    """STMicroelectronics' YOLO LC v1, with five anchors and one class: 61.5 M multiply-adds."""
    pixels = Quantisation.spanning(0, 1)
    net = Network(np.random.default_rng(0), (1, 192, 192, 3), "uint8", pixels)
    x = net.convert(net.input, "int8", pixels)
    for channels in (16, 32, 64, 128):
        x = net.conv(x, channels, (3, 3), (2, 2), activation=RELU)
    for block, channels in enumerate((256, 256, 128, 256)):
        x = net.conv(net.depthwise(x), channels, activation=RELU)
        if block == 1:
            x = _max_pool(net, x, 1)
    return net.case([net.convert(net.conv(x, 5 * 6), "float32")])


def _max_pool(net: Network, x: Tensor, stride: int) -> Tensor:
    options = window((stride, stride), SAME, Activation.NONE)
    return net.apply("MAX_POOL_2D", x, filterHeight=2, filterWidth=2, **options)
