"""Which database and schema a query's table lies in, and under which places the index has filed that table's rows."""

from crumbs_core.model.event import Event
from crumbs_core.model.keys import DEFAULT_SCHEMAS, endpoint_key, place, place_of, service_key, unnamed_place
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._findings.case import Case

_RECENT = 10


def places(case: Case, query: Event, table: str) -> list[str]:
    """Return the places of a table that a query uses.

    Events that name no database are matched within their service. They meet events that name one only if the service
    has a single database of that system, and that one outlives its process.
    """
    database, schema = query.text("database"), _schema(query, table)
    unnamed = unnamed_place(query.service)
    if not database:
        named = _databases(case, query)
        return [unnamed, *(place(only, schema) for only in named if len(named) == 1 and _is_lasting(only))]
    names = [database, *_behind(case, query)]
    found = [place(name, schema) for name in names]
    may_be_older = schema in DEFAULT_SCHEMAS and _is_lasting(database) and case.derived(_is_used, unnamed)
    return [*found, unnamed] if may_be_older and _databases(case, query) <= set(names) else found


def own_place(query: Event, table: str) -> str:
    """Return the place of a table as the query itself names it."""
    database = query.text("database")
    return place(database, _schema(query, table)) if database else unnamed_place(query.service)


def last_use(case: Case, operation: Event) -> Event | None:
    """Return a recent query of an operation's service, if all of them were about one database and schema."""
    recent = case.derived(_uses, service_key(operation.service), operation.ts, _RECENT)
    named = [event for event in recent if event.text("database")]
    return recent[0] if recent and len({place_of(event) for event in named}) <= 1 else None


def may_share_system(one: Event, other: Event) -> bool:
    """Tell whether two queries may have gone to the same kind of database."""
    return len({one.text("system"), other.text("system")} - {""}) <= 1


def _schema(query: Event, table: str) -> str:
    """A joined table whose schema is not written is taken to be found in the same way as the main one."""
    main, schema = query.text("table").lower(), query.text("schema").lower()
    if query.text("system") != "postgresql" or (table == main and schema):
        return schema
    written = parsed(query).schemas
    return written.get(table) or ("" if main in written else schema)


def _behind(case: Case, query: Event) -> list[str]:
    """For a query that knows only the address of its database, find the id that the server there gave last."""
    if query.text("endpoint") or query.text("system") != "postgresql":
        return []
    return [event.text("database") for event in case.derived(_uses, endpoint_key(query.text("database")), query.end, 1)]


def _databases(case: Case, query: Event) -> set[str]:
    recent = case.derived(_uses, service_key(query.service), 2**62, _RECENT)
    return {event.text("database") for event in recent if may_share_system(query, event)} - {""}


def _is_lasting(database: str) -> bool:
    return ":memory:" not in database


def _is_used(case: Case, key: str) -> bool:
    return bool(case.source.references(key, limit=1))


def _uses(case: Case, key: str, before: float, limit: int) -> list[Event]:
    found = []
    for reference in case.source.references(key, before=before, limit=limit):
        bundle = case.source.other(reference.bundle)
        if bundle and reference.seq in bundle.by_seq:
            found.append(bundle.by_seq[reference.seq])
    return found
