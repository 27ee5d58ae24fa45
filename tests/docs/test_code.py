"""The Python and the settings in the manual work as they stand."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, blocks
from tests.support.processes import crumbs, python
from tests.support.stores import event, stored, write

ARCHITECTURE = ROOT / "docs/architecture.md"


@pytest.mark.parametrize("source", blocks("python", pages=[page for page in PAGES if page != ARCHITECTURE]))
def test_python(source, store):
    write(store, "b", event("span", "job", status="error"), event("exception", "KeyError", parent="s1"))
    assert python(source).stderr == ""


@pytest.mark.parametrize("settings", blocks("toml"))
def test_settings(settings, store):
    Path("crumbs.toml").write_text(settings, encoding="utf-8")
    write(store, "b", event("log", "x"))
    assert "crumbs.toml:" not in crumbs("doctor").stdout


def test_the_example_detector_integration_and_importer_work(tmp_path, store, monkeypatch):
    packages = ("crumbs_mcp", "recorder/crumbs_ingest", "recorder/crumbs_recorder")
    for package in packages:
        shutil.copytree(ROOT / package, tmp_path / package)
    for block in blocks("python", pages=[ARCHITECTURE]):
        [source] = block.values
        with (tmp_path / source.splitlines()[0].removeprefix("# ")).open("a", encoding="utf-8") as file:
            file.write(source)
    [row] = re.findall(r"`(\w+ = Rank\(.*?\))`", ARCHITECTURE.read_text(encoding="utf-8"))
    with (tmp_path / "crumbs_mcp/_findings/rules.py").open("a", encoding="utf-8") as table:
        table.write(f"\n    {row}\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{tmp_path / 'recorder'}")

    write(store, "b", event("http.client", "GET /v1", {"response_headers": {"deprecation": "@1772446504"}}))
    assert "is deprecated" in crumbs("summary", "b").stdout

    source = "import webbrowser; webbrowser.get('true %s')"
    subprocess.run([sys.executable, "-m", "crumbs_mcp", "run", "--", sys.executable, "-c", source], check=True)
    assert "choose a browser" in [span["name"] for span in stored(store, "span")]

    Path("report").write_text("TAP version 14\nok 1 adds\nnot ok 2 rounds\n", encoding="utf-8")
    crumbs("import", "report")
    assert [test["status"] for test in stored(store, "test")] == ["ok", "error"]
