"""Database calls, under the names from before and after the database conventions became stable."""

from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_ingest.otlp.attributes import take, take_integer, take_prefixed
from crumbs_ingest.otlp.spans import OtlpSpan
from crumbs_recorder._shared.endpoints import endpoint
from crumbs_recorder._shared.sql import shape

RANK = 20
SIGNS = frozenset(("db.system", "db.system.name", "db.statement", "db.query.text"))
_ROW_COUNTS = ("db.response.returned_rows", "db.response.affected_rows", "db.rows_affected", "db.row_count")


def convert(span: OtlpSpan, draft: Draft) -> list[Draft] | None:
    attributes = span.attributes
    data = draft["data"]
    statement = take(attributes, "db.query.text", "db.statement")
    operation = take(attributes, "db.operation.name", "db.operation")
    table = take(attributes, "db.collection.name", "db.sql.table", "db.mongodb.collection", "db.cassandra.table")
    if not (statement or operation or table):
        return None  # such as opening a connection
    if system := take(attributes, "db.system.name", "db.system"):
        data["system"] = str(system)
    if attributes:
        data.update(_place(span, data.get("system", "")))
    if statement:
        data["statement"] = statement = str(statement)
        if not (operation and table) and not statement.startswith(("{", "[")):
            found = shape(statement, data.get("system", ""))
            operation = operation or found.operation
            table = table or (None if found.operation == "CALL" else found.table)
    if operation:
        data["operation"] = operation = str(operation).upper()
    if table:
        data["table"] = table = str(table)
    draft["kind"] = "db.query"
    if operation:
        draft["name"] = f"{operation} {table}" if table else operation
    if attributes:
        if (count := take_integer(attributes, *_ROW_COUNTS)) is not None:
            data["row_count"] = count
        params = take_prefixed(attributes, "db.query.parameter.")
        if params and all(str(place) in params for place in range(len(params))):
            data["params"] = [params[str(place)] for place in range(len(params))]
        elif given := params or take(attributes, "db.statement.parameters", "db.postgresql.values"):
            data["params"] = given
    return [draft]


def _place(span: OtlpSpan, system: str) -> dict[str, str]:
    """Return `database`, and `schema` where the span gives it. The attributes stay, for a reader to see."""
    attributes = span.attributes
    name, schema = str(_first(attributes, "db.namespace", "db.name") or ""), ""
    if not name:
        return {}
    host = _first(attributes, "server.address", "net.peer.name", "network.peer.address", "net.peer.ip")
    if system == "postgresql":
        name, _, schema = name.partition("|")
    if host and system != "sqlite":
        port = _first(attributes, "server.port", "net.peer.port", "network.peer.port")
        database = endpoint(system, str(host), port, name)
    elif ":memory:" in name:  # nothing tells one such database from the next
        database = f":memory:{span.trace_id}"
    else:  # the same name may mean another database in another service
        database = f"{span.service}/{name}"
    return {"database": database, "schema": schema} if schema else {"database": database}


def _first(attributes: dict[str, Any], *names: str) -> Any:
    return next(filter(None, map(attributes.get, names)), None)
