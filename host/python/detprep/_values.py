"""What callers pass, as the few types that detprep works with.

The rule: an array or a tensor means the same as the list that it prints as, and any mapping the
same as a dict. Memory that can change is copied. A value that could mean two things is an error.
"""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, MappingView, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

BACKGROUND = "__background__"
_SINGLE = (str, bytes, bytearray, memoryview, os.PathLike, int, float, type(None))


def array(value: Any) -> NDArray[Any]:
    """An array of anything like one, a tensor on any device too."""
    if hasattr(value, "detach"):
        tensor = value.detach().cpu()
        # NumPy lacks most of the short floats.
        is_short = tensor.is_floating_point() and tensor.element_size() < 4
        return np.asarray(tensor.float() if is_short else tensor)
    if np.ma.is_masked(value):
        raise ValueError("an array has masked values: fill them, or leave them out")
    if isinstance(value, list | tuple) and any(hasattr(item, "detach") for item in value):
        return np.asarray([array(item) for item in value])
    return np.asarray(value)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def plain(value: Any) -> Any:
    """`value` as Python's own numbers, text, lists and dicts."""
    if isinstance(value, _SINGLE) and not isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if hasattr(value, "as_py"):
        return value.as_py()
    if _is_array(value):
        numbers = array(value)
        if numbers.dtype != object:
            return numbers.tolist()
        return [plain(item) for item in numbers] if numbers.ndim else numbers.item()
    return [plain(item) for item in rows(value)] if isinstance(value, Iterable) else value


def rows(value: Any) -> list[Any]:
    """The items of anything that has them in an order, each as it is."""
    if isinstance(value, Set) and not isinstance(value, MappingView):
        raise TypeError("a set has no fixed order: pass a list, such as `sorted(...)`")
    if isinstance(value, (*_SINGLE, Mapping)):
        raise TypeError(f"expected a list, not {type(value).__name__}")
    return list(array(value) if _is_array(value) else value)


def flag(name: str, value: Any) -> bool:
    """Only a flag, or 0 or 1: the text "false" would count as true."""
    if plain(value) not in (False, True, None):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def whole(name: str, value: Any) -> int:
    number = plain(value)
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    return operator.index(number)


def count(name: str, value: Any) -> int:
    number = whole(name, value)
    if not 0 <= number < 2**64:
        raise ValueError(f"{name} must be from 0 to 2**64 - 1, not {value}")
    return number


def position(index: Any, records: int) -> int:
    """Counted from the start."""
    number = whole("a record's position", index)
    if not -records <= number < records:
        raise IndexError(f"there is no record {number} among {records}")
    return number % records


def positions(given: Any, records: int) -> list[int]:
    """From positions, or from a flag for each record."""
    items = plain(sorted(given) if isinstance(given, set | frozenset) else rows(given))
    if isinstance(given, tuple) and len(items) == 1 and isinstance(items[0], list):
        # That is how `np.where` gives them.
        items = items[0]
    # `torch.nonzero` and `np.argwhere` give a column.
    items = [item[0] if isinstance(item, list) and len(item) == 1 else item for item in items]
    if items and all(isinstance(item, bool) for item in items):
        if len(items) != records:
            raise ValueError(f"there are {len(items)} flags for {records} records")
        return [at for at, is_set in enumerate(items) if is_set]
    if len(items) == records > len(set(map(repr, items))) and all(own in (0, 1) for own in items):
        raise ValueError(
            "a 0 or 1 for each record could be flags or positions: pass flags as booleans"
        )
    return [position(item, records) for item in items]


