"""Datasets as data: reading, building, cutting, exporting and pickling them."""

import io
import mmap
import multiprocessing
import pickle

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import detprep
from support import digest, noise, painted, png

ALL = ["boxes", "masks", "keypoints"]
IMAGE = png(noise(40, 30))


def record(*labels, **fields):
    return dict(image=IMAGE, boxes=[[1, 2, 20, 25]] * len(labels), labels=labels) | fields


def batches(dataset, **changes):
    return digest(detprep.Loader(dataset, "yolo-train", size=[96, 96], **changes))


def test_a_record_has_what_the_file_says(small_voc):
    dataset = detprep.Dataset(small_voc)
    own = dataset[1]
    assert (own.path, own.id, own.size) == (str(small_voc / "JPEGImages/001.jpg"), "001", (47, 104))
    assert (own.boxes.tolist(), own.labels) == ([[1, 2, 21, 30], [2, 3, 21, 30]], ["dog"] * 2)
    assert [own.id for own in dataset][-1] == dataset[-1].id == dataset[5:][np.int64(5)].id == "010"
    with pytest.raises(IndexError, match="no record 11 among 11"):
        dataset[11]


def test_records_and_batches_show_as_pictures():
    dataset = painted(2)
    batch = next(iter(detprep.Loader(dataset, "yolo-train", targets=ALL)))
    for shown in (dataset[0], batch, batch.show(), detprep.prepare(noise(50, 50))):
        assert np.asarray(Image.open(io.BytesIO(shown._repr_png_()))).std() > 20


def test_records_of_a_dataset_give_its_batches(small_voc, tmp_path):
    for dataset, targets in [(detprep.Dataset(small_voc), ["boxes"]), (painted(), ALL)]:
        expected, names = batches(dataset, targets=targets), ["left_spot", "right_spot"]
        copy = detprep.Dataset.from_records(dataset, dataset.classes, keypoint_names=names)
        assert batches(copy, targets=targets) == expected
        assert batches(pickle.loads(pickle.dumps(dataset)), targets=targets) == expected
        dataset.to_coco(tmp_path / "truth.json")
        assert batches(detprep.Dataset(tmp_path / "truth.json"), targets=targets) == expected


def test_to_coco_keeps_ids_areas_and_crowds(reference, tmp_path):
    root = reference / "data/tiny-coco"
    dataset = detprep.Dataset(root)
    dataset.to_coco(tmp_path / "truth.json")
    ours, theirs = (
        COCO(tmp_path / "truth.json"),
        COCO(root / "annotations/instances_train2017.json"),
    )
    assert list(ours.imgs) == list(theirs.imgs) and list(ours.cats) == list(theirs.cats)
    for id in theirs.imgs:
        for own, other in zip(ours.imgToAnns[id], theirs.imgToAnns[id], strict=True):
            assert all(own[key] == other[key] for key in ("category_id", "iscrowd", "area"))
            assert np.allclose(own["bbox"], other["bbox"], atol=1e-3)
            assert ours.annToRLE(own) == theirs.annToRLE(other)
    options = dict(targets=["boxes", "masks"])
    assert batches(detprep.Dataset(tmp_path / "truth.json"), **options) == batches(
        dataset, **options
    )


@pytest.mark.parametrize(
    ("box_format", "box"),
    [
        ("corners", [10, 6, 30, 24]),
        ("xywh", [10, 6, 20, 18]),
        ("normalized-center", [0.5, 0.5, 0.5, 0.6]),
    ],
)
def test_each_box_format(box_format, box):
    dataset = detprep.Dataset.from_records([record("cat", boxes=np.array([box]))], None, box_format)
    assert dataset[0].boxes.tolist() == [[10, 6, 30, 24]]
    assert dataset.classes == ["__background__", "cat"]


def test_numbers_as_labels_keep_their_places():
    assert detprep.Dataset.from_records([record(2, 0)], ["a", "b", "c"])[0].labels == ["c", "a"]
    assert detprep.Dataset.from_records([record(np.int64(2))]).classes[1:] == ["0", "1", "2"]


