"""The two sorts of attachment that a `ui.recording` event can have. docs/page-replay.md describes them."""

from collections.abc import Mapping

from crumbs_core.model.attachments import attachment_ref

PAGE_MEDIA_TYPE = "application/vnd.crumbs.page+json"
SCREENSHOTS_MEDIA_TYPE = "application/vnd.crumbs.screenshots+json"
SCREENSHOTS_LEFT_OUT = "<dropped: screenshots were left out>"


def holds_screenshots(content: bytes) -> bool:
    """Whether an attachment's content is a list of screenshots."""
    return content.startswith(b'[{"at_ms":') and b',"jpeg":"' in content[:50]


def names_screenshots(record: Mapping[str, object] | None) -> bool:
    """Whether a stored event's attachment holds pixels, which no redaction has seen."""
    ref = attachment_ref(record)
    return ref is not None and ref.media_type == SCREENSHOTS_MEDIA_TYPE
