"""What the server's catalog says, remembered for a minute."""

from __future__ import annotations

import json
import time
from typing import Any, NamedTuple

from crumbs_recorder._integrations._postgres.reads import Read, Reading, literal

_SECONDS = 60
_MAX_ANSWERS = 4096
_TABLE = """
WITH t AS (SELECT oid, relname, relkind FROM pg_class WHERE oid = to_regclass({name})),
a AS (SELECT attname, attnum, atttypid FROM pg_attribute, t WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
c AS (
  SELECT conname, contype,
    ARRAY(SELECT attname FROM a WHERE attnum = ANY(conkey) ORDER BY array_position(conkey, attnum)) k
  FROM pg_constraint, t WHERE conrelid = t.oid AND contype IN ('p', 'u'))
SELECT (SELECT json_build_array(
  relname, relkind IN ('r', 'p'),
  (SELECT json_object_agg(attname, format_type(atttypid, NULL) ORDER BY attnum) FROM a),
  coalesce((SELECT k FROM c WHERE contype = 'p'), '{{}}'),
  coalesce((SELECT json_object_agg(conname, k) FROM c), '{{}}'),
  (SELECT pg_get_serial_sequence({name}, k[1]) FROM c WHERE contype = 'p' AND cardinality(k) = 1)
) FROM t)::text
"""
_VOLATILE = "SELECT json_agg(DISTINCT upper(proname))::text FROM pg_proc WHERE provolatile = 'v'"

_answers: dict[tuple[Any, str], tuple[float, Any]] = {}


class Table(NamedTuple):
    name: str
    stores_rows: bool
    types: dict[str, str]
    """By column, in their order."""
    key: list[str]
    constraints: dict[str, list[str]]
    sequence: str | None
    """The one that fills the key."""


def describe_table(database: Any, name: str) -> Reading[Table | None]:
    """The table that a name, as SQL, stands for."""
    found = yield from _ask(database, _TABLE.format(name=literal(name)))
    return Table(*found) if found else None


def volatile_functions(database: Any) -> Reading[list[str]]:
    """The names, in capitals, of functions that may have an effect or give another result each time."""
    return (yield from _ask(database, _VOLATILE)) or []


def forget() -> None:
    """A table or function may have changed."""
    _answers.clear()


def _ask(database: Any, sql: str) -> Reading[Any]:
    expiry, answer = _answers.get((database, sql), (0.0, None))
    if time.monotonic() >= expiry:
        if len(_answers) > _MAX_ANSWERS:
            forget()
        answer = json.loads((yield Read(sql)) or "null")
        _answers[database, sql] = time.monotonic() + _SECONDS, answer
    return answer
