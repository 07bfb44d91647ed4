"""The layout that is found, one that is written by hand, and trees that were once misread."""

import base64
import json
import re
import shutil

import numpy as np
import pytest

import detprep
from support import cli, noise, png

PHOTO, MASK = png(noise(40, 30)), png(np.full((30, 40), 2, np.uint8))
ROW, BOX = "0 0.5 0.5 0.5 0.2", [10, 12, 30, 18]
HEAD = 'version = 1\nformat = "yolo"\n'


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def yolo(*stems):
    return {f"{stem}.{end}": own for stem in stems for end, own in (("png", PHOTO), ("txt", ROW))}


def labelme(path, data=None):
    shape = dict(label="cat", shape_type="rectangle", points=[BOX[:2], BOX[2:]])
    return json.dumps(dict(shapes=[shape], imagePath=path, imageData=data))


def boxes(root, **options):
    return {own.id: own.boxes.tolist() for own in detprep.Dataset(root, **options)}


def candidates(root):
    with pytest.raises(ValueError, match=r"detprep\.toml") as stop:
        detprep.Dataset(root)
    return re.split(r"# Layout \d\n", str(stop.value))[1:]


@pytest.mark.parametrize(
    "name", ["raccoon", "roboflow-yolo-cones", "tiny-coco", "voc-seg-refinenet"]
)
def test_a_saved_layout_gives_what_was_found(reference, tmp_path, name):
    root = shutil.copytree(reference / "data" / name, tmp_path / "pets")
    found = detprep.Dataset(root)
    assert cli("check", root).startswith(found.layout)
    with open(root / "detprep.toml", "w") as file:
        file.write(cli("layout", root))
    saved = detprep.Dataset(root)
    assert saved.layout == found.layout and saved.classes == found.classes
    assert [(own.id, own.path) for own in saved] == [(own.id, own.path) for own in found]
    assert all(np.array_equal(a.boxes, b.boxes) for a, b in zip(saved, found, strict=True))


def test_a_layout_replaces_what_the_names_say(tmp_path):
    layout = f"""{HEAD}classes = ["cat"]
        [splits.train]
        images = ["val", "loose/*"]
        labels = "drawn"
        [splits.val]
        images = "train"
        labels = "drawn"
    """
    photos = {f"{stem}.png": PHOTO for stem in ("val/a", "loose/b", "loose/old/c", "train/d")}
    write(
        tmp_path, photos | {f"drawn/{stem}.txt": ROW for stem in "abd"} | {"detprep.toml": layout}
    )
    assert [own.path[-5] for own in detprep.Dataset(tmp_path)] == ["a", "b"]
    assert boxes(tmp_path, split="val") == boxes(tmp_path / "train") == {"d": [BOX]}
    assert detprep.Dataset(tmp_path).classes[1:] == ["cat"]
    with pytest.raises(ValueError, match=r"detprep\.toml gives the format"):
        detprep.Dataset(tmp_path, format="voc")


