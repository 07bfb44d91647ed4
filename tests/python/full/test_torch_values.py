"""Real tensors, tables and Arrow arrays mean what their lists do."""

import numpy as np
import pandas
import pyarrow
import pytest
import torch
from torchvision import tv_tensors

import detprep
from support import as_it_is, noise, painted, png

IMAGE = png(noise(40, 30))


@pytest.mark.parametrize("kind", [torch.tensor, pandas.Series, pyarrow.array])
@pytest.mark.parametrize("chosen", [[False, False, True, True], [2, 3]])
def test_a_subset(kind, chosen):
    assert [own.id for own in painted(4).subset(kind(chosen))] == [2, 3]


def test_torchvisions_targets():
    masks = torch.zeros(1, 30, 40, dtype=torch.uint8)
    masks[0, 3:20, 4:30] = 1
    fields = dict(image=torch.tensor(list(IMAGE), dtype=torch.uint8), labels=torch.tensor([0]))
    boxes = torch.tensor([[4, 3, 30, 20]], dtype=torch.bfloat16, requires_grad=True)
    dataset = detprep.Dataset.from_records([dict(boxes=boxes, polygons=masks, **fields)])
    [batch] = as_it_is(dataset, [], targets=["boxes", "masks"])
    assert np.array_equal(batch.masks, masks) and batch.gt_boxes.tolist() == [[[4, 3, 30, 20, 1]]]

    boxes = tv_tensors.BoundingBoxes([[4, 3, 26, 17]], format="XYWH", canvas_size=(30, 40))
    with pytest.raises(detprep.DataError, match="format XYWH"):
        detprep.Dataset.from_records([dict(boxes=boxes, **fields)])
    dataset = detprep.Dataset.from_records([dict(boxes=boxes, **fields)], box_format="xywh")
    assert dataset[0].boxes.tolist() == [[4, 3, 30, 20]]


def test_a_tables_names_and_index_are_not_ignored():
    for columns in (["x", "y", "width", "height"], ["xmin", "xmax", "ymin", "ymax"]):
        boxes = pandas.DataFrame([[4, 5, 20, 21]], columns=columns)
        with pytest.raises(detprep.DataError, match="format"):
            detprep.Dataset.from_records([dict(image=IMAGE, boxes=boxes, labels=[1])])
    with pytest.raises(ValueError, match="index"):
        detprep.Dataset.from_records([], classes=pandas.Series(["a", "b"], index=[1, 2]))
