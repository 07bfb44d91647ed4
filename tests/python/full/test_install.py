"""Each way to install, from the last commit, used outside the checkout."""

import os
import subprocess
import sys

import pytest

from support import ROOT

# Sharing a target folder compiles the dependencies once.
ENVIRONMENT = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target/install")}


def run(*command, cwd):
    return subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


def test_cargo_run(clone):
    assert "48 samples" in run("cargo", "run", "--release", "--", "batches", cwd=clone)


def test_cargo_install(tmp_path):
    run(
        "cargo",
        "install",
        "--locked",
        "--git",
        ROOT.as_uri(),
        "--root",
        ".",
        "detprep",
        cwd=tmp_path,
    )
    assert "48 samples" in run("bin/detprep", "batches", "--preset", "tf-faster-rcnn", cwd=tmp_path)


def test_packaged_crates_build_alone(clone):
    names = ("detprep-core", "detprep-engine", "detprep-heads", "detprep-capi", "detprep")
    packages = [f"--package={name}" for name in names]
    # In the shared folder, Cargo would take an earlier run's crates of this version for these.
    run("cargo", "package", "--locked", "--target-dir=target", *packages, cwd=clone)
    assert len(list((clone / "target/package").glob("*.crate"))) == len(packages)


def test_pip_install(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    installed = run("venv/bin/pip", "freeze", cwd=tmp_path)
    assert [line.split()[0].split("==")[0] for line in installed.splitlines()] == [
        "detprep",
        "numpy",
    ]
    run("venv/bin/detprep", "generate", "shapes", cwd=tmp_path)
    program = "import detprep; print(len(list(detprep.Loader(detprep.Dataset('shapes')))))"
    assert run("venv/bin/python", "-c", program, cwd=tmp_path) == "12\n"
    [package] = tmp_path.glob("venv/lib/*/site-packages/detprep")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
