"""Copies a value, masking each leaf by what its key, its siblings and its own text say."""

import datetime
import decimal
import uuid
from collections.abc import Iterator
from typing import Any

from crumbs_redaction import _masks as masks
from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._calls.names import tokens_of_a_parser
from crumbs_redaction._columns import column_kinds, kind_named_by
from crumbs_redaction._fields import is_person
from crumbs_redaction._kinds import IF_PERSON, SECRETS, SENSITIVE, Kind
from crumbs_redaction._known import RunValues, mask_echoes, remember, trim, unused_key
from crumbs_redaction._layout import COLUMN_LISTS, PARAMETERS, ROW_IMAGES, ROWS, Layout, LayoutField
from crumbs_redaction._lists import heading_kinds, is_batch, item_kinds
from crumbs_redaction._repeats import mask_records
from crumbs_redaction._shapes import is_form_secret, is_lexeme, looks_random
from crumbs_redaction._sql import DEFINITIONS_END, MYSQL, definitions
from crumbs_redaction._statement import Columns, SqlStatement
from crumbs_redaction._templates import Context, Template
from crumbs_redaction._text.values import leaf_kind
from crumbs_redaction._verdicts import Verdicts

MAX_DEPTH = 100
_MANY_LINES = 1000
_MANY_RECORDS = 4
_MANY_EVENTS = 100
_RECORDS_DEPTH = 2  # to look for repeats in deeper lists too, their items would be encoded at each level
_CONTAINERS = (dict, list, tuple)
_SCALARS = (int, float, decimal.Decimal, datetime.date, datetime.time, datetime.timedelta, uuid.UUID)
_NOT_FOR_NUMBERS = {None, Kind.OPAQUE, *(set(Kind) - SENSITIVE)}
_NO_CONTEXT = {None, Kind.ID, Kind.OPAQUE, Kind.NAME_IF_PERSON}
_NEVER_SENSITIVE = {float, bool, type(None)}
_OF_A_PERSON = {Kind.PERSON, Kind.POSTAL}
_OPAQUE = Kind.OPAQUE  # looking up a member of an enum is slow
_COMMAND_PARTS = vocabulary.words("params filter update updates deletes documents pipeline")
_READ_APART = (*COLUMN_LISTS, "locals")
_PRINTED = "\n[parameters: "


