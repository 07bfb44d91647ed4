"""The way to a GPU, against a device whose copies finish as late as they may."""

import dataclasses
import gc
import itertools
import mmap
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import detprep
from detprep._device import MOST_COPIES, DevicePrefetcher
from support import digest, painted


class LateCopy:
    """It reads its source only when someone waits for it, so any earlier reuse shows."""

    def __init__(self, link, arrays):
        self.link, self.is_done = link, False
        self.tensors = {name: np.full_like(array, 1) for name, array in arrays.items()}
        # Addresses alone, as a driver has them: they keep no memory alive.
        self.sources = {name: dict(array.__array_interface__) for name, array in arrays.items()}

    def query(self):
        return self.is_done

    def synchronize(self):
        for name, interface in {} if self.is_done else self.sources.items():
            source = type("Source", (), {"__array_interface__": interface})()
            self.tensors[name][...] = np.asarray(source)
        self.is_done = True


class LateLink:
    def __init__(self):
        self.pinned, self.pins, self.copies, self.most_pinned = {}, 0, [], 0

    def pin(self, address, size):
        assert address not in self.pinned and address % mmap.PAGESIZE == 0
        self.pinned[address], self.pins = size, self.pins + 1
        self.most_pinned = max(self.most_pinned, len(self.pinned))

    def unpin(self, address):
        ranges = (
            line.split()[0].split("-") for line in Path("/proc/self/maps").read_text().splitlines()
        )
        assert any(int(start, 16) <= address < int(end, 16) for start, end in ranges)
        for copy in self.copies:
            assert copy.is_done or all(own["data"][0] != address for own in copy.sources.values())
        del self.pinned[address]

    def send(self, arrays):
        assert self.pinned[arrays["data"].ctypes.data] >= arrays["data"].nbytes
        self.copies.append(LateCopy(self, arrays))
        assert sum(not copy.is_done for copy in self.copies) <= MOST_COPIES
        return self.copies[-1].tensors, self.copies[-1]

    def hand_over(self, tensors, copy):
        copy.was_handed_over = True


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def loaders(dataset=None):
    """One on the host, and the same on a late device. The batches differ much in size."""
    options = dict(targets=["boxes", "masks"], short_side=[32, 64, 300], threads=4)
    host, device = (
        detprep.Loader(dataset or painted(24), "detr-train", 2, **options) for _ in range(2)
    )
    device._prefetcher = DevicePrefetcher(LateLink())
    return host, device, device._prefetcher.pins.link


def test_every_byte_arrives_and_memory_is_pinned_once_and_released():
    host, device, link = loaders()
    for _ in range(12):
        arrived = list(device)
        assert all(copy.is_done and copy.was_handed_over for copy in link.copies)
        assert digest(arrived) == digest(host)
    # Three pools, each with the buffers of the batches that are ahead, on their way and spare.
    assert link.most_pinned <= 3 * 16 and link.pins < 0.4 * 3 * len(link.copies)
    del device
    gc.collect()
    assert not link.pinned


def test_the_next_copy_is_under_way_and_the_state_does_not_count_it():
    host, device, link = loaders()
    for step, _ in enumerate(zip(host, device, strict=True)):
        assert len(link.copies) == min(step + 2, len(host))
        assert device.state_dict() == host.state_dict()
        assert dataclasses.asdict(device.summary()) == dataclasses.asdict(host.summary())
    assert device.state_dict() == host.state_dict()


def test_leaving_the_loop_waits_for_the_copies():
    _, device, link = loaders()
    list(itertools.islice(device, 2))
    assert len(link.copies) == 3 and all(copy.is_done for copy in link.copies)


def test_an_error_comes_in_its_turn():
    records = [dict(image=own.image, boxes=own.boxes, labels=own.labels) for own in painted(6)]
    records[4]["image"] = records[4]["image"][:-400]
    loader = detprep.Loader(detprep.Dataset.from_records(records), batch_size=1, train=False)
    loader._prefetcher, taken = DevicePrefetcher(LateLink()), []
    with pytest.raises(detprep.DataError, match="record 4"):
        taken.extend(loader)
    assert len(taken) == loader.state_dict()["step"] == 4


def test_torch_is_not_imported_unless_it_is_asked_for():
    program = "import sys, detprep; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
