"""The arguments of a job in the log of an RQ worker. They stand without their names, so any text may be a password."""

from collections.abc import Iterator

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.rule import COLOUR, Hits, MaskRange, TextRule, before, text_of

_LONGEST_CALL = 2000
_CALL = regex(rb"\w\.\w+\(")
# RQ cuts a long argument, and leaves its quotation open.
_TEXT = regex(rb"""([=:] ?)?b?(['"])((?:\\.|(?!\2).)*?)(?:\2(?=(:)?)|\.\.\.(?=, |$))""")


def _arguments(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for end, _ in hits:
        line = before(data, end, min(_LONGEST_CALL, end - done)).rpartition(b"\n")[2]
        done = end
        if call := _CALL.search(line):
            for text in _TEXT.finditer(data, end - len(line) + call.end(), end):
                if text[3] and not (text[1] or text[4]):  # it is neither a named value nor a name
                    yield MaskRange(*text.span(3), Kind.PASSWORD, text_of(text[3]))


RULE = TextRule(rf"\){COLOUR}? (?:\([0-9a-f]{{8}}-[0-9a-f-]{{27}}\)|job in \d+:\d\d:)", _arguments)
