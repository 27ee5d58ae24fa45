import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import crumbs_recorder
from crumbs_core.model.calls import parse_trace
from tests.support.pythons import NEWEST, installed_pythons, need_python

LENT = {"PYTHONPATH": str(Path(crumbs_recorder.__file__).with_name("_site")), "CRUMBS_PYTHON": sys.executable}


@pytest.fixture(params=[(3, 11), (3, 12), (3, 13), NEWEST], ids="{0[0]}.{0[1]}".format)
def each_python(request):
    """Only the newest and our own are sure to be there."""
    if request.param != NEWEST and request.param not in installed_pythons():
        pytest.skip("this Python is not installed")
    return str(need_python(request.param))


@pytest.fixture
def write():
    def write_file(path, source):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(textwrap.dedent(source), encoding="utf-8")

    return write_file


@pytest.fixture
def run():
    """Runs Python with the recorder lent to it, or else plain, and returns all that it printed."""

    def run_python(*arguments, python=sys.executable, plain=False, status=0, input=None, **variables):
        result = subprocess.run(
            [python, *arguments],
            env=os.environ | ({} if plain else LENT) | variables,
            input=input,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == status, result.stdout
        assert "crumbs: internal error" not in result.stdout, result.stdout
        return result.stdout

    return run_python


class Traced:
    """An operation's event, and its trace if it kept one."""

    def __init__(self, event, trace):
        self.event, self.trace = event, trace
        self.functions = {name for names in event["data"].get("code", {}).values() for name in names}

    def calls(self, name):
        return [call for call in self.trace.calls if self.trace.functions[call.function].function == name]


@pytest.fixture
def traced(store):
    """By name, the last of each operation in the store."""

    def read():

        events = [
            json.loads(line) for path in store.path.glob("bundles/*/*.jsonl") for line in path.read_bytes().splitlines()
        ]
        found = {}
        for event in sorted((event for event in events if "duration_ms" in event), key=lambda event: event["ts"]):
            digest = event.get("attachment", {}).get("sha256")
            content = digest and next(store.path.glob(f"attachments/*/*/{digest}.json")).read_bytes()
            found[event["name"]] = Traced(event, content and parse_trace(content))
        return found

    return read


@pytest.fixture
def newest_python():
    return str(need_python(NEWEST))
