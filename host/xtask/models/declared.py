"""Models that differ only in what their input declares, for the recipes that they get."""

from collections.abc import Iterator
from dataclasses import replace

from .graph import Graph, Quantisation, Shape, Tensor

IMAGE = (1, 32, 48, 3)
UNIT = Quantisation.spanning(0, 1)
# Ultralytics' export holds the values of ImageNet's normalisation, though YOLOv8 takes 0 to 1.
STOCK_YOLO = Quantisation.spanning(-2.13, 2.63)


def models() -> Iterator[tuple[str, bytes]]:
    yield "0_to_1", _model(UNIT)
    yield "0_to_1_in_256ths", _model(Quantisation(1 / 256), "uint8")
    yield "minus_1_to_1", _model(Quantisation(1 / 128, 128), "uint8")
    yield "0_to_255", _model(Quantisation(1.0, -128))
    yield "minus_128_to_127", _model(Quantisation(1.0))
    yield "0_to_0.95", _model(Quantisation.spanning(0, 0.95))
    yield "0_to_17", _model(Quantisation.spanning(0, 17))
    yield "0_to_18", _model(Quantisation.spanning(0, 18))
    yield "float_0_to_18", _model(Quantisation.spanning(0, 18), "float32")
    yield "stock_yolo", _model(STOCK_YOLO)
    yield "float_stock_yolo", _model(STOCK_YOLO, "float32")
    yield "open_batch", _model(UNIT, signature=(-1, *IMAGE[1:]))
    yield "open_size", _model(UNIT, shape=(1, 1, 1, 3), signature=(-1, -1, -1, 3))
    yield "open_size_stored", _model(UNIT, signature=(1, -1, -1, 3))
    yield "open_size_nchw", _model(UNIT, shape=(1, 3, 1, 1), signature=(1, 3, -1, -1))
    yield "open_size_stock_yolo", _model(STOCK_YOLO, shape=(1, 1, 1, 3), signature=(1, -1, -1, 3))
    yield "open_width", _model(UNIT, shape=(1, 32, 1, 3), signature=(1, 32, -1, 3))
    yield "open_channels", _model(UNIT, shape=(1, 32, 48, 1), signature=(1, 32, 48, -1))


def _model(
    steps: Quantisation, dtype: str = "int8", shape: Shape = IMAGE, signature: Shape | None = None
) -> bytes:
    """One RELU. A float input is quantised to `steps` first."""
    x = Tensor(shape, None if dtype == "float32" else steps, dtype, signature=signature)
    graph = Graph([x])
    if dtype == "float32":
        x = graph.add("QUANTIZE", [x], replace(x, quantisation=steps, dtype="int8"))
    graph.outputs = [graph.add("RELU", [x], replace(x))]
    return graph.file()
