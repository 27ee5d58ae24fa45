"""Exceptions that the application caught, and that its passing peers do not have."""

from collections.abc import Iterator
from dataclasses import replace

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import Handler, Raise, place_of
from crumbs_mcp._debugging.execution.facts import Evidence, Swallowed
from crumbs_mcp._debugging.execution.failure import CONTROL_FLOW

_MISSES = ("KeyError", "AttributeError")
"""Code catches these on purpose to look something up, as in a cache."""
_UNSURE = 0.4
"""The strength of an exception that may well be usual."""
_AT_ORIGIN = 0.7
"""The strength against the function that raised, as a share of that against the one that caught."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    failure = contrast.failure
    if not contrast.peers.passing and not contrast.run.failed:
        return
    unusual = [
        (raised, raised.handlers[-1], strength)
        for raised in contrast.execution.raises
        if raised.handlers and raised is not failure.raised and not failure.precedes(raised.at)
        if (strength := _strength(contrast, raised))
    ]
    unusual.sort(key=lambda one: -one[2])
    for place, (raised, handler, strength) in enumerate(unusual):
        exception = raised.exception
        line = exception.line or raised.function.line
        places = f"{raised.function.file}:{line}", f"{handler.function.file}:{handler.line}"
        facts, share = Swallowed(exception.type, exception.args, *places), strength / (1 + place)
        yield Evidence(handler.function.id, handler.line, facts, share, place_of(handler.call))
        yield Evidence(
            raised.function.id, line, replace(facts, is_origin=True), share * _AT_ORIGIN, place_of(raised.call)
        )


def _strength(contrast: Contrast, raised: Raise) -> float:
    """The digests of all peers tell whether its handler is new. Only the few traces tell whether its origin is."""
    handler, others = raised.handlers[-1], contrast.passing_executions
    if raised.exception.type in CONTROL_FLOW or _raises_again(handler):
        return 0
    if contrast.passing_blocks.get(handler.function.id) and _is_new_handler(contrast, handler):
        is_lookup = raised.exception.type in _MISSES and handler.function is raised.function
        return _UNSURE if is_lookup else 1
    is_usual = any(_origin(one) == _origin(raised) for other in others for one in other.raises)
    return 0 if is_usual or (contrast.peers.passing and raised.exception.type in _MISSES) else _UNSURE


def _raises_again(handler: Handler) -> bool:
    """A handler that ends in an exception has swallowed nothing."""
    ended = handler.call.record.raised if handler.call else None
    own = (block for block in handler.function.blocks if block.kind == "except" and block.line == handler.line)
    return ended is not None and any(ended.line in block.lines for block in own)


def _is_new_handler(contrast: Contrast, handler: Handler) -> bool:
    blocks = enumerate(handler.function.blocks)
    bits = sum(1 << number for number, block in blocks if block.kind == "except" and block.line == handler.line)
    taken = contrast.passing_blocks.get(handler.function.id, [])
    return bits != 0 and not any(bits & other for other in taken)


def _origin(raised: Raise) -> tuple[str, str, str]:
    return raised.exception.type, raised.function.file, raised.function.function
