"""Follows conversations from one model call to the next, so that each item is recorded once and knows its cause.

An item's event id is a digest of its content and of all that came before it. So a source that has forgotten a
conversation, or never saw its start, arrives at the same ids, and the writer stores them once.
"""

from __future__ import annotations

import copy
from collections import OrderedDict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from crumbs_recorder._llm.items import Item, digest
from crumbs_recorder._llm.replies import Prompt, Reply

Fields = dict[str, Any]
"""An event's `id`, `kind`, `name`, `data`, `parent`, `links` and `status`."""

MAX_THREADS = 500
MAX_ITEMS = 50_000
RETRY_SECONDS = 600
"""The same question counts as a retry of a failure for so long after it."""
_MAX_LINKS = 100


class Run:
    """What the conversations in one bundle share."""

    def __init__(self, cid: str) -> None:
        self.cid = cid
        self.tools = digest({})
        self.produced: set[str] = set()


class Thread:
    """A model call's context and then its output. Once they are recorded, the items keep no content."""

    def __init__(self, run: Run, call: str, items: list[Item]) -> None:
        self.run = run
        self.call = call
        self.items = items
        self.sent = len(items)
        self.opening = len(items)
        """How many items the conversation's first call was given."""
        self.failed = False
        """The call gave no whole answer, so the same context may be sent again."""
        self._chain = ""

    def ask(self, prompt: Prompt, base: Thread | None, within: str | None) -> tuple[list[Fields], Fields]:
        """The events for what is new in the context, and the call's `parent`, `links` and `data`."""
        known = base.items if base else []
        common = _common_start(known, self.items)
        _reuse_ids(known, self.items, common)
        kept = min(common, base.sent) if base else 0
        if base:
            self.opening = min(base.opening, self.sent)
        events = list(self.record(0, within))
        seen = {item.id for item in known[: base.sent]} if base else set()
        causes = [item.id for item in self.items[kept:] if item.id not in seen] or [i.id for i in self.items[-1:]]
        data = dict(prompt.data)
        if not data.get("prompt_version") and (system := [i.key for i in self.items if i.role == "system"]):
            data["prompt_version"] = system[0][:8]
        if (tools := digest(prompt.tools)) != self.run.tools:
            self.run.tools, data["tools"] = tools, prompt.tools
        if prompt.continues and not base:
            data["unrecorded_context"] = True
        if self.items:
            added = [item.id for item in self.items[kept:]]
            data["context"] = {"base": base.call if base and kept else None, "kept": kept, "added": added}
        return events, {**self._caused_by(causes or [within]), "data": data}

    def answer(self, reply: Reply, *handles: str) -> list[Fields]:
        """The events for what the model produced."""
        self.items += reply.items
        if self.items:
            self.items[-1].handles += tuple(filter(None, (reply.id, *handles)))
        return list(self.record(self.sent, self.call, produced=True))

    def record(self, start: int, within: str | None, produced: bool = False) -> Iterator[Fields]:
        """Give ids and causes to the items from `start` on. Yields the event of each that had no id."""
        waiting: list[Item] = []
        causes: list[str] = []
        replying = False
        for item in self.items[start:]:
            self._chain = digest(self._chain, item.key)
            call = _take_call(waiting, item) if item.kind == "tool.result" else None
            if causes and replying and item.role != "assistant":
                causes = []
            replying = item.role == "assistant"
            if not item.id:
                item.id = result_id(call.id) if call else self._new_id(produced)
                item.name = call.name if call else item.name or "tool"
                cause = [call.id] if call else causes if replying and causes and not produced else [within]
                event = {"id": item.id, "kind": item.kind, "name": item.name, "data": item.data, "status": item.status}
                yield {**event, **self._caused_by(cause)}
            item.data = {}
            if item.kind == "tool.call":
                waiting.append(item)
            elif not replying:
                causes.append(item.id)

    def likeness(self, items: list[Item], keys: set[str]) -> int:
        """How surely a context carries this conversation on; 0 if it does not."""
        mine = self.items
        if not (self.sent and any(item.key in keys for item in mine[self.sent - 1 :] + mine[self.opening :][:1])):
            return 0
        common = _common_start(mine, items)
        if common == len(mine) > self.sent:
            return 4
        if len(mine) > self.sent and self._ends_within(items, keys):
            return 3
        if common >= self.sent and (len(items) > self.sent or self.failed):
            return 2 if mine[self.sent - 1].role != "system" else 0
        return 1 if common > self.opening else 0

    def _ends_within(self, items: list[Item], keys: set[str]) -> bool:
        """Whether the output is there although the start is not: old turns were dropped, or the prompt changed."""
        if any(item.call_id and item.key in keys for item in self.items[self.sent :]):
            return True
        mine, theirs = ([item.key for item in side if item.role != "system"] for side in (self.items, items))
        return any(key == mine[-1] and theirs[: end + 1] == mine[-end - 1 :] for end, key in enumerate(theirs) if end)

    def _new_id(self, produced: bool) -> str:
        if not produced:
            return self._chain
        if self._chain in self.run.produced:  # asked again, the model said the same again
            return digest(self._chain, self.call)
        if len(self.run.produced) >= MAX_ITEMS:
            self.run.produced.clear()
        self.run.produced.add(self._chain)
        return self._chain

    def _caused_by(self, causes: list[Any]) -> Fields:
        return {"parent": causes[-1], "links": [{"cid": self.run.cid, "id": i} for i in causes[-_MAX_LINKS:-1]]}


