"""A bundle for each run of a Celery task, linked to the event that queued it."""

from __future__ import annotations

import sys
from contextvars import Token
from typing import Any

from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._integrations._tasks import by_name, links_to, note_queued
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import when_imported
from crumbs_recorder._shared.ids import new_bundle_id
from crumbs_recorder._shared.snapshot import plain_text, snapshot

_HEADER = "crumbs_link"
_STATUSES = {"SUCCESS": "ok", "IGNORED": "ok", "FAILURE": "error"}

_running: dict[int, tuple[Span, Token[Span | None]]] = {}
"""By the identity of Celery's request: an eager retry runs inside the first try, under the same task id."""


def install(celery: Any) -> None:
    when_imported("celery.signals", _connect)


def _connect(signals: Any) -> None:
    signals.before_task_publish.connect(_on_publish, weak=False)
    signals.task_prerun.connect(_on_start, weak=False)
    signals.task_failure.connect(_on_failure, weak=False)
    signals.task_retry.connect(_on_retry, weak=False)
    signals.task_postrun.connect(_on_end, weak=False)


@guarded
def _on_publish(sender: Any = None, headers: Any = None, **kwargs: Any) -> None:
    if isinstance(headers, dict):
        headers.pop(_HEADER, None)  # a retry starts from the last try's headers
        if link := note_queued(sender, headers.get("id")):
            headers[_HEADER] = link


@guarded
def _on_start(task: Any = None, task_id: Any = None, args: Any = (), kwargs: Any = None, **more: Any) -> None:
    request, name = task.request, plain_text(task.name)
    if request.is_eager:
        link = note_queued(name, task_id)
    else:
        link = getattr(request, _HEADER, None) or (request.headers or {}).get(_HEADER)
    data = {"task": name, "task_id": snapshot(task_id), "arguments": by_name(task.run, args, kwargs or {})}
    if request.retries:
        data["retries"] = snapshot(request.retries)
    span = Span("span", name, data, new_bundle_id(), links=links_to(link))
    _running[id(request)] = (span, span.enter())
    runs.trace(span)


@guarded
def _on_failure(sender: Any = None, exception: Any = None, **kwargs: Any) -> None:
    """Also called in the worker's main process, for a task whose process was killed or ran out of time."""
    if id(sender.request) in _running:
        record_exception(sys.exc_info()[1] or exception, handled=False)
        return
    name = plain_text(sender.name)
    span = Span("span", name, {"task": name, "task_id": snapshot(kwargs.get("task_id"))}, new_bundle_id())
    record_exception(exception, handled=False, within=span)
    span.finish("error")


@guarded
def _on_retry(reason: Any = None, **kwargs: Any) -> None:
    if isinstance(error := getattr(reason, "exc", None), BaseException):
        record_exception(error, handled=True)


@guarded
def _on_end(task: Any = None, state: str | None = None, **kwargs: Any) -> None:
    if id(task.request) not in _running:
        return
    span, token = _running.pop(id(task.request))
    error = sys.exc_info()[1]
    if state is None and isinstance(error, Exception):  # on its way to the caller of an eager task
        state = "RETRY" if type(error).__name__ == "Retry" else "FAILURE"
        record_exception(error, handled=state == "RETRY")
    span.leave(token)
    if state:
        span.data["outcome"] = plain_text(state).lower()
    span.finish(_STATUSES.get(state or "", "unknown"))
