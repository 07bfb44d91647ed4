"""The training example, alone and under torchrun."""

import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from support import ROOT, TORCHRUN, write_voc


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A bright disc somewhere on each of 24 dark images: three steps an epoch for two ranks."""
    corners = np.random.default_rng(0).integers(1, 60, (24, 2)).tolist()
    images = [((128 + 2 * k, 128), [(x, y, x + 60, y + 60)]) for k, (x, y) in enumerate(corners)]
    root = write_voc(tmp_path_factory.mktemp("discs"), images)
    for index, (size, [box]) in enumerate(images):
        image = Image.new("RGB", size, "navy")
        ImageDraw.Draw(image).ellipse(box, "gold")
        image.save(root / f"JPEGImages/{index:03}.jpg")
    return root


def train(*args, launcher=(sys.executable,)):
    """The checksum and loss of each rank and step."""
    command = [*launcher, ROOT / "examples/train_torchvision.py", *map(str, args)]
    output = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=900
    ).stdout
    lines = re.findall(r"rank (\d) step (\d+) batch (\w+) loss (\S+)", output)
    return {(int(rank), int(step)): (batch, float(loss)) for rank, step, batch, loss in lines}


def test_the_loss_falls(dataset):
    losses = [loss for _, loss in train(dataset).values()]
    assert len(losses) == 40 and np.mean(losses[-5:]) < 0.5 * np.mean(losses[:5])


def test_two_ranks_see_the_same_batches_after_a_resume(dataset, tmp_path):
    def batches(*args):
        return {key: batch for key, (batch, _) in train(dataset, *args, launcher=TORCHRUN).items()}

    whole = batches("--steps", 7)
    assert len(set(whole.values())) == 14
    first = batches("--steps", 4, "--checkpoint", tmp_path / "saved.pt")
    rest = batches("--steps", 7, "--checkpoint", tmp_path / "saved.pt")
    assert len(first) == 8 and len(rest) == 6 and first | rest == whole
