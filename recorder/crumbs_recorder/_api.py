"""The functions that an application calls. None of them raises into it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from contextvars import Token
from types import TracebackType
from typing import Any, TypeVar, cast

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._integrations import install_integrations
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import bundle_id, new_bundle_id, new_event_id, parse_traceparent
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import LOGGED, Limits, snapshot
from crumbs_recorder._transport import process

F = TypeVar("F", bound=Callable[..., Any])

_ATTACHED = Limits(depth=64, items=1_000_000, text=4_000_000, total=12_000_000)


def init(service: str | None = None, *, dir: str | os.PathLike[str] | None = None, release: str | None = None) -> None:
    """Start recording, and instrument the libraries that are installed. A later call only changes the settings.

    `service` defaults to `$CRUMBS_SERVICE` or the project's folder name, `dir` (the store) to `$CRUMBS_DIR` or
    `.crumbs` in the project, and `release` to `$CRUMBS_RELEASE`.
    """
    with guarded:
        settings.resolve(
            service and _text(service), real.posix.fspath(dir) if dir else None, release and _text(release)
        )
        if not process.OFF:
            process.event_queue()
            install_integrations()
            runs.install()


def log(
    kind: str,
    name: str,
    data: Mapping[str, Any] | None = None,
    *,
    parent: str | None = None,
    links: Iterable[Mapping[str, str]] | None = None,
    status: str | None = None,
    duration_ms: float | None = None,
    id: str | None = None,
) -> str:
    """Record an event in the current bundle and return its id, for use as another event's `parent`.

    `data` is copied now and kept as given, redaction aside. `parent` defaults to the enclosing span, and `links`
    names further causes as `{"cid": ..., "id": ...}`. `status` is `ok`, `error`, `denied` or `unknown`. An event
    whose `id` is already in the bundle is not stored again.
    """
    with guarded:
        kind = _text(kind)
        fields: dict[str, Any] = {}
        if status:
            fields["status"] = _text(status)
        elif kind == "exception":
            fields["status"] = "error"
        if parent:
            fields["parent"] = _text(parent)
        if id:
            fields["id"] = _text(id)
        with guarded:  # a malformed extra must not cost the event
            if duration_ms is not None:
                fields["duration_ms"] = float(duration_ms)
            if links:
                fields["links"] = [{"cid": _text(link["cid"]), "id": _text(link["id"])} for link in links]
        return emit(kind, _text(name), _data(data), **fields)
    return new_event_id()


def attach(name: str, data: object) -> str:
    """Store a large value as an attachment of the current bundle, and return the id of the event that names it.

    `data` is copied now and redacted like any other value. It is loaded only when someone asks for it.
    """
    with guarded:
        attachment = {"media_type": "application/json", "content": snapshot(data, _ATTACHED)}
        return emit("attachment", _text(name), {}, attachment=attachment)
    return new_event_id()


def bundle(name: str, *, id: str | None = None, session: str | None = None, agent: str | None = None) -> RecordedBlock:
    """Record what happens in a `with` block, or in each call of a decorated function, in a bundle of its own.

    `id` joins the bundle with that id or `traceparent` instead. `session` groups bundles, and `agent` names the AI
    agent whose run this is. An exception that leaves the block is recorded and marks the bundle as failed.
    """
    return RecordedBlock(functools.partial(_begin_bundle, name, id, session, agent))


def span(name: str, data: Mapping[str, Any] | None = None) -> RecordedBlock:
    """Record a `with` block, or each call of a decorated function, as a timed span of the current bundle."""
    function: Any = name
    if callable(function):  # used as a decorator without parentheses
        return cast(RecordedBlock, span(function.__qualname__)(function))
    return RecordedBlock(lambda: Span("span", _text(name), _data(data)))


def flush(timeout: float = 10.0) -> bool:
    """Wait until the events so far are stored. Runs by itself at exit.

    Returns False after `timeout` seconds, or if events were lost since the last flush. With `CRUMBS_URL`, it returns
    True only if the server has stored them.
    """
    with guarded:
        return process.flush(timeout)
    return False


class RecordedBlock:
    """What `bundle` and `span` return: a context manager and a decorator, for sync and async code."""

    id: str
    """The correlation id, once the block is entered."""

    def __init__(self, begin: Callable[[], Span]) -> None:
        self.id = ""
        self._begin = begin
        self._entered: list[tuple[Span, Token[Span | None]]] = []

    def __enter__(self) -> RecordedBlock:
        with guarded:
            span = self._begin()
            self.id = bundle_id(span.cid)
            self._entered.append((span, span.enter()))
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        with guarded:
            span, token = self._entered.pop()
            span.leave(token)
            if isinstance(error, Exception):
                record_exception(error, handled=False if span.root is span else None, within=span)
            span.finish(_outcome(error))

    async def __aenter__(self) -> RecordedBlock:
        return self.__enter__()

    async def __aexit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: F) -> F:
        from crumbs_recorder._core.decorate import decorate  # needs `inspect`, which is slow to import

        return cast(F, decorate(function, lambda: RecordedBlock(self._begin)))


def _begin_bundle(name: str, given: str | None, session: str | None, agent: str | None) -> Span:
    outer = current()
    cid, parent = new_bundle_id(), None
    if given is not None and given != "":
        cid, parent = parse_traceparent(_text(given)) or (_text(given), None)
    fields: dict[str, Any] = {"session": _text(session) if session else outer and outer.event["session"]}
    if outer and bundle_id(outer.cid) == bundle_id(cid):
        parent = outer.id
    elif outer:
        fields["links"] = [{"cid": outer.cid, "id": outer.id}]
    span = Span("span", _text(name), {"agent": _text(agent)} if agent else {}, cid, parent=parent, **fields)
    runs.trace(span)
    return span


def _outcome(error: BaseException | None) -> str:
    if isinstance(error, SystemExit):
        return "error" if error.code else "ok"
    if error is None or isinstance(error, GeneratorExit):
        return "ok"
    return "error" if isinstance(error, Exception) else "unknown"  # interrupted or cancelled


def _text(value: object) -> str:
    return str(snapshot(value))


def _data(value: object) -> dict[str, Any]:
    copied = snapshot({} if value is None else value, LOGGED)
    return copied if isinstance(copied, dict) else {"value": copied}
