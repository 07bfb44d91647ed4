"""Batches on their way to a GPU: pinned once, copied ahead, and held until the copy is over."""

from __future__ import annotations

import os
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any, Protocol

from numpy.typing import NDArray

from . import _native
from ._batch import Batch

# Batches differ in size, and pinning again costs more than a little room to spare.
HEADROOM = 1.25
# The copies that may be under way. Each holds one batch's memory.
MOST_COPIES = 3


class Copy(Protocol):
    """The end of a copy, as a CUDA event marks it."""

    def query(self) -> bool: ...
    def synchronize(self) -> None: ...


class Link(Protocol):
    """The way to one device."""

    def pin(self, address: int, size: int) -> None: ...
    def unpin(self, address: int) -> None: ...
    def send(self, arrays: dict[str, NDArray[Any]]) -> tuple[dict[str, Any], Copy]:
        """Starts to copy the arrays, which must stay as they are until that is over."""

    def hand_over(self, tensors: dict[str, Any], copy: Copy) -> None:
        """Makes the tensors safe for whatever the consumer does next."""


class CudaLink:
    def __init__(self, device: Any) -> None:
        import torch

        self.torch, self.runtime = torch, torch.cuda.cudart()
        self.stream = torch.cuda.Stream(device)

    def pin(self, address: int, size: int) -> None:
        with self.torch.cuda.stream(self.stream):
            self.torch.cuda.check_error(self.runtime.cudaHostRegister(address, size, 0))

    def unpin(self, address: int) -> None:
        with self.torch.cuda.stream(self.stream):
            self.torch.cuda.check_error(self.runtime.cudaHostUnregister(address))

    def send(self, arrays: dict[str, NDArray[Any]]) -> tuple[dict[str, Any], Copy]:
        with self.torch.cuda.stream(self.stream):
            tensors = {
                name: self.torch.from_numpy(array).to(self.stream.device, non_blocking=True)
                for name, array in arrays.items()
            }
        return tensors, self.stream.record_event(self.torch.cuda.Event(blocking=True))

    def hand_over(self, tensors: dict[str, Any], copy: Copy) -> None:
        consumer = self.torch.cuda.current_stream(self.stream.device)
        consumer.wait_event(copy)
        for tensor in tensors.values():
            tensor.record_stream(consumer)


class Pins:
    """The pool's memory that is pinned, and the batches that are being copied from it."""

    def __init__(self, link: Link) -> None:
        self.link, self.pinned_memory, self.process = link, _native.PinnedMemory(), os.getpid()
        self.sizes: dict[int, int] = {}
        self.copies: deque[tuple[Copy, Batch]] = deque()

    def cover(self, array: NDArray[Any], room: int) -> None:
        address = array.ctypes.data
        if array.nbytes > (pinned := self.sizes.get(address, 0)):
            self.unpin(address)
            size = min(int(array.nbytes * (HEADROOM if pinned else 1)), room)
            self.link.pin(address, size)
            self.sizes[address] = size

    def unpin(self, address: int) -> None:
        if self.sizes.pop(address, 0):
            self.link.unpin(address)

    def settle(self, most_copies: int) -> None:
        """Gives the memory of finished copies back, after waiting for any that are too many."""
        while self.copies and (len(self.copies) > most_copies or self.copies[0][0].query()):
            self.copies[0][0].synchronize()
            self.copies.popleft()
        self.pinned_memory.release(self.unpin)

    def close(self) -> None:
        # The child of a fork has neither the memory nor the driver.
        if self.process != os.getpid():
            return
        self.settle(0)
        for address in list(self.sizes):
            self.unpin(address)


class DevicePrefetcher:
    """Takes one loader's batches to one device. Dropping it unpins all its memory."""

    def __init__(self, link: Link) -> None:
        self.pins = Pins(link)
        # The system takes all memory back at exit, when the driver may be gone already.
        weakref.finalize(self, self.pins.close).atexit = False

    def deliver(self, epoch: _native.Epoch, classes: list[str]) -> Iterator[Batch]:
        """The epoch's batches, with the next one's copy begun before each is given out."""
        try:
            ahead = self._send_next(epoch, classes)
            while ahead is not None:
                (batch, tensors, copy), failure = ahead, None
                try:
                    ahead = self._send_next(epoch, classes)
                except _native.DataError as error:
                    # It belongs after the batch that is in hand.
                    failure = error
                self.pins.link.hand_over(tensors, copy)
                yield batch
                if failure:
                    raise failure
        finally:
            self.pins.settle(0)

    def _send_next(
        self, epoch: _native.Epoch, classes: list[str]
    ) -> tuple[Batch, dict[str, Any], Copy] | None:
        self.pins.settle(MOST_COPIES - 1)
        fields = epoch.fetch(self.pins.pinned_memory)
        if fields is None:
            return None
        room, batch = fields.pop("room"), Batch(**fields, classes=classes)
        # The small arrays go first: they are not pinned, and would wait for the large ones.
        arrays = dict(sorted(batch._arrays().items(), key=lambda item: item[0] in room))
        for name, capacity in room.items():
            self.pins.cover(arrays[name], capacity)
        tensors, copy = self.pins.link.send(arrays)
        self.pins.copies.append((copy, batch))
        return batch._with(tensors), tensors, copy
