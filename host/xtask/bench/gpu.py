"""Images a second that reach a GPU, with nothing cached, and what YOLO learns from them."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import training_peers as peers  # isort: skip
import cv2
import numpy as np
import torch
from ultralytics import YOLO
from ultralytics.data.build import build_dataloader

import detprep
from detprep.ultralytics import Trainer
from photos import LARGE
from pipelines import decode

BATCH, COPIES, ROUNDS = 64, 64, 2
CORES = len(os.sched_getaffinity(0))
BYTES = dict(element="u8", deviation=1)
Epochs = Iterator[tuple[str, Callable[[], Iterable[Any]]]]


class Letterboxed(torch.utils.data.Dataset):
    def __init__(self, dataset: detprep.Dataset) -> None:
        self.paths = [record.path for record in dataset]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        image = decode(self.paths[index])
        width, height = (round(side * 640 / max(image.shape)) for side in image.shape[1::-1])
        top, left = (640 - height) // 2, (640 - width) // 2
        planes = np.full((3, 640, 640), 114, np.uint8)
        cv2.split(
            cv2.resize(image, (width, height)),
            list(planes[::-1, top : top + height, left : left + width]),
        )
        return torch.from_numpy(planes)


def rate(epoch: Callable[[], Iterable[Any]]) -> float:
    """Over epochs that follow a first with no pause, in which workers could get ahead."""
    for _ in epoch():
        pass
    start, count = time.perf_counter(), sum(len(data) for _ in range(ROUNDS) for data in epoch())
    torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


def report(sets: dict[str, Path], scratch: Path) -> None:
    print(f"{torch.cuda.get_device_name()}, {CORES} cores\n")
    print("| Photos | Loader | Images a second |\n|---|---|--:|")
    for name, folder in ((name, folder) for name, folder in sets.items() if name != LARGE):
        few = detprep.Dataset(folder)
        dataset = few.subset(list(range(len(few))) * COPIES)
        for loader, epoch in itertools.chain(theirs(dataset, scratch / name), ours(dataset)):
            print(f"| {name} | {loader} | {rate(epoch):.0f} |", flush=True)


def ours(dataset: detprep.Dataset) -> Epochs:
    recipes = {
        "faster-rcnn": detprep.Recipe(batch_size=16, flip="random"),
        "yolo": detprep.Recipe("yolo", batch_size=BATCH, flip="random"),
        "yolo as u8": detprep.Recipe("yolo", batch_size=BATCH, flip="random", **BYTES),
        "yolo-train as u8": detprep.Recipe("yolo-train", batch_size=BATCH, **BYTES),
    }
    for (name, recipe), device in itertools.product(recipes.items(), (None, "cuda")):
        loader = detprep.Loader(dataset, recipe, cache_bytes=0, device=device)
        yield f"{name}, to {device or 'the host'}", lambda own=loader: (b.data for b in own)


def theirs(dataset: detprep.Dataset, folder: Path) -> Epochs:
    options = dict(num_workers=CORES, pin_memory=True, persistent_workers=True)
    loader = torch.utils.data.DataLoader(Letterboxed(dataset), BATCH, True, **options)
    yield "pinned DataLoader with OpenCV", lambda: (own.cuda(non_blocking=True) for own in loader)
    loader = build_dataloader(peers.ultralytics(peers.write_yolo(dataset, folder)), BATCH, CORES)
    yield "Ultralytics' loader", lambda: (own["img"].cuda(non_blocking=True) for own in loader)
    loader.close()


def learn(dataset: Path, scratch: Path, epochs: int, seeds: Iterable[int]) -> None:
    """Trains YOLO11n from random weights with each loader. Ultralytics alone scores both."""
    parts = detprep.Dataset(dataset, split="all").random_split(0.75)
    for name, part in zip(["train", "val"], parts, strict=True):
        peers.write_yolo(part, scratch / "learn" / name)
    data = scratch / "learn/data.yaml"
    data.write_text(f"train: train/images\nval: val/images\nnames: {parts[0].classes[1:]}")
    print("| Loader | Seed | mAP50-95 | mAP50 | Seconds an epoch |\n|---|--:|--:|--:|--:|")
    for seed in seeds:
        for name, trainer in [("detprep", Trainer), ("Ultralytics", None)]:
            model, times = YOLO("yolo11n.yaml"), []
            for event in ("on_train_epoch_start", "on_train_epoch_end"):
                model.add_callback(event, lambda _, times=times: times.append(time.perf_counter()))
            common = dict(data=data, imgsz=320, project=scratch / "runs", plots=False)
            model.train(trainer, epochs=epochs, seed=seed, val=False, amp=False, **common)
            scores, seconds = model.val(**common).box, np.median(np.diff(times)[::2])
            print(
                f"| {name} | {seed} | {scores.map:.3f} | {scores.map50:.3f} | {seconds:.2f} |",
                flush=True,
            )
