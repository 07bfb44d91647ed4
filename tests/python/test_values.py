"""A value means the same in every type that Python's libraries have for it, or is refused."""

import types

import cv2
import numpy as np
import pytest
from PIL import Image

import detprep
from support import as_it_is, digest, noise, png

IMAGE = png(noise(40, 30))
CORNERS = np.array([[4, 3], [30, 3], [30, 20], [12, 20], [12, 9], [4, 9]])
BITMAP = np.zeros((30, 40), bool)
BITMAP[3:9, 4:30] = BITMAP[9:20, 12:30] = True


class Tensor:
    """What detprep uses of a torch tensor. `full/test_torch_values.py` has the real one."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def detach(self):
        return self

    cpu = detach

    def is_floating_point(self):
        return False

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __iter__(self):
        return map(Tensor, self.values)

    def __index__(self):
        return int(self.values)


def record(label="a", **fields):
    return dict(image=IMAGE, boxes=[[4, 3, 30, 20]], labels=[label]) | fields


@pytest.fixture(scope="module")
def four():
    return detprep.Dataset.from_records([record()] * 4)


@pytest.mark.parametrize("kind", [list, np.array, Tensor, iter])
@pytest.mark.parametrize("chosen", [[False, False, True, True], [2, -1], [[2], [3]]])
def test_a_subset_by_flags_or_positions(four, kind, chosen):
    assert [own.id for own in four.subset(kind(chosen))] == [2, 3]


@pytest.mark.parametrize(
    "chosen", [np.uint8([0, 0, 1, 1]), [True, 2], [1.0], {2: True}, [[1, 2], [0, 3]], b"\x01"]
)
def test_an_ambiguous_subset_is_refused(four, chosen):
    with pytest.raises((TypeError, ValueError)):
        four.subset(chosen)


def test_a_flag_is_no_number_and_text_is_no_flag(four):
    calls = [
        lambda: four[True],
        lambda: four[Tensor(True)],
        lambda: detprep.Loader(four, seed=True),
    ]
    for call in [*calls, lambda: detprep.Loader(four, train="false")]:
        with pytest.raises(TypeError):
            call()


def test_a_recipe_and_a_state_take_tensors(four):
    plain = detprep.Loader(four, "yolo", size=[64, 32], seed=3)
    loader = detprep.Loader(four, "yolo", size=Tensor([64, 32]), seed=Tensor(3))
    loader.load_state_dict(types.MappingProxyType(plain.state_dict() | {"epoch": Tensor(0)}))
    assert digest(loader) == digest(plain)
    with pytest.raises(TypeError, match="no fixed order"):
        detprep.Recipe("yolo", size={64, 32})


@pytest.mark.parametrize(
    "view",
    [
        lambda own: own,
        lambda own: memoryview(own).toreadonly(),
        lambda own: np.frombuffer(memoryview(own).toreadonly(), np.uint8),
    ],
)
def test_a_buffer_may_be_used_again(view):
    files = [cv2.imencode(".bmp", noise(40, 30, seed))[1].tobytes() for seed in range(3)]
    buffer = bytearray(len(files[0]))

    def records():
        for buffer[:] in files:
            yield record(image=view(buffer))

    assert [own.image for own in detprep.Dataset.from_records(records())] == files


@pytest.mark.parametrize(
    ("classes", "label"),
    [
        ({"dog": 1, "cat": 0}, 1),
        ({1: "dog", 0: "cat"}, 1),
        ({"1": "dog", "0": "cat"}, 1),
        ({"dog": 2, "cat": np.int64(1)}, 2),
        (np.array(["cat", "dog"]), 1),
        (dict.fromkeys(["cat", "dog"]).keys(), 1),
    ],
)
def test_the_numbers_of_classes_count(small_voc, classes, label):
    built = detprep.Dataset.from_records([record(label)], classes)
    assert built[0].labels == ["dog"]
    for dataset in (built, detprep.Dataset(small_voc, classes=classes)):
        assert dataset.classes == ["__background__", "cat", "dog"]


@pytest.mark.parametrize("classes", [{"cat", "dog"}, {"cat": 0, "dog": 2}, {"cat": 0, "dog": 0}])
def test_classes_with_no_one_order_are_refused(classes):
    with pytest.raises((TypeError, ValueError), match=r"order|gaps"):
        detprep.Dataset.from_records([record("dog")], classes)


def test_a_number_is_a_position_even_among_names_that_are_digits():
    digits = ["1", "2", "3"]
    dataset = detprep.Dataset.from_records([record("1"), record(1)], digits)
    assert [own.labels for own in dataset] == [["1"], ["2"]]
    with pytest.raises(detprep.DataError, match="class number 3"):
        detprep.Dataset.from_records([record(3)], digits)


@pytest.mark.parametrize(
    "polygons",
    [
        [CORNERS],
        [CORNERS.ravel()],
        [CORNERS[:, None]],
        [(CORNERS[:, None],)],
        [CORNERS[:, None].tolist()],
        Tensor([CORNERS]),
        [BITMAP],
        [BITMAP[None]],
        [np.uint8(BITMAP) * 255],
        [np.asfortranarray(BITMAP, np.float32)],
        [BITMAP.astype(int).tolist()],
        [Image.fromarray(BITMAP)],
        Tensor([BITMAP]),
    ],
)
def test_every_form_of_an_outline_gives_its_mask(polygons):
    dataset = detprep.Dataset.from_records([record(polygons=polygons)])
    [batch] = as_it_is(dataset, [], targets=["boxes", "masks"])
    assert np.array_equal(batch.masks[0], BITMAP)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        (dict(polygons=[BITMAP.T]), "a mask is 30x40"),
        (dict(polygons=[BITMAP * np.linspace(0, 1, 40)]), "mask > 0.5"),
        (dict(polygons=[noise(28, 28)[..., 0]]), "a mask is 28x28"),
        (dict(keypoints=[[0.2, 0.2, 0.4, 0.4, 0.6, 0.6]]), "a flat list has all three"),
        (dict(boxes=[[True, True, 30, 20]]), "not a number"),
        (dict(polygons=[CORNERS / 40]), "polygon"),
        (dict(keypoints=[[5, 5, 9, 9, 20, 12]]), "a flat list has all three"),
        (dict(labels=b"a"), "not a list"),
        (dict(labels={"a": 1}), "not a list"),
        (dict(labels={"a"}), "no fixed order"),
        (dict(boxes=np.ma.masked_less([[4, 3, 30, 20]], 4)), "masked"),
    ],
)
def test_an_ambiguous_field_is_refused(fields, complaint):
    with pytest.raises(detprep.DataError, match=f"record 0.*{complaint}"):
        dataset = detprep.Dataset.from_records([record(**fields)])
        as_it_is(dataset, [], targets=["boxes", "masks"])


def test_a_frame_is_bytes_of_the_size_that_was_given():
    frame = noise(40, 30)
    expected = detprep.prepare(frame, "yunet").data
    for own in (frame.tobytes(), Tensor(frame), np.asfortranarray(frame), frame.data):
        assert np.array_equal(
            detprep.prepare_frame(own, "rgb888", (40, 30), "yunet").data, expected
        )
    for own, size in [(frame / 255, (40, 30)), (np.int32(frame), (40, 30)), (frame, (30, 40))]:
        with pytest.raises(ValueError, match="a frame"):
            detprep.prepare_frame(own, "rgb888", size, "yunet")
