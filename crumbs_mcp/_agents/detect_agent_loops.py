"""An agent that does the same again and gets no further."""

from collections.abc import Hashable, Iterator

import orjson

from crumbs_core.model.naming import message_shape
from crumbs_mcp._agents.contents import said
from crumbs_mcp._agents.run import Use, agent_run, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render.quoting import name, quote, value

_REPEATS = 3
_SHORTEST_MESSAGE = 40


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    known = [use for use in run.uses if use.arguments is not None or use.output]
    for uses in groups(known, lambda use: (use.turn, use.name, _json(use.arguments))):
        # Polling and retrying end with another result than they began with.
        if len(uses) >= _REPEATS and len({_result(use) for use in uses if use.result}) <= 1:
            yield _loop(uses, f"with the same arguments, {value(uses[0].arguments, 120)}", 80)
    for uses in groups(run.uses, lambda use: (use.turn, use.name)):
        if len(uses) > _REPEATS and all(use.outcome in ("failed", "empty") for use in uses):
            yield _loop(uses, "and never gave a result", 79)
    wordy = [message for message in run.said if len(said(message)) >= _SHORTEST_MESSAGE]
    for same in groups(wordy, lambda message: (message.name, said(message).strip())):
        if len(same) >= _REPEATS:
            title = f"Loop: {name(speaker(same[0]))} said the same {len(same)} times: {quote(said(same[0]), 120)}"
            yield Evidence(title, 58, same)


def _loop(uses: list[Use], how: str, score: int) -> Evidence:
    first = uses[0]
    title = f"Loop: {name(first.name)} was called {len(uses)} times {how}"
    details = [f"The result: {value(first.output)}"] if first.result else []
    return Evidence(title, score, [use.call for use in uses], details, [event for use in uses for event in use.events])


def _result(use: Use) -> Hashable:
    """Errors that differ only in a time or an id are the same."""
    return message_shape(str(use.output)) if use.outcome == "failed" else _json(use.output)


def _json(held: object) -> bytes:
    return orjson.dumps(held, option=orjson.OPT_SORT_KEYS)
