"""An event as a lineage or a state gives it."""

from dataclasses import dataclass
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.times import format_time
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.steps import status_of


@dataclass(frozen=True)
class Fact:
    """`id` is its bundle's. `time` is None where the source has none, and `status` is `open` for work under way."""

    id: str
    seq: int
    kind: str
    name: str
    status: str | None
    time: str | None
    text: str


def fact_fields(bundle_id: str, event: Event) -> dict[str, Any]:
    """The fields of a `Fact`, for a class that adds its own."""
    time = format_time(event.ts) if event.timed else None
    return vars(Fact(bundle_id, event.seq, event.kind, event.name, status_of(event), time, describe(event)))
