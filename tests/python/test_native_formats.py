"""LabelMe, CVAT, CSV and TIFF, as their tools write them."""

import base64
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import detprep
from support import LEVELS, as_it_is, noise, png

HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax"
ROWS = ["a.png,40,30,cat,3,4,20.5,25", "b.png,40,30,crème,1,1,9,9", "a.png,40,30,dog,5,5,8,8"]
TRUTH = {
    "a": [("cat", [2, 3, 20.5, 25]), ("dog", [4, 4, 8, 8])],
    "b": [("crème", [0, 0, 9, 9])],
}
MASKS = dict(targets=["boxes", "masks"])


def labels(dataset):
    return {own.id: list(zip(own.labels, own.boxes.tolist(), strict=True)) for own in dataset}


@pytest.fixture
def folder(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(png(noise(40, 30)))
    return tmp_path


def test_the_raccoon_tables_give_the_boxes_of_its_xml(reference):
    raccoon, tables = reference / "data/raccoon", reference / "data/native-formats/raccoon-csv"
    dataset = detprep.Dataset(tables, images=raccoon / "images")
    found = labels(dataset) | labels(detprep.Loader(dataset, train=False).records)
    assert found == labels(detprep.Dataset(raccoon)) and sum(map(len, found.values())) == 217
    assert len(detprep.Dataset(tables / "test_labels.csv", images=raccoon / "images")) == 40


def test_labelme_gives_what_its_own_converters_do(reference):
    native, converted = reference / "data/native-formats", reference / "data/labelme"
    for own, other in [
        ("labelme-boxes", "bbox_detection/data_dataset_voc"),
        ("labelme-polygons", "instance_segmentation/data_dataset_coco"),
    ]:
        theirs = {record.path[-15:]: record for record in detprep.Dataset(converted / other)}
        for record in detprep.Dataset(native / own):
            assert record.labels == theirs[record.path[-15:]].labels
            assert np.abs(record.boxes - theirs[record.path[-15:]].boxes).max() <= 1
    coco = COCO(converted / other / "annotations.json")
    for batch in as_it_is(detprep.Dataset(native / own), [], **MASKS):
        [id] = (id for id, image in coco.imgs.items() if batch.image_ids[0] in image["file_name"])
        theirs = np.array([coco.annToMask(annotation) for annotation in coco.imgToAnns[id]])
        assert (batch.masks != theirs).sum() < 0.01 * theirs.sum()


def test_real_cvat_exports(reference):
    root = reference / "data/native-formats/cvat"
    project = detprep.Dataset(root / "export_project")
    for loader, subset in [
        (detprep.Loader(project), "Train"),
        (detprep.Loader(project, train=False), "Validation"),
    ]:
        assert [own.path.split("/")[-2] for own in loader.records] == [subset] * 2
        assert [*labels(loader.records).values()] == [
            [("label1", [0, 2, 4, 4])],
            [("label1", [1, 2, 6, 5])],
        ]
        assert loader.classes == ["__background__", "label1", "label2"]
    task = detprep.Dataset(root / "export_task")
    assert task.split == "train" and sum("has no label" in fault for fault in task.mended) == 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"Boxes, by hand\n\n{text.replace(',', ';')}".encode(),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", ";").replace("20.5", "20,5").encode(),
        lambda text: ("sep=;\n" + text.replace(",", ";")).encode(),
        lambda text: (text.replace("\n", ",,\n") + ",,,,,,,,,\n\n").encode(),
        lambda text: "\n".join(f'"{row}"'.replace(",", '","') for row in text.split()).encode(),
        lambda text: (
            text.replace(",", " , ").replace("xmin", "X_Min").replace("class", "Label").encode()
        ),
        lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.split()).encode(),
        lambda text: "\n".join(f"{at or ''},{row}" for at, row in enumerate(text.split())).encode(),
        lambda text: text.replace("b.png", f"{HEADER}\nb.png").encode(),
    ],
)
def test_a_table_as_spreadsheets_save_it(folder, saved):
    (folder / "labels.csv").write_bytes(saved("\n".join([HEADER, *ROWS, ""])))
    assert (
        labels(detprep.Dataset(folder)) == labels(detprep.Dataset(folder / "labels.csv")) == TRUTH
    )


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a.png,40,30,crème,1,1,9,9".encode("cp1252"), "line 2.*not UTF-8"),
        (b"a.png,40,30,cat,3,4,20,5,25", "line 2.*decimal"),
        (b"a.png,40,30,cat,3,4,#REF!,25", "line 2.*not a number"),
        (b"a.png,40,30,cat,3,4", "line 2.*not a number"),
        (b"a.png,40,30,,3,4,9,9", "line 2.*no class"),
        (b'a.png,40,30,"cat,3,4,9,9\nb.png,40,30,cat,3,4,9,9', "line 2.*quote"),
        (b"a.png,80,60,cat,3,4,9,9", "recorded size is 80x60"),
        (b"a.png,40,30,cat,0.1,0.1,0.5,0.5", "within 0 to 1"),
        (b"c.png,40,30,cat,3,4,9,9", "c.png"),
        (b"a.png,40,30," + b"x" * (2 << 20), "limit of 1 MiB"),
    ],
    ids=range(10),
)
def test_a_bad_table_names_the_cause(folder, rows, complaint):
    (folder / "labels.csv").write_bytes(HEADER.encode() + b"\n" + rows)
    with pytest.raises(detprep.DataError, match=f"labels.csv.*{complaint}"):
        detprep.Dataset(folder)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("labels.csv", "", "empty"),
        ("annotations.xml", "", "empty"),
        ("a.json", "", "empty"),
        ("labels.csv", "a.png,1,1,x,9,cat\nb.png,1,1,9,9,cat", "line 1.*not a number"),
        ("labels.csv", "a.png;1;1;1.200;9;cat", "thousands"),
    ],
)
def test_labels_that_cannot_be_told_do_not_pass_for_none(folder, name, content, complaint):
    (folder / name).write_text(content)
    with pytest.raises(detprep.DataError, match=f"{name}.*{complaint}"):
        detprep.Dataset(folder)


