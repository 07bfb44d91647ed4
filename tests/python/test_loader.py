"""The loader in a training loop: epochs, memory, threads, resuming, ranks and bad images."""

import gc
import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import detprep
from support import ROOT, samples, write_voc


@pytest.fixture
def make(small_voc):
    def loader(root=small_voc, skip_bad=False, **options):
        return detprep.Loader(
            detprep.Dataset(root, skip_bad=skip_bad), **{"short_side": 48, **options}
        )

    return loader


def digests(batches):
    return [
        hashlib.sha256(b"".join(array.tobytes() for array in batch)).hexdigest()
        for batch in batches
    ]


def members(batches):
    return [(sample.path.name, sample.flipped) for sample in samples(batches)]


def worker_threads():
    return sum(path.read_text() == "detprep\n" for path in Path("/proc/self/task").glob("*/comm"))


@pytest.mark.parametrize("preset", ["faster-rcnn", "faster-rcnn-pytorch", "detr"])
def test_threads_and_the_cache_change_nothing(make, preset):
    def two_epochs(**options):
        loader = make(preset=preset, **options)
        return digests(loader) + digests(loader)

    expected = two_epochs(threads=1)
    for options in [
        dict(threads=2),
        dict(threads=7),
        dict(cache_bytes=60_000),
        dict(cache_bytes=1 << 30),
    ]:
        assert two_epochs(**options) == expected
    assert two_epochs(seed=1) != expected


def test_the_cache_skips_decoding_within_its_budget(make, small_voc, tmp_path):
    root = shutil.copytree(small_voc, tmp_path / "copy")
    roomy, tight = (make(root, train=False, cache_bytes=budget) for budget in (1 << 20, 60_000))
    expected = digests(roomy)
    assert digests(tight) == expected
    shutil.rmtree(root)
    assert digests(roomy) == expected
    with pytest.raises(detprep.DataError):
        list(tight)


def test_each_loop_is_the_next_epoch(make):
    loader = make()
    epochs = [digests(loader) for _ in range(3)]
    assert len({tuple(epoch) for epoch in epochs}) == 3 and len(epochs[0]) == len(loader) == 6
    loader.set_epoch(1)
    assert digests(itertools.islice(loader, 2)) == epochs[1][:2]
    assert loader.epoch == 2 and digests(loader) == epochs[2]


def test_memory_is_reused_only_after_its_last_view(make):
    expected = digests(make())
    assert digests(list(make())) == expected
    loader = make(batch_size=1, threads=1)
    view = next(iter(loader)).data[0, 1, 5:]
    kept = view.copy()
    assert view.flags.writeable and not view.base.flags.owndata
    assert len({batch.data.ctypes.data for _ in range(3) for batch in loader}) < 12
    del loader
    gc.collect()
    assert np.array_equal(view, kept)


def test_memory_stays_flat_over_ten_epochs(make):
    loader, resident = make(short_side=400), []
    for _ in range(13):
        assert sum(len(batch.data) for batch in loader) == 22
        resident.append(
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        )
    # An epoch makes 60 MB of batches.
    assert resident[-1] - resident[2] < 30e6


def test_leaving_a_loop_stops_its_threads(make):
    loader = make(threads=3)
    for _ in loader:
        during = worker_threads()
        break
    assert during > 0 and worker_threads() == 0
    with pytest.raises(KeyError):
        for _ in loader:
            raise KeyError
    assert worker_threads() == 0


def test_other_threads_run_while_a_batch_is_made(make):
    batches, ticks, done = (
        iter(make(short_side=1500, max_side=None, threads=1)),
        [0],
        threading.Event(),
    )

    def tick():
        while not done.wait(0.0005):
            ticks[0] += 1

    interval, ticker = sys.getswitchinterval(), threading.Thread(target=tick)
    sys.setswitchinterval(100)
    try:
        ticker.start()
        before = ticks[0]
        next(batches)
        assert ticks[0] > before
    finally:
        done.set()
        sys.setswitchinterval(interval)


def test_ctrl_c_ends_the_wait_for_a_batch():
    # One batch that takes far longer than the test waits, so only a look at signals can end it.
    program = """
import io, signal, detprep
from PIL import Image
# A process that was started in the background inherits a deaf ear.
signal.signal(signal.SIGINT, signal.default_int_handler)
Image.new("RGB", (4000, 4000)).save(photo := io.BytesIO(), "png")
records = [dict(image=photo.getvalue(), boxes=[], labels=[])] * 4000
dataset = detprep.Dataset.from_records(records)
epoch = iter(detprep.Loader(dataset, batch_size=4000, train=False, threads=1, short_side=8))
print(flush=True)
next(epoch)
"""
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=15)[1]
        finally:
            process.kill()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_its_own_epoch(make):
    loader, twin = make(), make()
    expected = digests(twin), digests(twin)
    running = iter(loader)
    next(running)
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(60)
            with pytest.raises(RuntimeError, match="forked"):
                next(running)
            status = int(digests(loader) != expected[1] or digests(make()) != expected[0])
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert digests(running) == expected[0][1:]


