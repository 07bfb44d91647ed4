"""Random layers: each adds an operator or a few after `x`, and returns the new tensors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .dice import Dice, DrawnNetwork
from .graph import SAME, VALID, Activation, Shape, Tensor, indices, window

# Bounds on a layer, so that an emulated board runs hundreds of models.
MOST_ELEMENTS = 20_000
MOST_MULTIPLY_ADDS = 1_000_000

Layer = Callable[[DrawnNetwork, Tensor], list[Tensor]]


class Unfit(Exception):
    """This layer cannot follow this tensor. Another is drawn."""


def require(condition: bool) -> None:
    if not condition:
        raise Unfit


def is_map(x: Tensor) -> bool:
    return len(x.shape) == 4 and x.shape[0] == 1


def activation(dice: Dice) -> int:
    none, relu, relu6 = Activation.NONE, Activation.RELU, Activation.RELU6
    return int(dice.pick([none, none, none, none, relu, relu, relu6, Activation.RELU_N1_TO_1]))


def axis_of(dice: Dice, x: Tensor) -> int:
    """Rarely the first, and as often counted from the end."""
    axis = dice.between(0 if dice.chance(0.1) else 1, len(x.shape) - 1)
    return axis - len(x.shape) * dice.between(0, 1)


def pair(dice: Dice, choices: list[int]) -> tuple[int, int]:
    first = dice.pick(choices)
    return first, dice.pick(choices) if dice.chance(0.3) else first


def sliding(dice: Dice, x: Tensor, kernels: list[int], dilate: bool = True) -> dict[str, Any]:
    """A window that fits `x`."""
    require(is_map(x))
    kernel = pair(dice, kernels)
    dilation = pair(dice, [1, 2, 2, 3]) if dilate and dice.chance(0.2) else (1, 1)
    fits = all((k - 1) * d < n for k, d, n in zip(kernel, dilation, x.shape[1:3], strict=True))
    drawn = {
        "kernel": kernel,
        "stride": pair(dice, [1, 1, 1, 1, 1, 2, 2, 3]),
        "padding": VALID if fits and dice.chance(0.4) else SAME,
        "activation": activation(dice),
    }
    dilated = {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
    return drawn | dilated if dilate else drawn


def conv(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    drawn, channels = sliding(net.dice, x, [1, 1, 1, 2, 3, 3, 3, 4, 5]), net.dice.channels()
    taps = math.prod(drawn["kernel"]) / math.prod(drawn["stride"])
    require(math.prod(x.shape) * taps * channels <= MOST_MULTIPLY_ADDS)
    return [net.conv(x, channels, **drawn)]


def depthwise(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    drawn = sliding(net.dice, x, [1, 2, 3, 3, 3, 3, 4, 5, 5])
    return [net.depthwise(x, net.dice.pick([1, 1, 1, 1, 1, 2, 3, 8]), **drawn)]


def pool(name: str, net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    drawn = sliding(net.dice, x, [1, 2, 2, 2, 3, 3, 4, 5], dilate=False)
    height, width = drawn.pop("kernel")
    if net.dice.chance(0.08):
        height, width = x.shape[1:3]
    return [net.apply(name, x, filterHeight=height, filterWidth=width, **window(**drawn))]


def fully_connected(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice = net.dice
    flatten = dice.chance(0.4)
    depth, channels = math.prod(x.shape) if flatten else x.shape[-1], dice.channels()
    require(math.prod(x.shape) * channels <= MOST_MULTIPLY_ADDS and depth * channels <= 50_000)
    parameters = net.parameters(x, (channels, depth), 0)
    options = {"fusedActivationFunction": activation(dice), "keepNumDims": not flatten}
    return [net.apply("FULLY_CONNECTED", x, *parameters, **options)]


def pad(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice = net.dice
    amounts = net.rng.integers(0, 4, (len(x.shape), 2))
    amounts[0] = 0
    if is_map(x):
        amounts[dice.pick([[3], [3], [1, 2], []])] = 0
    if dice.chance(0.7):
        return [net.apply("PAD", x, indices(amounts))]
    value = Tensor.constant(dice.pick([-128, dice.between(-128, 127)]), "int8", x.quantisation)
    return [net.apply("PADV2", x, indices(amounts), value)]


def padded(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    """A padding that an engine may fold into the window after it."""
    layer = net.dice.pick(["conv", "conv", "depthwise", "depthwise", "max_pool", "average_pool"])
    return LAYERS[layer](net, pad(net, x)[0])


def broadcasts(a: Shape, b: Shape) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


def arithmetic(name: str, net: DrawnNetwork, x: Tensor, y: Tensor | None = None) -> list[Tensor]:
    """With `y`, or else with an earlier tensor, `x` itself or a constant."""
    dice = net.dice
    earlier = [t for t in net.values if t is not x and t.dtype == "int8"]
    earlier = [t for t in earlier if broadcasts(t.shape, x.shape)]
    if y is None and dice.chance(0.7 if earlier else 0.15):
        y = dice.pick(earlier or [x])
    if y is None:
        shape = [n if dice.chance(0.6) else 1 for n in x.shape][dice.between(0, len(x.shape)) :]
        stored = net.rng.integers(-128, 128, shape)
        y = Tensor.constant(stored, "int8", dice.quantisation())
    require(math.prod(np.broadcast_shapes(x.shape, y.shape)) <= MOST_ELEMENTS)
    operands = dice.pick([(x, y), (y, x)])
    output = net.apply(name, *operands, fusedActivationFunction=activation(dice))
    # LiteRT aborts on a sum whose output is 2^19 times finer than an input.
    require(max(map(scale_of, operands)) < scale_of(output) * 2**12)
    return [output]


def scale_of(x: Tensor) -> float:
    assert x.quantisation
    return float(x.quantisation.scale)


def swish(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    return [net.apply("MUL", *net.dice.pick([list, reversed])([x, net.apply("LOGISTIC", x)]))]


def residual(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    require(is_map(x) and math.prod(x.shape) * x.shape[3] <= MOST_MULTIPLY_ADDS)
    dice = net.dice
    y = net.depthwise(x, kernel=pair(dice, [3, 3, 5]), activation=activation(dice))
    if dice.chance(0.6):
        y = net.conv(y, x.shape[3])
    return arithmetic(dice.pick(["ADD", "ADD", "ADD", "SUB", "MUL"]), net, x, y)


def excite(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    """A product with one computed weight for each channel."""
    require(is_map(x))
    squeezed = net.apply("MEAN", x, indices([1, 2]), keepDims=True)
    return arithmetic("MUL", net, x, net.apply("LOGISTIC", squeezed))


def concatenation(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice = net.dice
    axis = axis_of(dice, x)

    def others(tensor: Tensor) -> list[int]:
        return [n for a, n in enumerate(tensor.shape) if a != axis % len(x.shape)]

    fitting = [t for t in net.values if t.dtype == "int8" and len(t.shape) == len(x.shape)]
    fitting = [t for t in fitting if others(t) == others(x)]
    parts = [x]
    for _ in range(dice.pick([1, 1, 2, 3])):
        part = dice.pick([t for t in fitting if t not in parts] or fitting)
        if part is x and dice.chance(0.5):
            shape = list(x.shape)
            shape[axis] = dice.between(1, 5)
            part = Tensor.constant(net.rng.integers(-128, 128, shape), "int8", x.quantisation)
        elif part.quantisation != x.quantisation:
            part = net.convert(part, "int8", x.quantisation)
        parts.insert(dice.between(0, len(parts)), part)
    return [net.apply("CONCATENATION", *parts, axis=axis)]


def split(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    axis, count = axis_of(net.dice, x), net.dice.pick([2, 2, 3, 4])
    require(x.shape[axis] % count == 0)
    return net.apply_many("SPLIT", count, indices(axis), x, numSplits=count)


def span(dice: Dice, length: int) -> tuple[int, int]:
    """A first and a last index."""
    if dice.chance(0.4):
        return 0, length - 1
    first = dice.between(0, length // 2)
    return first, dice.between((first + length) // 2, length - 1)


def plain_slice(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    spans = [span(net.dice, length) for length in x.shape]
    sizes = [-1 if net.dice.chance(0.2) else last - first + 1 for first, last in spans]
    return [net.apply("SLICE", x, indices([first for first, _ in spans]), indices(sizes))]


def strided_slice(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice = net.dice
    masks = {"beginMask": 0, "endMask": 0, "shrinkAxisMask": 0}
    shrunk = dice.between(1, len(x.shape) - 1) if len(x.shape) > 2 and dice.chance(0.25) else None
    rows = []
    for axis, length in enumerate(x.shape):
        stride = 1 if axis == shrunk else dice.pick([1, 1, 1, 1, 1, 2, 3, -1, -2])
        first, last = span(dice, length)
        begin, end = (first, last + 1) if stride > 0 else (last, first - 1)
        if dice.chance(0.3):
            begin -= length
        if end < 0 or (end < length and dice.chance(0.3)):
            end -= length
        elif end == length and dice.chance(0.3):
            end = dice.pick([length + 3, 2**31 - 1])
        rows.append((begin, end, stride))
        for mask in ["shrinkAxisMask"] if axis == shrunk else ["beginMask", "endMask"]:
            masks[mask] |= (axis == shrunk or dice.chance(0.25)) << axis
    return [net.apply("STRIDED_SLICE", x, *map(indices, zip(*rows, strict=True)), **masks)]


def transpose(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    kept = 0 if net.dice.chance(0.15) else 1
    order = [*range(kept), *net.rng.permutation(range(kept, len(x.shape)))]
    return [net.apply("TRANSPOSE", x, indices(order))]


def reshape(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice, left, shape = net.dice, math.prod(x.shape), [1]
    for _ in range(dice.pick([0, 1, 2, 2])):
        shape.append(dice.pick([n for n in range(1, min(left, 64) + 1) if left % n == 0]))
        left //= shape[-1]
    shape.insert(dice.between(1, len(shape)), dice.pick([left, left, -1]))
    return [net.apply("RESHAPE", x, indices(shape))]


def resize(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    require(is_map(x))
    dice = net.dice
    if dice.chance(0.5):
        size = [n * factor for n, factor in zip(x.shape[1:3], pair(dice, [2, 2, 3]), strict=True)]
    else:
        size = [dice.between(max(n // 3, 1), 3 * n) for n in x.shape[1:3]]
    flags = {"alignCorners": dice.chance(0.4), "halfPixelCenters": dice.chance(0.5)}
    return [net.apply("RESIZE_NEAREST_NEIGHBOR", x, indices(size), **flags)]


def mean(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    dice = net.dice
    axes = [1, 2] if is_map(x) and dice.chance(0.6) else [axis_of(dice, x)]
    return [net.apply("MEAN", x, indices(axes), keepDims=len(x.shape) == 2 or dice.chance(0.5))]


def softmax(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    # LiteRT's last shift passes 31 bits where the exponentials sum to 512.
    require(1 < x.shape[-1] < 512)
    return [net.apply("SOFTMAX", x, beta=net.dice.pick([1.0, 1.0, 1.0, 0.5, 2.7]))]


def quantize(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    return [net.convert(x, "int8", net.calibrate(net.values[x]))]


def unary(name: str, net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    return [net.apply(name, x)]


LAYERS: dict[str, Layer] = {
    "conv": conv,
    "depthwise": depthwise,
    "max_pool": partial(pool, "MAX_POOL_2D"),
    "average_pool": partial(pool, "AVERAGE_POOL_2D"),
    "fully_connected": fully_connected,
    "pad": pad,
    "padded": padded,
    "add": partial(arithmetic, "ADD"),
    "sub": partial(arithmetic, "SUB"),
    "mul": partial(arithmetic, "MUL"),
    "swish": swish,
    "residual": residual,
    "excite": excite,
    "concatenation": concatenation,
    "split": split,
    "slice": plain_slice,
    "strided_slice": strided_slice,
    "transpose": transpose,
    "reshape": reshape,
    "resize": resize,
    "mean": mean,
    "softmax": softmax,
    "logistic": partial(unary, "LOGISTIC"),
    "relu": partial(unary, "RELU"),
    "relu6": partial(unary, "RELU6"),
    "quantize": quantize,
}
