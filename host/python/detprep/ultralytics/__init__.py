"""Ultralytics' training and validation on anything that detprep opens.

YOLO("yolo11n.yaml").train(trainer=Trainer, data="any/dataset")
YOLO("best.pt").val(validator=Validator, data="any/dataset")
"""

from __future__ import annotations

from copy import copy
from typing import Any
from unittest import mock

from ultralytics.models import yolo
from ultralytics.utils import DEFAULT_CFG

from ._data import Data
from ._feed import Feed

__all__ = [
    "DetectionTrainer",
    "DetectionValidator",
    "PoseTrainer",
    "PoseValidator",
    "SegmentationTrainer",
    "SegmentationValidator",
    "Trainer",
    "Validator",
]


class _Validating:
    args: Any
    data: Any
    device: Any
    _data: Data | None = None

    def __call__(self, trainer: Any = None, model: Any = None, **options: Any) -> Any:
        # Outside training it reads `args.data` itself, and has no method to override for that.
        with mock.patch("ultralytics.engine.validator.check_det_dataset", self._describe):
            return super().__call__(trainer, model, **options)  # type: ignore[misc]

    def _describe(self, *_: Any, **__: Any) -> dict[str, Any]:
        self._data = self._data or Data(self.args)
        return self._data.description()

    def get_dataloader(self, dataset_path: str, batch_size: int) -> Feed:
        return Feed(self._data or Data(self.args), self.args, batch_size, self.device, alone=True)


class DetectionValidator(_Validating, yolo.detect.DetectionValidator):
    """For boxes."""


class SegmentationValidator(_Validating, yolo.segment.SegmentationValidator):
    """For instance masks."""


class PoseValidator(_Validating, yolo.pose.PoseValidator):
    """For keypoints."""


class _Training:
    args: Any
    callbacks: Any
    device: Any
    epoch: int
    save_dir: Any
    test_loader: Feed

    def get_dataset(self) -> dict[str, Any]:
        self._data = Data(self.args)
        return self._data.description()

    def get_dataloader(
        self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> Feed:
        epoch = (lambda: getattr(self, "epoch", 0)) if mode == "train" else None
        return Feed(self._data, self.args, batch_size, self.device, alone=rank == -1, epoch=epoch)

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> Any:
        return self.get_dataloader(img_path, batch or 16, -1, mode).dataset

    def get_validator(self) -> Any:
        kind = _for_task(self.args.task, VALIDATORS)
        validator = kind(self.test_loader, self.save_dir, copy(self.args), self.callbacks)
        validator._data = self._data
        return validator


class DetectionTrainer(_Training, yolo.detect.DetectionTrainer):
    """For boxes."""


class SegmentationTrainer(_Training, yolo.segment.SegmentationTrainer):
    """For instance masks."""


class PoseTrainer(_Training, yolo.pose.PoseTrainer):
    """For keypoints."""


TRAINERS = {"detect": DetectionTrainer, "segment": SegmentationTrainer, "pose": PoseTrainer}
VALIDATORS = {"detect": DetectionValidator, "segment": SegmentationValidator, "pose": PoseValidator}


def _for_task(task: str | None, kinds: dict[str, Any]) -> Any:
    if (task or "detect") not in kinds:
        raise ValueError(f"detprep serves the tasks {', '.join(kinds)}, not {task}")
    return kinds[task or "detect"]


class Trainer:
    """Makes the trainer for the model's task."""

    def __new__(cls, cfg: Any = DEFAULT_CFG, overrides: Any = None, _callbacks: Any = None) -> Any:
        return _for_task((overrides or {}).get("task"), TRAINERS)(cfg, overrides, _callbacks)


class Validator:
    """Makes the validator for the model's task."""

    def __new__(
        cls, dataloader: Any = None, save_dir: Any = None, args: Any = None, _callbacks: Any = None
    ) -> Any:
        return _for_task(dict(args or {}).get("task"), VALIDATORS)(
            dataloader, save_dir, args, _callbacks
        )
