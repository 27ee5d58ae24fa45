"""The index of bundles: a row for each, and the keys by which events are found across them."""

import sqlite3
from collections.abc import Collection
from typing import Any

import orjson

from crumbs_core.model.keys import keys_of
from crumbs_core.model.labels import LABELLED_FIELDS, label, labels_of
from crumbs_core.model.overview import Overview
from crumbs_core.model.routes import matching_routes
from crumbs_core.storage.index.base import FAR_FUTURE, NO_LIMIT, Index, NextEvents, PlacedEvent, insert_many, sql_limit
from crumbs_core.storage.interface import (
    CodePath,
    Entry,
    Facet,
    Filter,
    KeyQuery,
    PageStart,
    Reference,
    Repeats,
    Totals,
    microseconds,
)


class Catalog(Index):
    """It does not know releases. For a filter that names one, the caller passes that release's bundles as `among`."""

    NAME = "catalog-15"
    SCHEMA = """
    CREATE TABLE IF NOT EXISTS bundles(
        number INTEGER PRIMARY KEY, id, started, ended, status, failed_at, signature, agent, session, project, overview,
        events, missing, person, rerun_of, code_path
    );
    CREATE INDEX IF NOT EXISTS by_start ON bundles(started DESC, id);
    CREATE INDEX IF NOT EXISTS by_status ON bundles(status, started DESC, id) WHERE status != 'ok';
    CREATE INDEX IF NOT EXISTS by_failure ON bundles(failed_at) WHERE failed_at IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_signature ON bundles(signature, started, id, person) WHERE signature IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_code_path ON bundles(code_path, started) WHERE code_path IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_agent ON bundles(agent, started) WHERE agent IS NOT NULL;
    CREATE INDEX IF NOT EXISTS by_session ON bundles(session, started) WHERE session IS NOT NULL;
    CREATE TABLE IF NOT EXISTS labels(label, bundle, PRIMARY KEY(label, bundle)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS keys(key, ts, bundle, seq, PRIMARY KEY(key, ts, bundle, seq)) WITHOUT ROWID
    """

    def add(self, number: int, bundle_id: str, events: list[PlacedEvent]) -> None:
        self.add_many([(number, bundle_id, events)])

    def add_many(self, bundles: list[NextEvents]) -> None:
        query = "SELECT number, overview FROM json_each(?) CROSS JOIN bundles ON number = value"
        stored = dict(self.db.execute(query, (json_list([bundle[0] for bundle in bundles]),)))
        rows, gone = [], []
        labels: list[object] = []
        keys: list[object] = []
        for number, bundle_id, placed in bundles:
            events = [event for _, event in placed]
            overview = parse_overview(stored[number]) if number in stored else Overview()
            earlier_labels = labels_of(overview) if number in stored else None
            for event in events:
                overview.add(event)
            rows.append(_row(number, bundle_id, overview))
            own_labels = labels_of(overview, events)
            for one in own_labels:
                labels += one, number
            if earlier_labels:
                gone += [(one, number) for one in earlier_labels - own_labels]
            for key, event in keys_of(events):
                keys += key, event.ts, number, event.seq
        self.db.executemany(_SAVE, rows)
        self.db.executemany("DELETE FROM labels WHERE label=? AND bundle=?", gone)
        insert_many(self.db, "INSERT OR IGNORE INTO labels", 2, labels)
        insert_many(self.db, "INSERT OR IGNORE INTO keys", 4, keys)

    def save(self, number: int, bundle_id: str, overview: Overview) -> None:
        self.db.execute(_SAVE, _row(number, bundle_id, overview))

    def latest(self) -> str | None:
        """Return the newest failure, or else the newest bundle."""
        failure = "SELECT id FROM bundles WHERE failed_at IS NOT NULL ORDER BY failed_at DESC, id LIMIT 1"
        newest = "SELECT id FROM bundles ORDER BY started DESC, id LIMIT 1"
        row = self.db.execute(failure).fetchone() or self.db.execute(newest).fetchone()
        return row[0] if row else None

    def overviews(self, ids: Collection[str]) -> dict[str, Overview]:
        query = (
            "SELECT files.id, overview FROM json_each(?)"
            " CROSS JOIN files ON files.id = value CROSS JOIN bundles USING(number)"
        )
        return {bundle_id: parse_overview(stored) for bundle_id, stored in self.db.execute(query, (json_list(ids),))}

    def entries(
        self,
        chosen: Filter,
        among: list[str] | None = None,
        *,
        grouped: bool = False,
        limit: int | None = None,
        start: PageStart | None = None,
    ) -> list[Entry]:
        where, values = self._condition("b", chosen, among)
        count = "1"
        if rare := next((name for name in ("service", "environment") if self._is_rare(values[name])), None):
            where += f" AND b.number IN (SELECT bundle FROM labels WHERE label = :{rare})"
        if chosen.status and chosen.status != "ok":
            where += " AND b.status != 'ok'"  # lets SQLite use the partial index
        if grouped:
            repeats = f"FROM bundles r WHERE r.signature = b.signature AND {self._condition('r', chosen, among)[0]}"
            where += f" AND NOT EXISTS (SELECT 1 {repeats} AND (r.started, r.id) > (b.started, b.id))"
            count = f"max(1, (SELECT count(*) {repeats}))"
        newest, skip = start or (FAR_FUTURE, 0)
        rows = self.db.execute(
            f"SELECT id, overview, {count} FROM bundles b WHERE {where} AND started <= :newest"
            " ORDER BY started DESC, id LIMIT :limit OFFSET :skip",
            values | {"newest": newest, "limit": sql_limit(limit), "skip": skip},
        )
        return [Entry(bundle_id, parse_overview(stored), repeats) for bundle_id, stored, repeats in rows]

    def repeats(self, signatures: Collection[str]) -> dict[str, Repeats]:
        query = (
            "SELECT count(*), count(DISTINCT person),"
            " (SELECT overview FROM bundles WHERE signature = ?1 ORDER BY started, id LIMIT 1)"
            " FROM bundles WHERE signature = ?1"
        )
        rows = {signature: self.db.execute(query, (signature,)).fetchone() for signature in signatures}
        return {one: Repeats(row[0], row[1], parse_overview(row[2])) for one, row in rows.items() if row[0]}

    def code_paths(self, twins: Collection[str], chosen: Filter, among: list[str] | None) -> dict[str, CodePath]:
        where, values = self._condition("b", chosen, among)
        query = (  # SQLite takes `b.id` from the row that has the minimum
            "SELECT code_path, min(started), b.id, count(*),"
            " sum(count(*)) OVER (PARTITION BY rtrim(code_path, '0123456789'))"
            " FROM json_each(:twins) CROSS JOIN bundles b ON code_path > value AND code_path < value || '!'"
            f" WHERE {where} GROUP BY code_path"
        )
        rows = self.db.execute(query, values | {"twins": json_list(set(twins))})
        return {path: CodePath(*row) for path, *row in rows}

    def ids(self, chosen: Filter, among: list[str] | None) -> list[str]:
        where, values = self._condition("bundles", chosen, among)
        return [bundle_id for (bundle_id,) in self.db.execute(f"SELECT id FROM bundles WHERE {where}", values)]

    def totals(self, chosen: Filter, among: list[str] | None) -> Totals:
        where, values = self._condition("bundles", chosen, among)
        query = f"SELECT status, count(*), min(started) / 1e6, max(started) / 1e6 FROM bundles WHERE {where} GROUP BY 1"
        rows = sorted(self.db.execute(query, values))
        return Totals(
            by_status={status: count for status, count, _, _ in rows},
            oldest=min((oldest for _, _, oldest, _ in rows), default=None),
            newest=max((newest for _, _, _, newest in rows), default=None),
        )

    def references(self, query: KeyQuery) -> list[Reference]:
        before = FAR_FUTURE if query.before is None else query.before
        after = -1 if query.after is None else query.after
        rows = self.db.execute(
            "SELECT id, seq, ts, status, events FROM keys CROSS JOIN bundles ON number = bundle"
            " WHERE key = ? AND ts < ? AND ts > ? AND status = coalesce(?, status) AND (? OR rerun_of IS NULL)"
            f" ORDER BY ts {'ASC' if query.oldest_first else 'DESC'}, id, seq LIMIT ?",
            (query.key, before, after, query.status, query.reruns, sql_limit(query.limit)),
        )
        return [Reference(*row) for row in rows]

    def facet(self, field: Facet, limit: int) -> list[str]:
        if field in LABELLED_FIELDS:
            rows = self.db.execute(_DISTINCT_LABELS, {"after": f"{field}|", "before": f"{field}}}", "limit": limit})
            return [one.partition("|")[2] for (one,) in rows]
        query = f"SELECT DISTINCT {field} FROM bundles WHERE {field} IS NOT NULL ORDER BY 1 LIMIT ?"
        return [value for (value,) in self.db.execute(query, (limit,))]

    def _is_rare(self, wanted: str | None) -> bool:
        """Whether it is quicker to sort a label's bundles than to meet them among all, in order of time."""
        share = "SELECT min(20000, coalesce(max(number), 0) / 20) FROM bundles"
        query = f"SELECT 1 FROM labels WHERE label = ? LIMIT 1 OFFSET ({share})"
        return bool(wanted) and not self.db.execute(query, (wanted,)).fetchone()

    def _condition(self, table: str, chosen: Filter, among: list[str] | None) -> tuple[str, dict[str, Any]]:
        """Return a filter as a condition on `bundles` under the name `table`, and its parameters."""
        routes = chosen.route and matching_routes(chosen.route, self.facet("route", NO_LIMIT))
        values = {
            "status": chosen.status,
            "tag": chosen.tag and label("tag", chosen.tag),
            "service": chosen.service and label("service", chosen.service),
            "environment": chosen.environment and label("environment", chosen.environment),
            "routes": chosen.route and json_list([label("route", route) for route in routes or ()]),
            "agent": chosen.agent,
            "session": chosen.session,
            "project": chosen.project and f"/{chosen.project.strip('/')}/",
            "among": None if among is None else json_list(among),
            "since": None if chosen.since is None else microseconds(chosen.since),
            "until": None if chosen.until is None else microseconds(chosen.until),
        }
        used = [_CONDITIONS[name].format(table) for name, value in values.items() if value not in (None, "")]
        return " AND ".join(used) or "true", values


