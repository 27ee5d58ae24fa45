"""Who spoke in a run, and which tools were used with what outcome."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_mcp._agents.contents import OUTPUT_KEYS, arguments_of, is_empty, output_of, reports_error, said
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render.quoting import name

Outcome = Literal["ok", "failed", "denied", "empty", "unanswered"]

_PEOPLE = ("user", "human", "customer")
_READS = re.compile(
    r"(?<![a-z])(?:get|find|search|look_?up|list|fetch|read|query|retrieve|browse|check)(?![a-z])|(?:Search|Lookup)"
)


@dataclass(eq=False)
class Use:
    """A tool's call and its result. They are one event for a retrieval, and where only one of them was logged."""

    call: Event
    result: Event | None
    turn: int
    """How many messages of a person came before it."""

    @property
    def name(self) -> str:
        return self.call.name

    @property
    def events(self) -> list[Event]:
        return [self.call] if self.result in (None, self.call) else [self.call, self.result or self.call]

    @property
    def reads(self) -> bool:
        """Whether the tool looks something up, going by its name."""
        return self.call.kind == "retrieval" or _READS.search(self.name) is not None

    @cached_property
    def arguments(self) -> Any:
        return None if self.call.kind == "tool.result" else arguments_of(self.call)

    @cached_property
    def output(self) -> Any:
        return (self.result.text("error") or output_of(self.result)) if self.result and self.recorded else None

    @property
    def recorded(self) -> bool:
        """Whether the record holds what came back. A span often says only that a tool ran."""
        return self.result is not None and bool(self.result.data.keys() - {"attributes", "query", "imported"})

    @cached_property
    def outcome(self) -> Outcome:
        """A tool that acts, and has nothing to say, did well."""
        result = self.result
        if not result:
            return "unanswered"
        if result.status == "denied":
            return "denied"
        if result.failed or result.number("exit_code") or reports_error(result.data) or reports_error(self.output):
            return "failed"
        silent = self.output in (None, "", {}) and not self.reads
        return "empty" if self.recorded and not silent and is_empty(self.output) else "ok"


class AgentRun:
    """`uses` and `messages` are in order. A run with neither is no agent's."""

    def __init__(self, bundle: Bundle, events: list[Event]) -> None:
        self.bundle = bundle
        self.place = {event: place for place, event in enumerate(events)}
        self.messages = [e for e in events if e.kind == "message" and _role(e) != "system" and said(e).strip()]
        self._people = {*_PEOPLE, *(speaker(first).lower() for first in self.messages[:1] if _role(first) == "user")}
        self.asked = [message for message in self.messages if speaker(message).lower() in self._people]
        self.said = [message for message in self.messages if speaker(message).lower() not in self._people]
        """The messages of agents."""
        self.team = list(dict.fromkeys(map(speaker, self.said)))
        """The agents that spoke, in the order of their first words."""
        self.uses = _uses(events, set(self.asked))

    @property
    def answer(self) -> Event | None:
        """The last words of an agent, unless they only announce a tool or are a bare signal such as `TERMINATE`."""
        worked = max((self.place[use.call] for use in self.uses), default=-1)
        late = [message for message in self.said if self.place[message] > worked]
        return next((m for m in reversed(late) if not (self.team[1:] and said(m).strip().isupper())), None)


def agent_run(case: Case) -> AgentRun:
    """Use it through `case.derived`. A coding agent's run counts as empty: failing commands are its daily work."""
    bundle = case.bundle
    coding = any(span.text("project") and span.text("agent") for span in bundle.of_kind("span"))
    agentic = any(bundle.of_kind(kind) for kind in ("message", "llm.call", "tool.call", "tool.result", "retrieval"))
    return AgentRun(bundle, bundle.events if agentic and not coding else [])


def shortfall(call: Event) -> str:
    """Return how a model call fell short of a whole answer, as in `was refused`, or nothing if it did not."""
    ending, reason = ending_of(call.data), call.text("finish_reason")
    if call.failed or ending == "failed":
        return "failed"
    if ending == "cut":
        at_token_limit = reason.lower() in ("length", "max_tokens", "max_output_tokens")
        return "was cut off at its token limit" if at_token_limit else f"was cut off ({name(reason, 60)})"
    if ending == "filtered":
        return f"was refused by a content filter ({name(reason, 60)})"
    if ending == "malformed":
        return f"gave an answer that is not in the required form ({name(reason, 60)})"
    return "was refused" if ending == "refused" else ""


def speaker(message: Event) -> str:
    """Without a remark in brackets, as in `Planner (thinking)`."""
    return message.name.partition(" (")[0]


def _role(message: Event) -> str:
    return (message.text("role") or message.name).lower()


def _uses(events: list[Event], asked: set[Event]) -> list[Use]:
    """A result belongs to its parent, or else to the oldest call of that tool that still waits."""
    uses: list[Use] = []
    by_id: dict[str | None, Use] = {}
    waiting: dict[str, list[Use]] = {}
    turn = 0
    for event in events:
        turn += event in asked
        if event.kind in ("tool.call", "retrieval"):
            whole = event.failed or any(key in event.data for key in OUTPUT_KEYS[:2] + OUTPUT_KEYS[-1:])
            whole = whole or (event.kind == "retrieval" and event.status == "ok")
            by_id[event.id] = use = Use(event, event if whole else None, turn)
            uses.append(use)
            waiting.setdefault(event.name, []).append(use)
        elif event.kind == "tool.result":
            queue = waiting.get(event.name, [])
            while queue and queue[0].result:
                queue.pop(0)
            if found := by_id.get(event.parent) or next(iter(queue), None):
                found.result = event
            else:
                uses.append(Use(event, event, turn))
    return uses
