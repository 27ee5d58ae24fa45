import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from crumbs_mcp import Library
from tests.support.processes import crumbs


@pytest.fixture(scope="session")
def lending(tmp_path_factory):
    """The library of the lending app's store, and the bundle of each story."""
    folder = tmp_path_factory.mktemp("lending")
    shutil.copy(Path(__file__).with_name("library_app.py"), folder / "app.py")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "CRUMBS_DEBUG": "1"}
    result = crumbs("run", "--", sys.executable, "app.py", cwd=folder, env=env)
    return Library(folder / ".crumbs"), json.loads(result.stdout)
