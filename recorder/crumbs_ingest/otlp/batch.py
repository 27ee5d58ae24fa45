"""What one OTLP request holds, whichever way it was encoded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft
from crumbs_ingest.otlp.logs import LogRecord, log_drafts
from crumbs_ingest.otlp.resources import read_resource
from crumbs_ingest.otlp.spans import OtlpSpan, SpanKind, span_drafts
from crumbs_recorder._shared.snapshot import cut_text

MAX_TEXT = 256_000
MAX_DEPTH = 20
KINDS: dict[Any, SpanKind] = {2: "server", 3: "client", 4: "producer", 5: "consumer"}
STATUSES: dict[Any, Literal["ok", "error"]] = {1: "ok", 2: "error"}
BAD_IDS = "A span needs a trace id of 16 bytes and a span id of 8 bytes, neither all zeros."


class NotOtlp(CrumbsError):
    """A request as a whole cannot be decoded."""


@dataclass
class OtlpBatch:
    """The records that could be read, and the number of those that could not."""

    spans: list[OtlpSpan] = field(default_factory=list)
    logs: list[LogRecord] = field(default_factory=list)
    rejected: int = 0
    reason: str = ""
    """Why the first of them was rejected. It quotes nothing from the request."""

    def reject(self, reason: str) -> None:
        self.rejected += 1
        self.reason = self.reason or reason

    def drafts(self) -> Iterator[Draft]:
        """The events of all records. This uses the records up, so call it once."""
        attributes, resource = None, None
        for span in self.spans:
            if span.resource is not attributes:
                attributes, resource = span.resource, read_resource(span.resource)
            yield from span_drafts(span, resource)
        for draft in log_drafts(self.logs):
            draft["from_span"] = draft["parent"]
            yield draft


def service_of(resource: dict[str, Any]) -> str | None:
    """The service's name."""
    return str(resource.get("service.name") or "") or None


def capped(text: str) -> str:
    """Text that is longer than `MAX_TEXT`, cut, with a marker."""
    return cut_text(text[:MAX_TEXT], f"{len(text)} characters")


def number(value: float) -> float | str:
    """A float as JSON can hold it."""
    return value if math.isfinite(value) else str(value)
