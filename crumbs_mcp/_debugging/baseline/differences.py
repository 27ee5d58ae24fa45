"""Where a run differs from its passing peers, with both sides."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.naming import step_name
from crumbs_mcp._debugging.baseline.peers import is_sample, peers
from crumbs_mcp._debugging.baseline.profile import Field, Profile, Seen, profile, step_key
from crumbs_mcp._debugging.baseline.value_rules import Oddity, oddities, other_constant, other_size, span
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, label
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import last_key, length, loosely
from crumbs_mcp._runs.writes import executions

MIN_PEERS = 3
_WEIGHTS = {"null": 8, "missing": 8, "type": 8, "format": 7, "large": 7, "far": 7, "outcome": 7, "constant": 5}
_WEIGHTS |= {"slow": 5, "count": 5, "empty": 5, "range": 5, "skipped": 5, "extra": 4, "new": 4, "rare": 3}
EFFECTS = ("sent", "wrote", "reply")


@dataclass(frozen=True, eq=False)
class Difference:
    kind: str
    """One of the kinds of `Oddity`, or for a step `outcome`, `slow`, `count`, `skipped` or `extra`."""
    text: str
    event: Event
    weight: float
    """From 0 to about 12: how likely it is to matter."""
    agreeing: int
    unanimous: bool
    field: Field | None = None
    seen: Seen | None = None

    @property
    def origin(self) -> str:
        return self.field.origin if self.field else "step"


class _Baseline(NamedTuple):
    """The passing runs that were read, and whether the store holds more."""

    profiles: list[Profile]
    sampled: bool

    def among(self, how_many: str, compared: int) -> str:
        """Return words such as `in all 12 passing runs`, and say so if those are not all that there are."""
        which = " sampled" if self.sampled else ""
        if compared < len(self.profiles):
            which += " that have it"
        return f"in {how_many} {compared} passing runs{which}"

    def agree(self, agreeing: int, compared: int) -> str:
        return self.among("all" if agreeing == compared else f"{agreeing} of", compared)


def differences(case: Case, run: Run) -> list[Difference]:
    """The weightiest first. A value that was only passed on is told where it first appears."""
    return case.derived(_differences, run)


def is_usual(case: Case, run: Run, step: str | None, holds: Callable[[list[Event]], bool]) -> bool:
    """Whether something is true of a step in so many passing runs that it says nothing about this one."""
    others = [profile(case, peer).steps.get(step or "", []) for peer in peers(case, run)]
    return sum(bool(events) and holds(events) for events in others) >= max(MIN_PEERS, len(others) / 4)


def is_routine(case: Case, event: Event, holds: Callable[[list[Event]], bool]) -> bool:
    """As `is_usual`, for an event's step in the run that it belongs to."""
    return any(is_usual(case, run, step_key(event), holds) for run in case.runs if event in run.members)


def _differences(case: Case, run: Run) -> list[Difference]:
    others = [profile(case, peer) for peer in peers(case, run)]
    if len(others) < MIN_PEERS:
        return []
    mine = profile(case, run)
    baseline = _Baseline(others, is_sample(case, run))
    found = [*_value_differences(run, mine, baseline), *_step_differences(run, mine, baseline)]
    first: dict[object, Difference] = {}
    for difference in sorted(found, key=lambda d: (d.origin in EFFECTS, d.origin == "read", d.event.ts)):
        kept = first.setdefault(_fact(difference), difference)
        if difference.origin == "read" and kept.origin == "row" and difference.weight > kept.weight:
            first[_fact(difference)] = difference
    return sorted(first.values(), key=lambda difference: -difference.weight)


def _fact(difference: Difference) -> object:
    if not (difference.field and difference.seen):
        return difference
    held = None if difference.kind == "missing" else difference.seen.value
    return last_key(difference.field.path), length(held) if isinstance(held, list) else loosely(held)


def _value_differences(run: Run, mine: Profile, baseline: _Baseline) -> Iterator[Difference]:
    others = baseline.profiles
    for field, occurrences in mine.values.items():
        theirs = [[seen.value for seen in other.values[field]] for other in others if field in other.values]
        if len(theirs) < MIN_PEERS:
            continue
        for seen in occurrences[:40]:
            if field.origin in ("row", "setting"):
                found = [oddity] if (oddity := other_constant(field.path, seen.value, theirs)) else []
            else:
                found = list(oddities(field.path, seen.value, theirs))
            for oddity in found:
                yield _of_value(run, field._replace(path=oddity.path), seen, oddity, len(theirs), baseline)
            if found:
                break


