"""Reads SQL just far enough to say which column each literal, parameter and result belongs to.

It is a tolerant single pass, because statements come in every dialect and may be cut off.
"""

import re
from dataclasses import dataclass, field

from crumbs_redaction._fields import Fields, is_person
from crumbs_redaction._kinds import IF_PERSON, SENSITIVE, Kind
from crumbs_redaction._vocabulary import words

_TOKEN = re.compile(
    rb"""--[^\n]*+|/\*(?:[^*]|\*(?!/))*+|::\w++
    |(?P<string>[EeNnXx]?'(?:[^'\\]|''|\\'(?![,)\s;]|\Z)|\\)*+'?)
    |(?P<slot>\?\d{0,5}|%s|%\(\w++\)s|\$\d{1,5}|[:@$]\w++)
    |(?P<number>\d++(?:\.\d++)?)
    |(?P<word>[\w\x80-\xff]++|"[^"\n]{1,80}"|`[^`\n]{1,80}`|\[[A-Za-z_][\w ]{0,80}\])
    |(?P<mark>[(),;.*=<>])""",
    re.VERBOSE,
)
_CLAUSES = words("select from where and or set on when having group order limit offset returning union join by")
_TABLE_BEFORE = words("from join into update")
_TRANSPARENT = words("""
    in like ilike glob regexp not is between any all array as text varchar distinct binary collate nocase null then
    else case end interval date escape similar to ignore only exists
""")


@dataclass
class Statement:
    """What is sensitive in one statement."""

    literals: list[tuple[int, int, Kind]] = field(default_factory=list)
    parameters: dict[int | str, Kind] = field(default_factory=dict)  # by position from 0, and by name
    results: dict[int | str, Kind] = field(default_factory=dict)  # by position from 0, and by label
    about_people: bool = False
    selects_all: bool = False
    end: int = 0


def read_statement(sql: bytes, fields: Fields, start: int = 0, end: int | None = None) -> Statement:
    """Read the statement that begins at `start`, up to its semicolon or `end`."""
    tokens = []
    stop = len(sql) if end is None else end
    for match in _TOKEN.finditer(sql, start, stop):
        if match[0] == b";":
            stop = match.end()
            break
        if match.lastgroup:
            tokens.append((match.lastgroup, match[0].decode("latin-1"), match.start()))
    return _Reader(tokens, fields).read(stop)


