"""The same program with and without the recorder. $TEST_PYTHONS lists further interpreters, as $PATH does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import crumbs_recorder
from tests.support.databases import images

PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(os.pathsep))]


@pytest.mark.parametrize("interpreter", PYTHONS)
def test_the_application_sees_no_difference(store, monkeypatch, interpreter):
    monkeypatch.setenv("CRUMBS_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(Path(crumbs_recorder.__file__).parents[1]))
    command = [interpreter, Path(__file__).with_name("sqlite_program.py")]
    bare, watched = (
        subprocess.run(command + more, capture_output=True, encoding="utf-8", timeout=120) for more in ([], ["record"])
    )
    assert (bare.returncode, bare.stderr, watched.stderr) == (0, "", "")
    assert watched.stdout.splitlines() == bare.stdout.splitlines()
    assert len(images(store)) > 100
