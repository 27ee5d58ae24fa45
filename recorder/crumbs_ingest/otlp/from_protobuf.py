"""OTLP's binary encoding."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from crumbs_ingest.otlp.batch import (
    BAD_IDS,
    KINDS,
    MAX_DEPTH,
    MAX_TEXT,
    STATUSES,
    NotOtlp,
    OtlpBatch,
    capped,
    number,
    service_of,
)
from crumbs_ingest.otlp.logs import LogRecord
from crumbs_ingest.otlp.spans import OtlpSpan, SpanEvent
from crumbs_recorder._shared.snapshot import snapshot


def read_traces(content: bytes) -> OtlpBatch:
    """An export request has the same fields as `TracesData`."""
    batch = OtlpBatch()
    for source in _parse(TracesData, content, "traces").resource_spans:
        resource = _attributes(source.resource.attributes)
        service = service_of(resource)
        for group in source.scope_spans:
            scope = group.scope.name
            for span in group.spans:
                trace_id, span_id = _id(span.trace_id, 16), _id(span.span_id, 8)
                if not (trace_id and span_id):
                    batch.reject(BAD_IDS)
                    continue
                status, events, links = span.status, span.events, span.links
                batch.spans.append(
                    OtlpSpan(
                        trace_id,
                        span_id,
                        _id(span.parent_span_id, 8),
                        span.name,
                        KINDS.get(span.kind, "internal"),
                        span.start_time_unix_nano / 1e9 or None,
                        span.end_time_unix_nano / 1e9 or None,
                        STATUSES.get(status.code, "unset"),
                        status.message,
                        _attributes(span.attributes),
                        service,
                        resource,
                        [_event(event) for event in events] if events else [],
                        _links(links) if links else [],
                        scope,
                    )
                )
    return batch


def read_logs(content: bytes) -> OtlpBatch:
    """An export request has the same fields as `LogsData`."""
    batch = OtlpBatch()
    for source in _parse(LogsData, content, "logs").resource_logs:
        resource = _attributes(source.resource.attributes)
        for group in source.scope_logs:
            batch.logs += (
                LogRecord(
                    _id(record.trace_id, 16),
                    _id(record.span_id, 8),
                    record.time_unix_nano,
                    record.observed_time_unix_nano,
                    record.severity_number,
                    record.severity_text,
                    record.event_name,
                    _value(record.body, 0),
                    _attributes(record.attributes),
                    service_of(resource),
                    resource,
                    group.scope.name,
                )
                for record in group.log_records
            )
    return batch


def _parse(message: Any, content: bytes, signal: str) -> Any:
    try:
        return message.FromString(content)
    except DecodeError as error:
        raise NotOtlp(f"This is not OTLP {signal} in protobuf: it is cut short, or of another format.") from error


def _id(raw: bytes, size: int) -> str | None:
    return raw.hex() if len(raw) == size and any(raw) else None


def _event(event: Any) -> SpanEvent:
    return SpanEvent(event.name, event.time_unix_nano / 1e9 or None, _attributes(event.attributes))


def _links(links: Any) -> list[tuple[str, str]]:
    pairs = ((_id(link.trace_id, 16), _id(link.span_id, 8)) for link in links)
    return [(trace_id, span_id) for trace_id, span_id in pairs if trace_id and span_id]


def _attributes(pairs: Iterable[KeyValue], depth: int = 0) -> dict[str, Any]:
    found = {}
    for pair in pairs:
        value = pair.value
        text = value.string_value
        found[pair.key] = text if 0 < len(text) <= MAX_TEXT else value.int_value or _value(value, depth)
    return found


def _value(value: AnyValue, depth: int) -> Any:
    match value.WhichOneof("value"):
        case "string_value":
            text = value.string_value
            return text if len(text) <= MAX_TEXT else capped(text)
        case "int_value":
            return value.int_value
        case "bool_value":
            return value.bool_value
        case "double_value":
            return number(value.double_value)
        case "bytes_value":
            return snapshot(value.bytes_value)
        case "array_value" | "kvlist_value" if depth >= MAX_DEPTH:
            return "<nested too deeply>"
        case "array_value":
            return [_value(item, depth + 1) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values, depth + 1)
    return None
