"""Two runs side by side: which steps they share, and how the values of those differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._debugging.baseline.profile import own_headers, step_key
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, changes_between, is_incidental, loosely, type_name

MAX_STEPS = 3000
_EXACT_STEPS = 400  # beyond this, steps that are very frequent anchor no match, which keeps the time down
_CHANGES_PER_STEP = 200
_BOOKKEEPING = (
    *("request_headers", "response_headers", "request_size", "response_size", "caller", "code", "frames", "chain"),
    *("stacktrace", "primary_key", "rolled_back", "key", "in_transaction", "input_tokens", "output_tokens"),
    *("cached_tokens", "context", "call_id", "line", "index", "pid", "thread", "retry_of"),
)

Change = tuple[str, Any, Any]
"""A place within a step, with its value in the one run and in the other."""


@dataclass(frozen=True, eq=False)
class Pair:
    """A step of one run, of the other, or of both."""

    mine: Event | None
    theirs: Event | None
    changes: list[Change]
    cut: bool = False
    """There are more changes than were looked at."""

    @property
    def same(self) -> bool:
        return bool(self.mine and self.theirs and not self.changes)

    @property
    def parts(self) -> bool:
        """Whether more than a value differs: the step itself, its outcome, or the kind of a value."""
        return not (self.mine and self.theirs) or any(map(is_stark, self.changes))


def is_stark(change: Change) -> bool:
    """Whether the two sides differ in kind."""
    path, mine, theirs = change
    if path == "row_count" and type_name(mine) == type_name(theirs):
        return bool(mine) != bool(theirs)
    outcome = path in ("status", "status_code", "exit_code")
    return outcome or mine is ABSENT or theirs is ABSENT or type_name(mine) != type_name(theirs)


def steps(bundle: Bundle) -> list[Event]:
    """The events that are compared."""
    return [event for event in bundle.events if event.kind not in ("note", "gap")]


def align(bundle: Bundle, other: Bundle) -> list[Pair]:
    """The first `MAX_STEPS` of each. Two values that differ are told where they first do, and new ids not at all."""
    told: set[tuple[str, str]] = set()
    pairs = []
    for mine, theirs in _matched(steps(bundle)[:MAX_STEPS], steps(other)[:MAX_STEPS]):
        found = changes_between(_facts(bundle, mine), _facts(other, theirs)) if mine and theirs else iter(())
        changes = list(_news(list(islice(found, _CHANGES_PER_STEP)), told))
        pairs.append(Pair(mine, theirs, changes, next(found, None) is not None))
    return pairs


def _matched(mine: list[Event], theirs: list[Event]) -> Iterator[tuple[Event | None, Event | None]]:
    keys = [[step_key(event) or f"{event.kind} {event.name}" for event in side] for side in (mine, theirs)]
    matcher = SequenceMatcher(None, keys[0], keys[1], autojunk=len(mine) + len(theirs) > 2 * _EXACT_STEPS)
    for relation, start, end, their_start, their_end in matcher.get_opcodes():
        if relation == "equal":
            yield from zip(mine[start:end], theirs[their_start:their_end], strict=True)
        else:
            yield from ((event, None) for event in mine[start:end])
            yield from ((None, event) for event in theirs[their_start:their_end])


def _facts(bundle: Bundle, event: Event) -> dict[str, Any]:
    facts = {key: held for key, held in event.data.items() if key not in _BOOKKEEPING}
    if event.kind == "http.server":
        facts = {key: held for key, held in facts.items() if key not in ("url", "request_body")}
        facts = {"input": Run(bundle, event).input, "headers": own_headers(event)} | facts
    if len(rows := event.mappings("rows")) == 1:
        facts["row"] = rows[0]
        del facts["rows"]
    return facts | {"status": "error" if event.failed else event.status or "ok"}


def _news(changes: list[Change], told: set[tuple[str, str]]) -> Iterator[Change]:
    incidental = [c for c in changes if not is_stark(c) and is_incidental(c[0], c[1]) and is_incidental(c[0], c[2])]
    told.update((loosely(here), loosely(there)) for _, here, there in incidental)
    for change in changes:
        sides = loosely(change[1]), loosely(change[2])
        if is_stark(change) or sides not in told:
            told.add(sides)
            yield change
