"""The manual's pages, and the examples in them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(*languages, pages=PAGES):
    """The fenced blocks of some languages, as parameters of a test."""
    return [
        pytest.param(found[2], id=f"{page.relative_to(ROOT)}-{number}")
        for page in pages
        for number, found in enumerate(re.finditer(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S), 1)
        if found[1] in languages
    ]
