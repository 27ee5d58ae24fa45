"""The raw events of one bundle."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Selection
from crumbs_core.model.kinds import Cache
from crumbs_core.storage.words import is_selected, terms
from crumbs_mcp._debugging.caches.wording import provenance
from crumbs_mcp._debugging.caches.writers import writer_of
from crumbs_mcp._escaping import to_json
from crumbs_mcp._findings.case import Case
from crumbs_mcp._queries.arguments import (
    MAX_LIMIT,
    BundleId,
    Cursor,
    Everything,
    Limit,
    MaxTokens,
    bad_cursor,
    event_argument,
    limit_argument,
    text_argument,
)
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.notices import damage_notices
from crumbs_mcp._render.page import Page
from crumbs_mcp._render.quoting import name, shrink
from crumbs_mcp._source import Source

DEFAULT_LIMIT = 50
_SMALL_BUDGET = 500
_CURSOR = re.compile(r"e?([0-9]{1,18})(?:\+([0-9]{1,12}))?")
# From gentle to drastic: the characters of a string, the items of a list and the keys of a dictionary that are kept.
_CUTS = ((8000, 100, 200), (2000, 30, 60), (600, 10, 30), (200, 5, 20), (80, 2, 12), (30, 1, 4))


@dataclass(frozen=True)
class Events:
    """A page of stored events. `events` has them whole, also where `text` cuts them. Iterating gives `events`."""

    text: str
    id: str
    events: list[dict[str, Any]]
    cursor: str | None
    problems: list[str]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __str__(self) -> str:
        return self.text


@question("Print a bundle's raw events. With --json they are the stored lines.", json_line_per_row=True)
def get_events(
    source: Source,
    id: BundleId = "latest",
    *,
    kind: Annotated[str | None, Argument("Only this kind, such as db.query; several with commas.")] = None,
    around: Annotated[int | str | None, Argument("The events around one, such as e7.", metavar="EVENT")] = None,
    query: Annotated[str | None, Argument("Only events that contain these words.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    everything: Everything = False,
) -> Events:
    """Raw events of one bundle as JSON lines: as many as fit, up to limit (200 at most). Narrow by kind (such as
    db.query), around (an event, such as e7) or query (text in it). The reply gives the cursor for what was cut.

    A cursor is `e12` to go on from that event, or `e12+800` to read that event's text from a character on.
    """
    budget, capped = Budget.of(max_tokens), limit_argument(limit)
    kind, query = text_argument(kind, "kind"), text_argument(query, "query")
    place = _CURSOR.fullmatch(cursor.strip()) if cursor else None
    if cursor and not place:
        raise bad_cursor(cursor)
    selection = _selection(kind, query, place[1] if place else around)
    bundle = source.bundle(id, abridge="never" if everything else "large", selection=selection)
    cap = f", at most {MAX_LIMIT} a call" if limit > capped else ""
    page = _EventPage(bundle, source.short(bundle.id), budget, kind, query, cap, partial(_origin, source, bundle))
    if place and place[2]:
        return page.piece(event_argument(bundle, place[1], "cursor"), int(place[2]))
    if place:
        order = [event for event in page.matches if event.seq >= int(place[1])]
    elif around is not None and around != "":
        centre = event_argument(bundle, around, "around").seq
        order = sorted(page.matches, key=lambda event: (abs(event.seq - centre), event.seq))
    else:
        order = page.matches
    if not order:
        return page.empty()
    return page.whole(order) if everything else page.fitted(order[:capped])


def _origin(source: Source, bundle: Bundle, event: Event) -> str | None:
    """For a hit of a cache, the age and the writer of its value, which only the rest of the store knows."""
    page = Page(Case(source, bundle), Budget.of(DEFAULT_TOKENS))
    written = writer_of(page.case, event) if isinstance(event, Cache) and not bundle.abridged else None
    return f"The value of e{event.seq} was {provenance(page, written)}" if written else None


class _EventPage:
    def __init__(
        self,
        bundle: Bundle,
        short: str,
        budget: Budget,
        kind: str | None,
        query: str | None,
        cap: str,
        origin: Callable[[Event], str | None],
    ) -> None:
        self._origin = cache(origin)
        self._bundle, self._short, self._budget, self._cap = bundle, short, budget, cap
        self._filters = {"kind": kind, "query": query}
        self._problems = damage_notices(bundle)
        selection = _selection(kind, query, None)
        self.matches = [event for event in bundle.stored if is_selected(event, selection)]

    def empty(self) -> Events:
        bundle = self._bundle
        present = bundle.abridged.kinds if bundle.abridged else dict.fromkeys(event.kind for event in bundle.stored)
        kinds = ", ".join(name(kind, 30) for kind in present)
        text = f"No event matches. Bundle {self._short} has {phrases.count(bundle.overview.events, 'event')}"
        return self._result(
            self._budget.clip("\n".join([f"{text}, of the kinds {kinds or 'none'}.", *self._problems])), []
        )

    def whole(self, order: list[Event]) -> Events:
        events = sorted(order, key=lambda event: event.seq)
        return self._result("\n".join([*(to_json(_shown(event)) for event in events), *self._problems]), events)

    def fitted(self, order: list[Event]) -> Events:
        """As many as fit, taken from the front of `order`, and shown in the order of the file."""
        lines: dict[int, tuple[str, bool]] = {}
        size = 0
        first = self._room_for_first_event(is_alone=len(order) == 1)
        for event in order:
            lines[event.seq] = _line(event, self._budget.share(0.4) if lines else first)
            if (size := size + len(lines[event.seq][0])) > self._budget.bytes:
                break

        def render(count: int) -> str:
            return self._render(sorted(event.seq for event in order[:count]), lines)

        count = self._budget.most(len(lines), render)
        if not count:
            count, lines = 1, {order[0].seq: (to_json({"seq": order[0].seq}), True)}
        events = sorted(order[:count], key=lambda event: event.seq)
        return self._result(self._budget.clip(render(count)), events, self._following(events[-1].seq))

    def piece(self, event: Event, offset: int) -> Events:
        """Part of one event's JSON. The pieces after `| `, joined, are the whole."""
        whole = to_json(_shown(event))
        if offset >= len(whole):
            raise CrumbsError(f"Event e{event.seq} has only {len(whole)} characters. Start at cursor e{event.seq}+0.")

        def following(length: int) -> str | None:
            return f"e{event.seq}+{offset + length}" if offset + length < len(whole) else None

        def render(length: int) -> str:
            more = following(length)
            step = (
                f"More: {phrases.call('get_events', id=self._short, cursor=more)}" if more else "That is the end of it."
            )
            head = f"Event e{event.seq} as JSON, characters {offset} to {offset + length} of {len(whole)}:"
            return f"{head}\n| {whole[offset : offset + length]}\n{step}"

        length = self._budget.most(min(len(whole) - offset, self._budget.bytes), render)
        return self._result(self._budget.clip(render(length)), [event], following(length))

    def _room_for_first_event(self, *, is_alone: bool) -> Budget:
        if self._budget.tokens < _SMALL_BUDGET:  # the header and the footer take much of it
            return self._budget.share(0.45)
        return self._budget.share(0.8 if is_alone else 0.6)

    def _render(self, seqs: list[int], lines: dict[int, tuple[str, bool]]) -> str:
        matching = " matching" if any(self._filters.values()) else ""
        parts = [f"Bundle {self._short}: {len(seqs)} of {self._total()}{matching} events{self._cap}"]
        parts += [lines[seq][0] for seq in seqs]
        parts += [*filter(None, (self._origin(self._bundle.by_seq[seq]) for seq in seqs)), *self._problems]
        if cut := [seq for seq in seqs if lines[seq][1]]:
            whole = phrases.call("get_events", id=self._short, cursor=f"e{cut[0]}+0")
            parts.append(f"Cut at …: {phrases.cite(cut)}. {'Each' if len(cut) > 1 else 'It'} is paged whole by {whole}")
        if following := self._following(seqs[-1]):
            parts.append(f"More: {phrases.call('get_events', id=self._short, **self._filters, cursor=following)}")
        return "\n".join(parts)

    def _total(self) -> str:
        if abridged := self._bundle.abridged:
            return f"at least {abridged.matches}" if abridged.may_match_more else str(abridged.matches)
        return str(len(self.matches))

    def _following(self, last: int) -> str | None:
        return next((f"e{event.seq}" for event in self.matches if event.seq > last), None)

    def _result(self, text: str, events: list[Event], cursor: str | None = None) -> Events:
        return Events(text, self._bundle.id, [event.record for event in events], cursor, self._problems)


def _selection(kind: str | None, query: str | None, near: object) -> Selection:
    kinds = [part.strip() for part in kind.split(",")] if kind else []
    words = [term.casefold() for term in terms(query) or [query]] if query else []
    seq = re.search(r"[0-9]{1,18}", str(near or ""))
    return Selection(tuple(kinds), tuple(words), int(seq[0]) if seq else 0)


def _shown(event: Event) -> dict[str, Any]:
    return {key: value for key, value in event.record.items() if key not in ("v", "cid", "hash")}


def _line(event: Event, room: Budget) -> tuple[str, bool]:
    """An event as a line of JSON that fits, and whether it had to be cut."""
    record = _shown(event)
    if room.holds(line := to_json(record)):
        return line, False
    for characters, items, keys in _CUTS:
        if room.holds(line := to_json({key: shrink(value, characters, items, keys) for key, value in record.items()})):
            return line, True
    return to_json(shrink({"seq": event.seq, "kind": event.kind, "name": event.name, "data": "…"}, 20, 0, 4)), True
