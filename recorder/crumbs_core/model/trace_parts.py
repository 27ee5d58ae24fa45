"""Parts of a call trace: the excerpt that an export holds, and the values that the program handled."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.calls import MEDIA_TYPE, CallTrace


def names_trace(record: Mapping[str, object] | None) -> bool:
    """Whether a stored event's attachment is a call trace."""
    ref = attachment_ref(record)
    return ref is not None and ref.media_type == MEDIA_TYPE


def excerpt_of(trace: CallTrace, starts: Collection[int]) -> CallTrace:
    """Return the calls that began at these readings and their callers, each with its branches and exceptions."""
    places = {place for place, call in enumerate(trace.calls) if call.start in starts}
    for place in reversed(range(len(trace.calls))):
        if place in places and (parent := trace.calls[place].parent) is not None:
            places.add(parent)
    kept = [trace.calls[place] for place in sorted(places)]
    calls: dict[int | None, int] = {place: new for new, place in enumerate(sorted(places))}
    exceptions = [one for one in trace.exceptions if {one.call, *(by.call for by in one.handlers)} & calls.keys()]
    named = {call.function for call in kept} | {exception.function for exception in exceptions}
    named |= {branch.function for branch in trace.branches if branch.call in calls}
    named |= {handler.function for one in exceptions for handler in one.handlers if handler.call in calls}
    functions = {place: new for new, place in enumerate(sorted(named))}

    def moved(item: Any) -> Any:
        return replace(item, function=functions[item.function], call=calls.get(item.call))

    return replace(
        trace,
        functions=[trace.functions[place] for place in functions],
        calls=[replace(call, function=functions[call.function], parent=calls.get(call.parent)) for call in kept],
        branches=[moved(branch) for branch in trace.branches if branch.call in calls],
        exceptions=[
            replace(moved(one), handlers=[moved(handler) for handler in one.handlers if handler.call in calls])
            for one in exceptions
        ],
        excerpt=True,
    )


def recorded_values(trace: CallTrace) -> Iterator[Any]:
    """Yield the arguments, results, variables and conditions, without the numbers and names that structure them."""
    for call in trace.calls:
        for named in (call.arguments, call.result or {}, *call.yields):
            yield from named.values()
    for branch in trace.branches:
        yield from branch.values.values()
    yield from (exception.args for exception in trace.exceptions)
    yield from (block.condition for function in trace.functions for block in function.blocks)
