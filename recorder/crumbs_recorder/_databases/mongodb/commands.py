"""Describes a command: its operation, its collection, its values, and its form without those values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from crumbs_recorder._databases.queries import MAX_PARAMETER_SETS
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import snapshot
from crumbs_recorder._shared.sql import StatementShape

_ENVELOPE = frozenset(
    ("lsid", "txnNumber", "autocommit", "startTransaction", "readConcern", "writeConcern", "ordered", "cursor")
) | {"singleBatch", "batchSize", "maxTimeMS", "apiVersion", "apiStrict", "apiDeprecationErrors", "recoveryToken"}
_LISTS = ("documents", "updates", "deletes", "ops")
_FIELDS = {"q": "filter", "query": "filter", "u": "update"}
_NO_COLLECTION = ("createUser", "updateUser", "dropUser", "usersInfo", "createRole", "dropRole", "getLog")
_DEFINITIONS = {"createIndexes": "CREATE", "dropIndexes": "DROP", "dropDatabase": "DROP", "collMod": "ALTER"}
_LISTINGS = ("listCollections", "listIndexes", "listDatabases", "buildinfo", "buildInfo")


def shape_of(name: str, command: Mapping[str, Any]) -> StatementShape:
    """Return the operation, which for a write or a definition is SQL's word, and the collection."""
    operation = _DEFINITIONS.get(name) or ("SHOW" if name in _LISTINGS else name.upper())
    if operation == "FINDANDMODIFY":
        operation = "DELETE" if command.get("remove") else "UPDATE"
    collection = command.get(name)
    return StatementShape(operation, collection if type(collection) is str and name not in _NO_COLLECTION else None)


def values_of(name: str, command: Mapping[str, Any]) -> dict[str, Any]:
    """Copy what the application gave. A filter is always `filter`, and a lone update or delete is not in a list."""
    values = {}
    for field, value in command.items():
        if field in _LISTS and len(value) == 1 and field in ("updates", "deletes"):
            values.update(_named(value[0]))
        elif field in _LISTS:
            items = value[:MAX_PARAMETER_SETS]
            values[field] = [_named(item) if field in ("updates", "deletes") else decoded(item) for item in items]
            if len(value) > len(items):
                values[field].append(f"<cut: {len(value)} items in all>")
        elif field != name and field not in _ENVELOPE and not field.startswith("$"):
            values.update(_named({field: value}))
    copied: dict[str, Any] = snapshot(values)
    return copied


def statement_of(name: str, collection: str | None, values: dict[str, Any]) -> str:
    """Return a command as JSON with `?` for each value, so that its runs can be told to be the same."""
    return str(real.json_dumps({name: collection or 1, **_form(values)}, ensure_ascii=False))


def decoded(document: Any) -> Any:
    """Return a document that the application has left as BSON as a dictionary."""
    bson = real.modules["bson"]
    is_raw = issubclass(type(document), real.modules["bson.raw_bson"].RawBSONDocument)
    return bson.decode(document.raw) if is_raw else document


def _named(fields: Mapping[str, Any]) -> dict[str, Any]:
    given = {field: value for field, value in fields.items() if value is not False}
    return {_FIELDS.get(field, field): decoded(value) for field, value in given.items()}


def _form(value: Any) -> Any:
    if isinstance(value, dict):
        return {field: _form(item) for field, item in value.items() if field != "<cut>"}
    forms = [_form(item) for item in value if isinstance(item, dict)] if isinstance(value, list) else []
    return [form for place, form in enumerate(forms) if form not in forms[:place]] or "?"
