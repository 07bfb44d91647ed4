"""The sets of photos that are timed, each as a folder of links with a COCO file."""

import itertools
import os
from pathlib import Path

import cv2
import numpy as np

import detprep

SET_SIZE = 96
LARGE = "2 to 12 MP"


def make_sets(scratch: Path, dataset: Path | None) -> dict[str, Path]:
    """The dataset's photos, or else VOC's and COCO's, and large ones tiled from them."""
    if dataset:
        paths = (Path(record.path) for record in detprep.Dataset(dataset))
        sources = {dataset.name: list(itertools.islice(paths, 4 * SET_SIZE))}
    elif reference := os.environ.get("DETPREP_REFERENCE"):
        data = Path(reference) / "data"
        voc = [*data.glob("voc-seg-refinenet/*.jpg"), *data.glob("labelme/bbox*/*/*/*.jpg")]
        sources = {"VOC": sorted(voc), "COCO": sorted(data.glob("tiny-coco/*/*.jpg"))}
    else:
        sources = {
            "500x375": _stand_ins(scratch, (500, 375)),
            "640x480": _stand_ins(scratch, (640, 480)),
        }
    sets = {
        name: _link(scratch / f"set{k}", paths) for k, (name, paths) in enumerate(sources.items())
    }
    sets[LARGE] = _tile(scratch / "large", [*sources.values()][-1])
    for folder in sets.values():
        _label(folder)
    return sets


def _label(folder: Path) -> None:
    """COCO's photos keep their own objects. Any other gets three ellipses."""
    random, own = np.random.default_rng(0), {}
    if reference := os.environ.get("DETPREP_REFERENCE"):
        coco = detprep.Dataset(Path(reference) / "data/tiny-coco")
        own = {Path(record.path).name: record for record in coco}
    records = []
    for record in detprep.Dataset(folder):
        fields = dict(image=record.path)
        if known := own.get(Path(record.path).resolve().name):
            fields |= {key: getattr(known, key) for key in ("boxes", "labels", "crowd", "polygons")}
        else:
            ring = np.exp(2j * np.pi * np.arange(24) / 24).view(float).reshape(24, 2)
            centres, radii = (
                random.uniform(0.3, 0.7, (3, 1, 2)),
                random.uniform(0.05, 0.3, (3, 1, 2)),
            )
            polygons = (centres + radii * ring) * record.size
            boxes = np.c_[polygons.min(1), polygons.max(1)]
            fields |= dict(boxes=boxes, labels=["ellipse"] * 3, polygons=polygons)
        records.append(fields)
    detprep.Dataset.from_records(records).to_coco(folder / "annotations.json")


def _stand_ins(scratch: Path, size: tuple[int, int]) -> list[Path]:
    from skimage import data

    paths = []
    for photo in (data.astronaut, data.chelsea, data.coffee, data.rocket):
        paths.append(scratch / f"{photo.__name__}{size[0]}.jpg")
        cv2.imwrite(str(paths[-1]), cv2.resize(photo()[..., ::-1], size))
    return paths


def _link(folder: Path, paths: list[Path]) -> Path:
    folder.mkdir()
    for index, path in zip(range(max(SET_SIZE, len(paths))), itertools.cycle(paths), strict=False):
        (folder / f"{index:04}{path.suffix}").symlink_to(path.resolve())
    return folder


def _tile(folder: Path, paths: list[Path]) -> Path:
    """Tiles keep a photo's detail for each pixel, which enlarging would not."""
    folder.mkdir()
    tiles = (cv2.resize(cv2.imread(str(path)), (504, 378)) for path in itertools.cycle(paths))
    for index, side in enumerate([4, 4, 5, 5, 6, 6, 7, 8]):
        mosaic = np.vstack([np.hstack([*itertools.islice(tiles, side)]) for _ in range(side)])
        mosaic = mosaic[:1080, :1920] if index == 0 else mosaic
        cv2.imwrite(str(folder / f"{index}.jpg"), mosaic, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return folder
