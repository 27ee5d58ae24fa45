"""Turns a recorded body, which was parsed and masked, back into one that can be sent."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from crumbs_core.errors import CrumbsError
from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import Http
from crumbs_mcp._admin.rerun.gaps import BODY, LEFT_OUT, Gap, Supply, has_marker
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.values import cut_size, walk
from crumbs_recorder._shared.http import MAX_BODY

_MULTIPART, _FORM = "multipart/form-data", "application/x-www-form-urlencoded"
_JSON_STYLES: list[dict[str, Any]] = [
    {**spacing, "ensure_ascii": escaped}
    for spacing in ({"separators": (",", ":")}, {}, {"indent": 2}, {"indent": 4})
    for escaped in (False, True)
]


@dataclass(frozen=True)
class Body:
    """Text, the fields of a multipart form, or a file that holds the whole body."""

    text: str = ""
    parts: list[tuple[str, str | Path]] = field(default_factory=list)
    file: Path | None = None

    def encoded(self, content_type: str) -> tuple[bytes, str]:
        """Return the bytes to send, and their content type."""
        if self.parts:
            boundary = os.urandom(16).hex()
            return b"".join(_multipart(self.parts, boundary)), f"{_MULTIPART}; boundary={boundary}"
        content = _read(self.file) if self.file else self.text.encode("utf-8", "replace")
        if content_type.startswith(_MULTIPART) and content.startswith(b"--"):
            content_type = f"{_MULTIPART}; boundary={content[2:200].splitlines()[0].decode('latin-1')}"
        return content, content_type


def body_of(request: Http, supply: Supply, given: Mapping[str, Any]) -> Body | None:
    """Return the body to send. `given` may add the fields that were cut from a multipart form."""
    recorded, reason = request.request_body, _why_missing(request)
    if reason or (BODY in given and recorded is not None):
        file = supply(Gap(BODY, reason or "it is replaced", is_file=True))
        return None if file is LEFT_OUT else Body(file=Path(file))
    if recorded is None:
        return None
    if isinstance(recorded, str):
        return Body(recorded)
    if _content_type(request).startswith(_MULTIPART) and isinstance(recorded, dict):
        added = {key.removeprefix("body."): value for key, value in given.items() if key.startswith("body.")}
        added = {key: value for key, value in added.items() if key.partition(".")[0] not in recorded}
        parts = _pairs(_filled(recorded, BODY, supply, files=True) | added)
        return Body(parts=[(key, _part(value, is_added=key in added)) for key, value in parts if value is not LEFT_OUT])
    filled = _filled(recorded, BODY, supply)
    if _content_type(request).startswith(_FORM) and _is_form(request):
        return Body(urlencode(_pairs(filled)))
    # A signature covers the very bytes, so the spacing is chosen that gives the recorded size.
    style = next((one for one in _JSON_STYLES if _has_size(json.dumps(recorded, **one), request)), _JSON_STYLES[0])
    return Body(json.dumps(filled, **style))


def has_lost_fields(request: Http) -> bool:
    """Whether the request is a multipart form whose end was not recorded."""
    return _content_type(request).startswith(_MULTIPART) and (request.request_size or 0) > MAX_BODY


def _why_missing(request: Http) -> str:
    recorded, size = request.request_body, request.request_size or 0
    promised = text_of(request.request_headers.get("content-length"))[:15]
    if promised.isdecimal() and size and size < int(promised):
        return "the application read only a part of it"
    if recorded is None:
        has_one = size or promised.strip("0") or "transfer-encoding" in request.request_headers
        unknown = not request.request_headers and request.method.upper() in ("POST", "PUT", "PATCH")
        return "it was not recorded" if has_one or unknown else ""
    if isinstance(recorded, str):
        return "it is cut" if cut_size(recorded) else "it is masked or binary" if has_marker(recorded) else ""
    is_multipart = _content_type(request).startswith(_MULTIPART)
    parts = [part for _, part in walk(recorded, exact=True)]
    if not is_multipart and (size > MAX_BODY or any(map(cut_size, parts))):
        return "it is cut"
    keys = [key for part in parts if isinstance(part, dict) for key in part]
    # curl reads a field's name up to the first `=`, and what follows may name a file.
    if any(has_marker(key) or (is_multipart and not (key.isprintable() and set(key).isdisjoint('="'))) for key in keys):
        return "the name of one of its fields is masked or cannot be sent"
    return ""


def _filled(value: Any, place: str, supply: Supply, *, files: bool = False) -> Any:
    if isinstance(value, dict):
        items = {key: _filled(item, f"{place}.{key}", supply, files=files) for key, item in value.items()}
        return {key: item for key, item in items.items() if item is not LEFT_OUT}
    if isinstance(value, list):
        filled = [_filled(item, f"{place}.{index}", supply, files=files) for index, item in enumerate(value)]
        return [item for item in filled if item is not LEFT_OUT]
    if files and isinstance(value, str) and value.startswith("<file "):
        # A browser sends an empty file input as a file without a name.
        path = LEFT_OUT if value == "<file >" else supply(Gap(place, value, is_file=True))
        return path if path is LEFT_OUT else Path(str(path).removeprefix("@"))
    return supply(Gap(place, value)) if isinstance(value, str) and has_marker(value) else value


def _part(value: Any, *, is_added: bool) -> Any:
    if isinstance(value, Path) or value is LEFT_OUT:
        return value
    return Path(value[1:]) if is_added and str(value).startswith("@") else str(value)


def _pairs(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, one) for key, value in fields.items() for one in (value if isinstance(value, list) else [value])]


def _is_form(request: Http) -> bool:
    """`curl -d` calls whatever it sends a form, even JSON."""
    recorded = request.request_body
    if not isinstance(recorded, dict) or not all(isinstance(value, str) for _, value in _pairs(recorded)):
        return False
    is_masked = any(has_marker(value) for _, value in _pairs(recorded))
    if is_masked or _has_size(urlencode(_pairs(recorded)), request):
        return True
    return not any(_has_size(json.dumps(recorded, **style), request) for style in _JSON_STYLES)


def _has_size(text: str, request: Http) -> bool:
    return len(text.encode("utf-8", "replace")) == request.request_size


def _content_type(request: Http) -> str:
    return text_of(request.request_headers.get("content-type")).lower()


def _multipart(parts: list[tuple[str, str | Path]], boundary: str) -> Iterator[bytes]:
    import mimetypes

    for key, value in parts:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{key}"'
        if isinstance(value, Path):
            media_type = mimetypes.guess_type(value.name)[0] or "application/octet-stream"
            head += f'; filename="{value.name.replace(chr(34), "%22")}"\r\nContent-Type: {media_type}'
        content = _read(value) if isinstance(value, Path) else value.encode("utf-8", "replace")
        yield f"{head}\r\n\r\n".encode("utf-8", "replace") + content + b"\r\n"
    yield f"--{boundary}--\r\n".encode()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CrumbsError(f"Cannot read {name(str(path), 200)}: {error.strerror}. Check the file's path.") from error
