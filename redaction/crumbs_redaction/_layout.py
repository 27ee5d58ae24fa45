"""Reads the keys of one dictionary together: what do they say about each other's values?"""

from typing import Any, NamedTuple

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._columns import is_value_column
from crumbs_redaction._fields import FieldNames, last_word, split_words
from crumbs_redaction._kinds import IF_PERSON, Kind

_STATEMENTS = vocabulary.words("statement sql query")
_TABLES = vocabulary.words("table collection model entity")
PARAMETERS = vocabulary.words("params parameters args bindings binds values vars variables")
ROWS = vocabulary.words("rows row result results records data")
COLUMN_LISTS = ("columns", "primary_key")
ROW_IMAGES = ("key", "before", "after", "rows")
_READ_IN_CONTEXT = (*COLUMN_LISTS, *ROW_IMAGES, "locals", "table_columns", "statement")
_WORDS_IN_CONTEXT = PARAMETERS | ROWS | vocabulary.FORMS
_PERSONAL = frozenset({Kind.EMAIL, Kind.PHONE, Kind.BIRTH_DATE, Kind.NATIONAL_ID, Kind.NAME, Kind.CARD, Kind.IBAN})


class LayoutField(NamedTuple):
    """One key of a dictionary."""

    key: Any
    name: str  # the key as text
    word: str  # its last word
    kind: Kind | None


class Layout(NamedTuple):
    """What the keys of a dictionary say, whatever their values are."""

    fields: list[LayoutField]
    about_person: bool
    about_thing: bool
    namers: list[Any]  # keys whose value names the field that another holds: {"name": "cookie", "value": ...}
    named: frozenset[Any]
    statement: Any  # the keys that hold SQL, a table's name and a list of columns, or None
    table: Any
    columns: Any
    plain: list[tuple[Any, Kind | None]]  # the keys that say nothing, or only `ID`, unless the whole is about a person
    others: list[LayoutField]


def as_name(value: object) -> str:
    """Return a key or an argument as text, or nothing if it is neither text nor bytes."""
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return value if isinstance(value, str) else ""


def read_layout(keys: tuple[Any, ...], fields: FieldNames) -> Layout:
    """Return the layout of a dictionary with these keys."""
    read = []
    for key in keys:
        name = as_name(key)
        read.append(LayoutField(key, name, last_word(name), fields.kind(name)))
    kinds = {field.kind for field in read}
    words = {field.word for field in read}
    postal = any(field.kind is Kind.ADDRESS and field.word not in ("address", "addr") for field in read)
    namers = [field.key for field in read if field.word in vocabulary.NAMERS]
    if "op" in keys and "path" in keys:  # JSON Patch
        namers.append("path")
    has_key = "key" in words  # then `data` and `content` are its value too
    named = frozenset(
        field.key
        for field in read
        if field.word in vocabulary.NAMED
        or ((has_key or field.name.startswith("value")) and is_value_column(field.name))
    )

    def holding(nouns: frozenset[str]) -> Any:
        return next((field.key for field in read if nouns.intersection(split_words(field.name)[-2:])), None)

    statement = holding(_STATEMENTS) if words & (PARAMETERS | ROWS) or "columns" in words else None
    table = next((field.key for field in read if field.word in _TABLES), None)
    columns = "columns" if "columns" in keys and words & ROWS else None
    plain: list[tuple[Any, Kind | None]] = []
    others = []
    for field in read:
        has_role = field.key == statement or field.key in named or (named and field.key in namers)
        has_role = has_role or field.key in _READ_IN_CONTEXT or field.word in _WORDS_IN_CONTEXT
        if has_role or field.kind not in (None, Kind.ID, Kind.NAME_IF_PERSON):
            others.append(field)
        else:
            plain.append((field.key, Kind.ID if field.kind is Kind.ID else None))
    return Layout(
        fields=read,
        about_person=bool(kinds & IF_PERSON.keys()) and bool(kinds & _PERSONAL or postal or "password" in words),
        about_thing=bool(words & vocabulary.THINGS),
        namers=namers if named else [],
        named=named,
        statement=statement,
        table=table,
        columns=columns,
        plain=plain,
        others=others,
    )