@pytest.mark.parametrize(
    "lines", ['[splits.all]\nimages = "../other"', 'path = "../other"\n[splits.all]\nimages = "."']
)
def test_only_a_layout_that_is_named_leads_out_of_its_folder(tmp_path, lines):
    write(tmp_path, yolo("other/a") | {"pets/detprep.toml": HEAD + lines})
    with pytest.raises(detprep.DataError, match="outside the dataset's folder"):
        detprep.Dataset(tmp_path / "pets")
    assert boxes(tmp_path / "pets/detprep.toml") == {"a": [BOX]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('format = "yolo"', "version = 1"),
        ("version = 2", "version 2"),
        ("version = 1\nformat = yolo", "line 2"),
        (f'{HEAD}[splits.all]\nimage = "."', "image"),
        (f'{HEAD}corners = "from-1"\n[splits.all]\nimages = "."', "corners"),
        (f'{HEAD}[splits.all]\nimages = "photos"', "photos"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, text, cause):
    with pytest.raises(detprep.DataError, match=f"detprep.toml.*{cause}"):
        detprep.Dataset(write(tmp_path, yolo("a") | {"detprep.toml": text}))


def test_a_class_folder_called_train_stops_with_both_layouts(tmp_path):
    write(tmp_path, yolo("bus/1", "car/1", "train/1", "truck/1"))
    for layout, count in zip(candidates(tmp_path), (4, 1), strict=True):
        assert len(detprep.Dataset(write(tmp_path, {"detprep.toml": layout}))) == count


def test_a_stray_file_of_another_format_stops_with_both_layouts(tmp_path):
    files = {f"{stem}.png": PHOTO for stem in "abc"} | {"a.txt": ROW}
    write(tmp_path, files | {f"{stem}.json": labelme(f"{stem}.png") for stem in "abc"})
    for layout, count in zip(candidates(tmp_path), (1, 3), strict=True):
        assert sum(map(len, boxes(write(tmp_path, {"detprep.toml": layout})).values())) == count


@pytest.mark.parametrize(
    "labels",
    [
        {"images/a.json": labelme("a.jpg")},
        {"a.csv": "file,class,x1,y1,x2,y2\na.jpg,cat,10,12,30,18"},
    ],
)
def test_boxes_come_before_a_folder_of_masks(tmp_path, labels):
    write(tmp_path, {"images/a.jpg": PHOTO, "masks/a.png": MASK} | labels)
    assert boxes(tmp_path) == {"a": [BOX]}
    assert next(iter(detprep.Loader(detprep.Dataset(tmp_path), "fcn-voc"))).labels.max() == 2


def test_labelme_takes_the_image_that_it_declares(tmp_path):
    embedded = labelme("a.jpg", base64.b64encode(PHOTO).decode())
    assert (
        detprep.Dataset(write(tmp_path / "in", {"a.json": embedded, "a.png": MASK}))[0].image
        == PHOTO
    )
    files = {"labels/a.json": labelme("..\\day\\a.png"), "day/a.png": PHOTO, "night/a.png": PHOTO}
    assert detprep.Dataset(write(tmp_path / "by", files))[0].path.endswith("day/a.png")


def test_roboflows_masks_are_masks(tmp_path):
    classes = "Pixel Value, Class\n0, background\n1, road\n2, sky\n"
    files = {"train/a.jpg": PHOTO, "train/a_mask.png": MASK, "train/_classes.csv": classes}
    loader = detprep.Loader(detprep.Dataset(write(tmp_path, files)), "fcn-voc")
    assert [loader.classes[batch.labels.max()] for batch in loader] == ["sky"]


@pytest.mark.parametrize("name", ["masks/a.png", "x/a_mask.png", "x/a.png"])
def test_masks_with_no_photos_stop(tmp_path, name):
    root = write(tmp_path, {name: MASK}) / name.split("/")[0]
    with pytest.raises(detprep.DataError, match="masks and no photos"):
        detprep.Dataset(root)
    assert len(detprep.Dataset(root, format="unlabelled")) == 1


@pytest.mark.parametrize(
    "item",
    [
        dict(
            image="a.png",
            annotations=[dict(label="cat", coordinates=dict(x=1, y=2, width=3, height=4))],
        ),
        dict(name="a.png", labels=[dict(category="cat", box2d=dict(x1=1, y1=2, x2=3, y2=4))]),
    ],
)
def test_json_of_other_tools_stops(tmp_path, item):
    write(tmp_path, {"a.png": PHOTO, "export.json": json.dumps([item])})
    with pytest.raises(detprep.DataError, match=r"export\.json"):
        detprep.Dataset(tmp_path)


def test_names_as_label_studio_writes_them(tmp_path):
    write(tmp_path, {"images/my photo.png": PHOTO, "labels/my%20photo.txt": ROW})
    assert boxes(tmp_path) == {"my photo": [BOX]}


def test_a_yaml_that_lists_image_files(tmp_path):
    write(
        tmp_path,
        yolo("x/a", "x/b", "x/c")
        | {"data.yaml": "train: [x/c.png, x/a.png]\nval: x/b.png\nnames: [cat]"},
    )
    assert list(boxes(tmp_path).items()) == [("c", [BOX]), ("a", [BOX])]


def test_a_folder_of_parquet_names_it(tmp_path):
    with pytest.raises(detprep.DataError, match=r"train-0\.parquet"):
        detprep.Dataset(write(tmp_path, {"data/train-0.parquet": b"PAR1"}))


@pytest.mark.parametrize(
    ("name", "table", "truth"),
    [
        (
            "a.csv",
            "file,class,x1,y1,x2,y2,split\na.png,x,1,2,3,4,train\na.png,x,5,6,7,8,\na.png,x,2,2,9,9,Train",
            [[1, 2, 3, 4], [5, 6, 7, 8], [2, 2, 9, 9]],
        ),
        ("a.csv", 'file,class,x1,y1,x2,y2\na.png,x,"0,25",2,"30,5",4', [[0.25, 2, 30.5, 4]]),
        (
            "a.csv",
            "file,class,x1,y1,x2,y2,x3,y3,x4,y4\na.png,x,5,2,30,4,28,20,3,18",
            [[3, 2, 30, 20]],
        ),
        (
            "_annotations.csv",
            "filename,class,xmin,ymin,xmax,ymax\na.png,x,0,2,40,30",
            [[0, 2, 40, 30]],
        ),
    ],
)
def test_tables_as_people_have_them(tmp_path, name, table, truth):
    assert boxes(write(tmp_path, {"a.png": PHOTO, name: table})) == {"a": truth}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,class,x1,y1,x2,y2\na.png,x,0.1,0.2,1.002,0.9", "takes pixels"),
        ("a.png,0,3,4,20,25\na.png,1,5,6,21,27", "no header"),
    ],
)
def test_tables_that_could_mean_two_things_stop(tmp_path, table, cause):
    with pytest.raises(detprep.DataError, match=cause):
        detprep.Dataset(write(tmp_path, {"a.png": PHOTO, "boxes.csv": table}))


