"""Crumbs never records itself, and never takes a URL for a folder."""

import subprocess
import sys

import pytest

from crumbs_mcp import CrumbsError, Library
from tests.support.processes import CRUMBS, crumbs, python
from tests.support.stores import stored

URL = "http://ann:pw99zq@127.0.0.1:1"


def test_a_program_that_asks_crumbs_records_only_its_own_queries(store):
    source = """
import sqlite3, subprocess, sys, crumbs_recorder
from crumbs_mcp import Library
with crumbs_recorder.bundle("bake", id="b"):
    sqlite3.connect(":memory:").execute("select 1").fetchall()
assert crumbs_recorder.flush(60)
subprocess.run([sys.executable, "-m", "crumbs_mcp", "list"], check=True)
assert "bake" in Library().search("bake").text + Library().summary("b").text
sqlite3.connect(":memory:").execute("select 2").fetchall()
"""
    crumbs("run", "--", sys.executable, "-c", source)
    assert [event["data"]["statement"] for event in stored(store, "db.query")] == ["select 1", "select 2"]


def test_a_url_for_a_store_gets_a_message_and_the_program_runs_on(project, monkeypatch):
    assert "is a URL (http://...)" in crumbs("list", "--dir", URL, status=2).stderr
    with pytest.raises(CrumbsError, match="is a URL"):
        Library(project.joinpath(URL).relative_to(project))
    monkeypatch.setenv("CRUMBS_DIR", URL)
    source = "import crumbs_recorder as crumbs; crumbs.init(); crumbs.log('state', 'x'); print('ran')"
    for result in (python(source), crumbs("run", "--", sys.executable, "app.py")):
        assert (result.stdout, result.stderr.count("\n")) == ("ran\n", 1)
        assert "CRUMBS_DIR is a URL" in result.stderr
        assert "pw99zq" not in result.stderr
    server = subprocess.run([f"{CRUMBS}-mcp"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (server.returncode, server.stderr[:26]) == (2, "Error: CRUMBS_DIR is a URL")
    assert [path.name for path in project.iterdir()] == ["app.py"]
