"""Reads the items of one list together: what do they say about each other?"""

import re
from collections.abc import Sequence
from typing import Any

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._arguments import sensitive_arguments
from crumbs_redaction._columns import column_kinds
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import IF_RANDOM, SECRETS, SENSITIVE, Kind
from crumbs_redaction._layout import as_name
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import looks_like_password
from crumbs_redaction._statement import Columns

_FIELD_NAME = regex(r"[^\W\d][\w.-]{0,60}")
_HEADING = regex(r"[^\W\d][\w .-]{0,60}")
_SETS = (dict, list, tuple)
_SUBCOMMANDS = frozenset({"set", "AUTH", "add_user", "change_password"})


def item_kinds(items: Sequence[Any], fields: FieldNames) -> tuple[dict[int, Kind], dict[int, int]]:
    """Return the kinds of the items that others give away, and where the value begins in an item such as `-pX`."""
    if len(items) == 2 and (compared := _compared_with_field(items, fields)):
        return compared, {}
    kinds: dict[int, Kind] = {}
    is_command = False
    for at, item in enumerate(items):
        name = item.decode("latin-1") if type(item) is bytes else item
        if type(name) is not str or len(name) > 200:
            continue
        is_command = is_command or name.startswith("-") or name in _SUBCOMMANDS
        is_name = at + 1 < len(items) and at not in kinds and _FIELD_NAME.fullmatch(name)
        if is_name and (kind := fields.kind(name)) in SENSITIVE and kind:
            is_value = _is_value_of_pair if len(items) == 2 else is_value_among_many
            if is_value(name, kind, items[at + 1], fields):
                kinds[at + 1] = kind
    if not is_command:
        return kinds, {}
    texts = [as_name(item) for item in items]
    arguments = list(sensitive_arguments(texts, fields))
    return kinds | {at: kind for at, _, kind in arguments}, {at: start for at, start, _ in arguments}


def _compared_with_field(pair: Sequence[Any], fields: FieldNames) -> dict[int, Kind]:
    """In an expression of MongoDB, such as `{"$eq": ["$password", "x"]}`, one operand names the other."""
    first, second = map(_field_path, pair)
    kind = fields.kind(first or second) if bool(first) != bool(second) else None
    return {1 if first else 0: kind} if kind and kind in SENSITIVE else {}


def _field_path(operand: Any) -> str:
    """Return the field that an operand reads, also through an operator such as `$toLower`, or else nothing."""
    if type(operand) is dict and len(operand) == 1 and str(next(iter(operand))).startswith("$"):
        [operand] = operand.values()
        operand = operand[0] if type(operand) is list and len(operand) == 1 else operand
    is_path = type(operand) is str and operand.startswith("$") and not operand.isupper()  # unlike a shell's variable
    return operand.lstrip("$") if is_path and _FIELD_NAME.fullmatch(operand.lstrip("$")) else ""


def _is_value_of_pair(name: str, kind: Kind, item: Any, fields: FieldNames) -> bool:
    """Tell a header and its value from a list of two columns."""
    if isinstance(item, str) and re.fullmatch("[a-z_]+", item) and "-" not in name:
        names_column = "_" in item or item in vocabulary.LABELS or fields.kind(item) is not None
        return kind in SECRETS and not names_column and item != "username"
    return True


def is_value_among_many(name: str, kind: Kind, item: Any, fields: FieldNames) -> bool:
    """Tell a value from the next name, in a row of a key-value table or in a command such as `HSET`."""
    if kind not in SECRETS or not isinstance(item, str):
        return False
    is_header = name.lower() in ("authorization", "cookie", "set-cookie") and bool(re.search("[ =]", item))
    return is_header or (looks_like_password(item) and fields.kind(item) not in SENSITIVE - IF_RANDOM)


def heading_kinds(rows: Sequence[Any], fields: FieldNames) -> Columns:
    """Return the kinds of the columns, if the first of `rows` names them, as it does in parsed CSV."""
    names = rows[0]
    if type(names) not in (list, tuple) or len(names) < 2:
        return {}
    if not all(type(name) is str and _HEADING.fullmatch(name) for name in names):
        return {}
    if not all(type(row) is type(names) and len(row) == len(names) for row in rows):
        return {}
    kinds = column_kinds(names, fields)
    if len(names) == 2 and (kinds[0] or names[0].lower().endswith("type")):
        return {}  # names with their values
    return {at: kind for at, kind in enumerate(kinds) if kind}


def is_batch(parameters: Any, slots: int) -> bool:
    """Tell several sets of a statement's parameters from one set that holds only arrays or documents."""
    if type(parameters) not in (list, tuple):
        return False
    for one in parameters:
        if not isinstance(one, _SETS):
            return False
    return len(parameters) != slots or all(isinstance(one, dict) or len(one) == slots for one in parameters)
