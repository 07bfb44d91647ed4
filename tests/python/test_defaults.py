"""Defaults that once gave a wrong result in silence."""

import itertools
import logging
import multiprocessing
import os
import subprocess
import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import detprep
from support import COMMAND, LEVELS, cli, digest, noise, png, write_voc

AS_IT_IS = dict(resize="none", **LEVELS)

TASK = dict(SLURM_JOB_ID=7, SLURM_STEP_ID=0, SLURM_PROCID=0, SLURM_NTASKS=4)
SHELL = TASK | dict(SLURM_PTY_PORT=40000)


def small_loader(path, **options):
    return detprep.Loader(detprep.Dataset(path), batch_size=2, short_side=32, **options)


@pytest.mark.parametrize(
    ("environment", "share"),
    [
        (dict(RANK=2, WORLD_SIZE=3), (2, 3)),
        (dict(SLURM_PROCID=1, SLURM_NTASKS=2), (1, 2)),
        (dict(SLURM_PROCID=0, SLURM_NTASKS=2, SLURM_JOB_ID=7, SLURM_STEP_ID=0), (0, 2)),
        (dict(SLURM_PROCID=1, SLURM_NTASKS=2, RANK=5, WORLD_SIZE=8), (5, 8)),
        (dict(LOCAL_RANK=1, WORLD_SIZE=2, NODE_RANK=0), (1, 2)),
        (dict(LOCAL_RANK=-1), (0, 1)),
        (dict(OMPI_COMM_WORLD_RANK=1, OMPI_COMM_WORLD_SIZE=2), (1, 2)),
        (dict(PMI_RANK=2, PMI_SIZE=3), (2, 3)),
        (dict(MV2_COMM_WORLD_RANK=1, MV2_COMM_WORLD_SIZE=2), (1, 2)),
        (dict(JSM_NAMESPACE_RANK=1, JSM_NAMESPACE_SIZE=2), (1, 2)),
        (dict(HOROVOD_RANK=1, HOROVOD_SIZE=2), (1, 2)),
        (dict(WORLD_SIZE=2, OMPI_COMM_WORLD_RANK=1, OMPI_COMM_WORLD_SIZE=2), (1, 2)),
        (TASK | dict(OMPI_COMM_WORLD_RANK=2, OMPI_COMM_WORLD_SIZE=3), (2, 3)),
        (TASK | dict(SLURM_STEP_NUM_TASKS=1), (0, 1)),
        (TASK | dict(SLURM_STEP_ID=4294967290), (0, 1)),
        (TASK | dict(SLURM_STEP_ID=-6), (0, 1)),
        (SHELL, (0, 1)),
        (SHELL | dict(PMI_RANK=0, PMI_SIZE=4), (0, 1)),
        (SHELL | dict(PMI_RANK=0, PMI_SIZE=4, MPI_LOCALNRANKS=4), (0, 4)),
        (SHELL | dict(WORLD_SIZE=4, LOCAL_RANK=2), (2, 4)),
        (SHELL | dict(SLURM_PROCID=3), (3, 4)),
        (SHELL | dict(SLURM_TASK_PID=os.getpid()), (0, 4)),
    ],
)
def test_each_launcher_gives_the_rank(small_voc, monkeypatch, environment, share):
    expected = digest(small_loader(small_voc, rank=share[0], world_size=share[1]))
    early = small_loader(small_voc)
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    for loader in (early, small_loader(small_voc)):
        assert (loader.rank, loader.world_size) == share and digest(loader) == expected
        assert loader.threads <= max(os.cpu_count() // share[1], 1)


def test_a_script_that_srun_starts_from_a_shell_is_a_task(small_voc, monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as script:
        for name, value in (SHELL | dict(SLURM_TASK_PID=script.pid)).items():
            monkeypatch.setenv(name, str(value))
        assert small_loader(small_voc).world_size == 4


def test_a_rank_with_no_world_size_is_refused(small_voc, monkeypatch):
    monkeypatch.setenv("PMIX_RANK", "1")
    with pytest.raises(ValueError, match="PMIX_RANK"):
        small_loader(small_voc)


def test_a_world_size_by_hand_takes_the_rank_from_the_environment(small_voc, monkeypatch):
    with pytest.raises(ValueError, match="pass `rank=`"):
        small_loader(small_voc, world_size=2)
    monkeypatch.setenv("RANK", "1")
    assert small_loader(small_voc, world_size=2).rank == 1


def test_torch_distributed_may_start_after_the_loader(small_voc, monkeypatch):
    for name, value in dict(LOCAL_RANK=1, WORLD_SIZE=4, NODE_RANK=1).items():
        monkeypatch.setenv(name, str(value))
    loader = small_loader(small_voc)
    with pytest.raises(ValueError, match="pass `rank=`"):
        next(iter(loader))
    answers = dict(is_available=True, is_initialized=True, get_rank=3, get_world_size=4)
    fake = SimpleNamespace(**{name: lambda own=own: own for name, own in answers.items()})
    monkeypatch.setitem(sys.modules, "torch.distributed", fake)
    assert digest(loader) == digest(small_loader(small_voc, rank=3, world_size=4))


def warnings_of_an_epoch(loader):
    records = []
    logging.getLogger("detprep").addFilter(records.append)
    list(loader)
    return [record.getMessage() for record in records]


def test_an_unknown_rank_is_said(small_voc, monkeypatch, caplog):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        [warning] = pool.apply(warnings_of_an_epoch, (small_loader(small_voc),))
        assert "takes the whole epoch" in warning
        assert not pool.apply(warnings_of_an_epoch, (small_loader(small_voc, world_size=1),))
    for name, value in dict(SLURM_JOB_ID=7, SLURM_PROCID=0, SLURM_NTASKS=4).items():
        monkeypatch.setenv(name, str(value))
    assert len(list(small_loader(small_voc))) == 11 and "`srun` did not start" in caplog.text


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("at", [1, 3])
def test_a_peek_leaves_the_state_and_the_epochs_alone(small_voc, is_held, at):
    plain, peeked, held = small_loader(small_voc), small_loader(small_voc), []
    for _ in range(2):
        for step, (own, other) in enumerate(zip(plain, peeked, strict=True)):
            assert digest([own]) == digest([other])
            if step == at:
                held.append(iter(peeked))
                next(held[-1])
                held *= is_held
            assert peeked.state_dict() == plain.state_dict()
        iter(peeked)


@pytest.mark.parametrize(("at", "inner_batches"), [(0, 2), (0, None), (1, 2), (3, 2), (3, None)])
def test_an_inner_loop_never_gives_its_state(small_voc, at, inner_batches):
    plain, nested = small_loader(small_voc), small_loader(small_voc)
    for _ in range(2):
        for step, (own, other) in enumerate(zip(plain, nested, strict=True)):
            assert digest([own]) == digest([other])
            assert nested.state_dict() == plain.state_dict()
            if step == at:
                list(itertools.islice(nested, inner_batches))
                with pytest.raises(ValueError, match="two iterators"):
                    nested.state_dict()


def test_a_held_peek_does_not_hold_the_epochs_back(small_voc):
    loader = small_loader(small_voc)
    next(peek := iter(loader))
    list(loader)
    next(iter(loader))
    assert loader.epoch == 3 and peek


def test_a_loop_after_a_held_peek_has_the_state(small_voc):
    loader, resumed = small_loader(small_voc), small_loader(small_voc)
    peek = iter(loader)
    next(peek)
    for taken in (1, 3):
        epoch = iter(loader)
        list(itertools.islice(epoch, taken))
        resumed.load_state_dict(loader.state_dict())
        assert digest(resumed) == digest(epoch)


def test_changing_the_folder_does_no_harm(small_voc, tmp_path, monkeypatch):
    monkeypatch.chdir(small_voc.parent)
    dataset = detprep.Dataset(f"{small_voc.name}+{small_voc.name}")
    monkeypatch.chdir(tmp_path)
    assert len(list(detprep.Loader(dataset, "ssd-train", 22))) == 1 and dataset[0].polygons == [
        None
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_pillow_image_is_prepared_as_its_file(tmp_path, orientation, suffix):
    exif, file = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[274] = orientation
    Image.fromarray(noise(33, 20)).save(file, exif=exif, lossless=True)
    ours, theirs = (detprep.prepare(image, **AS_IT_IS).data for image in (file, Image.open(file)))
    assert np.array_equal(ours, theirs)


def test_so_is_one_of_16_bits(tmp_path):
    Image.fromarray(np.uint16(noise(9, 7)[..., 0]) * 251).save(file := tmp_path / "a.png")
    ours, theirs = (detprep.prepare(image, **AS_IT_IS).data for image in (file, Image.open(file)))
    assert np.array_equal(ours, theirs) and ours.std() > 50


def test_exif_after_a_pngs_pixels_and_as_a_long(tmp_path):
    exif = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x04\0\0\0\x01\0\0\0\x06\0\0\0\0"
    chunk = (
        len(exif).to_bytes(4, "big")
        + b"eXIf"
        + exif
        + zlib.crc32(b"eXIf" + exif).to_bytes(4, "big")
    )
    plain = png(noise(9, 7))
    (tmp_path / "a.png").write_bytes(plain[:-12] + chunk + plain[-12:])
    Image.fromarray(noise(9, 7)).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + exif)
    for file in tmp_path.iterdir():
        ours, theirs = (
            detprep.prepare(image, **AS_IT_IS).data for image in (file, Image.open(file))
        )
        assert ours.shape == (1, 9, 7, 3) and np.array_equal(ours, theirs)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixel(tmp_path, caplog, progressive):
    file = write_voc(tmp_path, [((64, 48), [(2, 2, 20, 20)])]) / "JPEGImages/000.jpg"
    Image.fromarray(noise(64, 48)).save(file, progressive=progressive)
    whole, expected = file.read_bytes(), detprep.prepare(file).data
    file.write_bytes(whole[:-2])
    loader = detprep.Loader(detprep.Dataset(tmp_path), train=False)
    assert np.array_equal(next(iter(loader)).data, expected)
    assert "lacks its end marker" in loader.summary().mended[0] and "end marker" in caplog.text
    for length in (len(whole) - 12, whole.rindex(b"\xff\xda")):
        file.write_bytes(whole[:length])
        with pytest.raises(detprep.DataError, match=r"000\.jpg"):
            detprep.prepare(file)


def test_check_suspects_a_damaged_jpeg_and_no_sound_one(tmp_path, reference):
    for name in ("tiny-coco", "raccoon", "roboflow-yolo-cones", "voc-seg-refinenet"):
        assert "may be damaged" not in cli("check", reference / "data" / name)
    file = write_voc(tmp_path, [((64, 48), [(2, 2, 20, 20)])]) / "JPEGImages/000.jpg"
    whole = file.read_bytes()
    file.write_bytes(whole[:-2] + bytes(range(1, 200)) + whole[-2:])
    assert "may be damaged" in cli("check", tmp_path)


@pytest.mark.parametrize("side", [416, 832, 333])
def test_resized_masks_are_pillows(tmp_path, side):
    classes = noise(640, 640)[..., 0] % 5
    for folder in ("JPEGImages", "SegmentationClass"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_bytes(png(classes))
    changes = dict(resize="exact", size=[side, side], grid="sizes")
    [batch] = detprep.Loader(detprep.Dataset(tmp_path), "fcn-voc", train=False, **changes)
    assert np.array_equal(
        batch.labels[0, 0], Image.fromarray(classes).resize([side] * 2, Image.NEAREST)
    )


def test_a_frame_takes_the_recipes_size():
    frame = noise(40, 30).tobytes()
    assert detprep.prepare_frame(frame, "rgb888", (40, 30), "yolo", size=[64, 32]).data.shape[
        2:
    ] == (32, 64)
    assert detprep.prepare_frame(frame, "rgb888", size=(40, 30), resize="none").data.shape[2:] == (
        30,
        40,
    )


def test_every_level_keeps_its_own_code():
    ramp = np.arange(256, dtype=np.uint8).reshape(1, 256)
    codes = detprep.prepare(ramp, resize="none", mean=127.5, element="i8").data[0, 0, 0]
    assert codes.tolist() == [*range(-128, 0), *range(1, 128), 127]
    with pytest.raises(ValueError, match="quant_scale"):
        detprep.Recipe("yolo", element="u8")


def test_detr_boxes_are_fractions_of_the_content(small_voc):
    dataset = detprep.Dataset(small_voc)
    [batch] = detprep.Loader(dataset, "detr", 11, train=False, short_side=64)
    for image, record in enumerate(dataset):
        rows, (low, high) = (
            batch.gt_boxes[image, : len(record.boxes), :4],
            np.split(record.boxes, 2, 1),
        )
        assert np.allclose(rows, np.c_[(low + high) / 2, high - low] / (record.size * 2), atol=1e-5)
        assert np.allclose(batch.to_source(rows, image), record.boxes, atol=1e-3)


def test_a_closed_pipe_is_not_bad_data(small_voc):
    reader, writer = os.pipe()
    os.close(reader)
    for args in (["check", small_voc], ["recipe", "yolo"], ["--help"]):
        result = subprocess.run([*COMMAND, *args], stdout=writer, stderr=subprocess.PIPE)
        assert (result.returncode, result.stderr) == (0, b"")
    os.close(writer)


def test_a_failed_commit_loses_neither_run(small_voc, tmp_path):
    arguments = ["batches", small_voc, "--set", "short_side=32", "--out", tmp_path]
    cli(*arguments, "--limit", 2)
    earlier = {file: file.read_bytes() for file in tmp_path.iterdir()}
    (tmp_path / "batch-000003.safetensors").mkdir()
    assert "this run's files are in" in cli(*arguments, "--seed", 1, status=1)
    assert all(file.read_bytes() == content for file, content in earlier.items())
    assert len(list(tmp_path.glob("detprep-unsaved-*/batch-*"))) == 6
