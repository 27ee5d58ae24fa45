"""Sentry's envelope: a line of JSON, then items, each a line of JSON and a payload."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.parsing.bodies import too_many_values

_MAX_HEADER = 2**16
_MAX_ITEMS = 2000


class NotSentry(CrumbsError):
    """A request or a file as a whole cannot be read."""


class Item(NamedTuple):
    type: str
    payload: bytes


def envelope_header(content: bytes) -> dict[str, Any]:
    """Raises `NotSentry`."""
    header = json_object(content[:_MAX_HEADER].partition(b"\n")[0])
    if header is None:
        raise NotSentry("This is not a Sentry envelope: its first line must be a JSON object.")
    return header


def envelope_items(content: bytes) -> Iterator[Item]:
    """The items up to the first that is damaged, after which nothing tells where the next begins."""
    at = _line_end(content, 0) + 1
    for _ in range(_MAX_ITEMS):
        end = _line_end(content, at)
        line, at = content[at:end], end + 1
        if line.strip():
            header = json_object(line) if len(line) <= _MAX_HEADER else None
            if header is None:
                return
            end = _payload_end(content, at, header.get("length"))
            yield Item(str(header.get("type")), content[at:end])
            at = end + 1
        if at >= len(content):
            return


def json_object(raw: bytes) -> dict[str, Any] | None:
    """SDKs also write what orjson refuses: NaN, and the half that is left where JavaScript cuts an emoji."""
    if too_many_values(raw):
        return None
    try:
        parsed = orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            loose = json.loads(raw.decode("utf-8-sig", "replace"), parse_constant=str)
            parsed = orjson.loads(json.dumps(loose, ensure_ascii=False).encode("utf-8", "replace"))
        except (ValueError, RecursionError):
            return None
    return parsed if isinstance(parsed, dict) else None


def _payload_end(content: bytes, start: int, length: object) -> int:
    """A length that does not lead to a line's end is wrong, as after the payload was edited."""
    if type(length) is int and 0 <= length <= len(content) - start:
        end = start + length
        if content[end : end + 1] in (b"", b"\n", b"\r"):
            return end
    return _line_end(content, start)


def _line_end(content: bytes, start: int) -> int:
    end = content.find(b"\n", start)
    return len(content) if end < 0 else end
