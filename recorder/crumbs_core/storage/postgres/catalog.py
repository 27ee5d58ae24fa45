"""The part of a `Reader` that the rows of bundles, their keys and the tallies answer."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crumbs_core.model.overview import STATUSES, Overview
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
)
from crumbs_core.storage.postgres.encoding import (
    key_digest,
    label,
    label_range,
    load_overview,
    signature_label,
    value_of,
)
from crumbs_core.storage.postgres.rows import NAMED, columns_of
from crumbs_core.storage.postgres.scope import FAR_FUTURE, Scope, scope_of
from crumbs_core.storage.postgres.tallies import ALL
from crumbs_recorder._shared.ids import is_id_prefix

if TYPE_CHECKING:
    from crumbs_core.storage.postgres.store import PostgresStore

_NEWEST_FIRST = "ORDER BY started DESC, id"
_COUNTED = """
SELECT label, sum(bundles)::bigint AS bundles, max(newest) AS newest FROM crumbs.tallies
WHERE label BETWEEN {} AND {} GROUP BY label HAVING sum(bundles) > 0
"""
_NEWEST_REPEATS = f"""
SELECT id, overview, started, bundles FROM ({_COUNTED.format("%(low)s", "%(high)s")}) t,
LATERAL (SELECT * FROM crumbs.bundles WHERE signature = t.label ORDER BY started DESC, id DESC LIMIT 1) b
WHERE t.newest >= coalesce((SELECT min(started) FROM single HAVING count(*) >= %(most)s), 0)
"""
"""It passes over the failures that ended before the oldest bundle of a page that is full without them."""
_REPEATS = """
SELECT (SELECT sum(bundles)::bigint FROM crumbs.tallies WHERE label = wanted),
    (SELECT count(DISTINCT person) FROM crumbs.bundles WHERE signature = wanted AND person IS NOT NULL),
    (SELECT overview FROM crumbs.bundles WHERE signature = wanted ORDER BY started, id LIMIT 1)
