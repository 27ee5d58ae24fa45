"""Values that their column gives away: in SQL, and in databases' logs and error messages."""

import functools
import re
from collections.abc import Iterator

from crumbs_redaction._columns import unnamed_kind
from crumbs_redaction._fields import FieldNames, is_person
from crumbs_redaction._kinds import BY_SHAPE, IF_PERSON, SENSITIVE, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._sql import DEFINITIONS_END, MYSQL, defined_tables, read_statement
from crumbs_redaction._statement import SqlStatement
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of
from crumbs_redaction._text.values import DEPTH_CHANGE, items, literal, match_end, string_end

_STATEMENT = (
    r"(?i:\b(?:(?:insert|replace|merge)(?: or \w+| ignore)?\s+into\s|update\s+\S+\s+set\s|delete\s+from\s"
    r"|from\s+\S+\s+(?:(?:as )?\w+\s+)?(?:where|(?:inner |left |outer )*join)\s"
    r"|select\s+(?:pgp_sym_|aes_)?(?:en|de)?crypt\(|(?:create|alter) (?:user|role|login)\s|set password\s"
    r"|attach (?:database )?'))"
)
_STATEMENT_START = regex(_STATEMENT.encode())
_MYSQL_VERB = regex(rb"(?i)\s*+(?:insert|replace|update|delete|select|call)\b")
_LINE = regex(rb"[^\n]*+")
_SHORT_STATEMENT = 1000
_VARYING = regex(rb"\b(?:\d++|[0-9a-f]{8}-[0-9a-f-]{27})\b")
_STATEMENT_END = regex(
    rb"""\n\n|;(?:\s|\Z)|\]\n\[|\"\"\"|["`](?:\s*\)|, ?[(\[{]|\}|,\s*"\w+":|;)|\Z"""
    rb"|\n[^\n']{0,30}?\d:\d\d:\d\d[^\n']{0,60}?\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|LOG)\b"  # a log's next entry
)


