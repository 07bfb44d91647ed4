"""The YOLO heads against Ultralytics' own suppression and its way back to the photo."""

import numpy as np
import pytest
import torch
import torchvision  # noqa: F401  With it, Ultralytics keeps the first of equal scores, not any.
from ultralytics import YOLO as Network
from ultralytics.utils.export.engine import _NormalizeCoords
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import scale_boxes

import detprep
from litert_models import YOLO, Model, pictures
from support import noise


def assert_as_ultralytics(found, batch, in_pixels, head, side):
    options = {"conf_thres": head.min_score, "iou_thres": head.max_overlap, "max_det": 10_000}
    [rows] = non_max_suppression(torch.as_tensor(in_pixels).clone(), **options, max_time_img=60)
    scale_boxes((side, side), rows[:, :4], batch.source_sizes[0].tolist())
    rows = rows[(rows[:, 0] < rows[:, 2]) & (rows[:, 1] < rows[:, 3])].numpy()
    assert len(rows) == len(found.boxes)
    for row in np.column_stack(found):
        assert (np.abs(rows - row) <= [0.01] * 4 + [1e-6, 0]).all(1).any(), row
    return len(rows)


def test_a_quantised_model_on_real_photos(reference):
    model, head, objects = Model(reference, *YOLO), detprep.Head("yolo"), 0
    for photo in pictures(reference):
        batch, [output] = model.run(photo)
        in_pixels = output * np.float32([192, 192, 192, 192, 1])[:, None]
        objects += assert_as_ultralytics(head.decode(output, batch), batch, in_pixels, head, 192)
    assert objects >= 10


@pytest.mark.parametrize(
    ("name", "kind"),
    [("yolov8n", "yolo"), ("yolo11n", "yolo-pixels"), ("yolov10n", "yolo-end-to-end")],
)
def test_the_outputs_of_each_export(name, kind):
    torch.manual_seed(0)
    network = Network(f"{name}.yaml").model
    batch, last = detprep.prepare(noise(300, 200), "yolo", size=(128, 128)), network.model[-1]
    # Untrained, it would give the same score everywhere. The batch's own statistics spread them.
    network.train()
    last.training, last.export, last.format = False, True, "litert"
    last.end2end = kind == "yolo-end-to-end"
    exported = (
        _NormalizeCoords(network, 128, 128, "detect", 80, None) if kind == "yolo" else network
    )
    with torch.no_grad():
        in_pixels, output = (own(torch.as_tensor(batch.data)) for own in (network, exported))
    scores = output[0, :, 4] if last.end2end else output[0, 4:].amax(0)
    head = detprep.Head(kind, min_score=scores.topk(101).values[-2:].mean().item())
    assert assert_as_ultralytics(head.decode(output, batch), batch, in_pixels, head, 128) >= 10