def test_read_only_bytes_are_borrowed(tmp_path):
    (tmp_path / "all").write_bytes(IMAGE * 2)
    with open(tmp_path / "all", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    images = [
        IMAGE,
        bytearray(IMAGE),
        memoryview(mapped)[len(IMAGE) :],
        np.frombuffer(IMAGE, np.uint8),
    ]
    dataset = detprep.Dataset.from_records(record("a", image=image) for image in images)
    del images
    [batch] = detprep.Loader(dataset, train=False)
    assert (batch.data == batch.data[0]).all()
    with pytest.raises(BufferError):
        mapped.close()
    del dataset, batch
    mapped.close()


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (record("a", boxes=[[9, 2, 3, 25]]), "is reversed"),
        (record("a", boxes=[[1, 2, float("nan"), 25]]), "not four numbers"),
        (record("a", boxes=[[1, 2, 3]]), "3 numbers, not 4"),
        (record("a", boxes=[[1, 2, 3, "x"]]), "not a number"),
        (record("a", boxes=[]), "0 boxes and 1"),
        (record("a", labels="a"), "not a list"),
        (record("a", labels=[float("nan")]), "not text or a whole number"),
        (record("a", crowd=["yes"]), "not a flag"),
        (record("a", image=b"text"), "not a JPEG"),
        (record("a", image=Image.new("RGB", (4, 4))), "not a path or the bytes"),
        (record("a", image=noise(4, 4)), "not a path or the bytes"),
        (record("a", image="missing.jpg"), "missing.jpg"),
        (dict(image=IMAGE, bbox=[]), 'no "boxes"'),
        ("a.jpg", "expected a dict"),
    ],
)
def test_an_error_names_the_record(bad, complaint):
    with pytest.raises(detprep.DataError, match=f"record 1.*{complaint}"):
        detprep.Dataset.from_records([record("a"), bad])


def test_a_split_is_stable_and_keeps_rare_classes_on_both_sides():
    labels = ["common"] * 90 + ["rare", "rare", "scarce", "scarce", "scarce"] + ["usual"] * 30
    dataset = detprep.Dataset.from_records(record(label) for label in labels)
    for seed in range(20):
        train, val = dataset.random_split(0.8, seed=seed)
        assert (len(train), len(val)) == (100, 25)
        assert sorted(own.id for part in (train, val) for own in part) == list(range(125))
        for part in (train, val):
            assert part.classes == dataset.classes
            assert {own.labels[0] for own in part} == set(labels)
        assert 5 <= sum(own.labels == ["usual"] for own in val) <= 7
    assert [own.id for own in dataset.random_split(0.96, seed=1)[1]] == [10, 81, 91, 94, 99]
    assert len(detprep.Loader(val)) and len(detprep.Loader(val, train=False))


def test_classes_are_renamed_merged_and_dropped():
    records = [record("bus", "car"), record("dog"), record("cat", "dog", "bus")]
    dataset = detprep.Dataset.from_records(records)
    mapped = dataset.map_classes({"bus": "car", "dog": None, "cat": "pet"})
    assert mapped.classes == ["__background__", "car", "pet"]
    assert [own.labels for own in mapped] == [["car", "car"], [], ["pet", "car"]]
    assert dataset[1].labels == ["dog"]
    with pytest.raises(ValueError, match='"cow" is not a class'):
        dataset.map_classes({"cow": None})


def test_parts_keep_their_masks_and_keypoints():
    dataset = painted()
    part = dataset.map_classes({"red": None}).subset([5, 2])[1:]
    [batch] = detprep.Loader(part, train=False, targets=ALL)
    [whole] = detprep.Loader(dataset[2:3], train=False, targets=ALL)
    assert np.array_equal(batch.masks, whole.masks[1:])
    assert np.array_equal(batch.keypoints, whole.keypoints[:, 1:])


def test_joining_merges_classes_and_keeps_evaluation_apart(tmp_path):
    detprep.Dataset.from_records([record("cat")] * 2).to_coco(tmp_path / "instances_train.json")
    detprep.Dataset.from_records([record("cat")]).to_coco(tmp_path / "instances_val.json")
    joined = detprep.Dataset(tmp_path) + detprep.Dataset.from_records([record("ant", "cat")])
    train, val = detprep.Loader(joined), detprep.Loader(joined, train=False)
    assert train.classes == val.classes == ["__background__", "cat", "ant"]
    assert [own.labels for own in train.records] == [["cat"], ["cat"], ["ant", "cat"]]
    assert len({own.id for own in joined}) == 3 and len(val.records) == 1


def digest_in_child(loader, batch):
    return (
        digest(loader),
        digest([batch]),
        batch.to_source(batch.gt_boxes[0], 0),
        str(loader.recipe),
    )


def test_everything_crosses_to_a_spawned_process(small_voc):
    train, _ = (detprep.Dataset(small_voc) + painted(3)).random_split(0.8)
    loader = detprep.Loader(train, "ssd-train", 2, seed=4, rank=0, world_size=1)
    epoch = iter(loader)
    batch = next(epoch)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        rest, own, boxes, recipe = pool.apply(digest_in_child, (loader, batch))
    assert (rest, own, recipe) == (digest(epoch), digest([batch]), str(loader.recipe))
    assert np.array_equal(boxes, batch.to_source(batch.gt_boxes[0], 0))


def test_a_wrong_call_names_the_right_one(small_voc):
    class Table:
        columns = ("filename", "xmin")

    for given in (Table(), [record("a")], record("a")):
        with pytest.raises(TypeError, match="from_records"):
            detprep.Dataset(given)
    for skip_bad in (False, True):
        with pytest.raises(ValueError, match="map_classes"):
            detprep.Dataset(small_voc, classes=["cat"], skip_bad=skip_bad)
