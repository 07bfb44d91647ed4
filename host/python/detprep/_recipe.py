"""Presets and recipe files."""

from __future__ import annotations

import os
from collections.abc import Set
from typing import Any

from . import _native
from ._values import plain

StrPath = str | os.PathLike[str]


def presets() -> dict[str, str]:
    """The name of each preset, and what it matches."""
    return dict(_native.presets())


class Recipe:
    """A preset's name or a recipe file, with any of its keys changed.

    `str(recipe)` is a recipe file, so it can be saved for `detprep recipe FILE --c`.
    """

    _preset: _native.Preset

    def __init__(self, preset: StrPath | Recipe = "faster-rcnn", **changes: Any) -> None:
        self._preset = preset._preset if isinstance(preset, Recipe) else _native.Preset(preset)
        if isinstance(changes.get("targets"), Set):
            changes["targets"] = sorted(changes["targets"])
        if changes:
            items = ((key, "none" if value is None else value) for key, value in changes.items())
            self._preset = self._preset.changed([(key, plain(value)) for key, value in items])

    def to_dict(self) -> dict[str, Any]:
        """The value of every key that has an effect."""
        return self._preset.to_dict()

    def __getstate__(self) -> str:
        return str(self)

    def __setstate__(self, text: str) -> None:
        self._preset = _native.Preset.from_toml(text)

    def __str__(self) -> str:
        return self._preset.to_toml()

    def __repr__(self) -> str:
        keys = ", ".join(f"{key}={value!r}" for key, value in self.to_dict().items())
        return f"Recipe({keys})"
