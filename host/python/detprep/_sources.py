"""Where a dataset comes from.

A dataset is opened again for other labels, and after pickling, so it keeps how it was made.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from . import _native

if TYPE_CHECKING:
    from ._dataset import Dataset


class Labels(NamedTuple):
    """What to read of a dataset's labels."""

    task: str | None = None
    targets: tuple[str, ...] = ()
    details: bool = False


BOXES = Labels()
DETAILS = Labels(details=True)


class Source(Protocol):
    def open(self, labels: Labels) -> _native.Dataset: ...


@dataclass(frozen=True)
class Files:
    paths: list[str]
    options: Mapping[str, Any]

    def open(self, labels: Labels) -> _native.Dataset:
        return _native.Dataset(self.paths, {**self.options, **labels._asdict()})

    def __str__(self) -> str:
        return repr("+".join(self.paths))


@dataclass(frozen=True)
class Memory:
    opened: _native.Dataset
    skip_bad: bool

    def open(self, labels: Labels) -> _native.Dataset:
        if not labels.targets:
            return self.opened
        options = {"classes": self.opened.classes, "skip_bad": self.skip_bad}
        return self.opened.reopened({**options, "targets": labels.targets})

    def __str__(self) -> str:
        return "of records"


@dataclass(frozen=True)
class Subset:
    whole: Dataset
    positions: list[int]

    def open(self, labels: Labels) -> _native.Dataset:
        return self.whole._open(labels).subset(self.whole._open(BOXES), self.positions)

    def __str__(self) -> str:
        return f"part of {self.whole._source}"


@dataclass(frozen=True)
class LoaderSplit:
    whole: Dataset
    train: bool

    def open(self, labels: Labels) -> _native.Dataset:
        return self.whole._open(labels).for_loader(self.train)

    def __str__(self) -> str:
        return str(self.whole._source)


@dataclass(frozen=True)
class Mapped:
    whole: Dataset
    changes: list[tuple[str, str | None]]

    def open(self, labels: Labels) -> _native.Dataset:
        return self.whole._open(labels).map_classes(self.changes)

    def __str__(self) -> str:
        return f"{self.whole._source} with other classes"


@dataclass(frozen=True)
class Joined:
    parts: list[Dataset]

    def open(self, labels: Labels) -> _native.Dataset:
        return _native.Dataset.join([part._open(labels) for part in self.parts])

    def __str__(self) -> str:
        return " + ".join(str(part._source) for part in self.parts)
