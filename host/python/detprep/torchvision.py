"""torchvision's detectors on detprep's batches."""

from __future__ import annotations

from typing import Any, TypeVar

from torchvision.models.detection.transform import GeneralizedRCNNTransform

Model = TypeVar("Model", bound=Any)


class _OnlyPadding(GeneralizedRCNNTransform):
    def normalize(self, image: Any) -> Any:
        return image

    def resize(self, image: Any, target: Any = None) -> tuple[Any, Any]:
        return image, target


def adapt(model: Model) -> Model:
    """Stops `model` from resizing and normalising again, in training and in inference.

    Its detections are then in the recipe's format, for `Batch.to_source` and `CocoResults`.
    """
    own = model.transform
    keys = own.min_size, own.max_size, own.image_mean, own.image_std, own.size_divisible
    model.transform = _OnlyPadding(*keys).train(own.training)
    return model
