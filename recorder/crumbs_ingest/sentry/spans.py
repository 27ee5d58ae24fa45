"""Transactions and streamed spans. Each span is put into OpenTelemetry's words, whose conventions then read it."""

from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.items import listed, parsed
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.otlp.attributes import take
from crumbs_ingest.otlp.spans import OtlpSpan, SpanKind, span_drafts
from crumbs_ingest.sentry.caches import as_cache, cache_data
from crumbs_ingest.sentry.requests import body_of, noted, request_data, request_name, without_addresses
from crumbs_ingest.sentry.sender import Dsn, Sender
from crumbs_ingest.sentry.values import hex_id, mapping, objects, present, seconds, typed_attributes
from crumbs_recorder._shared.snapshot import MODEL_CONTENT, snapshot

_KINDS: dict[str, SpanKind] = {"http.server": "server", "http.client": "client"}
_TASKS = ("queue.process", "queue.task", "topic.process", "function.aws", "function.gcp", "console.command", "cron")
_ROUTINE_SIGNALS = ("sentry_sdk.", "django.db.", "django.core.")
"""Django's receivers that run in every request, and the SDK's own."""
_NOT_FAILED = ("", "ok", "unknown", "cancelled")
_BARE_STATUSES = ("error", "internal_error", "unknown_error")
_ROUTINE = (
    *("sentry.", "otel.", "thread.", "process.", "device.", "culture.", "os.", "app.", "browser.", "client."),
    *("network.", "net.", "server.", "user_agent.", "user.ip_address", "url.", "express.", "db.driver.", "db.cursor"),
    *("http.fragment", "http.status_text", "http.response.status_text", "http.flavor", "http.host", "http.scheme"),
    *("http.user_agent", "http.route", "http.request_content", "db.paramstyle", "code.", "asctime"),
    *("http.client_ip", "host.name"),
)
"""Attributes that the SDKs add to everything, or that repeat a field."""
_RENAMED = {
    "url": "url.full",
    "http.query": "url.query",
    "db.params": "db.statement.parameters",
    "gen_ai.request.messages": "gen_ai.input.messages",
    "gen_ai.request.available_tools": "gen_ai.tool.definitions",
    "gen_ai.tool.input": "gen_ai.tool.call.arguments",
    "gen_ai.tool.output": "gen_ai.tool.call.result",
}
_CHATS = ("responses", "generate_text", "stream_text", "generate_object", "stream_object", "messages")


def streamed_drafts(spans: list[dict[str, Any]], dsn: Dsn) -> Iterator[Draft]:
    """A segment is a span at which a process begins its part of a trace."""
    for given in spans:
        attributes, is_segment = typed_attributes(given.get("attributes")), bool(given.get("is_segment"))
        op = text(attributes.get("sentry.op"))
        # Python gives its host where a span has no address of its own. For a request, others give the Host header.
        names_host = is_segment and (attributes.get("sentry.platform") == "python" or not op.startswith(("http", "db")))
        host = attributes.get("server.address") if names_host and op != "http.client" else None
        sender = Sender.named(dsn, attributes.get("sentry.release"), attributes.get("sentry.environment"), host)
        span = given | {"timestamp": given.get("end_timestamp"), "description": given.get("name"), "op": op}
        yield from sender.stamped(_drafts(span, attributes, sender, is_segment))


def transaction_drafts(event: dict[str, Any], dsn: Dsn) -> list[Draft]:
    sender = Sender.named(dsn, event.get("release"), event.get("environment"), event.get("server_name"))
    trace = mapping(mapping(event.get("contexts")).get("trace"))
    times = {name: event.get(name) for name in ("start_timestamp", "timestamp")}
    root = trace | times | {"description": event.get("transaction")}
    # The spans of a task carry the request that started it, too.
    request = request_data(event) if text(trace.get("op")) in ("", "http.server") else {}
    attributes = mapping(trace.get("data")) | present({"http.request.method": request.get("method")})
    drafts = _drafts(root | present({"op": request and "http.server"}), attributes, sender, is_segment=True)
    if not drafts:
        return []
    segment, data = drafts[0], drafts[0]["data"]
    if request:
        data |= request | present({"route": data.get("route")})
        segment["name"] = request_name(data)
    if attributes := data.get("attributes", {}) | snapshot(noted(event)):
        data["attributes"] = attributes
    for span in objects(event.get("spans")):
        own = {"trace_id": trace.get("trace_id")} | span
        drafts += _drafts(own, dict(mapping(span.get("data"))), sender, is_segment=False)
    return sender.stamped(drafts)


