"""The shapes in which Sentry's SDKs and its server give the same thing. What has another shape counts as absent."""

from typing import Any

from crumbs_core.parsing.log_times import moment_of


def mapping(given: Any) -> dict[str, Any]:
    """An object, a list of pairs, or a list of objects with `key` and `value`."""
    if isinstance(given, dict):
        return given
    items = given if isinstance(given, list) else []
    pairs = ((item.get("key"), item.get("value")) if isinstance(item, dict) else item for item in items)
    return {str(pair[0]): pair[1] for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2}


def objects(given: Any) -> list[dict[str, Any]]:
    """A list of objects, bare or under `values`."""
    items = given.get("values") if isinstance(given, dict) else given
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def seconds(given: Any) -> float | None:
    """A time as a number or in RFC 3339."""
    moment = moment_of(given)
    return moment.seconds if moment else None


def present(values: dict[str, Any]) -> dict[str, Any]:
    """Without the empty values, of which the server adds many."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}
