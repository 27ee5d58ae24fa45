"""The rerun of a test: runs it under `crumbs run`, and judges what is recorded. An exit status cannot tell a skip."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing

from crumbs_core.errors import CrumbsError
from crumbs_core.model.kinds import Test
from crumbs_core.model.repeats import RERUN_VARIABLE, has_passed
from crumbs_core.storage.interface import Filter, Store
from crumbs_core.storage.opening import is_remote
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.rerun.checkout_files import CheckoutFiles
from crumbs_mcp._admin.rerun.node_runners import node_command
from crumbs_mcp._admin.rerun.python_runners import pytest_command, unittest_command
from crumbs_mcp._admin.rerun.result import Rerun, conclude, store_for_reruns
from crumbs_mcp._admin.rerun.runner_command import RunnerCommand
from crumbs_mcp._admin.rerun.verdict import judge, ran_same_code
from crumbs_mcp._render.quoting import gutter, quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

_RUNNERS: list[Callable[[CheckoutFiles, str | None], RunnerCommand | None]] = [
    node_command,
    pytest_command,
    unittest_command,
]
"""Each returns the command for a test of its runner, and None for any other test."""
_LINES_SHOWN, _BYTES_READ = 12, 16_000
_STOP_SECONDS = 10


def command_for(test: Run, python: str | None) -> RunnerCommand:
    """Return the command that runs a recorded test in the local checkout."""
    files = CheckoutFiles(test)
    for runner in _RUNNERS:
        if command := runner(files, python):
            return command
    raise files.missing()


def rerun_test(source: Source, old: Run, command: RunnerCommand, seconds: float | None) -> Rerun:
    if os.environ.get("CRUMBS_OFF"):
        raise CrumbsError("CRUMBS_OFF is set, so the test's outcome would not be recorded. Unset it, or use --print.")
    pipeline = Pipeline(store_for_reruns(source.store))
    began = time.time()
    output = _run(command, pipeline.store, old.bundle.id, seconds)
    runs = [run for run in _recorded_since(pipeline.store, old, began) if command.is_meant(run.operation.name)]
    runs = [run for run in runs if run.operation.name == old.operation.name] or runs
    if not runs:
        raise CrumbsError(
            f"The test {quote(old.operation.name)} did not run to its end, so it is not known to pass. It may not "
            f"load, be deselected, or need another Python (--python PATH). `{command.line}` printed:\n{output}"
        )
    new = min(runs, key=lambda run: (not run.failed, not has_passed(run.operation)))
    verdict = judge(old, new, same_code=ran_same_code(old, new))
    hints = ["The code has not changed since."] if verdict.word == "same" and ran_same_code(old, new) else []
    return conclude(pipeline, old, new, verdict, hints, own=pipeline.store is source.store)


def _run(command: RunnerCommand, store: Store, original: str, seconds: float | None) -> str:
    """Return the last lines that the command printed."""
    folder = [] if is_remote(store) else ["--dir", str(store.path)]
    words = [sys.executable, "-P", "-m", "crumbs_mcp", "run", *folder, "--", *command.words]
    environment = os.environ | {RERUN_VARIABLE: original, "PWD": str(command.folder)}
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            words, cwd=command.folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process,
    ):
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            process.terminate()  # `crumbs run` passes it on
            try:
                process.wait(_STOP_SECONDS)
            finally:
                process.kill()
                raise CrumbsError(f"The test was stopped after {seconds:g} s. Give it a longer --timeout.") from None
        output.seek(max(0, output.seek(0, os.SEEK_END) - _BYTES_READ))
        lines = output.read().decode("utf-8", "replace").splitlines()
    lines = [line for line in lines if line.strip() and not line.startswith("crumbs: The command failed")]
    return "\n".join(gutter("output", line) for line in lines[-_LINES_SHOWN:])


def _recorded_since(store: Store, old: Run, began: float) -> list[Run]:
    with closing(Source(store)) as source:
        entries = source.entries(Filter(since=began))
        own = [one.id for one in entries if one.overview.rerun_of == old.bundle.id and one.overview.started >= began]
        bundles = source.others(own).values()
    return [Run(bundle, test) for bundle in bundles for test in bundle.of(Test) if not test.open]
