"""Images for inference."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _values
from ._batch import Batch
from ._recipe import Recipe, StrPath

Frame = bytes | bytearray | memoryview | np.ndarray[Any, Any]


def prepare(
    image: StrPath | ArrayLike | Sequence[StrPath | ArrayLike],
    preset: StrPath | Recipe = "faster-rcnn",
    **changes: Any,
) -> Batch:
    """Prepares photos as one batch, whose `to_source` takes detections back to them.

    Args:
        image: An image file, a Pillow image, or an array of uint8 or uint16: HxWx3 RGB, HxWx4 RGBA
            or HxW gray. A list of them is prepared on threads.
        preset: A preset's name, a recipe file or a `Recipe`.
        **changes: Keys of the recipe to change.
    """
    recipe = Recipe(preset, **changes)._preset
    photos = [_photo(own, recipe) for own in _several(image)]
    return Batch(**_native.prepare(photos, recipe))


def _several(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _photo(image: Any, recipe: _native.Preset) -> Any:
    if isinstance(image, str | os.PathLike):
        return image
    pixels = _from_pillow(image) if hasattr(image, "getexif") else _values.array(image)
    channels, has_camera = pixels.shape[2] if pixels.ndim == 3 else 1, recipe.has_camera
    is_unsigned = pixels.dtype.kind == "u" and pixels.itemsize <= 2
    if not is_unsigned or pixels.ndim not in (2, 3) or channels not in (1, 3, 4):
        found = f"{pixels.dtype} of shape {pixels.shape}"
        raise ValueError(f"expected uint8 or uint16 of shape HxWx3, HxWx4 or HxW, not {found}")
    if channels == 4 and _is_only_in_alpha(pixels):
        raise _native.DataError("the picture is only in its alpha channel: put it on a background")
    if pixels.itemsize == 2:
        colours = pixels[..., :3] if channels == 4 else pixels
        levels = recipe.to_levels(
            colours.astype(np.uint16).ravel(), pixels.shape[1], min(channels, 3)
        )
        return _photo(levels.reshape(colours.shape), recipe)
    size = (pixels.shape[1], pixels.shape[0])
    # The kernel reads these two in place, where NumPy's copy would cost more than all the rest.
    if channels == 4 and not has_camera:
        return pixels.ravel(), size, "rgba8888", None
    if channels == 3 and pixels.strides[2] == -1 and not has_camera:
        return pixels[..., ::-1].ravel(), size, "bgr888", None
    if channels == 1:
        return pixels.ravel(), size, "gray photo", None
    return pixels[..., :3].ravel(), size, "rgb photo", None


def _is_only_in_alpha(pixels: NDArray[Any]) -> bool:
    def is_flat(values: NDArray[Any]) -> bool:
        return bool((values == values[:1, :1]).all())

    # A few pixels settle it for nearly every image.
    colours = pixels[..., :3]
    return is_flat(colours[::64, ::64]) and is_flat(colours) and not is_flat(pixels[..., 3])


def _from_pillow(image: Any) -> NDArray[Any]:
    """The pixels that reading the image's file would give."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith(("I", "F")):
        values = np.asarray(upright)
        if upright.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("the image has floats or 32-bit values: convert it to 8 or 16 bits")
        return values.astype(np.uint16)
    # The array of a palette or CMYK image would not hold colours.
    mode = "RGBA" if upright.mode.endswith("A") else "RGB"
    return np.asarray(upright if upright.mode in ("L", mode) else upright.convert(mode))


def prepare_frame(
    frame: Frame | Sequence[Frame],
    format: str,
    frame_size: tuple[int, int] | None = None,
    preset: StrPath | Recipe = "faster-rcnn",
    *,
    stride: int | None = None,
    **changes: Any,
) -> Batch:
    """Prepares a camera's frame exactly as a device does.

    The batch's `to_source` gives boxes in the frame as the sensor delivers it. Under a `turn`,
    `scales`, `offsets` and `source_sizes` are of the upright frame.

    Args:
        frame: The frame's bytes. A list of frames is prepared on threads, as one batch.
        format: Its pixel format, such as `rgb565-le`, `yuyv-limited` or `bayer-rggb8`.
        frame_size: Its width and height. Without it, `size=` is that and not the recipe's key.
        preset: A preset's name, a recipe file or a `Recipe`.
        stride: The bytes from one row to the next, if there are gaps.
        **changes: Keys of the recipe to change, such as `turn=90` or `region=(x, y, w, h)`.
    """
    if frame_size is None and "size" not in changes:
        raise TypeError("prepare_frame needs the frame's width and height")
    width, height = _values.plain(changes.pop("size") if frame_size is None else frame_size)
    size = (width, height)
    frames = [
        (_values.frame_bytes(own, format, size), size, format, stride) for own in _several(frame)
    ]
    return Batch(**_native.prepare(frames, Recipe(preset, **changes)._preset))
