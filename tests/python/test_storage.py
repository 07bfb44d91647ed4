"""Archives and slow storage give the batches of a local folder."""

import io
import pickle
import shutil
import struct
import sys
import tarfile
import zipfile

import pytest
from PIL import Image

import detprep
from slow_storage import compare
from support import cli, digest, write_voc

REAL = ["raccoon", "roboflow-yolo-cones", "tiny-coco", "voc-seg-refinenet"]


def batches(path):
    loader = detprep.Loader(detprep.Dataset(path, split="all"), short_side=32, batch_size=2)
    return digest(loader)


@pytest.mark.parametrize("kind", ["zip", "tar"])
@pytest.mark.parametrize("name", [*REAL, "native-formats/labelme-boxes"])
def test_an_archive_gives_the_batches_of_its_folder(reference, tmp_path, name, kind):
    archive = shutil.make_archive(tmp_path / "download", kind, reference / "data", name)
    assert batches(archive) == batches(reference / "data" / name) != []
    assert [own.name for own in tmp_path.iterdir()] == [f"download.{kind}"]


def test_records_in_an_archive_can_be_pickled_rebuilt_and_exported(small_voc, tmp_path):
    dataset = detprep.Dataset(shutil.make_archive(tmp_path / "pets", "zip", small_voc))
    assert dataset[0].path == str(tmp_path / "pets.zip/JPEGImages/000.jpg")
    dataset.to_coco(tmp_path / "truth.json")
    copies = [
        pickle.loads(pickle.dumps(dataset)),
        detprep.Dataset.from_records(dataset),
        detprep.Dataset(tmp_path / "truth.json"),
    ]
    for copy in copies:
        assert copy[3].image == (small_voc / "JPEGImages/003.jpg").read_bytes()
    with pytest.raises(OSError, match="files that are read"):
        dataset.to_coco(tmp_path / "pets.zip")


def test_a_layout_leads_into_several_archives(small_voc, tmp_path):
    for name in ("JPEGImages", "Annotations"):
        shutil.make_archive(tmp_path / name, "zip", small_voc, name)
    with pytest.raises(detprep.DataError, match=r"Annotations\.zip.*JPEGImages\.zip"):
        detprep.Dataset(tmp_path)
    (tmp_path / "detprep.toml").write_text(
        'version = 1\nformat = "voc"\n[splits.all]\n'
        'images = "JPEGImages.zip"\nlabels = "Annotations.zip/Annotations"'
    )
    assert batches(tmp_path) == batches(small_voc)


def test_a_compressed_tar_asks_to_be_unpacked(small_voc, tmp_path):
    archive = shutil.make_archive(tmp_path / "pets", "gztar", small_voc)
    assert "unpack" in cli("batches", archive, status=1)


@pytest.mark.parametrize("name", ["../a.jpg", "/a.jpg", "images/../../a.jpg"])
def test_entries_that_lead_outside_are_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, b"x")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    for archive in ("a.zip", "a.tar"):
        with pytest.raises(detprep.DataError, match=f"{archive}.*outside"):
            detprep.Dataset(tmp_path / archive)


def with_second_entry_changed(folder, offset, value):
    """A zip file of two entries, with one field of the second one's record in its directory."""
    with zipfile.ZipFile(file := folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("a.jpg", "b.jpg"):
            archive.writestr(name, bytes(1000))
    content = bytearray(file.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + offset, value)
    file.write_bytes(content)
    return file


def test_entries_that_overlap_or_unpack_past_the_limit_are_refused(tmp_path):
    with pytest.raises(detprep.DataError, match="overlap"):
        detprep.Dataset(with_second_entry_changed(tmp_path, 42, 0))
    with pytest.raises(detprep.DataError, match="limit"):
        detprep.Dataset(with_second_entry_changed(tmp_path, 24, 3 << 30))


def test_a_download_that_was_cut_short_is_named(small_voc, tmp_path):
    for kind in ("zip", "tar"):
        with open(shutil.make_archive(tmp_path / "pets", kind, small_voc), "r+b") as file:
            file.truncate(30_001)
        with pytest.raises(detprep.DataError, match=f"pets.{kind}"):
            detprep.Dataset(file.name)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs LD_PRELOAD")
@pytest.mark.parametrize("preset", ["yolo-train", "fcn-voc"])
def test_slow_storage_has_more_reads_in_flight_than_threads(tmp_path, preset):
    root = write_voc(tmp_path / "pets", [((40, 30), [(2, 3, 20, 25)])] * 120)
    (root / "masks").mkdir()
    for number in range(120):
        Image.new("L", (40, 30), number % 5).save(root / f"masks/{number:03}.png")
    local, slow = compare(root, preset)
    assert slow["checksum"] == local["checksum"]
    assert min(slow["open in flight"], slow["epoch in flight"]) > 8


def test_archives_of_one_split_each_stay_apart(small_voc, tmp_path):
    train, val = (shutil.make_archive(tmp_path / own, "zip", small_voc) for own in ("train", "val"))
    loaders = [detprep.Loader(detprep.Dataset([train, val]), train=own) for own in (True, False)]
    assert [(own.split, len(own.records)) for own in loaders] == [("train", 11), ("val", 11)]


def test_a_name_in_a_zip_files_own_code_page(small_voc, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as archive:
        archive.write(small_voc / "JPEGImages/000.jpg", "B?r.jpg")
    file.write_bytes(file.read_bytes().replace(b"B?r.jpg", "Bär.jpg".encode("cp437")))
    assert detprep.Dataset(file)[0].id + ".jpg" == zipfile.ZipFile(file).namelist()[0] == "Bär.jpg"


def test_a_large_file_in_a_zip_is_read_whole_and_checked(small_voc, tmp_path):
    detprep.Dataset(small_voc).to_coco(truth := tmp_path / "truth.json")
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as archive:
        archive.writestr("all.json", truth.read_text().replace("\n", " " * (1 << 20)))
    assert len(detprep.Dataset(file / "all.json")) == 11 and file.stat().st_size > 33 << 20
    file.write_bytes(file.read_bytes().replace(b'"dog"', b'"cat"'))
    with pytest.raises(detprep.DataError, match=r"all\.json.*checksum"):
        detprep.Dataset(file / "all.json")
