"""Small datasets, the command line, and the outside programs' side of each comparison."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors import safe_open

import detprep

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "detprep"]
TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--nproc-per-node=2",
    "--master-addr=127.0.0.1",
]
SPOTS = [(255, 255, 255), (255, 255, 0)]
CAFFE_MEANS = np.array([102.9801, 115.9465, 122.7717])
IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
# Without IPP, OpenCV rounds each sampling position to an f32.
TOLERANCE_WITHOUT_IPP = 0.07
FLOAT_TOLERANCE = 1e-4 if cv2.ipp.useIPP() else TOLERANCE_WITHOUT_IPP
# Recipe changes that give the resized levels themselves.
LEVELS = dict(
    mean=0, deviation=1, channels="rgb", layout="nhwc", grid="sizes", element="u8", pad_to=1
)


def cli(*args, status=0, **options):
    result = subprocess.run(
        [*COMMAND, *map(str, args)], capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == status, result.stderr
    return result.stdout if status == 0 else result.stderr


def read_batch(path):
    with safe_open(path, "np") as file:
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        return SimpleNamespace(
            **arrays, **{key: json.loads(text) for key, text in file.metadata().items()}
        )


def samples(batches):
    """Each image of `batches` with its own labels."""
    for batch in batches:
        for index, path in enumerate(batch.paths):
            assert not batch.gt_boxes[index, batch.num_boxes[index] :].any()
            yield SimpleNamespace(
                batch=batch,
                index=index,
                path=Path(path),
                flipped=bool(batch.flipped[index]),
                data=batch.data[index],
                im_info=batch.im_info[index],
                size=tuple(batch.sizes[index]),
                boxes=batch.gt_boxes[index, : batch.num_boxes[index]],
            )


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def write_voc(root, images):
    """Writes `((width, height), boxes)` items. A box is 1-based corners, then any other tags."""
    for folder in ("JPEGImages", "Annotations"):
        (root / folder).mkdir(parents=True)
    for index, ((width, height), boxes) in enumerate(images):
        cv2.imwrite(str(root / f"JPEGImages/{index:03}.jpg"), noise(width, height, index))
        objects = "".join(
            f"<object><name>dog</name>{''.join(tags)}<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for x1, y1, x2, y2, *tags in boxes
        )
        size = f"<size><width>{width}</width><height>{height}</height></size>"
        (root / f"Annotations/{index:03}.xml").write_text(
            f"<annotation>{size}{objects}</annotation>"
        )
    return root


def voc_boxes(folder):
    """Half-open boxes of class 1, by the stem of each XML file."""

    def box(element):
        x1, y1, x2, y2 = (float(element.findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax"))
        return [x1 - 1, y1 - 1, x2, y2, 1]

    return {
        path.stem: np.array([box(e) for e in ET.parse(path).findall("object/bndbox")])
        for path in folder.iterdir()
    }


def coco_boxes(root, crowd=False):
    """Half-open boxes with classes from 1, by the stem of each image."""
    coco = json.loads((root / "annotations/instances_train2017.json").read_text())
    ids = sorted(category["id"] for category in coco["categories"])
    stems = {image["id"]: Path(image["file_name"]).stem for image in coco["images"]}
    boxes = {stem: [] for stem in stems.values()}
    for annotation in coco["annotations"]:
        if crowd or not annotation["iscrowd"]:
            x, y, width, height = annotation["bbox"]
            label = ids.index(annotation["category_id"]) + 1
            boxes[stems[annotation["image_id"]]].append([x, y, x + width, y + height, label])
    return {stem: np.array(rows).reshape(-1, 5) for stem, rows in boxes.items()}


def mirrored(boxes, width):
    boxes = boxes.copy()
    boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
    return boxes


def caffe_sample(path, flipped, boxes, short=600, cap=1000):
    """The pixels, boxes and scale that the original loaders' NumPy and OpenCV steps give."""
    image = cv2.imread(str(path))
    height, width = image.shape[:2]
    if flipped:
        image, boxes = image[:, ::-1], mirrored(boxes, width)
    scale = short / min(height, width)
    if np.round(scale * max(height, width)) > cap:
        scale = cap / max(height, width)
    pixels = cv2.resize((image - CAFFE_MEANS).astype(np.float32), None, fx=scale, fy=scale)
    last = np.maximum(boxes[:, 2:4] - 1, boxes[:, :2])
    return pixels, np.hstack([boxes[:, :2] * scale, last * scale, boxes[:, 4:]]), scale


