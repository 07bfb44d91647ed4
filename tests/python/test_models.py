"""`detprep model` and `detprep recipe --model`, as a user calls them."""

import re
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import detprep
from support import ROOT, cli


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for job in "refused", "shaped":
        command = [sys.executable, "-m", "models", job, folder]
        subprocess.run(command, cwd=ROOT / "host/xtask", check=True)
    return {case.name: case / "model.tflite" for case in folder.iterdir()}


def recipe(*args):
    return dict(re.findall(r"^(\w+) = (.*)", cli("recipe", *args), re.M))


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
@pytest.mark.parametrize("base", [[], ["yolo"]])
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
