"""HTTP bodies as events hold them: parsed where they are whole JSON or a form, else text or a marker."""

import zlib
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

import orjson

from crumbs_recorder._app.http import MAX_BODY
from crumbs_recorder._app.snapshot import Limits, cut_text, snapshot

MAX_VALUES = 20_000_000
_LONG_JSON = Limits(depth=16, items=20, text=1_000, total=MAX_BODY)


def too_many_values(raw: bytes) -> bool:
    """Whether JSON would take gigabytes to parse: a value of three bytes may need a hundred. It errs towards yes."""
    return len(raw) > MAX_VALUES and sum(map(raw.count, (b",", b"{", b"["))) > MAX_VALUES


def decode_body(raw: bytes, headers: dict[str, str], size: int | None = None) -> Any:
    """The value for a body that starts with `raw` and has `size` bytes in all. Header names are in lower case."""
    size = max(size or 0, len(raw))
    whole = size == len(raw) <= MAX_BODY
    content_type = headers.get("content-type", "").lower()
    if size == len(raw) > MAX_BODY and raw.startswith((b"{", b"[")):
        with suppress(orjson.JSONDecodeError):
            return snapshot(orjson.loads(raw), _LONG_JSON)
    if raw.startswith(b"\x1f\x8b"):
        inflater = zlib.decompressobj(wbits=31)
        try:
            raw = inflater.decompress(raw, MAX_BODY)
        except zlib.error:
            return f"<{size} bytes of broken gzip>"
        whole = inflater.eof
    text = raw[:MAX_BODY].decode("utf-8-sig", "replace")
    if "\0" in text or text.count("\ufffd") > 1 + len(text) // 10:
        return f"<{size} bytes of binary data>"
    if not whole:
        return cut_text(text, f"{size} bytes")
    if text.lstrip().startswith(("{", "[")):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            return text
    if content_type.startswith("application/x-www-form-urlencoded") and "=" in text:
        form = parse_qs(text, keep_blank_values=True)
        return {name: values[0] if len(values) == 1 else values for name, values in form.items()}
    return text
