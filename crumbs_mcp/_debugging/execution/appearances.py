"""The values of a run in the order in which they appeared: each call's arguments, and later its outputs."""

from typing import Any, NamedTuple

from crumbs_mcp._debugging.execution.execution import Execution, LinkedCall, Moment
from crumbs_mcp._debugging.execution.failure import Failure


class Appearance(NamedTuple):
    """A call's arguments or its outputs. `parts` are the texts and numbers in them, each under its text."""

    at: Moment
    call: LinkedCall
    is_output: bool
    values: list[Any]
    parts: dict[str, Any]


def appearances_before(failure: Failure, execution: Execution) -> list[Appearance]:
    found = []
    for call in execution.calls:
        for at, is_output, values in ((call.start, False, [*call.arguments.values()]), (call.end, True, call.outputs)):
            if values and not failure.precedes(at):
                found.append(Appearance(at, call, is_output, values, {str(part): part for part in scalars_in(values)}))
    return sorted(found, key=lambda appearance: appearance.at)


def scalars_in(values: list[Any]) -> list[Any]:
    """Return the texts and numbers in some values. This runs for every call, so it keeps no paths."""
    found = []
    pending = list(values)
    for value in pending:  # grows as it is walked
        kind = type(value)
        if kind is dict:
            pending += [item for key, item in value.items() if key not in ("__type__", "<cut>")]
        elif kind is list:
            pending += value
        elif kind is str:
            if text := _without_marker(value):
                found.append(text)
        elif kind is int or kind is float:
            found.append(value)
    return found


def texts_in(values: list[Any]) -> list[str]:
    return [str(value) for value in scalars_in(values)]


def _without_marker(text: str) -> str:
    """The recorder marks where it cut a value, and an object of which it has only the class."""
    if not text.endswith(">"):
        return text
    if text[0] == "<" and text[1:-1].isidentifier():
        return ""
    start, marker, _ = text.partition("<cut: ")
    return start.rpartition(" ")[0] if marker else text
