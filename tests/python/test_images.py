"""Every kind of image file gives the pixels of `cv2.imread`, or an error that names it."""

import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image

import detprep
from support import LEVELS, cli

# The fcn-voc preset only subtracts these, so adding them gives the decoded pixels back.
MEANS = np.array([104.00699, 116.66877, 122.67892])
ORIENTATION = 0x0112
END_OF_IMAGE = b"\xff\xd9"


def decoded(path):
    data = detprep.prepare(path, "fcn-voc").data
    return np.rint(data[0].transpose(1, 2, 0) + MEANS)


def assert_as_opencv(path, tolerance=0):
    expected, actual = cv2.imread(str(path)), decoded(path)
    assert actual.shape == expected.shape, path
    assert np.abs(actual - expected).max() <= tolerance, path


def assert_refused(path, cause):
    with pytest.raises(detprep.DataError, match=f"{re.escape(path.name)}.*{cause}"):
        decoded(path)


def photo(channels=3, dtype=np.uint8):
    """Smooth colours with some grain, at a size that fills no block."""
    random = np.random.default_rng(channels)
    smooth = cv2.resize(random.random((5, 7, channels)), (83, 61)).reshape(61, 83, channels)
    grainy = 0.9 * smooth + 0.1 * random.random(smooth.shape)
    return (grainy * np.iinfo(dtype).max).astype(dtype)


def by_pillow(mode, kind, **options):
    image = Image.fromarray(photo(4))
    file = io.BytesIO()
    (image if "A" in mode else image.convert("RGB")).convert(mode).save(file, kind, **options)
    return file.getvalue()


def by_opencv(extension, pixels, *options):
    return cv2.imencode(extension, pixels, list(options))[1].tobytes()


def sampled(name):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}")
    return by_opencv(".jpg", photo(), cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor)


def without_huffman_tables(jpeg):
    return jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]


def with_stray_bytes(jpeg, marker):
    before, _, after = jpeg.rpartition(marker)
    return before + b"\x00\x01stray\x00" + marker + after


def as_ycck(cmyk):
    transform = cmyk.index(b"Adobe") + 11
    return cmyk[:transform] + b"\x02" + cmyk[transform + 1 :]


def with_frame(jpeg, marker, bits):
    start = jpeg.index(b"\xff\xc0")
    return jpeg[: start + 1] + bytes([marker, 0, jpeg[start + 3], bits]) + jpeg[start + 5 :]


def pages(*later):
    return by_pillow("RGB", "TIFF", save_all=True, append_images=later)


def with_values(pixels, values):
    """`pixels` with these values from the start of the eleventh row on."""
    changed = pixels.copy()
    changed[10:].flat[: len(values)] = values
    return changed


