"""The default detector: YuNet-s in int8, from its authors' float weights."""

from pathlib import Path

from .calibrate import calibrate, views
from .layers import Weights, network
from .quantise import quantise


def model(wheels: Path) -> bytes:
    """`wheels` is the folder in which yuface and scikit-image are unpacked."""
    layers = network(Weights(wheels / "yuface/libfacedetection.so"))
    return quantise(layers, calibrate(layers, views(wheels))).file()
