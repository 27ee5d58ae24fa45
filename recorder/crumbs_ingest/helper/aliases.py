"""Finds the values that a MongoDB query returned under another name than their field's, which redaction needs."""

from collections.abc import Iterator
from typing import Any

_RESHAPING = ("$project", "$addFields", "$set", "$group")
_KEEPING = ("$first", "$last", "$min", "$max", "$push", "$addToSet", "$toString", "$toLower", "$toUpper")


def renamed_values(data: dict[str, Any]) -> list[dict[str, Any]]:
    """Return for each row the values of its aliases, under the names of their fields."""
    params = data.get("params")
    if not isinstance(params, dict):
        return []
    stages = [stage for stage in params.get("pipeline") or () if isinstance(stage, dict)]
    fields: dict[str, str] = {}
    for shape in [params.get("projection"), *(stage.get(name) for stage in stages for name in _RESHAPING)]:
        fields |= {alias: fields.get(field, field) for alias, field in _aliases(shape)}
    rows = [row for row in data.get("rows") or () if isinstance(row, dict)]
    return [{field: row[alias]} for row in rows for alias, field in fields.items() if alias in row]


def _aliases(shape: Any) -> Iterator[tuple[str, str]]:
    for alias, expression in shape.items() if isinstance(shape, dict) else ():
        if isinstance(expression, dict):
            expression = next((expression[name] for name in _KEEPING if name in expression), None)
        if isinstance(expression, str) and expression.startswith("$"):
            yield alias, expression[1:]
