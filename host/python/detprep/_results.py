"""A model's detections, back in the dataset's terms."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._batch import Batch
from ._dataset import log
from ._loader import Loader
from ._ranks import torch_distributed
from ._recipe import StrPath
from ._values import array


class _Found(NamedTuple):
    """The detections on one image, and the pass over a loader that they are from."""

    boxes: Any
    scores: Any
    categories: list[int | str]
    pass_number: int


class CocoResults:
    """Gathers detections as COCO's results, for the file that `loader.records.to_coco` writes.

    Args:
        loader: The loader of the batches, which knows the dataset's ids.
        labels: `classes` if the model gives the loader's class numbers, or `ids` if it gives the
            dataset's own ids, as the published DETR does.
    """

    def __init__(self, loader: Loader, labels: str = "classes") -> None:
        if labels not in ("classes", "ids"):
            raise ValueError(f"labels is {labels!r}, not 'classes' or 'ids'")
        self._loader = loader
        ids = enumerate(loader._loader.coco_ids)
        real = {number: id for number, id in ids if loader.classes[number] != "__background__"}
        self._category_ids = real if labels == "classes" else None
        self._images: dict[int | str, _Found] = {}

    def add(
        self, batch: Batch, boxes: Sequence[Any], scores: Sequence[Any], labels: Sequence[Any]
    ) -> None:
        """Adds the detections on each image of `batch`, with boxes in the recipe's format.

        An image counts once, with its latest detections. When it comes again in a later epoch,
        all of the earlier epoch's are forgotten.
        """
        if not len(boxes) == len(scores) == len(labels) == len(batch.image_ids):
            found = f"{len(boxes)}, {len(scores)} and {len(labels)}"
            raise ValueError(
                f"the batch has {len(batch.image_ids)} images, and the detections {found}"
            )
        for image, id in enumerate([] if batch.repeated else batch.image_ids):
            corners = batch.to_source(boxes[image], image)[..., :4].astype(float)
            own_scores, numbers = array(scores[image]).astype(float), array(labels[image])
            if corners.ndim != 2 or not own_scores.shape == numbers.shape == (len(corners),):
                raise ValueError(f"image {id!r} needs one score and one label for each box")
            if not (np.isfinite(array(boxes[image])).all() and np.isfinite(own_scores).all()):
                raise ValueError(f"a box or a score of image {id!r} is not a number")
            corners[:, 2:] -= corners[:, :2]
            self._keep(id, _Found(corners, own_scores, self._ids_of(numbers.tolist()), batch._pass))

    def _keep(self, id: int | str, found: _Found) -> None:
        earlier = self._images.get(id, found).pass_number
        if earlier != found.pass_number:
            items = self._images.items()
            self._images = {other: own for other, own in items if own.pass_number != earlier}
        self._images[id] = found

    def _ids_of(self, numbers: list[Any]) -> list[int | str]:
        if any(isinstance(number, bool) or number != int(number) for number in numbers):
            raise ValueError("the labels must be whole numbers: are they swapped with the scores?")
        if self._category_ids is None:
            return [int(number) for number in numbers]
        try:
            return [self._category_ids[number] for number in numbers]
        except KeyError as error:
            advice = "if the model gives the dataset's own ids, pass labels='ids'"
            raise ValueError(f"{error} is no object's class in the loader: {advice}") from None

    def save(self, path: StrPath) -> None:
        """Writes the results as JSON. Under `torch.distributed`, every rank must call this.

        The first rank writes the detections of all, and the others wait until it has.
        """
        images, distributed = dict(self._images), torch_distributed()
        is_shared = distributed is not None and self._loader.world_size > 1
        if is_shared:
            parts: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(parts, images)
            images = {id: own for part in parts for id, own in part.items()}
        missing = self._loader._loader.images - len(images)
        if missing > 0 and self._loader.world_size > 1 and not is_shared:
            raise RuntimeError("other ranks have the other images: initialise torch.distributed")
        if missing > 0:
            log.warning("%d images have no results, and will count as all missed", missing)
        try:
            if not is_shared or distributed.get_rank() == 0:
                # The file must not depend on the number of ranks.
                ordered = sorted(images.items(), key=lambda item: str(item[0]))
                rows = [row for own in ordered for row in _rows(*own)]
                inputs = self._loader.dataset._opened.files()
                _native.write_file(path, json.dumps(rows).encode(), inputs)
        finally:
            if is_shared:
                distributed.barrier()


def _rows(id: int | str, found: _Found) -> Iterator[dict[str, Any]]:
    boxes, scores, categories, _ = found
    for box, score, category in zip(
        boxes.round(3).tolist(), scores.tolist(), categories, strict=True
    ):
        yield {"image_id": id, "category_id": category, "bbox": box, "score": score}
