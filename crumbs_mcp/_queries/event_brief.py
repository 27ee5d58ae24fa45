"""The short form in which a lineage or a state lists an event."""

from dataclasses import dataclass
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.times import format_time
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.steps import status_of

MIN_TOKENS_PER_LINE = 10
"""No event's line is shorter, so more events than this allows need not be put into words."""


@dataclass(frozen=True)
class EventBrief:
    """`id` is the bundle's id. `time` is None where the source has none, and `status` is `open` for work under way."""

    id: str
    seq: int
    kind: str
    name: str
    status: str | None
    time: str | None
    text: str


def brief_fields(bundle_id: str, event: Event) -> dict[str, Any]:
    """Return the fields of an `EventBrief`, for a subclass that adds its own."""
    time = format_time(event.ts) if event.timed else None
    return vars(EventBrief(bundle_id, event.seq, event.kind, event.name, status_of(event), time, describe(event)))
