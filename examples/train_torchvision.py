"""Trains torchvision's MobileNet Faster R-CNN from random weights on detprep's batches.

    python examples/train_torchvision.py DATASET
    torchrun --nproc-per-node 2 examples/train_torchvision.py DATASET

With `--checkpoint FILE`, a second run continues where the first one stopped.
"""

import argparse
import itertools
import zlib
from pathlib import Path

import torch
from torchvision.models.detection import fasterrcnn_mobilenet_v3_large_320_fpn

import detprep
from detprep.torchvision import adapt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset")
    parser.add_argument("--steps", type=int, default=40, help="the step to stop at")
    parser.add_argument("--checkpoint", type=Path)
    args = parser.parse_args()

    # Under torchrun, the loader takes its rank from the environment.
    dataset = detprep.Dataset(args.dataset)
    loader = detprep.Loader(dataset, "torchvision", short_side=128, max_side=213)
    torch.manual_seed(0)
    small = dict(weights_backbone=None, rpn_post_nms_top_n_train=64, box_batch_size_per_image=32)
    detector = fasterrcnn_mobilenet_v3_large_320_fpn(num_classes=len(loader.classes), **small)
    model = adapt(detector)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
    parts = {"model": detector, "optimizer": optimizer, "loader": loader}

    first_step = 0
    if args.checkpoint and args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        first_step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    if loader.world_size > 1:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(detector)

    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, batch in zip(range(first_step, args.steps), epochs, strict=False):
        loss = sum(model(*batch.torchvision()).values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        checksum = zlib.crc32(batch.data)
        print(
            f"rank {loader.rank} step {step} batch {checksum:08x} loss {loss:.3f}\n",
            end="",
            flush=True,
        )

    if args.checkpoint and loader.rank == 0:
        states = {name: part.state_dict() for name, part in parts.items()}
        torch.save({"step": max(first_step, args.steps), **states}, args.checkpoint)
    if loader.world_size > 1:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
