"""Records model calls in the application, each in the run that it belongs to.

Inside a bundle, request or test, that is the run. Elsewhere a conversation gets a bundle of its own, with a span for
each turn: from a question to the model's answer.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
from typing import Any

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.ids import new_bundle_id, new_event_id, process_bundle
from crumbs_recorder._app.settings import settings
from crumbs_recorder._app.snapshot import Limits, plain_text, snapshot
from crumbs_recorder._app.steps import Step, active, current, emit
from crumbs_recorder._integrations._llm.replies import Prompt, Reply
from crumbs_recorder._integrations._llm.threads import MAX_THREADS, Fields, Run, Thread, Threads

CONTENT = Limits(depth=32, items=20_000, text=400_000, total=1_000_000)

threads = Threads()
_lock = threading.RLock()
_turns: dict[str, Turn] = {}
"""The open turn of each conversation that has a bundle of its own, the oldest first."""


class OwnRun(Run):
    """A bundle that was made for a conversation."""

    def __init__(self, session: str | None = None) -> None:
        super().__init__(new_bundle_id())
        self.session = session
        self.root: str | None = None

    def span(self, kind: type[Step], name: str, cause: Step | None, **fields: Any) -> Any:
        """Begin a turn. The first is the root of the bundle, and the parent of the others."""
        links = [{"cid": cause.cid, "id": cause.id}] if cause else None
        fields.update(parent=self.root, links=links, session=self.session)
        step = kind("span", name, {"agent": settings.service}, self.cid, **fields)
        self.root = self.root or step.id
        return step


class Turn(Step):
    """While the application runs the tools that the model asked for, this is its current step."""

    outer: Step | None = None
    prompt_version: str | None = None


def enclosing() -> Step | None:
    """The current step, if it lies in a bundle, request or test."""
    step = current()
    if step is None or isinstance(step.root, Turn) or step.root.event["kind"] == "process":
        return None
    return None if step.cid == process_bundle() else step


def find_conversation(prompt: Prompt) -> Thread | None:
    """Among those with a bundle of their own. Of two that are alike, the one in which the caller runs."""
    step = current()
    own = [thread for thread in threads.recent if isinstance(thread.run, OwnRun)]
    return threads.find(prompt, sorted(own, key=lambda thread: step is not None and thread.run.cid == step.cid))


def open_turn(cid: str) -> Step | None:
    return _turns.get(cid)


def record(event: Fields, within: Step | None, **fields: Any) -> None:
    kind, name, data = event.pop("kind"), event.pop("name"), event.pop("data")
    emit(kind, plain_text(name), snapshot(data, CONTENT), within, **event, **fields)


class ModelCall:
    """One `llm.call`, from its request to its reply. `within` is the step that it belongs to, if any."""

    def __init__(self, prompt: Prompt, within: Step | None, run: Run | None = None) -> None:
        self._forced, self._continues = prompt.forced, prompt.continues
        self._turn: Turn | None = None
        with _lock:
            if within:
                near = [thread for thread in threads.recent if thread.run.cid == within.cid]
                base = threads.find(prompt, near)
                run = near[-1].run if near else run or Run(within.cid)
            else:
                base = find_conversation(prompt)
                run = base.run if base else OwnRun()
                within = self._turn = _turns.get(run.cid) or _begin_turn(run, prompt)
            self.thread = Thread(run, new_event_id(), prompt.items)
            events, fields = self.thread.ask(prompt, base, within.id)
            threads.add(self.thread, base)
        self._within = within
        for event in events:
            record(event, within)
        data = snapshot({key: value for key, value in fields.pop("data").items() if value is not None}, CONTENT)
        if "agent" not in within.root.data:
            data["agent"] = settings.service
        token = within.enter()
        try:
            self.step = Step("llm.call", str(data.get("model", "model")), data, id=self.thread.call, **fields)
        finally:
            within.leave(token)

    @guarded
    def end(self, reply: Reply, status: str = "ok", ended: float | None = None) -> None:
        """Only the first call counts. `ended` is the time of the last byte, for a stream that was left unread."""
        step = self.step
        if step.finished:
            return
        step.data.update(snapshot({key: value for key, value in reply.data.items() if value not in (None, "")}))
        if step.data.get("finish_reason") in ("refusal", "content_filter") or any(
            item.data.get("refusal") for item in reply.items
        ):
            step.data["refusal"] = True
        status = "error" if status == "ok" and "error" in step.data else status
        moment = max(ended or time.time(), step.event["ts"])
        step.event["duration_ms"] = (moment - step.event["ts"]) * 1000
        step.finish(status)
        self.thread.failed = status != "ok"
        for event in self.thread.answer(reply, self._continues):
            record(event, self._within, ts=moment)
        if not self._turn:
            return
        if status == "ok" and not self._forced and reply.items and reply.items[-1].kind == "tool.call":
            self._turn.enter()
        else:
            if status == "error":
                self._turn.data["error"] = step.data.get("error")
            _end_turn(self._turn, status)


def _begin_turn(run: Any, prompt: Prompt) -> Turn:
    version = next((item.key for item in prompt.items if item.role == "system"), None)
    outer = current()
    # The same agent starts afresh, so it has left the last conversation. Another agent is called by a tool.
    if isinstance(outer, Turn) and (outer.finished or outer.prompt_version == version):
        active.set(outer := outer.outer)
    turn: Turn = run.span(Turn, str(settings.service), outer)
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
    _lock = threading.RLock()
    _turns.clear()


os.register_at_fork(after_in_child=_forget_parent)
