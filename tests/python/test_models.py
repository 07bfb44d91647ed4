"""`detprep model` and `detprep recipe --model`, as a user calls them."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import detprep
from support import COMMAND, ROOT, cli

ZERO_TO_ONE = ["--set", "mean=0", "--set", "deviation=255"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for job in "declared", "refused", "shaped":
        command = [sys.executable, "-m", "models", job, folder]
        subprocess.run(command, cwd=ROOT / "host/xtask", check=True)
    return {case.name: case / "model.tflite" for case in folder.iterdir()}


def recipe(*args):
    return dict(re.findall(r"^(\w+) = (.*)", cli("recipe", *args), re.M))


def scaling(*args):
    keys = recipe(*args)
    return float(keys["mean"]), float(keys["deviation"])


def notes(*args):
    command = [*COMMAND, "recipe", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def advice(message):
    """Each set of options with real values that an error gives."""
    options = re.findall(r"`(--set [^`]*)`", message)
    return [shlex.split(words) for words in options if "=M" not in words]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("float", "it is a float model"),
        ("dynamic_range", "it is a float model"),
        ("int16", "is int16, not int8"),
        ("batch_2", "a batch of 2"),
        ("batch_matmul", "cannot run BATCH_MATMUL"),
        ("custom", 'custom operator "TFLite_Detection_PostProcess"'),
        ("two_inputs", "it has 2 inputs"),
        ("open_size", "no fixed size"),
        ("open_width", "no fixed size"),
    ],
)
def test_what_the_engine_cannot_run_is_refused_by_name(models, name, cause):
    message = cli("model", models[name], status=1)
    assert str(models[name]) in message and cause in message


def test_a_file_that_is_no_model_is_named(models, tmp_path):
    whole = models["blazeface_128"].read_bytes()
    for content, cause in (b"", "not a .tflite"), (whole[:1000], "damaged or cut short"):
        (tmp_path / "bad.tflite").write_bytes(content)
        for command in ["model"], ["recipe", "--model"]:
            assert re.search(
                f"bad.tflite: .*{cause}", cli(*command, tmp_path / "bad.tflite", status=1)
            )


def test_names_stay_text(models):
    summary = cli("model", models["awkward_names"])
    assert "quoted" in summary and len(summary.splitlines()) == 6
    assert all(line.isprintable() for line in summary.split("\n"))
    code = cli("model", models["awkward_names"], "--rust")
    assert "quoted" not in code and code.count('"') == 2


def test_the_summary_has_the_published_multiply_adds(models):
    assert "(30.8 M)" in cli("model", models["blazeface_128"])


@pytest.mark.parametrize("name", ["anchor_yolo_192", "float"])
@pytest.mark.parametrize("base", [ZERO_TO_ONE, ["yolo"]])
def test_a_recipe_makes_the_input_that_litert_takes(models, tmp_path, name, base):
    (tmp_path / "recipe.toml").write_text(cli("recipe", *base, "--model", models[name]))
    white = np.full((50, 50, 3), 255, np.uint8)
    data = detprep.prepare(white, tmp_path / "recipe.toml").data
    [wanted] = Interpreter(str(models[name])).get_input_details()
    assert (data.shape, data.dtype) == (tuple(wanted["shape"]), wanted["dtype"])
    scale, zero_point = wanted["quantization"]
    np.testing.assert_allclose((data.astype(float) - zero_point) * (scale or 1), 1, rtol=1e-6)


def test_a_float_input_has_the_range_of_its_first_quantize(models, tmp_path):
    model = models["blazeface_128"]
    (tmp_path / "recipe.toml").write_text(cli("recipe", "--model", model))
    for level, value in (0, -1), (255, 1):
        data = detprep.prepare(np.full((9, 9, 3), level, np.uint8), tmp_path / "recipe.toml").data
        assert data.dtype == np.float32
        np.testing.assert_allclose(data, value, atol=1 / 127)
    assert "0.00 to 255.00" in cli("recipe", "yunet", "--model", model, status=1)


def test_a_training_recipe_is_completed_and_keeps_the_rest(models, tmp_path):
    trained = tmp_path / "trained.toml"
    trained.write_text(cli("recipe", "yolo-train", "--set", "size=[192, 192]"))
    before, after = recipe(trained), recipe(trained, "--model", models["anchor_yolo_192"])
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    changed.pop("pad_to", None)
    assert changed == {
        "element": '"u8"',
        "layout": '"nhwc"',
        "quant_scale": "0.003921569",
        "zero_point": "0",
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (["size=[160, 160]"], "size = [160, 160]"),
        (["pad_to=[224, 224]"], "pad_to = [224, 224]"),
        (["channels=gray"], 'channels = "gray"'),
        (["deviation=1"], "values from 0.00 to 255.00, and the model's input holds 0.00 to 1.00"),
        (["element=u8", "layout=nchw", "quant_scale=0.003922"], 'layout = "nchw"'),
        (["element=i8", "layout=nhwc", "quant_scale=0.003922"], 'element = "i8"'),
        (["element=u8", "layout=nhwc", "quant_scale=0.005"], "quant_scale = 0.005"),
        (["element=u8", "layout=nhwc", "quant_scale=0.003922", "zero_point=3"], "zero_point = 3"),
    ],
)
def test_a_contradiction_is_refused_from_a_change_or_a_file(models, tmp_path, changes, cause):
    model = models["anchor_yolo_192"]
    sets = [word for change in ["size=[192, 192]", *changes] for word in ("--set", change)]
    (tmp_path / "recipe.toml").write_text(cli("recipe", "yolo", *sets))
    for base in ["yolo", *sets], [tmp_path / "recipe.toml"]:
        message = cli("recipe", *base, "--model", model, status=1)
        assert str(model) in message and cause in message


def test_a_recipe_with_no_one_size_is_refused(models):
    assert "short-side" in cli("recipe", "detr", "--model", models["float"], status=1)


@pytest.mark.parametrize(
    ("name", "mean", "deviation"),
    [
        ("0_to_1", 0, 255),
        ("0_to_1_in_256ths", 0, 255),
        ("minus_1_to_1", 127.5, 127.5),
        ("0_to_255", 0, 1),
        ("minus_128_to_127", 128, 1),
    ],
)
def test_a_usual_range_has_a_default_which_is_told(models, name, mean, deviation):
    assert scaling("--model", models[name]) == (mean, deviation)
    assumed = f'resize = "exact", channels = "rgb", mean = {mean} and deviation = {deviation},'
    assert assumed in cli("recipe", "--model", models[name]).splitlines()[0]
    assert assumed in notes("--model", models[name], "--c")


@pytest.mark.parametrize("name", ["stock_yolo", "float_stock_yolo", "float", "0_to_17"])
def test_any_other_input_stops_with_options_that_work(models, name):
    message = cli("recipe", "--model", models[name], status=1)
    assert str(models[name]) in message and advice(message)[0] == ZERO_TO_ONE
    for options in advice(message):
        stated = tuple(float(word.split("=")[1]) for word in options[1::2])
        assert scaling("--model", models[name], *options) == stated
        assert "deviation" not in notes("--model", models[name], *options)


@pytest.mark.parametrize("name", ["stock_yolo", "float_stock_yolo"])
def test_the_stock_yolo_export_takes_its_true_recipe(models, tmp_path, name):
    trained = tmp_path / "trained.toml"
    trained.write_text(cli("recipe", "yolo", "--set", "size=[48, 32]"))
    for base in "yolo", trained:
        assert scaling(base, "--model", models[name]) == (0, 255)
        assert not notes(base, "--model", models[name])


def test_half_of_a_normalisation_is_not_completed_with_a_guess(models):
    for name, change in ("minus_1_to_1", "deviation=255"), ("stock_yolo", "deviation=255"):
        assert "set both" in cli("recipe", "--model", models[name], "--set", change, status=1)
    assert scaling("--model", models["0_to_1"], "--set", "deviation=255") == (0, 255)


def test_a_file_with_no_mean_is_told_which_it_has(models, tmp_path):
    (tmp_path / "short.toml").write_text('version = 1\nresize = "exact"\n')
    assert "default of [102.98" in notes(tmp_path / "short.toml", "--model", models["float"])


def test_each_channel_must_keep_16_integers(models):
    assert scaling("yolo", "--model", models["0_to_17"]) == (0, 255)
    for name in "0_to_18", "float_0_to_18":
        assert "15 integers" in cli("recipe", "yolo", "--model", models[name], status=1)
    one_faint = ["yolo", "--set", "deviation=[128, 128, 3000]", "--model", models["blazeface_128"]]
    assert "would be clipped" in cli("recipe", *one_faint, status=1)
    assert "11 integers" in cli("recipe", *one_faint, "--set", "mean=128", status=1)


def test_a_little_clipping_is_told(models):
    assert "0.00 to 0.95, so the values past" in notes("yolo", "--model", models["0_to_0.95"])
    assert "0.00 to 0.95" in cli("recipe", "--model", models["0_to_0.95"], status=1)


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ([], "element=i8"),
        (["yolo"], "zero_point=-128"),
        (["yolo"], "pad_to=[48, 32]"),
        (["yunet"], "deviation=255"),
    ],
)
def test_a_change_is_checked_against_the_model_and_not_the_base(models, base, change):
    keys = recipe(*base, "--model", models["0_to_1"], "--set", change)
    assert [keys[key] for key in ("size", "element", "deviation")] == ["[48, 32]", '"i8"', "255.0"]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("open_size", (1, 256, 320, 3)),
        ("open_size_stored", (1, 256, 320, 3)),
        ("open_size_stock_yolo", (1, 256, 320, 3)),
        ("open_size_nchw", (1, 3, 256, 320)),
        ("open_width", (1, 32, 320, 3)),
    ],
)
@pytest.mark.parametrize("base", [[], ["yolo"]])
def test_an_open_size_stops_until_one_is_given(models, tmp_path, name, shape, base):
    message = cli("recipe", *base, "--model", models[name], status=1)
    assert "no fixed size" in message
    options = [word for words in advice(message)[:2] for word in words]
    file = tmp_path / "recipe.toml"
    file.write_text(cli("recipe", *base, "--model", models[name], *options))
    assert detprep.prepare(np.zeros((9, 9, 3), np.uint8), file).data.shape == shape
    assert recipe(file, "--model", models[name]) == recipe(file)


def test_only_the_open_axes_are_free(models):
    assert recipe("--model", models["open_batch"])["size"] == "[48, 32]"
    assert "1x?x?x3" in cli("model", models["open_size_stored"])
    sized = ["--set", "size=[48, 40]"]
    assert "1x32x?x3" in cli("recipe", "--model", models["open_width"], *sized, status=1)
    assert "not an image" in cli("recipe", "--model", models["open_channels"], status=1)
    padded = recipe("yolo", "--model", models["open_size"], *sized, "--set", "pad_to=32")
    assert (padded["size"], padded["pad_to"]) == ("[48, 40]", "[64, 64]")


def test_real_models_get_a_usual_default_or_none(reference):
    def model(name):
        return ["--model", reference / f"data/models/{name}.tflite"]

    for name in "fomo_face_detection", "ssd_fpnlite_320", "yolo_fastest_320_person", "yolov8n_192":
        assert scaling(*model(name)) == (0, 255)
    assert scaling(*model("mlperf_resnet")) == (0, 1)
    # Its input is a spectrogram.
    assert "--set mean=" in cli("recipe", *model("mlperf_kws"), status=1)
