"""The interpreters on which the recorder is tested. `.ci/run` installs the oldest and the newest that it supports."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.processes import missing

OLDEST, NEWEST = (3, 9), (3, 15)
_HOW = "run .ci/run, or install it with pyenv"


@functools.cache
def installed_pythons():
    """By version: those of `.ci/run`, of pyenv and of the system, and the one that runs the tests."""
    pyenv = shutil.which("pyenv")
    found = [*Path(pyenv).resolve().parents[1].glob("versions/*/bin/python")] if pyenv else []
    found += [*Path("/usr/bin").glob("python3"), *Path(__file__).parents[2].glob(".venv/pythons/*/bin/python")]
    ask = "import sys; print('%d %d' % sys.version_info[:2])"
    return {
        tuple(map(int, subprocess.check_output([python, "-c", ask]).split())): python
        for python in [*found, Path(sys.executable)]
    }


def need_python(version):
    """The path of an interpreter. Without it the test is skipped, except in CI."""
    return installed_pythons().get(version) or missing("Python {}.{}".format(*version), _HOW)
