"""The docs' commands and programs, run as a reader would run them."""

import re

import pytest

from support import ROOT, run_examples

PAGES = ["guide", "recipes", "loading", "records", "augmentation", "frameworks"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_examples_run(page):
    run_examples(page, "sh|python")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\((?!https:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
