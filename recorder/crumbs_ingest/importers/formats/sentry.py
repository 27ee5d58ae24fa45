"""Sentry's events as JSON: one, a list of them, or one on each line."""

import re
from collections.abc import Iterator

from crumbs_core.model.draft import Draft
from crumbs_ingest.importers.errors import Refused
from crumbs_ingest.importers.file import File
from crumbs_ingest.sentry.events import event_drafts, is_event

ORDER = 25

_EVENT_ID = re.compile(rb'"(?:event_id|eventID)"\s*:')
_FRAMES = re.compile(rb'"stacktrace"\s*:\s*\{\s*"frames"')
_ENVELOPE = re.compile(rb'\s*\{[^\n]*\}\r?\n\{[^\n]{0,200}"type": ?"(?:event|transaction)"[^\n]{0,200}\}\r?\n\{')


def recognise(file: File) -> bool:
    has_frames = _FRAMES.search(file.head) is not None
    if not (file.opens_as_json and (has_frames or _EVENT_ID.search(file.head))):
        return False
    first = file.first_record or file.document
    if first is None:
        return has_frames or b'"platform"' in file.head
    if isinstance(first, dict) and "sent_at" in first and _ENVELOPE.match(file.head):
        raise Refused("it is a Sentry envelope; import the event in it, which is its third line")
    return is_event(first[0] if isinstance(first, list) and first else first)


def read(file: File) -> Iterator[Draft]:
    found = False
    for event in file.objects():
        if not is_event(event):
            file.skip("not a Sentry event")
        elif event.get("type") == "transaction":
            file.skip("Sentry's transactions are not imported")
        else:
            found = True
            yield from event_drafts(event)
    if not found:
        raise Refused("it is from Sentry, but holds no error or message")
