"""Int8 networks with random weights, whose scales are calibrated as they are built."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .graph import SAME, Activation, Array, Graph, Operator, Quantisation, Shape, Tensor, window
from .oracle import Case, Oracle, as_type, samples

# LiteRT fixes the output of LOGISTIC and SOFTMAX.
PROBABILITY = Quantisation(1 / 256, -128)
# These move values about, so their output has their input's quantisation.
MOVERS = {
    "AVERAGE_POOL_2D",
    "CONCATENATION",
    "MAX_POOL_2D",
    "PAD",
    "PADV2",
    "RESHAPE",
    "RESIZE_NEAREST_NEIGHBOR",
    "SLICE",
    "SPLIT",
    "STRIDED_SLICE",
    "TRANSPOSE",
}


class Network:
    """Each operator is first run alone in floats, by LiteRT, on the samples that reach it. That
    gives its output's shape, and a scale at which the output is neither saturated nor flat."""

    def __init__(
        self, rng: np.random.Generator, shape: Shape, dtype: str, quantisation: Quantisation
    ) -> None:
        """`quantisation` is that of the input as int8."""
        self.rng = rng
        stored = samples(rng, shape)
        self.samples = [as_type(values, dtype, quantisation) for values in stored]
        self.input = _typed(shape, dtype, quantisation)
        self.graph = Graph([self.input])
        self.values = {self.input: np.stack([quantisation.real(values) for values in stored])}

    def case(self, outputs: list[Tensor], weights_after: bool = False) -> Case:
        self.graph.outputs = outputs
        return Case.answered(self.graph.file(weights_after), self.samples)

    def calibrate(self, values: Array) -> Quantisation:
        return Quantisation.spanning(float(values.min()), float(values.max()))

    def apply(self, name: str, *inputs: Tensor | None, **options: Any) -> Tensor:
        return self.apply_many(name, 1, *inputs, **options)[0]

    def apply_many(
        self, name: str, count: int, *inputs: Tensor | None, **options: Any
    ) -> list[Tensor]:
        """Adds an operator with `count` outputs."""
        source = next(tensor for tensor in inputs if tensor in self.values)
        assert source is not None
        operator = Operator(name, list(inputs), [], options)
        for values in self._in_floats(operator, count):
            if name in MOVERS:
                quantisation = source.quantisation
            elif name in ("LOGISTIC", "SOFTMAX"):
                quantisation = PROBABILITY
            else:
                quantisation = self.calibrate(values)
            output = Tensor(values.shape[1:], quantisation, source.dtype)
            operator.outputs.append(self._holding(output, values))
        self.graph.operators.append(operator)
        return operator.outputs

    def convert(self, x: Tensor, dtype: str, quantisation: Quantisation | None = None) -> Tensor:
        """QUANTIZE, or DEQUANTIZE. `quantisation` is that of int8, and `x`'s own by default."""
        quantisation = quantisation or x.quantisation
        assert quantisation
        output = self._holding(_typed(x.shape, dtype, quantisation), self.values[x])
        return self.graph.add("DEQUANTIZE" if dtype == "float32" else "QUANTIZE", [x], output)

    def conv(
        self,
        x: Tensor,
        channels: int,
        kernel: tuple[int, int] = (1, 1),
        stride: tuple[int, int] = (1, 1),
        padding: int = SAME,
        activation: int = Activation.NONE,
        **options: Any,
    ) -> Tensor:
        parameters = self.parameters(x, (channels, *kernel, x.shape[3]), 0)
        options |= window(stride, padding, activation)
        return self.apply("CONV_2D", x, *parameters, **options)

    def depthwise(
        self,
        x: Tensor,
        multiplier: int = 1,
        kernel: tuple[int, int] = (3, 3),
        stride: tuple[int, int] = (1, 1),
        padding: int = SAME,
        activation: int = Activation.NONE,
        **options: Any,
    ) -> Tensor:
        parameters = self.parameters(x, (1, *kernel, x.shape[3] * multiplier), 3)
        options |= window(stride, padding, activation) | {"depthMultiplier": multiplier}
        return self.apply("DEPTHWISE_CONV_2D", x, *parameters, **options)

    def parameters(self, x: Tensor, shape: Shape, axis: int) -> list[Tensor | None]:
        """Weights with their output channels on `axis`, and a bias."""
        stored = np.clip(np.rint(self.rng.normal(0, 50, shape)), -127, 127)
        scale = self.steady_scale(x, stored, axis) * self.rng.uniform(0.6, 1.4, shape[axis])
        return self.weighted(x, stored, scale, axis, self.rng.normal(0, 0.5, shape[axis]))

    def steady_scale(self, x: Tensor, weights: Array, axis: int) -> float:
        """The scale of weights that gives outputs of about 2, which activations bend."""
        gain = math.sqrt(max(float(np.sum(weights**2)) / weights.shape[axis], 1))
        return 2 / (gain * max(math.sqrt(np.mean(self.values[x] ** 2)), 1e-3))

    def weighted(
        self, x: Tensor, weights: Array, scale: Any, axis: int, bias: Array
    ) -> list[Tensor | None]:
        assert x.quantisation
        scale = np.float32(scale).astype(np.float64)
        step = scale * x.quantisation.scale
        # The rest of an int32 is left for the sum.
        stored = np.clip(np.rint(bias / step), -(2**30), 2**30)
        return [
            Tensor.constant(weights, "int8", Quantisation(scale, 0, axis if scale.ndim else 0)),
            Tensor.constant(stored, "int32", Quantisation(step)),
        ]

    def _holding(self, tensor: Tensor, values: Array) -> Tensor:
        if tensor.dtype == "int8" and (quantisation := tensor.quantisation):
            values = quantisation.real(quantisation.int8(values))
        self.values[tensor] = values
        return tensor

    def _in_floats(self, operator: Operator, count: int) -> list[Array]:
        """Each output of `operator`, with the samples on a new first axis."""
        fed = [tensor for tensor in self.values if tensor in operator.inputs]
        twins = {tensor: _in_floats(tensor) for tensor in operator.inputs if tensor is not None}
        inputs = [tensor and twins[tensor] for tensor in operator.inputs]
        outputs = [Tensor((), dtype="float32") for _ in range(count)]
        twin = replace(operator, inputs=inputs, outputs=outputs)
        oracle = Oracle(Graph([twins[tensor] for tensor in fed], [twin], outputs).file())
        answers = [
            oracle(*(self.values[tensor][k].astype(np.float32) for tensor in fed))
            for k in range(len(self.samples))
        ]
        return [np.stack(output).astype(np.float64) for output in zip(*answers, strict=True)]


def _in_floats(tensor: Tensor) -> Tensor:
    if tensor.data is None:
        return Tensor(tensor.shape, dtype="float32")
    if tensor.quantisation is None:
        return tensor
    return Tensor.constant(tensor.quantisation.real(tensor.data), "float32")


def _typed(shape: Shape, dtype: str, int8: Quantisation) -> Tensor:
    unsigned = replace(int8, zero_point=int8.zero_point + 128)
    return Tensor(shape, {"int8": int8, "uint8": unsigned}.get(dtype), dtype)
