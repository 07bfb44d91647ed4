"""Scores the published DETR on a dataset with COCO's categories.

python examples/evaluate_detr.py DATASET
torchrun --nproc-per-node 2 examples/evaluate_detr.py DATASET
"""

import argparse
from pathlib import Path

import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from transformers import DetrForObjectDetection

import detprep

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("dataset")
parser.add_argument("--short-side", type=int, default=800)
parser.add_argument("--batch-size", type=int, default=4)
parser.add_argument("--out", type=Path, default=Path())
args = parser.parse_args()

sides = dict(short_side=args.short_side, max_side=args.short_side * 1333 // 800)
loader = detprep.Loader(
    detprep.Dataset(args.dataset), "detr", args.batch_size, train=False, **sides
)
if loader.world_size > 1:
    torch.distributed.init_process_group("gloo")
model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()

# This checkpoint gives COCO's own ids. One that was trained on a loader gives its classes.
results = detprep.CocoResults(loader, labels="ids")
for batch in loader:
    inputs = batch.huggingface()
    with torch.no_grad():
        outputs = model(inputs["pixel_values"], inputs["pixel_mask"])
    scores, labels = outputs.logits.softmax(-1)[..., :-1].max(-1)
    results.add(batch, outputs.pred_boxes, scores, labels)
results.save(args.out / "results.json")

if loader.rank == 0:
    loader.records.to_coco(args.out / "truth.json")
    truth = COCO(args.out / "truth.json")
    scoring = COCOeval(truth, truth.loadRes(str(args.out / "results.json")), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
if torch.distributed.is_initialized():
    torch.distributed.destroy_process_group()
