"""Works out the places under which the index may have filed a table's rows. A place is a database and a schema."""

from crumbs_core.model.event import Event
from crumbs_core.model.keys import DEFAULT_SCHEMAS, endpoint_key, place, place_of, service_key, unnamed_place
from crumbs_core.model.kinds import DbEvent, DbQuery
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._findings.case import Case

_RECENT_USES = 10


def places(case: Case, query: DbEvent, table: str) -> list[str]:
    """Return the places of a table that a query uses.

    Events that name no database are matched within their service. They are matched with events that name one only if
    the service has a single database of that system, and that database outlives its process.
    """
    schema, unnamed = _schema(query, table), unnamed_place(query)
    if not query.database:
        databases = list(_databases_of_service(case, query))
        if len(databases) == 1 and _is_persistent(databases[0]):
            return [unnamed, place(databases[0], schema, query.environment)]
        return [unnamed]
    names = [query.database, *_ids_at_address(case, query)]
    found = [place(name, schema, query.environment) for name in names]
    may_be_unnamed = schema in DEFAULT_SCHEMAS and _is_persistent(query.database) and case.derived(_is_used, unnamed)
    if may_be_unnamed and _databases_of_service(case, query) <= set(names):
        found.append(unnamed)
    return found


def own_place(query: DbEvent, table: str) -> str:
    """Return the place of a table as the query itself names it."""
    return place(query.database, _schema(query, table), query.environment) if query.database else unnamed_place(query)


def recent_query_of_service(case: Case, operation: Event) -> DbEvent | None:
    """Return a recent query of an operation's service, if all of them went to one place."""
    recent = case.derived(_uses, KeyQuery(service_key(operation), before=operation.ts, limit=_RECENT_USES))
    named_places = {place_of(event) for event in recent if event.database}
    return recent[0] if recent and len(named_places) <= 1 else None


def may_share_system(one: DbEvent, other: DbEvent) -> bool:
    """Whether two queries may have gone to the same kind of database."""
    return len({DbQuery.system.of(one), DbQuery.system.of(other)} - {""}) <= 1


def _schema(query: DbEvent, table: str) -> str:
    """A joined table whose schema is not written is taken to be found in the same way as the main table."""
    main_table, schema = query.table.lower(), query.schema.lower()
    if DbQuery.system.of(query) != "postgresql" or (table == main_table and schema):
        return schema
    written = parsed(query).schemas
    return written.get(table) or ("" if main_table in written else schema)


def _ids_at_address(case: Case, query: DbEvent) -> list[str]:
    """For a query that knows only the address of its database, find the id that the server there gave last."""
    if not isinstance(query, DbQuery) or query.endpoint or query.system != "postgresql":
        return []
    last_use = KeyQuery(endpoint_key(query.database, query.environment), before=query.end, limit=1)
    return [event.database for event in case.derived(_uses, last_use)]


def _databases_of_service(case: Case, query: DbEvent) -> set[str]:
    recent = case.derived(_uses, KeyQuery(service_key(query), limit=_RECENT_USES))
    return {event.database for event in recent if event.database and may_share_system(query, event)}


def _is_persistent(database: str) -> bool:
    return ":memory:" not in database


def _is_used(case: Case, key: str) -> bool:
    return bool(case.source.references(key, limit=1))


def _uses(case: Case, query: KeyQuery) -> list[DbEvent]:
    [references] = case.source.lookup([query])
    return [event for _, event in case.source.referenced(references) if isinstance(event, DbEvent)]
