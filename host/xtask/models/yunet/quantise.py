"""The float layers as an int8 graph.

A tensor has one scale, so a quiet channel would get few of its steps. But ReLU, pools and resizing
commute with a positive gain. So each convolution amplifies its channels to about the same range,
and the next divides the gain out of its weights. The network computes the same function.
"""

import math
from typing import Any

import numpy as np

from ..graph import SAME, VALID, Activation, Array, Graph, Quantisation, Tensor, indices, window
from .calibrate import BORDER, Seen
from .layers import HEIGHT, Layer

PIXELS = Quantisation(1.0, -128)
# The outputs spend their steps where faces are. Logits stop at ±8, and a box's values at -2 and
# 3.1, which is the logarithm of 22 cells: wider than the image.
LOGITS, BOXES = Quantisation(1 / 16), Quantisation(1 / 50, -28)
OUTPUTS = {"cls": LOGITS, "obj": LOGITS, "bbox": BOXES}
# Room for values larger than calibration saw, by a map's stride. Fine maps showed it many values,
# and suffer most from rounding. Coarse ones showed it few, and suffer most from clipping.
HEADROOM = {2: 1.0, 4: 1.25, 8: 1.75, 16: 2.0, 32: 2.0}
# A channel that these photos leave quiet may be loud on others.
MOST_GAIN = 4


def quantise(layers: list[Layer], seen: dict[Layer, Seen]) -> Graph:
    gains = _gains(layers, seen)
    tensors = {layers[0]: Tensor(seen[layers[0]].shape, PIXELS, name=layers[0].name)}
    graph = Graph([tensors[layers[0]]], description="YuNet-s from yuface 2023.5.1")
    for layer in layers[1:]:
        source, shape = layer.inputs[0], seen[layer].shape
        inputs: list[Tensor | None] = [tensors[each] for each in layer.inputs]
        options: dict[str, Any] = {}
        quantisation = tensors[source].quantisation
        assert quantisation
        match layer.operator:
            case "PAD":
                inputs.append(indices([(0, 0), *BORDER]))
            case "MAX_POOL_2D":
                options = window((2, 2), VALID, Activation.NONE)
                options |= {"filterHeight": 2, "filterWidth": 2}
            case "RESIZE_NEAREST_NEIGHBOR":
                inputs.append(indices(shape[1:3]))
                options = {"halfPixelCenters": True}
            case "ADD":
                quantisation = _spanning(seen[layer], gains[layer])
            case _:
                inputs += _parameters(layer, gains, seen[source].mean, quantisation.scale)
                options = _convolution(layer)
                quantisation = OUTPUTS.get(layer.head) or _spanning(seen[layer], gains[layer])
        output = Tensor(shape, quantisation, name=layer.name)
        tensors[layer] = graph.add(layer.operator, inputs, output, **options)
    graph.outputs = [tensors[layer] for layer in layers if layer.head]
    return graph


def _gains(layers: list[Layer], seen: dict[Layer, Seen]) -> dict[Layer, Array]:
    """What each layer's channels are multiplied by."""
    gains: dict[Layer, Array] = {}

    def share(layer: Layer, gain: Array) -> None:
        gains[layer] = gain
        if not layer.weights.size:
            for source in layer.inputs:
                share(source, gain)

    # The terms of a sum must have the gains that suit the sum.
    for layer in layers:
        if layer.operator == "ADD":
            share(layer, _levelling(seen[layer]))
    for layer in layers:
        if layer.head or not layer.inputs:
            gains[layer] = np.ones(seen[layer].shape[3])
        elif layer not in gains:
            gains[layer] = _levelling(seen[layer]) if layer.weights.size else gains[layer.inputs[0]]
    return gains


def _levelling(seen: Seen) -> Array:
    """A channel that swings further down than up is also negated, to suit the one zero point."""
    peaks = np.maximum(seen.high, -seen.low)
    gain = peaks.max() / np.maximum(peaks, peaks.max() / MOST_GAIN)
    return np.asarray(np.where(seen.high >= -seen.low, gain, -gain))


def _spanning(seen: Seen, gain: Array) -> Quantisation:
    ends = np.stack([seen.low, seen.high]) * gain * HEADROOM[HEIGHT // seen.shape[1]]
    return Quantisation.spanning(float(ends.min()), float(ends.max()))


def _convolution(layer: Layer) -> dict[str, Any]:
    stride = (layer.stride, layer.stride)
    activation = Activation.RELU if layer.relu else Activation.NONE
    if layer.operator == "CONV_2D":
        return window(stride, VALID, activation)
    return window(stride, SAME, activation) | {"depthMultiplier": 1}


def _parameters(
    layer: Layer, gains: dict[Layer, Array], mean: Array, input_scale: float
) -> list[Tensor]:
    """The weights and the bias. `mean` is that of each input channel."""
    is_depthwise = layer.operator == "DEPTHWISE_CONV_2D"
    by_output = (-1, 1, 1, 1)
    by_input = by_output if is_depthwise else (1, 1, 1, -1)
    gain, input_gain = gains[layer], gains[layer.inputs[0]].reshape(by_input)
    weights = layer.weights * gain.reshape(by_output) / input_gain
    bias = layer.bias * gain
    # A pruned channel has next to no weights, and its bias must still fit.
    scale = np.maximum(_closest_scale(weights), np.abs(bias) / input_scale / 2**24)
    scale = scale.astype(np.float32).astype(np.float64)
    stored = np.rint(weights / scale.reshape(by_output))
    # Rounding the weights shifts a channel's mean, which the bias takes back.
    lost = (weights - stored * scale.reshape(by_output)) * mean.reshape(by_input) * input_gain
    bias += [math.fsum(channel.flat) for channel in lost]
    step = scale * input_scale
    if is_depthwise:
        stored = stored.transpose(3, 1, 2, 0)
    return [
        Tensor.constant(stored, "int8", Quantisation(scale, 0, 3 if is_depthwise else 0)),
        Tensor.constant(np.rint(bias / step), "int32", Quantisation(step)),
    ]


def _closest_scale(weights: Array) -> Array:
    """For each channel, the one of 32 fine scales that best keeps its weights and their sum."""
    rows = weights.reshape(len(weights), -1)
    scales = np.maximum(np.abs(rows).max(1), 1e-12) / np.arange(127, 95, -1)[:, None]
    errors = np.rint(rows / scales[..., None]) * scales[..., None] - rows
    costs = np.square(errors).sum(2) + np.square(errors.sum(2))
    return np.asarray(scales[costs.argmin(0), range(len(rows))])
