"""Input that could cost out of all proportion ends, under a cap on memory, with a short answer."""

import resource
import subprocess

import pytest

from support import COMMAND, noise, png, write_voc

MIB = 1 << 20


def yolo_of_junk(root):
    (root / "a.png").write_bytes(png(noise(8, 8)))
    (root / "a.txt").write_text("x\n" * (8 * MIB - 1))
    return "a.txt"


def list_of_missing_ids(root):
    (write_voc(root, [((8, 8), [(1, 1, 5, 5)])]) / "ImageSets/Main").mkdir(parents=True)
    with open(root / "ImageSets/Main/train.txt", "w") as file:
        file.writelines(f"missing{number:08}\n" for number in range(4 * MIB))
    return "train.txt"


def links_to_itself(root):
    write_voc(root, [((8, 8), [(1, 1, 5, 5)])])
    for number in range(60):
        (root / f"JPEGImages/link{number}").symlink_to(".")
    return "Nothing would stop"


def deep_folders(root):
    folder = write_voc(root, [((8, 8), [(1, 1, 5, 5)])]) / "JPEGImages"
    for _ in range(800):
        (folder := folder / "d").mkdir()
    return "64"


def huge_coco_entry(root):
    (root / "a.png").write_bytes(png(noise(8, 8)))
    (root / "annotations.json").write_text(f'{{"images": [{{"note": "{"x" * (100 * MIB)}"}}]}}')
    return "limit of 64 MiB"


def csv_of_junk(root):
    (root / "a.png").write_bytes(png(noise(8, 8)))
    rows = "a.png,cat,x,x,x,x\n" * (2 * MIB)
    (root / "labels.csv").write_text(f"filename,class,xmin,ymin,xmax,ymax\n{rows}")
    return "other faults"


def cap():
    # The interpreter and NumPy map 100 MB before detprep starts.
    resource.setrlimit(resource.RLIMIT_DATA, (300 * MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10,) * 2)


@pytest.mark.parametrize(
    "write",
    [
        yolo_of_junk,
        list_of_missing_ids,
        links_to_itself,
        deep_folders,
        huge_coco_entry,
        csv_of_junk,
    ],
)
def test_it_ends_within_the_cap(tmp_path, monkeypatch, write):
    expected = write(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    command = [*COMMAND, "check", tmp_path, "--threads", "2"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert result.returncode in (0, 1) and not result.stderr
    assert expected in result.stdout and len(result.stdout) < 20_000
