"""An event as a source hands it to the writer: not yet redacted, numbered or sealed."""

from typing import Any, Literal, Required, TypedDict

Status = Literal["ok", "error", "denied", "unknown"]


class DraftAttachment(TypedDict):
    """A large JSON value that is stored beside the bundle. The stored event gets a reference to it."""

    media_type: str
    content: Any


class Draft(TypedDict, total=False):
    """The fields mean what they do in a stored event (see docs/format.md); None counts as absent."""

    cid: Required[str]
    """Any text. One that is not a valid bundle id is hashed into one, and kept as the bundle's alias."""
    id: Required[str]
    kind: Required[str]
    name: Required[str]
    data: dict[str, Any]
    ts: float | None
    """Seconds since the epoch. Without it the event gets the time of the one before it, and `ts_inferred`."""
    ts_inferred: bool
    parent: str | None
    links: list[dict[str, str]] | None
    phase: Literal["start"] | None
    session: str | None
    service: str | None
    environment: str | None
    host: str | None
    container: str | None
    """`Origin.stamp` fills in these three."""
    status: Status | None
    duration_ms: float | None
    attachment: DraftAttachment | None
    blocks: str | None
    """The digest of the code that an operation ran. See `calls`."""
    from_span: str | None
    """The OpenTelemetry span behind the event. The event is dropped if a recorded request has it in `span_ids`."""
    secrets: list[str]
    """Values that the application has marked as sensitive. They are masked throughout the bundle, and not stored."""
    unstored: Any
    """A value that is only searched for secrets, so that they are masked throughout the bundle."""
    fingerprint: str
    """On a recorded `cache` event: a hash of its whole value, or nothing. Only a keyed digest of it is stored."""
    recall: bool
    """True if the event is already stored, and is sent again only so that its secrets are masked in new events."""


def is_run(draft: Draft) -> bool:
    """Whether an event is a request, a test, a task or an agent's run. Other spans are steps of a process."""
    if draft["kind"] == "span":
        data = draft.get("data") or {}
        return "task" in data or "agent" in data
    return draft["kind"] in ("http.server", "test")
