"""One step of a run in words: what was asked, and what came of it."""

import re
from collections.abc import Sequence
from typing import Any

from crumbs_core.model.callees import Node
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    DbQuery,
    DbRow,
    HttpClient,
    HttpServer,
    Log,
    Span,
    UiAction,
)
from crumbs_core.model.naming import is_control, is_write
from crumbs_mcp._debugging.outline.folding import Fold
from crumbs_mcp._debugging.outline.pages import is_html, page_text
from crumbs_mcp._debugging.outline.services import Stop
from crumbs_mcp._debugging.outline.steps import ends_transaction, is_asset, notable_attributes, notable_headers
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import action_line, at, describe_change, label, no_change, request_line, statement
from crumbs_mcp._render.quoting import name, quote, value
from crumbs_mcp._runs.routine import Routine
from crumbs_mcp._runs.values import is_volatile
from crumbs_mcp._runs.writes import changed_values, executions

_NOTABLE_MS = 100
_FIRST_STOPS, _LAST_STOPS = 2, 4
_LONGEST_STATEMENT = 260
_LONGEST_MARKUP = 400
_MIN_ROW_ROOM = 120
_MANY_COLUMNS, _WIDE_ROW = 3, 8
_MORE_THAN_VALUES = re.compile(r"\b(?:FROM|CONFLICT|IGNORE|REPLACE|DUPLICATE)\b", re.IGNORECASE)
_FOLDS: dict[Routine | Fold, str] = {
    Routine.FIXTURES: "of fixtures",
    Routine.SCHEMA: "of the schema",
    Routine.CONNECTION: "to set up the connection",
    Routine.SESSION: "of the session",
    Routine.LOGIN: "of the login",
    Fold.AS_USUAL: "as in passing runs",
    Fold.EXISTS: "that only found a row to exist",
}


def step_lines(step: Event, rows: list[DbRow], room: int, earlier: Sequence[Event]) -> list[str]:
    """Return a step's line, and those of the rows that it changed. No value has more than about `room` characters."""
    if not isinstance(step, DbQuery):
        return [_step_line(step, room)]
    if again := _read_again(step, room, earlier):
        return [again]
    if len(rows) == 1 and _row_tells_all(step, rows[0]):
        return [describe_change(rows[0], room) + at(step) + _took(step, _NOTABLE_MS)]
    if rows and len(rows) == step.row_count and all(row.before == row.after for row in rows):
        return [f"{_step_line(step, room)}, {no_change(rows)}"]
    return [_step_line(step, room), *_row_lines(step, rows, room)]


def folded_line(folded: dict[Event, Routine | Fold]) -> str | None:
    """Return a line such as `Folded: 9 queries of fixtures (users, orders), 1 of the session`."""
    parts: list[str] = []
    noun = ("query", "queries") if all(isinstance(step, DbQuery) for step in folded) else ("step", "steps")
    for steps in groups((step for step in folded if not ends_transaction(step)), folded.get):
        why = folded[steps[0]]
        count = str(executions(steps)) if parts else phrases.count(executions(steps), *noun)
        tables = (DbQuery.table.of(step) for step in steps if is_write(step) or why is Fold.AS_USUAL)
        named = [name(table, 40) for table in tables if table]
        named += [name(step.name, 60) for step in steps if isinstance(step, HttpServer)]
        parts.append(f"{count} {_FOLDS[why]}" + (f" ({phrases.listed(named)})" if named else ""))
    return f"Folded: {', '.join(parts)}" if parts else None


def reply_line(request: HttpServer, room: int) -> str:
    body = request.response_body
    if is_html(request) and len(body) > _LONGEST_MARKUP:
        return f"Reply, the text of its HTML: {quote(page_text(body), room * 2 // 3)}"
    return f"Reply: {value(body, room)}"


def _read_again(query: DbQuery, room: int, earlier: Sequence[Event]) -> str | None:
    """Return the line of a query whose row holds all of a wide one that an earlier step shows."""
    row = _only_row(query)
    for other in earlier if row else ():
        if len(known := _only_row(other)) >= _WIDE_ROW and known.items() <= row.items():
            more = {column: cell for column, cell in row.items() if column not in known}
            found = f"the row of e{other.seq}" + (f" and {value(more, room)}" if more else "")
            return f"{statement(query, min(room, _LONGEST_STATEMENT))} -> {found}{_took(query, _NOTABLE_MS)}"
    return None


def _only_row(step: Event) -> dict[str, Any]:
    rows = DbQuery.rows.of(step)
    return _without_tables(rows[0]) if len(rows) == 1 and not (is_write(step) or step.failed) else {}


