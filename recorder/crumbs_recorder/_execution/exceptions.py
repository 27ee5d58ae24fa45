"""Records an exception with its chain, frames, source lines and locals."""

from __future__ import annotations

import builtins
from traceback import walk_tb
from typing import Any

from crumbs_recorder._core.frames import describe_frame, is_recorder, locate
from crumbs_recorder._core.sensitive import marks_at, mask_fields
from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._execution.runs import untraced
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import plain_text

_OUTER_FRAMES = 15
_INNER_FRAMES = 45
_FRAMES_WITH_LOCALS = 8
_MAX_CHAIN = 8
_MAX_NOTES = 10
_MAX_MESSAGE = 16_000
_REPEAT_SECONDS = 1.0
_REPORT_SECONDS = 60.0
_MAX_RECENT = 256
_SERVERS = frozenset(
    ("aiohttp", "cheroot", "daphne", "gevent", "granian", "gunicorn", "hypercorn", "tornado", "uvicorn", "waitress")
) | {"websockets", "werkzeug", "wsgiref"}
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())

_recent: dict[tuple[int, ...], tuple[float, Span | None, bool | None]] = {}
"""By identity, the last exceptions that were recorded: when, in which span, and whether as handled."""


@guarded
def record_exception(
    error: BaseException, *, handled: bool | None, within: Span | None = None, in_greenlet: bool = False
) -> None:
    """Queue an `exception` event, unless this exception has just been recorded on its way up.

    `handled` is None while that is not known. One that was logged as handled and then escapes is recorded again.
    `in_greenlet` says that it ended a greenlet, whose spawner may or may not ask for the result.
    """
    span = within or current()
    identity = _identity(error)
    if handled and (_reached_server(error) or _reached_interpreter(error)):
        handled = False
    if identity in _recent:
        when, where, was_handled = _recent[identity]
        same_work = span is None or (where is not None and where.cid == span.cid)
        if same_work and _is_recent(when, span, was_handled) and not (was_handled and handled is False):
            return
    _recent.pop(identity, None)
    _recent[identity] = (real.monotonic(), span, handled)
    if len(_recent) > _MAX_RECENT:
        for oldest in list(_recent)[: _MAX_RECENT // 2]:
            _recent.pop(oldest, None)
    data = _describe(error, span)
    data.update({"propagated": True} if handled is None else {"handled": handled})
    if in_greenlet:
        data["in_greenlet"] = True
    chain = _chain(error, span)
    if chain:
        data["chain"] = chain
    emit("exception", data["type"], data, span, status="error")


def span_of(error: BaseException) -> Span | None:
    """The span in which an exception was just recorded. Servers log a request's failure after they have left it."""
    when, span, handled = _recent.get(_identity(error), (0.0, None, True))
    return span if _is_recent(when, None, handled) else None


def _is_recent(when: float, span: Span | None, was_handled: bool | None) -> bool:
    """Whether an equal identity means the same exception. A busy server may be slow to log one that ended a request."""
    is_report = span is None and was_handled is False
    return real.monotonic() - when < (_REPORT_SECONDS if is_report else _REPEAT_SECONDS)


def _reached_interpreter(error: BaseException) -> bool:
    """Whether it ended the program or a thread. A program's own `excepthook` then logs it like one that it caught."""
    if error is getattr(real.modules["sys"], "last_value", None):
        return True
    outermost = next((frame for frame, _ in walk_tb(error.__traceback__)), None)
    return outermost is not None and outermost.f_globals.get("__name__") == "threading"


def _reached_server(error: BaseException) -> bool:
    """Whether a web server caught the exception, which means that the application's code did not handle it."""
    frames = [frame for frame, _ in walk_tb(error.__traceback__) if not is_recorder(frame)]
    if not frames or str(frames[0].f_globals.get("__name__")).partition(".")[0] not in _SERVERS:
        return False
    return any(locate(frame.f_code.co_filename)[1] for frame in frames)


def error_text(error: BaseException) -> str:
    """An exception as `Type: message`."""
    return f"{type(error).__name__}: {_message(error)}".removesuffix(": ")


def _identity(error: BaseException) -> tuple[int, ...]:
    """Tells exceptions apart without a reference, which would keep their frames and all that those hold alive."""
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    return id(error), id(type(error)), id(innermost), innermost.tb_lasti if innermost else 0


def _message(error: BaseException) -> str:
    try:
        with untraced(current()):
            return plain_text(str.__str__(str(error)), _MAX_MESSAGE)
    except Exception:
        return "<unprintable message>"


def _describe(error: BaseException, span: Span | None) -> dict[str, Any]:
    stack = [(frame, line) for frame, line in walk_tb(error.__traceback__) if not is_recorder(frame)]
    described: dict[str, Any] = {"type": type(error).__name__, "message": _message(error)}
    kept = range(len(stack))
    if len(stack) > _OUTER_FRAMES + _INNER_FRAMES:
        described["frames_cut"] = len(stack) - _OUTER_FRAMES - _INNER_FRAMES
    shown = {*kept[:_OUTER_FRAMES], *kept[-_INNER_FRAMES:]}
    with_locals = [place for place in sorted(shown) if locate(stack[place][0].f_code.co_filename)[1]]
    marks = marks_at(stack[0][0].f_back if stack else None, span)
    described["frames"] = []
    for place, (frame, line) in enumerate(stack):
        marks.enter(frame)
        if place in shown:
            marks.declare_values(frame, span)
            copied = describe_frame(frame, line, place in with_locals[-_FRAMES_WITH_LOCALS:], marks)
            if "locals" in copied:
                copied["locals"] = mask_fields(copied["locals"], span)
            described["frames"].append(copied)
    notes = error.__dict__.get("__notes__")
    if type(notes) is list:
        described["notes"] = [plain_text(note) for note in notes[:_MAX_NOTES] if type(note) is str]
    return described


def _chain(error: BaseException, span: Span | None) -> list[dict[str, Any]]:
    found = [error]
    chain: list[dict[str, Any]] = []
    for link in found:  # grows as it is walked
        related = [("member", member) for member in link.exceptions] if isinstance(link, _GROUP) else []
        if link.__cause__ is not None:
            related.append(("cause", link.__cause__))
        elif link.__context__ is not None:  # also after `from None`, which hides the cause from people, not from us
            related.append(("context", link.__context__))
        for relation, other in related:
            if len(chain) < _MAX_CHAIN and not any(other is known for known in found):
                found.append(other)
                chain.append({**_describe(other, span), "relation": relation})
    return chain
