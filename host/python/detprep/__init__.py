"""Image preprocessing for object detection, with the same bytes in training and on the board."""

from . import _native
from ._batch import Batch
from ._dataset import Dataset
from ._heads import Detections, Head
from ._loader import Loader, Summary
from ._native import DataError
from ._picture import Picture
from ._prepare import prepare, prepare_frame
from ._recipe import Recipe, presets
from ._record import Record
from ._results import CocoResults

__version__ = _native.VERSION
__all__ = [
    "Batch",
    "CocoResults",
    "DataError",
    "Dataset",
    "Detections",
    "Head",
    "Loader",
    "Picture",
    "Recipe",
    "Record",
    "Summary",
    "prepare",
    "prepare_frame",
    "presets",
]
