"""The peers that need torch: a DataLoader, and each framework's own preprocessing."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision.io import decode_image
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from transformers import DetrImageProcessorPil

from photos import LARGE
from pipelines import (
    Members,
    TunedOpenCV,
    consume,
    decode,
    loader_for,
    only_decoding_and_writing,
    ours,
    schedule,
    theirs,
)
from timing import LIMIT, Comparison

MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TRANSFORM = GeneralizedRCNNTransform(800, 1333, MEAN, DEVIATION).eval()
PROCESSOR = DetrImageProcessorPil()


class Batches(torch.utils.data.Dataset):
    def __init__(self, batches: list[Members]) -> None:
        # Sending a batch is asynchronous, so a worker needs a buffer for each one in flight.
        self.batches, self.make = batches, TunedOpenCV(buffers=4)

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.from_numpy(self.make(self.batches[index]))


def pillow_photos(members: Members) -> Iterator[Image.Image]:
    for path, flip in members:
        image = Image.open(path).convert("RGB")
        yield image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flip else image


def opencv_photos(members: Members) -> Iterator[np.ndarray]:
    return (cv2.flip(decode(path), 1) if flip else decode(path) for path, flip in members)


def size_800(width: int, height: int) -> tuple[int, int]:
    scale = min(800 / min(width, height), 1333 / max(width, height))
    return int(width * scale + 0.5), int(height * scale + 0.5)


def normalised_batch(images: Iterator[np.ndarray]) -> torch.Tensor:
    """What detectron2 and MMDetection do to resized bytes, in torch."""
    mean, deviation = (255 * torch.tensor(values).view(3, 1, 1) for values in (MEAN, DEVIATION))
    planar = (torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1))) for image in images)
    return TRANSFORM.batch_images([(image - mean) / deviation for image in planar])


def torchvision(members: Members) -> torch.Tensor:
    images = ((decode_image(path, "RGB"), flip) for path, flip in members)
    return TRANSFORM([(image.flip(2) if flip else image) / 255 for image, flip in images])[
        0
    ].tensors


def detectron2(members: Members) -> torch.Tensor:
    resized = (
        image.resize(size_800(*image.size), Image.Resampling.BILINEAR)
        for image in pillow_photos(members)
    )
    return normalised_batch(np.asarray(image)[..., ::-1] for image in resized)


def mmdet(members: Members) -> torch.Tensor:
    resized = (cv2.resize(image, size_800(*image.shape[1::-1])) for image in opencv_photos(members))
    return normalised_batch(image[..., ::-1] for image in resized)


def yolo(members: Members) -> torch.Tensor:
    boxed = []
    for image in opencv_photos(members):
        width, height = (round(side * 640 / max(image.shape)) for side in image.shape[1::-1])
        top, left = (640 - height) // 2, (640 - width) // 2
        borders = (top, 640 - height - top, left, 640 - width - left)
        image = cv2.resize(image, (width, height))
        boxed.append(cv2.copyMakeBorder(image, *borders, cv2.BORDER_CONSTANT, value=(114,) * 3))
    planar = np.ascontiguousarray(np.stack(boxed)[..., ::-1].transpose(0, 3, 1, 2))
    return torch.from_numpy(planar).float().div_(255)


def detr(members: Members) -> torch.Tensor:
    return PROCESSOR(list(pillow_photos(members)), return_tensors="pt")["pixel_values"]


FRAMEWORKS: dict[Callable[[Members], torch.Tensor], str] = {
    torchvision: "GeneralizedRCNNTransform",
    detectron2: "its Pillow and torch steps",
    mmdet: "its OpenCV and torch steps",
    yolo: "its OpenCV and torch steps",
    detr: "DetrImageProcessorPil",
}


def comparisons(sets: dict[str, Path]) -> Iterator[Comparison]:
    torch.set_num_threads(1)
    small = {name: folder for name, folder in sets.items() if name != LARGE}
    for name, folder in small.items():
        loader, workers = loader_for(folder), len(os.sched_getaffinity(0))
        peer = torch.utils.data.DataLoader(
            Batches(schedule(loader)), None, num_workers=workers, persistent_workers=True
        )
        passes = ours(loader, read=True), lambda peer=peer: consume(peer, read=True)
        measure = "Python loop that reads, all cores"
        yield Comparison(
            measure, name, "DataLoader with tuned OpenCV", *passes, time.perf_counter, 7
        )
    for make, peer_name in FRAMEWORKS.items():
        for name, folder in small.items():
            loader = loader_for(folder, make.__name__, threads=1)
            passes = ours(loader), theirs(make, schedule(loader))
            yield Comparison(f"Preset {make.__name__}", name, peer_name, *passes, rounds=7)
            if make is yolo:
                limit = only_decoding_and_writing(folder, loader)
                yield Comparison(
                    f"{LIMIT} preset yolo", name, peer_name, limit, passes[1], rounds=7
                )