class _Reader:
    def __init__(self, tokens: list[tuple[str, str, int]], fields: Fields) -> None:
        self._tokens = tokens
        self._fields = fields
        self._texts = [text.strip('"`[]') if sort == "word" else text for sort, text, _ in tokens] + [""] * 4
        self._lower = [text.lower() for text in self._texts]
        self._tables = self._find_tables()
        self._found = Statement(about_people=is_person(self._tables.get("", "")))
        self._position = 0

    def _find_tables(self) -> dict[str, str]:
        """Map each alias to its table, and "" to the first table."""
        tables: dict[str, str] = {}
        for index, word in enumerate(self._lower[:-4]):
            if word in _TABLE_BEFORE:
                at = index + 3 if self._lower[index + 2] == "." else index + 1
                alias = self._lower[at + 1 : at + 3]
                tables.setdefault("", self._texts[at])
                tables[alias[-1] if alias[0] == "as" else alias[0]] = self._texts[at]
        return tables

    def _column(self, index: int) -> Kind | None:
        kind = self._fields.kind(self._texts[index])
        if kind in IF_PERSON:
            qualifier = self._lower[index - 2] if self._texts[index - 1] == "." else ""
            table = self._tables.get(qualifier, qualifier)
            return IF_PERSON[kind] if is_person(table) or "address" in table.lower() else kind
        return kind if kind in SENSITIVE or kind is Kind.EXEMPT else None

    def _is_column(self, index: int) -> bool:
        return (
            index < len(self._tokens)
            and self._tokens[index][0] == "word"
            and self._lower[index] not in _TRANSPARENT
            and self._texts[index + 1] not in ("(", ".")
        )

    def read(self, end: int) -> Statement:
        self._found.end = end
        self._read_values()
        self._read_results()
        return self._found

    def _read_values(self) -> None:
        column: Kind | None = None
        outer: list[Kind | None] = []  # the column at each open parenthesis
        listed: list[Kind | None] = []  # the columns of an INSERT, or of (a, b) = (?, ?)
        row_depth, cell = -1, 0
        for index, (sort, _, _) in enumerate(self._tokens):
            word = self._lower[index]
            if word == "(":
                outer.append(column)
                if len(outer) == row_depth:
                    cell = 0
                elif row_depth < 0 and (names := self._column_list(index)):
                    listed = names
            elif word == ")":
                inner, column = column, outer.pop() if outer else None
                column = column or inner  # lower(email) = ?
                if listed and row_depth < 0 and self._lower[index + 1] in ("values", "value", "=", "in", "select"):
                    row_depth, cell = len(outer) + (self._lower[index + 1] != "select"), 0
                    row_depth += self._texts[index + 2 : index + 4] == ["(", "("]
            elif word == ",":
                column = outer[-1] if outer else None
                cell += len(outer) == row_depth
            elif sort == "word" and word in _CLAUSES:
                if not (word == "and" and self._lower[index - 2] == "between"):
                    column = None
                if word != "select" and len(outer) <= row_depth:
                    listed, row_depth = [], -1
            elif sort == "word":
                if self._is_column(index) and word != "values":
                    column = self._column(index)
            elif sort != "mark":
                if 0 <= row_depth <= len(outer):
                    self._note(index, listed[cell] if cell < len(listed) else None)
                elif column is None and self._texts[index + 1] == "=":  # ? = users.email
                    at = index + 4 if self._texts[index + 3] == "." else index + 2
                    self._note(index, self._column(at) if self._is_column(at) else None)
                else:
                    self._note(index, column)

    def _column_list(self, opening: int) -> list[Kind | None]:
        index = opening + 1
        kinds = []
        while self._is_column(index) and self._texts[index + 1] in (",", ")"):
            kinds.append(self._column(index))
            if self._texts[index + 1] == ")":
                follows = self._lower[index + 2]
                if follows not in ("values", "value", "select") and (len(kinds) < 2 or follows not in ("=", "in")):
                    break
                if Kind.EMAIL in kinds or Kind.PHONE in kinds:
                    return [IF_PERSON.get(kind, kind) if kind else None for kind in kinds]
                return kinds
            index += 2
        return []

    def _note(self, index: int, kind: Kind | None) -> None:
        sort, text, start = self._tokens[index]
        if kind in IF_PERSON:
            kind = None
        if sort == "slot":
            name = text[2:-2] if text.startswith("%(") else "" if text == "%s" else text[1:]
            if kind:
                self._found.parameters[int(name) - 1 if name.isdecimal() and len(name) < 6 else self._position] = kind
                if name:
                    self._found.parameters[name] = kind
            self._position += 1
        elif kind and sort == "string":
            opening = text.index("'") + 1
            closed = len(text) > opening and text.endswith("'")
            self._found.literals.append((start + opening, start + len(text) - closed, kind))
        elif kind and len(text) > 2:  # 0 and 1 are flags, or the arguments of a function
            self._found.literals.append((start, start + len(text), kind))

    def _read_results(self) -> None:
        depth, position, reading = 0, 0, False
        kind: Kind | None = None
        for index, word in enumerate(self._lower):
            depth += (word == "(") - (word == ")")
            if depth == 0 and word in ("select", "returning"):
                position, reading, kind = 0, True, None
            elif reading and depth == 0 and word in (",", "from", ""):
                if kind in SENSITIVE and kind:
                    self._found.results[self._texts[index - 1]] = kind
                    if position >= 0:
                        self._found.results[position] = kind
                if self._texts[index - 1] == "*":  # the positions after it are unknown
                    position, self._found.selects_all = -len(self._lower), True
                position, reading, kind = position + 1, word == ",", None
            elif reading and word in ("count", "length", "exists") and self._texts[index + 1] == "(":
                kind = Kind.ID
            elif reading and kind is None and self._is_column(index):
                kind = self._column(index)
