"""Finds known values in text, as they are and in the forms that encoding gives them."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

from crumbs_redaction._base64 import COMPRESSED, decode_base64, fragments, inflate
from crumbs_redaction._masks import SECRET, encode
from crumbs_redaction._patterns import regex

_ALPHANUMERIC = regex(r"[A-Za-z0-9]+")
_BASE64 = regex(r"(?:[A-Za-z0-9+/_-]|%2[BF]){6,}+(?:=|%3D){0,2}")
_COMPRESSED = regex(rf"(?:{COMPRESSED})[A-Za-z0-9+/_-]{{9,}}+")
_BACKSLASHES = r"(?:\\|%(?:25){0,4}5[Cc]){1,16}"
_CONTROLS = {"\n": "n", "\r": "r", "\t": "t"}
_LONGEST_CLUE = 24
_FEW_CLUES = 256
_SHORT_TEXT = 20_000


def _escapes(character: str) -> str:
    """Return a pattern for every way to write one character."""
    if character.isascii() and character.isalnum():
        return character
    code, plain = ord(character), re.escape(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    entity = "apos" if character == "'" else codepoint2name.get(code, "(?!)")
    ways = [
        "".join(f"%(?:25){{0,4}}{byte:02x}" for byte in encode(character)),
        "".join(f"{_BACKSLASHES}u{unit}" for unit in units),
        "".join(f"{_BACKSLASHES}x{byte:02x}" for byte in encode(character)),
        f"{_BACKSLASHES}x{code:02x}",
        f"&(?:amp;){{0,4}}(?:#0*{code}|#x0*{code:x}|{entity});",
    ]
    ways += {" ": [r"\+", "%(?:25){0,4}2b"], "'": ["''"], '"': ['""']}.get(character, [])
    if character == "\\":
        return f"(?i:{'|'.join(ways[1:])}|{_BACKSLASHES}+)"
    if character in "\"'/$`!\n\r\t":
        ways.append(f"{_BACKSLASHES}(?:{_CONTROLS.get(character, plain)}|{ways[0]}|{ways[4]})")
    return f"(?:(?i:{'|'.join(ways)})|{plain})"


@lru_cache(maxsize=256)
def _escaped(value: str) -> re.Pattern[str]:
    return re.compile("".join(map(_escapes, value)))


def occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the places of `value` in `text`, whichever of its characters are escaped."""
    if re.search(r"""[%\\&+]|''|\"\"""", text) and not _ALPHANUMERIC.fullmatch(value) and len(value) <= 512:
        yield from (match.span() for match in _escaped(value).finditer(text))
        return
    start = text.find(value)
    while start >= 0:
        yield start, start + len(value)
        start = text.find(value, start + len(value))


def encoded_occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the places of `value` in hexadecimal, and the runs of base64 that hold it, compressed or not."""
    raw = encode(value)
    yield from occurrences(raw.hex(), text)
    pieces = fragments(raw)
    if not any(_longest_plain_part(piece) in text for piece in pieces) and not _is_compressed_in(value, text):
        return
    for run in _BASE64.finditer(text):
        digits = run[0].replace("%2B", "+").replace("%2F", "/").replace("-", "+").replace("_", "/")
        if any(piece in digits for piece in pieces) or _is_compressed_in(value, run[0]):
            yield run.span()


def _is_compressed_in(value: str, text: str) -> bool:
    return next(occurrences(value, inflated(text)), None) is not None


def inflated(text: str) -> str:
    """Return what the compressed base64 in `text` holds."""
    starts = (match for match in _COMPRESSED.finditer(text) if not text[match.start() - 1 : match.start()].isalnum())
    payloads = (inflate(decode_base64(match[0].encode())) for match in starts)
    return "\0".join(payload[0].decode("utf-8", "replace") for payload in payloads if payload)


def _longest_plain_part(text: str) -> str:
    return max(_ALPHANUMERIC.findall(text), key=len, default="")


@lru_cache(maxsize=8192)
def _clues(value: str, secret: bool) -> tuple[str, ...]:
    """Return strings of which a text must have one, if it holds `value` in any form."""
    clues = {value, quote(encode(value)), quote_plus(encode(value)), json.dumps(value)[1:-1]}
    if secret:  # in any mixture of escapes, at the price of more candidates
        part = _longest_plain_part(value)
        clues = {part} if len(part) >= 3 else {value, "%", "\\", "&", "+", "''", '""'}
    if secret and len(value) >= 6:
        clues |= {*map(_longest_plain_part, fragments(encode(value))), encode(value).hex()}
    return tuple(clue[-_LONGEST_CLUE:] for clue in clues)


def any_clue(masks: Mapping[str, str]) -> re.Pattern[str]:
    """Return a pattern that a text matches if it may hold one of these values. It is quick for many short texts."""
    clues = {clue for value, mask in masks.items() for clue in _clues(value, mask == SECRET)}
    return re.compile("|".join([COMPRESSED, *map(re.escape, sorted(clues))]))


class Candidates:
    """Tells which of many values a text may hold, in time that does not grow with their number."""

    def __init__(self, masks: Mapping[str, str], size: int) -> None:
        """`masks` has the mask of each value, and `size` is the length of all texts that will be asked about."""
        self._clues = [(clue, value) for value, mask in masks.items() for clue in _clues(value, mask == SECRET)]
        self._index: dict[str, list[tuple[str, str]]] = {}
        if len(self._clues) > _FEW_CLUES and size > _SHORT_TEXT:
            for clue, value in self._clues:
                width = 6 if len(clue) >= 6 else 3
                parts = [clue[at : at + width] for at in range(len(clue) - width + 1)]
                if parts:
                    rarest = min(parts, key=lambda part: len(self._index.get(part, ())))
                    self._index.setdefault(rarest, []).append((clue, value))
            self._clues = [entry for entry in self._clues if len(entry[0]) < 3]

    def within(self, text: str) -> set[str]:
        """Return the values that `text` may hold."""
        if _COMPRESSED.search(text):
            text += inflated(text)
        found = {value for clue, value in self._clues if clue in text}
        if self._index:
            for width in (3, 6):
                for at in [at for at in range(len(text)) if text[at : at + width] in self._index]:
                    entries = self._index[text[at : at + width]]
                    around = text[max(0, at - _LONGEST_CLUE) : at + _LONGEST_CLUE]
                    found.update(value for clue, value in entries if clue in around)
        return found
