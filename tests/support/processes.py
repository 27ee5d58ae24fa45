"""Real processes."""

import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
FIND_HELPER = """
import glob, os, signal
def helper():
    mine = f"CRUMBS_DIR={os.getcwd()}/.crumbs".encode()
    for path in glob.glob("/proc/[0-9]*/"):
        try:
            command, environment = (open(path + name, "rb").read() for name in ("cmdline", "environ"))
            if b"crumbs_ingest.helper" in command and mine in environment:
                return int(path.split("/")[2])
        except OSError:
            pass
"""
needs_proc = pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="finds the helper through /proc")


def crumbs(*arguments, status=0, **options):
    """Run the command, and check its exit status and that it printed no traceback of its own."""
    result = subprocess.run(
        [CRUMBS, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=120, **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "crumbs_mcp/" not in result.stderr, result.stderr
    return result


def python(source, *arguments, status=0, **options):
    """Run `app.py` with this source in the project. It fails the test if the recorder swallowed an error."""
    Path("app.py").write_text(textwrap.dedent(source), encoding="utf-8")
    command = [sys.executable, "app.py", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert result.returncode == status, result.stdout + result.stderr
    assert "crumbs: internal error" not in result.stderr, result.stderr
    return result


def recorded(source, *arguments, **options):
    """As `python`, with the recorder imported as `crumbs` and started."""
    return python(
        f"import crumbs_recorder as crumbs; crumbs.init('app')\n{textwrap.dedent(source)}", *arguments, **options
    )


def wait_for(condition, seconds=60):
    """The first true result of a function."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def need(program, how):
    """The path of a program. Without it the test is skipped, except in CI."""
    return shutil.which(program) or missing(program, how)


def missing(program, how):
    assert not os.environ.get("CI"), f"{program} is missing: {how}"
    pytest.skip(f"{program} is missing: {how}")
