import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crumbs_core.storage.opening import open_store
from crumbs_mcp import Library
from crumbs_mcp._debugging.execution.ranking import ranking
from crumbs_mcp._findings.case import Case
from crumbs_mcp._source import Source
from tests.support.processes import crumbs

PROGRAM = Path(__file__).with_name("shop")


class Recorded:
    """A folder with a copy of the shop, and what was recorded in it."""

    def __init__(self, folder):
        self.folder = folder
        for source in PROGRAM.glob("*.py"):
            (folder / source.name.replace("checks", "test_shop")).write_text(source.read_text())
        self.library = Library(folder / ".crumbs")

    def run(self, *arguments, status=0):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "CRUMBS_DEBUG": "1"}
        crumbs("run", "--", sys.executable, "-B", *arguments, cwd=self.folder, env=env, status=status)

    def pytest(self, *arguments, status=1):
        self.run("-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments, status=status)

    def commit(self):
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "*.py"], ["commit", "-m", "Change the shop"]):
            subprocess.run([*git, *arguments], cwd=self.folder, check=True, capture_output=True)

    def id(self, title):
        """The newest bundle with some text in its title."""
        return next(row.id for row in self.library.list(limit=200) if title in row.title)

    def summary(self, title, **options):
        return self.library.summary(self.id(title), **options)

    def kinds(self, title, function):
        """The kinds of all evidence against a suspect, of which its reason has only two."""
        with closing(Source(open_store(self.folder / ".crumbs"))) as source:
            suspects = ranking(Case(source, source.bundle(self.id(title)))).suspects
        return {one.facts.kind for suspect in suspects if suspect.function == function for one in suspect.evidence}


@pytest.fixture
def shop(project):
    return Recorded(project)


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """One run of the shop's tests, in which several unrelated faults fail some."""
    recorded = Recorded(tmp_path_factory.mktemp("suite"))
    recorded.pytest()
    return recorded


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    recorded = Recorded(tmp_path_factory.mktemp("served"))
    recorded.run("web.py")
    return recorded
