"""Reads a project. Its indexes are written with the events, so there is never anything to catch up with."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from crumbs_core.errors import CrumbsError, NewerFormat, StoreError
from crumbs_core.model.attachments import AttachmentKey, digest_of, is_sha256
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mapping_of
from crumbs_core.model.huge_bundles import Abridge, Selection, is_abridged
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.decoding import (
    CACHED_BUNDLES,
    CACHED_FROM_BYTES,
    decode_bundle,
    decode_event,
    join_excerpts,
)
from crumbs_core.storage.interface import Reader
from crumbs_core.storage.postgres.encoding import Damaged, decompress
from crumbs_core.storage.postgres.rows import NAMED
from crumbs_core.storage.postgres.search import SearchReader
from crumbs_core.storage.postgres.surveys import ChunkBlocks, load_abridged
from crumbs_recorder._shared.ids import is_id_prefix

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.database import Database
    from crumbs_core.storage.postgres.store import PostgresStore

_MAX_COMPLETIONS = 200
_MAX_PROBLEMS = 1000
_CHUNKS_AT_ONCE = 500
_CHUNKS = "SELECT lines FROM crumbs.chunks WHERE bundle = b.number ORDER BY seq"
_EXCERPTS = "SELECT bundle, lines FROM crumbs.excerpts e WHERE project = %(project)s"
_IDS = "SELECT id FROM crumbs.bundles WHERE project + 0 = %(project)s"
_EXCERPT_IDS = (
    "SELECT DISTINCT id FROM (SELECT bundle AS id, project FROM crumbs.excerpts) e WHERE project = %(project)s"
)


class PostgresReader(SearchReader, Reader):
    """It holds a connection only during a call."""

    index_incomplete = False

    def __init__(self, store: "PostgresStore", *, cache: bool = False) -> None:
        super().__init__(store)
        self._cache = cache

    def catch_up(self) -> None:
        pass

    def close(self) -> None:
        pass

    def complete_ids(self, prefixes: Collection[str], *, excerpts: bool = False) -> dict[str, list[str]]:
        ids = f"{_EXCERPT_IDS if excerpts else _IDS} AND id >= given AND id < given || '~' ORDER BY id"
        found = self._for_each(prefixes, f"ARRAY({ids} LIMIT {_MAX_COMPLETIONS})")
        return {prefix: [prefix] if prefix in found[prefix] else found[prefix] for prefix in prefixes}

    def similar_ids(self, ids: Collection[str], prefix_length: int) -> dict[str, list[str]]:
        start = f"left(given, {max(0, min(prefix_length, 100)):d})"
        before = f"{_IDS} AND id < given AND id >= {start} ORDER BY id DESC LIMIT 1"
        after = f"{_IDS} AND id > given AND id < {start} || '~' ORDER BY id LIMIT 1"
        return self._for_each(ids, f"ARRAY({before}) || ARRAY({after})")

    def load(
        self, ids: Collection[str], *, abridge: Abridge = "huge", selection: Selection | None = None
    ) -> dict[str, Bundle | CrumbsError]:
        if not (wanted := list(dict.fromkeys(filter(is_id_prefix, ids)))):
            return {}
        values = {"ids": wanted, "project": self._project}
        small = f"CASE WHEN line_bytes < {CACHED_FROM_BYTES} THEN ARRAY({_CHUNKS}) END"
        whole, parts = self._database.read(
            (f"SELECT id, number, events, line_bytes, {small} FROM {NAMED} b", values),
            (f"{_EXCERPTS} AND bundle = ANY(%(ids)b) ORDER BY subject", values),
        )
        excerpts = defaultdict(list)
        for cid, lines in parts:
            excerpts[cid].append(decode_bundle(cid, parse_lines(io.BytesIO(lines))))
        loaded: dict[str, Bundle | CrumbsError] = {cid: join_excerpts(cid, some) for cid, some in excerpts.items()}
        for cid, number, events, size, chunks in whole:
            try:
                if is_abridged(size, abridge):
                    loaded[cid] = load_abridged(ChunkBlocks(self._database, number, events, size), cid, selection)
                elif chunks is None:
                    loaded[cid] = (_read_cached if self._cache else _read)(self._database, cid, number, events)
                else:
                    loaded[cid] = _decode(cid, _lines_in(chunks), events)
            except Damaged:
                loaded[cid] = StoreError(f"Bundle {cid} is damaged in the database. Restore it from a backup.")
            except NewerFormat as error:
                loaded[cid] = error
        return {cid: loaded[cid] for cid in wanted if cid in loaded}

    def first_events(self, ids: Collection[str]) -> dict[str, Event]:
        found = {}
        for cid, chunk in self._named(f"id, ({_CHUNKS} LIMIT 1)", ids):
            with suppress(CrumbsError):
                line = next(parse_lines(_lines_in([chunk] if chunk else [])), None)
                if event := line and decode_event(cid, line):
                    found[cid] = event
        return found

    def sealed_lines(self, bundle_id: str) -> Iterator[bytes]:
        small = f"CASE WHEN line_bytes < {CACHED_FROM_BYTES} THEN ARRAY({_CHUNKS}) END"
        for number, events, chunks in self._named(f"number, events, {small}", [bundle_id]):
            yield from _lines_in(_chunks(self._database, number, events) if chunks is None else chunks)

    def attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        wanted = {key for key in keys if is_id_prefix(key.bundle) and is_sha256(key.sha256)}
        query = (
            f"SELECT id, sha256, content FROM {NAMED} b, LATERAL"
            " (SELECT * FROM crumbs.attachments WHERE bundle = b.number AND sha256 = ANY(%(digests)b) OFFSET 0) a"
        )
        values = {"ids": list({key.bundle for key in wanted}), "digests": [key.sha256 for key in wanted]}
        found = {}
        for cid, sha256, stored in self._database.rows(query, values | {"project": self._project}) if wanted else ():
            with suppress(Damaged):
                if (key := AttachmentKey(cid, sha256)) in wanted and digest_of(content := decompress(stored)) == sha256:
                    found[key] = content
        return found

    def sizes(self, ids: Collection[str]) -> dict[str, int]:
        return dict(self._named("id, line_bytes", ids))

    def problems(self) -> list[str]:
        query = f"SELECT id FROM crumbs.bundles WHERE project = %s AND is_damaged OFFSET 0 LIMIT {_MAX_PROBLEMS}"
        damaged = sorted(self._database.rows(query, (self._project,)))
        return [f"Bundle {cid} has damaged lines, which are skipped. Its summary says which." for (cid,) in damaged]

    def removed(self) -> set[str]:
        rows = self._database.rows("SELECT bundle FROM crumbs.removed WHERE project = %s", (self._project,))
        return {cid for (cid,) in rows}

    def received_excerpts(self, subject: str) -> list[Bundle]:
        query = f"{_EXCERPTS} AND subject = %(subject)s AND NOT EXISTS ({_IDS} AND id = e.bundle OFFSET 0) ORDER BY 1"
        values = {"project": self._project, "subject": subject}
        rows = self._database.rows(query, values) if is_id_prefix(subject) else []
        return [decode_bundle(cid, parse_lines(io.BytesIO(lines))) for cid, lines in rows]

    def received_commits(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        entry = "ARRAY(SELECT entry FROM crumbs.receipts WHERE project = %(project)s AND bundle = given)"
        found = {}
        for cid, entries in self._for_each(ids, entry).items():
            with suppress(ValueError):
                if entries:
                    found[cid] = mapping_of(mapping_of(orjson.loads(entries[0])).get("commits"))
        return found

    def _for_each(self, ids: Collection[str], array: str) -> dict[str, list[Any]]:
        """Return an array that depends on the id `given`, for each id. It is empty for a text that is no id."""
        values = {"ids": list(filter(is_id_prefix, ids)), "project": self._project}
        query = f"SELECT given, {array} FROM unnest(%(ids)b::text[]) given"
        return {one: [] for one in ids} | dict(self._database.rows(query, values) if values["ids"] else ())


def _chunks(database: "Database", number: int, events: int) -> Iterator[bytes]:
    """Stream the chunks that a bundle had when it had so many events."""
    query = "SELECT seq, lines FROM crumbs.chunks WHERE bundle = %s AND seq > %s AND seq <= %s ORDER BY seq LIMIT %s"
    after = 0
    while rows := database.rows(query, (number, after, events, _CHUNKS_AT_ONCE)):
        yield from (lines for _, lines in rows)
        if len(rows) < _CHUNKS_AT_ONCE:
            return
        after = rows[-1][0]


def _lines_in(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield from io.BytesIO(decompress(chunk))


def _decode(cid: str, lines: Iterable[bytes], events: int) -> Bundle:
    bundle = decode_bundle(cid, parse_lines(lines))
    bundle.note_losses(events)
    return bundle


def _read(database: "Database", cid: str, number: int, events: int) -> Bundle:
    return _decode(cid, _lines_in(_chunks(database, number, events)), events)


_read_cached = lru_cache(CACHED_BUNDLES)(_read)
