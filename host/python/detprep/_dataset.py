"""Datasets: from files or records, cut, joined and exported."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

from . import _native, _values
from ._recipe import StrPath
from ._record import Record

log = logging.getLogger("detprep")

Classes = Sequence[str] | Mapping[str, int] | Mapping[int, str]


class Findings(NamedTuple):
    """The faults that were mended, and those of the images that were skipped."""

    mended: list[str]
    skipped: list[str]

    @staticmethod
    def of(opened: _native.Dataset, training: bool = True) -> Findings:
        return Findings(*(opened.findings[not training] or ([], [])))

    def log(self) -> None:
        for fault in self.skipped:
            log.warning("skipped %s", fault)
        log_mended(self.mended)


class Dataset:
    """Images with labels. Opening checks every annotation and image header.

    It is a snapshot: files that are added or relabelled later do not change it. Its records are
    those for training or, if it has only other splits, those for evaluation.

    Args:
        path: A dataset's folder, `.zip` or `.tar`, a folder of annotations, or its `.toml`,
            `.json`, `.yaml`, `.xml` or `.csv`. Several are joined by class name.
        images: The folder of images, where it is not in a usual place.
        split: The split, or several with `+` between them. Without one, a training loader takes
            `train` or `trainval`, and any other takes `val` or `test`.
        classes: All the classes in the order of their numbers, without the background. To keep
            only some, use `map_classes`.
        skip_bad: Log bad images and leave them out, instead of raising `DataError`.
        format: `voc`, `coco`, `yolo`, `labelme`, `cvat`, `csv`, `masks` or `unlabelled`, for a
            folder with labels in several formats.
    """

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        images: StrPath | None = None,
        split: str | None = None,
        classes: Classes | None = None,
        skip_bad: bool = False,
        *,
        format: str | None = None,
    ) -> None:
        skip_bad = _values.flag("skip_bad", skip_bad)
        options = {
            "images": None if images is None else _absolute(images),
            "split": split,
            "classes": _classes(classes),
            "skip_bad": skip_bad,
            "format": format,
        }
        paths = _paths(path)
        self._start(_native.Dataset(paths, options), skip_bad, repr("+".join(paths)))
        _check_numbers(classes, self)
        self._findings().log()

    @classmethod
    def from_records(
        cls,
        records: Iterable[Mapping[str, Any] | Record],
        classes: Classes | None = None,
        box_format: str = "corners",
        *,
        skip_bad: bool = False,
        keypoint_names: Sequence[str] | None = None,
    ) -> Dataset:
        """A dataset from a dict for each image, which is checked as a file would be.

        Args:
            records: Each has `image`, `boxes` and `labels`. It may have an `id`, and for each box
                `crowd`, `difficult`, `polygons` and `keypoints`. An image is a path, or the bytes
                of a file. Read-only bytes are borrowed, and others are copied.
            classes: The classes in order, or a dict between names and numbers. A label is a name,
                or a position in this list.
            box_format: `corners` (half-open), `xywh` or `normalized-center`.
            skip_bad: Log bad images and leave them out, instead of raising `DataError`.
            keypoint_names: Names such as `left_eye` and `right_eye` say what a mirror swaps.
        """
        if isinstance(records, Mapping) or hasattr(records, "itertuples"):
            raise TypeError("expected a dict for each image: group a table's rows by their image")
        dicts = (own._to_dict() if isinstance(own, Record) else own for own in records)
        skip_bad = _values.flag("skip_bad", skip_bad)
        options = {"classes": _classes(classes), "skip_bad": skip_bad, "details": True}
        names = _values.names("keypoint_names", keypoint_names)
        opened = _native.Dataset.from_records(dicts, box_format, names, options)
        Findings.of(opened).log()
        return cls._wrap(opened, skip_bad, "of records")

    @classmethod
    def _wrap(cls, opened: _native.Dataset, skip_bad: bool, name: str) -> Dataset:
        dataset = cls.__new__(cls)
        dataset._start(opened, skip_bad, name)
        return dataset

    @classmethod
    def _of(cls, history: Any, skip_bad: bool) -> Dataset:
        """What a pickle with no version calls. See `_sources`."""
        dataset: Dataset = history.replay()
        return cls._wrap(dataset._opened, skip_bad, dataset._name)

    def _start(self, opened: _native.Dataset, skip_bad: bool, name: str) -> None:
        self._opened, self._skip_bad, self._name = opened, skip_bad, name
        self._other_labels: dict[tuple[Any, ...], _native.Dataset] = {}

    def _changed(self, opened: _native.Dataset, how: str = "") -> Dataset:
        return self._wrap(opened, self._skip_bad, self._name.removesuffix(how) + how)

    def _with_labels(
        self, task: str | None = None, targets: tuple[str, ...] = (), details: bool = False
    ) -> _native.Dataset:
        """The same dataset with labels that are read only on demand."""
        key = task, targets, details
        if key not in self._other_labels:
            self._other_labels[key] = self._opened.with_labels(*key)
        return self._other_labels[key]

    def _findings(self) -> Findings:
        return Findings.of(self._opened)

    def __len__(self) -> int:
        """The number of images."""
        return len(self._opened)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> Dataset: ...
    def __getitem__(self, index: int | slice) -> Record | Dataset:
        """One record, or a slice of them as a `subset`."""
        if isinstance(index, slice):
            return self.subset(range(len(self))[index])
        position = _values.position(index, len(self))
        return Record(**self._opened.record(position), _dataset=self, _position=position)

    def __iter__(self) -> Iterator[Record]:
        return (self[position] for position in range(len(self)))

    def subset(self, positions: Iterable[int]) -> Dataset:
        """The records at these positions, with all the classes. It serves either kind of loader.

        A flag for each record selects those whose flag is set.
        """
        return self._changed(
            self._opened.subset(_values.positions(positions, len(self))), " in part"
        )

    def random_split(self, share: float, seed: int = 0) -> tuple[Dataset, Dataset]:
        """Two subsets, of which the first has this `share` of the records.

        They are the same for a seed on any machine. Each class is in both if there is room.
        """
        first, second = self._opened.divide(share, _values.count("seed", seed))
        return self.subset(first), self.subset(second)

    def map_classes(self, changes: Mapping[str, str | None]) -> Dataset:
        """Renames or merges classes. None drops the boxes of one, and keeps their images."""
        opened = self._opened.map_classes(list(_values.plain(dict(changes)).items()))
        return self._changed(opened, " with other classes")

    def __add__(self, other: Dataset) -> Dataset:
        """Both datasets, with their classes merged by name."""
        if not isinstance(other, Dataset):
            return NotImplemented
        return self.join(other)

    def __radd__(self, other: int) -> Dataset:
        """Lets `sum` join datasets, since it starts from 0."""
        return self if other == 0 else NotImplemented

    def join(self, *others: Dataset) -> Dataset:
        """This dataset and then the others, with their classes merged by name."""
        parts = [self, *others]
        opened = _native.Dataset.join([part._opened for part in parts])
        name = " + ".join(part._name for part in parts)
        name = name if len(name) < 200 else "of many joined"
        joined = self._wrap(opened, any(part._skip_bad for part in parts), name)
        known = {fault for part in (self, *others) for fault in part.mended}
        log_mended([fault for fault in joined.mended if fault not in known])
        return joined

    def to_coco(self, path: StrPath) -> None:
        """Writes the records as a COCO file, with the ids that a loader gives.

        To score an evaluation of a dataset that has splits, write `loader.records`.
        """
        self._with_labels(details=True).to_coco(path)

    @property
    def classes(self) -> list[str]:
        """The name of each class, from the background at 0. See also `Loader.classes`."""
        return self._opened.classes

    @property
    def category_ids(self) -> list[int | str | None]:
        """The dataset's own id for each of `classes`, where it has one."""
        return self._opened.category_ids

    @property
    def layout(self) -> str | None:
        """Which files make it, as the text of a `detprep.toml`. Records from memory have none."""
        return self._opened.layout

    @property
    def split(self) -> str:
        """The name of the split."""
        return self._opened.split

    @property
    def mended(self) -> list[str]:
        """The faults that opening mended, such as boxes that were clipped."""
        return self._findings().mended

    @property
    def skipped(self) -> list[str]:
        """The faults of the images that `skip_bad` left out."""
        return self._findings().skipped

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_bytes, (self._opened.to_bytes(), self._skip_bad, self._name)

    @classmethod
    def _from_bytes(cls, stored: bytes, skip_bad: bool, name: str) -> Dataset:
        return cls._wrap(_native.Dataset.from_bytes(stored), skip_bad, name)

    def __repr__(self) -> str:
        try:
            return f"<Dataset {self._name}, split {self.split!r}, {len(self)} images>"
        except ValueError:
            return f"<Dataset {self._name}, for evaluation only>"


