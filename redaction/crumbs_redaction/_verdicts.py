"""Bounded caches of what a `Redactor` has decided. Keys, short values and statements repeat from event to event."""

from collections.abc import Iterable, Sequence
from typing import Any

from crumbs_redaction._columns import credential_columns
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._layout import Layout, read_layout
from crumbs_redaction._masks import encode, make_mask
from crumbs_redaction._shapes import is_certain, settle
from crumbs_redaction._sql import DEFINITIONS_END, defined_tables, read_statement
from crumbs_redaction._statement import Columns, SqlStatement
from crumbs_redaction._templates import Templates
from crumbs_redaction._text.rule import MaskRange
from crumbs_redaction._text.scanner import Scanner

_SHORT, _SHORT_VALUE = 4000, 500
_MAX_CLEAN_CHARACTERS = 4_000_000


class Verdicts:
    """Each cache is emptied when it is full, which costs less than keeping an order and needs no lock."""

    def __init__(self, key: bytes, fields: FieldNames, scanner: Scanner) -> None:
        self.key = key
        self.fields = fields
        self.clean: set[str] = set()  # short strings with nothing to mask
        self.templates = Templates()
        self._clean_characters = 0
        self._scanner = scanner
        self._layouts: dict[tuple[Any, ...], tuple[Layout, str | None]] = {}
        self._statements: dict[str, SqlStatement] = {}
        self._under_keys: dict[tuple[Kind, str], Any] = {}
        self._credentials: dict[str, Columns] = {}

    def scan(self, text: str) -> tuple[str, Sequence[tuple[MaskRange, str]]]:
        """Scan `text`, and note it if it is short and clean."""
        result = self._scanner.scan(text)
        if len(text) <= _SHORT and result[0] == text:
            self._add_clean([text])
        return result

    def under_key(self, kind: Kind, text: str) -> tuple[Kind, str, bool] | None:
        """Return what a text under a key of this kind is, its mask, and whether that is certain; or None for no mask.

        A session's cookie and its user's row come with request after request.
        """
        found = self._under_keys.get((kind, text), False)
        if found is False:
            settled = settle(kind, text)
            found = settled and (settled, make_mask(self.key, settled, text), is_certain(kind, settled, text))
            if len(self._under_keys) >= 5000:
                self._under_keys.clear()
            if len(text) <= _SHORT_VALUE:
                self._under_keys[kind, text] = found
        return found  # type: ignore[no-any-return]

    def note_clean(self, texts: Iterable[Any]) -> None:
        """Note which of many texts are clean lines. That costs far less than scanning them one by one."""
        lines = [text for text in texts if type(text) is str and len(text) <= _SHORT and "\n" not in text]
        self._add_clean(self._scanner.surely_clean(lines))

    def _add_clean(self, texts: list[str]) -> None:
        if len(self.clean) >= 20_000 or self._clean_characters > _MAX_CLEAN_CHARACTERS:
            self.clean.clear()
            self._clean_characters = 0
        self.clean.update(texts)
        self._clean_characters += sum(map(len, texts))

    def layout(self, keys: tuple[Any, ...]) -> tuple[Layout, str | None]:
        """Return the layout of these keys and, if they are all short and clean strings, their joined text."""
        if found := self._layouts.get(keys):
            return found
        layout = read_layout(keys, self.fields)
        if not all(type(key) is str and len(key) <= 120 and self._is_clean(key) for key in keys):
            return layout, None
        found = layout, "\0".join(keys)
        if len(keys) <= 100:
            if len(self._layouts) >= 1000:
                self._layouts.clear()
            self._layouts[keys] = found
        return found

    def _is_clean(self, text: str) -> bool:
        return text in self.clean or self.scan(text)[0] == text

    def credentials(self, table: str) -> Columns:
        """Return the columns that hold credentials only in this table. The result must not be changed."""
        found = self._credentials.get(table)
        if found is None:
            found = {}
            found.update(credential_columns(table, self.fields).items())
            if len(self._credentials) >= 1000:
                self._credentials.clear()
            if len(table) <= _SHORT:
                self._credentials[table] = found
        return found

    def statement(self, sql: str) -> SqlStatement:
        """Return what is sensitive in a SQL statement."""
        if found := self._statements.get(sql):
            return found
        data = encode(sql)
        found = read_statement(data, self.fields, defined_tables(data), data.find(DEFINITIONS_END.encode()) + 1)
        if len(sql) <= 10_000:
            if len(self._statements) >= 500:
                self._statements.clear()
            self._statements[sql] = found
        return found
