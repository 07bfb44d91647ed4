"""Seeded random models: one layer alone, or a graph of many."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .dice import Dice, DrawnNetwork, Style
from .graph import Array, Shape, Tensor, indices
from .layers import LAYERS, MOST_ELEMENTS, Unfit, is_map, require
from .oracle import Case

# Convolutions have the most paths in an engine, so they come up most.
ALONE = [*LAYERS, *["conv"] * 6, *["depthwise"] * 4, "padded"]
WINDOWS = [*["conv"] * 4, *["depthwise"] * 2, "padded", "padded", "residual", "max_pool"]
JOINS = ["add", "concatenation", "concatenation", "swish", "resize"]
STYLES: list[Style] = ["plain", "ties", "plain", "extreme"]


def cases(seed: int, count: int) -> Iterator[tuple[str, Case]]:
    """Even cases take the layers in turn, and odd ones are graphs. None depends on `count`."""
    for number in range(count):
        turn, place = divmod(number // 2, len(ALONE))
        dice = Dice(np.random.default_rng([seed, number]), STYLES[(turn + place) % len(STYLES)])
        while True:
            try:
                name, case = _case(dice, None if number % 2 else ALONE[place])
            except Unfit:
                continue
            yield f"{number:04}-{dice.style}-{name}", case
            break


def _case(dice: Dice, alone: str | None) -> tuple[str, Case]:
    net, x = _start(dice, alone)
    outputs = _layer(net, alone, x) if alone else _graph(net, x)
    kind = dice.pick(["int8"] * (12 if alone else 3) + ["uint8", "float32"])
    outputs = [_finish(net, output, kind) for output in outputs]
    case = net.case(outputs, weights_after=dice.chance(0.15))
    require(all(_is_spread(np.stack(output)) for output in zip(*case.outputs, strict=True)))
    names = [operator.name.lower() for operator in net.graph.operators]
    return f"{len(names)}-" + "+".join(dict.fromkeys(names))[:160], case


def _is_spread(values: Array) -> bool:
    """A flat or saturated output would hide a fault."""
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) >= min(4, values.size) and counts.max() <= 0.9 * values.size


def _shape(dice: Dice, alone: bool) -> Shape:
    while True:
        if dice.chance(0.2 if alone else 0.6):
            height, width = dice.between(24, 96), dice.between(1, 24)
        else:
            height, width = int(dice.magnitude(1, 24)), int(dice.magnitude(1, 34))
        shape = (1, height, width, dice.pick([1, 3, 3]) if dice.chance(0.3) else dice.channels())
        if 8 <= math.prod(shape) <= MOST_ELEMENTS // 2:
            break
    if dice.chance(0.25 if alone else 0.05):
        return dice.pick([(1, height * width, shape[3]), (1, math.prod(shape[2:]))])
    return shape


def _start(dice: Dice, alone: str | None) -> tuple[DrawnNetwork, Tensor]:
    """A network, and its first int8 tensor with the channels last."""
    shape, quantisation = _shape(dice, bool(alone)), dice.quantisation()
    if alone in ("logistic", "swish") and dice.style != "plain" and dice.chance(0.6):
        quantisation = replace(quantisation, scale=dice.styled(dice.magnitude(2, 10)))
    dtype = dice.pick(["int8"] * (12 if alone else 3) + ["uint8", "float32"])
    planar = len(shape) == 4 and dtype != "uint8" and dice.chance(0.05 if alone else 0.25)
    if planar:
        shape = (1, shape[3], *shape[1:3])
    net = DrawnNetwork(dice, shape, dtype, quantisation)
    x, to_channels_last = net.input, indices([0, 2, 3, 1])
    if dtype == "float32":
        # Half steps tie, and the ends fall outside the range.
        offsets = net.rng.choice([0, 0.5, -0.5, 0.3, -1.8, 2.4], shape) * quantisation.scale
        net.samples = [values + offsets.astype(np.float32) for values in net.samples]
        if planar and dice.chance(0.5):
            x, planar = net.apply("TRANSPOSE", x, to_channels_last), False
    if dtype == "uint8" and dice.chance(0.3):
        quantisation = net.calibrate(net.values[x])
    if dtype != "int8":
        x = net.convert(x, "int8", quantisation)
    return net, net.apply("TRANSPOSE", x, to_channels_last) if planar else x


def _finish(net: DrawnNetwork, x: Tensor, dtype: str) -> Tensor:
    if dtype == "int8":
        return x
    rescaled = dtype == "uint8" and net.dice.chance(0.3)
    return net.convert(x, dtype, net.calibrate(net.values[x]) if rescaled else None)


def _layer(net: DrawnNetwork, name: str, x: Tensor) -> list[Tensor]:
    """Adds the whole layer, or nothing."""
    operators, values = list(net.graph.operators), dict(net.values)
    try:
        outputs = LAYERS[name](net, x)
        for tensor in net.values.keys() - values.keys():
            require(math.prod(tensor.shape) <= MOST_ELEMENTS and _is_spread(net.values[tensor]))
    except Unfit:
        net.graph.operators, net.values = operators, values
        raise
    return outputs


def _graph(net: DrawnNetwork, x: Tensor) -> list[Tensor]:
    """Grows from `x`. Every tensor that nothing reads is an output, and so are a few others."""
    dice, operators = net.dice, net.dice.between(3, 21)
    # Some graphs are mostly chains of windows, as real networks are.
    layers = [*LAYERS, *JOINS, *WINDOWS * dice.pick([1, 3, 10])]
    made = [x]
    for _ in range(10 * operators):
        if len(net.graph.operators) >= operators:
            break
        maps = [tensor for tensor in made if is_map(tensor)] or made
        source = made[-1] if dice.chance(0.8) else dice.pick(dice.pick([made, maps]))
        try:
            made += _layer(net, dice.pick(layers), source)
        except Unfit:
            continue
    read = {tensor for operator in net.graph.operators for tensor in operator.inputs}
    inner = [tensor for tensor in net.values if tensor.dtype == "int8"][1:]
    outputs = [tensor for tensor in inner if tensor not in read or dice.chance(0.06)]
    require(len(net.graph.operators) >= 3 and 1 <= len(outputs) <= 6)
    return [outputs[i] for i in net.rng.permutation(len(outputs))]
