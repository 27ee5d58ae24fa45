"""Fields that a class keeps out of its `repr`, which is how dataclasses, attrs and pydantic mark a secret."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

MASK = "<secret>"

listeners: list[Callable[[str], None]] = []
"""Each is told the text of a hidden field, so that it can be masked elsewhere too."""


def mask_hidden_fields(kind: type, fields: dict[str, Any]) -> dict[str, Any]:
    """An object's fields, with a mask for each hidden one. An empty value is evidence, and stays."""
    for name in hidden_names(kind):
        value = fields.get(name)
        if value is None or (type(value) is str and not value):
            continue
        fields[name] = MASK
        if type(value) is str:
            for listener in listeners:
                listener(value)
    return fields


def hidden_names(kind: type) -> list[str]:
    """Reads the classes' own dictionaries, so that no metaclass of the application runs."""
    names = []
    for base in kind.__mro__[:-1]:
        members = base.__dict__
        for table in ("__dataclass_fields__", "__pydantic_fields__", "model_fields", "__fields__"):
            if type(members.get(table)) is dict:
                names += [name for name, field in members[table].items() if _is_hidden(field)]
        names += [field.name for field in members.get("__attrs_attrs__", ()) if _is_hidden(field)]
    return names


def _is_hidden(field: Any) -> bool:
    """Pydantic 1 keeps a field's options in `field_info`."""
    return getattr(getattr(field, "field_info", field), "repr", True) is False
