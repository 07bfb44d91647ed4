"""The frameworks' own models, trainers and launchers on detprep's loaders."""

import atexit
import json
import subprocess
import sys
import time

import lightning
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torchvision.models import detection
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.transforms.functional import to_tensor

import detprep
import detprep.transformers
from detprep.torchvision import adapt
from support import ROOT, TORCHRUN, coco_map, digest, painted

SMALL = dict(short_side=96, max_side=160)


def small_rcnn(kind, **options):
    torch.manual_seed(0)
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    return kind(
        backbone,
        4,
        min_size=96,
        max_size=160,
        rpn_post_nms_top_n_train=16,
        box_batch_size_per_image=8,
        **options,
    )


@pytest.mark.parametrize(
    ("kind", "target", "options"),
    [
        (detection.FasterRCNN, "boxes", {}),
        (detection.MaskRCNN, "masks", {}),
        (detection.KeypointRCNN, "keypoints", dict(num_keypoints=2)),
    ],
)
def test_torchvision_trains_on_each_target(kind, target, options):
    model = adapt(small_rcnn(kind, **options))
    loader = detprep.Loader(
        painted(2), "torchvision", 2, targets=sorted({"boxes", target}), **SMALL
    )
    images, targets = next(iter(loader)).torchvision()
    assert all(len(own[target]) == 3 for own in targets)
    losses = model(images, targets)
    assert len(losses) == (4 if target == "boxes" else 5) and all(
        0 < loss < 20 for loss in losses.values()
    )


def test_an_adapted_model_sees_and_says_what_the_plain_one_does(tmp_path):
    painted(1).to_coco(tmp_path / "one.json")
    path, model = (
        detprep.Dataset(tmp_path / "one.json")[0].path,
        small_rcnn(detection.FasterRCNN).eval(),
    )
    seen = []
    model.backbone.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    batch = detprep.prepare(path, "torchvision", **SMALL)
    with torch.no_grad():
        [theirs], [ours] = (
            model([to_tensor(Image.open(path))]),
            adapt(model)(batch.torchvision()[0]),
        )
    assert torch.allclose(*seen, atol=1e-3)
    assert np.allclose(batch.to_source(ours["boxes"][:5]), theirs["boxes"][:5], atol=0.05)


def test_a_recipe_that_does_not_suit_is_refused():
    batch = next(iter(detprep.Loader(painted(1), device="cpu")))
    assert isinstance(batch.data, torch.Tensor) and batch.show().png
    for convert, key in [(batch.torchvision, "corners"), (batch.huggingface, "content-center")]:
        with pytest.raises(ValueError, match=key):
            convert()


def test_pretrained_detr_scores_as_with_its_own_processor(reference, tmp_path):
    root, sizes = reference / "data/tiny-coco", dict(shortest_edge=320, longest_edge=533)
    truth = root / "annotations/instances_train2017.json"
    records = list(detprep.Dataset(root))
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    processor = transformers.DetrImageProcessorPil(size=sizes)
    for batch_size, launchers in [(1, [[sys.executable]]), (4, [[sys.executable], TORCHRUN])]:
        rows = []
        for start in range(0, len(records), batch_size):
            own = records[start : start + batch_size]
            inputs = processor(
                [Image.open(record.path).convert("RGB") for record in own], return_tensors="pt"
            )
            with torch.no_grad():
                found = processor.post_process_object_detection(
                    model(**inputs), 0, [record.size[::-1] for record in own]
                )
            for record, each in zip(own, found, strict=True):
                boxes = each["boxes"].clamp(torch.zeros(4), torch.tensor(record.size * 2))
                boxes[:, 2:] -= boxes[:, :2]
                for box, score, label in zip(
                    boxes.tolist(), each["scores"].tolist(), each["labels"].tolist(), strict=True
                ):
                    rows.append(dict(image_id=record.id, bbox=box, score=score, category_id=label))
        (tmp_path / "theirs.json").write_text(json.dumps(rows))
        theirs = coco_map(truth, tmp_path / "theirs.json")
        for launcher in launchers:
            options = ["--short-side", "320", "--batch-size", str(batch_size), "--out", tmp_path]
            subprocess.run(
                [*launcher, ROOT / "examples/evaluate_detr.py", truth, *options],
                check=True,
                timeout=900,
            )
            ours = coco_map(tmp_path / "truth.json", tmp_path / "results.json")
            print(f"batch of {batch_size}, {len(launcher)}: {ours:.4f} against {theirs:.4f}")
            assert theirs > 0.25 and abs(ours - theirs) <= 0.002


