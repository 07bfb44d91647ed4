"""The `-train` presets against the libraries that people augment with."""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import training_peers as peers  # isort: skip
import albumentations as A
import cv2
import numpy as np
import torch
from torchvision.transforms import v2

import detprep
from photos import LARGE
from pipelines import consume, decode
from timing import Comparison, Pass

BATCH = 8
MASKS = ["boxes", "masks"]
BYTES = dict(element="u8", deviation=1)


def ours(dataset: detprep.Dataset, preset: str, cache_bytes: int = 0, **changes: Any) -> Pass:
    loader = detprep.Loader(dataset, preset, BATCH, threads=1, cache_bytes=cache_bytes, **changes)
    # The first epochs come round again, since RT-DETR's steps end at the 71st.
    epochs = itertools.cycle(range(50))
    return lambda: loader.set_epoch(next(epochs)) or consume(batch.data for batch in loader)


def in_batches(count: int, sample: Callable[[int], Any], collate: Callable[..., Any]) -> Pass:
    def work() -> int:
        order = random.sample(range(count), count)
        for start in range(0, count, BATCH):
            collate([sample(index) for index in order[start : start + BATCH]])
        return count

    return work


def ultralytics(folder: Path, **options: Any) -> Pass:
    dataset = peers.ultralytics(folder, **options)

    def work() -> int:
        if not dataset.cache:
            # Its buffer of 127 would hold all of a small set, and nothing would be decoded.
            dataset.max_buffer_length = min(len(dataset) // 12 + 2, 128)
        return in_batches(len(dataset), dataset.__getitem__, dataset.collate_fn)()

    return work


class OpenCVMosaic:
    """One warp of a reused canvas with the flip in its matrix, and HSV by one table."""

    def __init__(self, dataset: detprep.Dataset) -> None:
        self.records = [(record.path, peers.objects(record)[0]) for record in dataset]
        self.recent: list[tuple[np.ndarray, np.ndarray]] = []
        self.canvas = np.empty((1280, 1280, 3), np.uint8)
        self.outputs = itertools.cycle(np.empty((4 * BATCH, 3, 640, 640), np.uint8))

    def __call__(self, index: int) -> np.ndarray:
        path, boxes = self.records[index]
        image = decode(path)
        scale = 640 / max(image.shape)
        image = image if scale == 1 else cv2.resize(image, None, None, scale, scale)
        self.recent = [*self.recent[-126:], (image, boxes * scale)]
        self.canvas.fill(114)
        x, y, placed = random.randrange(320, 960), random.randrange(320, 960), []
        for quarter, (tile, own) in enumerate([self.recent[-1], *random.choices(self.recent, k=3)]):
            height, width = tile.shape[:2]
            left, top = x - width * (quarter % 2 == 0), y - height * (quarter < 2)
            part = tile[max(-top, 0) : 1280 - top, max(-left, 0) : 1280 - left]
            self.canvas[max(top, 0) : top + height, max(left, 0) : left + width] = part
            placed.append(own + np.array([left, top, left, top]))
        gains = random.uniform(0.5, 1.5) * np.array([random.choice([-1, 1]), 1])
        shift = np.random.uniform(256, 384, 2) - 640 * gains
        image = cv2.warpAffine(
            self.canvas, np.c_[np.diag(gains), shift], (640, 640), borderValue=(114,) * 3
        )
        boxes = np.sort((np.concatenate(placed).reshape(-1, 2, 2) * gains + shift).clip(0, 640), 1)
        boxes = boxes[(boxes[:, 1] - boxes[:, 0]).min(1) > 2]
        levels, (hue, *factors) = np.arange(256), np.random.uniform(-1, 1, 3) * [2.7, 0.7, 0.4]
        table = np.dstack(
            [(levels + hue) % 180, *((levels * (1 + f)).clip(0, 255) for f in factors)]
        )
        hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV, image)
        cv2.cvtColor(cv2.LUT(hsv, table.astype(np.uint8), hsv), cv2.COLOR_HSV2RGB, image)
        cv2.split(image, list(next(self.outputs)))
        return boxes


def padded(images: list[torch.Tensor]) -> torch.Tensor:
    height, width = np.max([image.shape[1:] for image in images], axis=0)
    if all(image.shape[1:] == (height, width) for image in images):
        return torch.stack(images)
    batch = torch.zeros(len(images), 3, height, width)
    for out, image in zip(batch, images, strict=True):
        out[:, : image.shape[1], : image.shape[2]] = image
    return batch


def labelled(dataset: detprep.Dataset, masks: bool) -> list[tuple[str, np.ndarray, Any]]:
    rows = [(record.path, *peers.objects(record, masks)) for record in dataset]
    return [
        (path, boxes, polygons if masks else None)
        for path, boxes, _, polygons in rows
        if len(boxes)
    ]


def torchvision(dataset: detprep.Dataset, preset: str, masks: bool) -> Pass:
    """On tensors, which is faster than on Pillow's images."""
    normalise = (
        [] if preset == "rtdetr-train" else [v2.Normalize(peers.MEAN, peers.DEVIATION, True)]
    )
    to_float = v2.ToDtype(torch.float32, scale=True)
    steps = v2.Compose([peers.torchvision_steps(preset), to_float, *normalise])
    records = labelled(dataset, masks)
    return in_batches(
        len(records), lambda at: steps(*peers.torchvision_sample(*records[at], False))[0], padded
    )


