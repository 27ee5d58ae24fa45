"""Works out the rows that some new lines add to one bundle. It never needs the lines that are stored already."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.keys import keys_of
from crumbs_core.model.kinds import Deploy, Work
from crumbs_core.model.labels import labels_of
from crumbs_core.model.lines import Line, parse_line
from crumbs_core.model.overview import Overview
from crumbs_core.storage.chain import Chain
from crumbs_core.storage.decoding import decode_event
from crumbs_core.storage.index.fulltext import only_tags
from crumbs_core.storage.interface import RedactedEvent, microseconds
from crumbs_core.storage.postgres import encoding, terms
from crumbs_core.storage.postgres.entries import Digests
from crumbs_core.storage.postgres.rows import BundleRow
from crumbs_core.storage.postgres.schema import LONG

NOT_SEARCHED = -1
"""The time of a line that matches no search."""

_CHUNK_BYTES = 128 * 1024
_MAX_LABELS = 5000
_MAX_SEQ = 2**62


class NewLine(NamedTuple):
    seq: int
    raw: bytes
    event: Event | None


class Growth:
    """Call `append` or `adopt` once, and then `finish`, which fills the lists of rows."""

    def __init__(self, row: BundleRow) -> None:
        self.before = self.row = row
        self.digests = Digests(row.entries)
        self.lines: list[NewLine] = []
        self.chunks: list[tuple[Any, ...]] = []
        self.keys: set[tuple[int, float, int, int]] = set()
        self.entries: set[int] = set()
        self.starts: dict[int, tuple[int, int]] = {}
        """The chunk and place of each start that stays open, by the digest of its id."""
        self.finished: set[int] = set()
        """The digests of the ids whose start, if an earlier call stored one, matches no longer."""
        self._chain = Chain(row.id, self.digests, row.events, row.head, row.last_time)

    def append(self, events: Sequence[RedactedEvent]) -> None:
        for raw in self._chain.seal_new(events):
            self._add(Line(raw, parse_line(raw)))

    def adopt(self, chain: Sequence[bytes]) -> None:
        """Raises `NewerFormat`."""
        for raw in self._chain.rest_of(chain):
            line, seq = Line(raw, parse_line(raw)), self._chain.count + 1
            self._chain.follow(line.record)
            if self._chain.count > _MAX_SEQ:  # its column must have room for the lines after it
                self._chain.count = seq
            self._add(line)

    def finish(self, attached_bytes: int) -> None:
        row, chain = self.row, self._chain
        events = [line.event for line in self.lines if line.event]
        overview = encoding.load_overview(row.overview)
        passing = {encoding.label(row.project, one) for one in labels_of(overview)} if row.events else set()
        for event in events:
            overview.add(event)
        labels = self._labels(overview, events, set(row.labels) - passing)
        self._cut_chunks()
        self.keys = {(encoding.key_digest(row.project, key), at.ts, row.number, at.seq) for key, at in keys_of(events)}
        if row.events:
            self.finished = {encoding.digest(event.id) for event in events if not event.open}
        in_row, self.entries = self.digests.stored_form()
        size, signature, code_path = sum(len(line.raw) for line in self.lines), overview.signature, overview.code_path
        self.row = row._replace(
            events=chain.count,
            head=_plain(chain.head),
            last_time=_plain(chain.last_time),
            line_bytes=row.line_bytes + size,
            size=row.size + size + attached_bytes,
            started=microseconds(overview.started),
            ended=microseconds(overview.ended),
            status=overview.status,
            failed_at=overview.failed_at,
            person=encoding.digest(overview.person) if overview.person else None,
            is_rerun=overview.rerun_of is not None,
            is_damaged=row.is_damaged or len(events) < len(self.lines),
            signature=encoding.signature_label(row.project, signature) if signature else None,
            code_path=encoding.label(row.project, f"path|{code_path}") if code_path else None,
            labels=labels,
            overview=encoding.dump_overview(overview),
            entries=in_row,
        )

    def _add(self, line: Line) -> None:
        self.lines.append(NewLine(self._chain.count, line.raw, decode_event(self.row.id, line)))

    def _labels(self, overview: Overview, events: list[Event], lasting: set[bytes]) -> list[bytes]:
        """Past a limit, a bundle gets no label for a further route or release."""
        has_room = len(lasting) < _MAX_LABELS
        texts = labels_of(overview, events if has_room else ())
        texts |= {
            f"{field}|{value}" for field in ("agent", "session", "project") if (value := getattr(overview, field))
        }
        for event in events if has_room else ():
            if isinstance(event, Work) and not isinstance(event, Deploy):
                texts |= {f"{field}|{value}" for field in ("release", "commit") if (value := getattr(event, field))}
        replaced = encoding.label(self.row.project, "agent|")  # a better source may name another agent
        kept = {one for one in lasting if not one.startswith(replaced)}
        return sorted(kept | {encoding.label(self.row.project, text) for text in texts})

    def _cut_chunks(self) -> None:
        ended = {line.event.id: line.seq for line in self.lines if line.event and not line.event.open}

        def searched(line: NewLine) -> Event | None:
            event = line.event
            return (
                None if not event or only_tags(event) or (event.open and ended.get(event.id, 0) > line.seq) else event
            )

        for lines in _portions(self.lines):
            events = list(map(searched, lines))
            times = [microseconds(event.ts) if event else NOT_SEARCHED for event in events]
            known = [time for time in times if time != NOT_SEARCHED] or [NOT_SEARCHED]
            place = self.row.number, lines[0].seq, min(known), max(known), self.row.project
            content = encoding.compress(b"".join([line.raw for line in lines]))
            index = struct.pack(f">{len(times)}q", *times), terms.tsvector(self.row.project, events)
            self.chunks.append((*place, *index, content))
            for position, event in enumerate(events):
                if event and event.open:
                    self.starts[encoding.digest(event.id)] = lines[0].seq, position


def _portions(lines: list[NewLine]) -> Iterator[list[NewLine]]:
    portion: list[NewLine] = []
    size, times = 0, list[int]()
    for line in lines:
        own = [microseconds(line.event.ts)] if line.event else []
        both = times + own
        size, times = size + len(line.raw), both and [min(both), max(both)]
        if portion and (
            len(portion) == terms.MAX_EVENTS or size > _CHUNK_BYTES or (own and times[1] - times[0] > LONG)
        ):
            yield portion
            portion, size, times = [], len(line.raw), own
        portion.append(line)
    if portion:
        yield portion


def _plain(text: str) -> str:
    """An adopted line may claim anything as its hash or its time, and a `text` column holds no NUL."""
    return text[:100].replace("\0", "")
