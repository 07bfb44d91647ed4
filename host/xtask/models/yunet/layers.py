"""The layers of YuNet-s, with their float weights."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from ..graph import Array

WIDTH, HEIGHT = 160, 128
HEADS = ("cls", "obj", "bbox")


class Weights:
    """The arrays that a shared library exports. Nothing in it is run."""

    def __init__(self, library: Path) -> None:
        self._bytes = library.read_bytes()
        self._elf = ELFFile(io.BytesIO(self._bytes))
        symbols = self._elf.get_section_by_name(".dynsym").iter_symbols()
        self._symbols = {symbol.name: symbol for symbol in symbols}

    def __getitem__(self, name: str) -> Array:
        symbol = self._symbols[name]
        start = next(self._elf.address_offsets(symbol["st_value"]))
        return np.frombuffer(self._bytes, "<f4", symbol["st_size"] // 4, start).astype(np.float64)


@dataclass(eq=False)
class Layer:
    """An operator and its output. Weights are [channel][y][x][input], also for a depthwise one."""

    operator: str
    inputs: list[Layer] = field(default_factory=list)
    weights: Array = field(default_factory=lambda: np.empty(0))
    bias: Array = field(default_factory=lambda: np.empty(0))
    stride: int = 1
    relu: bool = False
    # One of HEADS, if it is an output of the network.
    head: str = ""
    name: str = ""


def network(weights: Weights) -> list[Layer]:
    """In running order, from the image."""
    layers: list[Layer] = []

    def add(layer: Layer) -> Layer:
        layers.append(layer)
        return layer

    def unit(name: str, x: Layer, head: str = "") -> Layer:
        bias = weights[f"{name}_pw_bias"]
        mix = weights[f"{name}_pw_weight"].reshape(len(bias), 1, 1, -1)
        x = add(Layer("CONV_2D", [x], mix, bias, name=f"{name}_pw"))
        taps = weights[f"{name}_dw_weight"].reshape(3, 3, -1, 1).transpose(2, 0, 1, 3)
        bias = weights[f"{name}_dw_bias"]
        return add(Layer("DEPTHWISE_CONV_2D", [x], taps, bias, 1, not head, head, name))

    def block(number: int, x: Layer) -> Layer:
        return unit(f"backbone__model{number}_dp2", unit(f"backbone__model{number}_dp1", x))

    def pool(x: Layer) -> Layer:
        return add(Layer("MAX_POOL_2D", [x]))

    def merge(level: int, fine: Layer, coarse: Layer) -> Layer:
        doubled = add(Layer("RESIZE_NEAREST_NEIGHBOR", [coarse]))
        return unit(f"neck__lateral_convs__{level}", add(Layer("ADD", [fine, doubled])))

    x = add(Layer("PAD", [add(Layer("image", name="image"))]))
    # Each of the stem's filters is stored with five unused values.
    stem = weights["backbone__model0_pw_weight"].reshape(16, 32)[:, :27].reshape(16, 3, 3, 3)
    x = add(Layer("CONV_2D", [x], stem, weights["backbone__model0_pw_bias"], 2, True, name="stem"))
    x = block(2, block(1, pool(unit("backbone__model0_dp", x))))
    fine = block(3, pool(x))
    middle = block(4, pool(fine))
    coarse = unit("neck__lateral_convs__2", block(5, pool(middle)))
    middle = merge(1, middle, coarse)
    fine = merge(0, fine, middle)
    for level, x in enumerate((fine, middle, coarse)):
        for head in HEADS:
            unit(f"bbox_head__multi_level_{head}__{level}", x, head)
    return layers
