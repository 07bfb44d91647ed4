"""A dataset does not change when the disk does, and its pickle holds its records."""

import json
import pickle
import sys

import pytest

import detprep
from support import ROOT, digest, noise, png

MASKS = dict(targets=["boxes", "masks"], short_side=32, batch_size=1, flip="none")


def write_polygons(root, stems):
    """A YOLO image for each stem, with a triangle of each class."""
    for stem in stems:
        (root / f"{stem}.png").write_bytes(png(noise(40, 30, ord(stem))))
        (root / f"{stem}.txt").write_text("0 0.1 0.1 0.5 0.1 0.3 0.6\n1 0.5 0.5 0.9 0.5 0.7 0.9")
    (root / "classes.txt").write_text("cat\ndog")
    return root


def content(dataset):
    return [(own.id, own.labels, own.boxes.tolist()) for own in dataset]


def test_a_photo_that_is_added_later_is_not_seen(tmp_path):
    dataset = detprep.Dataset(write_polygons(tmp_path, "bcde"))
    copy = pickle.dumps(dataset)
    write_polygons(tmp_path, "a")
    for own in (dataset, pickle.loads(copy)):
        assert len(own) == len(detprep.Loader(own, **MASKS)) == 4


@pytest.mark.parametrize("skip_bad", [False, True])
def test_polygons_of_a_label_file_that_has_changed_stop(tmp_path, skip_bad):
    dataset = detprep.Dataset(write_polygons(tmp_path, "abc"), skip_bad=skip_bad)
    before, file = content(dataset), tmp_path / "b.txt"
    file.write_text(file.read_text().replace("0.6", "0.7"))
    for own in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert content(own) == before
        with pytest.raises(detprep.DataError, match=r"b\.txt.*changed"):
            detprep.Loader(own, **MASKS)


def test_polygons_follow_their_objects_through_every_operation(tmp_path):
    whole = detprep.Dataset(write_polygons(tmp_path, "abc"))
    made = (
        whole[1:].map_classes({"cat": None}) + detprep.Dataset.from_records(whole[:1]) + whole[:1]
    )
    for own in (made[::-1], pickle.loads(pickle.dumps(made[::-1]))):
        assert [record.polygons for record in own] == [whole[0].polygons] * 2 + [
            whole[0].polygons[1:]
        ] * 2


def test_skipping_an_image_with_no_polygon_moves_no_other_across_a_split(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        write_polygons(tmp_path / name, "abcdef")
    (tmp_path / "b/a.txt").write_text("0 0.5 0.5 0.2 0.2")
    detprep.Dataset(tmp_path / "a").to_coco(tmp_path / "a.json")
    numbered = json.loads((tmp_path / "a.json").read_text())
    for item, key in [
        *((own, "id") for own in numbered["images"]),
        *((own, "image_id") for own in numbered["annotations"]),
    ]:
        item[key] = ord(item[key])
    (tmp_path / "a.json").write_text(json.dumps(numbered))
    whole = detprep.Dataset([tmp_path / "a.json", tmp_path / "b"], skip_bad=True)
    for part in whole.random_split(0.5):
        loaded = {(batch.image_ids[0], batch.paths[0]) for batch in detprep.Loader(part, **MASKS)}
        assert loaded == {(own.id, own.path) for own in part if not own.path.endswith("b/a.png")}


def test_many_joins_stay_flat(tmp_path):
    one = total = detprep.Dataset(write_polygons(tmp_path, "a"))
    for _ in range(1100):
        total = one + total
    assert len(pickle.loads(pickle.dumps(total))) == 1101 and len(sum([one, one])) == 2


def test_an_export_spares_the_label_files(tmp_path):
    dataset = detprep.Dataset(write_polygons(tmp_path, "ab"))
    with pytest.raises(OSError, match="files that are read"):
        dataset.to_coco(tmp_path / "a.txt")
    dataset.to_coco(file := tmp_path / "truth.json")
    exported = detprep.Dataset(file)
    for write in (
        exported[:1].to_coco,
        detprep.CocoResults(detprep.Loader(exported, train=False)).save,
    ):
        with pytest.raises(OSError, match="files that are read"):
            write(file)


def made_by_every_operation(root):
    whole = detprep.Dataset(root)
    records = detprep.Loader(whole).records[:1].map_classes({"cat": "lynx"})
    return (
        whole[1:]
        + records
        + detprep.Dataset.from_records(
            [
                dict(
                    image=root / "a.png",
                    boxes=[[1, 2, 9, 9]],
                    labels=["ant"],
                    polygons=[[[1, 2], [9, 2], [9, 9]]],
                )
            ]
        )
    )


@pytest.mark.parametrize("name", ["dataset-unversioned.pickle", "dataset-v1.pickle"])
@pytest.mark.skipif(sys.platform != "linux", reason="their paths are Linux's")
def test_stored_pickles_open(tmp_path, monkeypatch, name):
    # Their paths start with /proc/self/cwd, so that they are right anywhere.
    monkeypatch.chdir(write_polygons(tmp_path, "abc"))
    dataset, loader = pickle.loads((ROOT / "tests/stored" / name).read_bytes())
    expected = made_by_every_operation(tmp_path)
    assert content(dataset) == content(expected) and dataset.classes == expected.classes
    assert digest(loader) == digest(detprep.Loader(expected, **MASKS))[1:]
