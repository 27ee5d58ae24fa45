"""Takes what has a field of its own out of a span's or a log record's attributes."""

from typing import Any

from crumbs_core.parsing.stacks import locate, parse_stack


def take(attributes: dict[str, Any], *names: str) -> Any:
    """Remove all the spellings of one attribute, and return the value of the first that is there, or None."""
    found = None
    for name in names:
        if name in attributes:
            value = attributes.pop(name)
            if found is None:
                found = value
    return found


def take_integer(attributes: dict[str, Any], *names: str) -> int | None:
    """As `take`, for a count or a code. Some systems give every value as text."""
    value = take(attributes, *names)
    if value is None or type(value) is int:
        return value
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        attributes[names[0]] = value
        return None


def take_prefixed(attributes: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Remove the attributes whose names start with a prefix, and return them by the rest of their names."""
    return {name[len(prefix) :]: attributes.pop(name) for name in list(attributes) if name.startswith(prefix)}


def take_caller(attributes: dict[str, Any], data: dict[str, Any]) -> None:
    """Set `caller`, if the attributes name a line of the application's own code."""
    file = attributes.get("code.file.path") or attributes.get("code.filepath")
    if isinstance(file, str):
        path, own = locate(file)
        if own and (line := take_integer(attributes, "code.line.number", "code.lineno")):
            take(attributes, "code.file.path", "code.filepath")
            data["caller"] = f"{path}:{line}"


def take_exception(attributes: dict[str, Any]) -> dict[str, Any]:
    """The `data` of the exception that the attributes describe, or nothing."""
    kind, message = take(attributes, "exception.type"), take(attributes, "exception.message")
    stack = take(attributes, "exception.stacktrace")
    if not (kind or message or stack):
        return {}
    take(attributes, "exception.escaped")  # deprecated, and false in Python even for one that did escape
    data = parse_stack(str(stack)) | {"stacktrace": str(stack)} if stack else {}
    if message is not None:
        data["message"] = str(message)
    return data | {"type": str(kind or data.get("type") or "Error")}
