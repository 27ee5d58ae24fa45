"""What was known at a moment."""

import re
import time
from dataclasses import dataclass
from typing import Annotated, Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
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
from crumbs_mcp._queries.facts import Fact, fact_fields
from crumbs_mcp._queries.filters import nothing_matches
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.layout import Line, choose
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.conversation import is_prompt
from crumbs_mcp._source import Source
from crumbs_mcp._timeline.knowledge import Knowledge, knowledge
from crumbs_mcp._timeline.moment import at_end, at_event, at_time

_EVENT = re.compile(r"\[?(?:e[0-9]{1,18}|[0-9]{1,7})\]?", re.IGNORECASE)  # eight digits are a date
_TOKENS_PER_LINE = 10


@dataclass(frozen=True)
class Known(Fact):
    """For work that was under way, `data` holds only what was known when it began."""

    data: dict[str, Any]


@dataclass(frozen=True)
class State:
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
    context: list[Known]
    documents: list[Known]
    state: list[Known]
    decisions: list[Known]
    open: list[Known]
    earlier: list[Known]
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
) -> State:
    """What a run (id) or an agent knew at a time or event (e7), and nothing later: context, tool results, documents,
    model, state, open calls, decisions.

    Without `at`, it is the end of the run. With `agent`, the run is that agent's latest at the time.
    """
    if agent and at is None and id != "latest":  # in `crumbs at --agent NAME TIME`, the time has the place of the id
        id, at = None, id
    budget, agent, given = Budget.of(max_tokens), text_argument(agent, "agent"), str("" if at is None else at).strip()
    by_event = _EVENT.fullmatch(given)
    seconds = None if by_event else _time(given)
    if agent and (by_event or id not in (None, "", "latest")):
        raise CrumbsError("Give either agent and a time, or id and a time or an event.")
    bundle, problems = _run_of(source, agent, seconds) if agent else (source.bundle(id), [])
    anchor = bundle.by_id[event_argument(bundle, given, "at").id] if by_event else None
    if anchor:
        events, seconds = at_event(bundle, anchor), anchor.ts if anchor.timed else None
    elif seconds is None:
        events, seconds = at_end(bundle), bundle.overview.ended if _has_clock(bundle) else None
    elif _has_clock(bundle):
        events = at_time(bundle, seconds)
    else:
        last = max(bundle.by_seq, default=1)
        raise CrumbsError(f"The source of this bundle gives no times. Name the moment by an event, e1 to e{last}.")
    past = Bundle(bundle.id, events)
    anchor = past.by_id.get(anchor.id, anchor) if anchor else None
    known = knowledge(past, anchor)
    problems += damage_notices(bundle)
    short = source.short(bundle.id)
    if events or not bundle.events:
        text = _render(known, _header(bundle, short, seconds, anchor), short, problems, budget)
    else:
        began = format_time(bundle.overview.started)
        whose = f"The first run of {name(agent, 40)}" if agent else "The run"
        step = phrases.call("get_replay", id=short)
        text = budget.clip(f"Nothing was known yet. {whose} began later, at {began}. Next: {step}")

    def listed(found: list[Event]) -> list[Known]:
        return [Known(**fact_fields(bundle.id, event), data=event.data) for event in found]

    return State(
        text,
        bundle.id,
        None if seconds is None else format_time(seconds),
        model_of(known),
        prompt_version(known),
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
    return seconds and min(max(seconds, 0), 2**37)


def _has_clock(bundle: Bundle) -> bool:
    return any(event.timed for event in bundle.events if event.kind != "note")


def _run_of(source: Source, agent: str, seconds: float | None) -> tuple[Bundle, list[str]]:
    """The run that was under way, else the last before, else the first; and a note on others under way."""
    active = source.entries(Filter(agent=agent, since=seconds, until=seconds), limit=4) if seconds else []
    found = (
        active
        or source.entries(Filter(agent=agent, until=seconds), limit=1)
        or source.entries(Filter(agent=agent))[-1:]
    )
    if not found:
        raise CrumbsError(nothing_matches(source, Filter(agent=agent), "run"))
    others = ", ".join(source.short(entry.id) for entry in active[1:])
    return source.bundle(found[0].id), [f"Note: other runs of this agent were under way, such as {others}."] * bool(
        others
    )


def model_of(known: Knowledge) -> str | None:
    return (known.call.text("model") or known.call.name) if known.call else None


def prompt_version(known: Knowledge) -> str | None:
    version = known.call.data.get("prompt_version") if known.call else None
    return None if version is None else str(version)


def _header(bundle: Bundle, short: str, seconds: float | None, anchor: Event | None) -> str:
    overview = bundle.overview
    parts = [f"As e{anchor.seq} began" if anchor else "At the end of the record" if seconds is None else ""]
    if seconds is not None:
        since = phrases.duration(abs(seconds - overview.started) * 1000)
        over = seconds > overview.ended and not overview.unfinished
        parts += [format_time(seconds), "after the run's end" if over else f"{since} into the run"]
    who = overview.agent or overview.service
    return " | ".join(filter(None, [", ".join(filter(None, parts)), who and name(who, 60), f"bundle {short}"]))


def _render(known: Knowledge, header: str, short: str, problems: list[str], budget: Budget) -> str:
    notes = [Line(budget.share(0.25).clip(problem), 200) for problem in problems]
    if known.call:
        facts = [f"Model {name(known.call.text('model') or known.call.name, 60)}"]
        facts += [f"prompt version {name(version, 40)}"] if (version := prompt_version(known)) else []
        facts += [f"tools {', '.join(name(tool, 40) for tool in known.tools[:20])}"] if known.tools else []
        notes.append(Line(budget.share(0.2).clip(f"{'; '.join(facts)} [e{known.call.seq}]"), 150))
    given = len(known.context) if known.given is None else known.given
    dropped = f" ({known.dropped} other items were not in it)" if known.dropped else ""
    title = "The conversation so far" if known.given is None else "In the context of that call"
    parts = [
        ("Under way:", known.open, 101),
        (f"{title}{dropped}:", known.context[:given], 100),
        ("Since that call:", known.context[given:], 102),
        ("Retrieved:", known.documents, 99),
        ("Logged state:", known.state, 100),
        ("Decisions:", known.decisions, 100),
        ("Earlier:", known.earlier, 90 if known.context else 99),
    ]
    total = sum(len(events) for _, events, _ in parts)
    room = max(240, 2 * budget.tokens // max(total, 1))
    lines = [line for part in parts for line in _lines(*part, room, budget)]

    def render(shown: list[Line]) -> str:
        seen = {seq for line in shown for seq in line.events}
        cut = [event.seq for _, events, _ in parts for event in events if event.seq not in seen]
        footer = []
        if cut:
            step = phrases.call("get_events", id=short, around=max(cut))
            more = f"Raise max_tokens, or call {step}" if budget.tokens < MAX_TOKENS else f"Next: {step}"
            footer = [f"Left out: {phrases.count(len(set(cut)), 'event')}. {more}"]
        return "\n".join([budget.share(0.3).clip(header), *(line.text for line in shown), *footer])

    return choose(notes + lines, budget, render)


def _lines(title: str, events: list[Event], priority: int, room: int, budget: Budget) -> list[Line]:
    """The newest get room first, and so do the instructions and the last prompt."""
    heading = Line(title)
    prompts = [event for event in events if is_prompt(event)][-1:]
    leading = {*prompts, *(event for event in events[:1] if event.text("role") == "system")}
    lines = []
    for age, event in zip(range(len(events) - 1, -1, -1), events, strict=True):
        if event in leading or age < budget.tokens // _TOKENS_PER_LINE:
            text = budget.share(0.25).clip(f"[e{event.seq}] {describe(event, room * 2 if age < 3 else room)}")
            lines.append(Line(f"  {text}", priority - (min(age, 1) if event in leading else age), [event.seq], heading))
    return lines