THERMAL = 7700 + (photo(1, np.uint16)[..., 0] >> 9)
JPEG = by_pillow("RGB", "JPEG")
PROGRESSIVE = by_pillow("RGB", "JPEG", progressive=True)
CMYK = by_pillow("CMYK", "JPEG")
SOUND = {
    "plain.jpg": JPEG,
    "gray.jpg": by_pillow("L", "JPEG"),
    "progressive.jpg": PROGRESSIVE,
    "rgb.jpg": by_pillow("RGB", "JPEG", keep_rgb=True),
    "restarts.jpg": by_opencv(".jpg", photo(), cv2.IMWRITE_JPEG_RST_INTERVAL, 2),
    **{f"{name}.jpg": sampled(name) for name in ["411", "420", "422", "440", "444"]},
    "mjpeg.jpg": without_huffman_tables(JPEG),
    "stray-in-header.jpg": with_stray_bytes(JPEG, b"\xff\xdb"),
    "stray-before-scan.jpg": with_stray_bytes(JPEG, b"\xff\xda"),
    "stray-between-scans.jpg": with_stray_bytes(PROGRESSIVE, b"\xff\xda"),
    "stray-before-end.jpg": with_stray_bytes(JPEG, END_OF_IMAGE),
    "trailer.jpg": JPEG + b"a motion photo's video" + JPEG[:300],
    "long-header.jpg": by_pillow("RGB", "JPEG", icc_profile=bytes(200_000)),
    **{f"{mode}.png": by_pillow(mode, "PNG") for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]},
    "transparent-palette.png": by_pillow("P", "PNG", transparency=3),
    **{f"16-bit-{n}.png": by_opencv(".png", photo(n, np.uint16)) for n in [1, 3, 4]},
    **{f"{mode}.bmp": by_pillow(mode, "BMP") for mode in ["1", "L", "P", "RGB", "RGBA"]},
    **{f"lossy-{mode}.webp": by_pillow(mode, "WEBP") for mode in ["RGB", "RGBA"]},
    **{f"exact-{mode}.webp": by_pillow(mode, "WEBP", lossless=True) for mode in ["RGB", "RGBA"]},
    **{f"{mode}.tif": by_pillow(mode, "TIFF") for mode in ["1", "L", "RGB"]},
    "16-bit.tif": by_opencv(".tif", photo(1, np.uint16)),
    "big.tif": by_pillow("RGB", "TIFF", big_tiff=True),
    "thumbnail.tif": pages(Image.new("RGB", (20, 15))),
    "widened.png": by_opencv(".png", photo() // 32 * np.uint16(257) + 30 * 257),
    "small-object.png": by_opencv(".png", with_values(THERMAL, [50_000] * 3)),
    "no-red.png": by_opencv(
        ".png", cv2.resize(photo(3, np.uint16), (640, 480)) >> np.uint16([0, 0, 8])
    ),
    "png-named.jpg": by_pillow("RGB", "PNG"),
}
BAD = {
    "empty.jpg": (b"", "empty"),
    "page.jpg": (b"<html>404</html>", "not a JPEG"),
    "drawing.gif": (by_pillow("RGB", "GIF"), "not a JPEG"),
    "floats.tif": (by_pillow("F", "TIFF"), "not support"),
    "stack.tif": (pages(*[Image.fromarray(photo())] * 9), "several pages or bands"),
    "infrared.tif": (by_pillow("RGBX", "TIFF"), "4 bands"),
    "ycbcr.tif": (by_pillow("YCbCr", "TIFF"), "YCbCr"),
    "gray-alpha.tif": (by_pillow("LA", "TIFF"), "gray and alpha"),
    "palette.tif": (by_pillow("P", "TIFF"), "palette"),
    "signed.tif": (by_opencv(".tif", photo(1, np.int16)), "signed"),
    "thermal.png": (by_opencv(".png", THERMAL), "levels"),
    "thermal.tif": (by_opencv(".tif", THERMAL), "levels"),
    "12-bit.png": (by_opencv(".png", photo(3, np.uint16) >> 4), "levels"),
    "bytes-in-16-bits.png": (by_opencv(".png", np.uint16(photo())), "levels"),
    "hot-pixels.png": (
        by_opencv(".png", with_values(THERMAL, [0, 7750, 7750, 16383, 7750, 7750, 65535])),
        "levels",
    ),
    "no-data.png": (by_opencv(".png", with_values(THERMAL, [0] * 3000)), "levels"),
    "telemetry.png": (
        by_opencv(".png", np.vstack([photo(1, np.uint16)[:2, :, 0], THERMAL])),
        "levels",
    ),
    "only-alpha.png": (by_opencv(".png", photo(4) * np.uint8([0, 0, 0, 1])), "alpha"),
    "arithmetic.jpg": (with_frame(JPEG, 0xC9, 8), "arithmetic"),
    "deep.jpg": (with_frame(JPEG, 0xC1, 12), "12-bit"),
    "cut-and-closed.jpg": (JPEG[:-400] + END_OF_IMAGE, "truncated|damaged"),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_file_equals_opencv(name, tmp_path):
    (tmp_path / name).write_bytes(SOUND[name])
    assert_as_opencv(tmp_path / name)


@pytest.mark.parametrize("content", [CMYK, as_ycck(CMYK)], ids=["cmyk", "ycck"])
def test_four_inks_are_within_two_levels(content, tmp_path):
    (tmp_path / "print.jpg").write_bytes(content)
    assert_as_opencv(tmp_path / "print.jpg", tolerance=2)


@pytest.mark.parametrize("tag", range(10))
@pytest.mark.parametrize(
    "mode, kind", [("RGB", "JPEG"), ("L", "JPEG"), ("RGB", "PNG"), ("RGB", "WEBP")]
)
def test_orientation_equals_opencv(mode, kind, tag, tmp_path):
    exif = Image.Exif()
    exif[ORIENTATION] = tag
    (tmp_path / "turned").write_bytes(by_pillow(mode, kind, exif=exif))
    assert_as_opencv(tmp_path / "turned")


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named(name, tmp_path):
    content, cause = BAD[name]
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, f"({cause})")


