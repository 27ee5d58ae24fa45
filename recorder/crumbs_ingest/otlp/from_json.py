"""OTLP's JSON encoding.

Protobuf's `json_format.ParseDict` is not used: decoding takes 14 times as long with it, it takes OTLP's hex ids for
base64, and it refuses a whole request for one bad record. What that library writes (base64 ids, enums by name) is read
too, since files are often saved with it.
"""

import base64
import re
from collections.abc import Iterator
from typing import Any

from crumbs_ingest.otlp import batch as wire
from crumbs_ingest.otlp.batch import BAD_IDS, MAX_DEPTH, MAX_TEXT, NotOtlp, OtlpBatch, capped, number, service_of
from crumbs_ingest.otlp.logs import LogRecord
from crumbs_ingest.otlp.spans import OtlpSpan, SpanEvent
from crumbs_recorder._shared.snapshot import snapshot

_KINDS = wire.KINDS | {f"SPAN_KIND_{kind.upper()}": kind for kind in wire.KINDS.values()}
_STATUSES: dict[Any, Any] = wire.STATUSES | {"STATUS_CODE_OK": "ok", "STATUS_CODE_ERROR": "error"}
for _names in (_KINDS, _STATUSES):
    _names |= {str(code): name for code, name in _names.items()}  # some tools write every number as text
_IS_HEX_ID = re.compile(r"0*[1-9a-f][0-9a-f]*").fullmatch
_WRONG_SHAPE = (AttributeError, KeyError, TypeError, ValueError, OverflowError)
_EMPTY: dict[str, Any] = {}


def read_traces(document: dict[str, Any], batch: OtlpBatch) -> None:
    """Add a document's spans to a batch."""
    for resource, scope, spans in _groups(document, "Spans", "spans", batch):
        service = service_of(resource)
        for span in spans:
            try:
                trace_id, span_id = _id(span.get("traceId"), 32), _id(span.get("spanId"), 16)
                if not (trace_id and span_id):
                    batch.reject(BAD_IDS)
                    continue
                status, events, links = span.get("status") or _EMPTY, span.get("events"), span.get("links")
                batch.spans.append(
                    OtlpSpan(
                        trace_id,
                        span_id,
                        _id(span.get("parentSpanId"), 16),
                        str(span.get("name") or ""),
                        _KINDS.get(span.get("kind"), "internal"),
                        int(span.get("startTimeUnixNano") or 0) / 1e9 or None,
                        int(span.get("endTimeUnixNano") or 0) / 1e9 or None,
                        _STATUSES.get(status.get("code"), "unset"),
                        str(status.get("message") or ""),
                        _attributes(span.get("attributes")),
                        service,
                        resource,
                        [_event(event) for event in events] if events else [],
                        _links(links) if links else [],
                        scope,
                    )
                )
            except _WRONG_SHAPE:
                batch.reject("A field of a span has the wrong type.")


def read_logs(document: dict[str, Any], batch: OtlpBatch) -> None:
    """Add a document's log records to a batch."""
    for resource, scope, records in _groups(document, "Logs", "logRecords", batch):
        for record in records:
            try:
                severity, text = record.get("severityNumber") or 0, str(record.get("severityText") or "")
                if isinstance(severity, str) and not severity.isdecimal():
                    text = severity.removeprefix("SEVERITY_NUMBER_").rstrip("234")
                    severity = 0
                batch.logs.append(
                    LogRecord(
                        _id(record.get("traceId"), 32),
                        _id(record.get("spanId"), 16),
                        _integer(record.get("timeUnixNano") or 0),
                        _integer(record.get("observedTimeUnixNano") or 0),
                        _integer(severity),
                        text,
                        str(record.get("eventName") or ""),
                        _value(record.get("body"), 0),
                        _attributes(record.get("attributes")),
                        service_of(resource),
                        resource,
                        scope,
                    )
                )
            except _WRONG_SHAPE:
                batch.reject("A field of a log record has the wrong type.")


def _groups(
    document: dict[str, Any], signal: str, records: str, batch: OtlpBatch
) -> Iterator[tuple[dict[str, Any], str, list[Any]]]:
    """The resource, the scope's name and the records of each scope."""
    sources = document.get(f"resource{signal}")
    if not isinstance(sources, list | None):
        raise NotOtlp(f"This is not OTLP: `resource{signal}` must be a list.")
    for source in sources or ():
        try:
            resource = _attributes((source.get("resource") or _EMPTY).get("attributes"))
            groups = list(source.get(f"scope{signal}") or source.get(f"instrumentationLibrary{signal}") or ())
        except _WRONG_SHAPE:
            batch.reject(f"An item of `resource{signal}` has the wrong shape.")
            continue
        for group in groups:
            try:
                scope = group.get("scope") or group.get("instrumentationLibrary") or _EMPTY
                yield resource, str(scope.get("name") or ""), list.copy(group.get(records) or [])
            except _WRONG_SHAPE:
                batch.reject(f"An item of `scope{signal}` has the wrong shape.")


def _id(text: Any, digits: int) -> str | None:
    if not isinstance(text, str):
        return None
    if len(text) == digits and _IS_HEX_ID(text):
        return text
    if len(text) != digits and text.endswith("="):
        try:
            text = base64.b64decode(text, validate=True).hex()
        except ValueError:
            return None
    text = text.lower()
    return text if len(text) == digits and _IS_HEX_ID(text) else None


def _integer(value: Any) -> int:
    integer = int(value)
    if not -(2**63) <= integer < 2**64:
        raise OverflowError
    return integer


def _event(event: dict[str, Any]) -> SpanEvent:
    time = int(event.get("timeUnixNano") or 0) / 1e9 or None
    return SpanEvent(str(event.get("name") or ""), time, _attributes(event.get("attributes")))


def _links(links: list[Any]) -> list[tuple[str, str]]:
    pairs = ((_id(link.get("traceId"), 32), _id(link.get("spanId"), 16)) for link in links)
    return [(trace_id, span_id) for trace_id, span_id in pairs if trace_id and span_id]


def _attributes(pairs: list[Any] | None, depth: int = 0) -> dict[str, Any]:
    found = {}
    for pair in pairs or ():
        key, value = pair.get("key", ""), pair.get("value") or _EMPTY
        text = value.get("stringValue")
        if type(key) is not str:
            key = str(key)
        found[key] = text if type(text) is str and len(text) <= MAX_TEXT else _value(value, depth)
    return found


def _value(value: dict[str, Any] | None, depth: int) -> Any:
    for kind, held in (value or _EMPTY).items():
        if held is None:
            continue
        match kind:
            case "intValue":
                try:
                    return _integer(held)
                except (ValueError, OverflowError):
                    return str(held)
            case "stringValue":
                return text if len(text := str(held)) <= MAX_TEXT else capped(text)
            case "boolValue":
                return held in (True, "true")
            case "doubleValue":
                return number(float(held))
            case "bytesValue":
                return snapshot(base64.b64decode(held))
            case "arrayValue" | "kvlistValue" if depth >= MAX_DEPTH:
                return "<nested too deeply>"
            case "arrayValue":
                return [_value(item, depth + 1) for item in held.get("values") or ()]
            case "kvlistValue":
                return _attributes(held.get("values"), depth + 1)
    return None
