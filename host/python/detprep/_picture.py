"""Pictures of records and batches."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ._recipe import StrPath


@dataclass(frozen=True, repr=False)
class Picture:
    """Images with their labels drawn in. A notebook shows it."""

    png: bytes

    def save(self, path: StrPath) -> None:
        """Writes it as a PNG file."""
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return "<Picture: a notebook shows it, and save() writes a PNG>"