@pytest.mark.parametrize("pattern", ["{}_labels.csv", "{}/_annotations.csv"])
def test_tables_that_are_opened_one_by_one_agree_on_classes(folder, pattern):
    files = [folder / pattern.format(split) for split in ("train", "valid")]
    for file, row in zip(files, ROWS, strict=False):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{HEADER}\n{row}")
    assert [detprep.Dataset(file, folder).classes[1:] for file in files] == [["cat", "crème"]] * 2


def test_keras_retinanet(folder):
    (folder / "train.csv").write_text("b.png,,,,,\na.png,2,3,20,25,cat\n")
    (folder / "classes.csv").write_text("cat,1\nzebra,0\n")
    dataset = detprep.Dataset(folder)
    assert labels(dataset) == {"b": [], "a": [("cat", [2, 3, 21, 26])]}
    assert dataset.classes[1:] == ["zebra", "cat"] and not dataset.mended


def test_open_images(folder):
    (folder / "train-annotations-bbox.csv").write_text(
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"
        "a,xclick,/m/01,1,0.25,0.5,0.1,0.9,0,1\nb,activemil,/m/02,1,0,1,0,1,-1,-1\n"
    )
    (folder / "class-descriptions-boxable.csv").write_text("/m/01,Cat\n/m/02,Dog\n/m/03,Ant\n")
    dataset = detprep.Dataset(folder)
    assert labels(dataset) == {"a": [("Cat", [10, 3, 20, 27])], "b": [("Dog", [0, 0, 40, 30])]}
    assert [own.crowd for own in dataset] == [[True], [False]]


def test_a_column_of_splits_divides_the_table(folder):
    rows = [f"{row},{'train' if row[0] == 'a' else 'val'}" for row in ROWS]
    (folder / "labels.csv").write_text("\n".join([f"{HEADER},split", *rows]))
    for dataset in (detprep.Dataset(folder), detprep.Dataset(folder / "labels.csv")):
        assert [*labels(dataset), *labels(detprep.Loader(dataset, train=False).records)] == [
            "a",
            "b",
        ]


def test_labels_that_were_converted_come_before_their_originals(folder):
    (folder / "labels.csv").write_text("\n".join([HEADER, *ROWS]))
    (folder / "a.txt").write_text("0 0.5 0.5 1 1")
    with pytest.raises(ValueError, match=r"labels\.csv labels a photo that has no yolo labels"):
        detprep.Dataset(folder)
    (folder / "b.txt").write_text("0 0.5 0.5 1 1")
    converted = detprep.Dataset(folder)
    assert converted[0].labels == ["0"] and "labels.csv" in converted.mended[0]
    assert labels(detprep.Dataset(folder, format="csv")) == TRUTH


