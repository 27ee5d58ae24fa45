"""Values that their column gives away in CSV, TSV, printed tables and PostgreSQL's dumps."""

import re
from collections.abc import Iterator

from crumbs_redaction._columns import column_kinds, key_value_columns, kind_named_by
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SECRETS, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import looks_like_password
from crumbs_redaction._text import code
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, text_of
from crumbs_redaction._text.values import literal, match_end

_NAME = regex(r"[\w#][^\x00-\x1f=:{}<>\[\];,]{0,60}")
_BEFORE_FIRST_NAME = regex(r""".*(?:["'>(\ufeff]|: |^\w+=)""")
_CELLS = {
    separator: regex(
        rb' *+(?:"((?:[^"]|""){0,20000}+)" *+(?=[%s\r\n]|\Z)|([^%s\r\n]*+))' % ((re.escape(separator),) * 2)
    )
    for separator in (b"|", b"\t", b",", b";")
}
_BAR, _TAB, _COMMA = b"|\t,"
_IN_NO_NAME = {separator: regex(rb"[^\r%s]*+[^\r]" % rb"=:{}<>\[\];,".replace(separator, b"")) for separator in _CELLS}
_RULE = regex(rb"[-+|:= ]+\r?\n")
_UPRIGHT = regex(rb"\xe2\x94[\x82\x83]")
_LINE_SIGN = regex(rb"\xe2[\x94\x95][\x80-\xbf]")
_LINE = regex(rb"[^\n]++\n?")
_UNSPACED = regex(rb"\S+")
_NO_VALUE = (b"", b"null", b"none", b"\\n", b"nan")
_LONGEST_HEADING = 4000
Cell = tuple[int, int]


def _row(data: bytes, position: int, separator: bytes, stop: int) -> tuple[list[Cell], int]:
    """Return the cells of the row that begins at `position`, and where the next row begins."""
    cells = []
    while cell := _CELLS[separator].match(data, position, stop):
        start = cell.start(cell.lastindex or 0)
        cells.append((start, start + len(cell[cell.lastindex or 0].rstrip())))
        position = cell.end() + 1
        if data[cell.end() : position] != separator:
            break
    if data[position - 1 : position + 1] == b"\r\n":
        position += 1
    return cells, position


