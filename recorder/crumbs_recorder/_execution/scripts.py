"""Decides which of a command's processes are traced as scripts.

Each trace needs a helper, which takes longer to start than most scripts run. So only a command's first few scripts are
traced, and none that starts after a request or a test has. The processes keep count by the size of a file that
`crumbs run` has made.
"""

from __future__ import annotations

import sys
from contextlib import suppress

from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import plain_text

_MAX_SCRIPTS = 8
_MAX_NAME = 200


def may_trace() -> bool:
    try:
        return real.posix.stat(settings.environment["CRUMBS_HELPERS_LOCK"]).st_size < _MAX_SCRIPTS
    except (OSError, KeyError):
        return False


def note_traced() -> None:
    _count(1)


def note_server() -> None:
    """This process serves requests, tasks or tests."""
    _count(_MAX_SCRIPTS)


def name() -> str:
    """The script's file or package, without its arguments, so that its runs are each other's peers."""
    path = sys.argv[0] if sys.argv and type(sys.argv[0]) is str else ""
    return plain_text(f"script {path.removesuffix('/__main__.py').rpartition('/')[2]}", _MAX_NAME)


def _count(scripts: int) -> None:
    with suppress(OSError):
        descriptor = real.posix.open(
            settings.environment["CRUMBS_HELPERS_LOCK"], real.posix.O_WRONLY | real.posix.O_APPEND
        )
        try:
            real.posix.write(descriptor, b"." * scripts)
        finally:
            real.posix.close(descriptor)
