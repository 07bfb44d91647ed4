"""A graph of tensors and operators, and its .tflite file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
Activation = schema.ActivationFunctionType

# The schema's table of options for each operator that has one.
OPTIONS = {
    "ADD": "AddOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
    "MUL": "MulOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
    "SOFTMAX": "SoftmaxOptions",
    "SPLIT": "SplitOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
}


@dataclass(frozen=True)
class Quantisation:
    """real = (stored - zero_point) * scale. `scale` is one number, or one for each channel."""

    scale: Any
    zero_point: int = 0
    axis: int = 0

    @staticmethod
    def spanning(low: float, high: float) -> Quantisation:
        """The int8 steps from `low` to `high`, widened to hold zero."""
        low, high = min(low, 0.0), max(high, 0.0)
        scale = float(np.float32(max(high - low, 1e-6) / 255))
        return Quantisation(scale, round(-128 - low / scale))

    def real(self, stored: Array) -> Array:
        scale = np.reshape(self.scale, [-1 if a == self.axis else 1 for a in range(stored.ndim)])
        real: Array = (stored.astype(np.float64) - self.zero_point) * scale
        return real

    def int8(self, real: Array) -> Array:
        stored: Array = np.clip(np.rint(real / self.scale) + self.zero_point, -128, 127)
        return stored.astype(np.int8)


@dataclass(eq=False)
class Tensor:
    shape: Shape
    quantisation: Quantisation | None = None
    dtype: str = "int8"
    data: Array | None = None
    name: str = ""
    # The shape with -1 for each length that is chosen when the model runs.
    signature: Shape | None = None

    @staticmethod
    def constant(data: ArrayLike, dtype: str, quantisation: Quantisation | None = None) -> Tensor:
        array = np.asarray(data).astype(dtype)
        return Tensor(array.shape, quantisation, dtype, array)


@dataclass
class Operator:
    """`name` is the schema's, or else that of a custom operator. An absent input is None."""

    name: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class Graph:
    inputs: list[Tensor]
    operators: list[Operator] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    description: str = ""

    def add(self, name: str, inputs: list[Tensor | None], output: Tensor, **options: Any) -> Tensor:
        self.operators.append(Operator(name, inputs, [output], options))
        return output

    def tensors(self) -> list[Tensor]:
        used = (t for op in self.operators for t in (*op.inputs, *op.outputs) if t is not None)
        return list(dict.fromkeys([*self.inputs, *used]))

    def file(self, weights_after: bool = False) -> bytes:
        """With `weights_after`, constants follow the flatbuffer, as they do in large models."""
        tensors = self.tensors()
        index = {tensor: i for i, tensor in enumerate(tensors)}
        names = list(dict.fromkeys(op.name for op in self.operators))
        constants = {t: t.data.tobytes() for t in tensors if t.data is not None}
        # Buffer 0 is the empty one, by convention.
        buffers = {tensor: i + 1 for i, tensor in enumerate(constants)}
        subgraph = schema.SubGraphT(
            tensors=[_tensor(tensor, buffers.get(tensor, 0)) for tensor in tensors],
            inputs=[index[tensor] for tensor in self.inputs],
            outputs=[index[tensor] for tensor in self.outputs],
            operators=[_operator(op, names.index(op.name), index) for op in self.operators],
        )

        def flatbuffer(stored: list[Any]) -> bytes:
            model = schema.ModelT(
                version=3,
                operatorCodes=[_code(name) for name in names],
                subgraphs=[subgraph],
                description=self.description,
                buffers=[schema.BufferT(), *stored],
            )
            builder = flatbuffers.Builder()
            builder.Finish(model.Pack(builder), b"TFL3")
            return bytes(builder.Output())

        blobs = list(constants.values())
        if not weights_after:
            return flatbuffer([schema.BufferT(np.frombuffer(blob, np.uint8)) for blob in blobs])
        # Offsets have a fixed width, so a draft has the length of the final flatbuffer.
        stored = [schema.BufferT(offset=1, size=len(blob)) for blob in blobs]
        start, tail = len(_aligned(flatbuffer(stored))), b""
        for buffer, blob in zip(stored, blobs, strict=True):
            buffer.offset = start + len(tail)
            tail += _aligned(blob)
        return _aligned(flatbuffer(stored)) + tail


def _aligned(blob: bytes) -> bytes:
    return blob + bytes(-len(blob) % 16)


def _tensor(tensor: Tensor, buffer: int) -> Any:
    kind = getattr(schema.TensorType, tensor.dtype.upper())
    table = schema.TensorT(shape=list(tensor.shape), type=kind, buffer=buffer, name=tensor.name)
    table.shapeSignature = tensor.signature and list(tensor.signature)
    if quantisation := tensor.quantisation:
        scale = np.atleast_1d(quantisation.scale).astype(np.float32)
        table.quantization = schema.QuantizationParametersT(
            scale=scale,
            zeroPoint=np.full(len(scale), quantisation.zero_point, np.int64),
            quantizedDimension=quantisation.axis,
        )
    return table


def _operator(operator: Operator, code: int, index: dict[Tensor, int]) -> Any:
    table = schema.OperatorT(
        opcodeIndex=code,
        inputs=[-1 if tensor is None else index[tensor] for tensor in operator.inputs],
        outputs=[index[tensor] for tensor in operator.outputs],
    )
    if kind := OPTIONS.get(operator.name):
        table.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        table.builtinOptions = getattr(schema, kind + "T")(**operator.options)
    return table


def _code(name: str) -> Any:
    code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    return schema.OperatorCodeT(
        deprecatedBuiltinCode=min(code, 127),
        customCode=name if code == schema.BuiltinOperator.CUSTOM else None,
        builtinCode=code,
    )


def window(stride: tuple[int, int], padding: int, activation: int) -> dict[str, Any]:
    """The options that convolutions and pools share."""
    return {
        "strideH": stride[0],
        "strideW": stride[1],
        "padding": padding,
        "fusedActivationFunction": activation,
    }


def indices(values: ArrayLike) -> Tensor:
    return Tensor.constant(values, "int32")
