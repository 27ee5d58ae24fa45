"""Follows conversations from one model call to the next, so that each item is recorded once and knows its cause.

An item's event id is a digest of its content and of all that came before it. A reader that has forgotten a
conversation, or never saw its start, therefore arrives at the same ids, and the store keeps each event once.
"""

import copy
from collections.abc import Iterator
from difflib import SequenceMatcher
from enum import IntEnum
from typing import Any

from crumbs_core.parsing.llm.items import Item, digest
from crumbs_core.parsing.llm.replies import Prompt, Reply

Fields = dict[str, Any]
"""An event's `id`, `kind`, `name`, `data`, `parent`, `links` and `status`."""

MAX_ITEMS = 50_000
_MAX_CONVERSATIONS = 500
_MAX_LINKS = 100


class _Overlap(IntEnum):
    """How much of an earlier call a new context repeats."""

    NONE = 0
    BRANCH = 1
    """More than the opening, after which the two part."""
    CONTEXT = 2
    OUTPUT = 3
    ALL = 4


class Conversations:
    """The recent conversations of one bundle, the newest last."""

    def __init__(self, cid: str) -> None:
        self.cid = cid
        self.recent: list[Conversation] = []
        self.tools = digest({})
        """A digest of the tool definitions that were recorded last."""
        self.output_ids: set[str] = set()

    @property
    def size(self) -> int:
        """The number of items that are remembered."""
        return sum(len(conversation.items) for conversation in self.recent)

    def ask(
        self, call: str, prompt: Prompt, parent: str | None, retried: "Conversation | None" = None
    ) -> tuple["Conversation", list[Fields], Fields]:
        """Take in a request. Return its conversation, the events that are new in it, and the call's own fields."""
        base = _continued(prompt, [retried] if retried else self.recent) or retried
        conversation = Conversation(self, call, prompt.items)
        events, fields = conversation.ask(prompt, base, parent)
        self.recent = [*(other for other in self.recent if other is not base), conversation][-_MAX_CONVERSATIONS:]
        excess = self.size - MAX_ITEMS
        while excess > 0 and len(self.recent) > 1:
            excess -= len(self.recent.pop(0).items)
        return conversation, events, fields

    def take_tool_call(self, name: str, call_id: str | None) -> str | None:
        """Return the event id of the call that a tool answers: the one with this vendor id, or else one not yet run."""
        for conversation in reversed(self.recent):
            for item in conversation.output:
                is_wanted = item.call_id == call_id if call_id else not item.has_run
                if item.kind == "tool.call" and item.name == name and is_wanted:
                    item.has_run = True
                    return item.id
        return None


