"""The names under which a pydantic model takes its secret fields."""

from __future__ import annotations

from typing import Any, get_args

_SECRET_TYPES = ("SecretStr", "SecretBytes", "Secret")


def secret_names(annotation: Any) -> list[str]:
    """The names and aliases of the fields, at any depth, that have a secret type or `repr=False`."""
    names: set[str] = set()
    models = [part for part in _parts(annotation) if _fields(part)]
    for model in models:  # grows as it is walked
        for name, field in _fields(model).items():
            parts = _parts(field.annotation)
            if field.repr is False or any(map(_is_secret, parts)):
                names.update(alias for alias in (name, field.alias, field.validation_alias) if type(alias) is str)
            models += [part for part in parts if _fields(part) and part not in models]
    return sorted(names)


def _parts(annotation: Any) -> list[Any]:
    """A type, and those that it is made of, as `list[Card] | None` is of `Card`."""
    inner = [part for argument in get_args(annotation) for part in _parts(argument)]
    return [getattr(annotation, "__origin__", annotation), *inner]


def _fields(kind: Any) -> dict[str, Any]:
    return getattr(kind, "__pydantic_fields__", {}) if isinstance(kind, type) else {}


def _is_secret(kind: Any) -> bool:
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return any(base.__name__ in _SECRET_TYPES and base.__module__ == "pydantic.types" for base in bases)
