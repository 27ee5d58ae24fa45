"""Finds the events that match a query, the newest first, and reads no further than its caller does."""

import heapq
import struct
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.lines import Line, parse_line
from crumbs_core.storage.decoding import decode_event
from crumbs_core.storage.postgres import queries
from crumbs_core.storage.postgres.encoding import decompress
from crumbs_core.storage.postgres.rows import columns_of
from crumbs_core.storage.postgres.schema import LONG
from crumbs_core.storage.postgres.scope import FAR_FUTURE, Scope
from crumbs_core.storage.postgres.terms import UNINDEXED

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database, Rows, Statement

_RARE = 2000
"""The chunks of a rarer query are fetched by its terms and sorted. Otherwise they are soon met in order of time."""
_MOST_AT_ONCE = 8000
_READ_AT_ONCE = 500
_CHUNK = "b.id, c.bundle, c.seq, c.newest, c.times, c.finished, c.terms"
_OF_BUNDLE = "LATERAL (SELECT * FROM crumbs.bundles WHERE number = c.bundle OFFSET 0) b"
_IN_TURN = """
c.newest BETWEEN %(from)s AND %(newest)s AND c.oldest <= %(to)s
AND (c.newest < %(newest)s OR (c.bundle, c.seq) < (%(bundle)s, %(seq)s))
ORDER BY c.newest DESC, c.bundle DESC, c.seq DESC LIMIT %(most)s
"""
_CANDIDATES = f"""
WITH probe AS MATERIALIZED (SELECT ctid FROM crumbs.chunks WHERE terms @@ %(query)s::tsquery LIMIT %(rare)s)
SELECT id, bundle, seq, newest, times, finished, ts_filter(setweight(terms, 'A', %(terms)b::text[]), '{{{{a}}}}')::text,
    terms @@ '{UNINDEXED.decode()}'::tsquery
FROM ({{}}) found ORDER BY newest DESC, bundle DESC, seq DESC
"""
_IS_RARE = "(SELECT count(*) FROM probe) < %(rare)s"
_LINES = """
SELECT found.* FROM unnest(%b::bigint[], %b::bigint[]) asked(bundle, seq),
LATERAL (SELECT bundle, seq, lines FROM crumbs.chunks WHERE bundle = asked.bundle AND seq = asked.seq OFFSET 0) found
"""


class Match(NamedTuple):
    """Matches sort in the order of a search."""

    age: int
    """The event's time, negated."""
    id: str
    chunk: int
    place: int
    bundle: int


