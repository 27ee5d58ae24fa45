"""What an SDK noted before an error."""

from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.sentry.caches import as_cache, cache_data
from crumbs_ingest.sentry.logs import LineIds
from crumbs_ingest.sentry.values import level_of, mapping, objects, present, seconds
from crumbs_recorder._shared.snapshot import snapshot
from crumbs_recorder._shared.sql import shape

_MAX_BREADCRUMBS = 200
_QUERIES = ("query", "db.query", "db.sql.query", "sql.query", "sql.active_record")


def breadcrumb_drafts(event: dict[str, Any], cid: str, parent: str, ids: LineIds) -> Iterator[Draft]:
    """The next event of a trace repeats the breadcrumbs so far, and gives them the same ids."""
    for crumb in objects(event.get("breadcrumbs"))[-_MAX_BREADCRUMBS:]:
        category, message, time = text(crumb.get("category")), text(crumb.get("message")), crumb.get("timestamp")
        if category.startswith("sentry."):  # it tells of an earlier event, which has a bundle of its own
            continue
        kind, name, data = _step(crumb, category, message)
        own_id = ids.next(cid, message if kind == "log" else name, seconds(time))
        draft: Draft = {"cid": cid, "id": own_id, "kind": kind, "name": name, "data": data, "parent": parent}
        draft["ts"] = seconds(time)
        cache = cache_data(category, message, mapping(crumb.get("data"))) if category == "redis" else None
        yield as_cache(draft, cache) if cache else draft


def _step(crumb: dict[str, Any], category: str, message: str) -> tuple[str, str, dict[str, Any]]:
    given = mapping(crumb.get("data"))
    method = text(given.get("method") or given.get("http.method") or given.get("http.request.method"))
    url = text(given.get("url") or given.get("url.full"), 4000)
    if method and url:
        code = number(given.get("status_code") or given.get("http.response.status_code"))
        query = "" if "?" in url else text(given.get("http.query") or given.get("url.query")).lstrip("?")
        data = {"method": method, "url": f"{url}?{query}".removesuffix("?"), "status_code": int(code or 0) or None}
        return "http.client", f"{method} {url.partition('?')[0]}", present(data)
    if category.startswith("ui.") and message:
        action = category.removeprefix("ui.")
        return "ui.action", f"{action} {message}", {"action": action, "target": message}
    if category == "navigation" and (target := text(given.get("to"), 4000)):
        return "ui.action", f"navigate to {target}", {"action": "navigate", "url": target}
    if category in _QUERIES and (statement := text(given.get("sql")) or message):
        found = shape(statement, "")
        params = snapshot(given.get("db.params") or given.get("bindings"))
        data = {"statement": statement, "operation": found.operation, "table": found.table, "params": params}
        return "db.query", f"{found.operation} {found.table or ''}".strip(), present(data)
    if "db.params" in given:  # redaction judges them by the statement beside them
        given = {"statement": message, **given}
    if category == "console":  # the message has them, apart from objects
        arguments = given.get("arguments")
        given = present({"arguments": objects(arguments)}) if isinstance(arguments, list) else {}
    data = {"level": level_of(crumb.get("level"), "info"), "message": message, "attributes": snapshot(given)}
    return "log", category or "breadcrumb", present(data)
