"""A value in an answer, or an id in a tool's arguments, that no tool or user supplied."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from crumbs_core.model.event import Event, text_of
from crumbs_core.model.kinds import Gap, LlmCall, ToolCall, ToolResult
from crumbs_mcp._agents.contents import arguments_of, message_text
from crumbs_mcp._agents.run import AgentRun, ToolUse, agent_run
from crumbs_mcp._agents.values import Supplied
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.values import leaves

_ID_FIELD = re.compile(r"(?:\b|_)ids?(?:\[\])?$|[a-z]Ids?(?:\[\])?$")
_UNSEEN = re.compile(r"<(?:input_)?(?:image(?:_url)?|audio|file|document|blob|uri)>")
_MAX_FINDINGS = 5


@dataclass(frozen=True)
class UnsuppliedValues:
    event: Event
    values: list[str]


def detect(case: Case) -> Iterator[Finding]:
    run = case.derived(agent_run)
    # Without tools, a model answers from what it knows.
    if run.user_messages and any(use.result for use in run.uses) and not _model_saw_more(run):
        for facts in islice(_unsupplied(run), _MAX_FINDINGS):
            rule = Rule.UNSUPPLIED_ARGUMENT if isinstance(facts.event, ToolCall) else Rule.UNSUPPLIED_VALUE
            yield Finding(rule, facts, [facts.event])


def _model_saw_more(run: AgentRun) -> bool:
    """Whether the model was given something that the record lacks, and that may have supplied any value."""
    return (
        bool(run.bundle.of(Gap))
        or any(call.unrecorded_context for call in run.bundle.of(LlmCall))
        or any(_UNSEEN.search(message_text(message)) for message in run.user_messages)
        or any(map(_is_partly_recorded, run.uses))
    )


def _is_partly_recorded(use: ToolUse) -> bool:
    if use.result is None:
        return False
    has_media = _UNSEEN.search(text_of(ToolResult.output.of(use.result))) is not None
    return not use.has_output or use.result.has(ToolResult.partial) or has_media


def _unsupplied(run: AgentRun) -> Iterator[UnsuppliedValues]:
    supplied, agent_messages = Supplied(), set(run.agent_messages)
    results = {use.result for use in run.uses}
    for event in run.events:
        if event in agent_messages:
            claims = message_text(event)
        elif isinstance(event, ToolCall) and event not in results:
            claims = " ".join(str(leaf) for path, leaf in leaves(arguments_of(event)) if _ID_FIELD.search(path))
        else:
            supplied.add(event.tools if isinstance(event, LlmCall) else event.data)
            continue
        if values := list(supplied.missing(claims)):
            yield UnsuppliedValues(event, values)
