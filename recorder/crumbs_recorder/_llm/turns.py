"""A conversation outside any bundle, request or test gets a bundle of its own, with a span for each turn.

A turn lasts from a question to the model's answer, with all the tool calls between them.
"""

from __future__ import annotations

import atexit
import os
from collections import OrderedDict
from typing import Any, NamedTuple, TypeVar

from crumbs_recorder._core.spans import Span, active, current
from crumbs_recorder._llm.matching import Fingerprint, LastCall, Likeness
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_bundle_id, process_bundle
from crumbs_recorder._shared.recent import MAX_REMEMBERED, RETRY_SECONDS, remember
from crumbs_recorder._shared.settings import settings

S = TypeVar("S", bound=Span)


class ConversationBundle:
    """A bundle that was made for a conversation."""

    def __init__(self, session: str | None = None) -> None:
        self.cid = new_bundle_id()
        self._session = session
        self._root: str | None = None

    def begin(self, kind: type[S], name: str, cause: Span | None, retried: FailedTurn | None, **fields: Any) -> S:
        """Begin a turn's span. The first is the root of the bundle, and the parent of the others."""
        links = [{"cid": cause.cid, "id": cause.id}] if cause else None
        data = {"agent": settings.service}
        if retried and retried.bundle is self:
            data["retry_of"] = retried.first_attempt
        span = kind("span", name, data, self.cid, parent=self._root, links=links, session=self._session, **fields)
        self._root = self._root or span.id
        return span


class Turn(Span):
    """While the application runs the tools that the model asked for, this is its current span."""

    bundle: ConversationBundle
    outer: Span | None = None
    instructions: int | None = None
    question: str | None = None


class FailedTurn(NamedTuple):
    bundle: ConversationBundle
    first_attempt: str
    time: float


_lock = real.RLock()
_last_calls: OrderedDict[LastCall, ConversationBundle] = OrderedDict()
_open_turns: dict[str, Turn] = {}
"""By bundle id, the oldest first."""
_failures: OrderedDict[str, FailedTurn] = OrderedDict()


def enclosing() -> Span | None:
    """Return the current span, if it lies in a bundle, request or test."""
    span = current()
    if span is None or isinstance(span.root, Turn) or span.root.event["kind"] == "process":
        return None
    return None if span.cid == process_bundle() else span


def find_bundle(request: Fingerprint) -> ConversationBundle | None:
    """Return the bundle of the conversation that a request carries on."""
    with _lock:
        previous = _find_previous(request, None)
        return _last_calls[previous] if previous else None


def note_call(request: Fingerprint, bundle: ConversationBundle) -> LastCall:
    """Remember a call whose bundle is known already, so that a later call can find the bundle."""
    with _lock:
        return _replace(_find_previous(request, bundle), request, bundle)


def join_turn(request: Fingerprint, bundle: ConversationBundle | None) -> tuple[Turn, LastCall]:
    """Return the turn for a call, beginning it if need be. `bundle` is that of an earlier attempt at the call."""
    with _lock:
        previous = _find_previous(request, bundle)
        if previous:
            bundle = _last_calls[previous]
        turn = _open_turns.get(bundle.cid) if bundle else None
        if not turn:
            retried = take_failure(request.question)
            bundle = bundle or (retried.bundle if retried else ConversationBundle())
            turn = _open_turns.get(bundle.cid) or _begin_turn(bundle, request, retried)
            turn.question = request.question
        return turn, _replace(previous, request, turn.bundle)


def turn_waiting_for(tool_call_id: str) -> Turn | None:
    """Return the open turn in which a model asked for a tool call."""
    with _lock:
        asking = (bundle for last, bundle in reversed(_last_calls.items()) if tool_call_id in last.reply_ids)
        return next((_open_turns[bundle.cid] for bundle in asking if bundle.cid in _open_turns), None)


def end_turn(turn: Turn, status: str) -> None:
    if _open_turns.get(turn.cid) is turn:
        del _open_turns[turn.cid]
    if active.get(None) is turn:
        active.set(turn.outer)
    if status == "error":
        note_failure(turn.question, turn.bundle, turn)
    turn.finish(status)


def note_failure(question: str | None, bundle: ConversationBundle, turn: Span) -> None:
    """Remember a failed turn, so that asking the same again counts as its retry."""
    if question:
        remember(_failures, question, FailedTurn(bundle, turn.data.get("retry_of", turn.id), real.monotonic()))


def take_failure(question: str | None) -> FailedTurn | None:
    """Return the failed turn that a question retries, if there is one."""
    failure = _failures.pop(question or "", None)
    return failure if failure and real.monotonic() - failure.time < RETRY_SECONDS else None


def _find_previous(request: Fingerprint, within: ConversationBundle | None) -> LastCall | None:
    """Of two calls that match equally, prefer the one in whose bundle the caller runs, and then the newer."""
    span = current()
    best, best_rank = None, (Likeness.NONE, True)
    for last, bundle in reversed(_last_calls.items()):
        if within in (None, bundle):
            rank = last.match(request), span is not None and span.cid == bundle.cid
            if rank > best_rank:
                best, best_rank = last, rank
    return best


def _replace(previous: LastCall | None, request: Fingerprint, bundle: ConversationBundle) -> LastCall:
    if previous:
        _last_calls.pop(previous, None)
    last = LastCall(request, previous)
    remember(_last_calls, last, bundle)
    return last


def _begin_turn(bundle: ConversationBundle, request: Fingerprint, retried: FailedTurn | None) -> Turn:
    outer = current()
    # The same agent starts afresh, so it has left the last conversation. Another agent is called by a tool.
    if isinstance(outer, Turn) and (outer.finished or outer.instructions == request.instructions):
        outer = outer.outer
        active.set(outer)
    turn = bundle.begin(Turn, str(settings.service), outer, retried)
    turn.bundle, turn.outer, turn.instructions = bundle, outer, request.instructions
    _open_turns[bundle.cid] = turn
    if len(_open_turns) > MAX_REMEMBERED:
        end_turn(next(iter(_open_turns.values())), "unknown")
    return turn


@atexit.register
@guarded
def _end_open_turns() -> None:
    for turn in list(_open_turns.values()):
        end_turn(turn, "unknown")


def _forget_parent() -> None:
    global _lock
    _lock = real.RLock()
    _open_turns.clear()
    _failures.clear()


os.register_at_fork(after_in_child=_forget_parent)
