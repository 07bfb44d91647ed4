"""The docs' programs that need a framework."""

import pytest

from support import run_examples


@pytest.mark.parametrize("page", ["docs/records.md", "docs/frameworks.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    run_examples(page, "py")