@pytest.mark.parametrize(
    "name", ["plain.jpg", "progressive.jpg", "restarts.jpg", "RGB.png", "RGB.bmp", "lossy-RGB.webp"]
)
def test_a_file_that_is_cut_anywhere_is_refused(name, tmp_path):
    for length in range(20, len(SOUND[name]) - 20, len(SOUND[name]) // 60):
        (tmp_path / name).write_bytes(SOUND[name][:length])
        assert_refused(tmp_path / name, "")


def test_a_progressive_file_that_lacks_its_last_scan_is_refused(tmp_path):
    (tmp_path / "blurred.jpg").write_bytes(PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")])
    assert_refused(tmp_path / "blurred.jpg", "truncated")


@pytest.mark.parametrize("folder", ["odd-images", "exif-orientation", "raccoon", "tiny-coco"])
def test_real_files_equal_opencv(reference, folder):
    root = reference / "data" / folder
    paths = [path for path in root.rglob("*") if path.suffix in [".jpg", ".jpeg", ".png"]]
    assert len(paths) >= 12
    for path in paths:
        if cause := {"monkey12": "12-bit", "testimgari": "arithmetic"}.get(path.stem):
            assert_refused(path, cause)
        else:
            assert_as_opencv(path, tolerance=2 if re.search("cmyk|ycck", path.name) else 0)


def labelled(folder, *images):
    for index, pixels in enumerate(images):
        cv2.imwrite(str(folder / f"{index}.png"), pixels)
        (folder / f"{index}.txt").write_text("0 0.5 0.5 0.2 0.2")
    return folder


def test_levels_equal_opencvs_scaling_through_every_interface(tmp_path):
    dataset = detprep.Dataset(labelled(tmp_path, THERMAL))
    keys = LEVELS | dict(resize="none", levels=[7720, 7805])
    expected = cv2.convertScaleAbs(THERMAL.clip(7720, 7805) - 7720, alpha=255 / 85)
    images = [tmp_path / "0.png", THERMAL, THERMAL.astype(">u2"), Image.open(tmp_path / "0.png")]
    for batch in [*detprep.Loader(dataset, train=False, **keys), detprep.prepare(images, **keys)]:
        assert (batch.data == expected[..., None]).all()
    cli("check", tmp_path, "--set", "levels=[7720,7805]")
    assert np.asarray(Image.open(io.BytesIO(dataset[0].show().png)))[40:400, 40:600].std() > 30


def test_a_blank_picture_stops_before_training(tmp_path):
    dataset = detprep.Dataset(labelled(tmp_path, *[photo(1, np.uint16)] * 30, THERMAL))
    with pytest.raises(detprep.DataError, match=r"30\.png.*levels"):
        detprep.Loader(dataset)
    cli("check", tmp_path, status=1)
    loader = detprep.Loader(detprep.Dataset(tmp_path, skip_bad=True), short_side=32, flip="none")
    assert sum(len(batch.data) for batch in loader) == 30
    images = [THERMAL, np.float32(THERMAL), photo(4) * np.uint8([0, 0, 0, 1])]
    for image in (*images[::2], *map(Image.fromarray, images)):
        with pytest.raises(ValueError, match=r"levels|floats|alpha"):
            detprep.prepare(image)


@pytest.mark.parametrize("levels", [None, [0, 4095], [0, 65535]])
def test_so_do_levels_that_suit_no_picture(tmp_path, levels):
    with pytest.raises(detprep.DataError, match="levels"):
        detprep.Loader(detprep.Dataset(labelled(tmp_path, THERMAL), skip_bad=True), levels=levels)


def test_the_levels_that_an_error_advises_suit_every_image(tmp_path):
    dataset = detprep.Dataset(labelled(tmp_path, THERMAL, THERMAL + 300, THERMAL + 600))
    with pytest.raises(detprep.DataError, match=r"2\.png.*all outside"):
        detprep.Loader(dataset, levels=[7700, 8200])
    with pytest.raises(detprep.DataError) as error:
        detprep.Loader(dataset)
    [levels] = re.findall(r"levels=\[(\d+),(\d+)\]", str(error.value))
    [batch] = detprep.Loader(dataset, train=False, levels=map(int, levels), **LEVELS)
    assert (batch.data.std((1, 2, 3)) > 5).all()
