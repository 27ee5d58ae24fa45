"""Looks through percent-encoding, HTML entities, backslashes, doubled quotes and full-width punctuation.

One level is decoded at a time, because a separator that is escaped twice belongs to the value around it.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from crumbs_redaction._masks import encode
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.rule import Hits, MaskRange
from crumbs_redaction._text.values import match_end

_PUNCTUATION = {
    "：": ": ",
    "＝": "=",
    "，": ", ",
    "、": ", ",
    "；": "; ",
    "。": ". ",
    "＆": "&",
    "（": " (",
    "）": ") ",
    **dict.fromkeys("“”„«»「」『』＂", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("\u3000\u00a0\u202f", " "),
    "【": "[",
    "】": "]",
    "،": ", ",
}
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def _character(code: bytes) -> bytes:
    """Decode the hexadecimal digits of one character in UTF-8, or of one byte in Latin-1."""
    raw = bytes.fromhex(re.sub(rb"%|\\+x", b"", code).decode())
    return raw if len(raw) > 1 else raw.decode("latin-1").encode()


def _from_url(escape: bytes) -> bytes:
    return b" " if escape == b"+" else _character(escape)


def _from_text(escape: bytes) -> bytes:
    if escape.startswith(b"&"):
        return encode(html.unescape(escape.decode()))
    if escape.lstrip(b"\\").startswith(b"u"):
        return encode(chr(int(escape[-4:], 16)))
    return _character(escape) if escape.startswith(b"\\") else _PUNCTUATION[escape.decode()].encode()


class _Scheme(NamedTuple):
    """One way to escape text."""

    sign: str  # what shows that it may hide something, in RE2's syntax and Python's
    stretch: re.Pattern[bytes]  # how far it reaches, forwards and backwards
    escape: re.Pattern[bytes]
    decode: Callable[[bytes], bytes]


def _in_bytes(pattern: str) -> str:
    return pattern.encode().decode("latin-1")


_LINE = regex(rb"[^\n]*+")
_URL_PART = regex(rb"""[^\s"<>]*+""")
_PERCENT = rb"(?i:%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3}|%[0-9a-f]{2}|\+)"
# The names of a form's fields are decoded before their values, in which a decoded `&` would look like the end.
_ESCAPED_NAME = regex(rb"%[0-9A-Fa-f]{2}[\w.-]{0,40}=[^=&]")
_FIELD_NAMES = _Scheme("", _URL_PART, regex(_PERCENT + rb"(?=[\w%+.-]{0,200}+=[^=&])"), _from_url)
_SCHEMES = [
    _Scheme(
        r"%[02-7C-Fc-f][0-9A-Fa-f]",
        _URL_PART,
        regex(_PERCENT),
        _from_url,
    ),
    _Scheme(
        r"&(?:amp;)*(?:quot|apos|lt|equals|colon|commat|[a-zA-Z](?:tilde|acute|uml|cedil)|#\d+|#[xX][0-9a-fA-F]+);"
        r"|\\u[0-9a-fA-F]{4}|\\x[2-9a-fA-F][0-9a-fA-F]"
        + _in_bytes("|：|＝|[:=] ?(?:“|„|«|「|『|‘)|(?:”|»|」|』|’|\u00a0|\u202f) ?[:=]|[:=](?:\u00a0|\u3000)"),
        _LINE,
        regex(
            rb"&(?:\w{2,8}|#\d{2,6}|#[xX][0-9a-fA-F]{2,5});|\\{1,16}+u[0-9a-fA-F]{4}"
            rb"|\\{1,16}+x[c-fC-F][0-9a-fA-F](?:\\{1,16}+x[89abAB][0-9a-fA-F]){1,3}|\\{1,16}+x[0-9a-fA-F]{2}|"
            + "|".join(_PUNCTUATION).encode()
        ),
        _from_text,
    ),
    # JSON in a cell of CSV, or a repr in a literal of SQL.
    _Scheme(r"""\w(?:""|'') ?[:=]""", _LINE, regex(rb"""""|''"""), lambda escape: escape[:1]),
    # Inside a repr, the heading of a table or a string with a quote in it.
    _Scheme(
        r"""(?:[,;]|\\t)(?:\\*")?[A-Za-z][\w -]*(?:\\*")?(?:\\+r)?\\+n|\w(?:\\\\)+"\w""",
        _LINE,
        regex(rb"""\\[\\nrt"']"""),
        lambda escape: _LETTERS.get(escape[1:], escape[1:]),
    ),
]
_SIGNS = [(regex(scheme.sign.encode("latin-1")), scheme) for scheme in _SCHEMES]
GATE = "|".join(scheme.sign for scheme in _SCHEMES)


def find(data: bytes, hits: Hits, search: Callable[[bytes], list[MaskRange]]) -> Iterator[MaskRange]:
    """Decode the stretch around each escape, and yield what `search` finds there."""
    done = 0
    for hit, stop in hits:
        if hit < done:
            continue
        scheme = next(scheme for sign, scheme in _SIGNS if sign.match(data, hit, stop))
        start = hit - match_end(scheme.stretch, data[max(done, hit - 1000) : hit][::-1], 0)
        done = match_end(scheme.stretch, data, hit)
        if scheme.stretch is _URL_PART and _ESCAPED_NAME.search(data, start, done):
            scheme = _FIELD_NAMES
        plain, plain_marks, raw_marks = _decode(data[start:done], scheme)
        if len(raw_marks) <= 1:  # nothing was decoded
            continue
        for span in search(plain):
            begin, end = (start + _raw_position(at, plain_marks, raw_marks) for at in (span.start, span.end))
            yield span._replace(start=begin, end=end, quote=b"")


def _decode(raw: bytes, scheme: _Scheme) -> tuple[bytes, list[int], list[int]]:
    """Return the decoded bytes, and the positions before and after each escape in them and in `raw`."""
    plain = bytearray()
    plain_marks, raw_marks = [0], [0]
    for match in scheme.escape.finditer(raw):
        plain += raw[raw_marks[-1] : match.start()]
        plain_marks.append(len(plain))
        plain += scheme.decode(match[0])
        plain_marks.append(len(plain))
        raw_marks += match.span()
    return bytes(plain + raw[raw_marks[-1] :]), plain_marks, raw_marks


def _raw_position(position: int, plain_marks: list[int], raw_marks: list[int]) -> int:
    index = bisect_right(plain_marks, position) - 1
    if index % 2:  # at an escape or inside it, which is never cut
        return raw_marks[index + 1] if position > plain_marks[index] else raw_marks[index]
    return raw_marks[index] + position - plain_marks[index]
