import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import crumbs_recorder
from tests.support.pythons import NEWEST, need_python


@pytest.fixture
def lent():
    """The variables by which `crumbs run` lends the recorder. Setting them directly saves a second for each run."""
    return {"PYTHONPATH": str(Path(crumbs_recorder.__file__).with_name("_site")), "CRUMBS_PYTHON": sys.executable}


@pytest.fixture
def both_ways(lent, monkeypatch):
    """Runs `app.py` without and with the recorder, checks that it did the same, and returns the recorded run."""

    def run(source, *options, python=sys.executable, status=0):
        Path("app.py").write_text(textwrap.dedent(source), encoding="utf-8")
        command = [python, *(options or ["app.py"])]
        plain = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert plain.returncode == status, plain.stdout + plain.stderr
        with monkeypatch.context() as patched:
            for name, value in lent.items():
                patched.setenv(name, value)
            recorded = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (recorded.stderr, recorded.stdout, recorded.returncode) == (plain.stderr, plain.stdout, status)
        return recorded

    return run


@pytest.fixture
def newest_python():
    return need_python(NEWEST)
