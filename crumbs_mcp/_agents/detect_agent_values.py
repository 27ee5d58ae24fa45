"""A value in an answer, or an id in a tool's arguments, that no tool or user supplied."""

import re
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import arguments_of, leaves, said
from crumbs_mcp._agents.run import AgentRun, Use, agent_run, speaker
from crumbs_mcp._agents.values import Supplied
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render.quoting import name, quote

_ID_FIELD = re.compile(r"(?:\b|_)ids?(?:\[\])?$|[a-z]Ids?(?:\[\])?$")
_UNSEEN = re.compile(r"<(?:input_)?(?:image(?:_url)?|audio|file|document|blob|uri)>")
_MOST = 5


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    # Without tools a model answers from what it knows. And what was lost may have supplied anything.
    if not (run.asked and any(use.result for use in run.uses)) or case.bundle.of_kind("gap"):
        return
    if any(_UNSEEN.search(said(message)) for message in run.asked) or any(_is_unseen(use) for use in run.uses):
        return
    if any(call.data.get("unrecorded_context") for call in case.bundle.of_kind("llm.call")):
        return
    found = list(_unsupplied(run))
    for event, values in found[:_MOST]:
        listed = ", ".join(quote(value, 80) for value in values[:4]) + (" and more" if values[4:] else "")
        if event.kind == "tool.call":
            yield Evidence(f"{name(event.name)} was called with {listed}, which no tool or user supplied", 76, [event])
            continue
        text = said(event)
        start = max(0, text.find(values[0]) - 80)
        title = f"{name(speaker(event))} stated {listed}, which no tool or user supplied; it may be made up"
        yield Evidence(title, 72, [event], [f"It said: {quote(f'…{text[start:]}' if start else text, 200)}"])


def _is_unseen(use: Use) -> bool:
    """Whether the model got more from a tool than the record holds."""
    if use.result is None:
        return False
    return not use.recorded or "partial" in use.result.data or _UNSEEN.search(use.result.text("output")) is not None


def _unsupplied(run: AgentRun) -> Iterator[tuple[Event, list[str]]]:
    supplied, by_agents = Supplied(), set(run.said)
    results = {use.result for use in run.uses}
    for event in run.place:
        if event in by_agents:
            claims = said(event)
        elif event.kind == "tool.call" and event not in results:
            claims = " ".join(str(leaf) for path, leaf in leaves(arguments_of(event)) if _ID_FIELD.search(path))
        else:
            supplied.add(event.mapping("tools") if event.kind == "llm.call" else event.data)
            continue
        if values := list(supplied.missing(claims)):
            yield event, values
