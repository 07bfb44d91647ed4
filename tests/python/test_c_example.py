"""The C example, in QEMU, makes the tensor that the loader gives for the same recipe and pixels."""

import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

import detprep
from support import ROOT, cli, noise

pytestmark = pytest.mark.skipif(
    "DETPREP_REQUIRE_TOOLS" not in os.environ and not shutil.which("arm-none-eabi-gcc"),
    reason="arm-none-eabi-gcc is missing, and `cargo xtask test` installs it",
)


def test_the_c_example_gives_the_loaders_tensor(tmp_path):
    photos, out, recipe_h = tmp_path / "photos", tmp_path / "out", tmp_path / "recipe.h"
    photos.mkdir()
    photo = photos / "frame.png"
    cv2.imwrite(str(photo), noise(320, 240))

    header = cli("recipe", "yunet", "--c", "--frame", "320x240", "--format", "rgb565-le")
    recipe_h.write_text(header)
    task = ["cargo", "xtask", "capi", "--example", recipe_h, "--photo", photo, "--out", out]
    report = subprocess.check_output(task, cwd=ROOT, text=True)
    for buffer, spare in ("tensor", 0), ("scratch", 1024):
        needed = int(re.search(rf"{buffer} bytes\D*(\d+)", report)[1])
        printed = int(re.search(rf"RECIPE_{buffer.upper()}_BYTES (\d+)", header)[1])
        assert needed <= printed <= needed + spare

    dataset = detprep.Dataset(photos)
    (batch,) = detprep.Loader(dataset, "yunet", train=False, camera="rgb565-le")
    assert batch.data.shape == (1, 128, 160, 3)
    np.testing.assert_array_equal(np.fromfile(out / "tensor.bin", np.int8), batch.data.ravel())
