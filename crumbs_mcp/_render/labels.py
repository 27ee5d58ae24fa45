"""Events in a few words, safely quoted."""

import re
from http import HTTPStatus
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    DbEvent,
    DbQuery,
    DbRow,
    ExceptionEvent,
    Frame,
    Http,
    HttpClient,
    HttpServer,
    Process,
    Span,
    UiAction,
)
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import literal, name, quote, shown, value
from crumbs_mcp._runs.values import SECRET, is_timestamp
from crumbs_mcp._runs.writes import changed_values

_NAMED_WITHOUT_KIND = (HttpServer, HttpClient, DbEvent, ExceptionEvent, Span, UiAction)
_JOIN_CONDITION = re.compile(r""" ON \(["`]\w+["`]\.["`]\w+["`] = ["`]\w+["`]\.["`]\w+["`]\)""")
_ENTERING = ("fill", "type", "press", "selectOption", "keyboardPress", "keyboardType", "keyboardInsertText")
_MAX_STATEMENT = 8000
_MANY_FIELDS, _FEW_CHANGES = 8, 2
_LONGEST_COLUMN_LIST = 60
_MIN_ROOM_PER_VALUE = 40


def label(event: Event) -> str:
    """Return what an event is, as in `POST /checkout` or `SELECT orders`."""
    if isinstance(event, _NAMED_WITHOUT_KIND):
        return name(event.name or event.kind)
    return f"{name(event.kind, 30)} {name(event.name)}"


def action_line(action: UiAction, limit: int = 80) -> str:
    """Return the label with what a browser test's step entered, expected and saw."""
    entered = action.text if action.action in _ENTERING and f'"{action.text}"' not in action.name else ""
    parts = {"entered": entered, "expected": action.expected, "saw": action.seen}
    return ", ".join([label(action), *(f"{verb} {quote(text, limit)}" for verb, text in parts.items() if text)])


def outcome(event: Event) -> str:
    """Return the label with how the event ended and how long it took, as in `POST /checkout -> 500 in 9.0 s`."""
    took = "" if event.duration_ms is None else f" in {phrases.duration(event.duration_ms)}"
    return label(event) + result(event) + took


def request_line(event: Event, limit: int = 240) -> str:
    """Return an operation or a call as it was made, as in `PUT /orders/7 with «{qty: 2}» -> 200`."""
    method, url = Http.method.of(event), Http.url.of(event)
    given = Http.request_body.of(event) if event.has(Http.request_body) else Span.arguments.of(event)
    if isinstance(given, dict) and len(given) > _MANY_FIELDS:  # the last fields may be cut
        given = dict(sorted(given.items(), key=lambda field: field[1] in ("", SECRET) or is_timestamp(field[0])))
    what = name(f"{method} {url}", 200) if method and url else label(event)
    return what + (f" with {value(given, limit)}" if given not in (None, "") else "") + reply(event) + _target(event)


def _target(event: Event) -> str:
    """Return ` to /login` for a redirect."""
    location = Http.response_headers.of(event).get("location")
    is_redirect = HTTPStatus.MULTIPLE_CHOICES <= (Http.status_code.of(event) or 0) < HTTPStatus.BAD_REQUEST
    return f" to {name(location, 200)}" if is_redirect and isinstance(location, str) else ""


def result(event: Event) -> str:
    """Return ` -> 200` or ` -> exit 1`, or nothing if the event has neither a status code nor an exit code."""
    exit_code = Process.exit_code.of(event)
    return reply(event) or ("" if exit_code is None else f" -> exit {exit_code:.0f}")


def reply(event: Event) -> str:
    """Return ` -> 200`. If the client left before the reply, only a status that is itself a failure is given."""
    code = Http.status_code.of(event)
    if code and HttpServer.cut_off.of(event):
        return f" -> {code:.0f}, cut off"
    if not HttpServer.disconnected.of(event):
        return f" -> {code:.0f}" if code else ""
    if code and code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return f" -> {code:.0f}, client disconnected"
    return " -> client disconnected"


