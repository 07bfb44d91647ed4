import os
from pathlib import Path

import cv2
import pytest

from support import ROOT, noise, write_voc


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that need torch")


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "full" and not config.getoption("--full")) or None


@pytest.fixture(autouse=True)
def single_process(monkeypatch):
    launchers = ("RANK", "WORLD_SIZE", "LOCAL_", "NODE_RANK", "SLURM_", "OMPI_", "PMI", "MV2_")
    for name in [name for name in os.environ if name.startswith(launchers)]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def reference() -> Path:
    if "DETPREP_REFERENCE" not in os.environ:
        pytest.skip("DETPREP_REFERENCE is not set")
    return ROOT / os.environ["DETPREP_REFERENCE"]


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Small and large, wide, tall and square, colour and gray. Real ones too, if they are there."""
    folder = tmp_path_factory.mktemp("photos")
    sizes = [(640, 480), (333, 500), (97, 61), (1500, 400), (800, 800), (1921, 1079)]
    for index, size in enumerate(sizes):
        pixels = cv2.resize(noise(64, 48, index), size) // 2 + noise(*size) // 2
        cv2.imwrite(str(folder / f"{index}.jpg"), pixels[..., 0] if index == 1 else pixels)
    if "DETPREP_REFERENCE" not in os.environ:
        return sorted(folder.iterdir())
    data = ROOT / os.environ["DETPREP_REFERENCE"] / "data"
    raccoons = [1, 10, 21, 46, 77, 129, 150, 166, 176, 199]
    return [
        *sorted(folder.iterdir()),
        *(data / f"raccoon/images/raccoon-{number}.jpg" for number in raccoons),
        *sorted((data / "tiny-coco/train2017").iterdir())[:8],
        data / "exif-orientation/Landscape_1.jpg",
        data / "faces/scikit-image/astronaut.png",
    ]


@pytest.fixture(scope="session")
def small_voc(tmp_path_factory):
    """Eleven small images of different shapes, with one to three boxes each."""
    images = [
        (
            (40 + 7 * index, 110 - 6 * index),
            [(2 + k, 3 + k, 20 + index, 30) for k in range(1 + index % 3)],
        )
        for index in range(11)
    ]
    return write_voc(tmp_path_factory.mktemp("small_voc"), images)
