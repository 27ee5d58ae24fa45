import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from crumbs_mcp import Library
from tests.support.processes import crumbs


def record(tmp_path_factory, file, *arguments, status=0):
    folder = tmp_path_factory.mktemp("quiet")
    shutil.copy(Path(__file__).with_name(file), folder / file)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DEBUG": "1"}
    result = crumbs("run", "--", sys.executable, *arguments, file, cwd=folder, env=env, status=status)
    assert "crumbs: internal error" not in result.stderr + result.stdout, result.stderr
    return Library(folder / ".crumbs"), result.stdout


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The summary of a story of `served_app.py`."""
    library, output = record(tmp_path_factory, "served_app.py")
    return lambda story: library.summary(json.loads(output)[story])


@pytest.fixture(scope="session")
def tested(tmp_path_factory):
    """The summary of a test of `tested_app.py`."""
    library, _ = record(tmp_path_factory, "tested_app.py", "-m", "pytest", "-p", "no:cacheprovider", status=1)
    summaries = [library.summary(entry.id) for entry in library.list(max_tokens=15000).bundles]
    return lambda name: next(summary for summary in summaries if name in summary.text.partition("\n")[0])
