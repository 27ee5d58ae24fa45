"""Records an exception with its chain, frames, source lines and locals."""

from __future__ import annotations

import builtins
import time
from traceback import walk_tb
from typing import Any

from crumbs_recorder._app.frames import describe_frame, is_recorder, locate
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.snapshot import plain_text
from crumbs_recorder._app.steps import Step, current, emit

_OUTER_FRAMES = 15
_INNER_FRAMES = 45
_FRAMES_WITH_LOCALS = 8
_MAX_CHAIN = 8
_ECHO_SECONDS = 1.0
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())

_recent: dict[tuple[int, ...], tuple[float, Step | None, bool | None]] = {}
"""By identity, the last exceptions that were recorded: when, in which step, and whether as handled."""


@guarded
def record_exception(error: BaseException, *, handled: bool | None, within: Step | None = None) -> None:
    """Queue an `exception` event, unless this exception has just been recorded on its way up.

    `handled` is None while that is not known. One that was logged as handled and then gets away is recorded again.
    """
    step = within or current()
    identity = _identity(error)
    if identity in _recent:
        when, where, was_handled = _recent[identity]
        same_work = step is None or (where is not None and where.cid == step.cid)
        if same_work and time.monotonic() - when < _ECHO_SECONDS and not (was_handled and handled is False):
            return
    if len(_recent) > 64:
        _recent.clear()
    _recent[identity] = (time.monotonic(), step, handled)
    data = _describe(error)
    data.update({"propagated": True} if handled is None else {"handled": handled})
    chain = _chain(error)
    if chain:
        data["chain"] = chain
    emit("exception", data["type"], data, step, status="error")


def origin(error: BaseException) -> Step | None:
    """The step in which an exception was just recorded. Servers log a request's failure after they have left it."""
    when, step, _ = _recent.get(_identity(error), (0.0, None, False))
    return step if time.monotonic() - when < _ECHO_SECONDS else None


def error_text(error: BaseException) -> str:
    """`Type: message`."""
    return f"{type(error).__name__}: {_message(error)}".removesuffix(": ")


def _identity(error: BaseException) -> tuple[int, ...]:
    """Tells exceptions apart without a reference, which would keep their frames and all that those hold alive."""
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    return id(error), id(type(error)), id(innermost), innermost.tb_lasti if innermost else 0


def _message(error: BaseException) -> str:
    try:
        return plain_text(str.__str__(str(error)), 16_000)
    except Exception:
        return "<unprintable message>"


def _describe(error: BaseException) -> dict[str, Any]:
    stack = [(frame, line) for frame, line in walk_tb(error.__traceback__) if not is_recorder(frame)]
    described: dict[str, Any] = {"type": type(error).__name__, "message": _message(error)}
    if len(stack) > _OUTER_FRAMES + _INNER_FRAMES:
        described["frames_cut"] = len(stack) - _OUTER_FRAMES - _INNER_FRAMES
        stack = stack[:_OUTER_FRAMES] + stack[-_INNER_FRAMES:]
    own = [place for place, (frame, _) in enumerate(stack) if locate(frame.f_code.co_filename)[1]]
    with_locals = own[-_FRAMES_WITH_LOCALS:]
    described["frames"] = [
        describe_frame(frame, line, place in with_locals) for place, (frame, line) in enumerate(stack)
    ]
    notes = error.__dict__.get("__notes__")
    if type(notes) is list:
        described["notes"] = [plain_text(note) for note in notes[:10] if type(note) is str]
    return described


def _chain(error: BaseException) -> list[dict[str, Any]]:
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
                chain.append({**_describe(other), "relation": relation})
    return chain
