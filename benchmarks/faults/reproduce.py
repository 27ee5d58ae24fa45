"""Running a real bug's reproduction in a repository whose own code is the release."""

import secrets
import shutil
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from benchmarks.causes import repository
from benchmarks.causes.server import Server, environment
from benchmarks.real_suites import read_outcomes

from . import releases, web
from .bugs import Bug, without_answers
from .functions import source_of
from .recording import REPOSITORY, STORE, Recording, bundles_in

CRUMBS_RUN = [str(Path(sysconfig.get_path("scripts")) / "crumbs"), "run", "--"]
_TESTS = "tests/test_reproduction.py"
_APPLICATION = "app.py"
_SERVER_ARGUMENTS = {"gunicorn": ["--bind", "127.0.0.1:{port}"], "uvicorn": ["--port", "{port}"]}
_TIMEOUT_SECONDS = 300
_STORING_SECONDS = 60


class NotReproduced(Exception):
    """A bug does not behave as its description says."""


def record(bug: Bug, folder: Path) -> Recording:
    """Run the reproduction under `crumbs run`. Raises `NotReproduced` unless its last case alone shows the bug."""
    shutil.rmtree(folder, ignore_errors=True)
    outcomes = _run(bug, bug.release, folder, CRUMBS_RUN)
    *earlier, last = outcomes or [""]
    if (wrong := [case for case, passed in outcomes.items() if not passed]) != [last] or not earlier:
        raise NotReproduced(f"of {len(outcomes)} cases, these fail with {bug.release}: {wrong}\n{_output(folder)}")
    kind = f"{'request' if bug.server else 'test'}, {bug.symptom}"
    test_paths = [_TESTS, _APPLICATION, *(module.name for module in bug.shared_modules)]
    recording = Recording(folder, kind, bug.functions, [_bundle_of(last, folder)], test_paths)
    recording.save()
    return recording


def check_fix(bug: Bug) -> None:
    """Raises `NotReproduced` unless the next release changed each listed function, and passes every case."""
    before, after = releases.code(bug.project, bug.release), releases.code(bug.project, bug.fixed_in)
    for function in bug.functions:
        if source_of(before, function) in ([], source_of(after, function)):
            raise NotReproduced(f"{function} is not in {bug.release}, or is the same in {bug.fixed_in}")
    with tempfile.TemporaryDirectory(prefix="crumbs-fixed-") as temporary:
        outcomes = _run(bug, bug.fixed_in, Path(temporary), [])
        if not outcomes or not all(outcomes.values()):
            raise NotReproduced(f"not every case passes with {bug.fixed_in}\n{_output(Path(temporary))}")


def _run(bug: Bug, version: str, folder: Path, prefix: list[str]) -> dict[str, bool]:
    """Whether each case passed, in order, by the test's name or the request's trace id."""
    with tempfile.TemporaryDirectory(prefix="crumbs-source-") as temporary:
        source = Path(shutil.copytree(releases.code(bug.project, version), temporary, dirs_exist_ok=True))
        reproduction = source / (_APPLICATION if bug.server else _TESTS)
        reproduction.parent.mkdir(exist_ok=True)
        reproduction.write_text(without_answers(bug.reproduction), encoding="utf-8")
        for module in bug.shared_modules:
            shutil.copy(module, source)
        repository.create(source, folder / REPOSITORY)
    python = releases.interpreter(bug.project, version, [bug.server or "pytest", *bug.needs])
    variables = {
        "CRUMBS_DIR": str(folder / STORE),
        "HOME": str(folder),
        "PYTHONPATH": "",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [*prefix, str(python), "-m"]
    if bug.server:
        command += [bug.server, *_SERVER_ARGUMENTS[bug.server], "app:app"]
        return _send_requests(web.requests_in(bug.reproduction), command, folder, variables)
    return _run_tests([*command, "pytest", "-p", "no:cacheprovider", _TESTS], folder, variables)


def _run_tests(command: list[str], folder: Path, variables: dict[str, str]) -> dict[str, bool]:
    report = folder / "report.xml"
    with (folder / "output.txt").open("wb") as output:
        subprocess.run(
            [*command, f"--junitxml={report}"],
            cwd=folder / REPOSITORY,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=_TIMEOUT_SECONDS,
        )
    outcomes = read_outcomes(report) if report.exists() else {}
    return {f"{_TESTS}::{test.partition('::')[2]}": outcome == "passed" for test, outcome in outcomes.items()}


def _send_requests(
    requests: list[web.ScriptedRequest], command: list[str], folder: Path, variables: dict[str, str]
) -> dict[str, bool]:
    server = Server(command, folder / REPOSITORY, folder / "output.txt", variables)
    outcomes, replies = {}, []
    try:
        server.start()
        for request in requests:
            trace_id = secrets.token_hex(16)
            reply = web.send(request, server.port, trace_id)
            outcomes[trace_id] = web.is_right(request, reply)
            replies.append(f"\n{trace_id} {request.method} {request.path}\n{reply}\n")
    except OSError as error:
        raise NotReproduced(f"the server gave no reply: {error}\n{_output(folder)}") from error
    finally:
        server.stop()
    with (folder / "output.txt").open("a", encoding="utf-8") as output:
        output.writelines(replies)
    return outcomes


def _bundle_of(case: str, folder: Path) -> str:
    """The recorder's helper may outlive the program, so this waits for the bundle."""
    deadline = time.monotonic() + _STORING_SECONDS
    while time.monotonic() < deadline:
        for bundle in bundles_in(folder):
            if bundle.head and bundle.head.timed and case in (bundle.id, bundle.head.name):
                return bundle.id
        time.sleep(0.5)
    raise NotReproduced(f"{case} left no bundle")


def _output(folder: Path) -> str:
    return (folder / "output.txt").read_text(encoding="utf-8", errors="replace")[-3000:]
