"""Who spoke in a run, and which tools were used with what outcome."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import LlmCall, Message, Retrieval, Span, ToolCall, ToolResult
from crumbs_mcp._agents.contents import arguments_of, is_empty, message_text, output_of, reports_error
from crumbs_mcp._findings.case import Case

Outcome = Literal["ok", "failed", "denied", "empty", "unanswered"]

_USER_NAMES = ("user", "human", "customer")
_LOOKUP_NAME = re.compile(
    r"(?<![a-z])(?:get|find|search|look_?up|list|fetch|read|query|retrieve|browse|check)(?![a-z])|(?:Search|Lookup)"
)


@dataclass(eq=False)
class ToolUse:
    """A tool's call and its result. They are one event for a retrieval, and where only one of them was logged."""

    call: Event
    result: Event | None
    turn: int
    """How many messages of the user came before it."""

    @property
    def name(self) -> str:
        return self.call.name

    @property
    def events(self) -> list[Event]:
        return [self.call, self.result] if self.result and self.result is not self.call else [self.call]

    @property
    def is_lookup(self) -> bool:
        """Whether the tool looks something up, going by its name."""
        return isinstance(self.call, Retrieval) or _LOOKUP_NAME.search(self.name) is not None

    @cached_property
    def arguments(self) -> Any:
        return None if isinstance(self.call, ToolResult) else arguments_of(self.call)

    @cached_property
    def output(self) -> Any:
        return (self.result.error or output_of(self.result)) if self.result and self.has_output else None

    @property
    def has_output(self) -> bool:
        """Whether the record holds what came back. A span often says only that a tool ran."""
        return self.result is not None and bool(self.result.data.keys() - {"attributes", "query", "imported"})

    @cached_property
    def outcome(self) -> Outcome:
        result = self.result
        if not result:
            return "unanswered"
        if result.status == "denied":
            return "denied"
        if result.failed or ToolResult.exit_code.of(result) or reports_error(result.data) or reports_error(self.output):
            return "failed"
        if self.output in (None, "", {}) and not self.is_lookup:  # an action need not return anything
            return "ok"
        return "empty" if self.has_output and is_empty(self.output) else "ok"


class AgentRun:
    """The messages and tool uses of a bundle, in order."""

    def __init__(self, bundle: Bundle, events: list[Event]) -> None:
        self.bundle = bundle
        self.events = events
        self.position = {event: position for position, event in enumerate(events)}
        self.messages = [
            event
            for event in events
            if isinstance(event, Message) and _role(event) != "system" and message_text(event).strip()
        ]
        users = set(_USER_NAMES)
        if self.messages and _role(self.messages[0]) == "user":  # in a team, agents speak in the user's role too
            users.add(speaker(self.messages[0]).lower())
        self.user_messages = [message for message in self.messages if speaker(message).lower() in users]
        self.agent_messages = [message for message in self.messages if speaker(message).lower() not in users]
        self.agents = list(dict.fromkeys(map(speaker, self.agent_messages)))
        """The agents that spoke, in the order of their first messages."""
        self.uses = _tool_uses(events, set(self.user_messages))

    @property
    def is_team(self) -> bool:
        return len(self.agents) > 1

    @property
    def answer(self) -> Message | None:
        """The last message of an agent after all tool calls. A team's signal, such as `TERMINATE`, does not count."""
        last_call = max((self.position[use.call] for use in self.uses), default=-1)
        for message in reversed(self.agent_messages):
            is_signal = self.is_team and message_text(message).strip().isupper()
            if self.position[message] > last_call and not is_signal:
                return message
        return None

    @property
    def tool_definitions(self) -> list[tuple[Event, str, Any]]:
        """Each event that offers a tool, with the tool's name and JSON Schema."""
        offering = (event for event in self.events if isinstance(event, LlmCall | Span))
        return [(event, tool, schema) for event in offering for tool, schema in event.tools.items()]


def agent_run(case: Case) -> AgentRun:
    """Use it through `case.derived`. A coding agent's run counts as empty, since failing commands are normal there."""
    bundle = case.bundle.unbroken
    is_coding = any(span.project and span.agent for span in bundle.of(Span))
    has_agent = bool(bundle.of(Message, LlmCall, ToolCall, ToolResult, Retrieval))
    return AgentRun(bundle, bundle.events if has_agent and not is_coding else [])


def speaker(message: Event) -> str:
    """Return who wrote a message, without a remark in brackets such as that in `Planner (thinking)`."""
    return message.name.partition(" (")[0]


def _role(message: Message) -> str:
    return (message.role or message.name).lower()


def _tool_uses(events: list[Event], user_messages: set[Message]) -> list[ToolUse]:
    """A result belongs to its parent, or else to the oldest call of that tool that still waits."""
    uses: list[ToolUse] = []
    by_id: dict[str | None, ToolUse] = {}
    waiting: dict[str, deque[ToolUse]] = {}
    turn = 0
    for event in events:
        if event in user_messages:
            turn += 1
        elif isinstance(event, ToolCall | Retrieval):
            by_id[event.id] = use = ToolUse(event, event if _holds_its_result(event) else None, turn)
            uses.append(use)
            waiting.setdefault(event.name, deque()).append(use)
        elif isinstance(event, ToolResult):
            queue = waiting.get(event.name, deque())
            while queue and queue[0].result:
                queue.popleft()
            if answered := by_id.get(event.parent) or next(iter(queue), None):
                answered.result = event
            else:
                uses.append(ToolUse(event, event, turn))
    return uses


def _holds_its_result(call: Event) -> bool:
    has_output = any(key in call.data for key in ("output", "result", "documents"))
    return call.failed or has_output or (isinstance(call, Retrieval) and call.status == "ok")
