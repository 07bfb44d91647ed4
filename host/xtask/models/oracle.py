"""LiteRT's reference kernels, and the folders that hold their answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from .graph import Array, Quantisation, Shape, Tensor


class Oracle:
    """Raises RuntimeError or ValueError for a model that LiteRT refuses."""

    def __init__(self, model: bytes) -> None:
        self._interpreter = Interpreter(
            model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        self._interpreter.allocate_tensors()
        self._inputs = self._interpreter.get_input_details()
        self._outputs = self._interpreter.get_output_details()

    def input(self) -> Tensor:
        if len(self._inputs) != 1:
            raise ValueError(f"the model has {len(self._inputs)} inputs, not one")
        details = self._inputs[0]
        return Tensor(tuple(details["shape"].tolist()), dtype=np.dtype(details["dtype"]).name)

    def __call__(self, *inputs: Array) -> list[Array]:
        for details, values in zip(self._inputs, inputs, strict=True):
            self._interpreter.set_tensor(details["index"], values)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(details["index"]) for details in self._outputs]


@dataclass
class Case:
    """A model, some inputs, and LiteRT's outputs for each."""

    model: bytes
    inputs: list[Array]
    outputs: list[list[Array]]

    @staticmethod
    def answered(model: bytes, inputs: list[Array]) -> "Case":
        oracle = Oracle(model)
        return Case(model, inputs, [oracle(values) for values in inputs])

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in [*folder.glob("input-*.bin"), *folder.glob("output-*.bin")]:
            stale.unlink()
        (folder / "model.tflite").write_bytes(self.model)
        for k, (values, outputs) in enumerate(zip(self.inputs, self.outputs, strict=True)):
            (folder / f"input-{k}.bin").write_bytes(values.tobytes())
            for j, output in enumerate(outputs):
                (folder / f"output-{k}-{j}.bin").write_bytes(output.tobytes())


def samples(rng: np.random.Generator, shape: Shape) -> list[Array]:
    """Three int8 inputs: even noise, slopes that pools do not flatten, and the range's ends."""
    noise = rng.integers(-128, 128, shape)
    phase = sum(rng.uniform(0.05, 0.9) * axis for axis in np.indices(shape, sparse=True))
    slopes = 115 * np.sin(phase + rng.uniform(0, 6)) + rng.integers(-12, 13, shape)
    ends = rng.choice([-128, -128, -127, -1, 0, 1, 127, 127], shape)
    return [values.astype(np.int8) for values in (noise, slopes, ends)]


def as_type(stored: Array, dtype: str, quantisation: Quantisation) -> Array:
    """int8 samples as the input of a model that takes `dtype`."""
    if dtype == "float32":
        return quantisation.real(stored).astype(np.float32)
    return (stored.astype(np.int16) + (128 if dtype == "uint8" else 0)).astype(dtype)