class Walk:
    """One call of `Redactor.redact`."""

    def __init__(self, verdicts: Verdicts, known: dict[str, str]) -> None:
        self._verdicts = verdicts
        self._fields = verdicts.fields
        self._clean = verdicts.clean
        self._known = known
        self._texts: list[str] = []  # all that was kept, to look for known values in
        self._open: set[int] = set()

    def run(self, value: Any) -> Any:
        """Return the masked copy of `value`."""
        return self._without_echoes(self._value(value))

    def run_each(self, records: list[Any], labels: list[Any]) -> Any:
        """Return the masked copies of two lists whose items say nothing about their neighbours."""
        if len(records) >= _MANY_LINES and type(records[0]) is dict and "line" in records[0]:
            copies = list(self._lines(records))
        elif len(records) >= _MANY_EVENTS:
            copies = list(mask_records(records, self._event))
        else:
            copies = list(map(self._event, records))
        if self._clean.issuperset(labels):
            self._texts += labels
        else:
            labels = list(map(self._value, labels))
        return self._without_echoes([copies, labels])

    def _lines(self, records: list[Any]) -> Iterator[Any]:
        """Mask the records of a long log. Their numbers differ, so none repeats."""
        for start in range(0, len(records), _MANY_LINES):
            some = records[start : start + _MANY_LINES]
            self._verdicts.note_clean(record.get("message") for record in some if type(record) is dict)
            yield from map(self._event, some)

    def _without_echoes(self, copy: Any) -> Any:
        if self._known:
            copy = mask_echoes(copy, self._texts, self._known, self._fields, self._text)
            trim(self._known)
        return copy

    def _value(self, value: Any, kind: Kind | None = None, person: bool = False, columns: Columns | None = None) -> Any:
        try:
            sort = type(value)
            if sort is str:
                return self._string(value, kind) if kind else self._text(value)
            if sort is not dict and sort is not list:
                if value is None or sort is bool or (sort is int and kind is None and value < 10**5):
                    return value
                if not isinstance(value, _CONTAINERS):
                    return self._leaf(value, kind)
            elif sort is list and kind is None and not columns and _are_small_numbers(value):
                return value.copy()
            identity, around = id(value), self._open
            if identity in around:
                return masks.CYCLE
            if len(around) >= MAX_DEPTH:
                return masks.TOO_DEEP
            around.add(identity)
            try:
                if sort is dict and kind is None:
                    return self._dict(value, None, person, columns)
                if isinstance(value, dict):
                    if kind in IF_PERSON and value and str(next(iter(value))).startswith("$"):  # MongoDB's `{$ne: ...}`
                        kind = IF_PERSON[kind]
                    return self._dict(value, kind if kind in SENSITIVE else None, person, columns)
                items = self._list(value, kind, person, columns)
                return items if isinstance(value, list) else tuple(items)
            finally:
                around.remove(identity)
        except Exception:
            return masks.FAILED

    def _leaf(self, value: Any, kind: Kind | None) -> Any:
        if isinstance(value, str):
            return self._string(str.__str__(value), kind)
        if isinstance(value, bytes | bytearray):
            return self._string(value.decode("utf-8", "surrogateescape"), kind).encode("utf-8", "surrogateescape")
        if not isinstance(value, _SCALARS):
            return masks.UNSUPPORTED
        if kind in _NOT_FOR_NUMBERS and not (kind is None and isinstance(value, int) and 10**5 <= value < 10**17):
            return value
        text = str(value)
        masked = self._string(text, kind)
        return value if masked == text else masked

    def _string(self, text: str, kind: Kind | None) -> str:
        if kind is None:
            return self._text(text)
        if kind is Kind.EXEMPT or (kind is Kind.ID and text.isdigit()):
            return text
        if kind is Kind.ID or not (verdict := self._verdicts.under_key(kind, text)):
            return self._text(text)
        settled, mask, recurs = verdict
        self._remember(text, settled, mask, recurs)
        if settled in SECRETS:
            return mask
        return text.replace(text.strip(), mask, 1)  # stray blanks around a value are often the bug

    def _text(self, text: str) -> str:
        if text not in self._clean:
            try:
                text, masked = self._verdicts.scan(text)
            except Exception:
                return masks.FAILED
            for span, mask in masked:
                self._remember(span.value, span.kind, mask, span.remember)
        self._texts.append(text)
        return text

    def _remember(self, value: str, kind: Kind, mask: str, recurs: bool) -> None:
        """`recurs` says that only its key gave the value away, so that it must be masked wherever it stands."""
        if recurs:
            remember(self._known, value, kind, mask)
        if isinstance(self._known, RunValues) and not is_lexeme(kind, value):
            self._known.note(value, mask)

    def _event(self, value: Any) -> Any:
        """As `_value`, with less work for an event that is like earlier ones."""
        name = (value.get("statement") or value.get("route")) if type(value) is dict else None
        if type(name) is not str:
            return self._value(value)
        key, templates = (name, *value), self._verdicts.templates
        template = templates.found.get(key)
        try:
            if type(template) is Template and template.read(value) == template.values:
                self._texts.append(template.text)
                copy = self._with_plain_fields(value, template.plain)
                for container in template.containers:
                    copy[container] = copy[container].copy()
                for field in template.others:
                    copy[field.key] = self._field(field, copy[field.key], value, template.context)
                return copy
            copy = self._value(value)
            layout, key_text = self._verdicts.layout(key[1:])
            if key_text is not None:
                templates.learn(key, value, copy, lambda: self._context(value, layout, None, False, None))
            return copy
        except Exception:
            return masks.FAILED

    def _dict(self, value: dict[Any, Any], outer: Kind | None, person: bool, columns: Columns | None) -> dict[Any, Any]:
        layout, key_text = self._verdicts.layout(tuple(value))
        is_usual = False
        if key_text is not None:
            self._texts.append(key_text)
            is_usual = not (outer or person or columns) and type(value) is dict
            if is_usual and not (layout.others or layout.table or layout.about_person):
                return self._with_plain_fields(value, layout.plain)
        context = self._context(value, layout, outer, person, columns)
        if is_usual and not context.person:
            copy = self._with_plain_fields(value, layout.plain)
            for field in layout.others:
                copy[field.key] = self._field(field, copy[field.key], value, context)
            return copy
        copy = {}
        for field, item in zip(layout.fields, value.values(), strict=True):
            key = field.key
            if key_text is None and (masked := self._value(key)) != key:
                key = unused_key(masked, copy, value)
            copy[key] = self._field(field, item, value, context)
        return copy

    def _with_plain_fields(self, value: dict[Any, Any], plain: list[tuple[Any, Kind | None]]) -> dict[Any, Any]:
        """Return a copy in which only the other fields are still to be masked. Most fields pass through here."""
        copy, clean, texts = value.copy(), self._clean, self._texts
        for key, kind in plain:
            item = copy[key]
            sort = type(item)
            if sort is str and item in clean:
                texts.append(item)
            elif not ((kind or item < 10**5) if sort is int else sort in _NEVER_SENSITIVE):
                copy[key] = self._value(item, kind)
        return copy

    def _context(
        self, value: dict[Any, Any], layout: Layout, outer: Kind | None, person: bool, columns: Columns | None
    ) -> Context:
        person = person or (layout.about_person and not layout.about_thing and not _is_repository(value))
        person = person or (layout.table is not None and self._is_about_people(value, layout))
        named = self._named_kind(value, layout) if layout.namers else None
        credentials = self._credential_columns(value, layout) if layout.table else None
        if "system" in value and "statement" in value and _is_mysql(value):
            layout = layout._replace(statement="statement")
        is_simple = not (named or outer or person or columns or credentials or layout.statement or layout.columns)
        prefix, statement = self._statement(value, layout) if layout.statement else ("", None)
        return Context(layout, outer, person, columns, named, credentials, prefix, statement, is_simple)

    def _field(self, field: LayoutField, item: Any, value: dict[Any, Any], context: Context) -> Any:
        """Return the masked copy of one item of the dictionary `value`."""
        key, _, word, kind = field
        layout, outer, person, columns, named, credentials, prefix, statement, is_simple = context
        if is_simple and kind in _NO_CONTEXT:
            sort = type(item)
            if sort is str and (kind is None or (kind is not _OPAQUE and item in self._clean)):
                return self._text(item)
            if sort in _NEVER_SENSITIVE or (sort is int and (kind or item < 10**5)):
                return item
            if kind is not _OPAQUE and word not in vocabulary.FORMS and key not in _READ_APART:
                return self._value(item, None if kind in IF_PERSON else kind)
        if named and key in layout.named:
            kind = named
        elif columns and kind is not Kind.EXEMPT and (column := columns.get(field.name.lstrip(":@$"))):
            kind = column
        elif key in layout.namers and self._is_a_name(field, item, named, outer):
            kind = None
        elif outer or kind:
            kind = self._kind_of(field, item, outer, person)
        if kind is None and statement:
            if prefix and key == layout.statement:
                return self._text(prefix + item).split(DEFINITIONS_END, 1)[-1]
            if word in PARAMETERS and _takes_parameters(statement, value):
                return self._parameters(item, statement, value[layout.statement])
        about_person = kind in _OF_A_PERSON or (person and _is_wrapper(field))
        if (statement or layout.columns) and word in ROWS:
            return self._value(item, kind, about_person, self._row_kinds(value, context))
        if credentials and key in ROW_IMAGES:
            return self._value(item, kind, about_person, credentials)
        if credentials and key == "params" and value.get("system") == "mongodb" and type(item) is dict:
            parts = {part: self._value(one, kind, about_person, credentials) for part, one in item.items()}
            return self._value(parts, kind, about_person)
        if key in COLUMN_LISTS and kind is None:
            return self._names(item)
        if key == "locals" and (tokens := self._plain_tokens(value)):
            return self._value(item, kind, about_person, tokens)
        if key == "table_columns" and kind is None and type(item) is dict:
            return {self._value(table): self._names(names) for table, names in item.items()}
        return self._value(item, kind, about_person, _form_kinds(item) if word in vocabulary.FORMS else None)

    def _is_a_name(self, field: LayoutField, item: Any, named: Kind | None, outer: Kind | None) -> bool:
        """Tell whether a field such as `name` or `key` only says what its sibling holds."""
        if outer:
            return field.name.lower() == field.word
        return bool(named) and (field.name.lower() == field.word or kind_named_by(item, self._fields) is named)

    def _kind_of(self, field: LayoutField, item: Any, outer: Kind | None, person: bool) -> Kind | None:
        if outer:
            return leaf_kind(field.name, outer, self._fields)
        if field.kind in IF_PERSON:
            return field.kind if person else None
        if field.kind is Kind.TOKEN and field.word == "pass" and isinstance(item, int | float):
            return None  # a count of tests
        if field.kind is Kind.PERSON and field.word == "author" and isinstance(item, str):
            return None
        if field.word == "pwd" and isinstance(item, str) and item.startswith("/"):
            return None
        if field.kind is Kind.OPAQUE and field.name.isupper() and isinstance(item, str) and looks_random(item, 6):
            return Kind.TOKEN  # an environment variable
        return field.kind

    def _plain_tokens(self, frame: dict[Any, Any]) -> Columns:
        return {name: _OPAQUE for name in tokens_of_a_parser(frame) if self._fields.kind(name) is Kind.TOKEN}

    def _is_about_people(self, value: dict[Any, Any], layout: Layout) -> bool:
        table = value.get(layout.table) if layout.table else None
        return isinstance(table, str) and is_person(table)

    def _credential_columns(self, value: dict[Any, Any], layout: Layout) -> Columns:
        table = value.get(layout.table)
        return self._verdicts.credentials(table) if isinstance(table, str) else {}

    def _named_kind(self, value: dict[Any, Any], layout: Layout) -> Kind | None:
        for namer in layout.namers:
            name = value[namer]
            if isinstance(name, list | tuple) and name:  # the path in a validation error
                name = name[-1]
            if (kind := kind_named_by(name, self._fields)) and ("value" in value or " " not in name):
                return kind
            if isinstance(name, str) and " " not in name and (kind := self._fields.kind(name)):
                if kind in (Kind.EXEMPT, Kind.ID):
                    return kind
                if kind in IF_PERSON and self._is_about_people(value, layout):
                    return kind
        return None

    def _statement(self, value: dict[Any, Any], layout: Layout) -> tuple[str, SqlStatement | None]:
        """Return the definitions of the tables that a dictionary's SQL fills, and what is sensitive in that SQL."""
        if not layout.statement or not isinstance(sql := value[layout.statement], str):
            return "", None
        has_columns = "columns" in value or "table_columns" in value
        prefix = definitions(sql, value.get("columns"), value.get("table_columns")) if has_columns else ""
        if _is_mysql(value):
            prefix = MYSQL + (prefix or DEFINITIONS_END)
        return prefix, self._verdicts.statement(prefix + sql)

    def _parameters(self, item: Any, statement: SqlStatement, sql: str) -> Any:
        if type(item) is str and (statement.parameters or statement.pairs):
            if not item.startswith(("(", "[", "{")):  # one value, given where a tuple was due
                return self._value(item, Kind.UNNAMED_PRIVATE if statement.takes_secrets else None)
            # They are printed, so the rules for text read them, in the form that SQLAlchemy gives its errors.
            _, found, masked = self._text(f"[SQL: {sql}]{_PRINTED}{item}]").partition(_PRINTED)
            return masked.removesuffix("]") if found else masks.SECRET
        if not is_batch(item, statement.slots):
            return self._parameter_set(item, statement)
        return type(item)([self._parameter_set(one, statement) for one in item])

    def _parameter_set(self, item: Any, statement: SqlStatement) -> Any:
        if not (statement.parameters or statement.pairs):
            return self._value(item)
        for literal, kind in statement.keyed_values(item, self._fields):
            self._string(literal.text, kind)  # its key is a parameter, so it is masked as an echo
        kinds = statement.parameter_kinds(item, self._fields)
        if kinds and type(item) in (list, tuple):
            return type(item)([self._value(one, kinds.get(position)) for position, one in enumerate(item)])
        return self._value(item, None, False, kinds)

    def _row_kinds(self, value: dict[Any, Any], context: Context) -> Columns:
        """Return the kinds of the columns of the rows that a dictionary holds."""
        layout, statement = context.layout, context.statement
        found = context.credentials.copy() if context.credentials else {}
        if statement:
            given = [value[one.key] for one in layout.fields if one.word in PARAMETERS] if statement.lookups else ()
            found |= statement.result_kinds(given[0] if given else None, self._fields)
        if layout.columns and isinstance(names := value[layout.columns], list | tuple):
            table = "users" if "name" in found or self._is_about_people(value, layout) else ""
            kinds = column_kinds([name if isinstance(name, str) else "" for name in names], self._fields, table)
            found |= {position: kind for position, kind in enumerate(kinds) if kind}
        return found

    def _list(self, value: Any, kind: Kind | None, person: bool, columns: Columns | None) -> list[Any]:
        if len(value) == 1 and not columns:
            return [self._value(value[0], kind, person, columns)]
        if kind in SENSITIVE or kind is Kind.EXEMPT or len(value) < 2:
            is_row = columns and value and not isinstance(value[0], _CONTAINERS)
            return [
                self._value(item, columns.get(0) if columns and is_row else kind, person, columns) for item in value
            ]
        may_repeat = len(value) >= _MANY_RECORDS and len(self._open) <= _RECORDS_DEPTH
        if may_repeat and not (kind or person or columns) and set(map(type, value)) == {dict}:
            return list(mask_records(value, self._value))
        if not columns and (heading := heading_kinds(value, self._fields)):
            return [self._names(value[0]), *(self._value(row, kind, person, heading) for row in value[1:])]
        kinds, arguments = item_kinds(value, self._fields)
        if columns and not all(isinstance(item, _CONTAINERS) for item in value):
            return [self._value(item, columns.get(at) or kinds.get(at)) for at, item in enumerate(value)]
        copy = []
        for at, item in enumerate(value):
            if start := arguments.get(at):
                copy.append(self._value(item[:start]) + self._value(item[start:], kinds[at]))
            else:
                copy.append(self._value(item, kinds.get(at, kind), person, columns))
        return copy

    def _names(self, names: Any) -> Any:
        """Copy a list of columns, in which no item says anything about the next."""
        if type(names) not in (list, tuple):
            return self._value(names)
        return type(names)(map(self._value, names))


