"""Jaeger's JSON, as its page downloads it and its query interface answers: a bundle per trace."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import number, one_or_many, text
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.span_ids import hex_id, make_unique, parent_id
from crumbs_ingest.otlp.batch import MAX_TEXT
from crumbs_ingest.otlp.spans import OtlpSpan, SpanEvent, SpanKind, span_drafts

ORDER = 30

_SIGNS = [re.compile(rb'"%b"\s*:' % key) for key in (rb"traceID", rb"spanID", rb"spans")]
_EXCEPTION = {"error.kind": "exception.type", "stack": "exception.stacktrace", "error.object": "exception.message"}
_ROUTINE = ("internal.span.format", "otel.library.name", "otel.library.version", "otel.scope.version")


def recognise(file: File) -> bool:
    return file.opens_as_json and all(sign.search(file.head) for sign in _SIGNS)


def read(file: File) -> Iterator[Draft]:
    documents = (record for _, record in file.records()) if file.first_record else [file.whole_document()]
    found = False
    for document in documents:
        traces = document.get("data", document) if isinstance(document, dict) else document
        for trace in one_or_many(traces):
            spans = []
            for record in trace["spans"]:
                try:
                    spans.append(_span(record, trace.get("processes") or {}))
                except (KeyError, TypeError, ValueError, AttributeError):
                    file.skip("not a Jaeger span with a traceID and a spanID")
            make_unique(spans)
            found = found or bool(spans)
            yield from (draft for span in spans for draft in span_drafts(span))
    if not found:
        raise Refused("it is Jaeger JSON, but holds no spans that can be read")


def _span(record: dict[str, Any], processes: dict[str, Any]) -> OtlpSpan:
    trace_id = hex_id(record["traceID"])
    process = record.get("process") or processes.get(record.get("processID", "")) or {}
    tags = {key: value for key, value in _tags(record.get("tags")).items() if key not in _ROUTINE}
    references = sorted(record.get("references") or [], key=lambda reference: reference.get("refType") != "CHILD_OF")
    links = [(hex_id(item["traceID"]), hex_id(item["spanID"])) for item in references if parent_id(item.get("spanID"))]
    parent = next((link for link in links if link[0] == trace_id), None)
    start, took = number(record.get("startTime")), number(record.get("duration"))
    kind = tags.pop("span.kind", None)
    flags = tags.pop("error", None) in (True, "true"), tags.pop("otel.status_code", None) == "ERROR"
    return OtlpSpan(
        trace_id,
        hex_id(record["spanID"]),
        parent[1] if parent else parent_id(record.get("parentSpanID")),
        text(record.get("operationName")),
        kind if kind in get_args(SpanKind) else "internal",
        start / 1e6 if start else None,
        (start + took) / 1e6 if start and took is not None else None,
        "error" if any(flags) else "unset",
        text(tags.pop("otel.status_description", "")),
        tags,
        text(process.get("serviceName")) or None,
        _tags(process.get("tags")),
        [_event(log) for log in record.get("logs") or []],
        [link for link in links if link != parent],
        text(tags.pop("otel.scope.name", "")),
    )


def _event(log: dict[str, Any]) -> SpanEvent:
    fields = _tags(log.get("fields"))
    name = str(fields.pop("event", ""))
    if name == "error":  # OpenTracing's names
        fields = {_EXCEPTION.get(key, key): value for key, value in fields.items()}
        if "exception.type" in fields and "message" in fields:
            fields["exception.message"] = fields.pop("message")
        fields.setdefault("level", "error")
    if name in ("", "error"):
        name = str(fields.pop("message", name or "log"))
    return SpanEvent(name, (number(log.get("timestamp")) or 0) / 1e6 or None, fields)


def _tags(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    values = {str(pair["key"]): pair.get("value") for pair in pairs or []}
    return {key: text(value, MAX_TEXT) if isinstance(value, str) else value for key, value in values.items()}
