"""One image of a dataset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._picture import Picture

if TYPE_CHECKING:
    from ._dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """One image with its labels. `Dataset.from_records` takes it as it is."""

    path: str | None
    """The file that holds the image, unless that is in memory. It may lead through an archive."""
    id: int | str
    """The dataset's own id of the image."""
    size: tuple[int, int]
    """The width and height of the upright image."""
    boxes: NDArray[np.float32]
    """Nx4: half-open `x1, y1, x2, y2`."""
    labels: list[str]
    """The class of each box."""
    crowd: list[bool]
    difficult: list[bool]
    _dataset: Dataset
    _position: int

    @property
    def image(self) -> str | bytes | None:
        """The path of the image, or its bytes if it is no file of its own."""
        return self._dataset._opened.image(self._position) or self.path

    @property
    def polygons(self) -> list[Any]:
        """For each box: polygons as lists of points, COCO's run-length mask, or None.

        The first use reads the dataset's polygons and keypoints.
        """
        return [outline for outline, _ in self._details()]

    @property
    def keypoints(self) -> list[list[list[float]]]:
        """For each box: x, y and visibility of each keypoint, if it has them."""
        return [points for _, points in self._details()]

    def _details(self) -> list[tuple[Any, list[list[float]]]]:
        return self._dataset._with_labels(details=True).details(self._position)

    def _to_dict(self) -> dict[str, Any]:
        keys = ["image", "id", "boxes", "labels", "crowd", "difficult", "polygons", "keypoints"]
        return {key: getattr(self, key) for key in keys}

    def show(self) -> Picture:
        """The image with its labels."""
        png = self._dataset._with_labels(details=True).picture(self._position)
        return Picture(png, (self.path,) if self.path else ())

    def _repr_png_(self) -> bytes:
        return self.show().png

    def __repr__(self) -> str:
        width, height = self.size
        return f"<Record {self.id!r}, {width}x{height}, {len(self.labels)} boxes>"
