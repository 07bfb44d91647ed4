"""Ultralytics' trainers and validators on detprep's loaders."""

import contextlib
import subprocess

import training_peers as peers  # isort: skip
import numpy as np
import pytest
import torch
from ultralytics import YOLO
from ultralytics.cfg import get_cfg

import detprep
from detprep.ultralytics import Trainer, Validator
from detprep.ultralytics._data import Data
from detprep.ultralytics._feed import Feed
from support import TORCHRUN, painted

TASKS = {"detect": "yolo11n.yaml", "segment": "yolo11n-seg.yaml", "pose": "yolo11n-pose.yaml"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for name, part in zip(["train", "val"], painted(12).random_split(0.67), strict=True):
        part.to_coco(folder / f"instances_{name}.json")
    return str(folder)


def train(model, data, folder, **settings):
    quick = dict(epochs=2, imgsz=64, batch=4, device="cpu", plots=False, close_mosaic=1, amp=False)
    return model.train(trainer=Trainer, data=data, project=folder, **quick | settings)


@pytest.mark.parametrize(
    ("task", "settings"), [*((task, {}) for task in TASKS), ("segment", dict(overlap_mask=False))]
)
def test_each_task_trains_and_validates(data, tmp_path, task, settings):
    model = YOLO(TASKS[task])
    train(model, data, tmp_path, degrees=10, mixup=0.5, flipud=0.5, **settings)
    losses = np.genfromtxt(model.trainer.csv, delimiter=",", names=True)
    assert len(losses) == 2 and all(
        (losses[name] > 0).all()
        for name in losses.dtype.names
        if name.startswith("train") and "sem" not in name
    )
    assert model.names == {0: "red", 1: "green", 2: "blue"}
    metrics = model.val(validator=Validator, data=data, project=tmp_path, plots=False)
    assert metrics.nt_per_class.tolist() == [4, 4, 4]


def test_a_resumed_run_gets_the_same_batches(data, tmp_path):
    def run(model, stop_at=None, **settings):
        seen = []

        def watch(trainer):
            prepare = trainer.preprocess_batch
            trainer.preprocess_batch = lambda batch: (
                seen.append(batch["img"].sum().item()) or prepare(batch)
            )

        def stop(trainer):
            if trainer.epoch == stop_at:
                raise InterruptedError

        model.add_callback("on_train_start", watch)
        model.add_callback("on_train_epoch_start", stop)
        with contextlib.suppress(InterruptedError):
            train(model, data, tmp_path, epochs=3, **settings)
        return seen

    first = run(YOLO(TASKS["detect"]), stop_at=1, name="cut")
    rest = run(YOLO(tmp_path / "cut/weights/last.pt"), resume=True)
    assert len(set(first + rest)) == 6 and first + rest == run(YOLO(TASKS["detect"]))


@pytest.mark.parametrize(
    "setting", [dict(perspective=0.001), dict(cutmix=0.5), dict(rect=True), dict(classes=[0])]
)
def test_a_setting_that_no_step_follows_is_refused(data, tmp_path, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        train(YOLO(TASKS["detect"]), data, tmp_path, **setting)


@pytest.mark.parametrize("task", ["detect", "segment"])
def test_validation_batches_are_its_own(data, tmp_path, task):
    val = detprep.Dataset(data, split="val")
    folder = peers.write_yolo(val, tmp_path, with_polygons=task == "segment")
    args = get_cfg(
        overrides=dict(
            data=str(folder), task=task, mode="val", imgsz=256, split="all", overlap_mask=False
        )
    )
    [ours] = Feed(Data(args), args, 4, torch.device("cpu"), alone=True)
    dataset = peers.ultralytics(folder, 256, task, augment=False, overlap_mask=False)
    theirs = dataset.collate_fn([dataset[index] for index in range(4)])
    assert list(theirs["ori_shape"]) == ours["ori_shape"]
    assert all(torch.equal(ours[name], theirs[name]) for name in ("cls", "batch_idx"))
    # It rounds a side up, where its exports and the recipe round to the nearest.
    assert (ours["bboxes"] - theirs["bboxes"]).abs().max() < 1.1 / 256
    assert (ours["img"].int() - theirs["img"]).abs().float().mean() < 1.5
    assert np.allclose(ours["ratio_pad"], theirs["ratio_pad"], atol=1, rtol=0.01)
    if task == "segment":
        assert (ours["masks"] != theirs["masks"]).sum() < 0.12 * theirs["masks"].sum()


def test_ranks_share_validation_and_count_each_image_once(data, monkeypatch):
    args, seen = get_cfg(overrides=dict(data=data, task="detect", mode="train", imgsz=64)), []
    for rank in range(3):
        monkeypatch.setenv("WORLD_SIZE", "3")
        monkeypatch.setenv("RANK", str(rank))
        feed = Feed(Data(args), args, 3, torch.device("cpu"), alone=False)
        files = [file for batch in feed for file in batch["im_file"]]
        assert files == [feed.dataset.im_files[at] for at in feed.sampler]
        seen += files
    assert seen == feed.dataset.im_files


def test_a_dataset_with_no_splits_has_images_held_out(data):
    held = Data(
        get_cfg(overrides=dict(data=f"{data}/instances_train.json", task="detect", mode="train"))
    )
    assert (len(held.train), len(held.val)) == (6, 2)
    assert not {own.id for own in held.train} & {own.id for own in held.val}


# Its own DDP wants a GPU for each rank. This takes away only that wish.
ON_TWO_CPUS = """
import os, sys, torch
from detprep.ultralytics import DetectionTrainer

wrap = torch.nn.parallel.DistributedDataParallel.__init__
torch.nn.parallel.DistributedDataParallel.__init__ = lambda *a, device_ids, **k: wrap(*a, **k)

class OnCpu(DetectionTrainer):
    def _setup_ddp(self):
        torch.distributed.init_process_group("gloo")

    def preprocess_batch(self, batch):
        print("trained on", self.epoch, *batch["im_file"], file=log)
        return super().preprocess_batch(batch)

    def final_eval(self):
        print("validated", *self.validator.metrics.nt_per_class if rank == "0" else [], file=log)

data, folder, rank = *sys.argv[1:], os.environ["RANK"]
settings = dict(epochs=2, imgsz=64, batch=6, device="cpu", plots=False, close_mosaic=1, amp=False)
with open(f"{folder}/rank{rank}", "w") as log:
    trainer = OnCpu(overrides=dict(model="yolo11n.yaml", data=data, project=folder, **settings))
    trainer.world_size = 2
    trainer.train()
"""


def test_two_ranks_train_and_validate_together(data, tmp_path):
    (tmp_path / "train.py").write_text(ON_TWO_CPUS)
    subprocess.run([*TORCHRUN, tmp_path / "train.py", data, tmp_path], check=True, timeout=600)
    first, second = ((tmp_path / f"rank{rank}").read_text().splitlines() for rank in range(2))
    assert first[-1] == "validated 4 4 4" and len(first) == len(second) == 5
    for epoch in "01":
        steps = [
            line.split()[3:] for line in first + second if line.startswith(f"trained on {epoch}")
        ]
        assert len({file for step in steps for file in step}) == 8 < sum(map(len, steps)) < 12
