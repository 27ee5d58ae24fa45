"""The work that surrounds a run's own: fixtures, and queries for the schema, the connection, a session or a login."""

import re
from enum import StrEnum, auto

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Cache, DbQuery, HttpServer, Test
from crumbs_core.model.naming import is_control, is_session_key, is_write
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET, is_volatile, normalize, scalars
from crumbs_mcp._runs.writes import changed_columns, changed_rows

_SCHEMA_OPERATIONS = ("CREATE", "ALTER", "DROP", "COMMENT", "ANALYZE", "VACUUM", "REINDEX", "DESCRIBE")
_CONNECTION_OPERATIONS = ("ATTACH", "DETACH", "DISCARD", "RESET", "DEALLOCATE", "USE")
_CATALOG = re.compile(r"sqlite_\w+|pg_\w+|pragma_\w+|django_content_type|\w+_migrations|alembic_version")
_CONNECTION_CHECK = re.compile(
    r"select\s+(?:1\s*;?$|(?:pg_catalog\.)?(?:version|current_schema|current_setting|set_config|sqlite_\w+|quote|json)\b)",
    re.IGNORECASE,
)
_PERMISSION_TABLES = ("auth_permission", "auth_group")
_CREDENTIAL_TABLE_WORDS = ("session", "token")
_QUERIES_BEFORE_LOGIN = 2


class Routine(StrEnum):
    FIXTURES = auto()
    SCHEMA = auto()
    CONNECTION = auto()
    SESSION = auto()
    LOGIN = auto()


def routine_events(run: Run) -> dict[Event, Routine]:
    """Return the routine events of a run, each with its purpose. A query that failed outside a fixture is not one."""
    return run.derived(_routine_events)


def _routine_events(run: Run) -> dict[Event, Routine]:
    found = dict.fromkeys(_fixture_events(run), Routine.FIXTURES)
    for use in run.of(Cache):
        if not use.failed and is_session_key(use.key):
            found.setdefault(use, Routine.SESSION)
    own_queries: dict[str | None, int] = {}
    for query in run.of(DbQuery):
        if query in found or query.failed or is_control(query):
            continue
        purpose = _purpose(run, query, is_early=own_queries.get(query.parent, 0) < _QUERIES_BEFORE_LOGIN)
        if purpose:
            found |= dict.fromkeys([query, *changed_rows(run.bundle, query)], purpose)
        else:
            own_queries[query.parent] = own_queries.get(query.parent, 0) + 1
    return found


def _fixture_events(run: Run) -> list[Event]:
    test = run.operation
    if not isinstance(test, Test) or test.body_from_ms is None:
        return []
    start = test.ts + test.body_from_ms / 1000
    end = test.end if test.body_until_ms is None else test.ts + test.body_until_ms / 1000
    outside = [event for event in run.events if not start <= event.ts <= end]
    # A failure is recorded when it is reported, which is after the test's body.
    return [event for event in outside if not (test.failed and event.kind == "exception" and event.ts > end)]


def _purpose(run: Run, query: DbQuery, *, is_early: bool) -> Routine | None:
    operation, table = query.operation.upper(), query.table.lower()
    if operation in _SCHEMA_OPERATIONS or _CATALOG.fullmatch(table):
        return Routine.SCHEMA
    if query.schema.lower() in ("information_schema", "pg_catalog") or "information_schema." in query.statement:
        return Routine.SCHEMA
    if operation in _CONNECTION_OPERATIONS or (not table and _CONNECTION_CHECK.match(query.statement.strip())):
        return Routine.CONNECTION
    request = run.bundle.by_id.get(query.parent or "")
    if not isinstance(request, HttpServer):
        return Routine.SESSION if table == "django_session" else None
    if table == "django_session" or (
        any(word in table for word in _CREDENTIAL_TABLE_WORDS) and SECRET in _given(query)
    ):
        return Routine.SESSION
    if is_write(query):
        return Routine.LOGIN if _only_stamps_account(run, query) else None
    if table in _PERMISSION_TABLES or (is_early and len(query.rows) == 1 and _is_account(query.rows[0])):
        # A row that the request names is its subject.
        is_asked_for = not Run(run.bundle, request).input_values.isdisjoint(map(normalize, _given(query)))
        return Routine.LOGIN if not is_asked_for or _follows_session(run, query) else None
    return None


def _given(query: DbQuery) -> list[object]:
    return [value for _, value in scalars(query.params)]


def _is_account(row: dict[str, object]) -> bool:
    return any(value == SECRET and "pass" in column.lower() for column, value in row.items())


def _only_stamps_account(run: Run, write: DbQuery) -> bool:
    """Whether a write sets one time in an account's row and nothing else, such as that of the last login."""
    rows = changed_rows(run.bundle, write)
    if len(rows) != 1 or not (rows[0].before and _is_account(rows[0].after)):
        return False
    changes = changed_columns(rows[0])
    is_time = all(isinstance(new, str) and new[:1].isdigit() and is_volatile("", new) for _, new in changes.values())
    return len(changes) == 1 and is_time and write.statement.count("=") <= 2


def _follows_session(run: Run, query: DbQuery) -> bool:
    place = run.queries.index(query)
    return place > 0 and "session" in run.queries[place - 1].table.lower()
