"""Scores the held-out photos as camera frames: on the emulated board, in LiteRT and in floats.

python evaluate.py RUN...
"""

import argparse
import json
import subprocess

import numpy as np
import torch

import detprep
from detprep import Detections
from network import dequantize, load
from scoring import FORMAT, FRAME, HEAD, RECIPE, Run, report


def on_board(run: Run) -> list[Detections]:
    """What the firmware finds in each photo. This also saves the camera's frames."""
    command = ["cargo", "xtask", "run", *run.photos, "--model", run.model, "--recipe", RECIPE]
    command += ["--head", HEAD.kind, "--min-score", str(HEAD.min_score)]
    command += ["--json", "--dump", run.dumps]
    found = []
    for line in subprocess.check_output(command, cwd=RECIPE.parent).splitlines():
        photo = json.loads(line)
        rows = np.array(photo["boxes"], np.float32).reshape(-1, 5)
        found.append(Detections(rows[:, :4], rows[:, 4], np.array(photo["classes"])))
    return found


def evaluate(run: Run) -> dict[str, float]:
    board = on_board(run)
    batch = detprep.prepare_frame(run.frames(), FORMAT, FRAME, RECIPE)
    outputs = load(run.folder)(dequantize(torch.from_numpy(batch.data)))
    floats = [HEAD.decode(outputs, batch, image=n) for n in range(len(outputs))]
    return {
        "board": run.mean_ap(board),
        "LiteRT": run.mean_ap(run.in_photos(run.litert(batch.data, batch))),
        "float": run.mean_ap(run.in_photos(floats)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", type=Run)
    report([evaluate(run) for run in parser.parse_args().runs])
