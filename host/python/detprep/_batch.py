"""What a network gets for one step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _frameworks, _native, _values
from ._picture import Picture

LARGE = ("data", "labels", "pixel_mask", "masks")


@dataclass(eq=False, repr=False)
class Batch:
    """Images on one canvas, with their labels. It unpacks to `data, im_info, gt_boxes, num_boxes`.

    The arrays are the loader's own memory, which is used again only after their last view is gone.
    After `to`, or from a loader with a `device`, they are torch tensors.
    """

    data: NDArray[Any]
    """The images, in the recipe's type and layout: BxCxHxW float32 by default."""
    im_info: NDArray[np.float32]
    """Bx3: height, width and scale."""
    gt_boxes: NDArray[np.float32]
    """BxKx5: a box in the recipe's format, and its class. Rows past `num_boxes` are zero."""
    num_boxes: NDArray[np.int64]
    """B: the number of boxes."""
    sizes: NDArray[np.int64]
    """Bx2: the height and width of the content, without padding."""
    source_sizes: NDArray[np.int64]
    """Bx2: the height and width of the upright photo."""
    scales: NDArray[np.float32]
    """Bx2: the tensor's pixels for each one of the photo, on x and y."""
    offsets: NDArray[np.float32]
    """Bx2: the x and y in the tensor of the photo's top left corner."""
    flipped: NDArray[np.bool_]
    """B: whether the image is mirrored."""
    labels: NDArray[np.uint8] | None
    """Bx1xHxW for segmentation: each pixel's class. The padding is 255."""
    pixel_mask: NDArray[np.int64] | None
    """BxHxW if the recipe asks for it: 1 on the content and 0 on the padding."""
    masks: NDArray[Any] | None
    """NxHxW if `targets` has masks: one for each box, image by image in the order of `gt_boxes`."""
    keypoints: NDArray[np.float32] | None
    """BxKxPx3 if `targets` has keypoints: x and y in the tensor, and visibility."""
    masks_overlap: bool
    """Whether `masks` has one map for each image instead, with the number of a box from 1."""
    paths: list[str]
    """The image files."""
    image_ids: list[int | str]
    """The dataset's own id of each image."""
    repeated: bool
    """Whether this batch only keeps the ranks in step. Leave it out of an evaluation."""
    lost: list[str]
    """The boxes that the recipe's crop or box slots lost."""
    _origins: _native.Origins
    classes: list[str] = field(default_factory=list)
    """The name of each class number."""

    _pass: int = 0
    """Tells the batches of one `for` over a loader from those of another."""
    _on_host: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The small arrays of a batch that was moved, to read without waiting for its device."""

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if hasattr(value, "shape")}

    def _host(self, name: str) -> NDArray[Any]:
        return self._on_host[name] if name in self._on_host else _values.array(getattr(self, name))

    def _with(self, tensors: dict[str, Any]) -> Batch:
        small = {name: self._host(name) for name in tensors if name not in LARGE}
        return replace(self, **tensors, _on_host=small)

    def to(self, device: Any, non_blocking: bool = False) -> Batch:
        """The batch with its arrays as torch tensors on `device`.

        This waits for a copy from the host. `Loader(device=...)` makes those while the model works.
        """
        import torch

        def moved(array: Any) -> Any:
            tensor = torch.as_tensor(array)
            # The pool may use its memory again as soon as this returns.
            return tensor.to(device, non_blocking=non_blocking and not tensor.is_cpu)

        return self._with({name: moved(array) for name, array in self._arrays().items()})

    def torchvision(self) -> tuple[list[Any], list[dict[str, Any]]]:
        """The images and targets for torchvision's detectors, after `detprep.torchvision.adapt`."""
        return _frameworks.torchvision(self)

    def huggingface(self) -> dict[str, Any]:
        """The keyword arguments of DETR and its kin in transformers."""
        return _frameworks.huggingface(self)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.data, self.im_info, self.gt_boxes, self.num_boxes))

    def to_source(self, boxes: ArrayLike, image: int | None = None) -> NDArray[np.float32]:
        """Detections as half-open `x1, y1, x2, y2` in the photo's pixels, clipped to it.

        Args:
            boxes: Boxes in the recipe's format along the last axis. Further columns, such as
                scores, pass through.
            image: Which image of the batch they are on, if it has several.
        """
        array = np.asarray(_values.array(boxes), dtype=np.float32)
        if array.shape == (0,):
            array = array.reshape(0, 4)
        if array.ndim == 0 or array.shape[-1] < 4:
            raise ValueError(f"a box has four numbers, and the shape is {array.shape}")
        rows = array.reshape(-1, array.shape[-1])
        return self._origins.to_source(rows, self._position(image)).reshape(array.shape)

    def _position(self, image: int | None) -> int:
        images = len(self._origins)
        if image is None and images > 1:
            raise ValueError(f"the batch has {images} images: say which one with `image=`")
        return range(images)[0 if image is None else _values.whole("image", image)]

    def show(self) -> Picture:
        """The images as the network gets them, with their labels."""
        on_host = {name: _values.array(array) for name, array in self._arrays().items()}
        arrays = {name: (own.dtype.name, own.shape, own.tobytes()) for name, own in on_host.items()}
        png = self._origins.picture(arrays, self.masks_overlap, self.paths, self.classes)
        return Picture(png, tuple(self.paths))

    def _repr_png_(self) -> bytes:
        return self.show().png

    def __repr__(self) -> str:
        boxes = self._host("num_boxes").sum()
        return f"<Batch {self.data.dtype} {tuple(self.data.shape)}, {boxes} boxes>"
