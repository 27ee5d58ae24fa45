"""Finds the Python that has a project's packages. It need not be the one that runs Crumbs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crumbs_core.errors import CrumbsError
from crumbs_mcp._render.quoting import name

_USUAL_FOLDERS = (".venv", "venv", "env", ".env")
_PROBE_SECONDS = 20
_COUNT_MISSING = "import sys, importlib.util as u; print(sum(not u.find_spec(m) for m in sys.argv[1:]))"


def project_python(folder: Path, root: Path, modules: list[str], given: str | None) -> str:
    """Return the first Python that lacks the fewest of some modules, as a command in `folder` names it."""
    if given:
        if not (found := shutil.which(given)):
            raise CrumbsError(f"--python names {name(given, 200)}, which is no program. Give the path of a Python.")
        return os.path.abspath(found)
    best, fewest = sys.executable, len(modules) + 1
    for python in dict.fromkeys(_candidates(folder, root)):
        if (missing := _count_missing(python, folder, modules)) < fewest:
            best, fewest = python, missing
        if not fewest:
            break
    return f"./{os.path.relpath(best, folder)}" if Path(best).is_relative_to(folder) else best


def _candidates(folder: Path, root: Path) -> Iterator[str]:
    places = [place for place in (folder, *folder.parents) if place.is_relative_to(root)]
    environments = [place / one for place in places for one in _USUAL_FOLDERS]
    environments += [Path(active) for one in ("VIRTUAL_ENV", "CONDA_PREFIX") if (active := os.environ.get(one))]
    environments += [marker.parent for place in places for marker in sorted(place.glob("*/pyvenv.cfg"))]
    yield from (str(python) for one in environments if (python := one / "bin/python").is_file())
    yield from (os.path.abspath(found) for one in ("python", "python3") if (found := shutil.which(one)))
    yield sys.executable


def _count_missing(python: str, folder: Path, modules: list[str]) -> int:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = [python, "-c", _COUNT_MISSING, *modules]
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
        return int(done.stdout)
    return len(modules) + 1
