"""Log records, and the events that they stand for."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import orjson

from crumbs_core.model.draft import Draft
from crumbs_core.model.naming import scope
from crumbs_ingest.otlp.attributes import take, take_caller, take_exception
from crumbs_ingest.otlp.resources import origin_of
from crumbs_recorder._shared.ids import digest_id

_BY_NUMBER = ("debug", "debug", "info", "warning", "error", "critical")
_BY_NAME = {"trace": "debug", "warn": "warning", "err": "error", "severe": "error", "fatal": "critical"}
_BY_NAME |= {level: level for level in _BY_NUMBER}


@dataclass(slots=True)
class LogRecord:
    """Times are nanoseconds since the epoch, or 0."""

    trace_id: str | None
    span_id: str | None
    time: int
    observed: int
    severity: int
    severity_text: str
    event_name: str
    body: Any
    attributes: dict[str, Any]
    service: str | None
    resource: dict[str, Any]
    scope: str


def log_drafts(records: Iterable[LogRecord]) -> Iterator[Draft]:
    """The events of one batch, whose records are used up.

    A record has no id, so it gets one from its content and the number of equal records before it: the batch gives the
    same ids when it is sent again, and a line that was logged twice stays two.
    """
    seen: Counter[bytes] = Counter()
    for record in records:
        content = blake2b(orjson.dumps(record), digest_size=16).digest()
        seen[content] += 1
        ids = blake2b(b"%b%d" % (content, seen[content]), digest_size=16).hexdigest()
        origin = origin_of(record.resource)
        draft = _draft(record, ids[:16], origin.environment)
        origin.stamp([draft])
        data, attributes = draft["data"], record.attributes
        if thrown := take_exception(attributes):
            data["exception"] = thrown["type"]
            data["message"] = data["message"] or thrown.get("message", "")
            thrown["handled"] = True
            yield draft | {
                "id": ids[16:],
                "kind": "exception",
                "name": thrown["type"],
                "data": thrown,
                "status": "error",
            }
        take_caller(attributes, data)
        if attributes:
            data["attributes"] = attributes
        yield draft


def _draft(record: LogRecord, event_id: str, environment: str | None) -> Draft:
    seconds = (record.time or record.observed) / 1e9 or None
    known = 1 <= record.severity <= 24
    level = _BY_NUMBER[(record.severity - 1) // 4] if known else _BY_NAME.get(record.severity_text.lower(), "info")
    body, attributes = record.body, record.attributes
    if isinstance(body, dict):
        message = take(body, "message", "msg")
        attributes.update({f"body.{name}" if name in attributes else name: value for name, value in body.items()})
        body = message
    if body is not None and not isinstance(body, str):
        body = orjson.dumps(body).decode()
    event_name = record.event_name or str(take(attributes, "event.name") or "")
    session = take(attributes, "session.id")
    hour = (seconds or time.time()) // 3600
    return {
        "cid": record.trace_id or digest_id(f"logs {scope(record.service, environment)} {hour}"),
        "id": event_id,
        "ts": seconds,
        "kind": "log",
        "name": event_name or record.scope or "log",
        "data": {"level": level, "message": body or event_name},
        "parent": record.span_id if record.trace_id else None,
        "session": str(session) if session else None,
        "service": record.service,
        "status": "error" if level in ("error", "critical") else None,
    }