def _without_tables(row: dict[str, Any]) -> dict[str, Any]:
    """Drop the tables' names from a row's labels, if the columns' names tell them apart."""
    short = {label.rpartition(".")[2] if label.replace(".", "").isidentifier() else label: row[label] for label in row}
    return short if len(short) == len(row) else row


def _row_tells_all(write: DbQuery, row: DbRow) -> bool:
    """Whether a statement only spells out its row: a plain INSERT, or an UPDATE by key that sets every column."""
    if write.row_count != 1 or write.failed or write.no_images or write.folded or write.table != row.table:
        return False
    if write.operation == "INSERT":
        return bool(write.params) and not row.before and not _MORE_THAN_VALUES.search(write.statement)
    found = parsed(write)
    by_key = found.guarded == {column.lower() for column in row.key} and not (found.adjusted or found.computed)
    return write.operation == "UPDATE" and by_key and len(found.assigned) >= _MANY_COLUMNS and bool(changed_values(row))


def _step_line(event: Event, room: int) -> str:
    match event:
        case DbQuery():
            text = _query(event, room)
        case HttpServer():
            text = _served(event, room)
        case HttpClient():
            text = _called(event, room)
        case Log():
            text = f"Logged {name(event.level or 'text')}{at(event)}: {quote(event.message, room)}"
        case UiAction():
            text = f"In the page: {action_line(event, room)}"
        case Span():
            text = request_line(event, room) + _took(event)
        case _:
            text = f"{label(event)} {value(event.data, room)}"
    if attributes := notable_attributes(event):
        text += f", attributes {value(attributes, room)}"
    return text


def _row_lines(query: DbQuery, rows: list[DbRow], room: int) -> list[str]:
    """Return the lines below a write: the rows that it changed, and why any are not recorded."""
    lines = [describe_change(row, room) for row in rows]
    if query.no_images and query.row_count != 0 and not query.failed:
        lines.append(f"Rows before and after are {'incomplete' if rows else 'missing'}: {quote(query.no_images)}")
    return lines


def _query(query: DbQuery, room: int) -> str:
    if is_control(query):
        return label(query) + (f": {quote(query.reason)}" if query.reason else "")
    text = statement(query, min(room, _LONGEST_STATEMENT))
    if is_write(query) or query.failed:
        text += at(query)
    if query.folded:
        text += f" ({phrases.count(query.folded, 'further run')}, only counted)"
    if query.failed:
        text += f" -> failed: {quote(query.error)}"
    elif query.row_count is not None:
        text += f" -> {phrases.count(query.row_count, 'row')}"
    if (rows := query.rows) and not is_write(query):
        if len(rows[0]) >= 2 * _WIDE_ROW:  # an ORM reads every column, and few of them matter
            room = max(room // 3, _MIN_ROW_ROOM)
        text += f" {value(_telling_first(rows[0], room) if len(rows) == 1 else rows, room)}"
    return text + _took(query, _NOTABLE_MS)


def _telling_first(row: dict[str, Any], room: int) -> dict[str, Any]:
    """A row that will be cut loses the tables' names in its labels, and begins with the cells that have content."""
    if len(str(row)) <= room:
        return row
    key, *cells = _without_tables(row).items()
    return dict([key, *sorted(cells, key=lambda cell: cell[1] in (None, "") or is_volatile(*cell))])


def _served(request: HttpServer, room: int) -> str:
    text = request_line(request, room) + _took(request, _NOTABLE_MS)
    if request.close_code:
        text += f", closed with {request.close_code:.0f}"
    if headers := notable_headers(request):
        text += f", headers {value(headers, room // 2)}"
    return text


def _called(call: HttpClient, room: int) -> str:
    text = f"Called {request_line(call, room)}{_took(call)}"
    if call.error:
        return f"{text}: {quote(call.error)}"
    if call.response_body in (None, "") or (is_asset(call) and not call.failed):
        return text
    return f"{text}: {value(call.response_body, room)}"


def _took(event: Event, at_least_ms: float = 0) -> str:
    took = event.duration_ms
    return f" in {phrases.duration(took)}" if took is not None and took >= at_least_ms and event.timed else ""


def service_path_line(stops: list[Stop]) -> str:
    """Of a long path, the start and the end are named."""
    parts = [_stop_name(node) + (" (failed)" if failed else "") for node, failed in stops]
    if len(parts) > _FIRST_STOPS + _LAST_STOPS + 1:
        parts[_FIRST_STOPS:-_LAST_STOPS] = [f"{len(parts) - _FIRST_STOPS - _LAST_STOPS} more"]
    return f"Across services: {' -> '.join(parts)}"


def _stop_name(node: Node) -> str:
    text = node.system or node.name if node.kind in ("database", "cache") else node.name or node.system
    text = name(text, 40) if text else f"unnamed {node.kind}"
    return f"{text} in {name(node.within, 20)}" if node.kind == "service" and node.within else text
