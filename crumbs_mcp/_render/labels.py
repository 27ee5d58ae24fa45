"""Events in a few words, safely quoted."""

from typing import Any

from crumbs_core.model.event import Event, text_of
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import literal, name, quote, shown, value
from crumbs_mcp._runs.writes import changed_values


def label(event: Event) -> str:
    """What an event is, as in `POST /checkout` or `SELECT orders`."""
    if event.kind in ("http.server", "http.client", "db.query", "db.row", "exception", "span", "ui.action"):
        return name(event.name or event.kind)
    return f"{name(event.kind, 30)} {name(event.name)}"


def outcome(event: Event) -> str:
    """The label with how it ended and how long it took, as in `POST /checkout -> 500 in 9.0 s`."""
    exit_code = event.number("exit_code")
    result = reply(event) or ("" if exit_code is None else f" -> exit {exit_code:.0f}")
    return label(event) + result + ("" if event.duration_ms is None else f" in {phrases.duration(event.duration_ms)}")


def request_line(event: Event, limit: int = 240) -> str:
    """An operation or a call as it was made, as in `PUT /orders/7 with «{qty: 2}» -> 200`."""
    method, url = event.text("method"), event.text("url")
    given = event.data.get("request_body", event.data.get("arguments"))
    what = name(f"{method} {url}", 200) if method and url else label(event)
    return what + (f" with {value(given, limit)}" if given not in (None, "") else "") + reply(event)


def reply(event: Event) -> str:
    """` -> 200`. The status is left out if the client did not stay for the reply, unless it is itself a failure."""
    code = event.number("status_code")
    if event.data.get("disconnected") is True:
        return f" -> {code:.0f}, client disconnected" if code and code >= 500 else " -> client disconnected"
    return f" -> {code:.0f}" if code else ""


def at(event: Event) -> str:
    """` at shop/orders.py:18`, if the event says which line did it."""
    return f" at {name(event.text('caller'))}" if event.text("caller") else ""


def statement(event: Event, limit: int = 200) -> str:
    """A query's statement, without a long list of selected columns, and with its parameters."""
    text = " ".join((event.text("statement") or event.name)[:8000].split())
    start = text.upper().find(" FROM ")
    if text[:7].upper() == "SELECT " and start > 60 and len(text) > limit // 2:
        text = f"SELECT …{text[start:]}"
    params = event.data.get("params")
    return quote(text, limit) + (f" with {value(params, 120)}" if params else "")


def thrown(data: dict[str, Any], fallback: str = "", limit: int = 300) -> str:
    """An exception's type and message."""
    kind, message = text_of(data.get("type")) or fallback, text_of(data.get("message"))
    return quote(f"{kind}: {message}" if kind and message else kind or message, limit)


def frame_line(frame: dict[str, Any]) -> str:
    """`shop/pricing.py:41 in price_order: «return subtotal * rate»`."""
    line, function, source = frame.get("line"), text_of(frame.get("function")), text_of(frame.get("source"))
    place = name(text_of(frame.get("file")) + (f":{line}" if isinstance(line, int) else "") or "?", 160)
    return place + (f" in {name(function)}" if function else "") + (f": {quote(source)}" if source else "")


def row_name(table: str, key: dict[str, Any]) -> str:
    """`orders «id=1042»`."""
    return name(table or "a row") + (
        " " + quote(", ".join(f"{c}={literal(v, 50)}" for c, v in key.items()), 120) if key else ""
    )


def describe_change(row: Event, limit: int = 300) -> str:
    """A `db.row` event in a line, as in `updated orders «id=1042»: «tax_rate: 0.08 -> null»`."""
    before, after = row.mapping("before"), row.mapping("after")
    if not before or not after:
        return (
            f"{'inserted into' if after else 'deleted from'} {name(row.text('table'))} {value(after or before, limit)}"
        )
    changes = changed_values(row)
    room = max(40, limit // (2 * len(changes) or 1))
    listed = "; ".join(f"{column}: {shown(old, room)} -> {shown(new, room)}" for column, (old, new) in changes.items())
    what = quote(listed, limit + 100) if listed else "no value changed"
    return f"updated {row_name(row.text('table'), row.mapping('key'))}: {what}"