def test_a_table_of_ids_and_names_orders_the_classes(tmp_path):
    files = {
        "boxes.csv": "file,class,x1,y1,x2,y2\na.png,ant,1,2,3,4",
        "classes.csv": "My classes\nid,name,note\n0.0,zebra,striped\n1.0,ant,",
    }
    assert detprep.Dataset(write(tmp_path, {"a.png": PHOTO} | files)).classes[1:] == [
        "zebra",
        "ant",
    ]


def test_names_from_1_are_refused_for_labels_from_0(tmp_path):
    write(tmp_path, yolo("a"))
    assert detprep.Dataset(tmp_path, classes={0: "cat"})[0].labels == ["cat"]
    with pytest.raises(ValueError, match="counts from 1"):
        detprep.Dataset(tmp_path, classes={1: "cat", 2: "dog"})


def test_splits_that_number_their_classes_apart_stop_whatever_list_is_given(tmp_path):
    lists = {"train/classes.txt": "cat\ndog", "val/classes.txt": "dog\ncat"}
    with pytest.raises(detprep.DataError, match="number their classes alike"):
        detprep.Dataset(write(tmp_path, yolo("train/a", "val/b") | lists), classes=["cat", "dog"])


def test_a_layout_keeps_the_classes_that_were_given(tmp_path):
    write(tmp_path, {"a.png": PHOTO, "a.json": labelme("a.png")})
    write(tmp_path, {"detprep.toml": detprep.Dataset(tmp_path, classes=["dog", "cat"]).layout})
    assert detprep.Dataset(tmp_path).classes[1:] == ["dog", "cat"]


def test_a_missing_image_of_a_shared_file_stops_the_split_that_its_path_names(tmp_path):
    rows = [f"{name}.png,x,1,2,3,4" for name in ("train/a", "val/b", "val/c")]
    table = "\n".join(["file,class,x1,y1,x2,y2", *rows])
    write(tmp_path, {"train/a.png": PHOTO, "val/b.png": PHOTO, "boxes.csv": table})
    assert list(boxes(tmp_path)) == ["a"]
    with pytest.raises(detprep.DataError, match=r"val/c\.png"):
        detprep.Dataset(tmp_path, split="val")


def test_tensorflows_tables_divide_the_xml_that_they_were_made_from(reference, tmp_path):
    root = shutil.copytree(reference / "data/raccoon", tmp_path / "pets")
    shutil.copytree(reference / "data/native-formats/raccoon-csv", root / "data")
    assert [len(detprep.Dataset(root, split=name)) for name in ("train", "test")] == [160, 40]


def test_a_namesake_outside_the_split_never_stands_in(tmp_path):
    files = {
        "images/b.png": PHOTO,
        "labels/a.txt": ROW,
        "labels/b.txt": ROW,
        "preview/a.png": PHOTO,
    }
    assert list(
        boxes(write(tmp_path / "yaml", files | {"data.yaml": "train: images\nnames: [x]"}))
    ) == ["b"]
    with pytest.raises(detprep.DataError, match=r"images/a\.png"):
        detprep.Dataset(
            write(tmp_path / "list", files | {"train.txt": "images/a.png\nimages/b.png"})
        )


def test_an_unrelated_picture_changes_no_id(tmp_path):
    assert list(
        boxes(write(tmp_path, yolo("obj/a") | {"train.txt": "obj/a.png", "chart.png": PHOTO}))
    ) == ["a"]


def test_the_folder_of_a_split_gives_that_split_of_a_saved_layout(tmp_path):
    for name in ("train", "trainval", "val"):
        write(
            tmp_path,
            {
                f"{name}/{name}.png": PHOTO,
                f"{name}/a.csv": f"file,class,x1,y1,x2,y2\n{name}.png,x,1,2,3,4",
            },
        )
    write(tmp_path, {"detprep.toml": detprep.Dataset(tmp_path).layout} | yolo("other/b"))
    for name in ("train", "trainval", "val"):
        assert list(boxes(tmp_path / name)) == [name]
    assert list(boxes(tmp_path / "other", format="yolo")) == ["b"]


def test_images_beside_the_splits_of_one_file_are_only_in_all(tmp_path):
    rows = [f"{name}.png,x,1,2,3,4" for name in "abc"]
    photos = {f"{name}.png": PHOTO for name in ("train/a", "val/b", "images/c")}
    write(tmp_path, photos | {"boxes.csv": "\n".join(["file,class,x1,y1,x2,y2", *rows])})
    assert ["".join(boxes(tmp_path, split=own)) for own in ("train", "val", "all")] == [
        "a",
        "b",
        "abc",
    ]
