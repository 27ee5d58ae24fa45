"""A bundle for each test that pytest runs, whose id stands in the report of a failure."""

from __future__ import annotations

import functools
from collections.abc import Generator
from pathlib import Path
from typing import Any

from crumbs_recorder._execution import runs
from crumbs_recorder._integrations._test_runs import RunningTest, note_body_end, note_body_start
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared.location import project_root
from crumbs_recorder._shared.snapshot import plain_text

_DESCRIBE_ASSERTION = ("_saferepr", "_call_reprcompare", "_format_assertmsg")


def install(pytest: Any) -> None:
    for hook in (_Plugin.pytest_runtest_protocol, _Plugin.pytest_runtest_makereport):
        pytest.hookimpl(hookwrapper=True, tryfirst=True)(hook)
    if runs.is_enabled():
        when_imported("_pytest.assertion.rewrite", _leave_reports_untraced)

    # Collecting is what every process that runs tests does, the workers of pytest-xdist included.
    @patch(pytest.Session, "perform_collect")
    def perform_collect(original: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            plugins = session.config.pluginmanager
            if not plugins.has_plugin("crumbs") and not plugins.is_blocked("crumbs"):
                plugins.register(_Plugin(), "crumbs")
        return original(session, *args, **kwargs)


def _leave_reports_untraced(rewrite: Any) -> None:
    for name in _DESCRIBE_ASSERTION:
        patch(rewrite, name)(runs.call_untraced)


class _Plugin:
    def __init__(self) -> None:
        self._running: dict[Any, RunningTest] = {}

    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        with guarded:
            self._running[item] = test = RunningTest("pytest", item.nodeid)
            # A name starts at pytest's root, which may be one package of a larger repository.
            if folder := _folder_in_project(item.config.rootpath):
                test.span.data["file"] = plain_text(f"{folder}/{item.nodeid.partition('::')[0]}")
        yield
        with guarded:
            self._running.pop(item).finish()

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        test = self._running.get(item)
        with runs.untraced(test.span if test else None):
            outcome = yield
            with guarded:
                if test and outcome.excinfo is None:
                    _note(test, outcome.get_result(), call.excinfo and call.excinfo.value)


@functools.lru_cache(maxsize=8)
def _folder_in_project(folder: Path) -> str:
    return "/".join(folder.relative_to(project_root(folder)).parts)


def _note(test: RunningTest, report: Any, error: BaseException | None) -> None:
    """Take in the report of the setup, the call or the teardown."""
    if report.when == "call":
        note_body_end(test.span)
    elif report.when == "setup" and report.passed:
        note_body_start(test.span)
    if report.failed:
        cause = str(report.longrepr) if error is None else error
        test.note_failure("failed" if report.when == "call" else "error", cause, report.capstdout + report.capstderr)
        add = getattr(report.longrepr, "addsection", None) or functools.partial(_add_section, report)
        add("crumbs", f"What this test did: crumbs summary {test.span.cid[:8]}")
    elif report.skipped:
        test.note_outcome("skipped", report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail")
    elif report.when == "call":
        test.note_outcome(report.outcome)


def _add_section(report: Any, title: str, text: str) -> None:
    report.sections.append((title, text))
