"""The dataset that Ultralytics' `data` names, and its settings as a recipe."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ultralytics.utils import LOGGER, YAML

from .._dataset import Dataset
from .._loader import Loader
from .._recipe import Recipe

TARGETS = {"detect": [], "segment": ["masks"], "pose": ["keypoints"]}
# Settings that no step stands for. Ignoring one would falsify the run's log.
REFUSED = ["perspective", "bgr", "cutmix", "copy_paste", "augmentations", "rect"]
TRAINING_SHARE = 0.8


class Data:
    """The images for training and for validation."""

    def __init__(self, args: Any) -> None:
        self.args = args
        if args.classes is not None:
            raise ValueError("detprep cannot follow `classes`: write `map_classes(...).to_coco`")
        if args.mode == "train":
            recipe(args, train=True)
        whole = self._open(None)
        if args.split != "val":
            self.train, self.val = whole, self._open(args.split)
        elif whole._opened.has_evaluation_split():
            self.train = self.val = whole
        else:
            self.train, self.val = whole.random_split(TRAINING_SHARE, seed=0)
            count = f"{len(self.val)} of its {len(whole)} images"
            LOGGER.warning(f"{args.data} has no split for validation, so {count} are held out")
        if args.fraction != 1 and args.mode == "train":
            if not (isinstance(args.fraction, float) and 0 < args.fraction < 1):
                raise ValueError(f"detprep follows `fraction` as a share, not as {args.fraction}")
            self.train = self.train[: max(round(args.fraction * len(self.train)), 1)]

    def _open(self, split: str | None) -> Dataset:
        dataset = Dataset(self.args.data, split=split)
        if self.args.single_cls:
            return dataset.map_classes(dict.fromkeys(dataset.classes[1:], "item"))
        return dataset

    def description(self) -> dict[str, Any]:
        """What Ultralytics would have read from a YAML file."""
        names = Loader(self.val, "yolo", train=False, rank=0, world_size=1).classes
        path = Path(self.args.data)
        description = {
            "names": dict(enumerate(names)),
            "nc": len(names),
            "channels": 3,
            "path": path,
        }
        description |= dict.fromkeys(["train", self.args.split], str(path))
        if self.args.task == "pose":
            keypoints = self.val._with_labels(targets=("keypoints",)).keypoint_names or []
            declared = YAML.load(path) if path.suffix in (".yaml", ".yml") else {}
            description |= {key: declared.get(key) for key in ("kpt_oks_sigmas", "kpt_names")}
            description["kpt_shape"] = [len(keypoints), 3]
        return description


def recipe(args: Any, train: bool, mixes: bool = True) -> Recipe:
    """The recipe of a run's settings. Without `mixes`, the mosaic is closed."""
    sides = [args.imgsz] * 2 if isinstance(args.imgsz, int) else [args.imgsz[-1], args.imgsz[0]]
    keys = {
        "size": sides,
        "targets": ["boxes", *TARGETS[args.task]],
        "element": "u8",
        "deviation": 1,
    }
    if args.task == "segment":
        keys |= {"mask_stride": args.mask_ratio, "mask_overlap": args.overlap_mask}
    if not train:
        return Recipe("yolo-train", **keys)
    for name in REFUSED:
        if getattr(args, name, None):
            raise ValueError(f"detprep cannot follow {name}={getattr(args, name)}: leave it off")
    return Recipe("yolo-train", augment=_steps(args, mixes), drop_last=bool(args.compile), **keys)


def _steps(args: Any, mixes: bool) -> list[dict[str, Any]]:
    def around(centre: float, spread: Any, least: float = -360) -> Any:
        is_range = isinstance(spread, list | tuple)
        return spread if is_range else [max(centre - spread, least), centre + spread]

    warp = {"scale": around(1, args.scale, 0.01), "shift": around(0, args.translate)}
    warp |= {"turn": around(0, args.degrees), "shear": around(0, args.shear)}
    colour = {"saturation": around(1, args.hsv_s, 0), "value": around(1, args.hsv_v, 0)}
    has_colour = args.hsv_h or args.hsv_s or args.hsv_v
    return [
        {"step": "fit"},
        {"step": "mosaic", "probability": args.mosaic * mixes},
        {"step": "affine", **warp},
        {"step": "drop", "min_visible": 0.01 if args.task == "segment" else 0.1},
        {"step": "mixup", "probability": args.mixup * mixes},
        {
            "step": "hsv",
            "probability": float(bool(has_colour)),
            "hue": around(0, args.hsv_h),
            **colour,
        },
        {"step": "flip", "probability": args.flipud, "vertical": True},
        {"step": "flip", "probability": args.fliplr},
    ]
