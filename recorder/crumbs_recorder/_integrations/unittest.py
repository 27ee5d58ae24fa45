"""A bundle for each test that unittest runs. It follows the test's result, so no frame of ours is below the test."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any

from crumbs_recorder._core.spans import active, current
from crumbs_recorder._execution import runs
from crumbs_recorder._integrations._test_runs import RunningTest, note_body_end, note_body_start
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_running: dict[int, RunningTest] = {}
"""By the identity of the test case."""


def install(unittest: Any) -> None:
    @patch(unittest.TestResult, "startTest")
    def start_test(original: Any, result: Any, test: Any) -> Any:
        _start(test)
        return original(result, test)

    @patch(unittest.TestResult, "stopTest")
    def stop_test(original: Any, result: Any, test: Any) -> Any:
        with guarded:
            if id(test) in _running:
                _running.pop(id(test)).finish()
        return original(result, test)

    @patch(unittest.case._Outcome, "testPartExecutor")
    def begin_part(original: Any, outcome: Any, test: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(test, unittest.case._SubTest):
            _note_part(outcome)
        return original(outcome, test, *args, **kwargs)

    for name, note in _NOTES.items():
        patch(unittest.TestResult, name)(functools.partial(_add_outcome, note))
    if runs.is_enabled():
        _leave_reports_untraced(unittest.case)


@guarded
def _start(test: Any) -> None:
    outer = current()
    if outer is None or outer.root.event["kind"] != "test":  # else it is part of a test, such as one of a runner
        running = _running[id(test)] = RunningTest("unittest", str(test.id()))
        if (context := vars(test).get("_asyncioTestContext")) is not None:  # which was copied when the case was made
            context.run(active.set, running.span)


@guarded
def _note_part(outcome: Any) -> None:
    """The parts are `setUp`, the test's method if that succeeded, `tearDown`, and the clean-ups."""
    part = outcome._crumbs_parts = getattr(outcome, "_crumbs_parts", 0) + 1
    if (span := current()) and span.event["kind"] == "test":
        if part == 2 and outcome.success:
            note_body_start(span)
        elif part > 1:
            note_body_end(span)


def _add_outcome(note: Any, original: Any, result: Any, test: Any, *args: Any, **kwargs: Any) -> Any:
    running = _running.get(id(test))
    with runs.untraced(running.span if running else None):
        returned = original(result, test, *args, **kwargs)
        if running:
            with guarded:
                note(running, *args, *kwargs.values())
        return returned


def _note_subtest(test: RunningTest, subtest: Any, failure: Any) -> None:
    if failure is not None:
        test.note_failure("failed" if issubclass(failure[0], subtest.failureException) else "error", failure[1])


_NOTES: dict[str, Any] = {
    "addSuccess": lambda test: test.note_outcome("passed"),
    "addFailure": lambda test, failure: test.note_failure("failed", failure[1]),
    "addError": lambda test, failure: test.note_failure("error", failure[1]),
    "addSubTest": _note_subtest,
    "addSkip": lambda test, reason: test.note_outcome("skipped", str(reason)),
    "addExpectedFailure": lambda test, failure: test.note_outcome("skipped", "expected to fail"),
    "addUnexpectedSuccess": lambda test: test.note_failure("failed", "it passed, but was expected to fail"),
}


def _leave_reports_untraced(case: Any) -> None:
    for name in ("safe_repr", "_common_shorten_repr"):
        patch(case, name)(runs.call_untraced)
    case.pprint = SimpleNamespace(pformat=functools.partial(runs.call_untraced, case.pprint.pformat))
