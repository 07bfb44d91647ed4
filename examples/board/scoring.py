"""A run's held-out photos, its int8 model on the host, and COCO's scores."""

import contextlib
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detprep
from detprep import Batch, Detections

RECIPE = Path(__file__).resolve().with_name("recipe.toml")
FORMAT, FRAME = "rgb565-le", (320, 240)
HEAD = detprep.Head("yolo", min_score=0.05)


class Run:
    """A folder that train.py and convert.py have filled."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).resolve()
        self.model, self.dumps = self.folder / "model.tflite", self.folder / "board"
        with contextlib.redirect_stdout(io.StringIO()):
            self.truth = COCO(self.folder / "truth.json")
        self.photos = [self.folder / image["file_name"] for image in self.truth.imgs.values()]

    def frames(self) -> list[bytes]:
        """What the board's camera delivered for each photo."""
        return [(self.dumps / f"{n}/frame.bin").read_bytes() for n in range(len(self.photos))]

    def litert(self, data: NDArray[np.int8], batch: Batch) -> list[Detections]:
        """What the int8 model finds in `data`, as boxes in the frames of `batch`."""
        # LiteRT's default kernels round differently from its reference, which boards follow.
        reference = OpResolverType.BUILTIN_REF
        interpreter = Interpreter(str(self.model), experimental_op_resolver_type=reference)
        invoke = interpreter.get_signature_runner()
        outputs = np.concatenate([invoke(args_0=own[None])["output_0"] for own in data])
        steps = [invoke.get_output_details()["output_0"]["quantization"]]
        return [HEAD.decode(outputs, batch, steps, image=n) for n in range(len(data))]

    def in_photos(self, in_frames: Iterable[Detections]) -> list[Detections]:
        """Undoes how `cargo xtask run` fits each photo into the frame."""
        fitted = detprep.prepare(self.photos, "yunet", size=FRAME)
        return [
            own._replace(boxes=fitted.to_source(own.boxes, n)) for n, own in enumerate(in_frames)
        ]

    def mean_ap(self, found: Iterable[Detections]) -> float:
        """COCO's mAP, over overlaps from 0.5 to 0.95, of the boxes in each photo."""
        ids = self.truth.getCatIds()
        results = [
            dict(image_id=image, category_id=ids[k], bbox=[x1, y1, x2 - x1, y2 - y1], score=score)
            for image, own in zip(self.truth.imgs, found, strict=True)
            for (x1, y1, x2, y2), score, k in zip(*own, strict=True)
        ]
        if not results:
            return 0
        with contextlib.redirect_stdout(io.StringIO()):
            scoring = COCOeval(self.truth, self.truth.loadRes(results), "bbox")
            scoring.evaluate()
            scoring.accumulate()
            scoring.summarize()
        return float(scoring.stats[0])


def report(runs: list[dict[str, float]]) -> None:
    """Prints each mean over the runs, and how far it is from the first, with a standard error."""
    table = np.array([list(run.values()) for run in runs]).T
    for name, scores, changes in zip(runs[0], table, table - table[0], strict=True):
        error = f" ± {changes.std(ddof=1) / len(runs) ** 0.5:.4f}" if len(runs) > 1 else ""
        print(f"{name:<8} mAP {scores.mean():.4f}  {changes.mean():+.4f}{error}")