def _of_value(run: Run, field: Field, seen: Seen, oddity: Oddity, compared: int, baseline: _Baseline) -> Difference:
    weight = _WEIGHTS[oddity.kind] - 2 * (field.origin in EFFECTS) - 2 * (oddity.agreeing < compared)
    if oddity.kind == "constant":
        weight += 2 * (field.origin in ("row", "setting")) + (
            seen.value in (0, 1, "true", "false", "on", "off", "0", "1")
        )
    key, held = last_key(field.path), seen.value
    clues = [key, *([held] if isinstance(held, str) and 2 < len(held) < 100 else [])]
    weight += 3 * any(clue and re.search(rf"\b{re.escape(clue.lower().strip())}\b", run.crash_words) for clue in clues)
    text = f"{_subject(field)} {oddity.here}, but {oddity.usual} {baseline.agree(oddity.agreeing, compared)}"
    return Difference(oddity.kind, text, seen.event, weight, oddity.agreeing, oddity.agreeing == compared, field, seen)


def _subject(field: Field) -> str:
    path = name(field.path) if field.path else "the body"
    if field.origin in ("read", "row", "wrote"):
        column = name(f"{field.subject}.{field.path}".lstrip("."))
        row = f" of {quote(field.row, 100)}" if field.row else ""
        return f"{column}{row} as {'written' if field.origin == 'wrote' else 'read'}"
    if field.origin in ("received", "sent"):
        return f"{path} in the {'request to' if field.origin == 'sent' else 'reply of'} {name(field.subject)}"
    if field.origin == "noted":
        return path + (f" of {name(field.subject)}" if field.subject else "")
    return f"{path} in the reply" if field.origin == "reply" else f"{field.origin.capitalize()} {path}"


def _step_differences(run: Run, mine: Profile, baseline: _Baseline) -> Iterator[Difference]:
    def difference(kind: str, event: Event, here: str, usual: str, agreeing: int, compared: int) -> Difference:
        text = f"{here}, but {usual} {baseline.agree(agreeing, compared)}"
        if kind == "extra":
            text = f"{here} here, and {baseline.among('none of', compared)}"
        return Difference(kind, text, event, _WEIGHTS[kind], agreeing, agreeing == compared)

    others = baseline.profiles
    everyone = len(others)
    for step, events in mine.steps.items():
        event, theirs = events[0], [other.steps[step] for other in others if step in other.steps]
        what = _step(event)
        if not theirs and event.kind != "exception" and run.passed == (not event.failed) and not run.refused:
            yield difference("extra", event, f"{what} ran", "", everyone, everyone)
        if len(theirs) < MIN_PEERS:
            continue
        counts, compared = [executions(other) for other in theirs], len(theirs)
        if executions(events) > max(counts) * (1 if len(set(counts)) == 1 else 2):
            yield difference("count", event, f"{what} ran {executions(events)} times", span(counts), compared, compared)
        codes = {other.number("status_code") for events in theirs for other in events}
        if odd := next((e for e in events if e.number("status_code") and e.number("status_code") not in codes), None):
            usual = " or ".join(f"{code:.0f}" for code in sorted(filter(None, codes))) or "no reply"
            yield difference(
                "outcome", odd, f"{what} answered {odd.number('status_code'):.0f}", usual, compared, compared
            )
        rows = [[int(n) for e in other if (n := e.number("row_count")) is not None] for other in theirs]
        for query in (e for e in events[:40] if e.number("row_count") is not None):
            if oddity := other_size("", int(query.number("row_count") or 0), rows, "row"):
                yield difference(oddity.kind, query, f"{what} {oddity.here}", oddity.usual, oddity.agreeing, compared)
                break
        slowest = max(events, key=lambda event: event.duration_ms or 0)
        limit = max(other.duration_ms or 0 for events in theirs for other in events)
        if (slowest.duration_ms or 0) > max(5 * limit, limit + 250):
            here = f"{what} took {phrases.duration(slowest.duration_ms or 0)}"
            yield difference("slow", slowest, here, f"at most {phrases.duration(limit)}", compared, compared)
    for step, events in others[0].steps.items() if run.passed else ():
        if step not in mine.steps and all(step in other.steps for other in others):
            yield difference("skipped", run.operation, f"{_step(events[0])} did not run", "ran", everyone, everyone)


def _step(event: Event) -> str:
    if event.kind == "log":
        return f"The line that logs {quote(event.text('message'), 80)}"
    return (name(step_name(event)) if event.kind.startswith("http.") else label(event)) + at(event)