def names(name: str, given: Any, *, may_skip_zero: bool = False) -> list[str] | None:
    """From a list, or from a mapping between names and their numbers, in either direction.

    With `may_skip_zero`, numbers from 1 leave 0 to the background.
    """
    if given is None:
        return None
    if isinstance(given, str):
        raise TypeError(f"{name} must be a list of names, not the one text {given!r}")
    listed, index = plain(given), plain(given.index) if hasattr(given, "iloc") else None
    if index and index != list(range(len(index))) and set(index) <= set(range(len(index) + 1)):
        raise ValueError(f"{name} has an order and an index that differ: pass a list or a dict")
    if isinstance(listed, dict):
        numbered = sorted(_numbered(name, *pair) for pair in listed.items())
        if may_skip_zero and numbered and numbered[0][0] == 1:
            numbered.insert(0, (0, BACKGROUND))
        if [number for number, _ in numbered] != list(range(len(numbered))):
            raise ValueError(
                f"the numbers of {name} have gaps or repeats: pass a list of the names"
            )
        listed = [own for _, own in numbered]
    if not (isinstance(listed, list) and all(isinstance(own, str) for own in listed)):
        raise TypeError(f"{name} must be a list of names, not {given!r}")
    return listed


def _numbered(name: str, key: Any, value: Any) -> tuple[int, Any]:
    if not isinstance(value, str):
        return whole(f"a number in {name}", value), key
    # JSON's keys are text.
    is_digits = isinstance(key, str) and key.isdecimal()
    return whole(f"a number in {name}", int(key) if is_digits else key), value


def box_format(boxes: Any) -> str | None:
    """The format that torchvision's boxes declare, or that a table's columns show."""
    if hasattr(boxes, "canvas_size"):
        return str(boxes.format.name)
    columns = [str(name).lower().replace("_", "") for name in getattr(boxes, "columns", [])]
    if columns[2:] in (["width", "height"], ["w", "h"]):
        return "XYWH"
    axes = "".join(name[:1] for name in columns).upper()
    return axes if sorted(axes) == list("XXYY") else None


def grid(value: Any) -> NDArray[np.float32] | None:
    """`value` as a table that may be a bitmap, if it has over two rows and two columns."""
    if not _is_array(value) and len({np.shape(array(row)) for row in rows(value)}) != 1:
        return None
    numbers = array(value)
    if numbers.ndim == 3 and 1 in (numbers.shape[0], numbers.shape[2]):
        numbers = numbers.squeeze(0 if numbers.shape[0] == 1 else 2)
    is_table = numbers.ndim == 2 and min(numbers.shape) > 2 and numbers.dtype.kind in "biuf"
    return np.ascontiguousarray(numbers, np.float32) if is_table else None


def file_bytes(value: Any) -> NDArray[np.uint8] | None:
    """The bytes of a buffer, in memory that cannot change. Pixels give None."""
    try:
        view = memoryview(array(value).data if hasattr(value, "detach") else value)
    except TypeError:
        return None
    if view.ndim != 1:
        return None
    # A view may be read-only though its owner is not.
    owner: Any = view
    while isinstance(owner, memoryview | np.ndarray):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    try:
        is_fixed = view.c_contiguous and memoryview(owner).readonly
    except TypeError:
        is_fixed = False
    return np.frombuffer(view if is_fixed else view.tobytes(), np.uint8)


def frame_bytes(value: Any, format: str, size: tuple[int, int]) -> NDArray[np.uint8]:
    """The bytes of a camera's frame, whose width and height are `size`."""
    numbers = array(value if _is_array(value) else memoryview(value))
    if numbers.dtype.kind not in "iuS" or numbers.itemsize > _bytes_in_a_word(format):
        raise ValueError(f"a frame in {format} is not made of {numbers.dtype}: pass its bytes")
    if numbers.shape[:2] == size != size[::-1]:
        raise ValueError(
            f"a frame's size is its width and height, and its shape is {numbers.shape}"
        )
    return numbers.ravel().view(np.uint8)


def _bytes_in_a_word(format: str) -> int:
    """Programs hold some formats as one word for each pixel, or for each two."""
    return 4 if format.startswith(("rgba", "yuyv", "yvyu", "uyvy")) else 2 if "565" in format else 1
