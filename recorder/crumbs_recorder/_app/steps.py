"""Events, and steps: work with a start and an end, which is the parent of what happens inside it.

Callers pass `data` that is already plain (see `snapshot`), and call from inside the guard.
"""

from __future__ import annotations

import marshal
import threading
from contextvars import ContextVar, Token
from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._app import process, real
from crumbs_recorder._app.ids import new_event_id, process_bundle
from crumbs_recorder._app.settings import settings

active: ContextVar[Step | None] = ContextVar("crumbs_step")
inherited: WeakKeyDictionary[threading.Thread, Step] = WeakKeyDictionary()
"""For each thread, the step in which it was started. Context variables follow tasks, but not threads."""


def current() -> Step | None:
    """The step in which the calling code runs."""
    try:
        return active.get()
    except LookupError:
        return inherited.get(threading.current_thread()) if inherited else None


def emit(kind: str, name: str, data: dict[str, Any], within: Step | None = None, **fields: Any) -> str:
    """Queue an event inside a step, by default the current one, and return its id. `fields` are those of `Draft`."""
    outbox = process.outbox()
    event = _event(kind, name, within or current())
    event.update(fields, data=data)
    if not process.OFF:
        packed = marshal.dumps(event)
        outbox.put(event["cid"], packed, len(packed))
    return str(event["id"])


def _event(kind: str, name: str, step: Step | None) -> dict[str, Any]:
    return {
        "cid": step.cid if step else process_bundle(),
        "id": new_event_id(),
        "ts": real.now(),
        "kind": kind,
        "name": name,
        "parent": step and step.id,
        "session": step and step.event["session"],
        "service": settings.service,
    }


class Step:
    """Work that has begun. Change `data` and `event` until `finish`; if it stays open for long, a `start` is stored.

    With `cid` it is the root of its work in that bundle; without, it lies inside the current step.
    """

    def __init__(self, kind: str, name: str, data: dict[str, Any], cid: str | None = None, **fields: Any) -> None:
        self._outbox = process.outbox()
        outer = None if cid else current()
        self.event = _event(kind, name, outer)
        self.event["data"] = data
        if fields:
            self.event.update(fields)
        if cid:
            self.event["cid"] = cid
        self.data = data
        self.cid: str = self.event["cid"]
        self.id: str = self.event["id"]
        self._root = outer.root if outer else None
        self.finished = False
        self.held: set[Any] = set()
        """Objects that hold back an event, and whose `release` is called when this step ends."""
        self._began = real.monotonic()
        self._final: bytes | None = None
        if not process.OFF:
            self._outbox.put(self.cid, self, 0)

    @property
    def root(self) -> Step:
        """The request, run or test that this step is part of."""
        return self._root or self

    def enter(self) -> Token[Step | None]:
        """Make this the current step, until `leave` is given the result."""
        return active.set(self)

    def leave(self, token: Token[Step | None]) -> None:
        """Undo `enter`."""
        try:
            active.reset(token)
        except ValueError:  # a generator was entered in one context and is closed in another
            if active.get(None) is self:
                active.set(None if token.old_value is Token.MISSING else token.old_value)

    def stop_clock(self) -> None:
        """Fix the duration, for work that is over although its event is still to be filled in."""
        if "duration_ms" not in self.event:
            self.event["duration_ms"] = (real.monotonic() - self._began) * 1000

    def finish(self, status: str = "ok") -> None:
        """Queue the finished event. Only the first call counts, and only in the process that began the step."""
        if self.finished or process.OFF or self._outbox is not process.outbox():
            return
        self.finished = True
        self.stop_clock()
        for held in list(self.held):
            held.release()
        self.event["status"] = status
        self._final = marshal.dumps(self.event)
        if (
            self._outbox.put(self.cid, self, len(self._final))
            and self._root is None
            and self.event["kind"] != "db.query"
        ):
            self._outbox.hurry(failed=status == "error")

    def take(self, begun_before: float) -> bytes | None:
        """See `outbox.Pending`."""
        if self._final is not None:
            final, self._final = self._final, b""
            return final
        return marshal.dumps({**self.event, "phase": "start"}) if self._began < begun_before else None
