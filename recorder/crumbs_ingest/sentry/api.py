"""An event as Sentry's web API gives it, put into the shape in which an SDK sends it."""

from typing import Any

from crumbs_ingest.sentry.values import mapping, objects


def from_api(event: dict[str, Any]) -> dict[str, Any]:
    """The API keeps most of an event in `entries`, and leaves those out of a list of events."""
    entries = {entry.get("type"): mapping(entry.get("data")) for entry in objects(event.get("entries"))}
    tags, request, metadata = mapping(event.get("tags")), entries.get("request", {}), mapping(event.get("metadata"))
    exceptions = objects(entries.get("exception")) or ([metadata] if metadata.get("type") else [])
    return {
        **{key: event.get(key) for key in ("platform", "type", "contexts", "user", "culprit")},
        **{key: tags.get(key) for key in ("level", "logger", "environment", "release", "server_name", "transaction")},
        "event_id": event["eventID"],
        "timestamp": event.get("dateCreated") or event.get("dateReceived"),
        "tags": tags,
        "extra": event.get("context"),
        "logentry": entries.get("message") or {"formatted": event.get("message") or event.get("title")},
        "exception": [_with_frames(exception) for exception in exceptions],
        "threads": [_with_frames(thread) for thread in objects(entries.get("threads"))],
        "breadcrumbs": entries.get("breadcrumbs"),
        "request": request | {"query_string": request.get("query")},
    }


def _with_frames(owner: dict[str, Any]) -> dict[str, Any]:
    frames = objects(mapping(owner.get("stacktrace")).get("frames"))
    return owner | {"stacktrace": {"frames": [_frame(frame) for frame in frames]}}


def _frame(frame: dict[str, Any]) -> dict[str, Any]:
    line = frame.get("lineNo")
    source = mapping(frame.get("context")).get(str(line))
    return frame | {
        "lineno": line,
        "in_app": frame.get("inApp"),
        "abs_path": frame.get("absPath"),
        "context_line": source,
    }
