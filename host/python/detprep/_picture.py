"""Pictures of records and batches."""

from __future__ import annotations

from dataclasses import dataclass

from . import _native
from ._recipe import StrPath


@dataclass(frozen=True, repr=False)
class Picture:
    """Images with their labels drawn in. A notebook shows it."""

    png: bytes
    _photos: tuple[str, ...] = ()
    """The files that it shows, which saving must not replace."""

    def save(self, path: StrPath) -> None:
        """Writes it as a PNG file."""
        _native.write_file(path, self.png, self._photos)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return "<Picture: a notebook shows it, and save() writes a PNG>"
