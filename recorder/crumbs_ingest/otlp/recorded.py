"""The helper's part in recording a program that has OpenTelemetry. `_core/tracing.py` is the application's part."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.model.origin import Origin

_MOVES_REMEMBERED = 10_000


class TraceJoiner:
    """Converts the spans and log records that the recorder copied, and follows requests that took a span's ids."""

    def __init__(self) -> None:
        self._moves: OrderedDict[str, tuple[str, str, str]] = OrderedDict()
        """By a request's first bundle id: its first event id, then its final bundle id and event id."""

    def join(self, event: Any) -> list[Draft]:
        """The drafts to store for an event. One application's events must be given in the order of its queue."""
        self._follow_move(event)
        return list(_convert(event)) if event["kind"] in ("otel.span", "otel.log") else [event]

    def _follow_move(self, draft: Any) -> None:
        """Events that a request made before its span began still have the request's first ids."""
        if first := draft.pop("moved_from", None):
            self._moves[first[0]] = (first[1], draft["cid"], draft["id"])
            if len(self._moves) > _MOVES_REMEMBERED:
                self._moves.popitem(last=False)
        elif move := self._moves.get(draft["cid"]):
            first_id, draft["cid"], final_id = move
            if draft.get("parent") == first_id:
                draft["parent"] = final_id


def _convert(copy: Any) -> Iterator[Draft]:
    # Imported late, because most programs have no OpenTelemetry.
    from crumbs_ingest.otlp.decode import decode_protobuf
    from crumbs_ingest.otlp.spans import OtlpSpan, SpanEvent, span_drafts

    data = copy["data"]
    in_request, recorded = data.pop("in_request"), data.pop("recorded", False)
    if copy["kind"] == "otel.log":
        drafts = list(decode_protobuf(data["protobuf"], "logs").drafts())
    else:
        span = OtlpSpan(**data | {"events": [SpanEvent(*event) for event in data["events"]]})
        drafts = [draft for draft in span_drafts(span) if not (recorded and draft["id"] == span.span_id)]
    draft: Any
    for draft in drafts:
        for key in ("from_span", *Origin._fields):  # all events of a recorded process get the helper's origin
            draft.pop(key, None)
        if "secrets" in copy:
            draft["secrets"] = copy["secrets"]
        if in_request:
            draft |= {
                "cid": copy["cid"],
                "service": copy.get("service"),
                "parent": draft["parent"] or copy.get("parent"),
            }
        yield draft
