"""Looks through percent-encoding, HTML entities and \\u escapes."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

from crumbs_redaction._text.rule import Hits, Rule, Span

_GATE = r"(?i:%(?:3[ad]|2[02b5]|40|5d)|&(?:quot|#0?3[49]|#x2[27]|#0?64|#x40);|\\u00(?:40|22|26|27|3d))"

_ESCAPE = re.compile(
    rb"%(?:25){0,2}[0-9A-Fa-f]{2}|\+|&(?:quot|amp|lt|gt|#\d{2,3}|#x[0-9a-fA-F]{2});|\\u00[2-7][0-9a-fA-F]"
)
_URL_PART = re.compile(rb"""[^\s"'<>]*+""")
_MARKUP_PART = re.compile(rb"""[^\n"<>]*+""")


def rule(search: Callable[[bytes], list[Span]]) -> Rule:
    """Return a rule that decodes the stretch around each escape, and yields what `search` finds there."""
    return Rule(_GATE, lambda data, hits, fields: _find(data, hits, search))


def _find(data: bytes, hits: Hits, search: Callable[[bytes], list[Span]]) -> Iterator[Span]:
    done = 0
    for hit, _ in hits:
        if hit < done:
            continue
        in_url = data[hit : hit + 1] == b"%"
        part = _URL_PART if in_url else _MARKUP_PART
        behind = part.match(data[max(done, hit - 300) : hit][::-1])
        ahead = part.match(data, hit)
        assert behind and ahead
        start, done = hit - behind.end(), ahead.end()
        plain, plain_marks, raw_marks = _decode(data[start:done], in_url)
        for span in search(plain):
            begin, end = (start + _raw_position(at, plain_marks, raw_marks) for at in (span.start, span.end))
            yield span._replace(start=begin, end=end, quote=b"")


def _decode(raw: bytes, in_url: bool) -> tuple[bytes, list[int], list[int]]:
    """Return the decoded bytes, and the positions after each escape in them and in `raw`."""
    plain = bytearray()
    plain_marks, raw_marks = [0], [0]
    for match in _ESCAPE.finditer(raw):
        plain += raw[raw_marks[-1] : match.start()]
        escape = match[0]
        if escape == b"+":
            plain += b" " if in_url else b"+"
        elif escape.startswith(b"%"):
            plain += bytes.fromhex(escape[-2:].decode())
        elif escape.startswith(b"&"):
            plain += html.unescape(escape.decode()).encode()
        else:
            plain.append(int(escape[2:], 16))
        plain_marks.append(len(plain))
        raw_marks.append(match.end())
    return bytes(plain + raw[raw_marks[-1] :]), plain_marks, raw_marks


def _raw_position(position: int, plain_marks: list[int], raw_marks: list[int]) -> int:
    index = bisect_right(plain_marks, position) - 1
    return raw_marks[index] + position - plain_marks[index]
