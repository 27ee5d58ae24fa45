"""A bundle for each test that pytest runs, whose id stands in the report of a failure."""

from __future__ import annotations

import functools
from collections.abc import Generator
from typing import Any

from crumbs_recorder._core.spans import Span, emit
from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import error_text, record_exception
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared.ids import new_bundle_id, process_bundle
from crumbs_recorder._shared.snapshot import plain_text

_MAX_OUTPUT = 16_000


def install(pytest: Any) -> None:
    for hook in (_Plugin.pytest_runtest_protocol, _Plugin.pytest_runtest_makereport):
        pytest.hookimpl(hookwrapper=True, tryfirst=True)(hook)

    # Collecting is what every process that runs tests does, the workers of pytest-xdist included.
    @patch(pytest.Session, "perform_collect")
    def perform_collect(original: Any, session: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            plugins = session.config.pluginmanager
            if not plugins.has_plugin("crumbs") and not plugins.is_blocked("crumbs"):
                plugins.register(_Plugin(), "crumbs")
        return original(session, *args, **kwargs)


class _Plugin:
    def __init__(self) -> None:
        self._running: dict[Any, _Test] = {}

    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        with guarded:
            self._running[item] = _Test(item.nodeid)
        yield
        with guarded:
            self._running.pop(item).finish()

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        with guarded:
            if item in self._running and outcome.excinfo is None:
                self._running[item].note(outcome.get_result(), call.excinfo and call.excinfo.value)


class _Test:
    """From a test's setup to its teardown."""

    def __init__(self, name: str) -> None:
        self._span = Span("test", plain_text(name), {}, new_bundle_id())
        self._token = self._span.enter()
        runs.trace(self._span)

    def note(self, report: Any, error: BaseException | None) -> None:
        """Take in the report of the setup, the call or the teardown. The first failure decides."""
        data = self._span.data
        if report.failed:
            if error is not None:
                record_exception(error, handled=False, within=self._span)
            if data.get("outcome") not in ("failed", "error"):
                data["outcome"] = "failed" if report.when == "call" else "error"
                data["message"] = plain_text(error_text(error) if error is not None else str(report.longrepr))
                if output := report.capstdout + report.capstderr:
                    data["output"] = plain_text(output, _MAX_OUTPUT)
            add = getattr(report.longrepr, "addsection", None) or functools.partial(_add_section, report)
            add("crumbs", f"What this test did: crumbs summary {self._span.cid[:8]}")
        elif "outcome" not in data and (report.skipped or report.when == "call"):
            data["outcome"] = report.outcome
            if report.skipped:
                reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
                data["message"] = plain_text(reason)

    def finish(self) -> None:
        span = self._span
        span.leave(self._token)
        outcome = span.data.get("outcome")
        failed = outcome in ("failed", "error")
        if not failed:
            span.finish("ok" if outcome else "unknown")
        else:
            span.finish("error")
            # This links the command's bundle to the test's.
            data = {"level": "info", "message": f"FAILED {span.event['name']}: see bundle {span.cid[:8]}"}
            emit("log", "pytest", data, cid=process_bundle(), parent=None, links=[{"cid": span.cid, "id": span.id}])


def _add_section(report: Any, title: str, text: str) -> None:
    report.sections.append((title, text))
