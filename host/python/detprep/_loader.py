"""Batches from a dataset."""

from __future__ import annotations

import dis
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

from . import _native
from ._batch import Batch
from ._dataset import Dataset, Findings, log, log_mended
from ._device import CudaLink, DevicePrefetcher
from ._ranks import Share, UnknownRankError, find_share, own_cores
from ._recipe import Recipe, StrPath
from ._values import count, flag, plain

_passes = itertools.count(1)


@dataclass(frozen=True)
class Summary:
    """What one rank has been given in an epoch, and what stayed out of it."""

    batches: int
    samples: int
    boxes: int
    padding: float
    """The share of the pixels that is padding."""
    repeated: int
    """The samples that appeared a second time, to keep the ranks in step."""
    lost: list[str]
    """The boxes that the recipe's crop or box slots lost."""
    dropped: int
    """The objects that augmentation cut off or left as slivers."""
    mended: list[str]
    """The faults that were mended."""
    skipped: list[str]
    """The faults of the images that `skip_bad` left out."""
    empty_images: int
    crowd_regions: int
    difficult_objects: int


class Loader:
    """Makes batches on threads. Each `for` over it is the next epoch.

    Args:
        dataset: What to load.
        preset: A preset's name, a recipe file or a `Recipe`.
        batch_size: The images in a batch on each rank. The default is the recipe's.
        seed: The seed of all randomness. Every rank must have the same.
        train: Without it, every image comes once in order, with no augmentation.
        threads: The worker threads. By default, the ranks on a machine share its cores.
        rank: Which process this is. By default, `torch.distributed` or the launcher says.
        world_size: How many processes share each epoch, likewise.
        cache_bytes: Memory for decoded images that are needed again. By default, the ranks on a
            machine share 1 GiB, or an eighth of its memory if that is less.
        device: A torch device, to get tensors on it. For CUDA, each batch is copied from pinned
            memory while the model works on the one before.
        **changes: Keys of the recipe to change, such as `short_side=320`.
    """

    batch_sampler = None
    """Lightning reads this of whatever has a `sampler`."""

    def __init__(
        self,
        dataset: Dataset,
        preset: StrPath | Recipe = "faster-rcnn",
        batch_size: int | None = None,
        seed: int = 0,
        train: bool = True,
        threads: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        cache_bytes: int | None = None,
        device: Any = None,
        **changes: Any,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise TypeError(f"expected a detprep.Dataset, not {type(dataset).__name__}")
        if batch_size is not None:
            changes["batch_size"] = batch_size
        self.dataset, self.device = dataset, _torch_device(device)
        self.recipe = Recipe(preset, **changes)
        self._given = _counts(rank=rank, world_size=world_size, threads=threads)
        self._options = _counts(seed=seed, cache_bytes=cache_bytes)
        self._options["train"] = flag("train", train)
        try:
            share = find_share(self._given["rank"], self._given["world_size"])
        except UnknownRankError:
            # A launcher may make the loader first, and say who is who later.
            if "LOCAL_RANK" not in os.environ:
                raise
            share = Share()
        found = Findings.of(self._start(share), bool(train))
        if found != dataset._findings():
            found.log()
        summary = self.summary()
        Findings(summary.mended[len(found.mended) :], summary.skipped[len(found.skipped) :]).log()

    def _start(self, share: Share) -> _native.Dataset:
        keys = self.recipe.to_dict()
        targets = tuple(sorted(set(keys["targets"]) - {"boxes"}))
        opened = self.dataset._with_labels(
            None if keys["task"] == "auto" else keys["task"], targets
        )
        options = {name: value for name, value in self._options.items() if value is not None}
        options |= {**self._options_for(share), "skip_bad": bool(self.dataset._skip_bad)}
        self._loader = _native.Loader(opened, self.recipe._preset, plain(options))
        self._share, self._has_warned, self._is_copy = share, False, False
        self._prefetcher: DevicePrefetcher | None = None
        self.batch_size: int = keys["batch_size"]
        """The images in a batch on each rank."""
        self.split = self._loader.split
        """The name of the split that is loaded."""
        self.classes = self._loader.classes
        """The name of each class number in the batches. Not every preset has a background."""
        self.category_ids = self._loader.category_ids
        """The dataset's own id for each of `classes`, to take results back to COCO."""
        return opened

    def _options_for(self, share: Share) -> dict[str, Any]:
        threads = self._given["threads"]
        if threads is None and (cores := own_cores()):
            threads = min(cores, 16)
        return {**share._asdict(), "threads": threads}

    def _placed(self) -> _native.Loader:
        """The loader, with the rank that is known by now."""
        share = find_share(self._given["rank"], self._given["world_size"])
        if share != self._share:
            if self._is_copy and share.world_size != self._share.world_size:
                # The steps that the original took are no steps of these ranks.
                self._loader.resume({**self._loader.state(), "step": 0})
            self._loader.set_share(plain(self._options_for(share)))
            self._share = share
        return self._loader

    @property
    def rank(self) -> int:
        """Which of the processes this is."""
        self._placed()
        return self._share.rank

    @property
    def world_size(self) -> int:
        """How many processes share each epoch."""
        self._placed()
        return self._share.world_size

    @property
    def threads(self) -> int:
        """The number of worker threads."""
        return self._placed().threads

    @property
    def records(self) -> Dataset:
        """The split that is loaded, as a dataset of its own."""
        return self.dataset._changed(self.dataset._opened.for_loader(bool(self._options["train"])))

    @property
    def sampler(self) -> _Sampler:
        """What Lightning and other trainers call `set_epoch` on."""
        return _Sampler(self)

    def __len__(self) -> int:
        """The steps that each rank takes in an epoch."""
        return len(self._placed())

    def __iter__(self) -> Iterator[Batch]:
        """The next epoch, which begins with its first batch: a mere `iter()` uses up none."""
        epoch = self._placed().next_epoch()
        if _is_for_statement(sys._getframe().f_back):
            epoch.mark_as_loop()
        if self._share.doubt and not self._has_warned:
            advice = "pass `rank=` and `world_size=` to share it, or to say that it is alone"
            log.warning("%s, so it takes the whole epoch: %s", self._share.doubt, advice)
            self._has_warned = True
        batches, skipped, lost, number = self._batches(epoch), 0, [], next(_passes)
        try:
            while True:
                batch = next(batches, None)
                epoch.confirm()
                for fault in epoch.skipped(skipped):
                    log.warning("skipped %s", fault)
                    skipped += 1
                if batch is None:
                    return
                lost += batch.lost
                batch._pass = number
                yield batch
        finally:
            # A traceback can keep this frame alive, and with it the threads.
            del batches
            epoch.close()
            log_mended(epoch.mended())
            if lost:
                log.warning("the recipe lost %d boxes, the first at %s", len(lost), lost[0])

    def _batches(self, epoch: _native.Epoch) -> Iterator[Batch]:
        if self._prefetcher is None and str(self.device).startswith("cuda"):
            # Only now has a launcher chosen this process's GPU.
            self._prefetcher = DevicePrefetcher(CudaLink(self.device))
        if self._prefetcher:
            return self._prefetcher.deliver(epoch, self.classes)
        batches = (
            Batch(**own, classes=self.classes) for own in iter(lambda: epoch.fetch(None), None)
        )
        return batches if self.device is None else (batch.to(self.device) for batch in batches)

    @property
    def epoch(self) -> int:
        """The number of the epoch that the next `for` runs."""
        return self._loader.epoch

    def set_epoch(self, epoch: int) -> None:
        """Makes `epoch` the next one. If its state was just loaded, it keeps its step."""
        self._loader.set_epoch(count("epoch", epoch))

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch taken, as plain data. It is the same on every rank.

        Raises `ValueError` if two iterators have taken batches and either could be the loop.
        """
        return self._placed().state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` continue from `state`, with its seed.

        Raises `ValueError` for the state of another dataset or recipe.
        """
        self._placed().resume(plain(state))
        self._is_copy = False

    def summary(self) -> Summary:
        """The counts of the epoch that was last begun, so far."""
        return Summary(**self._loader.summary())

    def __getstate__(self) -> dict[str, Any]:
        kept = {
            key: vars(self)[key] for key in ("dataset", "recipe", "device", "_given", "_options")
        }
        return {**kept, "share": self._share, "state": self._loader.state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        share, state = saved.pop("share"), saved.pop("state")
        vars(self).update(saved)
        self._start(share)
        self._loader.resume(state)
        self._is_copy = True


def _is_for_statement(caller: FrameType | None) -> bool:
    """Whether a `for` asks for a batch, and not `next`. Nothing else tells a loop's first step
    from a look at one batch."""
    return caller is not None and dis.opname[caller.f_code.co_code[caller.f_lasti]] == "FOR_ITER"


def _counts(**values: Any) -> dict[str, int | None]:
    return {name: None if own is None else count(name, own) for name, own in values.items()}


def _torch_device(device: Any) -> Any:
    if device is None:
        return None
    import torch

    device = torch.device(device)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"the device is {device}, and torch finds no GPU")
    return device


@dataclass(frozen=True)
class _Sampler:
    loader: Loader

    def set_epoch(self, epoch: int) -> None:
        self.loader.set_epoch(epoch)