class Matches:
    """The matches of a query between two times. `wanted` is about how many the caller will take."""

    def __init__(
        self, database: "Database", scope: Scope, query: queries.Query, times: tuple[int, int], wanted: int
    ) -> None:
        self._database = database
        self._scope = scope
        self._query = query
        self._since, self._until = max(0, times[0]), min(times[1], FAR_FUTURE)
        self._most = min(wanted + 1, _MOST_AT_ONCE)
        self._after = self._until + LONG, FAR_FUTURE, 0
        self._places: dict[tuple[str, bool], tuple[int, int]] = {}
        self._values = scope.values | {
            "query": queries.tsquery(query, scope.values["project"]),
            "terms": queries.stored_terms(query),
            "from": self._since,
            "to": self._until,
            "rare": _RARE,
        }

    def statement(self) -> "Statement":
        """Return the query for the next chunks that may have a match."""
        scope, has_terms = self._scope, "c.terms @@ %(query)s::tsquery"
        by_bundle = (
            f"(SELECT * FROM {scope.source} b WHERE {scope.where} OFFSET 0) b,"
            f" LATERAL (SELECT * FROM crumbs.chunks WHERE bundle = b.number OFFSET 0) c WHERE {has_terms}"
        )
        by_time = f"crumbs.chunks c, {_OF_BUNDLE} WHERE c.project = %(project)s AND {has_terms} AND {scope.where}"
        by_term = (
            f"(SELECT * FROM crumbs.chunks WHERE ctid = ANY(ARRAY(TABLE probe)) OFFSET 0) c, {_OF_BUNDLE}"
            f" WHERE {scope.where}"
        )
        if scope.narrow:
            ways = [by_bundle]
        else:
            common = by_bundle if scope.size * scope.share <= self._most else by_time
            ways = [f"{by_term} AND {_IS_RARE}", f"{common} AND NOT {_IS_RARE}"]
        found = " UNION ALL ".join(f"(SELECT {_CHUNK} FROM {way} AND {_IN_TURN})" for way in ways)
        page = dict(zip(("newest", "bundle", "seq"), self._after, strict=True), most=self._most)
        return _CANDIDATES.format(found), self._values | page

    def stream(self, rows: "Rows | None" = None) -> Iterator[Match]:
        """Yield the matches. `rows` is the answer to the first `statement`, if the caller has fetched it."""
        waiting: list[Match] = []
        while True:
            rows = self._database.rows(*self.statement()) if rows is None else rows
            for start in range(0, len(rows), _READ_AT_ONCE):
                for newest, found in self._matches_in(rows[start : start + _READ_AT_ONCE]):
                    while waiting and -waiting[0].age > newest:  # no chunk from here on has anything as new
                        yield heapq.heappop(waiting)
                    for match in found:
                        heapq.heappush(waiting, match)
            if len(rows) < self._most:
                yield from sorted(waiting)
                return
            _, bundle, seq, newest, *_ = rows[-1]
            self._after, self._most, rows = (newest, bundle, seq), min(4 * self._most, _MOST_AT_ONCE), None

    def _matches_in(self, rows: "Rows") -> Iterator[tuple[int, list[Match]]]:
        """Yield each chunk's newest time and its matches. Only the text can tell whether words follow each other."""
        chunks = [(row[3], *self._sift(row)) for row in rows]
        lines = Lines(self._database, [match for _, _, doubtful in chunks for match in doubtful])
        for newest, certain, doubtful in chunks:
            proven = [one for one in doubtful if (event := lines.event(one)) and queries.matches(self._query, event)]
            yield newest, certain + proven

    def _sift(self, row: tuple[Any, ...]) -> tuple[list[Match], list[Match]]:
        """Return the events of a chunk that match, and those that may."""
        cid, bundle, seq, _, times, finished, terms, unindexed = row
        if (terms, unindexed) not in self._places:
            places = {UNINDEXED: 0} if unindexed else _parse_places(terms)
            self._places[terms, unindexed] = queries.places_of(self._query, places)
        possible, certain = self._places[terms, unindexed]
        found: tuple[list[Match], list[Match]] = [], []
        for place, time in enumerate(struct.unpack(f">{len(times) // 8}q", times)):
            if possible >> place & 1 and self._since <= time <= self._until and place not in (finished or ()):
                found[not certain >> place & 1].append(Match(-time, cid, seq, place, bundle))
        return found


class Lines:
    """The events of some matches, fetched together."""

    def __init__(self, database: "Database", matches: Collection[Match]) -> None:
        asked = {(match.bundle, match.chunk) for match in matches}
        rows = database.rows(_LINES, columns_of(asked)) if asked else []
        self._chunks = {(bundle, seq): content for bundle, seq, content in rows}
        self._open: tuple[tuple[int, int] | None, list[bytes]] = None, []

    def event(self, match: Match) -> Event | None:
        """Return None if the bundle has been removed meanwhile."""
        if (chunk := (match.bundle, match.chunk)) not in self._chunks:
            return None
        if self._open[0] != chunk:
            self._open = chunk, decompress(self._chunks[chunk]).split(b"\n")
        raw = b"".join(self._open[1][match.place : match.place + 1])
        return decode_event(match.id, Line(raw, parse_line(raw)))


def _parse_places(tsvector: str) -> dict[bytes, int]:
    """Read `'cart':1A,3A 'empty':3A`. No term has a space, a colon or a quotation mark."""
    terms = (term.partition(b":") for term in tsvector.encode().split())
    return {word[1:-1]: sum(1 << int(one[:-1]) - 1 for one in places.split(b",")) for word, _, places in terms}
