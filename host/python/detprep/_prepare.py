"""One image for inference."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._batch import Batch
from ._recipe import Recipe, StrPath


def prepare(
    image: StrPath | ArrayLike, preset: StrPath | Recipe = "faster-rcnn", **changes: Any
) -> Batch:
    """Prepares one photo as a batch of one, whose `to_source` takes detections back to it.

    Args:
        image: An image file, a Pillow image, or a uint8 array: HxWx3 RGB, HxWx4 RGBA or HxW gray.
        preset: A preset's name, a recipe file or a `Recipe`.
        **changes: Keys of the recipe to change.
    """
    recipe = Recipe(preset, **changes)._preset
    if isinstance(image, str | os.PathLike):
        return Batch(**_native.prepare_file(image, recipe))
    pixels = _from_pillow(image) if hasattr(image, "getexif") else np.asarray(image)
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3) or channels not in (1, 3, 4):
        found = f"{pixels.dtype} of shape {pixels.shape}"
        raise ValueError(f"expected uint8 of shape HxWx3, HxWx4 or HxW, not {found}")
    size = (pixels.shape[1], pixels.shape[0])
    if not recipe.has_camera:
        # The kernel reads these two in place, where NumPy's copy would cost more than all the rest.
        if channels == 4:
            return Batch(**_native.prepare_frame(pixels.ravel(), size, "rgba8888", None, recipe))
        if channels == 3 and pixels.strides[2] == -1:
            bgr = pixels[..., ::-1].ravel()
            return Batch(**_native.prepare_frame(bgr, size, "bgr888", None, recipe))
    levels = (pixels if channels == 1 else pixels[..., :3]).ravel()
    return Batch(**_native.prepare_photo(levels, size, channels == 1, recipe))


def _from_pillow(image: Any) -> NDArray[Any]:
    """The pixels that reading the image's file would give."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I"):
        return (np.asarray(upright) >> 8).astype(np.uint8)
    # The array of a palette or CMYK image would not hold colours.
    return np.asarray(upright if upright.mode in ("L", "RGB") else upright.convert("RGB"))


def prepare_frame(
    frame: bytes | bytearray | memoryview | np.ndarray[Any, Any],
    format: str,
    frame_size: tuple[int, int] | None = None,
    preset: StrPath | Recipe = "faster-rcnn",
    *,
    stride: int | None = None,
    **changes: Any,
) -> Batch:
    """Prepares a camera's frame exactly as a device does.

    Args:
        frame: The frame's bytes.
        format: Its pixel format, such as `rgb565-le` or `yuyv-limited`.
        frame_size: Its width and height. Without it, `size=` is that and not the recipe's key.
        preset: A preset's name, a recipe file or a `Recipe`.
        stride: The bytes from one row to the next, if there are gaps.
        **changes: Keys of the recipe to change.
    """
    if frame_size is None and "size" not in changes:
        raise TypeError("prepare_frame needs the frame's width and height")
    width, height = changes.pop("size") if frame_size is None else frame_size
    data = np.frombuffer(frame.ravel().data if isinstance(frame, np.ndarray) else frame, np.uint8)
    recipe = Recipe(preset, **changes)._preset
    return Batch(**_native.prepare_frame(data, (width, height), format, stride, recipe))
