"""The command's output files, exit statuses and messages."""

import fcntl
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import detprep
from support import COMMAND, cli, read_batch, write_voc

SMALL = ["--set", "short_side=48"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_batches_runs_with_no_dataset(tmp_path):
    assert "images a second" in cli("batches", "--out", tmp_path, "--limit", 2)
    assert sorted(contents(tmp_path)) == ["batch-000000.safetensors", "batch-000001.safetensors"]


@pytest.mark.parametrize("preset", ["faster-rcnn", "detr"])
def test_files_equal_the_python_batches_at_any_thread_count(small_voc, tmp_path, preset):
    for threads in "15":
        cli(
            "batches",
            small_voc,
            *SMALL,
            "--preset",
            preset,
            "--seed",
            3,
            "--epoch",
            2,
            "--threads",
            threads,
            "--out",
            tmp_path / threads,
        )
    assert contents(tmp_path / "1") == contents(tmp_path / "5")
    loader = detprep.Loader(detprep.Dataset(small_voc), preset, seed=3, short_side=48)
    loader.set_epoch(2)
    for path, batch in zip(sorted((tmp_path / "1").iterdir()), loader, strict=True):
        stored = vars(read_batch(path))
        assert stored.pop("format_version") == 1 and len(stored) == 12 + (preset == "detr")
        for name, value in stored.items():
            np.testing.assert_array_equal(value, getattr(batch, name), strict=True)


def test_a_run_replaces_the_last_whole_or_not_at_all(small_voc, tmp_path):
    out, damaged = tmp_path / "out", shutil.copytree(small_voc, tmp_path / "damaged")
    cli("batches", small_voc, *SMALL, "--out", out)
    (out / "batch-notes.safetensors").write_text("mine")
    before = contents(out)

    last = damaged / "JPEGImages/010.jpg"
    last.write_bytes(last.read_bytes()[:-900])
    assert "010.jpg" in cli("batches", damaged, *SMALL, "--eval", "--out", out, status=1)
    assert contents(out) == before

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    for command, target in [
        (["batches", small_voc], out),
        (["image", small_voc / "JPEGImages/000.jpg"], out / "one"),
    ]:
        assert f"cannot write {out}" in cli(
            *command, "--out", target, status=1, preexec_fn=fill_the_disk
        )
        assert contents(out) == before

    assert "010.jpg" in cli("batches", damaged, *SMALL, "--eval", "--skip-bad", "--out", out)
    assert len(contents(out)) == 4 and contents(out)["batch-notes.safetensors"] == b"mine"


def test_two_runs_do_not_share_a_folder(small_voc, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "another run" in cli("batches", small_voc, "--out", tmp_path, status=1)
    os.close(folder)


def test_ctrl_c_leaves_no_partial_files(tmp_path):
    many = write_voc(tmp_path / "data", [((9, 9), [(1, 1, 5, 5)])] * 500)
    process = subprocess.Popen([*COMMAND, "batches", many, "--out", tmp_path / "out"])
    while process.poll() is None and not any(tmp_path.glob("out/.*/batch-*")):
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and not contents(tmp_path / "out")


def test_a_full_disk_is_an_error(small_voc):
    for command in [
        ["batches", small_voc, *SMALL],
        ["check", small_voc, "--json"],
        ["recipe", "yolo"],
    ]:
        writer = os.open("/dev/full", os.O_WRONLY)
        result = subprocess.run(
            [*COMMAND, *command], stdout=writer, stderr=subprocess.PIPE, text=True, timeout=60
        )
        os.close(writer)
        assert result.returncode == 1 and result.stderr.startswith(
            "error: cannot write standard output"
        )


def test_image_equals_prepare(small_voc, tmp_path):
    photo = shutil.copy(small_voc / "JPEGImages/002.jpg", tmp_path)
    cli("image", photo, "--preset", "yunet", "--out", tmp_path / "tensor.safetensors")
    stored = read_batch(tmp_path / "tensor.safetensors")
    np.testing.assert_array_equal(stored.data, detprep.prepare(photo, "yunet").data, strict=True)
    assert "would replace" in cli("image", photo, "--out", photo, status=2)


@pytest.mark.parametrize("preset", ["faster-rcnn", "detr", "yunet"])
def test_preview_shows_the_photo_and_its_box_in_place(tmp_path, preset):
    write_voc(tmp_path / "data", [((200, 160), [(101, 81, 200, 160)])])
    Image.new("RGB", (200, 160), (200, 40, 20)).save(tmp_path / "data/JPEGImages/000.jpg")
    cli("preview", tmp_path / "data", "--preset", preset, "--eval", "--out", tmp_path / "sheet.png")
    sheet = np.array(Image.open(tmp_path / "sheet.png")).astype(int)
    rows, columns = np.nonzero(np.abs(sheet - (200, 40, 20)).max(axis=2) <= 2)
    tile = sheet[rows.min() : rows.max(), columns.min() : columns.max()]
    outline = np.nonzero(tile[200, :290, 1] > 100)[0]
    assert tile.shape[1] > 290 and outline.size and np.abs(outline - 149.5).max() <= 2


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["batches", "--preset", "resnet"], 2, "faster-rcnn"),
        (["batches", "--batch-size", "0"], 2, "batch-size"),
        (["batches", "--set", "filter=cubic"], 2, "antialiased"),
        (["batches", "--preset", "yolo", "--recipe", "mine.toml"], 2, "--recipe"),
        (["batches", "--recipe", "absent.toml"], 2, "absent.toml"),
        (["recipe", "--rust"], 2, "NAME"),
        (["image", "absent.jpg", "--out", "tensor.safetensors"], 1, "absent.jpg"),
    ],
)
def test_mistakes_are_named(tmp_path, args, status, cause):
    assert cause in cli(*args, status=status, cwd=tmp_path)
    assert not contents(tmp_path)
