"""Records model calls in the application, each in the run that it belongs to.

Inside a bundle, request or test, that is the run. Elsewhere a conversation gets a bundle of its own, with a span for
each turn: from a question to the model's answer.
"""

from __future__ import annotations

import atexit
import os
from collections import OrderedDict
from typing import Any, NamedTuple, cast

from crumbs_recorder._core.spans import Span, active, current, emit
from crumbs_recorder._llm.endings import ending_of
from crumbs_recorder._llm.replies import Prompt, Reply
from crumbs_recorder._llm.threads import (
    MAX_THREADS,
    RETRY_SECONDS,
    Fields,
    Run,
    Thread,
    Threads,
    question_key,
    remember,
)
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_bundle_id, new_event_id, process_bundle
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import Limits, plain_text, snapshot

CONTENT = Limits(depth=32, items=20_000, text=400_000, total=1_000_000)

threads = Threads()
_lock = real.RLock()
_turns: dict[str, Turn] = {}
"""The open turn of each conversation that has a bundle of its own, the oldest first."""


class OwnRun(Run):
    """A bundle that was made for a conversation."""

    def __init__(self, session: str | None = None) -> None:
        super().__init__(new_bundle_id())
        self.session = session
        self.root: str | None = None

    def span(self, kind: type[Span], name: str, cause: Span | None, retried: Failure | None, **fields: Any) -> Any:
        """Begin a turn. The first is the root of the bundle, and the parent of the others."""
        links = [{"cid": cause.cid, "id": cause.id}] if cause else None
        fields.update(parent=self.root, links=links, session=self.session)
        data = {"agent": settings.service}
        if retried and retried.run is self:
            data["retry_of"] = retried.first
        span = kind("span", name, data, self.cid, **fields)
        self.root = self.root or span.id
        return span


class Turn(Span):
    """While the application runs the tools that the model asked for, this is its current span."""

    outer: Span | None = None
    prompt_version: str | None = None
    question: str | None = None


class Failure(NamedTuple):
    """A turn that failed. `first` is the span of the first attempt at it."""

    run: OwnRun
    first: str
    time: float


_failures: OrderedDict[str, Failure] = OrderedDict()


def note_failure(question: str | None, run: OwnRun, turn: Span) -> None:
    """Remember a failed turn, so that asking the same again counts as its retry."""
    if question:
        remember(_failures, question, Failure(run, turn.data.get("retry_of", turn.id), real.monotonic()))


def take_failure(question: str | None) -> Failure | None:
    """Return the failed turn that a question retries, if there is one."""
    failure = _failures.pop(question or "", None)
    return failure if failure and real.monotonic() - failure.time < RETRY_SECONDS else None


def enclosing() -> Span | None:
    """The current span, if it lies in a bundle, request or test."""
    span = current()
    if span is None or isinstance(span.root, Turn) or span.root.event["kind"] == "process":
        return None
    return None if span.cid == process_bundle() else span


def find_conversation(prompt: Prompt) -> Thread | None:
    """Among those with a bundle of their own. Of two that are alike, the one in which the caller runs."""
    span = current()
    own = [thread for thread in threads.recent if isinstance(thread.run, OwnRun)]
    return threads.find(prompt, sorted(own, key=lambda thread: span is not None and thread.run.cid == span.cid))


def open_turn(cid: str) -> Span | None:
    return _turns.get(cid)


def record(event: Fields, within: Span | None, **fields: Any) -> None:
    kind, name, data = event.pop("kind"), event.pop("name"), event.pop("data")
    emit(kind, plain_text(name), snapshot(data, CONTENT), within, **event, **fields)


