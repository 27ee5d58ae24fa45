"""The libraries in which faults are drawn, and running their test suites."""

import resource
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks import real_suites
from benchmarks.causes.server import environment

from .. import releases
from ..recording import REPOSITORY, STORE

_TIMEOUT_SECONDS = 600
_PLAIN_TIMEOUT_SECONDS = 60
_PLAIN_CPU_SECONDS = 6
_PLAIN_MEMORY_BYTES = 1 << 30


@dataclass(frozen=True)
class SubjectLibrary:
    project: str
    version: str
    faults: int
    package: str
    tests: str
    needs: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    @property
    def draws(self) -> Path:
        """The accepted draws, one to a line."""
        return Path(__file__).with_name(f"{self.project}.jsonl")

    def source(self) -> Path:
        """The unpacked source distribution."""
        return real_suites.fetch(real_suites.Project(self.project, self.version, [], []), releases.CACHE / "sources")

    def python(self, *tools: str) -> str:
        return str(releases.interpreter(self.project, self.version, ["pytest", *self.needs, *tools]))


SETS = {
    "drawn": [
        SubjectLibrary("cachetools", "8.0.5", 13, "src/cachetools", "tests/"),
        SubjectLibrary("hyperlink", "21.0.0", 12, "src/hyperlink", "src/hyperlink/test/"),
        SubjectLibrary("itsdangerous", "2.2.0", 10, "src/itsdangerous", "tests/", ("freezegun",)),
        SubjectLibrary("mistletoe", "1.6.0", 15, "mistletoe", "test/", ("parameterized", "pygments")),
    ],
    "drawn_held_out": [
        SubjectLibrary("pathspec", "1.1.1", 11, "pathspec", "tests/"),
        SubjectLibrary(
            "portion", "2.6.4", 13, "portion", "tests/", options=("-k", "not (benchmark or init_repeating)")
        ),
        SubjectLibrary("voluptuous", "0.16.0", 13, "voluptuous", "voluptuous/tests/"),
        SubjectLibrary("wsproto", "1.3.2", 13, "src/wsproto", "tests/"),
    ],
}


def run_suite(library: SubjectLibrary, folder: Path, launcher: list[str], *options: str, limited: bool) -> Counter[str]:
    """Run the tests of the repository in `folder` with `LAUNCHER -m pytest`, and count the outcomes.

    There are none if pytest does not reach the end of its tests. `limited` ends a suite that loops or waits for ever.
    """
    report = folder / "report.xml"
    report.unlink(missing_ok=True)
    # The repository's package comes first. The installed release gives only the metadata, which some packages read.
    path = f"{folder / REPOSITORY / Path(library.package).parent}:{releases.code(library.project, library.version)}"
    variables = {"CRUMBS_DIR": str(folder / STORE), "HOME": str(folder), "PYTHONPATH": path, "PYTHONHASHSEED": "0"}
    # Printing hundreds of tracebacks takes longer than the tests do. The recorder takes its own from the exceptions.
    pytest = ["-m", "pytest", "-p", "no:cacheprovider", "-o", "addopts=", "--tb=no", f"--junitxml={report}"]
    with (folder / "output.txt").open("wb") as output:
        status = subprocess.run(
            [*launcher, *pytest, *library.options, *options, library.tests],
            cwd=folder / REPOSITORY,
            env=environment(PYTHONDONTWRITEBYTECODE="", **variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=_PLAIN_TIMEOUT_SECONDS if limited else _TIMEOUT_SECONDS,
            preexec_fn=_limit_resources if limited else None,
        ).returncode
    return Counter(real_suites.read_outcomes(report).values() if status in (0, 1) and report.exists() else [])


def count_failures(outcomes: Counter[str]) -> int:
    return outcomes["failure"] + outcomes["error"]


def _limit_resources() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_PLAIN_CPU_SECONDS, _PLAIN_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (_PLAIN_MEMORY_BYTES, _PLAIN_MEMORY_BYTES))
