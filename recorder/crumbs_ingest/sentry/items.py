"""From an envelope to drafts.

Only errors, messages, transactions, spans and logs are read. Attachments, replays and profiles cannot be redacted.
"""

from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.sentry.envelope import envelope_header, envelope_items, json_object
from crumbs_ingest.sentry.events import Placement, event_drafts, trace_context
from crumbs_ingest.sentry.logs import record_drafts
from crumbs_ingest.sentry.requests import request_data
from crumbs_ingest.sentry.sender import Dsn
from crumbs_ingest.sentry.spans import streamed_drafts, transaction_drafts
from crumbs_ingest.sentry.values import hex_id, mapping, objects, short_id

_READ = ("event", "transaction", "span", "log")
_JAVASCRIPT = ("node", "javascript")


def envelope_drafts(content: bytes, dsn: Dsn) -> Iterator[Draft]:
    """An item that cannot be read is left out. Raises `NotSentry` if the whole is no envelope."""
    header = envelope_header(content)
    for item in envelope_items(content):
        if item.type not in _READ or not (payload := json_object(item.payload)):
            continue
        if item.type == "span":
            yield from streamed_drafts(objects(payload.get("items")), dsn)
        elif item.type == "log":
            yield from record_drafts(objects(payload.get("items")), dsn)
        else:
            event = {"type": item.type, "event_id": header.get("event_id")} | payload
            yield from sent_drafts(event, dsn, mapping(header.get("trace")))


def sent_drafts(event: dict[str, Any], dsn: Dsn, sampling: dict[str, Any]) -> Iterator[Draft]:
    """The drafts of an error, a message or a transaction. `sampling` is what its envelope says of the trace."""
    if event.get("type") == "transaction":
        yield from transaction_drafts(event, dsn)
    else:
        yield from event_drafts(event, dsn, _placement(event, sampling))


def _placement(event: dict[str, Any], sampling: dict[str, Any]) -> Placement:
    """An SDK gives one trace id to all that a process does outside its requests and spans, and to all of a page.

    So an event joins its trace only where that trace is about one piece of work. This rests on the event alone,
    because its spans may come later, or to another server.
    """
    trace, request = trace_context(event), request_data(event)
    trace_id, span_id = hex_id(trace.get("trace_id"), 32), hex_id(trace.get("span_id"), 16)
    if not trace_id:
        return Placement()
    platform, caller = text(event.get("platform")), hex_id(trace.get("parent_span_id"), 16)
    is_sampled = str(sampling.get("sampled", trace.get("sampled"))).lower() == "true"
    in_page = platform == "javascript" and not request
    # A program that does not trace passes its caller's decision on. Outside JavaScript, only a real span has these.
    has_span = platform in _JAVASCRIPT or bool(trace.get("op") or trace.get("origin"))
    if span_id and is_sampled and has_span and not in_page:
        return Placement(trace_id, span_id)
    from_page = not {"sec-fetch-site", "referer"}.isdisjoint(request.get("request_headers", ()))
    if (request or "op" in trace) and (not caller or (sampling.get("transaction") and not from_page)):
        # Older SDKs do not say whether they send the span. Under its id, the work is stored once if they do.
        same_request = short_id(f"{trace_id} {caller} {request.get('method')} {request.get('url')}")
        return Placement(trace_id, work_id=span_id if trace.get("op") and "sampled" not in sampling else same_request)
    cause = span_id if in_page else caller
    return Placement(link={"cid": trace_id, "id": cause} if is_sampled and cause else None)
