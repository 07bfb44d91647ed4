"""A loader with all that Ultralytics asks of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import psutil
import torch

from .._batch import Batch
from .._loader import Loader
from ._data import Data, recipe


class Feed:
    """Training batches if `epoch` says which epoch it is, and else those of validation."""

    def __init__(
        self,
        data: Data,
        args: Any,
        batch_size: int,
        device: Any,
        alone: bool,
        epoch: Callable[[], int] | None = None,
    ) -> None:
        self.args, self.batch_size, self.epoch = args, batch_size, epoch
        self.records = data.train if epoch else data.val
        self.options = {"seed": args.seed, "device": device if device.type == "cuda" else "cpu"}
        if alone:
            self.options |= {"rank": 0, "world_size": 1}
        if args.cache:
            ranks = 1 if alone else max(torch.cuda.device_count(), 1)
            self.options["cache_bytes"] = psutil.virtual_memory().available // 3 // ranks
        self.load(mixes=True)
        self.dataset, self.sampler = Images(self), Order(self)
        self.num_workers, self.drop_last = self.loader.threads, bool(epoch and args.compile)

    def load(self, mixes: bool) -> None:
        train = self.epoch is not None
        own = recipe(self.args, train, mixes)
        self.loader = Loader(self.records, own, self.batch_size, train=train, **self.options)

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if self.epoch:
            self.loader.set_epoch(self.epoch())
        for batch in self.loader:
            # In training, every rank must take every step. In validation, an image counts once.
            if self.epoch or not batch.repeated:
                yield _as_dict(batch)

    def reset(self) -> None:
        """No worker has a copy of the recipe to renew."""


class Images:
    """What it calls the dataset."""

    def __init__(self, feed: Feed) -> None:
        self.feed, self.records = feed, feed.loader.records

    def __len__(self) -> int:
        return len(self.records)

    def close_mosaic(self, hyp: Any) -> None:
        self.feed.load(mixes=False)

    @cached_property
    def im_files(self) -> list[str | None]:
        return [record.path for record in self.records]

    @cached_property
    def labels(self) -> list[dict[str, Any]]:
        numbers = {name: number for number, name in enumerate(self.feed.loader.classes)}

        def labels(record: Any) -> dict[str, Any]:
            kept = ~np.array(record.crowd, bool)
            classes = np.array([numbers.get(name, 0) for name in record.labels], np.float32)
            return {
                "cls": classes[kept, None],
                "bboxes": _fractions(record.boxes[kept], record.size),
            }

        return [labels(record) for record in self.records]


class Order:
    """What it calls the sampler: this rank's images, in the order of validation."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed

    def __iter__(self) -> Iterator[int]:
        loader, size = self.feed.loader, self.feed.batch_size
        rank, world_size = loader.rank, loader.world_size
        return (at for at in range(len(self.feed.dataset)) if at // size % world_size == rank)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def set_epoch(self, epoch: int) -> None:
        """The feed asks the trainer, which calls this only with several ranks."""


def _fractions(corners: Any, size: tuple[int, int]) -> Any:
    low, high = corners[:, :2], corners[:, 2:4]
    return np.hstack([(low + high) / 2, high - low]) / np.array(size * 2, np.float32)


def _as_dict(batch: Batch) -> dict[str, Any]:
    size, boxes = (batch.data.shape[3], batch.data.shape[2]), batch._host("gt_boxes")
    is_box = np.arange(boxes.shape[1]) < batch._host("num_boxes")[:, None]
    rows, gains, offsets = boxes[is_box], batch._host("scales"), batch._host("offsets")
    arrays = {"cls": rows[:, 4:], "bboxes": _fractions(rows, size)}
    arrays["batch_idx"] = np.nonzero(is_box)[0].astype(np.float32)
    if batch.keypoints is not None:
        arrays["keypoints"] = batch._host("keypoints")[is_box] / np.array([*size, 1], np.float32)
    fields = {name: torch.from_numpy(array) for name, array in arrays.items()}
    if batch.masks is not None:
        fields |= {"masks": batch.masks, "sem_masks": _class_map(batch)}
    return fields | {
        "img": batch.data,
        "im_file": batch.paths,
        "ori_shape": [tuple(shape) for shape in batch._host("source_sizes").tolist()],
        "resized_shape": [size[::-1]] * len(boxes),
        "ratio_pad": [
            ((y, x), tuple(pad))
            for (x, y), pad in zip(gains.tolist(), offsets.tolist(), strict=True)
        ],
    }


def _class_map(batch: Any) -> Any:
    """The class of the object on each cell, which some models learn beside the masks."""
    classes = torch.nn.functional.pad(batch.gt_boxes[..., 4], (1, 0))
    numbers = batch.masks
    if not batch.masks_overlap:
        blank = numbers.new_zeros(1, *numbers.shape[1:])
        parts = numbers.split(batch._host("num_boxes").tolist())
        numbers = torch.stack([torch.cat([blank, own]).argmax(0) for own in parts])
    return classes.gather(1, numbers.flatten(1).long()).view(numbers.shape)
