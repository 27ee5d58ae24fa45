"""The index of bundles: a row for each, and the keys by which events are found across them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import orjson

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import keys_of
from crumbs_core.model.overview import Overview
from crumbs_core.storage.files.index import recorded
from crumbs_core.storage.files.index.follower import Index
from crumbs_core.storage.files.layout import Store
from crumbs_core.storage.files.ledger import Ledger


def microseconds(seconds: float) -> int:
    """Times in an index are whole numbers, so that a cursor can name one exactly."""
    return round(seconds * 1e6)


@dataclass(frozen=True)
class Filter:
    """Which bundles a question is about. What is left empty does not narrow."""

    status: str | None = None
    tag: str | None = None
    service: str | None = None
    agent: str | None = None
    session: str | None = None
    project: str | None = None
    since: float | None = None
    until: float | None = None

    def where(self, table: str) -> tuple[str, list[Any]]:
        """The condition on `bundles` under a given name, and its parameters."""
        labelled = "EXISTS (SELECT 1 FROM labels WHERE label = ? AND bundle = {0}.number)"
        terms: list[tuple[str, Any]] = [
            ("{0}.status = ?", self.status),
            ("{0}.number IN (SELECT bundle FROM labels WHERE label = ?)", self.tag and f"tag|{self.tag}"),
            (labelled, self.service and f"service|{self.service}"),
            ("{0}.agent = ?", self.agent),
            ("{0}.session = ?", self.session),
            # A project is named by its folder, or by any whole part of that path.
            ("instr('/' || {0}.project || '/', ?)", self.project and f"/{self.project.strip('/')}/"),
            ("{0}.ended >= ?", None if self.since is None else microseconds(self.since)),
            ("{0}.started <= ?", None if self.until is None else microseconds(self.until)),
        ]
        used = [(term.format(table), value) for term, value in terms if value not in (None, "")]
        return " AND ".join(["1", *(term for term, _ in used)]), [value for _, value in used]


class Entry(NamedTuple):
    """A bundle in the catalog; `repeats` is the number of bundles that it stands for."""

    id: str
    overview: Overview
    repeats: int = 1


class Reference(NamedTuple):
    """An event that is filed under a key, and the status of its bundle."""

    bundle: str
    seq: int
    ts: float
    status: str


class Catalog(Index):
    NAME = "catalog-5"
    SCHEMA = f"""
    {recorded.SCHEMA}
    CREATE TABLE IF NOT EXISTS bundles(
        number INTEGER PRIMARY KEY, id, started, ended, status, failed_at, signature, agent, session, project, overview,
        events, missing
    );
    CREATE INDEX IF NOT EXISTS by_start ON bundles(started DESC, id);
    CREATE INDEX IF NOT EXISTS by_status ON bundles(status, started DESC, id) WHERE status != 'ok';
    CREATE INDEX IF NOT EXISTS by_failure ON bundles(failed_at) WHERE failed_at IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_signature ON bundles(signature, started, id) WHERE signature IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_agent ON bundles(agent, started) WHERE agent IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_session ON bundles(session, started) WHERE session IS NOT NULL;
    CREATE TABLE IF NOT EXISTS labels(label, bundle, PRIMARY KEY(label, bundle)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS keys(key, ts, bundle, seq, PRIMARY KEY(key, ts, bundle, seq)) WITHOUT ROWID
    """

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.recorded = recorded.RecordedCounts(self.db, Ledger(store))
        self.named: dict[str, None] = {}
        """The bundles that answers have named, in order. A finding can rest on one's mere existence."""

    def add(self, number: int, bundle_id: str, events: list[tuple[int, Event]]) -> None:
        row = self.db.execute("SELECT overview FROM bundles WHERE number=?", (number,)).fetchone()
        overview = _overview(row[0]) if row else Overview()
        if overview.tags:
            self.db.executemany(
                "DELETE FROM labels WHERE label=? AND bundle=?", [(f"tag|{t}", number) for t in overview.tags]
            )
        for _, event in events:
            overview.add(event)
        self._save(number, bundle_id, overview)
        labels = [f"tag|{tag}" for tag in overview.tags] + [f"service|{service}" for service in overview.services]
        self.db.executemany("INSERT OR IGNORE INTO labels VALUES(?, ?)", [(label, number) for label in labels])
        keys = [(key, event.ts, number, event.seq) for key, event in keys_of([event for _, event in events])]
        self.db.executemany("INSERT OR IGNORE INTO keys VALUES(?, ?, ?, ?)", keys)

    @contextmanager
    def including(self, bundles: list[Bundle]) -> Iterator[None]:
        """List bundles that the store does not have, in a transaction that nobody else sees and that is undone."""
        self.db.execute("BEGIN IMMEDIATE")
        try:
            for bundle in bundles:
                added = self.db.execute("INSERT OR REPLACE INTO files(id) VALUES(?)", (bundle.id,))
                self.add(int(added.lastrowid or 0), bundle.id, [(0, event) for event in bundle.stored])
            yield
        finally:
            self.db.rollback()

    def reached_end(self, number: int, bundle_id: str, damaged: bool) -> None:
        query = (
            "SELECT overview, events, missing, modified / 1e9 FROM files LEFT JOIN bundles USING(number) WHERE number=?"
        )
        stored, events, was_missing, modified = self.db.execute(query, (number,)).fetchone()
        if damaged and not stored:  # it is in a newer format, or may not be read: `problems` tells of that
            return
        missing = max(self.recorded.followed(bundle_id) - (events or 0), int(damaged))
        if missing != (was_missing or 0):
            overview = _overview(stored) if stored else Overview(started=modified, ended=modified)
            self._save(number, bundle_id, replace(overview, missing=missing))

    def _plan(self) -> None:
        self.recorded.follow()
        super()._plan()

    def _save(self, number: int, bundle_id: str, overview: Overview) -> None:
        times = microseconds(overview.started), microseconds(overview.ended)
        outcome = overview.status, overview.failed_at, overview.signature
        self.db.execute(
            "INSERT OR REPLACE INTO bundles VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                number,
                bundle_id,
                *times,
                *outcome,
                overview.agent,
                overview.session,
                overview.project,
                orjson.dumps(overview),
                overview.events,
                overview.missing,
            ),
        )

    def drop(self, number: int) -> None:
        self.db.execute("DELETE FROM bundles WHERE number=?", (number,))

    def sweep(self) -> None:
        """Delete the rows that dropped bundles left behind, and give back their room if that is much."""
        for table in ("labels", "keys"):
            self.db.execute(f"DELETE FROM {table} WHERE bundle NOT IN (SELECT number FROM bundles)")
        self.recorded.sweep()
        free, pages = self.db.execute("SELECT * FROM pragma_freelist_count, pragma_page_count").fetchone()
        if free > pages / 5:
            self.db.execute("VACUUM")

    def with_sizes(self) -> Iterator[tuple[str, Overview, int]]:
        """Each bundle that was read without a problem, with the length of its file then, the newest first."""
        query = (
            "SELECT b.id, overview, size FROM bundles b CROSS JOIN files USING(number)"
            " WHERE problem IS NULL AND size IS NOT NULL ORDER BY started DESC, b.id"
        )
        return ((bundle_id, _overview(overview), size) for bundle_id, overview, size in self.db.execute(query))

    def latest(self) -> str | None:
        """The newest failure, else the newest bundle."""
        row = (
            self.db.execute(
                "SELECT id FROM bundles WHERE failed_at IS NOT NULL ORDER BY failed_at DESC, id LIMIT 1"
            ).fetchone()
            or self.db.execute("SELECT id FROM bundles ORDER BY started DESC, id LIMIT 1").fetchone()
        )
        return row[0] if row else None

    def entry(self, bundle_id: str) -> Entry | None:
        """One bundle."""
        query = "SELECT overview FROM files JOIN bundles USING(number) WHERE files.id=?"
        row = self.db.execute(query, (bundle_id,)).fetchone()
        return Entry(bundle_id, _overview(row[0])) if row else None

    def entries(
        self, chosen: Filter, *, grouped: bool = False, limit: int = -1, start: tuple[int, int] | None = None
    ) -> list[Entry]:
        """Bundles, the newest first. `grouped` lets the newest of a failure's repeats stand for them all.

        `start` is a time in microseconds, and how many bundles of exactly that time to pass over.
        """
        (where, values), (same, _) = chosen.where("b"), chosen.where("r")
        repeats = f"FROM bundles r WHERE r.signature = b.signature AND {same}"
        if chosen.status and chosen.status != "ok":
            where += " AND b.status != 'ok'"  # lets SQLite use the partial index
        if grouped:
            where += f" AND NOT EXISTS (SELECT 1 {repeats} AND (r.started, r.id) > (b.started, b.id))"
        count = f"max(1, (SELECT count(*) {repeats}))" if grouped else "1"
        newest, skip = start or (2**62, 0)
        rows = self.db.execute(
            f"SELECT id, overview, {count} FROM bundles b WHERE {where} AND started <= ?"
            " ORDER BY started DESC, id LIMIT ? OFFSET ?",
            [*values * (3 if grouped else 1), newest, limit, skip],
        )
        found = [Entry(bundle_id, _overview(overview), count) for bundle_id, overview, count in rows]
        self.named.update((entry.id, None) for entry in found)
        return found

    def references(
        self,
        key: str,
        *,
        before: float = 2**62,
        after: float = -1,
        limit: int = -1,
        oldest_first: bool = False,
        status: str | None = None,
    ) -> list[Reference]:
        """The events under a key (see `keys`) that began between two times, the newest first."""
        rows = self.db.execute(
            "SELECT id, seq, ts, status FROM keys CROSS JOIN bundles ON number = bundle"
            " WHERE key = ? AND ts < ? AND ts > ? AND status = coalesce(?, status)"
            f" ORDER BY ts {'ASC' if oldest_first else 'DESC'}, id, seq LIMIT ?",
            (key, before, after, status, limit),
        )
        found = [Reference(*row) for row in rows]
        self.named.update((reference.bundle, None) for reference in found)
        return found

    def statuses(self) -> dict[str, int]:
        """How many bundles have each status."""
        return dict(self.db.execute("SELECT status, count(*) FROM bundles GROUP BY 1 ORDER BY 1"))

    def known(self, column: str, limit: int = 20) -> list[str]:
        """Some values of `service`, `tag`, `agent`, `session` or `project` that occur, for an empty answer."""
        if column in ("service", "tag"):
            query = "SELECT DISTINCT label FROM labels JOIN bundles ON number = bundle WHERE label GLOB ? LIMIT ?"
            return [label.partition("|")[2] for (label,) in self.db.execute(query, (f"{column}|*", limit))]
        query = f"SELECT DISTINCT {column} FROM bundles WHERE {column} IS NOT NULL ORDER BY 1 LIMIT ?"
        return [value for (value,) in self.db.execute(query, (limit,))]


def _overview(stored: bytes) -> Overview:
    try:
        return Overview(**orjson.loads(stored))
    except (ValueError, TypeError) as error:  # SQLite does not notice damage inside a value
        raise sqlite3.DatabaseError("a row is damaged") from error