def test_labelme_shapes_and_images_inside(tmp_path):
    pixels, patch = noise(40, 30), np.uint8([[0, 1, 1], [1, 1, 0]])
    shapes = [
        dict(shape_type="rectangle", points=[[20, 4], [3, 25]]),
        dict(shape_type="circle", points=[[20, 15], [23, 19]]),
        dict(points=[[1, 1], [5, 1], [5, 6]], group_id=7),
        dict(shape_type="polygon", points=[[30, 20], [38, 20], [38, 28]], group_id=7),
        dict(
            shape_type="mask", points=[[7, 8], [9, 9]], mask=base64.b64encode(png(patch)).decode()
        ),
        dict(shape_type="point", points=[[2, 2]]),
    ]
    file = dict(shapes=[dict(label="cat") | shape for shape in shapes], imagePath="C:\\gone.png")
    file |= dict(imageData=base64.b64encode(png(pixels)).decode(), imageHeight=30, imageWidth=40)
    (tmp_path / "one.json").write_text(json.dumps(file))
    dataset = detprep.Dataset(tmp_path)
    [batch] = as_it_is(dataset, [], **MASKS)
    assert np.array_equal(batch.data[0], pixels) and dataset[0].image == png(pixels)
    assert dataset[0].boxes.tolist() == [
        [3, 4, 20, 25],
        [15, 10, 25, 20],
        [1, 1, 38, 28],
        [7, 8, 10, 10],
    ]
    assert np.allclose(batch.masks.sum((1, 2)), [17 * 21, np.pi * 25, 10 + 32, 4], rtol=0.12)
    assert np.array_equal(batch.masks[3, 8:10, 7:10], patch)
    assert len(dataset.mended) == 1 and "object 6: it is a point" in dataset.mended[0]


def write_cvat(folder, content):
    names = "<label><name>z</name></label><label><name>a&amp;b</name></label>"
    meta = f"<meta><job><labels>{names}</labels></job></meta>"
    (folder / "annotations.xml").write_text(
        f"<annotations><version>1.1</version>{meta}{content}</annotations>"
    )
    return folder


def test_cvat_shapes(folder):
    shapes = """<image id="0" name="a.png" width="40" height="30" subset="default">
      <box label="z" xtl="10" ytl="13" xbr="30" ybr="17" rotation="90"/>
      <ellipse label="a&amp;b" cx="20" cy="15" rx="8" ry="3"/>
      <mask label="z" rle="1, 4, 1" left="7" top="8" width="3" height="2"/>
      <tag label="z"/></image>
      <image id="1" name="b.png" width="40" height="30" subset="default"/>"""
    dataset = detprep.Dataset(write_cvat(folder, shapes))
    expected = [("z", [18, 5, 22, 25]), ("a&b", [12, 12, 28, 18]), ("z", [7, 8, 10, 10])]
    assert labels(dataset) == {"a": expected, "b": []} and dataset.classes[1:] == ["z", "a&b"]
    assert dataset[0].polygons[2] == dict(size=[30, 40], counts=[219, 1, 28, 2, 28, 1, 921])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('<track id="0" label="z"/>', "CVAT for images"),
        ('<image name="a.png"><box label="y" xtl="1" ytl="1" xbr="5" ybr="5"/></image>', '"y"'),
        ('<image name="a.png"><box label="z" xtl="1" ytl="1" xbr="5"/></image>', "ybr"),
        ('<image name="a.png">', "annotations.xml"),
    ],
)
def test_bad_cvat_names_the_cause(folder, content, complaint):
    with pytest.raises(detprep.DataError, match=complaint):
        detprep.Dataset(write_cvat(folder, content))


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "1", "CMYK", "I;16"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_tiff_gives_the_pixels_that_pillow_saved(tmp_path, mode, compression):
    image = Image.fromarray(noise(37, 21))
    image = (
        Image.fromarray(np.uint16(noise(37, 21)[..., 0]) * 257)
        if mode == "I;16"
        else image.convert(mode)
    )
    image.save(tmp_path / "a.tif", compression=compression, tiffinfo={274: 6})
    ours = detprep.prepare(tmp_path / "a.tif", resize="none", **LEVELS).data[0]
    theirs = detprep.prepare(image, resize="none", **LEVELS).data[0]
    assert np.array_equal(ours, np.rot90(theirs, -1))
