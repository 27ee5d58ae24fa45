"""A trace's screenshots, as one attachment. They are the only thing that is stored without redaction."""

import base64
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_core.model.page_recordings import SCREENSHOTS_MEDIA_TYPE
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.importers.formats.playwright.archive import TraceArchive

_MAX_BYTES = 8 * 2**20
_MAX_SCREENSHOTS = 2000
_JPEG = b"\xff\xd8\xff"


class Screenshot(NamedTuple):
    time: float
    """The time of day, in milliseconds."""
    member: str


def screenshot_of(record: dict[str, Any], trace: str, offset: float) -> Screenshot:
    """Since version 9, a record names the picture's file instead of its digest."""
    member = text(record.get("file")) or f"resources/{record.get('sha1')}"
    time = number(record.get("frameSwapWallTime")) or (number(record.get("timestamp")) or 0) + offset
    return Screenshot(time, trace[: trace.rfind("/") + 1] + member)


def screenshots_draft(
    archive: TraceArchive, taken: Sequence[Screenshot], root: Draft, step_ends: Sequence[float]
) -> Draft | None:
    """If there are too many, those that end a step are kept first, and of the others the latest."""
    began, ordered = (root["ts"] or 0) * 1000, sorted(taken)
    times = [screenshot.time for screenshot in ordered]
    at_ends = {bisect_right(times, end) - 1 for end in step_ends}
    pictures: dict[int, bytes] = {}
    room = _MAX_BYTES
    for place in sorted(range(len(ordered)), key=lambda at: (at in at_ends, at), reverse=True)[:_MAX_SCREENSHOTS]:
        if (picture := archive.member(ordered[place].member, room)).startswith(_JPEG):
            pictures[place] = picture
            room -= len(picture)
    if not pictures:
        return None
    content = [
        {"at_ms": max(0, round(times[place] - began)), "jpeg": base64.b64encode(pictures[place]).decode()}
        for place in sorted(pictures)
    ]
    return {
        "cid": root["cid"],
        "id": "shots0",
        "kind": "ui.recording",
        "name": "screenshots",
        "data": {"from_ms": 0, "until_ms": round(max(times[-1] - began, root["duration_ms"] or 0))},
        "parent": root["id"],
        "ts": root["ts"],
        "attachment": {"media_type": SCREENSHOTS_MEDIA_TYPE, "content": content},
    }