def _row(number: int, bundle_id: str, overview: Overview) -> tuple[Any, ...]:
    failed = (status := overview.status) == "failed"
    return (
        number,
        bundle_id,
        microseconds(overview.started),
        microseconds(overview.ended),
        status,
        overview.failed_at if failed else None,
        overview.signature if failed else None,
        overview.agent,
        overview.session,
        overview.project,
        orjson.dumps(overview),
        overview.events,
        overview.missing,
        overview.person or None,
        overview.rerun_of,
        overview.code_path,
    )


def parse_overview(stored: bytes) -> Overview:
    try:
        return Overview(**orjson.loads(stored))
    except (ValueError, TypeError) as error:  # SQLite does not notice damage inside a value
        raise sqlite3.DatabaseError("a row is damaged") from error


def json_list(ids: Collection[str] | Collection[int]) -> str:
    """Return any number of ids as one SQL parameter, for `json_each`."""
    return orjson.dumps(list(ids)).decode()


_SAVE = "INSERT OR REPLACE INTO bundles VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

_DISTINCT_LABELS = """
WITH RECURSIVE found(label) AS (
    SELECT :after UNION ALL
    SELECT (SELECT min(label) FROM labels WHERE label > found.label AND label < :before) FROM found WHERE label NOTNULL
)
SELECT label FROM found
WHERE EXISTS (SELECT 1 FROM labels CROSS JOIN bundles ON number = bundle WHERE label = found.label) LIMIT :limit
"""
"""It steps from one label to the next, where DISTINCT would read a row for each bundle."""

_CONDITIONS = {
    "status": "{0}.status = :status",
    "tag": "{0}.number IN (SELECT bundle FROM labels WHERE label = :tag)",
    # The + drops the number's affinity, with which SQLite would go through all the label's rows for each bundle.
    "service": "EXISTS (SELECT 1 FROM labels WHERE label = :service AND bundle = +{0}.number)",
    "environment": "EXISTS (SELECT 1 FROM labels WHERE label = :environment AND bundle = +{0}.number)",
    "routes": "{0}.number IN (SELECT bundle FROM labels WHERE label IN (SELECT value FROM json_each(:routes)))",
    "agent": "{0}.agent = :agent",
    "session": "{0}.session = :session",
    "project": "instr('/' || {0}.project || '/', :project)",
    "among": "{0}.number IN (SELECT number FROM json_each(:among) CROSS JOIN files ON files.id = value)",
    "since": "{0}.ended >= :since",
    "until": "{0}.started <= :until",
}
