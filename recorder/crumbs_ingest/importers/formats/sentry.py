"""Sentry's events as JSON: one, a list of them, or one on each line. Also an envelope, as an SDK sends it."""

import re
from collections.abc import Iterator

from crumbs_core.model.draft import Draft
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File
from crumbs_ingest.sentry.envelope import json_object
from crumbs_ingest.sentry.events import exported_drafts, is_event
from crumbs_ingest.sentry.items import envelope_drafts
from crumbs_ingest.sentry.sender import Dsn
from crumbs_ingest.sentry.spans import transaction_drafts

ORDER = 25

_EVENT_ID = re.compile(rb'"(?:event_id|eventID)"\s*:')
_FRAMES = re.compile(rb'"stacktrace"\s*:\s*\{\s*"frames"')
_ITEM_TYPES = ("event", "transaction", "span", "log", "attachment", "session", "sessions", "client_report")
_ENVELOPE_FIELDS = {"event_id", "sent_at", "dsn", "sdk", "trace"}
_ITEM_FIELDS = {"type", "length", "content_type", "item_count", "filename", "attachment_type"}


def recognise(file: File) -> bool:
    if _is_envelope(file):
        return True
    has_frames = _FRAMES.search(file.head) is not None
    if not (file.opens_as_json and (has_frames or _EVENT_ID.search(file.head))):
        return False
    first = file.first_record or file.document
    if first is None:
        return has_frames or b'"platform"' in file.head
    return is_event(first[0] if isinstance(first, list) and first else first)


def read(file: File) -> Iterator[Draft]:
    found = False
    for draft in _envelope(file) if _is_envelope(file) else _events(file):
        found = True
        yield draft
    if not found:
        raise Refused("it is from Sentry, but holds no error, message, span or log that can be read")


def _is_envelope(file: File) -> bool:
    first, _, rest = file.head.partition(b"\n")
    header = json_object(first) if file.opens_as_json else None
    item = None if header is None else json_object(rest.lstrip().partition(b"\n")[0])
    if header is None or item is None:
        return False
    return header.keys() <= _ENVELOPE_FIELDS and item.keys() <= _ITEM_FIELDS and item.get("type") in _ITEM_TYPES


def _envelope(file: File) -> Iterator[Draft]:
    """An item's length counts bytes, and an attachment may be binary. A file in another encoding was converted."""
    file.is_text = file.first_bytes[:2] != file.head[:2] or b"\r\n" in file.head
    return envelope_drafts(file.read() if file.is_text else file.read_bytes(), Dsn())


def _events(file: File) -> Iterator[Draft]:
    for event in file.objects():
        if not is_event(event):
            file.skip("not a Sentry event")
        elif event.get("type") != "transaction":
            yield from exported_drafts(event)
        elif drafts := transaction_drafts(event, Dsn()):
            yield from drafts
        else:
            file.skip("a transaction without the ids of its trace")
