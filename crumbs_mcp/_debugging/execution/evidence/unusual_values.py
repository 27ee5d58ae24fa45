"""Arguments and results that are unlike those of the same function in passing runs.

An unusual value spreads through the calls that follow. It counts only against a call that was given none itself.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import orjson

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import Execution, LinkedCall
from crumbs_mcp._debugging.execution.facts import ChangedResult, Evidence, NewCall, UnusualValue
from crumbs_mcp._runs.values import is_opaque, is_volatile

_MIN_PASSING_CALLS = 2
_MAX_USUAL_SHAPES = 2
"""A parameter that has more shapes takes anything."""
_RESULT = ""
"""Stands beside the names of a function's parameters."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    for one in _differences(contrast) if contrast.passing_executions else ():
        yield replace(one, strength=one.strength * contrast.certainty_of_values)


def _differences(contrast: Contrast) -> Iterator[Evidence]:
    passing: dict[str, list[LinkedCall]] = {}
    new: list[LinkedCall] = []
    for id in contrast.blocks:
        passing[id] = [call for other in contrast.passing_executions for call in other.calls_of.get(id, ())]
        if calls := _new_calls(contrast.execution.calls_of.get(id, []), passing[id]):
            yield Evidence(id, calls[0].function.line, NewCall(), 1, calls[0].place)
            new += calls if len(passing[id]) >= _MIN_PASSING_CALLS else []
    new = [call for call in new if not contrast.failure.precedes(call.end) or call.record.raised]
    usual = {id: _usual_shapes(passing[id]) for id in {call.function.id for call in new}}
    yield from _unusual_shapes(contrast.execution, new, usual)
    yield from _changed_results(new, passing)


def _new_calls(calls: list[LinkedCall], passing: list[LinkedCall]) -> list[LinkedCall]:
    """A call that does just what one in a passing run did is unlikely to be at fault. Return the others."""
    known = set(map(_behaviour, passing))
    return [call for call in calls if not call.record.partial and _behaviour(call) not in known]


def _behaviour(call: LinkedCall) -> bytes:
    return _comparable([call.arguments, call.record.blocks, call.record.result, call.record.yields])


def _shape(value: Any) -> str:
    """Return a value's type, and whether it is empty, zero or negative."""
    if value is None or isinstance(value, bool):
        return str(value)
    if isinstance(value, int | float):
        sign = "a positive number" if value > 0 else "a negative number"
        return sign if value else "zero"
    if is_opaque(value):
        return str(value[1:-1])
    if isinstance(value, dict) and "__type__" in value:
        return str(value["__type__"])
    kind = type(value).__name__
    return f"a non-empty {kind}" if value else f"an empty {kind}"


def _values(call: LinkedCall) -> Iterator[tuple[str, Any]]:
    yield from call.arguments.items()
    for output in call.outputs:
        yield _RESULT, output


def _usual_shapes(calls: list[LinkedCall]) -> dict[str, set[str]]:
    shapes: dict[str, set[str]] = {}
    for call in calls:
        for name, value in _values(call):
            shapes.setdefault(name, set()).add(_shape(value))
    return {name: seen for name, seen in shapes.items() if len(seen) <= _MAX_USUAL_SHAPES}


def _unusual_shapes(
    execution: Execution, calls: list[LinkedCall], usual: dict[str, dict[str, set[str]]]
) -> Iterator[Evidence]:
    unusual: dict[LinkedCall, dict[str, Any]] = {}
    for call in calls:
        shapes = usual[call.function.id]
        if found := {
            name: value for name, value in _values(call) if name in shapes and _shape(value) not in shapes[name]
        }:
            unusual[call] = found
    sources: dict[str, tuple[LinkedCall, int, UnusualValue]] = {}
    for call, values in sorted(unusual.items(), key=lambda item: item[0].end if _RESULT in item[1] else item[0].start):
        name, value = next(iter(values.items()))
        shapes_seen = sorted(usual[call.function.id][name])
        if name == _RESULT:
            source, line, facts = call, call.last_line, UnusualValue(value, shapes_seen)
        elif call.parent:
            source, line = call.parent, call.record.line or call.parent.function.line
            facts = UnusualValue(value, shapes_seen, call.function.function, name)
        else:
            continue
        if not _received(source, execution.children.get(source, []), value, unusual):
            sources.setdefault(source.function.id, (source, line, facts))
    for place, (id, (source, line, facts)) in enumerate(sources.items()):
        yield Evidence(id, line, facts, 1 / (1 + place), source.place)


def _received(
    call: LinkedCall, children: list[LinkedCall], value: Any, unusual: dict[LinkedCall, dict[str, Any]]
) -> bool:
    """Whether a call got the value, or any unusual argument, from elsewhere."""
    if unusual.get(call, {}).keys() - {_RESULT} or (value is not None and value in call.arguments.values()):
        return True
    return any(_RESULT in unusual.get(child, {}) and value in child.outputs for child in children)


def _changed_results(calls: list[LinkedCall], passing: dict[str, list[LinkedCall]]) -> Iterator[Evidence]:
    results = {id: _results_by_arguments(passing[id]) for id in {call.function.id for call in calls}}
    changed: dict[LinkedCall, Any] = {}
    for call in calls:
        if call.record.result and _has_known_arguments(call) and not is_volatile("", call.outputs[0]):
            first, *others = results[call.function.id].get(_comparable(call.record.arguments), [None])
            if others and first != call.outputs[0] and all(other == first for other in others):
                changed[call] = first
    outer = {call.parent for call in changed}
    innermost = [call for call in changed if call not in outer]
    first_calls = {call.function.id: call for call in reversed(innermost)}
    for place, call in enumerate(sorted(first_calls.values(), key=lambda call: call.end)):
        facts = ChangedResult(call.outputs[0], changed[call])
        yield Evidence(call.function.id, call.last_line, facts, 1 / (1 + place), call.place)


def _has_known_arguments(call: LinkedCall) -> bool:
    """Two objects whose copies are equal may differ in what was not copied."""
    return not any(isinstance(one, dict | list) or is_opaque(one) for one in call.record.arguments.values())


def _results_by_arguments(calls: list[LinkedCall]) -> dict[bytes, list[Any]]:
    found: dict[bytes, list[Any]] = {}
    for call in calls:
        if call.record.result and not call.record.partial:
            found.setdefault(_comparable(call.record.arguments), []).append(call.outputs[0])
    return found


def _comparable(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # an integer of more than 64 bits
        return ascii(value).encode()
