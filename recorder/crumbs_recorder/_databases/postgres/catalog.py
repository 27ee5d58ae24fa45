"""Reads tables and functions from the server's catalog, and caches them for a minute."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

from crumbs_recorder._databases.parameters import Read
from crumbs_recorder._databases.postgres.reads import Reading, literal
from crumbs_recorder._databases.queries import NoImages
from crumbs_recorder._shared import real

_CACHE_SECONDS = 60
_MAX_CACHED = 4096
_TABLE = """
WITH t AS (SELECT oid, relname, relnamespace, relkind, relhasrules FROM pg_class WHERE oid = to_regclass({name})),
a AS (
  SELECT attname, attnum, json_build_array(format_type(atttypid, NULL), format_type(atttypid, atttypmod),
    CASE WHEN attidentity = '' AND attgenerated = '' THEN coalesce(pg_get_expr(adbin, adrelid), 'NULL') END,
    attgenerated <> '') facts
  FROM t JOIN pg_attribute ON attrelid = t.oid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attnum > 0 AND NOT attisdropped),
c AS (
  SELECT conname, contype,
    ARRAY(SELECT attname FROM a WHERE attnum = ANY(conkey) ORDER BY array_position(conkey, attnum)) k
  FROM pg_constraint, t WHERE conrelid = t.oid AND contype IN ('p', 'u'))
SELECT (SELECT json_build_array(
  relname, (SELECT nspname FROM pg_namespace n WHERE n.oid = relnamespace),
  relkind IN ('r', 'p') AND NOT relhasrules,
  EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal),
  coalesce((SELECT json_object_agg(attname, facts ORDER BY attnum) FROM a), '{{}}'),
  coalesce((SELECT k FROM c WHERE contype = 'p'), '{{}}'),
  coalesce((SELECT json_object_agg(conname, k) FROM c), '{{}}'),
  (SELECT seqrelid::bigint FROM pg_sequence WHERE seqcache = 1 AND seqincrement > 0 AND seqrelid = (
    SELECT to_regclass(pg_get_serial_sequence({name}, k[1])) FROM c WHERE contype = 'p' AND cardinality(k) = 1)
    AND has_sequence_privilege(seqrelid, 'SELECT, USAGE'))
) FROM t)::text
"""
_FUNCTIONS = """
SELECT json_object_agg(name, volatile)::text FROM (
  SELECT upper(proname) AS name, bool_or(provolatile = 'v') AS volatile FROM pg_proc WHERE provolatile <> 'i' GROUP BY 1
) f
"""
_CLUSTER = "SELECT to_json(to_hex(system_identifier))::text FROM pg_control_system()"

_cache: dict[tuple[Hashable, str], tuple[float, Any]] = {}


class Column(NamedTuple):
    """A column of a table. Its types and its default are SQL."""

    type: str
    exact_type: str
    """The type with its length or precision."""
    default: str | None
    """None for an identity column and a generated one."""
    generated: bool


class PgTable(NamedTuple):
    """A table or a view."""

    name: str
    schema: str
    watchable: bool
    """It stores rows, and no rule rewrites its statements."""
    has_triggers: bool
    columns: dict[str, Column]
    key: list[str]
    constraints: dict[str, list[str]]
    sequence: int | None
    """The OID of the sequence that fills the key, if it may be read and gives out its values in rising order."""


def describe_table(scope: Hashable, name: str) -> Reading[PgTable | None]:
    """Find the table that a name, as SQL, stands for. Sessions with an equal `scope` resolve names alike."""
    found = yield from _cached_read(scope, _TABLE.format(name=literal(name)))
    if not found:
        return None
    table = PgTable(*found)
    return table._replace(columns={column: Column(*facts) for column, facts in table.columns.items()})


def mutable_functions(scope: Hashable) -> Reading[dict[str, bool]]:
    """Return the names, in capitals, of the functions that are not immutable, each with whether it is volatile."""
    return (yield from _cached_read(scope, _FUNCTIONS)) or {}


def cluster_id(server: Hashable) -> Reading[str | None]:
    """Return the id that a server shares with its replicas, or None if it does not tell."""
    try:
        return str((yield from _cached_read(server, _CLUSTER)))
    except NoImages:
        _store(server, _CLUSTER, "")  # each refusal is a line in the server's log
        return None


def forget() -> None:
    """Drop all answers, because a table or function may have changed."""
    _cache.clear()


def _cached_read(scope: Hashable, sql: str) -> Reading[Any]:
    expiry, answer = _cache.get((scope, sql), (0.0, None))
    if real.monotonic() >= expiry:
        answer = real.json_loads((yield Read(sql)) or "null")
        _store(scope, sql, answer)
    return answer


def _store(scope: Hashable, sql: str, answer: Any) -> None:
    if len(_cache) > _MAX_CACHED:
        forget()
    _cache[scope, sql] = real.monotonic() + _CACHE_SECONDS, answer
