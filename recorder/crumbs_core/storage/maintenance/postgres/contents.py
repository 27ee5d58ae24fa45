"""Streams all that a project holds, as of the caller's snapshot."""

import io
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from psycopg import Connection

from crumbs_core.model.lines import Line, parse_lines
from crumbs_core.storage.postgres.encoding import decompress

_BUNDLES_AT_ONCE, _CHUNKS_AT_ONCE, _ATTACHMENTS_AT_ONCE = 1000, 500, 20
_BUNDLES = "SELECT number, id, events, head FROM crumbs.bundles WHERE project = %s"
_CHUNKS = "SELECT bundle, lines FROM crumbs.chunks WHERE bundle = ANY(%b::bigint[]) ORDER BY bundle, seq"
_ATTACHMENTS = "SELECT bundle, sha256, content FROM crumbs.attachments WHERE bundle = ANY(%b::bigint[]) ORDER BY 1, 2"
_EXCERPTS = """
SELECT e.bundle, e.subject, e.lines, coalesce(r.entry, '') FROM crumbs.excerpts e
LEFT JOIN crumbs.receipts r ON (r.project, r.bundle) = (e.project, e.subject) WHERE e.project = %s
"""

Row = tuple[Any, ...]


class StoredBundle(NamedTuple):
    """Its iterators end when the next bundle is asked for."""

    id: str
    events: int
    head: str
    lines: Iterator[Line]
    """Raises `Damaged`."""
    attachments: Iterator[tuple[str, bytes]]
    """Each one's digest, and its content, still compressed."""


def bundles(connection: Connection[Any], project: int) -> Iterator[StoredBundle]:
    with connection.cursor("bundles", binary=True) as cursor:
        cursor.execute(_BUNDLES, (project,))
        while rows := sorted(cursor.fetchmany(_BUNDLES_AT_ONCE)):
            numbers = [row[0] for row in rows]
            with connection.cursor("chunks", binary=True) as chunks, connection.cursor("files", binary=True) as files:
                chunks.itersize, files.itersize = _CHUNKS_AT_ONCE, _ATTACHMENTS_AT_ONCE
                chunks_of = _by_number(iter(chunks.execute(_CHUNKS, (numbers,))))
                attachments_of = _by_number(iter(files.execute(_ATTACHMENTS, (numbers,))))
                for number, cid, events, head in rows:
                    lines = parse_lines(raw for _, chunk in chunks_of(number) for raw in io.BytesIO(decompress(chunk)))
                    yield StoredBundle(cid, events, head, lines, (row[1:] for row in attachments_of(number)))


def excerpts(connection: Connection[Any], project: int) -> Iterator[tuple[str, str, Iterator[Line], bytes]]:
    """Yield each excerpt's id, the bundle that it came with, its lines, and that bundle's receipt."""
    with connection.cursor("excerpts", binary=True) as cursor:
        for cid, subject, lines, receipt in cursor.execute(_EXCERPTS, (project,)):
            yield cid, subject, parse_lines(io.BytesIO(lines)), receipt


def receipts(connection: Connection[Any], project: int) -> Iterator[tuple[str, bytes]]:
    with connection.cursor("receipts", binary=True) as cursor:
        yield from cursor.execute("SELECT bundle, entry FROM crumbs.receipts WHERE project = %s", (project,))


def _by_number(rows: Iterator[Row]) -> Callable[[int], Iterator[Row]]:
    """Return a function that gives the rows which begin with a number. The rows and the calls must both ascend."""
    groups = groupby(rows, itemgetter(0))
    current = next(groups, None)

    def rows_of(number: int) -> Iterator[Row]:
        nonlocal current
        while current and current[0] < number:
            current = next(groups, None)
        return current[1] if current and current[0] == number else iter(())

    return rows_of