def test_the_transformers_trainer_trains_evaluates_and_resumes(tmp_path):
    train, val = painted(8).random_split(0.75)
    backbone = transformers.ResNetConfig(
        hidden_sizes=[8] * 4, depths=[1] * 4, embedding_size=8, out_features=["stage4"]
    )
    sizes = dict(d_model=32, encoder_layers=1, decoder_layers=1, num_queries=8, num_labels=3)
    config = transformers.DetrConfig(
        backbone_config=backbone, encoder_ffn_dim=32, decoder_ffn_dim=32, **sizes
    )

    def run(**options):
        model, seen = transformers.DetrForObjectDetection(config), []
        model.register_forward_pre_hook(
            lambda own, _, inputs: (
                seen.append(inputs["pixel_values"].sum()) if own.training else None
            ),
            with_kwargs=True,
        )
        loaders = [
            detprep.Loader(part, "detr-train", 2, train=part is train, **SMALL)
            for part in (train, val)
        ]
        arguments = transformers.TrainingArguments(
            tmp_path,
            num_train_epochs=3,
            save_steps=4,
            learning_rate=1e-3,
            use_cpu=True,
            report_to=[],
        )
        trainer = detprep.transformers.Trainer(model, arguments, None, *loaders)
        before = trainer.evaluate()["eval_loss"]
        trainer.train(**options)
        assert trainer.evaluate()["eval_loss"] < before
        return seen

    whole = run()
    assert len(whole) == 9 and run(resume_from_checkpoint=tmp_path / "checkpoint-4") == whole[4:]


class Recorder(lightning.LightningModule):
    """Writes down each batch that it gets."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.weight = folder, torch.nn.Parameter(torch.ones(()))

    def setup(self, stage):
        if self.trainer.world_size > 1:
            # Gloo's thread needs the GIL to free its last tensor, and aborts once Python has ended.
            atexit.register(time.sleep, 0.5)

    def training_step(self, batch, _):
        with open(self.folder / f"rank{self.global_rank}", "a") as file:
            print(batch.data.double().sum().item(), file=file)
        self.log("boxes", batch.num_boxes.float().mean(), on_epoch=True, sync_dist=True)
        return self.weight * batch.data.mean()

    def validation_step(self, batch, _):
        self.log("val_boxes", batch.num_boxes.float().mean(), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("strategy", "ranks"), [("auto", 1), ("ddp_spawn", 2)])
def test_lightning_fits_validates_and_resumes(tmp_path, monkeypatch, strategy, ranks):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'tests/python'}:{ROOT / 'tests/python/full'}")
    train, val = painted(10).random_split(0.8)

    def loader(part, **options):
        return detprep.Loader(part, "ssd-train", 2, train=part is train, size=[32, 32], **options)

    def fit(epochs, **options):
        quiet = dict(logger=False, enable_progress_bar=False, enable_model_summary=False)
        trainer = lightning.Trainer(
            accelerator="cpu",
            devices=ranks,
            strategy=strategy,
            max_epochs=epochs,
            default_root_dir=tmp_path,
            **quiet,
        )
        trainer.fit(Recorder(tmp_path), loader(train), loader(val), **options)
        return trainer

    trainer = fit(3, ckpt_path=fit(1).checkpoint_callback.best_model_path)
    assert trainer.validate(Recorder(tmp_path), loader(val), verbose=False) == [{"val_boxes": 3}]
    for rank in range(ranks):
        plain = loader(train, rank=rank, world_size=ranks)
        expected = [batch.data.sum(dtype=float) for _ in range(3) for batch in plain]
        assert np.allclose(np.loadtxt(tmp_path / f"rank{rank}"), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("busy_cycles", [0, 20_000_000])
def test_every_byte_reaches_a_real_gpu(busy_cycles):
    options = dict(targets=["boxes", "masks", "keypoints"], short_side=[320, 480, 800])
    host, device = (
        detprep.Loader(painted(96), "detr-train", 4, device=own, **options)
        for own in (None, "cuda")
    )
    for _ in range(3):
        copies = []
        for batch in device:
            # The GPU falls behind the loop, and reads each batch long after it was given out.
            torch.cuda._sleep(busy_cycles)
            copies.append(batch._with({name: own.clone() for name, own in batch._arrays().items()}))
        arrived = [
            own._with({name: own._arrays()[name].cpu().numpy() for name in own._arrays()})
            for own in copies
        ]
        assert digest(arrived) == digest(host)