class ModelCall:
    """One `llm.call`, from its request to its reply.

    `within` is the span that it belongs to, if any. `earlier` is the attempt at the same call that came before it.
    """

    thread: Thread
    span: Span
    _within: Span

    def __init__(
        self, prompt: Prompt, within: Span | None, run: Run | None = None, earlier: ModelCall | None = None
    ) -> None:
        self._forced, self._conversation = prompt.forced, prompt.conversation
        self._turn: Turn | None = None
        self._outcome: tuple[str, bool] | None = None
        self.may_be_retried = False
        """While this is set, the end of the call leaves its turn open. `settle` clears it."""
        base: Thread | None
        with _lock:
            if earlier:
                base = threads.find(prompt, [earlier.thread]) or earlier.thread
                within, run = None if earlier.has_own_run else earlier._within, base.run
            elif within:
                near = [thread for thread in threads.recent if thread.run.cid == within.cid]
                base = threads.find(prompt, near)
                run = near[-1].run if near else run
            else:
                base = find_conversation(prompt)
            if not within:
                run, self._turn = _turn_for(prompt, base)
                within = self._turn
            self.thread = Thread(run or Run(within.cid), new_event_id(), prompt.items)
            events, fields = self.thread.ask(prompt, base, within.id)
            threads.add(self.thread, base)
        self._within = within
        for event in events:
            record(event, within)
        data = snapshot({key: value for key, value in fields.pop("data").items() if value is not None}, CONTENT)
        if "agent" not in within.root.data:
            data["agent"] = settings.service
        self.span = self._begin_span(data, earlier.span if earlier else None, **fields)

    @property
    def has_own_run(self) -> bool:
        """Whether the call lies outside any bundle, request or test."""
        return self._turn is not None

    def _begin_span(self, data: dict[str, Any], earlier: Span | None, **fields: Any) -> Span:
        if earlier:
            data.update(retry_of=earlier.id, retries=earlier.data.get("retries", 0) + 1)
        token = self._within.enter()
        try:
            return Span("llm.call", str(data.get("model", "model")), data, id=self.thread.call, **fields)
        finally:
            self._within.leave(token)

    def retry(self, failure: Reply) -> None:
        """End the attempt so far as failed, and go on as the next one, with the same context."""
        failed = self.span
        data = {key: value for key, value in failed.data.items() if key != "tools"}
        if "context" in data:
            data["context"] = {"base": failed.id, "kept": self.thread.sent, "added": []}
        failed.data.update(_stated(failure))
        failed.finish("error")
        self.thread.call = new_event_id()
        self.span = self._begin_span(data, failed, parent=failed.event["parent"], links=failed.event["links"])

    @guarded
    def end(self, reply: Reply, status: str = "ok", ended: float | None = None) -> None:
        """Only the first call counts. `ended` is the time of the last byte, for a stream that was left unread."""
        span = self.span
        if span.finished:
            return
        span.data.update(_stated(reply))
        if ending_of(span.data) in ("refused", "filtered") or any(item.data.get("refusal") for item in reply.items):
            span.data["refusal"] = True
        status = "error" if status == "ok" and "error" in span.data else status
        moment = max(ended or real.now(), span.event["ts"])
        span.event["duration_ms"] = (moment - span.event["ts"]) * 1000
        span.finish(status)
        self.thread.failed = status != "ok" or ending_of(span.data) is not None
        for event in self.thread.answer(reply, self._conversation if status == "ok" else ""):
            record(event, self._within, ts=moment)
        wants_tool = not self._forced and bool(reply.items) and reply.items[-1].kind == "tool.call"
        self._outcome = status, wants_tool
        if not self.may_be_retried:
            self.settle()

    def settle(self) -> None:
        """Take this attempt as the last. Once it has ended, its turn ends too or goes on to the tools."""
        self.may_be_retried = False
        outcome, self._outcome = self._outcome, None
        if not (self._turn and outcome):
            return
        status, wants_tool = outcome
        if status == "ok" and wants_tool:
            self._turn.enter()
            return
        if status == "error":
            self._turn.data["error"] = self.span.data.get("error")
            note_failure(self._turn.question, cast(OwnRun, self.thread.run), self._turn)
        _end_turn(self._turn, status)


def _stated(reply: Reply) -> dict[str, Any]:
    return dict(snapshot({key: value for key, value in reply.data.items() if value not in (None, "")}))


def _turn_for(prompt: Prompt, base: Thread | None) -> tuple[Any, Turn]:
    """Return the run and the turn for a call outside any request, beginning them if need be."""
    if base and base.run.cid in _turns:
        return base.run, _turns[base.run.cid]
    question = question_key(prompt.items)
    retried = take_failure(question)
    run: Any = base.run if base else retried.run if retried else OwnRun()
    turn = _turns.get(run.cid) or _begin_turn(run, prompt, retried)
    turn.question = question
    return run, turn


def _begin_turn(run: OwnRun, prompt: Prompt, retried: Failure | None) -> Turn:
    version = next((item.key for item in prompt.items if item.role == "system"), None)
    outer = current()
    # The same agent starts afresh, so it has left the last conversation. Another agent is called by a tool.
    if isinstance(outer, Turn) and (outer.finished or outer.prompt_version == version):
        active.set(outer := outer.outer)
    turn: Turn = run.span(Turn, str(settings.service), outer, retried)
    turn.outer, turn.prompt_version = outer, version
    _turns[run.cid] = turn
    if len(_turns) > MAX_THREADS:
        _end_turn(next(iter(_turns.values())), "unknown")
    return turn


def _end_turn(turn: Turn, status: str) -> None:
    if _turns.get(turn.cid) is turn:
        del _turns[turn.cid]
    if active.get(None) is turn:
        active.set(turn.outer)
    turn.finish(status)


@atexit.register
@guarded
def _end_open_turns() -> None:
    for turn in list(_turns.values()):
        _end_turn(turn, "unknown")


def _forget_parent() -> None:
    global _lock
    _lock = real.RLock()
    _turns.clear()
    _failures.clear()


os.register_at_fork(after_in_child=_forget_parent)
