"""Ids in Jaeger's and Zipkin's files, where leading zeros may be missing and two spans may have one id."""

import re
from collections import defaultdict
from collections.abc import Container
from typing import Any

from crumbs_ingest.otlp.spans import OtlpSpan
from crumbs_recorder._shared.ids import digest_id

_HEX = re.compile(r"[0-9a-f]{1,32}")


def hex_id(given: Any) -> str:
    """16 or 32 digits in lower case. Raises ValueError for no id at all; one that is not hex is kept as it is."""
    if not isinstance(given, str) or not given:
        raise ValueError("no id")
    return given.lower().zfill(16 if len(given) <= 16 else 32) if _HEX.fullmatch(given.lower()) else given


def parent_id(given: Any) -> str | None:
    return hex_id(given) if given and str(given).strip("0") else None


def make_unique(spans: list[OtlpSpan], shared: Container[int] = ()) -> None:
    """Give every span its own id. `shared` has the places of those known to have borrowed their caller's.

    The serving half of a call becomes a child of the calling half, and the parent of what its service did for it.
    """
    same: dict[tuple[str, str], list[tuple[bool, OtlpSpan]]] = defaultdict(list)
    for place, span in enumerate(spans):
        same[span.trace_id, span.span_id].append((place in shared, span))
    servers: dict[tuple[str, str | None, str | None], str] = {}
    served: set[int] = set()
    for (trace_id, span_id), group in same.items():
        group.sort(key=lambda item: (item[0], item[1].kind == "server", item[1].start or 0))
        for place, (borrowed, span) in enumerate(group):
            if borrowed or place:
                span.span_id = digest_id(f"{span_id} {span.service} {span.kind} {span.name} {span.start}")[:16]
                if borrowed or (span.kind == "server" and group[0][1].kind != "server"):
                    span.parent = span_id
                    servers.setdefault((trace_id, span_id, span.service), span.span_id)
                    served.add(id(span))
    for span in spans:
        if id(span) not in served:
            span.parent = servers.get((span.trace_id, span.parent, span.service), span.parent)