def _statements(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    if len(data) <= _SHORT_STATEMENT and b"\n" not in data and _is_harmless_line(_VARYING.sub(b"000", data), fields):
        return
    for begin, end, kind in _literals(data, hits, fields):
        # In `"... = '" + name + "'"` the literal is code.
        if not re.match(rb'" ?[+.%]', data[begin : begin + 3]):
            yield from literal(data, begin, end, kind)


@functools.lru_cache(maxsize=1000)
def _is_harmless(form: bytes, fields: FieldNames) -> bool:
    """Most statements differ from an earlier one only in their numbers and ids, and need not be read again."""
    statement = read_statement(form, fields, {}, 0, len(form))
    return statement.end == len(form) and not statement.literals


@functools.lru_cache(maxsize=1000)
def _is_harmless_line(form: bytes, fields: FieldNames) -> bool:
    """Whether the first statement on a line is harmless, and reaches its end. Then it need not even be looked for."""
    opening = _STATEMENT_START.search(form)
    if not opening or defined_tables(form) or form.startswith(MYSQL.encode()):
        return False
    return _statement_end(form, opening.start()) == len(form) and _is_harmless(form[opening.start() :], fields)


def _literals(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[tuple[int, int, Kind]]:
    done = stop = 0
    tables = defined_tables(data)
    if is_mysql := data.startswith(MYSQL.encode()):  # it is nothing but SQL
        done, stop = data.find(DEFINITIONS_END.encode()) + 1, len(data)
        while _MYSQL_VERB.match(data, done):
            statement = read_statement(data, fields, tables, done, stop)
            done = statement.end
            yield from statement.literals
    for start, _ in hits:
        if start < done:
            continue
        if start >= stop:
            stop = _statement_end(data, start)
        is_plain = stop - start <= _SHORT_STATEMENT and not (tables or is_mysql)
        if is_plain and _is_harmless(_VARYING.sub(b"000", data[start:stop]), fields):
            done = stop
            continue
        statement = read_statement(data, fields, tables, start, stop)
        done = statement.end
        yield from statement.literals


def _statement_end(data: bytes, start: int) -> int:
    """Return where the SQL ends within the code or the log around it."""
    position = quotes = double_quotes = 0
    for match in _STATEMENT_END.finditer(data, start):
        stretch = data[position or start : match.start()]
        quotes += stretch.count(b"'")
        double_quotes += stretch.count(b'"') + stretch.count(b"`")
        position = match.start()
        closes_name = match[0][:1] in b'"`' and double_quotes % 2
        if match[0] == b"\n\n" or not (quotes % 2 or closes_name):
            return position
    return len(data)


def _logged_parameters(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find SQLAlchemy's `[SQL: ...]` and `[parameters: ...]`."""
    done = 0
    for start, end in hits:
        opening = data.rfind(b"[SQL: ", done, start)
        done = end
        if opening >= 0:
            statement = read_statement(data[opening + 6 : start].replace(b"\\n", b" "), fields, {})
            following = data.find(b"[SQL: ", end)
            yield from _bound(data, end - 1, (len(data) if following < 0 else following) - end, statement, fields)


def _bound(data: bytes, start: int, limit: int, statement: SqlStatement, fields: FieldNames) -> Iterator[MaskRange]:
    for row in _parameter_sets(data, start, limit):
        texts = {key: text_of(data[begin:end]) for key, (begin, end) in row.items()}
        given = texts if any(isinstance(key, str) for key in row) else [texts.get(at) for at in range(statement.slots)]
        kinds = statement.parameter_kinds(given, fields)
        for key, (begin, end) in row.items():
            if (kind := kinds.get(key)) and (kind in SENSITIVE or data[begin - 1] in b"'\""):
                yield from literal(data, begin, end, kind)


def _parameter_sets(data: bytes, start: int, limit: int) -> list[dict[int | str, tuple[int, int]]]:
    """Return the places of the strings and numbers in the repr of parameters, by position or name."""
    rows: list[dict[int | str, tuple[int, int]]] = []
    row_depth = 2 if data[start : start + 1] == b"[" else 1
    depth = position = 0
    name, previous = "", ""
    for token_type, begin, end in items(data, start, limit):
        depth += DEPTH_CHANGE.get(token_type, 0)
        if token_type == "open" and depth == row_depth:
            position = -1
            rows.append({})
        elif token_type == "key":
            name = text_of(data[begin:end])
        elif token_type != "close" and depth - DEPTH_CHANGE.get(token_type, 0) == row_depth:
            # In b'...' and Decimal('1') a word and what follows it are one value.
            opening = begin - 1 if token_type == "string" else begin
            if not (previous == "word" and before(data, opening, 1).isalnum()):
                position += 1
            if token_type in ("string", "number"):
                rows[-1][name or position] = begin, end
        previous = token_type
    return rows


_KEY_DETAIL = regex(rb"Key \((.{1,200}?)\)=\((.{1,500}?)\)(?= already| is | conflicts|\.|\s*$)")
_FAILING_ROW = regex(rb"Failing row contains \((.{1,2000}?)\)\.")
_DUPLICATE = regex(rb"Duplicate entry '(.{1,300}?)' for key '([\w.]{1,100})'")
_COPIED_LINE = regex(rb'COPY (\w{1,100}), line \d{1,12}(?:, column (\w{1,100}))?: \\?"([^\n]{1,400})"')
_REJECTED_INPUT = regex(rb"([\w.]{1,100})\n  [^\n]{1,300}\[type=\w+, input_value=$")


def _sensitive(name: bytes, fields: FieldNames, person: bool = False) -> Kind | None:
    kind = fields.kind(text_of(name))
    return kind if kind in SENSITIVE | BY_SHAPE or (person and kind in IF_PERSON) else None


def _rejected_values(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the values that PostgreSQL, MySQL and pydantic quote in their errors."""
    for start, end in hits:
        if match := _KEY_DETAIL.match(data, start):
            table = re.search(rb'constraint "([a-z]+)_', before(data, start, 120))
            person = bool(table and is_person(text_of(table[1])))
            columns = [_sensitive(name.replace(b"::text", b""), fields, person) for name in match[1].split(b", ")]
            position = match.start(2)
            for kind, value in zip(columns, match[2].split(b", ", len(columns) - 1), strict=False):
                if kind:
                    yield from literal(data, position, position + len(value), kind)
                position += len(value) + 2
        elif match := _DUPLICATE.match(data, start):
            column = re.sub(rb"(?i)_(?:unique|key|idx|uniq)$", b"", match[2])
            if kind := _sensitive(column, fields) or _sensitive(match[2], fields):
                yield from literal(data, *match.span(1), kind)
        elif match := _FAILING_ROW.match(data, start):
            table = re.search(rb'relation "(\w+)"', before(data, start, 200))
            name = text_of(table[1]) if table else ""
            for number, cell in enumerate(re.finditer(rb"[^, ][^,]*", match[1])):
                if not cell[0].isdigit():
                    kind = unnamed_kind("users" if b"@" in match[1] else name, number)
                    yield from literal(data, match.start(1) + cell.start(), match.start(1) + cell.end(), kind)
        elif match := _COPIED_LINE.match(data, start):
            yield from _copied_values(data, match, fields)
        elif data.startswith(b"input_value=", start):
            lines = before(data, end - 1, 400).split(b"\n")[-2:]
            if (match := _REJECTED_INPUT.match(b"\n".join(lines))) and (kind := _sensitive(match[1], fields)):
                yield from literal(data, end, string_end(data, end, data[end - 1 : end]), kind)


def _copied_values(data: bytes, match: re.Match[bytes], fields: FieldNames) -> Iterator[MaskRange]:
    """PostgreSQL quotes the value, or else the whole line, at which a COPY failed."""
    table, start = text_of(match[1]), match.start(3)
    if match[2]:
        if kind := _sensitive(match[2], fields, is_person(table)):
            yield from literal(data, *match.span(3), kind)
        return
    for number, cell in enumerate(re.finditer(rb"[^\t,;|]+", match[3].replace(b"\\t", b"\t\t"))):
        if not cell[0].isdigit():
            kind = unnamed_kind("users" if b"@" in match[3] else table, number)
            yield from literal(data, start + cell.start(), start + cell.end(), kind)


_BARE_PARAMETERS = regex(rb"""(?<![\w'])'((?:[^'\\\n]|\\.|'')*+)'""")


def _parameters_alone(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    """Find the parameters that SQLAlchemy and PostgreSQL log on a line of their own, after the statement's."""
    done = 0
    for start, end in hits:
        if start < done:
            continue
        lead = data[max(done, start - 4000) : start]
        done = match_end(_LINE, data, end)
        openings = [match.start() for match in _STATEMENT_START.finditer(lead)]
        sql = lead[openings[-1] : lead.rfind(b"\n")] if openings and b"\n" in lead[openings[-1] :] else b""
        statement = read_statement(sql, fields, {})
        if sql and data[end - 1] in b"([{":
            yield from _bound(data, end - 1, done - end + 1, statement, fields)
            continue
        for number, value in enumerate(_BARE_PARAMETERS.finditer(data, end - 1, done)):
            label = re.search(rb"\$(\d{1,4}) = $", before(data, value.start(), 8))
            if kind := statement.parameters.get(int(label[1]) - 1 if label else number) if sql else Kind.UNNAMED:
                yield from literal(data, *value.span(1), kind)


RULES = [
    TextRule(f"{_STATEMENT}|^{MYSQL}", _statements),
    TextRule(r"\](?:\s|\\n)\[parameters: [(\[{]", _logged_parameters),
    TextRule(r"\[(?:generated in|cached since|raw sql)[^\]\n]*\] [(\[{]|[Pp]arameters: \$1 ", _parameters_alone),
    TextRule(r"""Key \(|Failing row |Duplicate entry '|COPY \w+, line |input_value=["']""", _rejected_values),
]
