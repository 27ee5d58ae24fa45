"""How every kind of store numbers and chains a bundle's events, and tells those that it has already."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from crumbs_core.model.lines import FIRST_VERSION, is_newer, newer_format, seal, version_for
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import EventKey, RedactedEvent
from crumbs_recorder._shared.snapshot import LOGGED, snapshot

_LATEST_TIME = 2**37  # in the year 6325


class Entries(Protocol):
    """A set of the names under which events count as stored."""

    def __contains__(self, entry: str, /) -> bool: ...

    def add(self, entry: str, /) -> None: ...


class Chain:
    """A bundle's length, last hash and stored ids."""

    def __init__(self, cid: str, stored: Entries, count: int = 0, head: str = "", last_time: str = "") -> None:
        self.cid = cid
        self.count = count
        self.head = head
        self.last_time = last_time
        self._stored = stored

    def has(self, key: EventKey) -> bool:
        """Whether an event is stored, or comes from a span that a stored request has recorded."""
        return any(entry in self._stored for entry in entries_of(key))

    def follow(self, record: dict[str, Any] | None) -> None:
        """Take in a line that is sealed already, or None for a damaged one. Raises `NewerFormat`."""
        if record and is_newer(record):
            raise newer_format(f"Bundle {self.cid}", record)
        self.count += 1
        if record:
            if isinstance(record.get("seq"), int):
                self.count = max(self.count, record["seq"])
            self.head = str(record.get("hash", ""))
            self.last_time = str(record.get("ts", ""))
            self._note(str(record.get("id")), record)

    def rest_of(self, lines: Sequence[bytes]) -> Sequence[bytes]:
        """Return what a longer chain adds to this one, or nothing if it begins differently."""
        rest = lines[self.count :]
        return rest if rest and (not self.count or self.head.encode() in lines[self.count - 1]) else ()

    def seal_new(self, events: Iterable[RedactedEvent]) -> Iterator[bytes]:
        """Yield the line of each event that is not stored yet."""
        for event_id, seconds, fields, _ in events:
            if not self.count or _event_entry(event_id, "phase" in fields) not in self._stored:
                yield self.seal(event_id, seconds, fields)

    def seal(self, event_id: str, seconds: float | None, fields: dict[str, Any]) -> bytes:
        """Return the next line."""
        self.count += 1
        timed = seconds is not None and 0 <= seconds < _LATEST_TIME
        ts = self.last_time = format_time(seconds or 0) if timed else self.last_time or format_time(time.time())
        version = version_for(fields) if "attachment" in fields else FIRST_VERSION
        record: dict[str, Any] = {"v": version, "cid": self.cid, "seq": self.count, "id": event_id, "ts": ts}
        if not timed:
            record["ts_inferred"] = True
        record |= fields
        try:
            line, self.head = seal(record, self.head)
        except TypeError:  # a value that JSON cannot hold, such as a lone surrogate or a huge integer
            line, self.head = seal(snapshot(record, LOGGED), self.head)
        self._note(event_id, fields)
        return line

    def _note(self, event_id: str, fields: dict[str, Any]) -> None:
        self._stored.add(_event_entry(event_id, fields.get("phase") == "start"))
        if fields.get("kind") == "http.server" and isinstance(data := fields.get("data"), dict):
            spans = data.get("span_ids")
            if isinstance(spans, list):
                for span in spans:
                    self._stored.add(_span_entry(span))


def entry_of(event: RedactedEvent) -> str:
    """Return the entry that keeps an event from being stored again."""
    return _event_entry(event.id, "phase" in event.fields)


def entries_of(key: EventKey) -> list[str]:
    """Return the entries of which any makes an event count as stored."""
    own = _event_entry(key.id, key.is_start)
    return [own, _span_entry(key.from_span)] if key.from_span else [own]


def _event_entry(event_id: str, is_start: bool) -> str:
    return f"{event_id}\nstart" if is_start else event_id


def _span_entry(span_id: object) -> str:
    return f"span\n{span_id}"
