"""Remembers which fields are the same, and harmless, in all events of one statement or one route.

The rules give equal fields equal verdicts, so of a later event only the other fields need masking. A value that is
known from elsewhere is still looked for in all of them.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from crumbs_redaction._kinds import Kind
from crumbs_redaction._layout import COLUMN_LISTS, Layout, LayoutField
from crumbs_redaction._statement import Columns, SqlStatement

_MAX_TEMPLATES = 2000
_MAX_CHARACTERS = 4_000_000
_DECIDE_FOR_OTHERS = ("system", "operation", "statement", "table_columns", "full_name", *COLUMN_LISTS)


class Context(NamedTuple):
    """What a dictionary's surroundings and its own values say about its fields."""

    layout: Layout
    outer: Kind | None
    person: bool
    columns: Columns | None
    named: Kind | None
    credentials: Columns | None
    prefix: str
    statement: SqlStatement | None
    is_simple: bool  # none of these says anything


class Template(NamedTuple):
    """It fits a dictionary with its keys for which `read` returns `values`."""

    context: Context
    constant: list[str]
    read: Callable[[Any], Any]
    values: Any
    text: str  # all texts in the keys and the constant fields
    containers: list[str]  # the constant fields that are lists or dictionaries
    plain: list[tuple[Any, Kind | None]]  # the fields that are not constant, divided as in `Layout`
    others: list[LayoutField]


class Templates:
    """By a statement or a route, with the keys. None stands for one that was seen once, and False for an unfit one."""

    def __init__(self) -> None:
        self.found: dict[tuple[Any, ...], Template | bool | None] = {}
        self._characters = 0

    def learn(self, key: tuple[Any, ...], value: dict[str, Any], masked: Any, context: Callable[[], Context]) -> None:
        """Take note of a dictionary that no template fits, and of its masked copy."""
        if len(self.found) >= _MAX_TEMPLATES or self._characters > _MAX_CHARACTERS:
            self.found.clear()
            self._characters = 0
        earlier = self.found.get(key, True)
        if earlier is True:
            self.found[key] = None
            self._characters += len(key[0])
        elif earlier is not False:
            template = _template(value, masked, context(), earlier)
            self.found[key] = template or False
            self._characters += len(template.text) if template else 0


def _template(value: dict[str, Any], masked: Any, context: Context, earlier: Template | None) -> Template | None:
    layout, statement = context.layout, context.statement
    if type(masked) is not dict or list(masked) != list(value) or "locals" in value:
        return None
    if statement and (statement.lookups or statement.pairs):  # its parameters say what its other fields are
        return None
    before = dict(zip(earlier.constant, earlier.values, strict=True)) if earlier else value
    texts = {key: _texts(item) for key, item in before.items() if item == value[key] == masked[key]}
    constant = [key for key, own in texts.items() if own is not None]
    deciding = {*_DECIDE_FOR_OTHERS, *layout.namers, layout.statement, layout.table, layout.columns}
    if len(constant) < 2 or not set(constant) >= deciding & value.keys():
        return None
    return Template(
        context,
        constant,
        itemgetter(*constant),
        tuple(value[key] if type(value[key]) is str else value[key].copy() for key in constant),
        "\0".join([*value, *(text for key in constant for text in texts[key] or ())]),
        [key for key in constant if type(value[key]) is not str],
        [] if context.person else [one for one in layout.plain if one[0] not in constant],
        [field for field in (layout.fields if context.person else layout.others) if field.key not in constant],
    )


def _texts(item: Any) -> list[str] | None:
    """Return the texts in a value that holds nothing else. A number can equal one that the rules treat differently."""
    texts = [*item, *item.values()] if type(item) is dict else item if type(item) is list else [item]
    return texts if all(type(text) is str for text in texts) else None
