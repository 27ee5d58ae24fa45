"""Checks an attachment before redaction, and encodes it afterwards. A marker takes the place of one that is refused."""

import re
from typing import Any

import orjson

from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentRef, digest_of
from crumbs_core.model.draft import DraftAttachment

_NOT_JSON = "<dropped: the attachment is not JSON>"
_TOO_LARGE = f"<dropped: the attachment is larger than {MAX_ATTACHMENT_BYTES >> 20} MB>"
_JSON_MEDIA_TYPE = re.compile(r"application/(?:[a-z0-9.-]{1,64}\+)?json")


def check_attachment(attachment: DraftAttachment) -> DraftAttachment | str:
    """Return the attachment, or the marker that refuses it. This takes far less time than redacting it."""
    encoded = _encode(attachment)
    return encoded if isinstance(encoded, str) else attachment


def detach(fields: dict[str, Any]) -> bytes | None:
    """Replace the attachment among an event's redacted fields with its reference. Return its content."""
    attachment = fields.get("attachment")
    if attachment is None or isinstance(attachment, str):
        return None
    encoded = _encode(attachment)  # masks can be longer than the values that they replace
    if isinstance(encoded, str):
        fields["attachment"] = encoded
        return None
    fields["attachment"] = AttachmentRef(digest_of(encoded), len(encoded), attachment["media_type"])._asdict()
    return encoded


def _encode(attachment: DraftAttachment) -> bytes | str:
    """The content as compact JSON, or a marker."""
    if not _JSON_MEDIA_TYPE.fullmatch(attachment["media_type"]):
        return _NOT_JSON
    try:
        encoded = orjson.dumps(attachment["content"])
    except orjson.JSONEncodeError:
        return _NOT_JSON
    return encoded if len(encoded) <= MAX_ATTACHMENT_BYTES else _TOO_LARGE