def _from_records(
    records: list[dict[str, Any]], classes: list[str], skip_bad: bool, names: list[str] | None
) -> Dataset:
    """What a pickle with no version calls for records from memory."""
    return Dataset.from_records(records, classes, skip_bad=skip_bad, keypoint_names=names)


def _check_numbers(given: Classes | None, dataset: Dataset) -> None:
    """Refuses names that are numbered from 1 for labels that count from 0, as YOLO's do."""
    numbered = _values.plain(dict(given)) if isinstance(given, Mapping) else {}
    if numbered and 0 not in (*numbered, *numbered.values()) and dataset.category_ids[1:2] == [0]:
        raise ValueError("classes counts from 1 and the labels from 0: give the names as a list")


def log_mended(faults: list[str]) -> None:
    if faults:
        log.warning("mended %d faults, the first at %s", len(faults), faults[0])


def _classes(given: Classes | None) -> list[str] | None:
    return _values.names("classes", given, may_skip_zero=True)


def _absolute(path: StrPath) -> str:
    # Unlike `abspath`, this keeps a `..` after a link as the system reads it.
    return os.path.join(os.getcwd(), path)


def _paths(given: StrPath | Sequence[StrPath]) -> list[str]:
    is_table = any(hasattr(given, name) for name in ("columns", "column_names", "keys"))
    paths: list[Any] = (
        [given] if isinstance(given, str | os.PathLike) or is_table else _values.rows(given)
    )
    if not paths:
        raise ValueError("the list of datasets is empty")
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            call = "`a + b`" if isinstance(path, Dataset) else "`Dataset.from_records`"
            raise TypeError(f"expected a path, not {type(path).__name__}: use {call}")
    return [_absolute(part) for path in paths for part in _native.joined_paths(path)]
