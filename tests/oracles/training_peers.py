"""The frameworks' own training pipelines, for the tests and the benchmark to hold ours against."""

import os
import tempfile

os.environ.setdefault("YOLO_CONFIG_DIR", tempfile.mkdtemp())
os.environ |= {"YOLO_OFFLINE": "1", "YOLO_VERBOSE": "0", "NO_ALBUMENTATIONS_UPDATE": "1"}

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_masks
from torchvision import tv_tensors
from torchvision.io import decode_image
from torchvision.transforms import v2
from ultralytics.cfg import get_cfg
from ultralytics.data.dataset import YOLODataset

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SSD_FILL = (123, 117, 104)
DETR_SIDES = list(range(480, 801, 32))


def objects(record, with_polygons=False):
    """The boxes, labels and polygons of a record, without crowd regions."""
    kept = [at for at, crowd in enumerate(record.crowd) if not crowd]
    polygons = record.polygons if with_polygons else [None] * len(record.crowd)
    return record.boxes[kept], [record.labels[at] for at in kept], [polygons[at] for at in kept]


def write_yolo(dataset, folder: Path, with_polygons=False) -> Path:
    """Writes a detprep dataset as Ultralytics reads it, with the longest polygon of each object."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for position, record in enumerate(dataset):
        rows, size = [], np.array(record.size)
        for box, label, polygons in zip(*objects(record, with_polygons), strict=True):
            if with_polygons:
                values = (np.array(max(polygons, key=len)) / size).clip(0, 1).ravel()
            else:
                values = [*(box[:2] + box[2:]) / 2 / size, *(box[2:] - box[:2]) / size]
            rows.append(" ".join(map(str, [dataset.classes.index(label) - 1, *values])))
        image = Path(record.path)
        (folder / "images" / f"{position:06}{image.suffix}").symlink_to(image.resolve())
        (folder / "labels" / f"{position:06}.txt").write_text("\n".join(rows))
    (folder / "classes.txt").write_text("\n".join(dataset.classes[1:]))
    return folder


def ultralytics(
    folder: Path, size=640, task="detect", cache=False, augment=True, **settings
) -> YOLODataset:
    names = dict(enumerate((folder / "classes.txt").read_text().splitlines()))
    # The empty list leaves out the blurs that it adds where albumentations is installed.
    hyp = get_cfg(overrides=dict(imgsz=size, **settings))
    hyp.augmentations = []
    options = dict(imgsz=size, hyp=hyp, task=task, cache=cache, augment=augment, batch_size=16)
    return YOLODataset(str(folder / "images"), data=dict(names=names, channels=3), **options)


def rasterised(polygons, size):
    """What pycocotools makes of each object's polygons, as NxHxW."""
    width, height = size
    runs = [
        coco_masks.merge(
            coco_masks.frPyObjects([np.ravel(part).tolist() for part in parts], height, width)
        )
        for parts in polygons
    ]
    if not runs:
        return np.zeros((0, height, width), np.uint8)
    return np.ascontiguousarray(coco_masks.decode(runs).transpose(2, 0, 1))


def torchvision_sample(path, boxes, polygons=None, as_pillow=True):
    image = Image.open(path).convert("RGB") if as_pillow else decode_image(path, "RGB")
    height, width = v2.functional.get_size(image)
    target = {
        "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(height, width)),
        "labels": torch.arange(len(boxes)),
    }
    if polygons is not None:
        target["masks"] = tv_tensors.Mask(rasterised(polygons, (width, height)))
    return image if as_pillow else tv_tensors.Image(image), target


def diagonal_crop(side):
    """The crop of the references' `lsj`, which the package itself does not have."""

    def crop(image, target):
        height, width = v2.functional.get_size(image)
        share = float(torch.rand(1))
        top, left = (int(max(length - side, 0) * share) for length in (height, width))
        window = top, left, min(height, side), min(width, side)
        image, target = v2.Lambda(lambda each: v2.functional.crop(each, *window), *SPATIAL)(
            image, target
        )
        padding = [0, 0, side - window[3], side - window[2]]
        return v2.Pad(padding, fill={tv_tensors.Mask: 0, "others": SSD_FILL})(image, target)

    return crop


def detr_crop(image, target):
    sides = [
        int(torch.randint(384, min(side, 600) + 1, ())) for side in v2.functional.get_size(image)
    ]
    return v2.RandomCrop(sides)(image, target)


SPATIAL = (Image.Image, tv_tensors.TVTensor)


def torchvision_steps(preset: str, side: int | None = None) -> v2.Compose:
    """The pipeline of a preset, up to its last 8-bit image."""
    flip, drop = v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()
    if preset == "lsj-train":
        side = side or 1024
        return v2.Compose([v2.ScaleJitter((side, side)), diagonal_crop(side), flip, drop])
    if preset == "detr-train":
        resize = v2.RandomShortestSize(DETR_SIDES, 1333)
        crop = v2.Compose([v2.RandomShortestSize([400, 500, 600]), detr_crop, resize])
        return v2.Compose(
            [flip, v2.RandomChoice([resize, crop]), v2.SanitizeBoundingBoxes(min_size=1)]
        )
    is_ssd = preset == "ssd-train"
    zoom = v2.RandomZoomOut({tv_tensors.Mask: 0, "others": SSD_FILL if is_ssd else 0})
    crop = v2.RandomApply([v2.RandomIoUCrop()], 1 if is_ssd else 0.8)
    resize = v2.Resize([side or (300 if is_ssd else 640)] * 2, antialias=True)
    return v2.Compose([v2.RandomPhotometricDistort(), zoom, crop, drop, flip, resize])