@pytest.mark.parametrize("taken", [0, 2, 6, 7])
@pytest.mark.parametrize("names_epochs", [False, True])
def test_resuming_continues_where_it_stopped(make, taken, names_epochs):
    twin = make(seed=5)
    expected = [digest for _ in range(3) for digest in digests(twin)]
    loader = make(seed=5)
    first = digests(loader) + digests(itertools.islice(loader, taken))
    state, resumed = json.loads(json.dumps(loader.state_dict())), make(threads=1)
    resumed.load_state_dict(state)
    for epoch in range(state["epoch"] if names_epochs else resumed.epoch, 3):
        if names_epochs:
            resumed.set_epoch(epoch)
        first += digests(resumed)
    assert first == expected


def test_a_state_fits_only_its_own_dataset_and_recipe(make, small_voc, tmp_path):
    loader = make()
    next(iter(loader))
    state, moved = loader.state_dict(), shutil.copytree(small_voc, tmp_path / "moved")
    make(moved).load_state_dict(state)
    annotation = moved / "Annotations/003.xml"
    annotation.write_text(annotation.read_text().replace("<xmin>2<", "<xmin>3<"))
    for options, cause in [
        (dict(root=moved), "another dataset"),
        (dict(short_side=50), "short_side = 48"),
        (dict(batch_size=2), "batch_size = 4"),
        (dict(train=False), "train = true"),
        (dict(rank=0, world_size=2), "world size of 1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make(**options).load_state_dict(state)
    for damaged in [{}, {**state, "step": 99}, {**state, "version": 3}]:
        with pytest.raises(ValueError, match="state"):
            make().load_state_dict(damaged)


def test_a_version_1_state_opens(make):
    stored = json.loads((ROOT / "tests/stored/state-v1.json").read_text())
    loader = make()
    loader.load_state_dict(stored["state"])
    assert members(loader) == list(map(tuple, stored["rest of the epoch"]))

    # `detr` then had boxes as fractions of the canvas. A later state means what it says.
    stored["state"]["recipe"]["boxes"] = "normalized-center"
    loader = make(boxes="content-center")
    loader.load_state_dict(stored["state"])
    assert members(loader) == list(map(tuple, stored["rest of the epoch"]))
    with pytest.raises(ValueError, match="another recipe"):
        loader.load_state_dict(make(boxes="normalized-center").state_dict())


@pytest.mark.parametrize("world_size", [2, 4, 9])
def test_ranks_share_an_epoch_in_equal_steps(make, monkeypatch, world_size):
    monkeypatch.setenv("WORLD_SIZE", str(world_size))
    own, repeated = [], 0
    for rank in range(world_size):
        monkeypatch.setenv("RANK", str(rank))
        loader = make()
        batches = list(loader)
        assert len(batches) == len(loader) == -(-6 // world_size)
        assert loader.summary().repeated == len(
            members(batch for batch in batches if batch.repeated)
        )
        own += members(batch for batch in batches if not batch.repeated)
        repeated += loader.summary().repeated
    assert sorted(own) == sorted(members(make(world_size=1)))
    assert (repeated == 0) == (world_size == 2)


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-900])]
)
@pytest.mark.parametrize(("batch_size", "world_size"), [(4, 1), (1, 1), (4, 2), (1, 2)])
def test_an_image_that_fails_in_mid_epoch(
    make, small_voc, tmp_path, caplog, damage, batch_size, world_size
):
    root = shutil.copytree(small_voc, tmp_path / "copy")
    strict = make(root, batch_size=batch_size)
    ranks = [
        make(root, True, batch_size=batch_size, rank=rank, world_size=world_size)
        for rank in range(world_size)
    ]
    damage(root / "JPEGImages/004.jpg")
    with pytest.raises(detprep.DataError, match=r"004\.jpg"):
        list(strict)
    epochs = [list(loader) for loader in ranks]
    assert len({len(epoch) for epoch in epochs}) == 1
    seen = Counter(
        name for name, _ in members(b for epoch in epochs for b in epoch if not b.repeated)
    )
    assert seen == {f"{index:03}.jpg": 2 for index in range(11) if index != 4}
    assert "004.jpg" in caplog.text and any(
        "004.jpg" in str(loader.summary().skipped) for loader in ranks
    )


def test_a_tensor_past_the_limit_is_refused_before_training(tmp_path):
    write_voc(tmp_path, [((10000, 1), [(1, 1, 50, 1)]), ((40, 40), [(2, 2, 9, 9)])])
    with pytest.raises(detprep.DataError, match=r"000\.jpg.*6000000x600"):
        detprep.Loader(detprep.Dataset(tmp_path), max_side=None)
    loader = detprep.Loader(detprep.Dataset(tmp_path, skip_bad=True), max_side=None)
    assert {name for name, _ in members(loader)} == {"001.jpg"} and len(
        loader.summary().skipped
    ) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (dict(batch_size=0), "batch_size"),
        (dict(threads=0), "threads"),
        (dict(seed=-1), "seed"),
        (dict(rank=2, world_size=2), "rank 2"),
        (dict(world_size=2), "RANK"),
        (dict(shortside=3), "shortside"),
        (dict(preset="yolo"), "short_side"),
        (dict(preset="resnet"), "faster-rcnn"),
        (dict(mean=float("nan")), "mean"),
    ],
)
def test_bad_options_are_named(make, options, cause):
    with pytest.raises(ValueError, match=cause):
        make(**options)
