"""An attachment is a large JSON value that is stored beside its bundle. An event names it by its digest."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

MAX_ATTACHMENT_BYTES = 16 * 2**20

is_sha256 = re.compile(r"[0-9a-f]{64}").fullmatch


class AttachmentRef(NamedTuple):
    """The `attachment` field of a stored event. It is part of the sealed line, so the hash chain covers the content."""

    sha256: str
    size: int
    media_type: str


class AttachmentKey(NamedTuple):
    """Finds an attachment in a store. Bundles never share one, so that it can be removed with its bundle."""

    bundle: str
    sha256: str


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def attachment_ref(record: Mapping[str, object] | None) -> AttachmentRef | None:
    """The attachment that a stored event names, if any. The digest is checked, because it becomes a file's name."""
    match record and record.get("attachment"):
        case {"sha256": str(digest), "size": int(size), "media_type": str(media_type)} if is_sha256(digest):
            return AttachmentRef(digest, size, media_type)
    return None


def attachment_key(bundle_id: str, record: Mapping[str, object] | None) -> AttachmentKey | None:
    ref = attachment_ref(record)
    return AttachmentKey(bundle_id, ref.sha256) if ref else None
