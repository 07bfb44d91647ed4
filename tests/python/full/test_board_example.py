"""The guide's way from a dataset to boxes on the emulated board."""

import importlib
import re
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import detprep
from support import ROOT, noise

EXAMPLE = ROOT / "examples/board"


@pytest.fixture(scope="module")
def example():
    """Imports one of the example's scripts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE)
        yield importlib.import_module


@pytest.fixture(scope="module")
def guide(example):
    """The run that the guide's commands leave, and each mAP that they print."""
    blocks = re.findall(
        r"^```(sh|bash)\n(.*?)^```", (ROOT / "docs/guide.md").read_text(), re.M | re.S
    )
    # After the first, `test_docs.py` runs those marked `sh`. The others need torch.
    script = blocks[0][1] + "".join(code for language, code in blocks if language == "bash")
    script = re.sub(r"^pip install .*", "", script, flags=re.M)
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        command = ["bash", "-euo", "pipefail", "-c", script]
        output = subprocess.check_output(command, cwd=folder, text=True, timeout=3600)
        scores = {name: float(own) for name, own in re.findall(r"^(\w+) +mAP (\S+)", output, re.M)}
        yield example("scoring").Run(Path(folder, "run")), scores


def test_the_board_scores_as_litert_and_near_the_float_model(guide):
    _, scores = guide
    assert scores["board"] == scores["LiteRT"] > 0.75
    assert scores["board"] == pytest.approx(scores["float"], abs=0.05)


def test_the_board_has_the_hosts_bytes(guide):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    run, _ = guide
    reference = Interpreter(
        str(run.model), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    batch = detprep.prepare_frame(run.frames(), "rgb565-le", (320, 240), EXAMPLE / "recipe.toml")
    assert len(batch.data) == 5
    for n, data in enumerate(batch.data[:, None]):
        [output] = reference.get_signature_runner()(args_0=data).values()
        np.testing.assert_array_equal(np.load(run.dumps / f"{n}/input.npy"), data, strict=True)
        np.testing.assert_array_equal(np.load(run.dumps / f"{n}/output-0.npy"), output, strict=True)


def test_the_model_is_small(guide):
    run, _ = guide
    assert run.model.stat().st_size < 256 * 1024


def test_other_resizes_are_held_against_the_board(guide):
    _, scores = guide
    assert scores["detprep"] == scores["board"]
    assert scores["nearest"] > 0.5 and scores["shifted"] > 0.5


def test_other_resizes_sample_where_they_say(example):
    resizes, image = example("resizes"), noise(320, 240)
    down, across = np.ogrid[:240:2.5, :320:2.5]
    around = [
        image[y(down).astype(int), x(across).astype(int)]
        for y in (np.floor, np.ceil)
        for x in (np.floor, np.ceil)
    ]
    assert np.array_equal(resizes.nearest(image), around[0])
    assert np.abs(resizes.shifted(image) - np.mean(around, 0)).max() <= 0.5


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_smaller_copy_of_a_photo_is_dropped(example, tmp_path):
    first, second = (cv2.resize(noise(8, 6, seed), (320, 240)) for seed in (1, 2))
    paths = [tmp_path / f"{name}.jpg" for name in ("blank", "first", "second", "copy")]
    images = [0 * first, first, second, cv2.resize(first, (200, 150))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    records = [dict(image=path, boxes=[[0, 0, 50, 50]], labels=["dog"]) for path in paths]
    kept = example("train").without_copies(detprep.Dataset.from_records(records))
    assert [Path(record.path) for record in kept] == paths[:3]


def test_a_batch_may_have_no_objects(example):
    outputs = torch.full((2, 7, 192), 0.5)
    loss = example("train").loss_of(outputs, torch.zeros(2, 0, 5))
    assert loss.item() == pytest.approx(2 * 3 * 192 * np.log(2), rel=1e-4)