class Conversation:
    """A model call's context and then its output. Once they are recorded, the items keep no content."""

    def __init__(self, bundle: Conversations, call: str, items: list[Item]) -> None:
        self.call = call
        self.items = items
        self.sent = len(items)
        """How many of the items are the call's context."""
        self.opening = len(items)
        """How many items the conversation's first call was given."""
        self.failed = False
        """The call gave no whole answer, so the same context may be sent again."""
        self._bundle = bundle
        self._chain = ""

    @property
    def output(self) -> list[Item]:
        return self.items[self.sent :]

    def ask(self, prompt: Prompt, base: "Conversation | None", parent: str | None) -> tuple[list[Fields], Fields]:
        """Return the events for what is new in the context, and the call's `parent`, `links` and `data`."""
        kept, seen = 0, set()
        if base:
            common = _common_start(base.items, self.items)
            _reuse_ids(base.items, self.items, common)
            kept, seen = min(common, base.sent), {item.id for item in base.items[: base.sent]}
            self.opening = min(base.opening, self.sent)
        events = list(self.record(0, parent))
        data = dict(prompt.data)
        if not data.get("prompt_version") and (system := [i.key for i in self.items if i.role == "system"]):
            data["prompt_version"] = system[0][:8]
        if (tools := digest(prompt.tools)) != self._bundle.tools:
            self._bundle.tools, data["tools"] = tools, prompt.tools
        if prompt.continues and not base:
            data["unrecorded_context"] = True
        if not self.items:
            return events, {**self._caused_by([parent]), "data": data}
        added = [item.id for item in self.items[kept:]]
        data["context"] = {"base": base.call if base and kept else None, "kept": kept, "added": added}
        causes = [event_id for event_id in added if event_id not in seen] or [self.items[-1].id]
        return events, {**self._caused_by(causes), "data": data}

    def answer(self, reply: Reply, *handles: str) -> list[Fields]:
        """Return the events for what the model produced."""
        self.items += reply.items
        if self.items:
            self.items[-1].handles += tuple(filter(None, (reply.id, *handles)))
        return list(self.record(self.sent, self.call, is_output=True))

    def record(self, start: int, parent: str | None, is_output: bool = False) -> Iterator[Fields]:
        """Give ids and causes to the items from `start` on. Yields the event of each that had no id."""
        waiting: list[Item] = []
        causes: list[str] = []
        replying = False
        for item in self.items[start:]:
            self._chain = digest(self._chain, item.key)
            call = _take_call(waiting, item) if item.kind == "tool.result" else None
            if replying and item.role != "assistant":
                causes = []
            replying = item.role == "assistant"
            if not item.id:
                if call:
                    item.id, item.name = result_id(call.id), call.name
                    cause = self._caused_by([call.id])
                else:
                    item.id, item.name = self._output_id() if is_output else self._chain, item.name or "tool"
                    cause = self._caused_by(causes if replying and causes and not is_output else [parent])
                event = {"id": item.id, "kind": item.kind, "name": item.name, "data": item.data, "status": item.status}
                yield event | cause
            item.data = {}
            if item.kind == "tool.call":
                waiting.append(item)
            elif not replying:
                causes.append(item.id)

    def match(self, items: list[Item], keys: set[str]) -> _Overlap:
        """Return how surely a context, whose items have these keys, carries this conversation on."""
        mine = self.items
        landmarks = mine[self.sent - 1 :] + mine[self.opening : self.opening + 1]
        if not (self.sent and any(item.key in keys for item in landmarks)):
            return _Overlap.NONE
        common = _common_start(mine, items)
        if self.output and common == len(mine):
            return _Overlap.ALL
        if self.output and self._ends_within(items, keys):
            return _Overlap.OUTPUT
        if common >= self.sent and (len(items) > self.sent or self.failed):
            return _Overlap.NONE if mine[self.sent - 1].role == "system" else _Overlap.CONTEXT
        return _Overlap.BRANCH if common > self.opening else _Overlap.NONE

    def _ends_within(self, items: list[Item], keys: set[str]) -> bool:
        """Whether the output is there although the start is not: old turns were dropped, or the prompt changed."""
        if any(item.call_id and item.key in keys for item in self.output):
            return True
        mine, theirs = ([item.key for item in side if item.role != "system"] for side in (self.items, items))
        return any(key == mine[-1] and theirs[: end + 1] == mine[-end - 1 :] for end, key in enumerate(theirs) if end)

    def _output_id(self) -> str:
        used = self._bundle.output_ids
        if self._chain in used:  # asked again, the model said the same again
            return digest(self._chain, self.call)
        if len(used) >= MAX_ITEMS:
            used.clear()
        used.add(self._chain)
        return self._chain

    def _caused_by(self, causes: list[Any]) -> Fields:
        return {"parent": causes[-1], "links": [{"cid": self._bundle.cid, "id": i} for i in causes[-_MAX_LINKS:-1]]}


def question_key(items: list[Item]) -> str | None:
    """Return a key for what a person asked last, with the conversation before it but not the agent's instructions."""
    end = max((place for place, item in enumerate(items) if item.role == "user"), default=None)
    return None if end is None else digest([item.key for item in items[: end + 1] if item.role != "system"])


def result_id(call: str) -> str:
    """A result has one id, whether it is seen when the tool returns or when the model is told."""
    return digest("result", call)


def _continued(prompt: Prompt, among: list[Conversation]) -> Conversation | None:
    """Return the conversation that a prompt carries on. Items that only the vendor keeps are added to the prompt."""
    if prompt.continues:
        for conversation in reversed(among):
            for end in range(len(conversation.items), 0, -1):
                if prompt.continues in conversation.items[end - 1].handles:
                    _carry_over(prompt, conversation.items[:end])
                    return conversation
        return None
    keys = {item.key for item in prompt.items}
    match, place = max(((one.match(prompt.items, keys), n) for n, one in enumerate(among)), default=(_Overlap.NONE, 0))
    return among[place] if match else None


def _take_call(waiting: list[Item], result: Item) -> Item | None:
    for place, call in enumerate(waiting):
        if call.call_id == result.call_id if result.call_id else result.name in ("", call.name):
            return waiting.pop(place)
    return None


def _common_start(one: list[Item], other: list[Item]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a.key != b.key)
    return next(differing, min(len(one), len(other)))


def _reuse_ids(known: list[Item], items: list[Item], common: int) -> None:
    pairs = list(zip(known[:common], items, strict=False))
    old, new = known[common:], items[common:]
    if old and new:
        for a, b, size in SequenceMatcher(None, [i.key for i in old], [i.key for i in new]).get_matching_blocks():
            pairs += zip(old[a : a + size], new[b : b + size], strict=True)
    for earlier, item in pairs:
        item.id, item.name, item.handles = earlier.id, earlier.name, earlier.handles


def _carry_over(prompt: Prompt, earlier: list[Item]) -> None:
    """Put the earlier items before a prompt's own. New instructions take the place of the old."""
    start = 1 if prompt.items and prompt.items[0].role == "system" else 0
    carried = earlier[1:] if start and earlier[0].role == "system" else earlier
    prompt.items[start:start] = map(copy.copy, carried)
