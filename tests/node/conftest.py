from pathlib import Path

import pytest

from tests.support.npm import copy_project

APPS = Path(__file__).with_name("apps")


@pytest.fixture(scope="session")
def copy_app(tmp_path_factory):
    """Makes a new copy of an application in `apps`, with its packages."""
    return lambda name: copy_project(APPS / name, tmp_path_factory.mktemp(name) / "app")
