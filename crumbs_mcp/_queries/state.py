"""What was known at a moment."""

import re
import time
from dataclasses import dataclass
from typing import Annotated, Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Message, Note
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import Filter
from crumbs_mcp._queries.arguments import (
    BundleId,
    MaxTokens,
    event_argument,
    text_argument,
    time_argument,
)
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.event_brief import MIN_TOKENS_PER_LINE, EventBrief, brief_fields
from crumbs_mcp._queries.filters import nothing_matches
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.layout import LayoutLine, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.conversation import is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.knowledge import Knowledge, knowledge
from crumbs_mcp._timeline.moment import at_end, at_event, at_time

_EVENT = re.compile(r"\[?(?:e[0-9]{1,18}|[0-9]{1,7})\]?", re.IGNORECASE)  # eight digits are a date
_LATEST_TIME = 2**37
_MAX_TOOLS = 20
_NEWEST = 3
"""So many of a list's last events are quoted at more length."""
_PROBLEM_PRIORITY, _MODEL_PRIORITY, _EVENT_PRIORITY = 200, 150, 100


@dataclass(frozen=True)
class KnownEvent(EventBrief):
    """For work that was under way, `data` holds only what was known when it began."""

    data: dict[str, Any]


@dataclass(frozen=True)
class StateAt:
    """All that was known, also where `text` had no room. `at` is None in a run without a clock.

    `context` has the messages, tool calls and tool results in order; `state` the last value logged under each name;
    `open` the work under way; `earlier` the rest, such as queries, changed rows, replies and logs.
    """

    text: str
    id: str
    at: str | None
    model: str | None
    prompt_version: str | None
    tools: list[str]
    context: list[KnownEvent]
    documents: list[KnownEvent]
    state: list[KnownEvent]
    decisions: list[KnownEvent]
    open: list[KnownEvent]
    earlier: list[KnownEvent]
    problems: list[str]

    def __str__(self) -> str:
        return self.text


