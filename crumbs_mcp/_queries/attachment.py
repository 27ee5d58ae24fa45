"""The content of one attachment."""

from dataclasses import dataclass
from typing import Annotated

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import AttachmentKey, attachment_ref
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.trace_parts import names_trace
from crumbs_mcp._escaping import to_json
from crumbs_mcp._queries.arguments import BundleId, event_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source

_EVENTS_SUGGESTED = 10


@dataclass(frozen=True)
class Attachment:
    """An attachment, and the event that names it. `text` is `content` as one line of JSON."""

    text: str
    id: str
    seq: int
    name: str
    sha256: str
    size: int
    media_type: str
    content: object

    def __str__(self) -> str:
        return self.text


@question(
    """Print an attachment of a bundle as JSON.

    EVENT, such as e3, is the event that names it. It is needed only if the bundle has several attachments.
    """
)
def get_attachment(
    source: Source, id: BundleId = "latest", event: Annotated[int | str | None, Argument()] = None
) -> Attachment:
    """The content of an attachment. The event that names it is needed only if the bundle has several."""
    bundle = source.bundle(id)
    naming = _only_event_with_attachment(bundle) if event is None else event_argument(bundle, event, "event")
    ref = attachment_ref(naming.record)
    if ref is None:
        marker = naming.record.get("attachment")
        reason = f": {quote(marker)}" if isinstance(marker, str) else ""
        raise CrumbsError(f"Event e{naming.seq} has no attachment{reason}.")
    key = AttachmentKey(bundle.id, ref.sha256)
    stored = source.reader.attachments([key]).get(key)
    if stored is None:
        raise CrumbsError(f"The attachment of e{naming.seq} is missing or was changed. `crumbs verify` says which.")
    try:
        content = orjson.loads(stored)
        text = to_json(content)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        raise CrumbsError(f"The attachment of e{naming.seq} is not JSON that Crumbs could have written.") from None
    return Attachment(text, bundle.id, naming.seq, naming.name, *ref, content)


def _only_event_with_attachment(bundle: Bundle) -> Event:
    """A call trace is no attachment of the user's. An event with a digest of blocks has no other kind."""
    with_any = [event for event in bundle.stored if "attachment" in event.record]
    events = [event for event in with_any if not names_trace(event.record) and "blocks" not in event.record]
    if not events:
        hint = " `crumbs calls` shows its calls." if with_any else ""
        raise CrumbsError(f"Bundle {bundle.id} has no attachment.{hint}")
    if len(events) > 1:
        some = ", ".join(f"e{event.seq} {name(event.name, 40)}" for event in events[:_EVENTS_SUGGESTED])
        raise CrumbsError(f"Bundle {bundle.id} has {len(events)} attachments. Name the event of one, such as {some}.")
    return events[0]
