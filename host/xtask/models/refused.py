"""Well-formed models that the compiler must refuse, and one with names that it must escape."""

from collections.abc import Iterator

import numpy as np

from .graph import SAME, Activation, Graph, Quantisation, Tensor, window
from .network import Network
from .oracle import Case

STEPS = Quantisation(0.05)
MAP = (1, 8, 8, 3)
AWKWARD = 'a "quoted" \'name\' \\ \\u{0}\n*/ /* "# {x} %s ??/\r\t\x1b[31m\u202e é\n#error \\'


def models() -> Iterator[tuple[str, bytes]]:
    yield "float", _conv(MAP, "float32", "float32", "float32")
    yield "int16", _conv(MAP, "int16", "int8", "int64")
    yield "dynamic_range", _conv(MAP, "float32", "int8", "float32")
    yield "batch_2", _conv((2, *MAP[1:]), "int8", "int8", "int32")
    x, y = Tensor((1, 4, 4), STEPS), Tensor((1, 4, 4), STEPS)
    yield "batch_matmul", _alone("BATCH_MATMUL", [x], [x, x])
    yield "custom", _alone("TFLite_Detection_PostProcess", [x], [x])
    yield "two_inputs", _alone("ADD", [x, y], [x, y])


def awkward_names() -> Case:
    net = Network(np.random.default_rng(0), MAP, "int8", STEPS)
    output = net.depthwise(net.conv(net.input, 4))
    net.graph.description = AWKWARD
    for number, tensor in enumerate(net.graph.tensors()):
        tensor.name = f"{number} {AWKWARD}"
    return net.case([output])


def _alone(name: str, inputs: list[Tensor], operands: list[Tensor | None]) -> bytes:
    graph = Graph(inputs)
    graph.outputs = [graph.add(name, operands, Tensor(inputs[0].shape, STEPS))]
    return graph.file()


def _conv(shape: tuple[int, ...], activations: str, weights: str, bias: str) -> bytes:
    def steps(dtype: str, scale: float = STEPS.scale) -> Quantisation | None:
        return None if dtype == "float32" else Quantisation(scale)

    x, y = (Tensor(shape, steps(activations), activations) for _ in range(2))
    kernel = Tensor.constant(np.arange(9).reshape(3, 1, 1, 3), weights, steps(weights))
    offsets = Tensor.constant([1, 2, 3], bias, steps(bias, STEPS.scale**2))
    graph = Graph([x], outputs=[y])
    graph.add("CONV_2D", [x, kernel, offsets], y, **window((1, 1), SAME, Activation.NONE))
    return graph.file()
