"""Installs a project, and records its healthy runs."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import real_suites
from benchmarks.causes.server import Server, environment

from .projects import PROJECTS, REQUIREMENTS, Site, Suite
from .visitor import Visitor

_APPS = Path(__file__).with_name("apps")
_SOME_TESTS_FAILED = 1
_CRUMBS_RUN = [sys.executable, "-m", "crumbs_mcp", "run", "--"]


def record(name: str, folder: Path) -> Path:
    """Return the store of a project's runs, which are recorded unless the folder has them already."""
    store, project = folder / "stores" / name, PROJECTS[name]
    if store.exists():
        return store
    work = folder / "work" / name
    shutil.rmtree(work, ignore_errors=True)
    variables = {"PATH": f"{_install(folder / 'env')}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    recording = variables | {"CRUMBS_DIR": str(work / ".crumbs")}
    if isinstance(project, Site):
        shutil.copytree(_set_up(project, folder / "sites" / project.files, variables), work)
        _visit(project, work, recording)
    else:
        shutil.copytree(_source(project, folder / "sources"), work)
        _run([*_CRUMBS_RUN, *shlex.split(project.command)], work, recording, statuses=(0, _SOME_TESTS_FAILED))
    store.parent.mkdir(exist_ok=True)
    return (work / ".crumbs").rename(store)


def _install(place: Path) -> Path:
    """Return the folder of the environment's programs."""
    if not place.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", place], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(place / "bin" / "python")]
        subprocess.run([*pip, "install", "-q", *REQUIREMENTS], check=True)
    return place / "bin"


def _set_up(site: Site, place: Path, variables: dict[str, str]) -> Path:
    """Return a folder with the site's code and its filled database."""
    if not place.exists():
        draft = place.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        if site.scaffold:
            _run(shlex.split(site.scaffold), draft, variables)
        shutil.copytree(_APPS / site.files, draft, dirs_exist_ok=True)
        for command in site.set_up:
            _run(shlex.split(command), draft, variables)
        draft.rename(place)
    return place


def _source(suite: Suite, folder: Path) -> Path:
    return real_suites.fetch(real_suites.Project(suite.name, suite.version, [], []), folder)


def _visit(site: Site, work: Path, variables: dict[str, str]) -> None:
    server = Server([*_CRUMBS_RUN, *shlex.split(site.serve)], work, work.with_suffix(".log"), variables)
    server.start()
    try:
        with Visitor(f"http://127.0.0.1:{server.port}") as visitor:
            site.visit(visitor)
    finally:
        server.stop()


def _run(command: list[str], place: Path, variables: dict[str, str], statuses: tuple[int, ...] = (0,)) -> None:
    result = subprocess.run(command, cwd=place, env=environment(**variables), capture_output=True, encoding="utf-8")
    if result.returncode not in statuses:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
