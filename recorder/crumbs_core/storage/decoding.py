"""Turns stored lines into events and bundles, for every kind of store."""

from collections.abc import Iterable, Iterator

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import parse_event
from crumbs_core.model.lines import Line, is_newer, newer_format, parse_line

CACHED_FROM_BYTES = 1_000_000
CACHED_BUNDLES = 2
"""A reader with `cache` keeps this many bundles of at least `CACHED_FROM_BYTES` for the next reader."""

PlacedLine = tuple[int, Line]


def placed_lines(raw_lines: Iterable[bytes], offset: int = 0) -> Iterator[PlacedLine]:
    """As `parse_lines`, with the byte offset of each line. The first begins at `offset`."""
    for raw in raw_lines:
        if not raw.isspace():
            yield offset, Line(raw, parse_line(raw))
        if not raw.endswith(b"\n"):
            return
        offset += len(raw)


def decode_event(bundle_id: str, line: Line) -> Event | None:
    """Return the event on a line, or None if the line is damaged or torn. Raises `NewerFormat`."""
    if line.record and is_newer(line.record):
        raise newer_format(f"Bundle {bundle_id}", line.record)
    try:
        return parse_event(line.record or {})
    except (ValueError, OverflowError):
        return None


def decode_bundle(bundle_id: str, lines: Iterable[Line]) -> Bundle:
    """Return a bundle that notes which lines were unreadable. Raises `NewerFormat`."""
    bundle = Bundle(bundle_id, [])
    for number, line in enumerate(lines, 1):
        if event := decode_event(bundle_id, line):
            bundle.stored.append(event)
        elif line.torn:
            bundle.torn = True
        else:
            bundle.damaged.append(number)
    return bundle


def join_excerpts(bundle_id: str, parts: Iterable[Bundle]) -> Bundle:
    """Several tickets may each hold a part of one run. Of two copies of an event, the fuller one counts."""
    events = [event for part in parts for event in part.stored]
    fullest: dict[int, Event] = {}
    for event in sorted(events, key=lambda event: str(event.data).count("<dropped: ")):
        fullest.setdefault(event.seq, event)
    return Bundle(bundle_id, [fullest[seq] for seq in sorted(fullest)])