FROM unnest(%b::bytea[]) WITH ORDINALITY asked(wanted, place) ORDER BY place
"""
_REFERENCES = """
SELECT place, found.* FROM unnest(
    %b::integer[], %b::bigint[], %b::float8[], %b::float8[], %b::text[], %b::boolean[], %b::bigint[]
) q(place, digest, before, after, status, reruns, most), LATERAL (
    SELECT b.id, k.seq, k.ts, b.status, b.events FROM crumbs.keys k,
    LATERAL (SELECT * FROM crumbs.bundles WHERE number = k.bundle OFFSET 0) b
    WHERE k.digest = q.digest AND k.ts < q.before AND k.ts > q.after AND b.project = %s
    AND q.status IN ('', b.status) AND (q.reruns OR NOT b.is_rerun)
    ORDER BY k.ts {order} FETCH FIRST (q.most) ROWS WITH TIES
) found
"""


class CatalogReader:
    def __init__(self, store: "PostgresStore") -> None:
        self._store = store
        self._database = store.database
        self._project = store.number

    def latest(self) -> str | None:
        newest = "SELECT id FROM crumbs.bundles WHERE project = %(project)s"
        failure = f"{newest} AND failed_at IS NOT NULL ORDER BY failed_at DESC, id LIMIT 1"
        query = f"SELECT coalesce(({failure}), ({newest} {_NEWEST_FIRST} LIMIT 1))"
        [(latest,)] = self._database.rows(query, {"project": self._project})
        return latest and str(latest)

    def entries(
        self,
        chosen: Filter,
        *,
        grouped: bool = False,
        limit: int | None = None,
        start: PageStart | None = None,
        wait: bool = True,
    ) -> list[Entry]:
        if not (scope := scope_of(self._database, self._project, chosen)):
            return []
        newest, skip = (max(0, min(number, FAR_FUTURE)) for number in start or (FAR_FUTURE, 0))
        most = FAR_FUTURE if limit is None else min(limit + skip, FAR_FUTURE)
        low, high = label_range(self._project, "signature|")
        single = " UNION ALL ".join(
            f"(SELECT id, overview, started, 1::bigint FROM {scope.source} b WHERE {part} AND started <= %(newest)s"
            f" AND {_single(chosen, grouped)} {_NEWEST_FIRST} LIMIT %(most)s)"
            for part in scope.parts
        )
        repeated = (
            f"UNION ALL ({_repeated(scope, chosen)})" if grouped and chosen.status in (None, "", "failed") else ""
        )
        rows = self._database.rows(
            f"WITH single(id, overview, started, repeats) AS ({single})"
            f" SELECT id, overview, repeats FROM (TABLE single {repeated}) b"
            f" WHERE started <= %(newest)s {_NEWEST_FIRST} LIMIT %(most)s",
            scope.values | {"newest": newest, "most": most, "low": low, "high": high},
        )
        return [Entry(cid, load_overview(stored), repeats) for cid, stored, repeats in rows[skip:]]

    def overviews(self, ids: Collection[str]) -> dict[str, Overview]:
        return {cid: load_overview(stored) for cid, stored in self._named("id, overview", ids)}

    def repeats(self, signatures: Collection[str]) -> dict[str, Repeats]:
        labels = [signature_label(self._project, signature) for signature in signatures]
        rows = zip(signatures, self._database.rows(_REPEATS, (labels,)) if labels else (), strict=True)
        return {one: Repeats(count, people, load_overview(first)) for one, (count, people, first) in rows if first}

    def code_paths(self, twins: Collection[str], chosen: Filter) -> dict[str, CodePath]:
        if not twins or not (scope := scope_of(self._database, self._project, chosen)):
            return {}
        lows, highs = columns_of(label_range(self._project, f"path|{one} ") for one in set(twins))
        paths = (
            f"unnest(%(lows)b::bytea[], %(highs)b::bytea[]) q(low, high), LATERAL ({_COUNTED.format('low', 'high')})"
        )
        if scope.narrow:
            query = (
                "SELECT DISTINCT ON (code_path) code_path, started, id, count(*) OVER (PARTITION BY code_path)"
                f" FROM {scope.source} b WHERE {scope.where} AND code_path IN (SELECT label FROM {paths} t)"
                " ORDER BY code_path, started, id"
            )
        else:
            on_path = f"FROM crumbs.bundles b WHERE code_path = t.label AND {scope.where}"
            is_whole = (scope.share == 1 and scope.counts is not None) or replace(chosen, status=None) == Filter()
            query = (
                f"SELECT label, started, id, {'bundles' if is_whole else f'(SELECT count(*) {on_path})'}"
                f" FROM {paths} t, LATERAL (SELECT started, id {on_path} ORDER BY started, id LIMIT 1) first"
            )
        rows = self._database.rows(query, scope.values | {"lows": lows, "highs": highs})
        found = {value_of(path): row for path, *row in sorted(rows)}
        on_version: Counter[str] = Counter()
        for path, (_, _, count) in found.items():
            on_version[path.rpartition(" ")[0]] += count
        return {
            path: CodePath(since, first, count, on_version[path.rpartition(" ")[0]])
            for path, (since, first, count) in found.items()
        }

    def lookup(self, queries: Sequence[KeyQuery]) -> list[list[Reference]]:
        statements = [
            (_REFERENCES.format(order=order), [*columns_of(rows), self._project])
            for order, oldest_first in (("ASC", True), ("DESC", False))
            if (rows := [self._key_row(*one) for one in enumerate(queries) if one[1].oldest_first == oldest_first])
        ]
        answers: list[list[Reference]] = [[] for _ in queries]
        for found in self._database.read(*statements):
            for place, *reference in found:
                answers[place].append(Reference(*reference))
        return [
            sorted(answer, key=lambda one: (one.ts if query.oldest_first else -one.ts, one[:2]))[: query.limit]
            for query, answer in zip(queries, answers, strict=True)
        ]

    def facets(self, fields: Collection[Facet], limit: int) -> dict[Facet, list[str]]:
        asked = [(field, name) for field in set(fields) for name in (field, "commit")[: 1 + (field == "release")]]
        query = f"{_COUNTED.format('%s', '%s')} ORDER BY label LIMIT %s"
        most = None if limit < 0 else limit
        results = self._database.read(*((query, (*label_range(self._project, f"{one}|"), most)) for _, one in asked))
        values: dict[Facet, list[str]] = {field: [] for field in fields}
        for (field, _), rows in zip(asked, results, strict=True):
            values[field] += [value_of(row[0]) for row in rows]
        return {field: found[:most] for field, found in values.items()}

    def totals(self, chosen: Filter) -> Totals:
        if not (scope := scope_of(self._database, self._project, chosen)):
            return Totals({}, None, None)
        bundles = f"FROM {scope.source} b WHERE {scope.where}"
        ends = ", ".join(f"(SELECT started {bundles} ORDER BY started {order} LIMIT 1)" for order in ("ASC", "DESC"))
        rows: list[tuple[Any, ...]]
        if scope.counts is not None:
            [times] = self._database.rows(f"SELECT {ends}", scope.values)
            rows = [(status, count, *times) for status, count in scope.counts.items() if None not in times]
        elif chosen == Filter():
            counts = f"SELECT status, sum(bundles)::bigint, {ends} FROM crumbs.tallies WHERE label = %(all)s GROUP BY 1"
            rows = self._database.rows(f"{counts} HAVING sum(bundles) > 0", scope.values | {"all": self._label(ALL)})
        else:
            query = f"SELECT status, count(*), min(started), max(started) {bundles} GROUP BY 1"
            rows = self._database.rows(query, scope.values)
        return Totals(
            by_status={status: count for status, count, _, _ in sorted(rows)},
            oldest=min((oldest / 1e6 for _, _, oldest, _ in rows), default=None),
            newest=max((newest / 1e6 for _, _, _, newest in rows), default=None),
        )

    def _named(self, columns: str, ids: Collection[str]) -> list[tuple[Any, ...]]:
        """Return some columns of the bundles `b` that have these ids."""
        values = {"ids": list(dict.fromkeys(filter(is_id_prefix, ids))), "project": self._project}
        return self._database.rows(f"SELECT {columns} FROM {NAMED} b", values) if values["ids"] else []

    def _label(self, text: str) -> bytes:
        return label(self._project, text)

    def _key_row(self, place: int, query: KeyQuery) -> tuple[Any, ...]:
        before = float(FAR_FUTURE if query.before is None else query.before)
        after = float(-1 if query.after is None else query.after)
        status = "" if query.status is None else query.status if query.status in STATUSES else "unknown"
        most = FAR_FUTURE if query.limit is None else max(0, min(query.limit, FAR_FUTURE))
        return place, key_digest(self._project, query.key), before, after, status, query.reruns, most


def _single(chosen: Filter, grouped: bool) -> str:
    """Return the condition for a bundle that stands only for itself. Exactly the failed ones have a signature."""
    if not grouped:
        return "true"
    return "false" if chosen.status == "failed" else "signature IS NULL"


def _repeated(scope: Scope, chosen: Filter) -> str:
    """Return the query for the newest repeat of each failure, with the number of its repeats."""
    if replace(chosen, status=None) == Filter():
        return _NEWEST_REPEATS
    return (
        "SELECT DISTINCT ON (signature) id, overview, started, count(*) OVER (PARTITION BY signature)"
        f" FROM {scope.source} b WHERE {scope.where} AND status = 'failed' ORDER BY signature, started DESC, id DESC"
    )
