"""Reads fields that may be missing or of any type, and limits the size of what is stored."""

import re
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from typing import Any

from crumbs_core.model.event import text_of
from crumbs_core.parsing.loose_values import without_codes
from crumbs_recorder._shared.snapshot import cut_text

Record = dict[str, Any]

MAX_TEXT = 64_000
_MAX_ITEMS = 500
_MAX_DEPTH = 20
_MEDIA = ("image", "input_image", "image_url", "local_image", "localImage", "document", "audio", "input_audio")
_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,60});base64,[A-Za-z0-9+/=]{200,}")
_INTEGER = re.compile(r"-?[0-9]{1,15}")
_ARMOUR_END = re.compile(r"-----END [A-Z ]+-----")


def integer_of(value: Any) -> int | None:
    if type(value) is int:
        return value if abs(value) < 2**53 else None
    is_whole = value.is_integer() if isinstance(value, float) else isinstance(value, str) and _INTEGER.fullmatch(value)
    return integer_of(int(value)) if is_whole else None


def first_text(record: Record, *keys: str) -> str | None:
    """Return the first of these fields that is a string."""
    for key in keys:
        if isinstance(value := record.get(key), str):
            return value
    return None


def parse_timestamp(value: Any) -> float | None:
    """Return an ISO 8601 time or epoch milliseconds as epoch seconds."""
    if not isinstance(value, str):
        return value / 1000 if integer_of(value) else None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def event_id(*parts: object) -> str:
    """Derive an id from the source, in a form that redaction need not scan."""
    return sha256("\0".join(map(str, parts)).encode("utf-8", "replace")).hexdigest()[:16]


def content_text(content: Any) -> str:
    """Return the text of a string or a list of content blocks. Pictures and other media leave a marker."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_block_text, blocks)))


def _block_text(block: Any) -> str:
    if not isinstance(block, dict):
        return text_of(block)
    if block.get("type") in _MEDIA or "inlineData" in block:
        return "<document dropped>" if block.get("type") == "document" else "<image dropped>"
    if block.get("type") == "encrypted_content":
        return "<encrypted content dropped>"
    return text_of(block.get("text")) or text_of(block.get("tool_name"))


def truncate_text(whole: str, limit: int = MAX_TEXT) -> str:
    """Remove colours and inline media. Of a long text, keep the start and the last lines, which often sum it up."""
    if "\x1b" in whole:
        whole = without_codes(whole)
    if ";base64," in whole:
        whole = _DATA_URL.sub(r"<\1 dropped>", whole)
    if len(whole) <= limit:
        return whole
    tail = whole[-(limit // 4) :].partition("\n")[2]
    if end := _ARMOUR_END.search(tail):  # redaction knows a private key by its first line, which may be cut away
        tail = tail[end.end() :]
    return f"{cut_text(whole[: limit - limit // 4], f'{len(whole)} characters')}\n{tail}"


def truncate(value: Any, limit: int = MAX_TEXT, depth: int = _MAX_DEPTH) -> Any:
    """Copy a JSON value, keeping the first `limit` characters of each string."""
    if isinstance(value, str):
        if ";base64," in value:
            value = _DATA_URL.sub(r"<\1 dropped>", value)
        return value if len(value) <= limit else cut_text(value[:limit], f"{len(value)} characters")
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return "<cut: nested too deeply>"
    if isinstance(value, list):
        items = [truncate(item, limit, depth - 1) for item in value[:_MAX_ITEMS]]
        return [*items, f"<cut: {len(value)} items in all>"] if len(value) > _MAX_ITEMS else items
    copy = {key: truncate(item, limit, depth - 1) for key, item in islice(value.items(), _MAX_ITEMS)}
    return copy | {"<cut>": f"{len(value)} keys in all"} if len(value) > _MAX_ITEMS else copy


def without_none(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value is not None}
