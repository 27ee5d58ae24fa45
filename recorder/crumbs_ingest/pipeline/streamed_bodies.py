"""Masks a value that a streamed reply splits between its events, as one that passes on a model's answer does.

The body is server-sent events or JSON Lines. The texts at one place in all its events are the pieces of one text.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

_STARTS = ("data:", "event:", "id:", "retry:", ":", '{"')
_DEEPEST = 8


class _Piece(NamedTuple):
    """The text `holder[key]`, which is on the body's line `line`."""

    line: int
    holder: Any
    key: Any


def is_stream(body: object) -> bool:
    """Tell whether a body may have several events."""
    return type(body) is str and body.startswith(_STARTS) and "\n" in body


def mask_across_events(body: str, redact: Callable[[str], Any]) -> str | None:
    """Return the body with masks for the values that only its joined pieces show, or None if it has no such value."""
    lines = body.split("\n")
    payloads = {at: found for at, line in enumerate(lines) if (found := _payload(line))}
    places: dict[tuple[Any, ...], list[_Piece]] = {}
    for at, (_, payload) in payloads.items():
        for path, holder, key in _texts(payload, ()):
            places.setdefault(path, []).append(_Piece(at, holder, key))
    changed = {line for pieces in places.values() for line in _mask_joined(pieces, redact)}
    for at in changed:
        prefix, [value] = payloads[at]
        is_plain = isinstance(value, str) and not lines[at].startswith('"', len(prefix))
        lines[at] = prefix + (value if is_plain else orjson.dumps(value).decode()) + "\r" * lines[at].endswith("\r")
    return "\n".join(lines) if changed else None


def _payload(line: str) -> tuple[str, list[Any]] | None:
    """Return what stands before a line's value, and that value in a list."""
    prefix = next((one for one in ("data: ", "data:") if line.startswith(one)), "")
    text = line[len(prefix) :].removesuffix("\r")
    if text.startswith(("{", "[", '"')):
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):  # it reads deeper nesting than it writes
            orjson.dumps(value := orjson.loads(text))
            return prefix, [value]
    return (prefix, [text]) if prefix and text != "[DONE]" else None


def _texts(holder: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any, Any]]:
    for key, item in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(item, str):
            yield (*path, key), holder, key
        elif isinstance(item, dict | list) and len(path) < _DEEPEST:
            yield from _texts(item, (*path, key))


def _mask_joined(pieces: list[_Piece], redact: Callable[[str], Any]) -> list[int]:
    """Put the masked text into the first of the pieces that it changes, empty the others, and return their lines."""
    texts = [holder[key] for _, holder, key in pieces]
    if len(set(texts)) < 2 or (masked := str(redact(joined := "".join(texts)))) == joined:
        return []
    apart = [str(redact(text)) for text in texts]
    if masked == "".join(apart) or all(map(str.__ne__, texts, apart)):  # the pieces are whole values
        return []
    first, start = _unchanged_pieces(texts, masked)
    last, end = _unchanged_pieces([text[::-1] for text in texts[:first:-1]], masked[start:][::-1])
    changed = pieces[first : len(pieces) - last]
    for place, (_, holder, key) in enumerate(changed):
        holder[key] = "" if place else masked[start : len(masked) - end]
    return [piece.line for piece in changed]


def _unchanged_pieces(texts: list[str], masked: str) -> tuple[int, int]:
    """Return with how many of the texts the masked one begins, and their length."""
    count = total = 0
    while count < len(texts) and masked.startswith(texts[count], total):
        count, total = count + 1, total + len(texts[count])
    return count, total
