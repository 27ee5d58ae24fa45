"""One Sentry event as drafts: the request or other work, its breadcrumbs, and the exception or message."""

import re
from typing import Any, NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.sentry.api import from_api
from crumbs_ingest.sentry.breadcrumbs import breadcrumb_drafts
from crumbs_ingest.sentry.exceptions import exception_data
from crumbs_ingest.sentry.logs import LineIds
from crumbs_ingest.sentry.requests import noted, request_data, request_name
from crumbs_ingest.sentry.sender import Dsn, Sender
from crumbs_ingest.sentry.values import hex_id, level_of, mapping, objects, plain_id, present, seconds, short_id
from crumbs_recorder._shared.ids import digest_id
from crumbs_recorder._shared.snapshot import snapshot

_PLACEHOLDER = re.compile(r"%[\d.]*[sdrf]")
_LONGEST_REQUEST = 30
_MAX_NAME = 200
_ALSO_SPANS = ("http.client", "db.query", "cache")


class Placement(NamedTuple):
    """Where an event belongs."""

    trace_id: str | None = None
    """Without it, the event has a bundle of its own."""
    span_id: str | None = None
    """The span in which it happened, if the SDK sends that span too."""
    work_id: str | None = None
    """Otherwise the id for the work that the event describes, which other events of that work give it too."""
    link: dict[str, str] | None = None
    """The span of a trace which the event is in, and which also holds unrelated work."""


def is_event(given: Any) -> bool:
    """Whether it is an event as an SDK sends it, as the JSON link of Sentry's UI shows it, or as the API gives it."""
    if not isinstance(given, dict):
        return False
    exceptions = objects(given.get("exception"))
    if hex_id(given.get("event_id") or given.get("eventID"), 32):
        return bool(exceptions or given.keys() & {"platform", "sdk", "entries", "logentry"})
    return "platform" in given and bool(exceptions)


def trace_context(event: dict[str, Any]) -> dict[str, Any]:
    return mapping(mapping(event.get("contexts")).get("trace"))


def exported_drafts(event: dict[str, Any]) -> list[Draft]:
    """The drafts of an event that comes without its envelope and its spans. It goes to its trace's bundle."""
    if "eventID" in event:
        event = from_api(event)
    return event_drafts(event, Dsn(), Placement(hex_id(trace_context(event).get("trace_id"), 32)))


def event_drafts(event: dict[str, Any], dsn: Dsn, place: Placement) -> list[Draft]:
    """The drafts of an error or a message. Their ids follow from the event."""
    sender = Sender.named(dsn, event.get("release"), event.get("environment"), event.get("server_name"))
    event_id = plain_id(event.get("event_id")) or digest_id(repr(event))
    cid, parent = place.trace_id or event_id, place.span_id or place.work_id or short_id(event_id)
    time = seconds(event.get("timestamp") or event.get("datetime"))
    exception, message = exception_data(event), _message(event)
    level = level_of(event.get("level") or mapping(event.get("tags")).get("level"), "error")

    def child(own_id: str, kind: str, name: str, data: dict[str, Any]) -> Draft:
        return {"cid": cid, "id": own_id, "kind": kind, "name": name, "data": data, "parent": parent, "ts": time}

    ids = LineIds()
    steps = list(breadcrumb_drafts(event, cid, parent, ids))
    if place.span_id:
        drafts = [step for step in steps if step["kind"] not in _ALSO_SPANS]
        if details := _details(event, steps):
            drafts.append(child(short_id(f"{event_id} details"), "state", "sent with the error", details))
    else:
        kind, name, data = _work(event, exception, message)
        # Where the application caught the exception, the event does not tell how its work ended.
        failed = not exception.get("handled") if exception else level in ("error", "critical")
        if failed and message and not exception:
            data["error"] = message
        root = child(parent, kind, name, data | sender.version)
        root |= {"parent": None, "status": "error" if failed else "unknown"}
        if kind == "http.server" and time:  # it began before its steps, and the event tells no more
            root["ts"] = min([time, *(ts for step in steps if time - (ts := step["ts"] or 0) < _LONGEST_REQUEST)])
        drafts = [root | {"links": [place.link]} if place.link else root, *steps]
    if message and (not exception or event.get("logger")):
        record = present({"level": level, "message": message, "exception": exception and exception["type"]})
        own_id = ids.next(cid, message, time) if event.get("logger") else short_id(f"{event_id} message")
        drafts.append(child(own_id, "log", text(event.get("logger")) or "message", record))
    if exception:
        drafts.append(child(short_id(f"{event_id} exception"), "exception", exception["type"], exception))
    return sender.stamped(drafts)


def _message(event: dict[str, Any]) -> str:
    entry = event.get("logentry") or event.get("message")
    if not isinstance(entry, dict):
        return text(entry)
    if formatted := text(entry.get("formatted")):
        return formatted
    # Some SDKs leave it to the server to fill in the template.
    params = iter(entry["params"] if isinstance(entry.get("params"), list) else ())
    return _PLACEHOLDER.sub(lambda place: str(next(params, place[0])), text(entry.get("message")))


def _work(event: dict[str, Any], exception: dict[str, Any] | None, message: str) -> tuple[str, str, dict[str, Any]]:
    request = request_data(event)
    page = {} if request else {"page": mapping(event.get("request")).get("url")}
    data = present({"attributes": snapshot(present(page) | noted(event))})
    if request:
        return "http.server", request_name(request), request | data
    frames = [frame for frame in (exception or {}).get("frames", []) if frame.get("in_app")]
    function = frames[-1].get("function") or frames[-1].get("file") if frames else None
    named = text(event.get("transaction"))
    if any(crumb.get("message") == named for crumb in objects(event.get("breadcrumbs"))):
        named = ""  # after a query outside any span, the SDK for Python goes on giving the query as the name
    said = text(message.partition("\n")[0], _MAX_NAME)
    return "span", named or text(event.get("culprit")) or function or said or "Sentry event", data


def _details(event: dict[str, Any], steps: list[Draft]) -> dict[str, Any]:
    """What an error has, and the spans around it may lack. They are lost if the error ends the process."""
    queries = [step["data"] for step in steps if step["kind"] == "db.query" and "params" in step["data"]]
    last_query = {name: queries[-1][name] for name in ("statement", "params")} if queries else None
    request = request_data(event)
    details = {"url": request.get("url"), "request_body": request.get("request_body"), "last_query": last_query}
    return present(details | snapshot(noted(event)))
