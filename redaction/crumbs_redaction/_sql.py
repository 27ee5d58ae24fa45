"""Reads SQL just far enough to say which column each literal, parameter and result belongs to.

It is a tolerant single pass, because statements come in every dialect and may be cut off.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from crumbs_redaction._columns import column_kinds, is_key_column, is_value_column, unnamed_kind
from crumbs_redaction._fields import FieldNames, is_person
from crumbs_redaction._kinds import BY_SHAPE, SECRETS, SENSITIVE, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._statement import SqlStatement, SqlValue
from crumbs_redaction._vocabulary import words

_TOKEN = regex(
    rb"""--[^\n]*+|/\*(?:[^*]|\*(?!/))*+|::\w++|<secret>|<\w{3,12}:[0-9a-f]{12}>
    |(?P<string>[EeNnXx]?'(?:[^'\\]|''|\\'(?![,)\s;])|\\)*+'?)
    |(?P<dollars>\$\$[^$\n]{1,200}\$\$)
    |(?P<slot>\?\d{0,5}|%s|%\(\w++\)s|\$\d{1,5}|[:@$]\w++)
    |(?P<number>\d++(?:\.\d++)?)
    |(?P<word>[\w\x80-\xff]++|"[^"\n]{1,80}"|`[^`\n]{1,80}`|\[[A-Za-z_][\w ]{0,80}\])
    |(?P<mark>[(),;.*=<>])""",
    re.VERBOSE,
)
_MYSQL_TOKEN = regex(
    rb"""(?:--\s|\#)[^\n]*+|/\*(?:[^*]|\*(?!/))*+|<secret>|<\w{3,12}:[0-9a-f]{12}>
    |(?P<string>(?:_\w++\ ?|[NnXx])?(?:'(?:[^'\\]|''|\\.)*+'?|"(?:[^"\\]|""|\\.)*+"?))
    |(?P<slot>\?|%s|%\(\w++\)s|:\w++)
    |(?P<number>0x[0-9A-Fa-f]++|\d++(?:\.\d++)?)
    |(?P<word>[\w\x80-\xff]++|`[^`\n]{1,80}`)
    |(?P<mark>[(),;.*=<>])""",
    re.VERBOSE | re.DOTALL,
)
_QUOTES_NAMES = regex(rb'(?i)\b(?:from|into|update|set|where)\s+"[\w ]+"')  # in the mode ANSI_QUOTES
MYSQL = "MySQL\x1e"
"""Put before a statement and its definitions, this says that it is in MySQL's dialect."""
_CLAUSES = words("select from where and or set on when having group order limit offset returning union join by")
_TABLE_BEFORE = words("from join into update")
_TRANSPARENT = words("""
    in like ilike glob regexp not is between any all array as text varchar distinct binary collate nocase null then
    else case end interval date escape similar to ignore only exists
""")
# The arguments of these functions are secrets, from the given position to the second.
_SECRET_ARGUMENTS = {
    **dict.fromkeys(words("crypt password old_password pwdencrypt pwdcompare encryptbypassphrase sqlcipher_key"), 0),
    **dict.fromkeys(
        words("pgp_sym_encrypt pgp_sym_decrypt pgp_pub_decrypt aes_encrypt aes_decrypt encrypt decrypt"), 1
    ),
    "hmac": 1,
}
_TAKES_CREDENTIALS = regex(r"_password$|^login$|^authenticate")
_DEFINITION = regex(
    rb"""(?i)create (?:temp\w* )?table (?:if not exists )?(?:[\w"`]+\.)?["`\[]?([\w\x80-\xff]+)["`\]]?\s*\("""
    rb"""((?:[^();]|\((?:[^();]|\([^();]*+\))*+\))*+)\)"""
)
_CONSTRAINT = regex(r"(?i)(?:constraint|primary key|foreign key|unique|check)\b(?! x$)")
_FILLED_TABLE = regex(r"""(?i)\binto\s+(?:[\w"`]+\.)?["`\[]?(\w+)["`\]]?\s*(?:as \w+ )?(?:values|select)\b""")
DEFINITIONS_END = "\x1f"
_MOST_KEYS = 50
_Column = tuple[str, Kind | None]  # its name, and what it holds
_DEPTH_CHANGE = {"(": 1, ")": -1}
_NO_COLUMN: _Column = "", None
_UNNAMED = "?"
Tables = Mapping[str, Sequence[str]]  # the columns of each table, by its name in lower case


def defined_tables(sql: bytes) -> Tables:
    """Return the tables that the CREATE TABLE statements in `sql` define. The first definition of each counts."""
    tables: dict[str, list[str]] = {}
    for match in _DEFINITION.finditer(sql):
        columns = re.sub(r"\((?:[^()]|\([^()]*\))*\)|'[^']*'|--.*", "", match[2].decode("utf-8", "replace")).split(",")
        names = [column.split()[0] for column in map(str.strip, columns) if column and not _CONSTRAINT.match(column)]
        tables.setdefault(match[1].decode("utf-8", "replace").lower(), [name.strip('"`[]') for name in names])
    return tables


def definitions(sql: str, columns: object, table_columns: object) -> str:
    """Return SQL that defines the tables which `sql` fills without naming their columns, or else nothing.

    `table_columns` has the columns by table, and `columns` those of any other table. Put before the statement, the
    result tells the rules for text what each value is.
    """
    defined = []
    for table in dict.fromkeys(_FILLED_TABLE.findall(sql)):
        names = table_columns.get(table.lower(), columns) if isinstance(table_columns, dict) else columns
        if isinstance(names, list | tuple):
            listed = " x, ".join(re.sub(r"[\x00-/:-@\[-^`{-\x7f]", "_", str(name)) for name in names)
            defined.append(f"CREATE TABLE {table} ({listed} x);")
    return f"{''.join(defined)}{DEFINITIONS_END}" if defined else ""


def read_statement(
    sql: bytes, fields: FieldNames, tables: Tables, start: int = 0, end: int | None = None
) -> SqlStatement:
    """Read the statement from `start` to its semicolon or `end`. Without an `end`, read all statements as one."""
    tokens = []
    stop = len(sql) if end is None else end
    is_mysql = sql.startswith(MYSQL.encode()) and not _QUOTES_NAMES.search(sql, start, start + 1000)
    for match in (_MYSQL_TOKEN if is_mysql else _TOKEN).finditer(sql, start, stop):
        if match[0] == b";" and end is not None:
            stop = match.end()
            break
        if match.lastgroup:
            tokens.append((match.lastgroup, match[0].decode("utf-8", "replace"), match.start(), match.end()))
    return _Reader(tokens, fields, tables, is_recorded=sql.startswith(MYSQL.encode())).read(stop)


class _Reader:
    def __init__(
        self, tokens: list[tuple[str, str, int, int]], fields: FieldNames, definitions: Tables, *, is_recorded: bool
    ) -> None:
        """`is_recorded` says that MySQL ran the statement, so that its values are real data and no example."""
        self._is_recorded = is_recorded
        self._tokens = tokens
        self._fields = fields
        self._definitions = definitions
        self._texts = [text.strip('"`[]') if token_type == "word" else text for token_type, text, _, _ in tokens] + [
            ""
        ] * 4
        self._lower = [text.lower() for text in self._texts]
        self._tables = self._find_tables()
        self._found = SqlStatement(about_people=is_person(self._tables.get("", "")))
        self._rows: dict[int, list[tuple[str, SqlValue]]] = {}  # the values of each row, with their columns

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

    def _column(self, index: int) -> tuple[str, Kind | None]:
        qualifier = self._lower[index - 2] if self._texts[index - 1] == "." else ""
        name = self._texts[index]
        if name.lower() == "key" and self._lower[0] == "attach":
            return name, Kind.PASSWORD
        return name, column_kinds([name], self._fields, self._tables.get(qualifier, qualifier))[0]

    def _is_column(self, index: int) -> bool:
        return (
            index < len(self._tokens)
            and self._tokens[index][0] == "word"
            and self._lower[index] not in _TRANSPARENT
            and self._texts[index + 1] not in ("(", ".")
        )

    def read(self, end: int) -> SqlStatement:
        self._found.end = end
        self._read_values()
        self._read_results()
        for row in self._rows.values():
            self._pair_keys_with_values(row)
        self._found.mask_values_under_written_keys(self._fields)
        return self._found

    def _read_values(self) -> None:
        column = assigned = _NO_COLUMN  # `assigned` gets the result of a CASE
        outer: list[_Column] = []  # the column at each open parenthesis
        openings: list[int] = []  # where each of them is
        calls: list[tuple[str, int]] = []  # the word before each of them, and the number of commas since
        listed: list[_Column] | None = None  # the columns of an INSERT, or of (a, b) = (?, ?)
        row_depth, row, cell, table = -1, 0, 0, ""
        selected: dict[int, list[_Column] | None] = {}  # the columns that a SELECT has filled, by its depth
        for index, (token_type, _, _, _) in enumerate(self._tokens):
            word = self._lower[index]
            if word == "(":
                outer.append(column)
                openings.append(index)
                calls.append((self._lower[index - 1], 0))
                if len(outer) == row_depth:
                    row, cell = row + 1, 0
                elif row_depth < 0 and (names := self._column_list(index)):
                    listed = names
            elif word == ")":
                if listed and len(outer) == row_depth and cell + 1 != len(listed) and self._is_row(openings[-1:]):
                    self._distrust(row, listed)
                del openings[-1:]
                inner, column = column, outer.pop() if outer else _NO_COLUMN
                del calls[-1:]
                column = column if column[1] else inner  # lower(email) = ?
                if listed and row_depth < 0 and self._lower[index + 1] in ("values", "value", "=", "in", "select"):
                    row_depth, cell = _row_depth(self._lower[index + 1], len(outer)), 0
                    if self._texts[index + 2 : index + 4] == ["(", "("]:  # a list of rows
                        row_depth += 1
            elif word == ",":
                column = outer[-1] if outer else _NO_COLUMN
                if calls:
                    function, commas = calls[-1]
                    calls[-1] = function, commas + 1
                if len(outer) == row_depth:
                    cell += 1
            elif word == "by" and "identified" in self._lower[max(0, index - 3) : index]:
                column = "", Kind.PASSWORD
            elif word in ("values", "select") and row_depth < 0 and (table := self._filled_table(index)):
                listed = self._with_kinds(self._definitions.get(table.lower(), ()), table)
                row_depth, cell = _row_depth(word, len(outer)), 0
            elif word == "select" and len(outer) in selected and "union" in self._lower[index - 2 : index]:
                listed, row_depth, row, cell = selected[len(outer)], len(outer), row + 1, 0
            elif word == ";" or (token_type == "word" and word in _CLAUSES):
                if not (word == "and" and self._lower[index - 2] == "between"):
                    column = _NO_COLUMN
                if word != "select" and len(outer) <= row_depth:
                    if len(outer) == row_depth:
                        selected[row_depth] = listed
                    listed, row_depth = None, -1
                if word == ";":
                    selected.clear()
            elif word in ("case", "then", "else") and token_type == "word":
                assigned = column if word == "case" else assigned
                column = assigned
            elif token_type == "word" and not (len(outer) == row_depth and self._is_quoted_value(index)):
                if self._is_column(index) and word != "values":
                    column = self._column(index)
            elif token_type != "mark":
                if listed is not None and 0 <= row_depth <= len(outer):
                    own = listed[cell] if cell < len(listed) else (_UNNAMED, self._unnamed_kind(table, cell))
                else:
                    own = self._compared_column(index, column)
                self._note(index, row, own[0], self._in_call(own[1], calls))

    def _unnamed_kind(self, table: str, cell: int) -> Kind:
        return Kind.UNNAMED_PRIVATE if self._is_recorded and cell else unnamed_kind(table, cell)

    def _is_row(self, opening: list[int]) -> bool:
        """Tell a row of VALUES from the brackets around a subquery."""
        return bool(opening) and self._lower[opening[0] - 1] in ("values", "value", ",")

    def _distrust(self, row: int, listed: list[_Column]) -> None:
        """A row has more or fewer values than columns, so any of them may be meant for the one that is secret."""
        if any(kind in SECRETS for _, kind in listed):
            kinds = dict(listed)
            for column, value in self._rows.get(row, []):
                if kinds.get(column) not in SECRETS and not value.text.isdigit():
                    self._found.add(value, Kind.UNNAMED_PRIVATE)

    def _is_quoted_value(self, index: int) -> bool:
        """SQLite and MySQL take a string in double quotes, where it stands alone in a row."""
        alone = self._texts[index - 1] in "(," and self._texts[index + 1] in (",", ")")
        return alone and self._tokens[index][1].startswith('"')

    def _filled_table(self, index: int) -> str:
        """Return the table of `INSERT INTO table VALUES`, if that is what ends at `index`."""
        at = index - 3 if self._lower[index - 2] == "as" else index - 1
        into = at - 3 if self._texts[at - 1] == "." else at - 1
        return self._texts[at] if into >= 0 and self._lower[into] in ("into", "insert", "replace") else ""

    def _compared_column(self, index: int, column: _Column) -> _Column:
        if self._lower[:2] == ["set", "password"] and self._texts[index - 1] == "=":
            return "", Kind.PASSWORD
        index += self._texts[index + 1] == ")"  # md5(?) = password
        if column[1] is None and self._texts[index + 1] == "=":  # ? = users.email
            at = index + 4 if self._texts[index + 3] == "." else index + 2
            return self._column(at) if self._is_column(at) else _NO_COLUMN
        return column

    def _in_call(self, kind: Kind | None, calls: list[tuple[str, int]]) -> Kind | None:
        function, commas = calls[-1] if calls else ("", 0)
        if function == "gen_salt":
            return None
        if kind is None and function not in _SECRET_ARGUMENTS and _TAKES_CREDENTIALS.search(function):
            return unnamed_kind("users", commas)
        first = _SECRET_ARGUMENTS.get(function)
        return Kind.PASSWORD if first is not None and first <= commas <= 1 else kind

    def _with_kinds(self, names: Sequence[str], table: str) -> list[_Column]:
        return list(zip(names, column_kinds(names, self._fields, table), strict=True))

    def _column_list(self, opening: int) -> list[_Column]:
        index = opening + 1
        names = []
        while index < len(self._tokens) and self._tokens[index][0] == "word" and self._texts[index + 1] in (",", ")"):
            names.append(self._texts[index])
            if self._texts[index + 1] == ")":
                follows = self._lower[index + 2]
                if follows not in ("values", "value", "select") and (len(names) < 2 or follows not in ("=", "in")):
                    break
                return self._with_kinds(names, self._tables.get("", ""))
            index += 2
        return []

    def _note(self, index: int, row: int, column: str, kind: Kind | None) -> None:
        token_type, text, start, end = self._tokens[index]
        if token_type == "slot":
            name = _placeholder_name(text)
            position = int(name) - 1 if name.isdecimal() and len(name) < 6 else self._found.slots
            value = SqlValue(keys=(position, name) if name else (position,))
            self._found.slots += 1
            self._found.positions = max(self._found.positions, position + 1)
        elif token_type == "string":
            opening = next(at for at, character in enumerate(text, 1) if character in "'\"")
            closed = len(text) > opening and text.endswith(text[opening - 1])
            value = SqlValue(text[opening : len(text) - closed], start + opening, end - closed)
        elif token_type in ("dollars", "word"):
            width = 2 if token_type == "dollars" else 1
            value = SqlValue(text[width:-width], start + width, end - width)
        elif len(text) > 2 and column != _UNNAMED:  # 0 and 1 are flags, or the arguments of a function
            value = SqlValue(text, start, end)
        else:
            return
        self._rows.setdefault(row, []).append((column, value))
        if kind:
            self._found.add(value, kind)

    def _pair_keys_with_values(self, row: list[tuple[str, SqlValue]]) -> None:
        """Note which values of a row would be stored under which, if the table is a key-value table."""
        keys = [value for column, value in row if is_key_column(column)][:_MOST_KEYS]
        if keys:
            self._found.pairs += [(key, value) for column, value in row if is_value_column(column) for key in keys]
        self._found.pairs += [(key, value) for (_, key), (column, value) in pairwise(row) if column == _UNNAMED]
        self._found.lookups += keys

    def _read_results(self) -> None:
        depth, position, reading = 0, 0, False
        kind: Kind | None = None
        is_value = False
        for index, word in enumerate(self._lower):
            depth += _DEPTH_CHANGE.get(word, 0)
            if depth == 0 and word in ("select", "returning"):
                position, reading, kind = 0, True, None
            elif reading and depth == 0 and word in (",", "from", ""):
                keys: list[int | str] = (
                    [self._texts[index - 1], position] if position >= 0 else [self._texts[index - 1]]
                )
                if kind in SENSITIVE | BY_SHAPE and kind:
                    self._found.results |= dict.fromkeys(keys, kind)
                if is_value:
                    self._found.value_results += keys
                if self._texts[index - 1] == "*":  # the positions after it are unknown
                    position, self._found.selects_all = -len(self._lower), True
                position, reading, kind, is_value = position + 1, word == ",", None, False
            elif reading and word in ("count", "length", "exists") and self._texts[index + 1] == "(":
                kind = Kind.ID
            elif reading and kind is None and self._is_column(index):
                kind, is_value = self._column(index)[1], is_value or is_value_column(word)


def _row_depth(keyword: str, depth: int) -> int:
    """Return how deep a row's values lie. A SELECT lists them bare, and any other form in brackets."""
    return depth if keyword == "select" else depth + 1


def _placeholder_name(placeholder: str) -> str:
    """Return the name or number in `%(name)s`, `:name` or `$1`. `%s` and `?` have none."""
    if placeholder.startswith("%("):
        return placeholder[2:-2]
    return "" if placeholder == "%s" else placeholder[1:]
