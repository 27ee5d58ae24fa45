"""Pixels cannot be redacted, so an export has a browser test's screenshots only on request."""

from dataclasses import replace

from crumbs_core.model.attachments import attachment_key
from crumbs_core.model.lines import parse_lines
from crumbs_core.model.page_recordings import SCREENSHOTS_LEFT_OUT, SCREENSHOTS_MEDIA_TYPE, names_screenshots
from crumbs_core.storage.archive import Archive
from crumbs_ingest.pipeline.resealing import Resealed


def without_screenshots(cid: str, bundle: Resealed) -> Resealed:
    """The bundle is returned as it is if it has none."""
    records = [line.record or {} for line in parse_lines(bundle.lines)]
    if not any(map(names_screenshots, records)):
        return bundle
    rest = replace(bundle, lines=[], attachments={}, head="", lost_screenshots=True)
    for record in records:
        if names_screenshots(record):
            record["attachment"] = SCREENSHOTS_LEFT_OUT
        elif key := attachment_key(cid, record):
            rest.attachments[key] = bundle.attachments[key]
        rest.add(record)
    return rest


def has_screenshots(archive: Archive) -> bool:
    media_type = SCREENSHOTS_MEDIA_TYPE.encode()
    contents = (content for content in archive.contents.values() if media_type in content)
    return any(names_screenshots(line.record) for one in contents for line in parse_lines(one.splitlines(True)))
