"""Secrets among the arguments of a command, on a command line or in the repr of a list."""

from collections.abc import Iterator

from crumbs_redaction._arguments import PROGRAMS, sensitive_arguments
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._patterns import regex
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import QUOTE, Hits, MaskRange, TextRule, text_of
from crumbs_redaction._text.values import literal, string_end

_SHELL_WORD = regex(
    rb"""(?:[ \t]|\\\r?\n)*+(?:'([^'\n]*+)'|"([^"\n]*+)"|\\"([^"\\\n]*+)\\"|((?:-p(?:'[^'\n]++'|"[^"\n]++"))"""
    rb"""|[^\s"'\\;|&<>`\x1b]++))"""
)
_ITEM_OPENS = regex(rf"(?:,\s{{0,40}})?b?({QUOTE})".encode())
_OTHER_ITEM = regex(rb""",\s{0,40}[\w.]{1,60}(?=,)""")


def _command_lines(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for position, _ in hits:
        if position < done:
            continue
        places = []
        while word := _SHELL_WORD.match(data, position):
            places.append(word.span(word.lastindex or 0))
            position = done = word.end()
        for span in _spans(data, places, fields):
            if not code.is_prose(span.value):
                yield span


def _lists(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for hit, _ in hits:
        if hit < done:
            continue
        opening = max(data.rfind(bracket, max(done, hit - 1000), hit) for bracket in (b"[", b"("))
        position, places = opening + 1, []
        while opening >= 0 and (item := _ITEM_OPENS.match(data, position) or _OTHER_ITEM.match(data, position)):
            end = string_end(data, item.end(), item[1]) if item.lastindex else item.end()
            places.append((item.end(), end))
            position = end + len(item[1]) if item.lastindex else end
        done = max(position, hit)
        yield from _spans(data, places, fields)


def _spans(data: bytes, places: list[tuple[int, int]], fields: FieldNames) -> Iterator[MaskRange]:
    arguments = [text_of(data[start:end]) for start, end in places]
    for number, offset, kind in sensitive_arguments(arguments, fields):
        start, end = places[number]
        start += len(arguments[number][:offset].encode())
        if offset and data[start : start + 1] in (b"'", b'"') and data[start] == data[end - 1]:  # -p'a b'
            start, end = start + 1, end - 1
        yield from literal(data, start, end, kind)


RULES = [
    TextRule(rf"\b(?:{'|'.join(sorted(PROGRAMS))})(?:\.exe)? ", _command_lines),
    TextRule(rf"""["'],\s*b?{QUOTE}(?:-|set\b|AUTH|add_user)|["']--[\w-]+{QUOTE},""", _lists),
]
