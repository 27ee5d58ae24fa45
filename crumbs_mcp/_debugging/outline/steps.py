"""One step of a run in a line or a few: what was asked, and what came of it."""

import re

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_control, is_operation, is_write
from crumbs_mcp._debugging.baseline.profile import own_headers
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import at, describe_change, label, request_line, statement, thrown
from crumbs_mcp._render.quoting import name, quote, value
from crumbs_mcp._runs.values import is_opaque

_ROWS_PER_WRITE = 3
_NOTABLE_MS = 100
_STANDARD_HEADERS = re.compile(r"accept.*|content-type|authorization|dnt|te|upgrade.*|x-requested-with|x-csrf.*")
_ACCESS_LOG = re.compile(r" HTTP/[\d.]+\S*\" \d{3}\b")
_ASSET = re.compile(r"\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf)$")
_CONNECTION = {
    *("url.scheme", "server.address", "server.port", "client.address", "client.port", "user_agent.original"),
    *("network.protocol.version", "network.transport", "network.peer.address", "network.peer.port"),
    *("http.scheme", "http.flavor", "http.host", "http.server_name", "http.user_agent"),
    *("net.host.name", "net.host.port", "net.host.ip", "net.peer.ip", "net.peer.port", "net.transport"),
}
"""OpenTelemetry's attributes that every request has, and that say nothing of its work."""
_IMPORTANCE = {"http.server": 76, "ui.action": 74, "http.client": 64, "state": 56, "decision": 56, "deploy": 70}


def importance(bundle: Bundle, event: Event) -> float:
    """How much a reader needs the step; 0 for one that says nothing of its own."""
    if event.kind == "db.query":
        if is_control(event):
            return 66 * (event.text("operation").upper() in ("COMMIT", "ROLLBACK"))
        return 70 if is_write(event) or event.failed else 62 if event.number("row_count") == 0 else 58
    if event.kind == "log":
        told = is_logged_step(event) and not event.text("exception") and not _ACCESS_LOG.search(event.text("message"))
        return {"debug": 30, "info": 44}.get(event.text("level").lower(), 60) if told else 0
    if event.kind == "ui.action" and bundle.of_kind("ui.action")[1:2]:
        return 0  # they have a section of their own
    if event.kind == "span":
        if not event.failed and (event.data.get("set_up") or event.text("imported") in ("har", "playwright")):
            return 0
        return 60 if event.mapping("attributes") or event.data.get("arguments") else 0 if is_operation(event) else 36
    if event.kind == "http.client" and not event.failed:  # the request that it made tells the same
        if _ASSET.search(event.name) and event.name.startswith("GET ") and bundle.of_kind("http.client")[5:6]:
            return 0  # one of the many files of a page, which are counted
        return 64 * all(child.kind != "http.server" for child in bundle.children(event))
    return _IMPORTANCE.get(event.kind, 0)


def is_logged_step(record: Event) -> bool:
    """Whether a log record comes from within a run, and is no line of a file or of a command's output."""
    return "line" not in record.data and record.parent is not None and record.name not in ("stdout", "stderr")


def describe_step(bundle: Bundle, event: Event, room: int) -> list[str]:
    """A line, and details to go below it. No value in them takes more than about `room` characters."""
    details: list[str] = []
    if event.kind == "db.query":
        text, details = _query(bundle, event, room)
    elif event.kind in ("http.server", "http.client"):
        text = _exchange(event, room)
    elif event.kind == "log":
        text = f"Logged {name(event.text('level') or 'text')}{at(event)}: {quote(event.text('message'), room)}"
    elif event.kind == "exception":
        text = thrown(event.data, event.name, room)
    elif event.kind == "ui.action":
        text = f"In the page: {label(event)}"
    elif event.kind == "span":
        text = request_line(event, room) + _took(event, 0)
    else:
        text = f"{label(event)} {value(event.data, room)}"
    attributes = event.mapping("attributes") if event.kind in ("http.server", "span", "log") else {}
    attributes = {key: held for key, held in attributes.items() if not (is_opaque(held) or key in _CONNECTION)}
    return [text + (f", attributes {value(attributes, room)}" if attributes else ""), *details]


def _query(bundle: Bundle, query: Event, room: int) -> tuple[str, list[str]]:
    if is_control(query):
        return label(query) + (f": {quote(query.text('reason'))}" if query.text("reason") else ""), []
    count, rows = query.number("row_count"), query.mappings("rows")
    text = statement(query, min(room, 260)) + (at(query) if is_write(query) or query.failed else "")
    if folded := query.number("folded"):
        text += f" ({phrases.count(folded, 'further run')}, only counted)"
    if query.failed:
        text += f" -> failed: {quote(query.text('error'))}"
    elif count is not None:
        text += f" -> {phrases.count(count, 'row')}"
    if rows and not is_write(query):
        text += f" {value(rows[0] if len(rows) == 1 else rows, room)}"
    images = [row for row in bundle.children(query) if row.kind == "db.row"]
    details = [describe_change(row, room) for row in images[:_ROWS_PER_WRITE]]
    if count != 0 and not query.failed and (reason := query.text("no_images")):
        details.append(f"Rows before and after are {'incomplete' if images else 'missing'}: {quote(reason)}")
    return text + _took(query, _NOTABLE_MS), details


def _exchange(event: Event, room: int) -> str:
    served = event.kind == "http.server"
    text = ("" if served else "Called ") + request_line(event, room) + _took(event, 0 if not served else _NOTABLE_MS)
    if served:
        headers = {
            header: held for header, held in own_headers(event).items() if not _STANDARD_HEADERS.fullmatch(header)
        }
        if code := event.number("close_code"):
            text += f", closed with {code:.0f}"
        return text + (f", headers {value(headers, room // 2)}" if headers else "")
    if event.text("error"):
        return f"{text}: {quote(event.text('error'))}"
    reply = None if _ASSET.search(event.name) and not event.failed else event.data.get("response_body")
    return text + (f": {value(reply, room)}" if reply not in (None, "") else "")


def _took(event: Event, notable: float) -> str:
    took = event.duration_ms
    return f" in {phrases.duration(took)}" if took is not None and took >= notable and event.timed else ""
