"""Exceptions that the application caught, and that its passing peers do not have."""

from collections.abc import Iterator

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import Handler, Raise, place_of
from crumbs_mcp._debugging.execution.facts import Evidence, Swallowed
from crumbs_mcp._debugging.execution.failure import CONTROL_FLOW

_WITHOUT_PEERS = 0.4
"""The strength of an exception of which nothing tells whether it is usual."""
_AT_ORIGIN = 0.7
"""The strength against the function that raised, as a share of that against the one that caught."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    failure = contrast.failure
    if not contrast.peers.passing and not contrast.run.failed:
        return
    unusual = [
        (raised, raised.handlers[-1])
        for raised in contrast.execution.raises
        if raised.handlers and raised is not failure.raised and not failure.precedes(raised.at)
        if raised.exception.type not in CONTROL_FLOW and _is_unusual(contrast, raised)
    ]
    for place, (raised, handler) in enumerate(unusual):
        exception = raised.exception
        line = exception.line or raised.function.line
        places = f"{raised.function.file}:{line}", f"{handler.function.file}:{handler.line}"
        facts = Swallowed(exception.type, exception.args, *places)
        strength = (1 if contrast.peers.passing else _WITHOUT_PEERS) / (1 + place)
        yield Evidence(handler.function.id, handler.line, facts, strength, place_of(handler.call))
        yield Evidence(raised.function.id, line, facts, strength * _AT_ORIGIN, place_of(raised.call))


def _is_unusual(contrast: Contrast, raised: Raise) -> bool:
    """The digests of all peers tell whether its handler is new. Only the few traces tell whether its origin is."""
    if _is_new_handler(contrast, raised.handlers[-1]):
        return True
    others = contrast.passing_executions
    return bool(others) and all(_origin(one) != _origin(raised) for other in others for one in other.raises)


def _is_new_handler(contrast: Contrast, handler: Handler) -> bool:
    blocks = enumerate(handler.function.blocks)
    bits = sum(1 << number for number, block in blocks if block.kind == "except" and block.line == handler.line)
    taken = contrast.passing_blocks.get(handler.function.id, [])
    return not taken or (bits != 0 and not any(bits & other for other in taken))


def _origin(raised: Raise) -> tuple[str, str, str]:
    return raised.exception.type, raised.function.file, raised.function.function
