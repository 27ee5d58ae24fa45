"""Every test gets a scratch home, project and store, and none of the caller's settings."""

import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_FOREIGN = ("CRUMBS_", "CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "CURSOR_", "OTEL_", "XDG_", "GIT_")
_FOREIGN += (
    "GITHUB_SHA",
    "CI_COMMIT_",
    "SENTRY_",
    "DD_",
    "SOURCE_",
    "COMMIT_",
    "KUBERNETES_",
)  # they name a release or host


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, because tests often wait for the processes that they start."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working directory. With CRUMBS_DEBUG, an error that the recorder swallows shows on stderr."""
    for name in os.environ:
        if name.startswith(_FOREIGN):
            monkeypatch.delenv(name)
    for name in ("home", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CRUMBS_DEBUG", "1")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def store(project):
    """The store that a process in the project uses by default."""
    return FileStore(project / ".crumbs")


@pytest.fixture
def library(store):
    return Library(store.path)
