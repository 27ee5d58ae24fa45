"""Running text as the detectors of names and addresses read it: decoded, and a bounded window at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.rule import Hits, MaskRange

# For gates, which match bytes: Latin, Greek and Cyrillic letters as UTF-8 or as JSON's escapes.
GATE_UPPER = r"(?:[A-Z]|\xc3[\x80-\x9e]|[\xc4-\xc8\xd2\xd3][\x80-\xbf]|\xce[\x86-\xa9]|\xd0[\x80-\xaf]|\\u0[0-4]\w\w)"
GATE_LETTER = r"(?:[A-Za-z]|[\xc3-\xd3][\x80-\xbf]|\xe1[\xb8-\xbb][\x80-\xbf]|\\u[01]\w\w\w)"

# For decoded text. `re` has no class of capitals, so this one also holds some rare small letters.
UPPER = r"[^\W\d_a-zß-ÿά-ώа-џ]"
LETTER = r"[^\W\d_]"

_BEHIND, _STEP, _AHEAD = 160, 200, 240
_ESCAPE = regex(r"(?:\x1b|\\{1,4}u001b)\[[\d;]{0,12}m|\\{1,4}(?:u[01][0-9a-fA-F]{3}|u2019|[nrt\x22'])")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'"}


class ProseWindow(NamedTuple):
    """A stretch of text around a gate's hit, with its escapes decoded."""

    text: str
    first: int  # what ends before this position, or starts after `last`, may be cut off and is not for this window
    last: int
    raw: str
    offset: int

    def span(self, start: int, end: int, kind: Kind) -> MaskRange:
        """Return the span of the original bytes that `text[start:end]` was decoded from."""
        return MaskRange(self._position(start), self._position(end), kind, self.text[start:end])

    def _position(self, index: int) -> int:
        for escape in _ESCAPE.finditer(self.raw):
            if escape.start() >= index:
                break
            index += len(escape[0]) - 1
        return self.offset + len(self.raw[:index].encode("utf-8", "surrogateescape"))


def windows(data: bytes, hits: Hits) -> Iterator[ProseWindow]:
    """Yield a window for each hit that the last window did not cover."""
    done = 0
    for hit, hit_end in hits:
        while done < hit_end:
            start = max(hit, done)
            offset, done = max(0, start - _BEHIND), start + _STEP
            raw = _decode(data[offset : done + _AHEAD])
            first, last = (len(_unescape(_decode(data[offset:stop]))) for stop in (start, done))
            yield ProseWindow(_unescape(raw), first, last, raw, offset)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _unescape(raw: str) -> str:
    return _ESCAPE.sub(_character, raw) if "\\" in raw or "\x1b" in raw else raw


def _character(escape: re.Match[str]) -> str:
    """Return the one character that stands for an escape. A colour becomes a tab."""
    if escape[0].endswith("m"):
        return "\t"
    code = escape[0].lstrip("\\")
    return _ESCAPED.get(code) or chr(int(code[1:], 16))