def albumentations(dataset: detprep.Dataset, preset: str, masks: bool) -> Pass:
    """Its nearest steps. It has no IoU crop, and its zoom-out has one size."""
    if preset == "lsj-train":
        jitter = A.LongestMaxSize(list(range(102, 2049)))
        steps = [jitter, A.RandomCrop(1024, 1024, pad_if_needed=True, pad_position="top_left")]
    elif preset == "detr-train":
        crop = A.Sequential([A.SmallestMaxSize([400, 500, 600]), A.RandomCrop(384, 384)], p=0.5)
        steps = [crop, A.SmallestMaxSize(peers.DETR_SIDES)]
    else:
        side = 300 if preset == "ssd-train" else 640
        colour = A.ColorJitter((0.875, 1.125), (0.5, 1.5), (0.5, 1.5), (-0.05, 0.05), p=0.5)
        zoom = A.CropAndPad(percent=0.75, keep_size=False, p=0.5)
        crop = A.RandomResizedCrop((side, side), scale=(0.09, 1), ratio=(0.5, 2))
        steps = [colour, A.ChannelShuffle(), zoom, crop]
    steps += [A.HorizontalFlip(), A.Normalize(), A.ToTensorV2()]
    pipeline, records = (
        A.Compose(steps, A.BboxParams("pascal_voc", ["labels"])),
        labelled(dataset, masks),
    )

    def sample(index: int) -> torch.Tensor:
        path, boxes, polygons = records[index]
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        more = {"masks": peers.rasterised(polygons, image.shape[1::-1])} if masks else {}
        return pipeline(image=image, bboxes=boxes, labels=np.arange(len(boxes)), **more)["image"]

    return in_batches(len(records), sample, padded)


def faster(*passes: tuple[str, Pass]) -> tuple[str, Pass]:
    def seconds(work: Pass) -> float:
        start = time.process_time()
        return (1 / work()) * (time.process_time() - start)

    return min(passes, key=lambda named: min(seconds(named[1]), seconds(named[1])))


def crowded(dataset: detprep.Dataset, count: int = 500) -> detprep.Dataset:
    def record(own: detprep.Record) -> dict[str, Any]:
        corners = np.random.default_rng(0).uniform(0, 0.9, (count, 2)) * own.size
        return dict(image=own.path, boxes=np.c_[corners, corners + 24], labels=["dot"] * count)

    return detprep.Dataset.from_records(map(record, dataset))


def comparisons(sets: dict[str, Path], scratch: Path) -> Iterator[Comparison]:
    torch.set_num_threads(1)
    for name, folder in sets.items():
        dataset = detprep.Dataset(folder)
        boxes = peers.write_yolo(dataset, scratch / f"{name} boxes")

        def row(measure: str, work: Pass, peer: tuple[str, Pass], name: str = name) -> Comparison:
            return Comparison(measure, name, peer[0], work, peer[1], rounds=7)

        yolo, peer = ours(dataset, "yolo-train", **BYTES), ("Ultralytics", ultralytics(boxes))
        yield row("yolo-train", yolo, peer)
        if name == LARGE:
            continue
        opencv = in_batches(len(dataset), OpenCVMosaic(dataset), list)
        yield row("yolo-train", yolo, ("tuned OpenCV", opencv))
        yield row("yolo-train as f32", ours(dataset, "yolo-train"), peer)
        in_memory = ("Ultralytics, in memory", ultralytics(boxes, cache="ram"))
        yield row("yolo-train, cached", ours(dataset, "yolo-train", 1 << 32, **BYTES), in_memory)
        polygons = peers.write_yolo(dataset, scratch / f"{name} polygons", True)
        overlap = dict(targets=MASKS, mask_stride=4, mask_overlap=True, **BYTES)
        masked = ours(detprep.Dataset(polygons), "yolo-train", **overlap)
        yield row(
            "yolo-train with masks", masked, ("Ultralytics", ultralytics(polygons, task="segment"))
        )
        turned = detprep.Recipe("yolo-train").to_dict()["augment"]
        turned[2]["turn"] = [-10, 10]
        work = ours(dataset, "yolo-train", augment=turned, **BYTES)
        yield row("yolo-train, turned", work, ("Ultralytics", ultralytics(boxes, degrees=10)))
        small = ours(dataset, "yolo-train", size=[96, 96], **BYTES)
        yield row("yolo-train at 96x96", small, ("Ultralytics", ultralytics(boxes, size=96)))
        many = peers.write_yolo(crowded(dataset), scratch / f"{name} crowded")
        work = ours(detprep.Dataset(many), "yolo-train", **BYTES)
        yield row("yolo-train, 500 objects", work, ("Ultralytics", ultralytics(many)))

        presets = ["lsj-train", "lsj-train", "ssd-train", "rtdetr-train", "detr-train"]
        for preset, masks in zip(presets, [False, True, False, False, False], strict=True):
            libraries = [
                (make.__name__, make(dataset, preset, masks))
                for make in (torchvision, albumentations)
            ]
            work = ours(dataset, preset, targets=MASKS if masks else ["boxes"])
            yield row(preset + " with masks" * masks, work, faster(*libraries))