class Threads:
    """The conversations that were last heard of, the newest last."""

    def __init__(self) -> None:
        self.recent: list[Thread] = []

    def find(self, prompt: Prompt, among: list[Thread]) -> Thread | None:
        """The conversation that a prompt carries on. Items that only the vendor keeps are added to the prompt."""
        if prompt.continues:
            for thread in reversed(among):
                for end in range(len(thread.items), 0, -1):
                    if prompt.continues in thread.items[end - 1].handles:
                        _carry_over(prompt, thread.items[:end])
                        return thread
            return None
        keys = {item.key for item in prompt.items}
        likeness, place = max(((t.likeness(prompt.items, keys), n) for n, t in enumerate(among)), default=(0, 0))
        return among[place] if likeness else None

    def add(self, thread: Thread, base: Thread | None) -> None:
        """Remember a call in place of the one that it carries on, and forget the oldest beyond the limits."""
        recent = [other for other in self.recent[1 - MAX_THREADS :] if other is not base]
        size = sum(len(other.items) for other in recent) + len(thread.items)
        while recent and size > MAX_ITEMS:
            size -= len(recent.pop(0).items)
        self.recent = [*recent, thread]


def question_key(items: list[Item]) -> str | None:
    """Return a key for what a person asked last, with the conversation before it but not the agent's instructions."""
    end = max((place for place, item in enumerate(items) if item.role == "user"), default=None)
    return None if end is None else digest([item.key for item in items[: end + 1] if item.role != "system"])


def remember(known: OrderedDict[Any, Any], key: Any, value: Any, limit: int = MAX_THREADS) -> None:
    """Set a key, and forget the oldest one beyond the limit."""
    known[key] = value
    known.move_to_end(key)
    if len(known) > limit:
        known.popitem(last=False)


def result_id(call: str) -> str:
    """A result has one id, whether it is seen when the tool returns or when the model is told."""
    return digest("result", call)


def _take_call(waiting: list[Item], result: Item) -> Item | None:
    for place, call in enumerate(waiting):
        if call.call_id == result.call_id if result.call_id else result.name in ("", call.name):
            return waiting.pop(place)
    return None


def _common_start(one: list[Item], other: list[Item]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other)) if a.key != b.key), min(len(one), len(other)))


def _reuse_ids(known: list[Item], items: list[Item], common: int) -> None:
    pairs = list(zip(known[:common], items))
    old, new = known[common:], items[common:]
    if old and new:
        for a, b, size in SequenceMatcher(None, [i.key for i in old], [i.key for i in new]).get_matching_blocks():
            pairs += zip(old[a : a + size], new[b : b + size])
    for earlier, item in pairs:
        item.id, item.name, item.handles = earlier.id, earlier.name, earlier.handles


def _carry_over(prompt: Prompt, earlier: list[Item]) -> None:
    """New instructions take the place of the old."""
    system = [item for item in prompt.items[:1] if item.role == "system"]
    carried = earlier[1:] if system and earlier[0].role == "system" else earlier
    prompt.items[: len(system)] = system + [copy.copy(item) for item in carried]