def _are_small_numbers(items: list[Any]) -> bool:
    """Tell whether no rule could mask any item, as with most parameters of queries."""
    for item in items:  # noqa: SIM110 - a generator is slower
        if type(item) is not int or item >= 10**5:
            return False
    return True


def _form_kinds(item: Any) -> Columns | None:
    """Return the parameters of a parsed form or query string that are credentials, though their names do not say so."""
    if type(item) is not dict or vocabulary.FORM_SECRETS.isdisjoint(item):
        return None
    given = {name: item[name] for name in vocabulary.FORM_SECRETS if name in item}
    first = {name: one[0] if type(one) is list and one else one for name, one in given.items()}
    return {name: Kind.TOKEN for name, one in first.items() if type(one) is str and is_form_secret(one)}


def _is_wrapper(field: LayoutField) -> bool:
    """Tell whether a field is about the same person as its dictionary, as the parts of a MongoDB command are."""
    return field.word in vocabulary.WRAPPERS or field.name in _COMMAND_PARTS or field.name.startswith("$")


def _takes_parameters(statement: SqlStatement, value: dict[Any, Any]) -> bool:
    """The values of a MongoDB command and the rows of a COPY stand under their own names."""
    return bool(statement.slots) if value.get("operation") == "COPY" else value.get("system") != "mongodb"


def _is_mysql(value: dict[Any, Any]) -> bool:
    return value.get("system") in ("mysql", "mariadb")


def _is_repository(value: dict[Any, Any]) -> bool:
    """Code hosts give a repository a `full_name` too, as `owner/name`."""
    full_name = value.get("full_name")
    return type(full_name) is str and "/" in full_name and " " not in full_name