@question(
    """Print what was known at a moment of a run, and nothing later.

    TIME is RFC 3339, an age such as 2h, or an event such as e7. Without it, the end of the run.
    """
)
def get_state_at(
    source: Source,
    id: BundleId = "latest",
    at: Annotated[int | str | None, Argument(metavar="[TIME]")] = None,
    *,
    agent: Annotated[str | None, Argument("In place of ID: this agent's run at that time.")] = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> StateAt:
    """What a run (id) or an agent knew at a time or event (e7), and nothing later: context, tool results, documents,
    model, state, open calls, decisions.

    Without `at`, it is the end of the run. With `agent`, the run is that agent's latest at the time.
    """
    if agent and at is None and id != "latest":  # in `crumbs at --agent NAME TIME`, the time has the place of the id
        id, at = None, id
    budget, agent = Budget.of(max_tokens), text_argument(agent, "agent")
    given = "" if at is None else str(at).strip()
    by_event = _EVENT.fullmatch(given)
    seconds = None if by_event else _time(given)
    if agent and (by_event or id not in (None, "", "latest")):
        raise CrumbsError("Give either agent and a time, or id and a time or an event.")
    bundle, problems = _run_of(source, agent, seconds) if agent else (source.bundle(id), [])
    anchor = bundle.by_id[event_argument(bundle, given, "at").id] if by_event else None
    events, seconds = _moment(bundle, anchor, seconds)
    past = Bundle(bundle.id, events)
    anchor = past.by_id.get(anchor.id, anchor) if anchor else None
    known = knowledge(past, anchor)
    problems += damage_notices(bundle)
    short = source.short(bundle.id)
    if events or not bundle.events:
        text = _render(known, _header(bundle, short, seconds, anchor), short, problems, budget)
    else:
        text = budget.clip(_nothing_yet(bundle, short, agent))

    def listed(found: list[Event]) -> list[KnownEvent]:
        return [KnownEvent(**brief_fields(bundle.id, event), data=event.data) for event in found]

    return StateAt(
        text,
        bundle.id,
        None if seconds is None else format_time(seconds),
        known.model,
        known.prompt_version,
        known.tools,
        listed(known.context),
        listed(known.documents),
        listed(known.state),
        listed(known.decisions),
        listed(known.open),
        listed(known.earlier),
        problems,
    )


def _time(given: str) -> float | None:
    try:
        seconds = time.time() if given == "now" else time_argument(given, "at")
    except CrumbsError as error:
        raise CrumbsError(f"{error} An event, such as e7, will do as well.") from None
    return seconds and min(max(seconds, 0), _LATEST_TIME)


def _moment(bundle: Bundle, anchor: Event | None, seconds: float | None) -> tuple[list[Event], float | None]:
    """Return the events up to an event, a time or else the end, with the time of that moment if it has one."""
    if anchor:
        return at_event(bundle, anchor), anchor.ts if anchor.timed else None
    if seconds is None:
        return at_end(bundle), bundle.overview.ended if _has_clock(bundle) else None
    if not _has_clock(bundle):
        last = max(bundle.by_seq, default=1)
        raise CrumbsError(f"The source of this bundle gives no times. Name the moment by an event, e1 to e{last}.")
    return at_time(bundle, seconds), seconds


def _has_clock(bundle: Bundle) -> bool:
    return any(event.timed for event in bundle.events if not isinstance(event, Note))


def _run_of(source: Source, agent: str, seconds: float | None) -> tuple[Bundle, list[str]]:
    """Return the run that was under way, else the last before, else the first, and a note on any others under way."""
    active = source.entries(Filter(agent=agent, since=seconds, until=seconds), limit=4) if seconds else []
    found = (
        active
        or source.entries(Filter(agent=agent, until=seconds), limit=1)
        or source.entries(Filter(agent=agent))[-1:]
    )
    if not found:
        raise CrumbsError(nothing_matches(source, Filter(agent=agent), "run"))
    others = ", ".join(source.short(entry.id) for entry in active[1:])
    notes = [f"Note: other runs of this agent were under way, such as {others}."] if others else []
    return source.bundle(found[0].id), notes


def _nothing_yet(bundle: Bundle, short: str, agent: str | None) -> str:
    whose = f"The first run of {name(agent, 40)}" if agent else "The run"
    began, call = format_time(bundle.overview.started), phrases.call("get_replay", id=short)
    return f"Nothing was known yet. {whose} began later, at {began}. Next: {call}"


def _header(bundle: Bundle, short: str, seconds: float | None, anchor: Event | None) -> str:
    overview = bundle.overview
    when = [f"As e{anchor.seq} began"] if anchor else []
    if seconds is not None:
        since = phrases.duration(abs(seconds - overview.started) * 1000)
        is_over = seconds > overview.ended and not overview.unfinished
        when += [format_time(seconds), "after the run's end" if is_over else f"{since} into the run"]
    who = overview.agent or overview.service
    parts = [", ".join(when) or "At the end of the record", who and name(who, 60), f"bundle {short}"]
    return " | ".join(filter(None, parts))


def _render(known: Knowledge, header: str, short: str, problems: list[str], budget: Budget) -> str:
    notes = [LayoutLine(budget.share(0.25).clip(problem), _PROBLEM_PRIORITY) for problem in problems]
    if known.call:
        notes.append(LayoutLine(budget.share(0.2).clip(f"{_model(known)} [e{known.call.seq}]"), _MODEL_PRIORITY))
    given = len(known.context) if known.given is None else known.given
    dropped = f" ({known.dropped} other items were not in it)" if known.dropped else ""
    title = "The conversation so far" if known.given is None else "In the context of that call"
    lists = [
        ("Under way:", known.open, _EVENT_PRIORITY + 1),
        (f"{title}{dropped}:", known.context[:given], _EVENT_PRIORITY),
        ("Since that call:", known.context[given:], _EVENT_PRIORITY + 2),
        ("Retrieved:", known.documents, _EVENT_PRIORITY - 1),
        ("Logged state:", known.state, _EVENT_PRIORITY),
        ("Decisions:", known.decisions, _EVENT_PRIORITY),
        ("Earlier:", known.earlier, _EVENT_PRIORITY - (10 if known.context else 1)),
    ]
    seqs = [event.seq for _, events, _ in lists for event in events]
    width = max(240, 2 * budget.tokens // max(len(seqs), 1))
    lines = [line for heading, events, priority in lists for line in _lines(heading, events, priority, width, budget)]

    def render(shown: list[LayoutLine]) -> str:
        text = [budget.share(0.3).clip(header), *(line.text for line in shown)]
        if left_out := set(seqs).difference(*(line.events for line in shown)):
            call = phrases.call("get_events", id=short, around=max(left_out))
            more = f"Raise max_tokens, or call {call}" if budget.tokens < MAX_TOKENS else f"Next: {call}"
            text.append(f"Left out: {phrases.count(len(left_out), 'event')}. {more}")
        return "\n".join(text)

    return choose(notes + lines, budget, render)


def _model(known: Knowledge) -> str:
    parts = [f"Model {name(known.model or '', 60)}"]
    if known.prompt_version:
        parts.append(f"prompt version {name(known.prompt_version, 40)}")
    if known.tools:
        parts.append(f"tools {', '.join(name(tool, 40) for tool in known.tools[:_MAX_TOOLS])}")
    return "; ".join(parts)


def _lines(title: str, events: list[Event], priority: int, width: int, budget: Budget) -> list[LayoutLine]:
    """The newest events get room first, and so do the instructions and the last prompt."""
    heading = LayoutLine(title)
    leading = [event for event in events if is_prompt(event)][-1:]
    if events and Message.role.of(events[0]) == "system":
        leading.append(events[0])
    lines = []
    for position, event in enumerate(events, 1):
        age = len(events) - position
        if event in leading or age < budget.tokens // MIN_TOKENS_PER_LINE:
            text = budget.share(0.25).clip(f"[e{event.seq}] {describe(event, width * 2 if age < _NEWEST else width)}")
            lines.append(
                LayoutLine(f"  {text}", priority - (min(age, 1) if event in leading else age), [event.seq], heading)
            )
    return lines
