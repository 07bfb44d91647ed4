"""What a network gets for one step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._picture import Picture


@dataclass(eq=False, repr=False)
class Batch:
    """Images on one canvas, with their labels. It unpacks to `data, im_info, gt_boxes, num_boxes`.

    The arrays are the loader's own memory, which is used again only after their last view is gone.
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

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.data, self.im_info, self.gt_boxes, self.num_boxes))

    def to_source(self, boxes: ArrayLike, image: int | None = None) -> NDArray[np.float32]:
        """Detections as half-open `x1, y1, x2, y2` in the photo's pixels, clipped to it.

        Args:
            boxes: Boxes in the recipe's format along the last axis. Further columns, such as
                scores, pass through.
            image: Which image of the batch they are on, if it has several.
        """
        images = len(self.data)
        if image is None and images > 1:
            raise ValueError(f"the batch has {images} images: say which one with `image=`")
        array = np.asarray(boxes, dtype=np.float32)
        if array.shape == (0,):
            array = array.reshape(0, 4)
        if array.ndim == 0 or array.shape[-1] < 4:
            raise ValueError(f"a box has four numbers, and the shape is {array.shape}")
        rows = array.reshape(-1, array.shape[-1])
        return self._origins.to_source(rows, range(images)[image or 0]).reshape(array.shape)

    def show(self) -> Picture:
        """The images as the network gets them, with their labels."""
        arrays = {
            name: (array.dtype.name, array.shape, array.tobytes())
            for name, array in vars(self).items()
            if isinstance(array, np.ndarray)
        }
        return Picture(self._origins.picture(arrays, self.masks_overlap, self.paths, self.classes))

    def _repr_png_(self) -> bytes:
        return self.show().png

    def __repr__(self) -> str:
        return f"<Batch {self.data.dtype} {self.data.shape}, {self.num_boxes.sum()} boxes>"
