"""From a model's outputs to boxes in the photo."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _values
from ._batch import Batch

Kind = Literal["fomo", "yolo", "yolo-pixels", "yolo-end-to-end", "yunet"]


class Detections(NamedTuple):
    """The objects of one image, best first."""

    boxes: NDArray[np.float32]
    """Nx4: half-open `x1, y1, x2, y2` in the photo or frame, clipped to it."""
    scores: NDArray[np.float32]
    """N: from 0 to 1."""
    classes: NDArray[np.int64]
    """N: counted from 0. The background has no number."""


class Head:
    """Decodes a detector's outputs with the code that a board runs.

    Args:
        kind: What the outputs mean. `yolo` is YOLOv8 and later, as exported to LiteRT.
        min_score: The least score of a detection, if not the kind's usual one.
        max_overlap: Of two boxes of a class whose intersection over union is above this, the
            better stays.
    """

    def __init__(
        self, kind: Kind, *, min_score: float | None = None, max_overlap: float | None = None
    ) -> None:
        usual = _native.usual_head(kind)
        self.kind = kind
        self.min_score: float = usual["min_score"] if min_score is None else min_score
        self.max_overlap: float = usual["max_overlap"] if max_overlap is None else max_overlap

    def decode(
        self,
        outputs: ArrayLike | Sequence[ArrayLike],
        batch: Batch,
        quantization: Sequence[tuple[float, int]] | None = None,
        *,
        image: int | None = None,
    ) -> Detections:
        """The objects in the outputs that a model gave for `batch`.

        Args:
            outputs: The model's output, or a list of them in its own order: int8, uint8 or floats.
            batch: What `prepare`, `prepare_frame` or a loader gave.
            quantization: Each output's scale and zero point, as in LiteRT's output details.
                Floats need none.
            image: Which image of the batch, if it has several. The outputs may be that image's
                alone, or the whole batch's.
        """
        origins, image = batch._origins, batch._position(image)
        several = outputs if isinstance(outputs, list | tuple) else [outputs]
        arrays = [_values.array(own) for own in several]
        steps = [(0.0, 0)] * len(arrays) if quantization is None else _values.plain(quantization)
        if np.shape(steps) != (len(arrays), 2):
            raise ValueError("`quantization` must list a scale and a zero point for each output")
        tensors = [
            _tensor(array[image, None] if array.shape[:1] == (len(origins),) else array, *own)
            for array, own in zip(arrays, steps, strict=True)
        ]
        try:
            boxes, scores, classes = _native.decode(
                _values.plain(vars(self)), tensors, origins, image
            )
        except ValueError as error:
            shapes = ", ".join("x".join(map(str, array.shape)) for array in arrays)
            raise ValueError(f"{self} cannot decode {shapes}: {error}") from None
        return Detections(boxes.reshape(-1, 4), scores, classes)

    def __repr__(self) -> str:
        return (
            f"Head({self.kind!r}, min_score={self.min_score:g}, max_overlap={self.max_overlap:g})"
        )


def _tensor(array: NDArray[Any], scale: float, zero_point: int) -> tuple[Any, ...]:
    if array.dtype.kind == "f":
        array = np.require(array, np.float32, "A")
    elif array.dtype not in (np.int8, np.uint8):
        raise ValueError(f"an output must be int8, uint8 or floats, not {array.dtype}")
    elif scale == 0:
        raise ValueError(f"an output of {array.dtype} needs its scale in `quantization`")
    return array.ravel(), array.shape, scale, _zero_point(zero_point)


def _zero_point(value: float) -> int:
    # An array of scales and zero points holds both as floats.
    if value != int(value):
        raise ValueError(f"a zero point is a whole number, not {value}: the scale comes first")
    return int(value)
