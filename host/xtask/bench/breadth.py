"""Every feature on a small and a large input, to show where the next gap is."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import detprep

SIZES = [(320, 240), (1918, 1078)]
FORMAT_BYTES = {
    "rgb888": 3,
    "rgba8888": 4,
    "gray8": 1,
    "rgb565-le": 2,
    "yuyv-limited": 2,
    "nv12-limited": 1.5,
}
Job = tuple[str, Callable[[], object], int]


def jobs(photo: np.ndarray, folder: Path) -> Iterator[Job]:
    """Each job with the number of images that it handles."""
    size = photo.shape[1::-1]
    base = detprep.Recipe("yolo")
    for filter in ("bilinear", "bilinear-u8", "antialiased"):
        for element, numbers in [("f32", {}), ("i8", dict(element="i8", mean=128, deviation=1))]:
            for layout in ("nchw", "nhwc"):
                recipe = detprep.Recipe(base, filter=filter, layout=layout, **numbers)
                yield (
                    f"prepare: {filter}, {element}, {layout}",
                    partial(detprep.prepare, photo, recipe),
                    1,
                )
    for change in (dict(channels="gray"), dict(camera="rgb565-le"), dict(camera="yuyv-limited")):
        yield (
            f"prepare: {change}",
            partial(detprep.prepare, photo, detprep.Recipe(base, **change)),
            1,
        )
    for format, share in FORMAT_BYTES.items():
        frame = np.resize(photo, int(size[0] * size[1] * share))
        yield (
            f"prepare_frame: {format}, yunet",
            partial(detprep.prepare_frame, frame, format, size, "yunet"),
            1,
        )

    for name in ("JPEGImages", "SegmentationClass"):
        (folder / name).mkdir(parents=True)
    for suffix in ("jpg", "png", "webp"):
        Image.fromarray(photo).save(folder / f"photo.{suffix}")
        yield (
            f"prepare: a {suffix} file",
            partial(detprep.prepare, folder / f"photo.{suffix}", base),
            1,
        )
    count = 64
    Image.fromarray(cv2.blur(photo[..., 0], (31, 31)) // 64).save(folder / "mask.png")
    for index in range(count):
        shutil.copy(folder / "photo.jpg", folder / f"JPEGImages/{index}.jpg")
        shutil.copy(folder / "mask.png", folder / f"SegmentationClass/{index}.png")
    yield "Dataset", partial(detprep.Dataset, folder), count
    for name, changes in [("masks", {}), ("resized masks", dict(resize="short-side"))]:
        loader = detprep.Loader(detprep.Dataset(folder), "fcn-voc", **changes)
        yield f"Loader: {name}", lambda loader=loader: sum(1 for _ in loader), count
    command = partial(subprocess.run, check=True, capture_output=True)
    program = Path(sys.executable).with_name("detprep")
    yield "detprep check", partial(command, [program, "check", folder]), count
    yield "detprep batches", partial(command, [program, "batches", folder]), 2 * count
    yield (
        "detprep batches --out",
        partial(command, [program, "batches", folder, "--out", folder / "out"]),
        2 * count,
    )


def fastest(work: Callable[[], object], count: int) -> float:
    times = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times) / count


def report(sets: dict[str, Path], scratch: Path) -> None:
    mosaic = cv2.imread(str(min([*sets.values()][-1].iterdir())))
    columns = [jobs(mosaic[:h, :w, ::-1].copy(), scratch / f"breadth{w}") for w, h in SIZES]
    print("| Wall ms an image |", " | ".join(f"{w}x{h}" for w, h in SIZES), "|\n|---|--:|--:|")
    for row in zip(*columns, strict=True):
        times = " | ".join(f"{fastest(work, count):.2f}" for _, work, count in row)
        print(f"| {row[0][0]} | {times} |", flush=True)
