"""Copies a value, masking each leaf by what its key, its siblings and its own text say."""

import datetime
import decimal
import re
import uuid
from collections.abc import Mapping
from typing import Any

from crumbs_redaction import _masks as masks
from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import is_person
from crumbs_redaction._kinds import IF_PERSON, SECRETS, SENSITIVE, Kind
from crumbs_redaction._known import Echoes, recurring, remember, unused_key
from crumbs_redaction._layout import PARAMETERS, ROWS, Field, Layout
from crumbs_redaction._shapes import looks_random, settle
from crumbs_redaction._text.values import leaf_kind
from crumbs_redaction._verdicts import Verdicts

MAX_DEPTH = 100
_CONTAINERS = (dict, list, tuple)
_SCALARS = (int, float, decimal.Decimal, datetime.date, datetime.time, datetime.timedelta, uuid.UUID)
_NOT_FOR_NUMBERS = {None, Kind.OPAQUE, *(set(Kind) - SENSITIVE)}
_NO_CONTEXT = {None, Kind.ID, Kind.OPAQUE, Kind.NAME_IF_PERSON}
_NEVER_SENSITIVE = {float, bool, type(None)}
_OPAQUE = Kind.OPAQUE  # looking up a member of an enum is slow
_FIELD_NAME = re.compile(r"[A-Za-z][\w.-]{0,60}")
Columns = Mapping[int | str, Kind]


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
        copy = self._value(value)
        if self._known and (found := recurring(self._known, "\0".join(self._texts))):
            return Echoes({text: self._known[text] for text in found}, self._fields, self._text).mask(copy)
        return copy

    def _value(self, value: Any, kind: Kind | None = None, person: bool = False, columns: Columns | None = None) -> Any:
        try:
            if value is None or value is True or value is False:
                return value
            if type(value) is str:
                return self._string(value, kind) if kind else self._text(value)
            if not isinstance(value, _CONTAINERS):
                return self._leaf(value, kind)
            if id(value) in self._open:
                return masks.CYCLE
            if len(self._open) >= MAX_DEPTH:
                return masks.TOO_DEEP
            self._open.add(id(value))
            try:
                if isinstance(value, dict):
                    return self._dict(value, kind if kind in SENSITIVE else None, person, columns)
                items = self._list(value, kind, person, columns)
                return items if isinstance(value, list) else tuple(items)
            finally:
                self._open.remove(id(value))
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
        if kind is Kind.ID or not (settled := settle(kind, text)):
            return self._text(text)
        mask = masks.make_mask(self._verdicts.key, settled, text)
        if kind is not Kind.TOKEN or len(text) >= 6:
            remember(self._known, text, settled, mask)
        if settled in SECRETS:
            return mask
        return text.replace(text.strip(), mask, 1)  # stray blanks around a value are often the bug

    def _text(self, text: str) -> str:
        if text not in self._clean:
            try:
                text, remembered = self._verdicts.scan(text)
            except Exception:
                return masks.FAILED
            for value, kind, mask in remembered:
                remember(self._known, value, kind, mask)
        self._texts.append(text)
        return text

    def _dict(self, value: dict[Any, Any], outer: Kind | None, person: bool, columns: Columns | None) -> dict[Any, Any]:
        layout, key_text = self._verdicts.layout(tuple(value))
        if key_text is not None:
            self._texts.append(key_text)
        person = person or (layout.about_person and not layout.about_thing and not _is_repository(value))
        person = person or (layout.table is not None and self._is_about_people(value, layout))
        named = self._named_kind(value, layout) if layout.namers else None
        simple = not (named or outer or person or columns or layout.statement or layout.columns)
        clean, keep = self._clean, self._texts.append
        copy: dict[Any, Any] = {}
        for field, item in zip(layout.fields, value.values(), strict=True):
            key, _, _, kind = field
            if key_text is None and (masked := self._value(key)) != key:
                key = unused_key(masked, copy, value)
            if simple and kind in _NO_CONTEXT:  # most fields, so it pays to skip the calls
                sort = type(item)
                if sort is str and item in clean and kind is not _OPAQUE:
                    keep(item)
                    copy[key] = item
                    continue
                if sort is str and kind is None:
                    copy[key] = self._text(item)
                    continue
                if sort in _NEVER_SENSITIVE or (sort is int and (kind or item < 10**5)):
                    copy[key] = item
                    continue
                if kind is not _OPAQUE:
                    copy[key] = self._value(item, None if kind in IF_PERSON else kind)
                    continue
            if named and field.key in layout.named:
                kind = named
            elif columns and kind is not Kind.EXEMPT and (column := columns.get(field.name.lstrip(":@$"))):
                kind = column
            elif field.key in layout.namers and (named or outer):
                kind = None
            else:
                kind = self._kind_of(field, item, outer, person)
            about_person = kind is Kind.PERSON or (person and field.word in vocabulary.WRAPPERS)
            copy[key] = self._value(item, kind, about_person, self._columns(value, layout, field))
        return copy

    def _kind_of(self, field: Field, item: Any, outer: Kind | None, person: bool) -> Kind | None:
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

    def _is_about_people(self, value: dict[Any, Any], layout: Layout) -> bool:
        table = value.get(layout.table) if layout.table else None
        return isinstance(table, str) and is_person(table)

    def _named_kind(self, value: dict[Any, Any], layout: Layout) -> Kind | None:
        for namer in layout.namers:
            name = value[namer]
            if isinstance(name, list | tuple) and name:  # the path in a validation error
                name = name[-1]
            if isinstance(name, str) and " " not in name and (kind := self._fields.kind(name)):
                if kind in SENSITIVE or kind in (Kind.EXEMPT, Kind.ID):
                    return kind
                if kind in IF_PERSON and self._is_about_people(value, layout):
                    return kind
        return None

    def _columns(self, value: dict[Any, Any], layout: Layout, field: Field) -> Columns | None:
        """Return the kinds of the parameters or the rows that `field` holds."""
        if not (layout.statement or layout.columns) or field.word not in PARAMETERS | ROWS:
            return None
        found: dict[int | str, Kind] = {}
        if layout.statement and isinstance(sql := value[layout.statement], str):
            statement = self._verdicts.statement(sql)
            if field.word in PARAMETERS:
                return statement.parameters
            if statement.about_people and statement.selects_all:
                found = {"name": Kind.NAME, "display_name": Kind.NAME, "city": Kind.ADDRESS}
            found |= statement.results
        if layout.columns and isinstance(names := value[layout.columns], list | tuple):
            kinds = [self._fields.kind(name) if isinstance(name, str) else None for name in names]
            person = "name" in found or Kind.EMAIL in kinds or self._is_about_people(value, layout)
            found |= {at: kind for at, kind in enumerate(kinds) if kind and (person or kind not in IF_PERSON)}
        return found

    def _list(self, value: Any, kind: Kind | None, person: bool, columns: Columns | None) -> list[Any]:
        if columns and not all(isinstance(item, dict | list | tuple) for item in value):
            return [self._value(item, columns.get(position)) for position, item in enumerate(value)]
        if len(value) == 2 and (paired := self._pair_kind(value[0], value[1], kind)):
            return [self._value(value[0]), self._value(value[1], paired)]
        copy = []
        previous: Any = None
        for item in value:
            if type(previous) is str and previous.startswith("-") and type(item) is str and kind is None:
                copy.append(self._argument(value[0], previous, item))
            else:
                copy.append(self._value(item, kind, person, columns))
            previous = item
        return copy

    def _pair_kind(self, name: Any, item: Any, outer: Kind | None) -> Kind | None:
        """Tell a header and its value from a list of two columns."""
        text = name.decode("latin-1") if isinstance(name, bytes) else name
        if outer in SENSITIVE or not isinstance(text, str) or not _FIELD_NAME.fullmatch(text):
            return None
        kind = self._fields.kind(text)
        if kind not in SENSITIVE:
            return None
        if isinstance(item, str) and re.fullmatch("[a-z_]+", item) and "-" not in text:
            names_column = "_" in item or item in vocabulary.LABELS or self._fields.kind(item) is not None
            return None if names_column or kind not in SECRETS or item == "username" else kind
        return kind

    def _argument(self, program: Any, option: str, item: str) -> Any:
        """Mask one argument of a command as it would be masked on the command line."""
        if item.startswith("-") or len(option) > 60:
            return self._value(item)
        if option.startswith("--") and "=" not in option and (kind := self._fields.kind(option)) in SENSITIVE:
            return self._value(item, kind)
        lead = f"{program if isinstance(program, str) and len(program) < 200 else ''} {option} "
        line = self._value(lead + item) if len(item) < 200 else ""
        return self._value(line.removeprefix(lead) if line.startswith(lead) else item)


def _is_repository(value: dict[Any, Any]) -> bool:
    """Code hosts give a repository a `full_name` too, as `owner/name`."""
    full_name = value.get("full_name")
    return type(full_name) is str and "/" in full_name and " " not in full_name