def _tables(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the rows under a line of column names."""
    done = 0
    for hit, end in hits:
        earliest = max(0, hit - _LONGEST_HEADING)
        start = data.rfind(b"\n", earliest, hit) + 1 or earliest
        if start < done:
            continue
        heading = data[start:end]
        separator = b"|" if _BAR in heading else b"\t" if _TAB in heading else b"," if _COMMA in heading else b";"
        if _is_code(heading, separator):
            continue
        names = [text_of(data[slice(*cell)]).strip("'") for cell in _row(data, start, separator, end)[0]]
        prefix = _BEFORE_FIRST_NAME.match(names[0].rstrip('"'))  # a table may begin in the middle of a line
        names[0] = names[0][prefix.end() if prefix else 0 :].strip('" ')
        is_spaced = separator + b" " in heading and bool(prefix or " " in "".join(names))
        in_code = separator in b",;" and is_spaced
        in_code = in_code or (separator == b"|" and bool(prefix))  # a union of types
        if not in_code and all(not name or _NAME.fullmatch(name) for name in names):
            spans, done = _rows(data, end, separator, names, fields)
            yield from spans


def _is_code(line: bytes, separator: bytes) -> bool:
    """Tell at a glance that a line is no heading, as holds for most lines of code that pass the gate."""
    if separator in b",;" and line.startswith(b" "):
        return True
    return bool(_IN_NO_NAME[separator].match(line, match_end(_CELLS[separator], line, 0)))


def _boxed(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the rows of a table with drawn lines, as `console.table` prints one. Each line sign has three bytes."""
    plain = _LINE_SIGN.sub(b"---", _UPRIGHT.sub(b" | ", data)).replace(b"(index)", b" index ")
    for span in _tables(plain, hits, fields):
        if len(span.value) > 2 and span.value[0] == span.value[-1] == "'":
            yield from literal(data, span.start + 1, span.end - 1, span.kind)
        elif span.value not in ("undefined", "''"):
            yield span


def _dumps(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the rows after `COPY users (id, password) FROM stdin;`."""
    done = 0
    for start, end in hits:
        if start < done:
            continue
        table, _, listed = text_of(data[start + 5 : end]).partition(" (")
        names = [name.strip('"') for name in listed.partition(")")[0].split(", ")]
        spans, done = _rows(data, end, b"\t", names, fields, table)
        yield from spans


def _rows(
    data: bytes, position: int, separator: bytes, names: list[str], fields: FieldNames, table: str = ""
) -> tuple[list[MaskRange], int]:
    """Return the spans in the rows from `position` on, and where the table ends."""
    kinds = column_kinds(names, fields, table)
    pair = key_value_columns(names)
    spans: list[MaskRange] = []
    misses = 0
    while (any(kinds) or pair) and position < len(data) and not data.startswith(b"\\.", position):
        if rule := _RULE.match(data, position):
            position = rule.end()
            continue
        cells, following = _row(data, position, separator, len(data))
        is_prose = separator + b" " in data[position:following]
        is_short_row = len(cells) > 1 and not misses and (following > len(data) or not is_prose)
        if len(cells) != len(names) and (misses or (len(cells) < len(names) and not is_short_row)):
            if misses:  # one line may be blank or broken, but the next must be a whole row
                break
            misses, position = 1, following
            continue
        misses = 0
        own: list[Kind | None] = list(kinds)
        if pair and pair[0] < len(cells):
            own[pair[0]], own[pair[1]] = None, kind_named_by(text_of(data[slice(*cells[pair[0]])]), fields)
        for kind, name, (start, end) in zip(own, names, cells, strict=False):
            value = data[start:end]
            if kind and value.lower() not in _NO_VALUE and text_of(value) != name:
                spans += literal(data, start, end, kind, text_of(value).replace('""', '"'))
        position = following
    return spans, position


def _aligned(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the rows of a table whose columns only blanks separate, as pandas prints one, or that has one column."""
    done = 0
    for start, position in hits:
        names = text_of(data[start:position]).split()
        kinds = column_kinds(names, fields)
        while start >= done and (line := _LINE.match(data, position)):
            cells = [cell.span() for cell in _UNSPACED.finditer(data, *line.span())]
            is_numbered = len(names) > 1 and len(cells) == len(names) + 1  # a row may begin with its number
            if len(cells) != len(names) and not is_numbered:
                break
            for kind, (begin, end) in zip(kinds, cells[-len(names) :], strict=True):
                if kind in SECRETS and kind and _could_be_password(text_of(data[begin:end])):
                    yield from literal(data, begin, end, kind)
            position = line.end()
        done = max(done, position)


def _could_be_password(word: str) -> bool:
    return looks_like_password(word) or (word.isalpha() and word.islower() and code.could_be_secret(word))


_HEADING = r""" *["']?[A-Za-z_\x80-\xff][\w ./()\x80-\xff-]*["']? *"""
RULES = [
    TextRule(rf"""[\w"' \x80-\xff)#](?:[,;\t]{_HEADING}[,;]?|\|{_HEADING}\|?)\r*\n""", _tables),
    TextRule(r"\xe2\x94[\x82\x83] +[A-Za-z_][\w ./-]*\xe2\x94[\x82\x83]\r*\n", _boxed),
    TextRule(r"(?m:^ *(?:\w+  +)*(?i:password|api_key|secret|token)(?:  +\w+)* *\r?\n)", _aligned),
    TextRule(r"""COPY [\w."]+ \([\w", ]+\) FROM stdin;\r?\n""", _dumps),
]
