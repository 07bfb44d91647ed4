"""A file is replaced whole or not at all, and never while it is being read."""

import base64
import contextlib
import json
import resource
import signal

import numpy as np
import pytest

import detprep
from support import cli, noise, painted, png


def photos(*seeds):
    records = [
        dict(image=png(noise(20, 20, at)), boxes=[[1, 1, 9, 9]], labels=["a"]) for at in seeds
    ]
    return detprep.Dataset.from_records(records)


def pixels(dataset):
    return np.concatenate([own.data for own in detprep.Loader(dataset, "yunet", train=False)])


@contextlib.contextmanager
def full_disk(room=100):
    """Every write fails past `room` bytes of its file."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def results_of(dataset):
    loader = detprep.Loader(dataset, batch_size=1, train=False)
    results = detprep.CocoResults(loader)
    for batch in loader:
        results.add(batch, [[[1, 1, 9, 9]]], [[1]], [[1]])
    return results


@pytest.fixture(params=["results", "picture", "truth"])
def write(request, small_voc):
    dataset = detprep.Dataset(small_voc)
    writers = dict(results=results_of(dataset).save, picture=dataset[0].show().save)
    return writers.get(request.param, dataset.to_coco)


def test_a_full_disk_leaves_the_earlier_file(write, tmp_path):
    (file := tmp_path / "out").write_text("earlier")
    with full_disk(), pytest.raises(OSError, match=str(file)):
        write(file)
    assert file.read_text() == "earlier" and list(tmp_path.iterdir()) == [file]


def test_a_file_keeps_its_mode_and_its_links(write, tmp_path):
    (link := tmp_path / "link").symlink_to(file := tmp_path / "out")
    write(link)
    content = file.read_bytes()
    file.write_text("earlier")
    file.chmod(0o640)
    write(link)
    assert link.is_symlink() and file.read_bytes() == content
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("command", "name"), [("preview", ""), ("batches", "batch-000000.safetensors")]
)
def test_so_do_the_command_lines_files(small_voc, tmp_path, command, name):
    arguments = [command, small_voc, "--limit", 1, "--out", tmp_path / "out"]
    cli(*arguments)
    (tmp_path / "out" / name).chmod(0o600)
    cli(*arguments)
    assert (tmp_path / "out" / name).stat().st_mode & 0o777 == 0o600


def test_an_export_over_its_own_source_keeps_every_photo(tmp_path):
    photos(0).to_coco(file := tmp_path / "all.json")
    for seed in (1, 2):
        (photos(seed) + detprep.Dataset(file)).to_coco(file)
    assert np.array_equal(pixels(detprep.Dataset(file)), pixels(photos(2, 1, 0)))


def test_a_failed_export_leaves_the_earlier_photos_too(tmp_path):
    photos(0, 1).to_coco(file := tmp_path / "all.json")
    with full_disk(), pytest.raises((OSError, detprep.DataError), match="cannot be written"):
        painted(2).to_coco(file)
    assert np.array_equal(pixels(detprep.Dataset(file)), pixels(photos(0, 1)))


def test_no_output_replaces_a_photo_that_it_is_made_from(tmp_path):
    image = png(noise(20, 20))
    shapes = [dict(label="a", shape_type="rectangle", points=[[1, 1], [9, 9]])]
    holder = dict(shapes=shapes, imagePath="a.png", imageData=base64.b64encode(image).decode())
    (tmp_path / "a.json").write_text(json.dumps(holder))
    (tmp_path / "b.json").write_text(json.dumps(dict(shapes=shapes, imagePath="b.png")))
    (photo := tmp_path / "b.png").write_bytes(image)
    dataset = detprep.Dataset(tmp_path)
    [own] = [own for own in dataset if own.id == "b"]
    for attempt in (
        lambda: dataset.to_coco(tmp_path / "a.json"),
        lambda: own.show().save(photo),
    ):
        with pytest.raises(OSError, match="files that are read"):
            attempt()
    assert "would replace" in cli("preview", tmp_path, "--out", photo, status=2)
    assert photo.read_bytes() == image and json.loads((tmp_path / "a.json").read_text()) == holder
