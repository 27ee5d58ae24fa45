"""Runs the test suites of real projects with and without `crumbs run`, and lists each test whose outcome differs.

    python -m benchmarks.real_suites [--python PATH]... [--keep DIR] [PROJECT...]

Each project's source distribution comes from the package index, and is installed in an environment of its own that
does not hold Crumbs. The tests import the project from its source, so its code is traced. Tests that need a network or
a fixed port are left out. The CPU time includes `crumbs run` and the helpers, which needs Linux. The benchmark fails if
an outcome differs, if a suite ran no test or was not traced, or if the recorder swallowed an error of its own.
"""

import argparse
import ctypes
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_TIMEOUT_SECONDS = 1800
_ORPHAN_SECONDS = 30
_PR_SET_CHILD_SUBREAPER = 36


class Project(NamedTuple):
    """A release, what its tests need besides it, and pytest's arguments."""

    name: str
    version: str
    needs: list[str]
    arguments: list[str]


class Run(NamedTuple):
    """One run of a suite: each test's outcome, the CPU seconds of all its processes, and the output."""

    outcomes: dict[str, str]
    seconds: float
    output: str


_STARLETTE_NEEDS = ["starlette[full]", "httpx2[zstd]", "blockbuster", "opentelemetry-sdk", "pytest", "trio"]
PROJECTS = [
    Project("sqlite-utils", "4.4", ["pytest", "hypothesis"], ["tests"]),
    Project("flask", "3.1.3", ["pytest==9.0.2", "asgiref", "greenlet", "python-dotenv"], ["tests"]),
    Project("starlette", "1.11.2", _STARLETTE_NEEDS, ["tests"]),
    Project("bottle", "0.13.5", ["pytest", "jinja2", "mako"], ["test"]),
    Project("gipc", "1.8.0", ["pytest==7.4.4"], ["test", "-k", "not getaddrinfo"]),
    Project("freezegun", "1.5.5", ["pytest"], ["tests"]),
    Project("structlog", "26.1.0", ["pytest", "pytest-asyncio", "simplejson", "time-machine", "greenlet"], ["tests"]),
    Project("click", "8.5.1", ["pytest==9.0.2"], ["tests"]),
    Project("markdown", "3.11.5", ["pytest", "pyyaml"], ["tests", "--ignore-glob=*md_in_html.py"]),
    Project("jinja2", "3.1.6", ["pytest", "trio"], ["tests"]),
    Project(
        "pyparsing", "3.3.4", ["pytest", "railroad-diagrams", "jinja2"], ["tests/test_unit.py", "-k", "WithoutPackrat"]
    ),
    Project("more-itertools", "11.2.1", ["pytest"], ["tests"]),
]


def fetch(project: Project, folder: Path) -> Path:
    """Download and unpack a project's source, unless it is there already, and return its folder."""
    place = folder / f"{project.name}-{project.version}"
    if not place.exists():
        download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", project.name]
        subprocess.run([*download, "--dest", place, f"{project.name}=={project.version}"], check=True)
        with tarfile.open(next(place.glob("*.tar.gz"))) as archive:
            archive.extractall(place, filter="data")
    return next(path for path in place.iterdir() if path.is_dir())


def install(project: Project, python: str, environment: Path) -> Path:
    """Make an environment that holds the project and what its tests need, and return its interpreter."""
    interpreter = environment / "bin" / "python"
    if not environment.exists():
        subprocess.run([python, "-m", "venv", "--without-pip", environment], check=True)
        pip = [sys.executable, "-m", "pip", "--python", str(interpreter), "install", "-q"]
        subprocess.run([*pip, f"{project.name}=={project.version}", *project.needs], check=True)
    return interpreter


