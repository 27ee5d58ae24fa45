"""The shapes in which Sentry's SDKs and its server give the same thing. What has another shape counts as absent."""

from typing import Any

from crumbs_core.parsing.log_times import moment_of
from crumbs_core.parsing.loose_values import text
from crumbs_recorder._shared.ids import digest_id

_LEVELS = {"fatal": "critical", "log": "info", "warn": "warning", "trace": "debug"}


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


def plain_id(given: Any) -> str:
    return text(given, 100).replace("-", "").lower()


def hex_id(given: Any, digits: int) -> str | None:
    """An event's, a trace's or a span's id, if it is well formed."""
    found = plain_id(given)
    return found if len(found) == digits and found.strip("0") and not found.strip("0123456789abcdef") else None


def short_id(label: str) -> str:
    return digest_id(f"sentry {label}")[:16]


def level_of(given: Any, default: str) -> str:
    level = text(given).lower() or default
    return _LEVELS.get(level, level)


def typed_attributes(given: Any) -> dict[str, Any]:
    """The attributes of a streamed span or log record, each of which is an object with a type and a value."""
    return {name: held.get("value") if isinstance(held, dict) else held for name, held in mapping(given).items()}
