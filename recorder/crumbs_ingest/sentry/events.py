"""One Sentry event as drafts: the request or other work, its breadcrumbs, and the exception or message."""

import re
from typing import Any
from urllib.parse import urlencode, urlsplit

from crumbs_core.model.draft import Draft, Status
from crumbs_core.parsing.bodies import decode_body
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.sentry.api import from_api
from crumbs_ingest.sentry.exceptions import exception_data
from crumbs_ingest.sentry.values import mapping, objects, present, seconds
from crumbs_recorder._shared.http import header_dict
from crumbs_recorder._shared.ids import digest_id
from crumbs_recorder._shared.snapshot import snapshot

_ID = re.compile(r"[0-9a-f]{32}")
_PLACEHOLDER = re.compile(r"%[\d.]*[sdrf]")
_LEVELS = {"fatal": "critical", "log": "info", "warn": "warning"}
_MAX_BREADCRUMBS = 200


def is_event(given: Any) -> bool:
    """Whether it is an event as an SDK sends it, as the JSON link of Sentry's UI shows it, or as the API gives it."""
    if not isinstance(given, dict):
        return False
    has_id = _ID.fullmatch(_plain_id(given.get("event_id") or given.get("eventID"))) is not None
    exceptions = objects(given.get("exception"))
    if has_id:
        return bool(exceptions or given.keys() & {"platform", "sdk", "entries", "logentry"})
    return "platform" in given and bool(exceptions)


def event_drafts(event: dict[str, Any]) -> list[Draft]:
    """The drafts of an error or a message. Events of one trace share a bundle, and ids follow from the event."""
    if "eventID" in event:
        event = from_api(event)
    event_id = _plain_id(event.get("event_id")) or digest_id(repr(event))
    trace_id = _plain_id(mapping(mapping(event.get("contexts")).get("trace")).get("trace_id"))
    cid = trace_id if _ID.fullmatch(trace_id) and trace_id.strip("0") else event_id
    root, time = _short_id(event_id), seconds(event.get("timestamp") or event.get("datetime"))
    exception, message = exception_data(event), _message(event)
    level = _level(event.get("level") or mapping(event.get("tags")).get("level"), "error")

    def child(label: str, kind: str, name: str, data: dict[str, Any], ts: float | None) -> Draft:
        return {"cid": cid, "id": _short_id(label), "kind": kind, "name": name, "data": data, "parent": root, "ts": ts}

    # Where the application caught the exception, the event does not tell how its work ended.
    failed = not exception.get("handled") if exception else level in ("error", "critical")
    status: Status = "error" if failed else "unknown"
    kind, name, data = _work(event)
    if failed and message and not exception:
        data["error"] = message
    drafts: list[Draft] = [
        {"cid": cid, "id": root, "kind": kind, "name": name, "data": data, "status": status, "ts": time}
    ]
    for place, crumb in enumerate(objects(event.get("breadcrumbs"))[-_MAX_BREADCRUMBS:]):
        # The next event of the trace repeats the breadcrumbs so far.
        label = f"{crumb.get('timestamp') or event_id} {place} {crumb.get('category')} {crumb.get('message')}"
        drafts.append(child(label, *_breadcrumb(crumb), seconds(crumb.get("timestamp"))))
    if message and (not exception or event.get("logger")):
        record = present({"level": level, "message": message, "exception": exception and exception["type"]})
        drafts.append(child(f"{event_id} message", "log", text(event.get("logger")) or "message", record, time))
    if exception:
        drafts.append(child(f"{event_id} exception", "exception", exception["type"], exception, time))
    return drafts


def _plain_id(given: Any) -> str:
    return text(given, 100).replace("-", "").lower()


def _short_id(label: str) -> str:
    return digest_id(f"sentry {label}")[:16]


def _level(given: Any, default: str) -> str:
    level = text(given).lower() or default
    return _LEVELS.get(level, level)


def _message(event: dict[str, Any]) -> str:
    entry = event.get("logentry") or event.get("message")
    if not isinstance(entry, dict):
        return text(entry)
    if formatted := text(entry.get("formatted")):
        return formatted
    # Some SDKs leave it to the server to fill in the template.
    params = iter(entry["params"] if isinstance(entry.get("params"), list) else ())
    return _PLACEHOLDER.sub(lambda place: str(next(params, place[0])), text(entry.get("message")))


def _work(event: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
    """A browser's event has a request without a method, which only gives the page's address."""
    request, tags = mapping(event.get("request")), mapping(event.get("tags"))
    method, transaction = text(request.get("method")).upper(), text(event.get("transaction"))
    attributes = {
        "environment": event.get("environment"),
        "page": None if method else request.get("url"),
        "user": present(mapping(event.get("user"))),
        "tags": {key: value for key, value in tags.items() if key != "user" and key not in event},
        "extra": event.get("extra"),
        "server_name": event.get("server_name"),
    }
    data = {"release": text(event.get("release")), "attributes": snapshot(present(attributes))}
    if not method:
        return "span", transaction or text(event.get("culprit")) or "Sentry event", present(data)
    address = urlsplit(text(request.get("url"), 4000))
    given_query = request.get("query_string")
    query = text(given_query).lstrip("?") or urlencode(mapping(given_query)) or address.query
    route = transaction.removeprefix(f"{method} ")
    is_route = route.startswith("/") and mapping(event.get("transaction_info")).get("source") != "url"
    headers, body = header_dict(mapping(request.get("headers")).items()), request.get("data")
    response = mapping(mapping(event.get("contexts")).get("response"))
    data |= {
        "method": method,
        "url": f"{address.path or '/'}?{query}".removesuffix("?"),
        "route": route if is_route else None,
        "status_code": int(number(response.get("status_code")) or 0) or None,
        "request_headers": headers,
        "request_body": decode_body(text(body).encode(), headers) if isinstance(body, str) else _body(body),
    }
    return "http.server", f"{method} {route if is_route else address.path or '/'}", present(data)


def _body(given: Any) -> Any:
    """The server gives a form as pairs, in which redaction would not see the names of its fields."""
    is_pairs = isinstance(given, list) and all(isinstance(p, list) and len(p) == 2 and text(p[0]) for p in given)
    return snapshot(mapping(given) if is_pairs else given)


def _breadcrumb(crumb: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
    category, message, given = text(crumb.get("category")), text(crumb.get("message")), mapping(crumb.get("data"))
    method = text(given.get("method") or given.get("http.method") or given.get("http.request.method"))
    url = text(given.get("url") or given.get("url.full"), 4000)
    if method and url:
        code = number(given.get("status_code") or given.get("http.response.status_code"))
        query = "" if "?" in url else text(given.get("http.query")).lstrip("?")
        data = {"method": method, "url": f"{url}?{query}".removesuffix("?"), "status_code": int(code or 0) or None}
        return "http.client", f"{method} {url.partition('?')[0]}", present(data)
    if category.startswith("ui.") and message:
        action = category.removeprefix("ui.")
        return "ui.action", f"{action} {message}", {"action": action, "target": message}
    if category == "navigation" and (target := text(given.get("to"), 4000)):
        return "ui.action", f"navigate to {target}", {"action": "navigate", "url": target}
    if "db.params" in given:  # redaction judges them by the statement beside them
        given = {"statement": message, **given}
    data = {"level": _level(crumb.get("level"), "info"), "message": message, "attributes": snapshot(given)}
    return "log", category or "breadcrumb", present(data)
