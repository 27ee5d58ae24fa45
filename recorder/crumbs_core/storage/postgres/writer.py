"""Appends to a project. One call is one transaction, with the same few statements however many bundles it names."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from psycopg import Connection
from psycopg.errors import DeadlockDetected, UniqueViolation

from crumbs_core.errors import NewerFormat, StoreError
from crumbs_core.model.attachments import AttachmentKey, attachment_key, digest_of
from crumbs_core.storage.chain import Chain, entries_of, entry_of
from crumbs_core.storage.interface import BundleState, EventKey, RedactedEvent, Writer
from crumbs_core.storage.postgres.encoding import compress
from crumbs_core.storage.postgres.entries import Digests, entries_query
from crumbs_core.storage.postgres.growth import Growth
from crumbs_core.storage.postgres.rows import (
    BUNDLE_COLUMNS,
    NAMED,
    REMOVED,
    BundleRow,
    columns_of,
    copy_rows,
    lock_bundles,
    update_bundles,
)
from crumbs_core.storage.postgres.tallies import Tallies
from crumbs_recorder._shared.ids import is_bundle_id

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.store import PostgresStore

_ATTEMPTS = 50
_CHUNK_COLUMNS = "bundle int8, seq int8, oldest int8, newest int8, project int4, times bytea, terms bytea, lines bytea"
_FINISH_STARTS = """
WITH ended AS (
    DELETE FROM crumbs.starts WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM crumbs.starts WHERE bundle = given.bundle AND digest = given.digest)
        FROM unnest(%b::bigint[], %b::bigint[]) given(bundle, digest)
    )) RETURNING *
)
UPDATE crumbs.chunks c SET finished = finished || places
FROM (SELECT bundle, chunk, array_agg(place) AS places FROM ended GROUP BY 1, 2) e
WHERE c.bundle = e.bundle AND c.seq = e.chunk
"""
_ADD_STARTS = """
INSERT INTO crumbs.starts SELECT * FROM unnest(%b::bigint[], %b::bigint[], %b::bigint[], %b::integer[])
ON CONFLICT DO NOTHING
"""
_ADD_ENTRIES = "INSERT INTO crumbs.entries SELECT * FROM unnest(%b::bigint[], %b::bigint[]) ON CONFLICT DO NOTHING"
_ADD_ATTACHMENTS = """
INSERT INTO crumbs.attachments SELECT * FROM unnest(%b::bigint[], %b::text[], %b::bytea[])
ON CONFLICT DO NOTHING RETURNING bundle, sha256
"""


class PostgresWriter(Writer):
    """It remembers nothing between calls. A forgotten bundle takes no events, and a pruned one is not adopted."""

    def __init__(self, store: "PostgresStore") -> None:
        self._database = store.database
        self._project = store.number

    def stored(self, keys: Mapping[str, Collection[EventKey]]) -> dict[str, BundleState | NewerFormat]:
        _check_ids(keys)
        query = f"SELECT id, number, events, entries FROM {NAMED} b"
        rows = self._database.rows(query, {"ids": list(keys), "project": self._project})
        digests = {number: Digests(entries) for _, number, _, entries in rows}
        asked = {
            number: [entry for key in keys[cid] for entry in entries_of(key)]
            for cid, number, _, entries in rows
            if entries is None
        }
        for number, digest in self._database.rows(*statement) if (statement := entries_query(asked)) else ():
            digests[number].known.add(digest)
        found: dict[str, BundleState | NewerFormat] = {cid: BundleState(0, set()) for cid in keys}
        for cid, number, events, _ in rows:
            found[cid] = BundleState(events, set(filter(Chain(cid, digests[number]).has, keys[cid])))
        return found

    def append(self, events: Mapping[str, Sequence[RedactedEvent]]) -> dict[str, int]:
        attachments = {
            key: event.attachment
            for cid, given in events.items()
            for event in given
            if event.attachment and (key := attachment_key(cid, event.fields))
        }

        def grow(connection: Connection[Any], bundles: list[Growth]) -> None:
            long = {one.row.number: one for one in bundles if one.digests.in_table}
            asked = {number: map(entry_of, events[one.row.id]) for number, one in long.items()}
            for number, digest in connection.execute(*statement) if (statement := entries_query(asked)) else ():
                long[number].digests.known.add(digest)
            for one in bundles:
                one.append(events[one.row.id])

        return self._write(events, attachments, grow, refused=["forget"])

    def adopt(
        self, chains: Mapping[str, Sequence[bytes]], attachments: Mapping[AttachmentKey, bytes]
    ) -> dict[str, int]:
        for cid, chain in chains.items():
            if any(line.find(b"\n") != len(line) - 1 or not line.strip() for line in chain):
                raise StoreError(f"Bundle {cid!a:.140} has a line that is empty or not whole.")

        def grow(connection: Connection[Any], bundles: list[Growth]) -> None:
            for one in bundles:
                one.adopt(chains[one.row.id])

        return self._write(chains, attachments, grow, refused=["forget", "prune"])

    def _write(
        self,
        given: Mapping[str, Sequence[object]],
        attachments: Mapping[AttachmentKey, bytes],
        grow: Callable[[Connection[Any], list[Growth]], None],
        refused: list[str],
    ) -> dict[str, int]:
        """A new bundle has no row to lock. If another writer makes it first, this one starts over and finds it."""
        ids = {cid for cid, items in given.items() if items} | {key.bundle for key in attachments} & given.keys()
        _check_ids(ids)
        added = dict.fromkeys(given, 0)
        for attempt in count(1) if ids else ():
            try:
                with self._database.connection() as connection:
                    bundles = self._lock(connection, ids, refused)
                    grow(connection, bundles)
                    self._save(connection, bundles, attachments)
                return added | {one.row.id: len(one.lines) for one in bundles}
            except StoreError as error:
                if attempt == _ATTEMPTS or not isinstance(error.__cause__, UniqueViolation | DeadlockDetected):
                    raise
        return added

    def _lock(self, connection: Connection[Any], ids: set[str], refused: list[str]) -> list[Growth]:
        """Return the bundles in the order of their ids, which is also the order in which new rows are inserted."""
        rows = lock_bundles(connection, self._project, ids)
        ids = ids - {cid for (cid,) in connection.execute(REMOVED, (list(ids), self._project, refused))}
        if new := sorted(ids - rows.keys()):
            numbers = connection.execute(
                "SELECT nextval('crumbs.bundle_numbers') FROM generate_series(1, %s::integer)", (len(new),)
            )
            rows |= {cid: BundleRow(number, self._project, cid) for cid, (number,) in zip(new, numbers, strict=True)}
        return [Growth(rows[cid]) for cid in sorted(ids)]

    def _save(
        self, connection: Connection[Any], bundles: list[Growth], attachments: Mapping[AttachmentKey, bytes]
    ) -> None:
        numbers = {one.row.id: one.row.number for one in bundles if one.lines or one.row.events}
        attached = _save_attachments(connection, numbers, attachments)
        if not (changed := [one for one in bundles if one.lines or attached[one.row.number]]):
            return
        tallies = Tallies(self._project)
        for one in changed:
            one.finish(attached[one.row.number])
            if one.before.events:
                tallies.add(one.before.counted_under, one.before.status, one.before.started, -1)
            tallies.add(one.row.counted_under, one.row.status, one.row.started, 1)
        copy_rows(connection, "bundles", BUNDLE_COLUMNS, (one.row for one in changed if not one.before.events))
        update_bundles(connection, [one.row for one in changed if one.before.events])
        copy_rows(connection, "chunks", _CHUNK_COLUMNS, (chunk for one in changed for chunk in one.chunks))
        keys = sorted(key for one in changed for key in one.keys)
        copy_rows(connection, "keys", "digest int8, ts float8, bundle int8, seq int8", keys)
        heads = ((self._project, "append", one.row.id, one.row.events, one.row.head) for one in changed if one.lines)
        copy_rows(connection, "unsealed", "project int4, op text, bundle text, events int8, head text", heads)
        rows_by_statement: dict[str, list[tuple[int, ...]]] = {
            _ADD_ENTRIES: [(one.row.number, digest) for one in changed for digest in sorted(one.entries)],
            _FINISH_STARTS: [(one.row.number, digest) for one in changed for digest in one.finished],
            _ADD_STARTS: [(one.row.number, digest, *at) for one in changed for digest, at in one.starts.items()],
        }
        for statement, rows in rows_by_statement.items():
            if rows:
                connection.execute(statement, columns_of(rows))
        tallies.save(connection)


def _save_attachments(
    connection: Connection[Any], numbers: Mapping[str, int], attachments: Mapping[AttachmentKey, bytes]
) -> Counter[int]:
    """Return how many bytes were new for each bundle's number."""
    contents = {
        (numbers[key.bundle], key.sha256): content
        for key, content in attachments.items()
        if key.bundle in numbers and digest_of(content) == key.sha256
    }
    added: Counter[int] = Counter()
    if contents:
        rows = [(*key, compress(content)) for key, content in contents.items()]
        for number, sha256 in connection.execute(_ADD_ATTACHMENTS, columns_of(rows)):
            added[number] += len(contents[number, sha256])
    return added


def _check_ids(ids: Collection[str]) -> None:
    for cid in ids:
        if not is_bundle_id(cid):
            raise StoreError(f"{cid!a:.140} is no valid bundle id.")
