"""Finishes a recorded `db.query`. This comes before redaction, which masks a row's values by their columns' names."""

from typing import Any

from crumbs_ingest.helper.aliases import renamed_values
from crumbs_ingest.helper.columns import column_names
from crumbs_recorder._shared.sql import WRITES, shape, standard_form


def finish_query(event: dict[str, Any]) -> None:
    """Turn the event's `result` into `data.rows`, and name an event that the recorder left unnamed."""
    data, result = event["data"], event.pop("result", None)
    if not result and event["name"]:
        return
    statement = (result and result.get("statement")) or data.get("statement") or ""
    system = data.get("system", "")
    statement = standard_form(statement, system)
    if result:
        labels = tuple(result["labels"])
        columns = column_names(statement, labels)
        data["rows"] = [_named_row(row, labels, columns) for row in result["rows"]]
        if system == "mongodb":
            event["unstored"] = renamed_values(data)
    if not event["name"]:
        operation, table, _ = shape(statement)
        event["name"] = data["operation"] = operation
        if table and operation in (*WRITES, "SELECT", "COPY"):
            event["name"], data["table"] = f"{operation} {table}", table
        elif table and operation == "CALL":
            event["name"] = f"CALL {table}"


def _named_row(row: Any, labels: tuple[str, ...], columns: list[str]) -> dict[str, Any]:
    """A row is a list in the order of the labels, a dictionary by label, or one bare value."""
    if not isinstance(row, dict):
        return dict(zip(columns, row if isinstance(row, list) else [row]))  # noqa: B905 - a keyword makes it slow
    if tuple(row) == labels:
        return dict(zip(columns, row.values(), strict=True))
    # A dictionary keeps only one of several values with the same label, and only the driver knows which.
    column_of = dict(zip(labels, columns, strict=True))
    return {column_of[key] if labels.count(key) == 1 else key: value for key, value in row.items()}
