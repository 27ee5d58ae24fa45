"""HTTP bodies as events hold them: parsed where they are whole JSON or a form, else text or a marker."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import orjson

from crumbs_core.parsing.compression import decompress
from crumbs_recorder._shared.http import MAX_BODY, MAX_JSON
from crumbs_recorder._shared.snapshot import Limits, cut_text, snapshot

MAX_VALUES = 20_000_000
_LONG_JSON = Limits(depth=16, items=20, text=1_000, total=MAX_BODY)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def too_many_values(raw: bytes) -> bool:
    """Whether JSON would take gigabytes to parse: a value of three bytes may need a hundred. It errs towards yes."""
    return len(raw) > MAX_VALUES and sum(map(raw.count, (b",", b"{", b"["))) > MAX_VALUES


def decode_body(raw: bytes, headers: dict[str, str], size: int | None = None) -> Any:
    """The value for a body that starts with `raw` and has `size` bytes in all. Header names are in lower case."""
    if size == len(raw) <= MAX_BODY and raw[:1] in (b"{", b"["):
        try:  # most bodies are small JSON
            return orjson.loads(raw)
        except orjson.JSONDecodeError:
            pass
    size = max(size or 0, len(raw))
    whole, extent = size == len(raw), f"{size} bytes"
    codings = headers.get("content-encoding") or ("gzip" if raw.startswith(b"\x1f\x8b") else "")
    # Some clients hand over the content, with the header still in place.
    if codings and not _is_text(raw) and (content := decompress(raw, codings, MAX_JSON + 1)):
        raw, whole = content, whole and len(content) <= MAX_JSON
        extent = f"{len(raw)} bytes" if whole else f"{size} compressed bytes"
    if whole and len(raw) > MAX_BODY and raw.startswith((b"{", b"[")):
        with suppress(orjson.JSONDecodeError):
            return snapshot(orjson.loads(raw), _LONG_JSON)
    whole = whole and len(raw) <= MAX_BODY
    content_type = headers.get("content-type", "")
    if content_type.lower().startswith("multipart/form-data") and (parts := _parts(raw[:MAX_BODY], content_type)):
        return _form(parts, None if whole else extent)
    text = raw[:MAX_BODY].decode("utf-8-sig", "replace")
    if "\0" in text or text.count("\ufffd") > 1 + len(text) // 10:
        return f"<{size} bytes of binary data>"
    if text.lstrip().startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            if whole:
                return orjson.loads(text)
    elif content_type.lower().startswith("application/x-www-form-urlencoded") and "=" in text:
        return _form(parse_qsl(text, keep_blank_values=True), None if whole else extent)
    return text if whole else cut_text(text, extent)


def _is_text(raw: bytes) -> bool:
    """The last bytes are left out, as a cut may have split a character."""
    return not _CONTROL.search(raw[:1024]) and "\ufffd" not in raw[:1024].decode("utf-8", "replace")[:-1]


def _parts(raw: bytes, content_type: str) -> list[tuple[str, str]]:
    """The names and values of a multipart form. A file is given by its name alone."""
    from email.message import EmailMessage  # these are slow to import, and most bodies are no forms
    from email.parser import BytesParser
    from email.policy import HTTP

    head = f"content-type: {content_type}\r\n\r\n".encode("utf-8", "replace")
    pairs = []
    with suppress(ValueError, LookupError, RecursionError):  # the parser's answers to malformed headers and nesting
        for part in BytesParser(EmailMessage, policy=HTTP).parsebytes(head + raw).iter_parts():
            name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
            if isinstance(name, str) and isinstance(content, bytes):
                file = part.get_filename()
                pairs.append((name, content.decode("utf-8", "replace") if file is None else f"<file {file}>"))
    return pairs


def _form(pairs: list[tuple[str, str]], cut_from: str | None) -> dict[str, Any]:
    """Each name with its value, or with a list of several. `cut_from` is the size of a body that was cut."""
    if cut_from:
        name, value = pairs.pop()
        pairs.append((name, cut_text(value, cut_from)))
    form: dict[str, list[str]] = {}
    for name, value in pairs:
        form.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in form.items()}