def run_suite(project: Project, source: Path, python: Path, scratch: Path, prefix: list[str]) -> Run:
    """Run the tests in a fresh copy of the source, with a home and a store of their own."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(source, scratch / "source")
    report = scratch / "report.xml"
    variables = {
        "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(scratch),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(scratch / "source" / ("src" if (source / "src").is_dir() else "")),
        "CRUMBS_DIR": str(scratch / "store"),
        "CRUMBS_DEBUG": "1",
    }
    before = child_seconds()
    result = subprocess.run(
        [*prefix, str(python), "-m", "pytest", "-q", "-rP", f"--junitxml={report}", *project.arguments],
        cwd=scratch / "source",
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_TIMEOUT_SECONDS,
    )
    wait_for_orphans()
    (scratch / "output.txt").write_bytes(result.stdout)
    outcomes = read_outcomes(report) if report.exists() else {}
    return Run(outcomes, child_seconds() - before, result.stdout.decode("utf-8", "replace"))


def read_outcomes(report: Path) -> dict[str, str]:
    """Each test's outcome in a JUnit report: passed, failure, error or skipped."""
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        marks = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
        outcomes[f"{case.get('classname')}::{case.get('name')}"] = marks[0] if marks else "passed"
    return outcomes


def differences(bare: Run, recorded: Run) -> list[str]:
    """A line for each test whose outcome is not the same in both runs."""
    lines = []
    for test in sorted(bare.outcomes.keys() | recorded.outcomes.keys()):
        without, under = bare.outcomes.get(test, "absent"), recorded.outcomes.get(test, "absent")
        if without != under:
            lines.append(f"{test}: {without} without Crumbs, {under} with it")
    return lines


def compare(project: Project, python: str, folder: Path) -> list[str]:
    """Run one suite both ways, print its row, and return what is wrong."""
    ask = [python, "-c", "import platform; print(platform.python_version())"]
    version = subprocess.check_output(ask, encoding="utf-8").strip()
    place = folder / version / f"{project.name}-{project.version}"
    source, interpreter = fetch(project, folder), install(project, python, place / "environment")
    bare = run_suite(project, source, interpreter, place / "without", [])
    recorded = run_suite(
        project, source, interpreter, place / "with", [sys.executable, "-m", "crumbs_mcp", "run", "--"]
    )
    problems = differences(bare, recorded)
    passed = [list(run.outcomes.values()).count("passed") for run in (bare, recorded)]
    print(
        f"| {project.name} {project.version} | {version} | {len(bare.outcomes):,} | {passed[0]:,} | {passed[1]:,} "
        f"| {len(problems)} | {bare.seconds:.1f} s, {recorded.seconds:.1f} s | {recorded.seconds / bare.seconds:.2f} |",
        flush=True,
    )
    if not passed[0]:
        problems.append("no test passed without Crumbs")
    if len(list((place / "with" / "store").rglob("*.jsonl"))) <= passed[1]:
        problems.append("not every test left a bundle")
    if not any((place / "with" / "store" / "attachments").rglob("*.json")):
        problems.append("no test left a trace")
    if swallowed := recorded.output.count("crumbs: internal error"):
        problems.append(f"the recorder swallowed {swallowed} errors of its own")
    return [f"{project.name} on Python {version}: {problem}" for problem in problems]


def adopt_orphans() -> None:
    """A helper leaves its parent. This process adopts it, and its CPU time counts once it has been waited for."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def wait_for_orphans() -> None:
    deadline = time.monotonic() + _ORPHAN_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.05)


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="all by default")
    parser.add_argument("--python", action="append", metavar="PATH", help="an interpreter to test on; by default ours")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the downloads, environments and output here")
    options = parser.parse_args()
    if unknown := set(options.names) - {project.name for project in PROJECTS}:
        parser.error(f"{unknown.pop()} is not one of the projects")
    print("| Project | Python | Tests | Pass without | Pass with | Differ | CPU without, with | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|", flush=True)
    adopt_orphans()
    problems = []
    with tempfile.TemporaryDirectory(prefix="crumbs-suites-") as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        for python in options.python or [sys.executable]:
            for project in PROJECTS:
                if project.name in options.names or not options.names:
                    problems += compare(project, python, folder)
    sys.exit("\n".join(["", *problems]) if problems else 0)


if __name__ == "__main__":
    main()
