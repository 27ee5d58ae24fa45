"""Redacted events as a spool keeps them and as the `append` route takes them: one line of JSON for each."""

from collections.abc import Iterable
from typing import Any, NamedTuple, get_args

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, attachment_ref, digest_of
from crumbs_core.model.draft import Status
from crumbs_core.storage.interface import EventKey, RedactedEvent
from crumbs_recorder._shared.ids import digest_id, is_bundle_id
from crumbs_recorder._shared.snapshot import LOGGED, snapshot

MEDIA_TYPE = "application/x-ndjson"
MAX_BODY = 64 * 2**20
MAX_EVENTS = 20_000
IF_CHANGED = "if_changed"
"""Marks the `data` of the deploy that a helper proposes whenever it starts. It is not stored."""
LABELS = ("service", "environment")
_MAX_ID = 1000
_MAX_DEPTH = 128
_DEPTH_OF_ORJSON = 255
_ADDED_BY_THE_WRITER = frozenset(("v", "cid", "seq", "id", "ts", "hash"))
_REQUIRED = {"kind": str, "name": str, "data": dict}
_OPTIONAL: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("parent", "session", "service", "alias", "blocks"), (str,)),
    **dict.fromkeys(("environment", "host", "container"), (str,)),
    "links": (list,),
    "duration_ms": (int, float),
    "ts_inferred": (bool,),
}
_STATUSES = get_args(Status)


class BadEvent(CrumbsError):
    """No recorder makes such an event. The message quotes nothing of it."""


class SentEvent(NamedTuple):
    bundle: str
    event: RedactedEvent
    from_span: str | None = None

    @property
    def key(self) -> EventKey:
        return EventKey(self.event.id, "phase" in self.event.fields, self.from_span)


def encode(events: Iterable[SentEvent]) -> list[bytes]:
    """Return a line for each event."""
    lines = []
    for bundle, (event_id, seconds, fields, attachment), from_span in events:
        line = {"cid": bundle, "id": event_id, "ts": seconds, "fields": fields}
        if from_span:
            line["from_span"] = from_span
        try:
            encoded = orjson.dumps(line)
        except TypeError:  # a value that JSON cannot hold, such as a lone surrogate or a huge integer
            encoded = orjson.dumps(snapshot(line, LOGGED))
        if attachment:
            encoded = b'%b,"attachment":%b}' % (encoded[:-1], orjson.dumps(attachment.decode()))
        lines.append(encoded + b"\n")
    return lines


def decode(line: bytes) -> SentEvent:
    """Read a line without checking its fields. Raises `BadEvent`."""
    match _parsed(line, "A line"):
        case {"cid": str(bundle), "id": str(event_id), "fields": dict(fields), **rest}:
            seconds, from_span, attachment = rest.get("ts"), rest.get("from_span"), rest.get("attachment")
            if isinstance(seconds, int | float | None) and isinstance(from_span, str | None):
                content = attachment.encode() if isinstance(attachment, str) else None
                return SentEvent(bundle, RedactedEvent(event_id, seconds, fields, content), from_span or None)
    raise BadEvent("A line must be an object with `cid`, `id`, `ts` and `fields`.")


def check(sent: SentEvent) -> None:
    """Raise `BadEvent` unless a store can take the event and every reader can read it."""
    if not is_bundle_id(sent.bundle):
        raise BadEvent("A `cid` is no valid bundle id.")
    if len(sent.event.id) > _MAX_ID or "\0" in sent.event.id or "\n" in sent.event.id:
        raise BadEvent(f"An `id` must be one line of up to {_MAX_ID:,} characters.")
    if not _ADDED_BY_THE_WRITER.isdisjoint(sent.event.fields):
        raise BadEvent(f"`fields` must have none of {', '.join(sorted(_ADDED_BY_THE_WRITER))}.")
    check_fields(sent.event.fields)
    check_attachment(sent.event.fields, sent.event.attachment)


def check_fields(fields: dict[str, Any]) -> None:
    """Raise `BadEvent` unless the fields that this release knows have their types. A stored record will do too."""
    for name, wanted in _REQUIRED.items():
        if type(fields.get(name)) is not wanted:
            raise BadEvent(f"An event's `{name}` is missing or has the wrong type.")
    for name, value in fields.items():
        if name in _OPTIONAL and value is not None and type(value) not in _OPTIONAL[name]:
            raise BadEvent(f"An event's `{name}` has the wrong type.")
    if fields.get("phase", "start") != "start" or fields.get("status") not in (None, *_STATUSES):
        raise BadEvent("An event has an unknown `phase` or `status`.")
    for link in fields.get("links") or ():
        if not (isinstance(link, dict) and isinstance(link.get("cid"), str) and isinstance(link.get("id"), str)):
            raise BadEvent("A link must have a `cid` and an `id`.")
    _check_depth(fields)


def check_attachment(fields: dict[str, Any], content: bytes | None) -> None:
    """Raise `BadEvent` unless the content is JSON and is what the fields name, or there is neither."""
    if content is None and isinstance(fields.get("attachment"), str | None):
        return
    ref = attachment_ref(fields)
    if not ref or not content or (ref.size, ref.sha256) != (len(content), digest_of(content)):
        raise BadEvent("An attachment does not have the size and the digest that its event names.")
    if ref.size > MAX_ATTACHMENT_BYTES:
        raise BadEvent(f"An attachment is larger than {MAX_ATTACHMENT_BYTES >> 20} MB.")
    _check_depth(_parsed(content, "An attachment"))


def gap(bundle: str, after: RedactedEvent, reason: str, lost: int) -> SentEvent:
    """Return the `gap` for lost events, of which `after` was the first. Made again, it has the same id."""
    fields: dict[str, Any] = {"kind": "gap", "name": "events lost", "data": {"reason": reason, "lost": lost}}
    fields |= {name: label for name in LABELS if isinstance(label := after.fields.get(name), str)}
    return SentEvent(bundle, RedactedEvent(digest_id(f"gap {after.id} {'phase' in after.fields}"), after.ts, fields))


def _parsed(raw: bytes, what: str) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise BadEvent(f"{what} is not JSON.") from error


def _check_depth(value: object) -> None:
    """Walking the value would take many times as long as letting orjson run into its own limit."""
    for _ in range(_DEPTH_OF_ORJSON - _MAX_DEPTH):
        value = [value]
    try:
        orjson.dumps(value)
    except TypeError as error:
        raise BadEvent(f"A value is nested more than {_MAX_DEPTH} levels deep.") from error
