"""HTTP bodies as events hold them: parsed where they are whole JSON or a form, else text or a marker."""

import re
from contextlib import suppress
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any
from urllib.parse import parse_qsl

import orjson

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.compression import decompress
from crumbs_recorder._shared.hidden_fields import MASK
from crumbs_recorder._shared.http import MAX_BODY, MAX_JSON
from crumbs_recorder._shared.snapshot import Limits, cut_text, snapshot

MAX_VALUES = 20_000_000
_LONG_JSON = Limits(depth=16, items=20, text=1_000, total=MAX_BODY)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def too_many_values(raw: bytes) -> bool:
    """Whether JSON would take gigabytes to parse: a value of three bytes may need a hundred. It errs towards yes."""
    return len(raw) > MAX_VALUES and sum(map(raw.count, (b",", b"{", b"["))) > MAX_VALUES


def decode_bodies(draft: Draft) -> Draft:
    """Decode the bytes that the recorder copied, and mask the parameters that the application marked as sensitive."""
    data = draft["data"]
    for side in ("request", "response"):
        if isinstance(body := data.get(f"{side}_body"), bytes):
            data[f"{side}_body"] = decode_body(body, data.get(f"{side}_headers") or {}, data.get(f"{side}_size"))
    names = data.pop("sensitive_parameters", None) if draft["kind"] == "http.server" else None
    if names is not None and "request_body" in data:
        if isinstance(data["request_body"], str):  # it could not be parsed, so the marked values may be anywhere in it
            data["request_body"] = MASK
        else:
            data["request_body"] = _mask_parameters(data["request_body"], names, draft.setdefault("secrets", []))
    if names and data.get("status_code") == 422 and "response_body" in data:  # a validation error quotes its input
        data["response_body"] = _mask_parameters(data["response_body"], names, draft.setdefault("secrets", []))
    if draft.get("phase") and draft["kind"] == "http.server" and "request_body" in data:
        draft["unstored"] = data.pop("request_body")  # what the application marks in it is known only at the end
    return draft


def _mask_parameters(value: Any, names: list[str], secrets: list[Any]) -> Any:
    """A copy with a mask under each of the names, or under every key if there are none. Adds to `secrets`."""
    if isinstance(value, list):
        return [_mask_parameters(item, names, secrets) for item in value] if names else MASK
    if not isinstance(value, dict):
        return value
    masked = {}
    for key, item in value.items():
        if (key in names or not names) and item not in (None, ""):
            secrets.append(item)
            masked[key] = MASK
        else:
            masked[key] = _mask_parameters(item, names, secrets)
    return masked


def decode_body(raw: bytes, headers: dict[str, str], size: int | None = None) -> Any:
    """The value for a body that starts with `raw` and has `size` bytes in all. Header names are in lower case."""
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
