"""The `torchvision` and `detr` presets against those frameworks themselves."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.transforms.functional import to_tensor
from transformers import DetrForObjectDetection, DetrImageProcessorPil

import detprep
from support import coco_boxes, mirrored, samples

# torch computes each position in f32, which is off by up to 2**-23 of the source's side.
STEEPEST_EDGE = 1 / 0.224
# The processor divides by 255 before it normalises, which rounds differently.
DETR_TOLERANCE = 1e-6


def transform():
    return GeneralizedRCNNTransform(800, 1333, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]).eval()


def open_rgb(path, flipped=False):
    image = Image.open(path).convert("RGB")
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flipped else image


@pytest.fixture
def coco(reference):
    root = reference / "data/tiny-coco"

    def batches(preset):
        """Each batch with its photos and their boxes, mirrored where the batch is."""
        annotations = coco_boxes(root)
        for batch in detprep.Loader(detprep.Dataset(root), preset):
            photos, boxes = [], []
            for sample in samples([batch]):
                photos.append(open_rgb(sample.path, sample.flipped))
                own = annotations[sample.path.stem]
                boxes.append((mirrored(own, photos[-1].width) if sample.flipped else own)[:, :4])
            yield batch, photos, boxes

    return batches


def test_torchvision_pixels(photos):
    for path in photos:
        image, prepared = open_rgb(path), detprep.prepare(path, "torchvision")
        expected, _ = transform()([to_tensor(image)])
        assert [tuple(prepared.sizes[0])] == expected.image_sizes
        tolerance = STEEPEST_EDGE * 2**-23 * (image.width + image.height)
        np.testing.assert_allclose(prepared.data, expected.tensors, atol=tolerance, rtol=0)


def test_torchvision_batches(coco):
    for batch, photos, boxes in coco("torchvision"):
        targets = [{"boxes": torch.tensor(own, dtype=torch.float32)} for own in boxes]
        expected, targets = transform()([to_tensor(photo) for photo in photos], targets)
        np.testing.assert_allclose(batch.data, expected.tensors, atol=7e-4, rtol=0)
        for sample, target in zip(samples([batch]), targets, strict=True):
            np.testing.assert_allclose(sample.boxes[:, :4], target["boxes"], atol=1e-3, rtol=0)


def test_detr_pixels(photos):
    for path in photos:
        expected = DetrImageProcessorPil()(open_rgb(path), return_tensors="np")
        found = detprep.prepare(path, "detr").data
        np.testing.assert_allclose(found, expected["pixel_values"], atol=DETR_TOLERANCE, rtol=0)


def test_detr_batches(coco):
    def annotation(boxes):
        objects = [
            {"bbox": [x1, y1, x2 - x1, y2 - y1], "category_id": 0, "area": 1}
            for x1, y1, x2, y2 in boxes
        ]
        return {"image_id": 0, "annotations": objects}

    for batch, photos, boxes in coco("detr"):
        expected = DetrImageProcessorPil()(
            photos, annotations=list(map(annotation, boxes)), return_tensors="np"
        )
        np.testing.assert_allclose(
            batch.data, expected["pixel_values"], atol=DETR_TOLERANCE, rtol=0
        )
        np.testing.assert_array_equal(batch.pixel_mask, expected["pixel_mask"], strict=True)
        # The model predicts fractions of the image, as the processor has them with no padding.
        for sample, photo, own in zip(samples([batch]), photos, boxes, strict=True):
            [labels] = DetrImageProcessorPil()(photo, annotations=annotation(own))["labels"]
            np.testing.assert_allclose(sample.boxes[:, :4], labels["boxes"], atol=1e-6, rtol=0)


def test_sizes_are_equal():
    sizes = [
        (289, 289),
        (800, 1333),
        (800, 1400),
        (1335, 801),
        *np.random.default_rng(0).integers(200, 2000, (150, 2)),
    ]
    for height, width in sizes:
        image = np.zeros((height, width), np.uint8)
        resized, _ = transform().resize(torch.zeros(1, height, width))
        assert tuple(detprep.prepare(image, "torchvision").sizes[0]) == resized.shape[1:]
        processor = DetrImageProcessorPil(do_normalize=False, do_rescale=False)
        expected = processor(Image.new("RGB", (width, height)), return_tensors="np")["pixel_values"]
        assert detprep.prepare(image, "detr").data.shape == expected.shape


@torch.no_grad()
def test_pretrained_detr_finds_the_same_objects(reference):
    model = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    processor = DetrImageProcessorPil.from_pretrained("facebook/detr-resnet-50")
    for path in sorted((reference / "data/faces/coco-cc").iterdir()):
        image, prepared = open_rgb(path), detprep.prepare(path, "detr")
        outputs = model(**processor(image, return_tensors="pt"))
        [expected] = processor.post_process_object_detection(outputs, 0.9, [image.size[::-1]])
        ours = model(torch.from_numpy(prepared.data), torch.from_numpy(prepared.pixel_mask))
        scores, labels = ours.logits[0].softmax(-1)[:, :-1].max(-1)
        kept = scores > 0.9
        assert kept.any() and labels[kept].tolist() == expected["labels"].tolist()
        np.testing.assert_allclose(scores[kept], expected["scores"], atol=1e-4)
        inside = expected["boxes"].numpy().clip(0, [*image.size, *image.size])
        np.testing.assert_allclose(prepared.to_source(ours.pred_boxes[0, kept]), inside, atol=0.01)
