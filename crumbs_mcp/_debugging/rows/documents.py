"""Reads the filter and the update of a MongoDB command. A document's own fields count as its columns."""

from collections.abc import Iterator
from typing import Any

_OVERWRITING = ("$set", "$unset", "$currentDate")


def filter_terms(params: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each field that the filter tests, with the values that it must equal, if any."""
    stages = params.get("pipeline")
    first_stage = stages[0] if isinstance(stages, list) and stages and isinstance(stages[0], dict) else {}
    yield from _terms(params.get("filter", first_stage.get("$match")))


def updated_fields(params: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    """Yield each field that the update writes, and whether it starts from the field's own value, as `$inc` does."""
    update = params.get("update")
    for operator, fields in update.items() if isinstance(update, dict) else ():
        if not operator.startswith("$"):  # a field of a replacement
            yield _column(operator), False
        elif isinstance(fields, dict) and operator != "$setOnInsert":
            yield from ((_column(path), operator not in _OVERWRITING) for path in fields)


def _terms(condition: Any) -> Iterator[tuple[str, list[Any]]]:
    for path, test in condition.items() if isinstance(condition, dict) else ():
        if path.startswith("$"):
            terms = [term for part in (test if isinstance(test, list) else ()) for term in _terms(part)]
            yield from ((field, values if path == "$and" else []) for field, values in terms)
        else:
            value = test.get("$eq", test.get("$in")) if isinstance(test, dict) else test
            yield _column(path), [] if "." in path or value is None else [value]


def _column(path: str) -> str:
    return path.partition(".")[0].lower()
