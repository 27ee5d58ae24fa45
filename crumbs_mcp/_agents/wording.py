"""The sentences for an agent's findings."""

from collections.abc import Iterator

from crumbs_core.model.kinds import ToolCall
from crumbs_mcp._agents.contents import message_text
from crumbs_mcp._agents.detect_abandoned_plans import AbandonedPlan, StepLimitReached
from crumbs_mcp._agents.detect_changed_tools import ChangedTool
from crumbs_mcp._agents.detect_loops import RepeatedMessage, ToolLoop
from crumbs_mcp._agents.detect_model_calls import FaultyModelCall
from crumbs_mcp._agents.detect_team_crashes import TeamCrash
from crumbs_mcp._agents.detect_tool_problems import ToolProblem
from crumbs_mcp._agents.detect_unsupplied_values import UnsuppliedValues
from crumbs_mcp._agents.run import speaker
from crumbs_mcp._agents.shortfalls import Shortfall
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import count, times
from crumbs_mcp._render.quoting import name, quote, value

_LISTED = 4
_CHANGED_TYPES = 3
_CHARACTERS_BEFORE_VALUE = 80
_TOOL_OUTCOMES = {"failed": "failed", "empty": "returned nothing", "denied": "was denied"}
_ENDINGS = {
    "failed": "failed",
    "refused": "was refused",
    "cut": "was cut off",
    "filtered": "was refused by a content filter",
    "malformed": "gave an answer that is not in the required form",
}


def describe_shortfall(shortfall: Shortfall) -> str:
    """Return what happened to a model call, as in `was refused`."""
    text = _ENDINGS[shortfall.ending]
    if shortfall.reason:
        return f"{text} ({name(shortfall.reason, 60)})"
    return f"{text} at its token limit" if shortfall.ending == "cut" else text


@wording.register
def _faulty_model_call(facts: FaultyModelCall, page: Page) -> Iterator[str]:
    title = f"A call to {name(facts.model)} {describe_shortfall(facts.shortfall)}{times(facts.count)}"
    yield f"{title}: {quote(facts.explanation, 300)}" if facts.explanation else title


@wording.register
def _tool_loop(facts: ToolLoop, page: Page) -> Iterator[str]:
    title = f"Loop: {name(facts.tool)} was called {facts.count} times"
    if facts.same_arguments:
        yield f"{title} with the same arguments, {value(facts.first.arguments, 120)}"
    else:
        yield f"{title} and never gave a result"
    if facts.first.result:
        yield f"The result: {value(facts.first.output)}"


@wording.register
def _repeated_message(facts: RepeatedMessage, page: Page) -> Iterator[str]:
    yield f"Loop: {name(facts.speaker)} said the same {facts.count} times: {quote(message_text(facts.message), 120)}"


@wording.register
def _tool_problem(facts: ToolProblem, page: Page) -> Iterator[str]:
    use = facts.first
    title = f"{name(facts.tool)} {_TOOL_OUTCOMES[facts.outcome]}{times(facts.count)}"
    if facts.ignored_in:
        yield f"{title}, and the answer that followed does not say so"
        if use.has_output:
            yield f"The result: {value(use.output)}"
        yield f"It then said: {quote(message_text(facts.ignored_in))}"
    else:
        yield f"{title}: {value(use.output)}" if use.has_output else title
    if use.arguments:
        yield f"Called with {value(use.arguments)}"


@wording.register
def _unsupplied_values(facts: UnsuppliedValues, page: Page) -> Iterator[str]:
    event = facts.event
    listed = ", ".join(quote(one, 80) for one in facts.values[:_LISTED])
    if len(facts.values) > _LISTED:
        listed += " and more"
    if isinstance(event, ToolCall):
        yield f"{name(event.name)} was called with {listed}, which no tool or user supplied"
        return
    yield f"{name(speaker(event))} stated {listed}, which no tool or user supplied; it may be made up"
    text = message_text(event)
    start = text.find(facts.values[0]) - _CHARACTERS_BEFORE_VALUE
    yield f"It said: {quote(f'…{text[start:]}' if start > 0 else text, 200)}"


@wording.register
def _changed_tool(facts: ChangedTool, page: Page) -> Iterator[str]:
    change = facts.change
    fields = {"lost": change.lost, "gained": change.gained}
    parts = [f"{label} {quote(', '.join(names), 120)}" for label, names in fields.items() if names]
    parts += [quote(f"{field} was {old} and is {new}") for field, old, new in change.retyped[:_CHANGED_TYPES]]
    yield f"The {facts.part} of {name(facts.tool)} changed shape: {'; '.join(parts)}"
    among = "" if facts.sampled_runs is None else f" in a sample of {count(facts.sampled_runs, 'earlier run')}"
    last = page.cite(facts.last_seen, facts.last_seen_in)
    yield f"The old shape was seen {count(facts.times_seen, 'time')}{among}, last in {last}"


@wording.register
def _step_limit_reached(facts: StepLimitReached, page: Page) -> Iterator[str]:
    yield f"The run was stopped at a limit: {quote(message_text(facts.answer), 120)}"


@wording.register
def _abandoned_plan(facts: AbandonedPlan, page: Page) -> Iterator[str]:
    how = "not marked as done" if facts.is_todo_list else "apparently not done"
    yield f"Plan abandoned: the run ended with {len(facts.steps_left)} of its {facts.steps} steps {how}"
    for step in facts.steps_left[:_LISTED]:
        yield f"Left: {quote(step, 120)}"


@wording.register
def _team_crash(facts: TeamCrash, page: Page) -> Iterator[str]:
    member = name(facts.member)
    what = f"The code of {member} failed" if facts.in_written_code else f"The turn of {member} ended in an error"
    yield f"{what}{times(facts.count)}: {quote(facts.error)}"
