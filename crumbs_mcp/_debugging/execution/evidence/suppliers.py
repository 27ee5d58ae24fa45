"""The functions next to a bad value: they supplied the call that crashed or made it, or they handed it on.

A fault of omission, such as a missing conversion, gives birth to nothing. It is in a function that let a value through.
"""

import math
from collections.abc import Iterable, Iterator

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import LinkedCall
from crumbs_mcp._debugging.execution.facts import Birth, Evidence, OnStack, Supplied

_MIN_DISTINCTIVE = 3


def find(contrast: Contrast, others: list[Evidence]) -> Iterator[Evidence]:
    calls = {call.place: call for call in contrast.execution.calls}
    returned_by: dict[str, list[LinkedCall]] = {}
    for appearance in contrast.appearances:
        for text in appearance.parts if appearance.is_output else ():
            returned_by.setdefault(text, []).append(appearance.call)
    for one in others:
        found = one.facts
        if one.call and (isinstance(found, Birth) or (isinstance(found, OnStack) and found.depth == 0)):
            yield from _shared_out(contrast.execution.children.get(calls[one.call], []), one)
        if isinstance(found, Birth) and isinstance(found.value, str) and len(found.value) >= _MIN_DISTINCTIVE:
            yield from _shared_out(returned_by.get(found.value, []), one)


def _shared_out(calls: Iterable[LinkedCall], source: Evidence) -> Iterator[Evidence]:
    """The more functions there are, the less it says about each."""
    last = {
        call.function.id: (call, call.parent)
        for call in calls
        if call.parent and call.function.id != source.function and call.outputs not in ([], [None])
    }
    for id, (call, caller) in last.items():
        facts = Supplied(call.outputs[0], caller.function.function)
        yield Evidence(id, call.last_line, facts, source.strength / math.sqrt(len(last)), call.place)
