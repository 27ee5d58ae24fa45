"""Aligns the steps of two runs, and finds the values that differ in the steps that they share."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, starmap
from typing import Any, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Gap, HttpServer, Note
from crumbs_mcp._debugging.baseline.features import own_headers, step_key
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, changes_between, is_volatile, normalize, type_name

MAX_STEPS = 3000
_MAX_STEPS_FOR_EXACT_MATCH = 800  # of both runs; beyond this, very frequent steps anchor no match, which is faster
_MAX_CHANGES_PER_STEP = 200
_IGNORED_FIELDS = {
    *("request_headers", "response_headers", "request_size", "response_size", "caller", "code", "frames", "chain"),
    *("stacktrace", "primary_key", "rolled_back", "key", "in_transaction", "input_tokens", "output_tokens"),
    *("cached_tokens", "context", "call_id", "line", "index", "pid", "thread", "retry_of"),
    *("paused_ms", "warm_up_ms", "first_of", "body_from_ms", "body_until_ms", "commit", "dirty", "rerun_of"),
    "thinned",
}


class ValueChange(NamedTuple):
    """A path within a step, with its value in each run."""

    path: str
    mine: Any
    theirs: Any

    @property
    def is_major(self) -> bool:
        """Whether the outcome differs, or the value's type or presence, and not only its content."""
        same_type = type_name(self.mine) == type_name(self.theirs)
        if self.path == "row_count" and same_type:
            return bool(self.mine) != bool(self.theirs)
        is_outcome = self.path in ("status", "status_code", "exit_code")
        return is_outcome or self.mine is ABSENT or self.theirs is ABSENT or not same_type

    @property
    def is_expected(self) -> bool:
        """Whether both sides are ids, times or the like, which differ between any two runs."""
        return not self.is_major and is_volatile(self.path, self.mine) and is_volatile(self.path, self.theirs)

    @property
    def normalized(self) -> tuple[str, str]:
        return normalize(self.mine), normalize(self.theirs)


@dataclass(frozen=True, eq=False)
class StepPair:
    """A step of one run, of the other, or of both."""

    mine: Event | None
    theirs: Event | None
    changes: list[ValueChange]
    has_more_changes: bool = False

    @property
    def event(self) -> Event:
        """This run's event if it has one, else the other's."""
        event = self.mine or self.theirs
        assert event
        return event

    @property
    def shared(self) -> bool:
        return self.mine is not None and self.theirs is not None

    @property
    def same(self) -> bool:
        return self.shared and not self.changes

    @property
    def diverges(self) -> bool:
        """Whether only one run has the step, or it has a major change."""
        return not self.shared or any(change.is_major for change in self.changes)


def compared_events(bundle: Bundle) -> list[Event]:
    return [event for event in bundle.events if not isinstance(event, (Note, Gap))]


def align(bundle: Bundle, other: Bundle) -> list[StepPair]:
    """Pair the first `MAX_STEPS` steps of each bundle.

    Two values that differ are reported only in the first step where they do. Ids and times are not reported.
    """
    seen: set[tuple[str, str]] = set()
    pairs = []
    for mine, theirs in _matched(compared_events(bundle)[:MAX_STEPS], compared_events(other)[:MAX_STEPS]):
        if mine and theirs:
            found = starmap(ValueChange, changes_between(_values(bundle, mine), _values(other, theirs)))
            changes = _unseen(list(islice(found, _MAX_CHANGES_PER_STEP)), seen)
            pairs.append(StepPair(mine, theirs, changes, has_more_changes=next(found, None) is not None))
        else:
            pairs.append(StepPair(mine, theirs, []))
    return pairs


def _matched(mine: list[Event], theirs: list[Event]) -> Iterator[tuple[Event | None, Event | None]]:
    keys = [[step_key(event) or f"{event.kind} {event.name}" for event in side] for side in (mine, theirs)]
    matcher = SequenceMatcher(None, keys[0], keys[1], autojunk=len(mine) + len(theirs) > _MAX_STEPS_FOR_EXACT_MATCH)
    for relation, start, end, their_start, their_end in matcher.get_opcodes():
        if relation == "equal":
            yield from zip(mine[start:end], theirs[their_start:their_end], strict=True)
        else:
            yield from ((event, None) for event in mine[start:end])
            yield from ((None, event) for event in theirs[their_start:their_end])


def _values(bundle: Bundle, event: Event) -> dict[str, Any]:
    """Return the values of an event that are worth comparing."""
    values = {key: value for key, value in event.data.items() if key not in _IGNORED_FIELDS}
    if isinstance(event, HttpServer):
        values = {key: value for key, value in values.items() if key not in ("url", "request_body")}
        values = {"input": Run(bundle, event).input, "headers": own_headers(event)} | values
    rows = DbQuery.rows.of(event)
    if len(rows) == 1:
        values["row"] = rows[0]
        del values["rows"]
    return values | {"status": "error" if event.failed else event.status or "ok"}


def _unseen(changes: list[ValueChange], seen: set[tuple[str, str]]) -> list[ValueChange]:
    """Return the changes that are major or have a new pair of values, and add the pairs to `seen`."""
    seen.update(change.normalized for change in changes if change.is_expected)
    unseen = []
    for change in changes:
        values = change.normalized
        if change.is_major or values not in seen:
            seen.add(values)
            unseen.append(change)
    return unseen
