"""The default preset against a tuned OpenCV pipeline, on the same batches."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import detprep
from photos import LARGE
from timing import LIMIT, Comparison, Pass

MEANS = (102.9801, 115.9465, 122.7717)
# The path and flip of each image in a batch.
Members = list[tuple[str, bool]]


def loader_for(folder: Path, preset: str = "faster-rcnn", **options: Any) -> detprep.Loader:
    """Each photo once an epoch, so that nothing is decoded for two samples at a time."""
    options = dict(flip="random", empty=True, cache_bytes=0) | options
    return detprep.Loader(detprep.Dataset(folder), preset, **options)


def first_epoch_by_default(folder: Path) -> tuple[Pass, Pass]:
    """A new loader's first epoch, where the cache saves the decoding of each mirrored copy."""
    dataset = detprep.Dataset(folder)

    def work() -> int:
        return consume(batch.data for batch in detprep.Loader(dataset, threads=1))

    return work, theirs(TunedOpenCV(), schedule(detprep.Loader(dataset)))


def first_epoch(loader: detprep.Loader) -> Iterator[detprep.Batch]:
    loader.set_epoch(0)
    return iter(loader)


def schedule(loader: detprep.Loader) -> list[Members]:
    return [
        list(zip(batch.paths, batch.flipped.tolist(), strict=True)) for batch in first_epoch(loader)
    ]


def consume(batches: Iterable[Any], read: bool = False) -> int:
    """Counts the images. A consumer that reads pays for data that is no longer in the cache."""
    count = 0
    for data in batches:
        count += len(data)
        if read:
            np.asarray(data).max()
    return count


def ours(loader: detprep.Loader, read: bool = False, epochs: int = 1) -> Pass:
    return lambda: consume(
        (batch.data for _ in range(epochs) for batch in first_epoch(loader)), read
    )


def only_writing(loader: detprep.Loader) -> Pass:
    """`memset` on reused memory, as large as each of the loader's batches."""
    batches = [(len(batch.data), batch.data.nbytes) for batch in first_epoch(loader)]
    largest = max(size for _, size in batches)
    # A loader has that many batches under way or in its consumer's hands.
    buffers = itertools.cycle([np.ones(largest, np.uint8) for _ in range(4)])

    def work() -> int:
        for _, size in batches:
            next(buffers)[:size].fill(1)
        return sum(images for images, _ in batches)

    return work


def only_decoding_and_writing(folder: Path, loader: detprep.Loader) -> Pass:
    """Files to tensors of about one pixel, and then `only_writing`."""
    read, write = ours(loader_for(folder, threads=1, short_side=1)), only_writing(loader)
    return lambda: min(read(), write())


def decode(path: str) -> np.ndarray:
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


class TunedOpenCV:
    """Splits the 8-bit image, and resizes each float plane straight into a reused batch."""

    def __init__(self, load: Callable[[str], np.ndarray] = decode, buffers: int = 2) -> None:
        self.load = load
        self.buffers = itertools.cycle(
            [np.empty(4 * 3 * 1000 * 1000, np.float32) for _ in range(buffers)]
        )

    def __call__(self, members: Members) -> np.ndarray:
        images = [self.load(path) for path, _ in members]
        scales = [min(600 / min(image.shape[:2]), 1000 / max(image.shape[:2])) for image in images]
        sizes = [
            (round(s * image.shape[0]), round(s * image.shape[1]))
            for s, image in zip(scales, images, strict=True)
        ]
        shape = (len(images), 3, *np.max(sizes, axis=0))
        batch = next(self.buffers)[: np.prod(shape)].reshape(shape)
        for out, image, (_, flip), s, (h, w) in zip(
            batch, images, members, scales, sizes, strict=True
        ):
            for target, plane, mean in zip(out, cv2.split(image), MEANS, strict=True):
                plane = cv2.flip(plane, 1) if flip else plane
                floats = cv2.addWeighted(plane, 1, plane, 0, -mean, dtype=cv2.CV_32F)
                cv2.resize(floats, None, target[:h, :w], s, s)
            out[:, h:] = 0
            out[:, :h, w:] = 0
        return batch


def theirs(make: Callable[[Members], Any], batches: list[Members], read: bool = False) -> Pass:
    return lambda: consume(map(make, batches), read)


def comparisons(sets: dict[str, Path]) -> Iterator[Comparison]:
    for name, folder in sets.items():
        loader, opencv = loader_for(folder, threads=1), TunedOpenCV()
        batches = schedule(loader)
        # A ratio means nothing unless both sides make the same batch.
        np.testing.assert_allclose(next(first_epoch(loader)).data, opencv(batches[0]), atol=0.5)
        peer, from_files = "tuned OpenCV", theirs(opencv, batches)
        yield Comparison("File to batch", name, peer, ours(loader), from_files)
        if name == LARGE:
            continue
        yield Comparison("First epoch, default cache", name, peer, *first_epoch_by_default(folder))
        limit = only_decoding_and_writing(folder, loader)
        yield Comparison(f"{LIMIT} file to batch", name, peer, limit, from_files)
        yield Comparison(
            "File to batch, then read",
            name,
            peer,
            ours(loader, True),
            theirs(opencv, batches, True),
        )
        decoded = {path: decode(path) for members in batches for path, _ in members}
        from_pixels = theirs(TunedOpenCV(decoded.__getitem__), batches)
        cached = ours(loader_for(folder, threads=1, cache_bytes=1 << 32))
        yield Comparison("Decoded pixels to batch", name, peer, cached, from_pixels)
        yield Comparison(
            f"{LIMIT} decoded pixels to batch", name, peer, only_writing(loader), from_pixels
        )
        yield Comparison(
            "Later epochs with cache_bytes", name, "tuned OpenCV, uncached", cached, from_files
        )
        two = ours(loader_for(folder, threads=2))
        yield Comparison(
            "Two threads", name, "detprep on one", two, ours(loader), time.perf_counter
        )
