"""Trains the detector on four fifths of a dataset.

python train.py DATASET RUN
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, pad
from torchvision.ops import box_convert, generalized_box_iou_loss

import detprep
from network import HEIGHT, STRIDE, WIDTH, Detector, cell_centers, dequantize

RECIPE = Path(__file__).with_name("recipe.toml")
FOLDS = 5


def without_copies(dataset: detprep.Dataset) -> detprep.Dataset:
    """Keeps one of the photos that look the same, lest a copy of a held-out one be trained on."""
    thumbnail = dict(resize="exact", size=(16, 16), filter="antialiased", channels="gray")
    pixels = [detprep.prepare(own.path, RECIPE, **thumbnail).data.ravel() for own in dataset]
    is_copy = np.tril(np.corrcoef(pixels) > 0.95, -1).any(1)
    print(f"{is_copy.sum()} of {len(dataset)} photos look like an earlier one, and stay out")
    return dataset.subset(~is_copy)


def loss_of(outputs: Tensor, gt_boxes: Tensor) -> Tensor:
    """The cells in the middle of an object learn its box, and score how well they have."""
    gt_boxes = pad(gt_boxes, (0, 0, 0, 1))  # A batch may have no objects.
    centers, sizes = gt_boxes[..., :2, None], gt_boxes[..., 2:4, None]
    reach = (sizes / 4).clamp(min=torch.tensor([[STRIDE / WIDTH], [STRIDE / HEIGHT]]))
    distances = ((cell_centers() - centers).abs() / reach).amax(2)
    is_padding = gt_boxes[..., 2:3] == 0
    distance, nearest = distances.masked_fill(is_padding, torch.inf).min(1)
    image, cell = torch.where(distance < 1)

    truth, boxes = gt_boxes[image, nearest[image, cell]], outputs[image, :4, cell]
    corners = (box_convert(own, "cxcywh", "xyxy") for own in (boxes, truth[:, :4]))
    misses = generalized_box_iou_loss(*corners)
    scores = outputs[:, 4:]
    targets = torch.zeros_like(scores)
    targets[image, truth[:, 4].long(), cell] = (1 - misses.detach()).clamp(0, 1)
    box_loss = 2 * misses.sum() + 2 * (boxes - truth[:, :4]).abs().sum()
    return (box_loss + binary_cross_entropy(scores, targets, reduction="sum")) / max(len(cell), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("run", type=Path, help="the folder for the results")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--fold", type=int, default=0, choices=range(FOLDS), help="to hold out")
    args = parser.parse_args()

    dataset = without_copies(detprep.Dataset(args.dataset))
    # Neighbours often show one scene, so they stay together.
    is_held_out = np.arange(len(dataset)) * FOLDS // len(dataset) == args.fold
    loader = detprep.Loader(dataset.subset(~is_held_out), RECIPE, drop_last=True, device="cpu")
    batches = itertools.chain.from_iterable(itertools.repeat(loader))

    torch.manual_seed(args.fold)
    model = Detector(len(loader.classes))
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, args.steps, pct_start=0.1)
    for step, batch in enumerate(itertools.islice(batches, args.steps), 1):
        loss = loss_of(model(dequantize(batch.data)), batch.gt_boxes)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.3f}", flush=True)

    args.run.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), args.run / "weights.pt")
    samples = torch.cat([batch.data for batch in itertools.islice(batches, 8)])
    torch.save(samples, args.run / "calibration.pt")
    dataset.subset(is_held_out).to_coco(args.run / "truth.json")


if __name__ == "__main__":
    main()
