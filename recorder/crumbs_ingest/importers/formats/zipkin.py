"""Zipkin's v2 JSON, a list of spans or a list of such lists: a bundle per trace."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import number, one_or_many, text
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.span_ids import hex_id, make_unique, parent_id
from crumbs_ingest.otlp.batch import MAX_TEXT
from crumbs_ingest.otlp.resources import COMMIT, ORIGIN_ATTRIBUTES
from crumbs_ingest.otlp.spans import OtlpSpan, SpanEvent, SpanKind, span_drafts

ORDER = 30

_SIGNS = [re.compile(rb'"%b"\s*:\s*"[0-9a-fA-F]{1,32}"' % key) for key in (b"traceId", b"id")]
_CONVENTIONAL = {"sql.query": "db.statement", "cassandra.query": "db.statement", "http.path": "url.path"}


def recognise(file: File) -> bool:
    listed = file.opens_as_json and file.head.lstrip().startswith(b"[")
    return listed and all(sign.search(file.head) for sign in _SIGNS)


def read(file: File) -> Iterator[Draft]:
    if b'"binaryAnnotations"' in file.head:
        raise Refused("it is in Zipkin's v1 format; export it as v2")
    spans: list[OtlpSpan] = []
    shared = set()
    for record in _joined(file):
        if record.get("shared"):
            shared.add(len(spans))
        spans.append(_span(record))
    if not spans:
        raise Refused("it is Zipkin JSON, but holds no spans that can be read")
    make_unique(spans, shared)
    return (draft for span in spans for draft in span_drafts(span))


def _joined(file: File) -> Iterator[dict[str, Any]]:
    """A span may be reported in parts, of which only one has its time."""
    parts: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for item in file.whole_document():
        for record in one_or_many(item):
            try:
                key = hex_id(record["traceId"]), hex_id(record["id"]), _service(record, "localEndpoint")
            except (KeyError, TypeError, ValueError, AttributeError):
                file.skip("not a Zipkin span with a traceId and an id")
                continue
            known = parts.setdefault(key, [])
            whole = next((other for other in known[-8:] if _same_span(other, record)), None)
            if whole is None:
                known.append(record)
            else:
                tags = (whole.get("tags") or {}) | (record.get("tags") or {})
                annotations = (whole.get("annotations") or []) + (record.get("annotations") or [])
                whole.update(record | whole, tags=tags, annotations=annotations)
    return (record for known in parts.values() for record in known)


def _same_span(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(not one.get(key) or not other.get(key) or one[key] == other[key] for key in ("kind", "timestamp"))


def _span(record: dict[str, Any]) -> OtlpSpan:
    tags = {
        _CONVENTIONAL.get(key, key): text(str(value), MAX_TEXT) for key, value in (record.get("tags") or {}).items()
    }
    if peer := _service(record, "remoteEndpoint"):
        tags.setdefault("peer.service", peer)
    # Zipkin has no resource, so exporters put its attributes among the tags.
    resource = {name: tags.pop(name) for name in (*ORIGIN_ATTRIBUTES, *COMMIT, "service.version") if name in tags}
    error, code = tags.pop("error", "false"), tags.pop("otel.status_code", None)
    start, took = number(record.get("timestamp")), number(record.get("duration"))
    kind: Any = text(record.get("kind")).lower()
    return OtlpSpan(
        hex_id(record["traceId"]),
        hex_id(record["id"]),
        parent_id(record.get("parentId")),
        text(record.get("name")),
        kind if kind in get_args(SpanKind) else "internal",
        start / 1e6 if start else None,
        (start + took) / 1e6 if start and took is not None else None,
        "error" if error != "false" or code == "ERROR" else "unset",
        "" if error in ("true", "false") else error,
        tags,
        _service(record, "localEndpoint"),
        resource,
        events=[
            SpanEvent(text(note.get("value")), (number(note.get("timestamp")) or 0) / 1e6 or None, {})
            for note in record.get("annotations") or []
        ],
    )


def _service(record: dict[str, Any], endpoint: str) -> str | None:
    return text((record.get(endpoint) or {}).get("serviceName")) or None
