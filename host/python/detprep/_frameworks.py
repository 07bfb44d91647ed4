"""A batch in the form that each framework's models take."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._batch import Batch


def torchvision(batch: Batch) -> tuple[list[Any], list[dict[str, Any]]]:
    _require(batch, "torchvision", boxes="corners", anchor="top-left", layout="nchw")
    if batch.classes and batch.classes[0] != "__background__":
        raise ValueError("torchvision takes class 0 for the background: set background=True")
    batch = _as_tensors(batch)
    images, targets = [], []
    for image, (height, width), own in _images(batch):
        if "masks" in own:
            own["masks"] = own["masks"][:, :height, :width]
        # It finds each image's size from its tensor, and pads by itself.
        images.append(batch.data[image, :, :height, :width])
        targets.append(own)
    return images, targets


def huggingface(batch: Batch) -> dict[str, Any]:
    _require(batch, "transformers", boxes="content-center", layout="nchw")
    batch = _as_tensors(batch)
    inputs = {"pixel_values": batch.data}
    if batch.pixel_mask is not None:
        inputs["pixel_mask"] = batch.pixel_mask
    if not batch.classes:
        return inputs
    labels = []
    for image, _, own in _images(batch):
        own["class_labels"] = own.pop("labels")
        labels.append(own | {"size": batch.sizes[image], "orig_size": batch.source_sizes[image]})
    return {**inputs, "labels": labels}


def _require(batch: Batch, framework: str, **keys: str) -> None:
    """Its detections must be in the recipe's format too, or they could not be taken back."""
    for key, value in keys.items():
        if batch._origins.recipe[key] != value:
            raise ValueError(f"{framework} needs a recipe with {key}={value!r}")
    if batch.masks is not None and (
        batch.masks_overlap or batch.masks.shape[1:] != batch.data.shape[2:]
    ):
        raise ValueError(
            f"{framework} needs a whole mask for each box: set no mask_stride or mask_overlap"
        )


def _as_tensors(batch: Batch) -> Batch:
    return batch if hasattr(batch.data, "detach") else batch.to("cpu")


def _images(batch: Any) -> list[tuple[int, list[int], dict[str, Any]]]:
    """Each image's position, height and width, and the labels of its objects."""
    counts, sizes = batch._host("num_boxes").tolist(), batch._host("sizes").tolist()
    masks = None if batch.masks is None else batch.masks.split(counts)
    classes, images = batch.gt_boxes[..., 4].long(), []
    for image, count in enumerate(counts):
        own = {"boxes": batch.gt_boxes[image, :count, :4], "labels": classes[image, :count]}
        if masks is not None:
            own["masks"] = masks[image]
        if batch.keypoints is not None:
            own["keypoints"] = batch.keypoints[image, :count]
        images.append((image, sizes[image], own))
    return images
