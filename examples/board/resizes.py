"""Scores the frames that evaluate.py saved, resized as other firmware libraries would.

python resizes.py RUN...
"""

import argparse

import cv2
import numpy as np
from cv2.typing import MatLike

import detprep
from network import HEIGHT, WIDTH
from scoring import FORMAT, FRAME, RECIPE, Run, report


def nearest(image: MatLike) -> MatLike:
    """Output `d` is the pixel at `floor(d * step)`."""
    return cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


def shifted(image: MatLike) -> MatLike:
    """Bilinear at `d * step`, where training has `(d + 0.5) * step - 0.5`."""
    steps = np.array([[FRAME[0] / WIDTH, 0, 0], [0, FRAME[1] / HEIGHT, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, steps, (WIDTH, HEIGHT), flags=flags)


def compare(run: Run) -> dict[str, float]:
    frames = run.frames()
    batch = detprep.prepare_frame(frames, FORMAT, FRAME, RECIPE)
    pairs = np.frombuffer(b"".join(frames), np.uint8).reshape(-1, FRAME[1], FRAME[0], 2)
    images = [cv2.cvtColor(own, cv2.COLOR_BGR5652RGB) for own in pairs]
    tensors = {"detprep": batch.data}
    for resize in (nearest, shifted):
        small = [resize(image) for image in images]
        tensors[resize.__name__] = detprep.prepare(small, RECIPE, camera=None).data
    return {
        name: run.mean_ap(run.in_photos(run.litert(data, batch))) for name, data in tensors.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", type=Run)
    report([compare(run) for run in parser.parse_args().runs])
