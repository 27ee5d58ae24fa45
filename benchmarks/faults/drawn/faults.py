"""The accepted draws of a set, and recording each one's suite under `crumbs run`."""

import json
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.causes import repository

from ..functions import function_at
from ..recording import REPOSITORY, Recording, bundles_in
from ..reproduce import CRUMBS_RUN, NotReproduced
from .libraries import SETS, SubjectLibrary, count_failures, run_suite
from .mutations import Mutation

_STORING_SECONDS = 120


@dataclass(frozen=True)
class DrawnFault:
    name: str
    library: SubjectLibrary
    mutation: Mutation


def load(set_name: str) -> list[DrawnFault]:
    return [
        DrawnFault(f"{library.project}-{number:02}", library, Mutation(**json.loads(line)))
        for library in SETS[set_name]
        for number, line in enumerate(library.draws.read_text(encoding="utf-8").splitlines(), 1)
    ]


def record(fault: DrawnFault, folder: Path) -> Recording:
    """Run the whole suite with the fault. Raises `NotReproduced` unless a test fails and leaves a failed bundle."""
    library, mutation = fault.library, fault.mutation
    shutil.rmtree(folder, ignore_errors=True)
    _create_repository(fault, folder / REPOSITORY)
    outcomes = run_suite(library, folder, [*CRUMBS_RUN, library.python()], limited=False)
    if not count_failures(outcomes):
        raise NotReproduced("no test fails, or the suite does not end")
    function = function_at(folder / REPOSITORY, mutation.file, mutation.line)
    assert function, "faults are drawn only inside functions"
    failing = _failed_tests(folder, outcomes["passed"] + count_failures(outcomes))
    recording = Recording(folder, library.project, [function], failing, [library.tests])
    recording.save()
    return recording


def _create_repository(fault: DrawnFault, destination: Path) -> None:
    """The fault is in the only commit, so the history does not give it away."""
    with tempfile.TemporaryDirectory(prefix="crumbs-source-") as temporary:
        source = Path(shutil.copytree(fault.library.source(), temporary, dirs_exist_ok=True))
        file = source / fault.mutation.file
        file.write_text(fault.mutation.applied_to(file.read_text(encoding="utf-8")), encoding="utf-8")
        repository.create(source, destination)


def _failed_tests(folder: Path, test_count: int) -> list[str]:
    """Their bundles, from the newest. The recorder's helper may outlive pytest, so this waits for every test's."""
    deadline = time.monotonic() + _STORING_SECONDS
    while time.monotonic() < deadline:
        tests = [
            (bundle.head, bundle.id) for bundle in bundles_in(folder) if bundle.head and bundle.head.kind == "test"
        ]
        if len(tests) >= test_count:
            if failed := sorted(((test.ts, bundle) for test, bundle in tests if test.failed), reverse=True):
                return [bundle for _, bundle in failed]
            raise NotReproduced("no test is recorded as failed")
        time.sleep(2)
    raise NotReproduced(f"not all of the {test_count} tests left a bundle")