def assert_padded(hwc, expected, tolerance):
    """`hwc` holds `expected` at its top left, and exact zeros elsewhere."""
    height, width = expected.shape[:2]
    assert np.abs(hwc[:height, :width] - expected).max() <= tolerance
    assert not hwc[height:].any() and not hwc[:, width:].any()


def png(pixels):
    """RGB or gray levels as the bytes of a file."""
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def as_it_is(dataset, augment, **changes):
    """A training loader that does nothing but `augment`, and gives RGB levels and plain corners."""
    plain = dict(resize="none", boxes="corners", order="sequential", grouping="none", flip="none")
    keys = LEVELS | plain | dict(batch_size=1, empty=True) | changes
    return detprep.Loader(dataset, augment=augment, **keys)


def digest(batches):
    """A hash of each batch's arrays and ids."""

    def one(batch):
        arrays = [value for value in vars(batch).values() if isinstance(value, np.ndarray)]
        parts = [
            repr((array.shape, batch.image_ids)).encode() + array.tobytes() for array in arrays
        ]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    return [one(batch) for batch in batches]


def painted(count=12, seed=0):
    """Records of shapes on black, each in the colour of its class, with their outlines.

    Two keypoints mark the left and right of each: a white spot and a yellow one.
    """
    random, records = np.random.default_rng(seed), []
    for _ in range(count):
        width, height = random.integers(120, 260, 2)
        image, polygons, keypoints = np.zeros((height, width, 3), np.uint8), [], []
        for channel in range(3):
            centre = np.array([(channel + 0.5) / 3 * width, random.uniform(0.35, 0.65) * height])
            angles = (np.arange(7) + random.uniform(0, 0.6, 7)) * 2 * np.pi / 7
            radii = random.uniform(0.8, 1, (7, 1)) * [width / 6.5, height / 3.2]
            polygons.append(centre + radii * np.c_[np.cos(angles), np.sin(angles)])
            corners = np.round((polygons[-1] - 0.5) * 16).astype(np.int32)
            cv2.fillPoly(image, [corners], np.roll([255, 0, 0], channel).tolist(), shift=4)
            keypoints.append(np.floor(centre) + 0.5 + [[-6, 0], [6, 0]])
            for (x, y), colour in zip(keypoints[-1].astype(int), SPOTS, strict=True):
                image[y - 4 : y + 5, x - 4 : x + 5] = colour
        boxes = np.c_[np.min(polygons, 1), np.max(polygons, 1)]
        fields = dict(boxes=boxes, labels=[0, 1, 2], polygons=polygons, keypoints=keypoints)
        records.append(dict(image=png(image), **fields))
    names = dict(classes=["red", "green", "blue"], keypoint_names=["left_spot", "right_spot"])
    return detprep.Dataset.from_records(records, **names)


def add_truth(results, loader):
    for batch in loader:
        rows = [own[:count] for own, count in zip(batch.gt_boxes, batch.num_boxes, strict=True)]
        results.add(
            batch,
            [own[:, :4] for own in rows],
            [np.ones(len(own)) for own in rows],
            [own[:, 4] for own in rows],
        )


def coco_map(truth, results):
    """The mean average precision that pycocotools gives the two files."""
    coco = COCO(truth)
    scoring = COCOeval(coco, coco.loadRes(str(results)), "bbox")
    for stage in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        stage()
    return scoring.stats[0]


def run_examples(page, languages):
    """Runs a page's blocks as a reader would. Those marked `py` need the packages of `--full`."""
    # `full/test_install.py` runs the first two, and the third is what runs this.
    elsewhere = ("cargo run", "pip install", "cargo xtask test")
    text = (ROOT / page).read_text()
    blocks = re.findall(rf"^```({languages})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    if "detprep generate shapes" in text:
        blocks.sort(key=lambda block: "detprep generate shapes" not in block[1])
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        if "detprep generate shapes" not in text:
            cli("generate", "shapes", cwd=folder)
        for language, code in blocks:
            code = "\n".join(line for line in code.splitlines() if not line.startswith(elsewhere))
            shell = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
            subprocess.run([*shell, "-c", code], cwd=folder, check=True, timeout=900)
