"""Downloaded releases and the environments that they run in. Both are kept between runs."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crumbs-faults"


def code(project: str, version: str) -> Path:
    """Return a folder with a release's modules and metadata, and nothing else."""
    folder = CACHE / "releases" / f"{project}-{version}"
    if not folder.exists():
        partial = folder.with_name(f"{folder.name}.{os.getpid()}")
        install = ["pip", "install", "--python", sys.executable, "--no-deps", "--target", str(partial)]
        _uv(*install, f"{project}=={version}", CC="false")  # compiling optional speed-ups can take minutes
        shutil.rmtree(partial / "bin", ignore_errors=True)
        for extension in list(partial.rglob("*.so")):  # optional speed-ups, which would hide the Python code
            extension.unlink()
        partial.rename(folder)
    return folder


def interpreter(project: str, version: str, needs: Sequence[str]) -> Path:
    """Return a Python that has `needs` and a release's dependencies, but neither the release itself nor Crumbs."""
    digest = hashlib.sha256(repr((sys.version, sorted(needs))).encode()).hexdigest()[:8]
    folder = CACHE / "environments" / f"{project}-{version}-{digest}"
    python, complete = folder / "bin" / "python", folder / "complete"
    if not complete.exists():
        _uv("venv", "--clear", "--python", sys.executable, folder)
        _uv("pip", "install", "--python", python, f"{project}=={version}", *needs)
        _uv("pip", "uninstall", "--python", python, project)
        complete.touch()
    return python


def _uv(*arguments: str | Path, **variables: str) -> None:
    command = [sys.executable, "-m", "uv", "--quiet", "--no-config", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True)
