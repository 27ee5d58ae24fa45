"""Redacts a stored bundle again, as it leaves a store or enters one, and chains its lines anew where they change."""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, cast

import orjson

from crumbs_core.model.attachments import AttachmentKey, attachment_key, attachment_ref
from crumbs_core.model.draft import Draft, DraftAttachment
from crumbs_core.model.excerpts import expected_seq
from crumbs_core.model.lines import Line, claimed_hash, follows, reseal_record
from crumbs_core.model.origin import Origin
from crumbs_ingest.pipeline.attachments import detach
from crumbs_ingest.pipeline.masking import Masker

_EVENTS_AT_ONCE = 20_000
_NEVER_REDACTED = {"v", "cid", "seq", "id", "ts", "ts_inferred", "hash"}
_ATTACHMENT_LOST = "<dropped: the attachment was missing or damaged>"

Record = dict[str, Any]
ReadAttachments = Callable[[Collection[AttachmentKey]], Mapping[AttachmentKey, bytes]]
"""Returns those of some attachments that are there and match their digest."""


@dataclass
class Resealed:
    """A whole chain of lines with its attachments, and how it differs from the original."""

    lines: list[bytes] = field(default_factory=list)
    attachments: dict[AttachmentKey, bytes] = field(default_factory=dict)
    head: str = ""
    original_head: str = ""
    masked_events: int = 0
    """How many events the redaction rules changed."""
    broken_at: int | None = None
    """The first line that did not fit the original chain."""
    lost_events: int = 0
    lost_attachments: int = 0
    lost_screenshots: bool = False

    def add(self, record: Record) -> None:
        line, self.head = reseal_record(record, self.head)
        self.lines.append(line)


def reseal(
    cid: str, stored: Iterable[Line], read_attachments: ReadAttachments, masker: Masker, lost_events: int = 0
) -> Resealed:
    """Lines keep their bytes up to the first that changes. A last `gap` reports a broken chain or lost events."""
    result = Resealed(lost_events=lost_events)
    seq, time = 0, "1970-01-01T00:00:00Z"
    for line, record in _redacted(cid, stored, read_attachments, masker, result):
        seq = expected_seq(record, seq)
        in_place = record is not None and (record.get("cid"), record.get("seq")) == (cid, seq)
        if not (in_place and follows(line, result.original_head)):
            result.broken_at = result.broken_at or seq
        if record is None:
            result.add(_gap(cid, seq, f"damaged-{seq}", time, "a line could not be read"))
        elif record != line.record or result.broken_at or result.head != result.original_head:
            result.add(record | {"cid": cid, "seq": seq})
        else:
            result.lines.append(line.raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n")
            result.head = claimed_hash(line)
        result.original_head = claimed_hash(line)
        time = record["ts"] if record else time
    if result.broken_at or (lost_events and result.lines):
        damage = f"edited or damaged at line {result.broken_at}" if result.broken_at else "shortened"
        gap = _gap(cid, seq + 1, f"broken-{result.head[:16]}", time, f"the bundle was {damage} before it was exported")
        if lost_events:
            gap["data"]["lost"] = lost_events
        result.add(gap)
    return result


def redact_again(
    cid: str, events: list[Record], attachments: Mapping[AttachmentKey, bytes], masker: Masker
) -> tuple[list[Record], dict[AttachmentKey, bytes]]:
    """Stored events and their attachments as the rules would store them now. The events must pass `is_event`."""
    drafts = [_as_draft(cid, event, attachments) for event in events]
    redacted_events, redacted_attachments = [], {}
    for event, fields in zip(events, masker.mask(cid, drafts), strict=True):
        if content := detach(fields):
            redacted_attachments[AttachmentKey(cid, fields["attachment"]["sha256"])] = content
        elif "attachment" not in fields and attachment_ref(event):
            fields["attachment"] = _ATTACHMENT_LOST
        for key in event.keys() - fields.keys() - _NEVER_REDACTED:  # such as the fields of a later release
            fields[key] = masker.redactor.redact([event[key]])[0]
        redacted_events.append(event | fields | {"id": masker.event_id(event["id"])})
    return redacted_events, redacted_attachments


def is_event(record: Record) -> bool:
    """Whether a record's envelope has the types that redaction relies on."""
    links = record.get("links") or []
    return (
        all(isinstance(record.get(key), str) for key in ("id", "ts", "kind", "name"))
        and all(isinstance(record.get(key), str | None) for key in ("parent", "session", "service", *Origin._fields))
        and isinstance(record.get("duration_ms"), int | float | None)
        and isinstance(links, list)
        and all(isinstance(link, dict) and all(isinstance(link.get(k), str) for k in ("cid", "id")) for link in links)
    )


def _redacted(
    cid: str, stored: Iterable[Line], read_attachments: ReadAttachments, masker: Masker, result: Resealed
) -> Iterator[tuple[Line, Record | None]]:
    """Yield each whole line with its redacted event, or with None if it is damaged. Note the changes in `result`."""
    whole_lines = (line for line in stored if not line.torn)
    while batch := list(islice(whole_lines, _EVENTS_AT_ONCE)):
        events = {place: line.record for place, line in enumerate(batch) if line.record and is_event(line.record)}
        keys = {key for event in events.values() if (key := attachment_key(cid, event))}
        redacted, attachments = redact_again(cid, list(events.values()), read_attachments(keys), masker)
        result.attachments |= attachments
        for before, after in zip(events.values(), redacted, strict=True):
            if before == after:
                continue
            if attachment_ref(before) and after["attachment"] == _ATTACHMENT_LOST:
                result.lost_attachments += 1
            else:
                result.masked_events += 1
        by_place = dict(zip(events, redacted, strict=True))
        yield from ((line, by_place.get(place)) for place, line in enumerate(batch))


def _as_draft(cid: str, event: Record, attachments: Mapping[AttachmentKey, bytes]) -> Draft:
    """A stored event has the fields of a draft, except that it holds only a reference to its attachment."""
    if "attachment" not in event:
        return cast(Draft, event)
    return cast(Draft, event | {"attachment": _decoded_attachment(cid, event, attachments)})


def _decoded_attachment(cid: str, event: Record, attachments: Mapping[AttachmentKey, bytes]) -> DraftAttachment | None:
    if ref := attachment_ref(event):
        with suppress(KeyError, orjson.JSONDecodeError):
            return {"media_type": ref.media_type, "content": orjson.loads(attachments[AttachmentKey(cid, ref.sha256)])}
    return None


def _gap(cid: str, seq: int, event_id: str, time: str, reason: str) -> Record:
    envelope = {"cid": cid, "seq": seq, "id": event_id, "ts": time, "ts_inferred": True}
    return envelope | {"kind": "gap", "name": "damaged bundle", "data": {"reason": reason}}