def own_attributes(attributes: dict[str, Any], with_user: bool) -> dict[str, Any]:
    """Those that say something of the work. Every span and record repeats the user."""
    routine = _ROUTINE if with_user else (*_ROUTINE, "user.")
    kept = present({name: held for name, held in attributes.items() if not name.startswith(routine)})
    return mapping(snapshot(kept))


def _drafts(given: dict[str, Any], attributes: dict[str, Any], sender: Sender, is_segment: bool) -> list[Draft]:
    trace_id, span_id = hex_id(given.get("trace_id"), 32), hex_id(given.get("span_id"), 16)
    op, description = text(given.get("op")), text(given.get("description"))
    if not (trace_id and span_id) or (op == "event.django" and description.startswith(_ROUTINE_SIGNALS)):
        return []
    if op.startswith("resource."):  # a file that a page loads, which is named only by its host
        description = text(attributes.get("url.full")).partition("?")[0] or description
    cache = cache_data(op, description, attributes)
    attributes = {} if cache else _translated(op, description, mapping(snapshot(attributes, MODEL_CONTENT)))
    code = number(attributes.get("http.response.status_code") or attributes.get("http.status_code")) or 0
    status = text(given.get("status"))
    reason = text(attributes.get("sentry.status.message")) or status
    links = [(hex_id(one.get("trace_id"), 32), hex_id(one.get("span_id"), 16)) for one in objects(given.get("links"))]
    span = OtlpSpan(
        trace_id,
        span_id,
        parent=hex_id(given.get("parent_span_id"), 16),
        name=description or op,
        kind=_KINDS.get(op, "internal"),
        start=seconds(given.get("start_timestamp")),
        end=seconds(given.get("timestamp")),
        status="unset" if status in _NOT_FAILED or 400 <= code < 500 else "error",
        status_message="" if reason in _BARE_STATUSES else reason,
        attributes=attributes,
        service=sender.service,
        links=[(trace, one) for trace, one in links if trace and one],
    )
    body = take(attributes, "http.request.body.data")
    drafts = span_drafts(span)
    draft, data = drafts[0], drafts[0]["data"]
    if cache:
        return [as_cache(draft, data | cache)]
    if kept := own_attributes(data.pop("attributes", {}), with_user=is_segment):
        data["attributes"] = kept
    if "request_headers" in data:
        data["request_headers"] = without_addresses(data["request_headers"])
    if body:
        data["request_body"] = body_of(body, data.get("request_headers", {}))
    if is_segment and draft["kind"] in ("span", "http.server"):
        data |= sender.version
        if draft["kind"] == "span" and op.startswith(_TASKS):
            data["task"] = draft["name"]
    return drafts


def _translated(op: str, description: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """Older SDKs say in a span's description what newer ones say in its attributes."""
    if op.startswith(("http.", "db", "gen_ai.")):
        for old, new in _RENAMED.items():
            if old in attributes:
                attributes.setdefault(new, attributes.pop(old))
    if op.startswith("db") and "db.statement" not in attributes and not op.endswith(("connect", "connection")):
        if " " in description or description.isupper():
            attributes.setdefault("db.query.text", description)
    elif op == "http.client":
        method, _, url = description.partition(" ")
        url = text(take(attributes, "http.url", "url.full")) or url
        query = "" if "?" in url else text(attributes.get("url.query")).lstrip("?")
        attributes["url.full"] = f"{url}?{query}".removesuffix("?")
        attributes.setdefault("http.request.method", attributes.get("http.method") or method)
    elif op == "http.server" and "url.path" not in attributes and "http.target" not in attributes:
        attributes.pop("url.query", None)  # the convention would take it for the whole target
    elif op.startswith("gen_ai."):
        operation = attributes.get("gen_ai.operation.name") or op.removeprefix("gen_ai.")
        attributes["gen_ai.operation.name"] = "chat" if operation in _CHATS else operation
        _add_reply(attributes)
    return attributes


def _add_reply(attributes: dict[str, Any]) -> None:
    said, calls = take(attributes, "gen_ai.response.text"), take(attributes, "gen_ai.response.tool_calls")
    if not (said or calls):
        return
    first = next(iter(listed(parsed(said))), None)
    is_text = isinstance(first, str) and isinstance(parsed(said), list)
    reply = mapping(parsed(first))
    if "role" in reply:  # a whole message, in which the SDK for Python spells None as text
        reply = {name: held for name, held in reply.items() if held != "None"}
    else:
        reply = {"content": first if is_text else said}
    if calls:
        reply["tool_calls"] = listed(parsed(calls))
    attributes.setdefault("gen_ai.output.messages", [reply])
