"""Opens pickles that have no version. They name these classes, and hold how a dataset was made."""

from __future__ import annotations

from typing import Any

from ._dataset import Dataset


class _History:
    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    def replay(self) -> Dataset:
        match self.fields:
            case {"paths": paths, "options": options}:
                return Dataset(paths, **options)
            case {"whole": whole, "positions": positions}:
                return Dataset.subset(whole, positions)
            case {"whole": whole, "changes": changes}:
                return Dataset.map_classes(whole, dict(changes))
            case {"whole": whole, "train": train}:
                return Dataset._changed(whole, whole._opened.for_loader(train))
        return Dataset.join(*self.fields["parts"])


Files = Subset = Mapped = LoaderSplit = Joined = _History