def at(event: Event) -> str:
    """Return ` at shop/orders.py:18`, if the event says which line made it."""
    return f" at {name(event.caller)}" if event.caller else ""


def statement(event: Event, limit: int = 200) -> str:
    """Return a query's statement and its parameters, without a long list of selected columns."""
    text = " ".join((DbQuery.statement.of(event) or event.name)[:_MAX_STATEMENT].split())
    if DbQuery.system.of(event) == "mongodb" and (given := DbQuery.params.of(event)):  # the values show its form too
        return f"{quote(event.name)} with {value(given, limit)}"
    columns_end = text.upper().find(" FROM ")
    if text.upper().startswith("SELECT ") and columns_end > _LONGEST_COLUMN_LIST and len(text) > limit // 2:
        text = f"SELECT …{text[columns_end:]}"
    if not event.failed and " JOIN " not in text and text.count("SELECT ") <= 1:
        text = text.replace(f'"{DbQuery.table.of(event)}"."', '"')  # an ORM names the one table at each column
        text = text.replace(f"`{DbQuery.table.of(event)}`.`", "`")
    if len(text) > limit and not event.failed:  # the WHERE clause says more than how the tables are joined
        text = _JOIN_CONDITION.sub(" ON …", text)
    params = DbQuery.params.of(event)
    return quote(text, limit) + (f" with {value(params, 120)}" if params else "")


def thrown(type_name: str, message: str, limit: int = 300) -> str:
    """Return `«KeyError: 'rate'»`."""
    return quote(": ".join(filter(None, (type_name, message))), limit)


def frame_line(frame: Frame) -> str:
    """Return `shop/pricing.py:41 in price_order: «return subtotal * rate»`."""
    text = name(frame_place(frame) or "?", 160)
    if frame.function:
        text += f" in {name(frame.function)}"
    return f"{text}: {quote(frame.source)}" if frame.source else text


def frame_place(frame: Frame) -> str:
    """Return `shop/pricing.py:41`, not yet quoted. With no source to show, it has the column, if that is known."""
    if frame.line is None:
        return frame.file
    column = f":{frame.column:.0f}" if frame.column and not (frame.source or frame.built) else ""
    return f"{frame.file}:{frame.line:.0f}{column}"


def row_name(table: str, key: dict[str, Any]) -> str:
    """Return `orders «id=1042»`."""
    if not key:
        return name(table or "a row")
    columns = ", ".join(f"{column}={literal(held, 50)}" for column, held in key.items())
    return f"{name(table or 'a row')} {quote(columns, 120)}"


def no_change(rows: list[DbRow]) -> str:
    """Say that an update left its rows as they were. All secrets have one mask, so one of them may have changed."""
    has_secret = any(SECRET in row.after.values() for row in rows)
    return "no value changed, unless a secret did" if has_secret else "no value changed"


def describe_change(row: DbRow, limit: int = 300) -> str:
    """Return a changed row in a line, as in `updated orders «id=1042»: «tax_rate: 0.08 -> null»`."""
    if not row.after:
        return f"deleted from {name(row.table)} {value(row.before, limit)}"
    if not row.before:
        return f"inserted into {name(row.table)} {value(row.after, limit)}"
    changes = changed_values(row)
    if not changes:
        return f"updated {row_name(row.table, row.key)}: {no_change([row])}"
    if len(changes) > _FEW_CHANGES:  # then the time stamps that go with any change are left out
        changes = {path: pair for path, pair in changes.items() if not (is_timestamp(path) and all(pair))} or changes
    room = max(_MIN_ROOM_PER_VALUE, limit // (2 * len(changes)))
    listed = "; ".join(f"{column}: {shown(old, room)} -> {shown(new, room)}" for column, (old, new) in changes.items())
    return f"updated {row_name(row.table, row.key)}: {quote(listed, limit + 100)}"
