"""An agent that does the same again and gets no further."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

import orjson

from crumbs_core.model.event import Event
from crumbs_core.model.naming import message_shape
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.run import ToolUse, agent_run, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.rules import Rule

_REPEATS = 3
_SHORTEST_MESSAGE = 40


@dataclass(frozen=True)
class ToolLoop:
    tool: str
    count: int
    same_arguments: bool
    """If not, none of the calls gave a result."""
    first: ToolUse = field(repr=False)


@dataclass(frozen=True)
class RepeatedMessage:
    speaker: str
    count: int
    message: Event


def detect(case: Case) -> Iterator[Finding]:
    run = case.derived(agent_run)
    known = [use for use in run.uses if use.arguments is not None or use.output]
    for uses in groups(known, lambda use: (use.turn, use.name, _json(use.arguments))):
        # Polling and retrying end with another result than they began with.
        if len(uses) >= _REPEATS and len({_result_key(use) for use in uses if use.result}) <= 1:
            yield _loop(Rule.TOOL_LOOP, uses)
    for uses in groups(run.uses, lambda use: (use.turn, use.name)):
        if len(uses) > _REPEATS and all(use.outcome in ("failed", "empty") for use in uses):
            yield _loop(Rule.FRUITLESS_TOOL_LOOP, uses)
    long = [message for message in run.agent_messages if len(message_text(message)) >= _SHORTEST_MESSAGE]
    for same in groups(long, lambda message: (message.name, message_text(message).strip())):
        if len(same) >= _REPEATS:
            yield Finding(Rule.REPEATED_MESSAGE, RepeatedMessage(speaker(same[0]), len(same), same[0]), same)


def _loop(rule: Rule, uses: list[ToolUse]) -> Finding:
    facts = ToolLoop(uses[0].name, len(uses), rule is Rule.TOOL_LOOP, uses[0])
    return Finding(rule, facts, [use.call for use in uses], explains=[event for use in uses for event in use.events])


def _result_key(use: ToolUse) -> Hashable:
    """Errors that differ only in a time or an id have the same key."""
    return message_shape(str(use.output)) if use.outcome == "failed" else _json(use.output)


def _json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
