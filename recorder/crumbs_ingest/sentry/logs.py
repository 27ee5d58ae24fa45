"""Log records, which come as items of their own and again as breadcrumbs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.otlp.logs import LogRecord, log_drafts
from crumbs_ingest.sentry.sender import Dsn, Sender
from crumbs_ingest.sentry.spans import own_attributes
from crumbs_ingest.sentry.values import hex_id, seconds, short_id, typed_attributes

_PARAMETER = "sentry.message.parameter."


class LineIds:
    """Gives a line the same id as a breadcrumb and as a record, whose clocks were read a moment apart."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def next(self, trace_id: str | None, message: str, time: float | None) -> str:
        label = f"line {trace_id} {int((time or 0) * 10)} {message}"
        self._seen[label] += 1
        return short_id(f"{label} {self._seen[label]}")


def record_drafts(records: list[dict[str, Any]], dsn: Dsn) -> Iterator[Draft]:
    ids = LineIds()
    for given in records:
        attributes, time = typed_attributes(given.get("attributes")), seconds(given.get("timestamp"))
        place = (attributes.get(name) for name in ("sentry.release", "sentry.environment", "server.address"))
        sender = Sender.named(dsn, *place)
        named = {name.removeprefix(_PARAMETER): attributes[name] for name in attributes if name.startswith(_PARAMETER)}
        logger = text(attributes.pop("logger.name", None))
        record = LogRecord(
            trace_id=hex_id(given.get("trace_id"), 32),
            span_id=hex_id(given.get("span_id") or attributes.get("sentry.trace.parent_span_id"), 16),
            time=int((time or 0) * 1e9) % 2**63,
            observed=0,
            severity=0,
            severity_text=text(given.get("level")),
            event_name="",
            body=text(given.get("body")),
            # Redaction knows a parameter by its name. One that has only a number is in the message already.
            attributes={name: held for name, held in named.items() if not name.isdecimal()}
            | own_attributes(attributes, with_user=False),
            service=sender.service,
            resource={},
            scope=logger,
        )
        *thrown, line = log_drafts([record])
        if text(attributes.get("sentry.origin")).startswith("auto."):
            line["id"] = ids.next(record.trace_id, record.body, time)
        else:  # equal records are told apart by their number
            line["id"] = ids.next(record.trace_id, line["id"], time)
        yield from sender.stamped([*thrown, line])
