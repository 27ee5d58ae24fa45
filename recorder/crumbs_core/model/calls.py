"""What the application's code did in a run. `recorder/spec/calls.md` describes the stored form.

An operation's event has a digest of the blocks that ran, and may have the whole trace as its attachment.
"""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import orjson

from crumbs_core.model.event import Event, text_of

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MEDIA_TYPE = "application/vnd.crumbs.calls+json"


def blocks_taken(operation: Event) -> dict[str, int]:
    """By the id of each function that ran, the blocks that it took as the bits of a number."""
    try:
        pairs = (pair.split(":") for pair in text_of(operation.record.get("blocks")).split())
        return {function: int(bits, 16) for function, bits in pairs}
    except ValueError:
        return {}


@dataclass
class CodeBlock:
    kind: str
    line: int
    lines: list[int]
    condition: str = ""
    operators: int = 0


@dataclass
class TracedFunction:
    id: str
    file: str
    function: str
    line: int
    end_line: int
    count: int
    blocks: list[CodeBlock]


@dataclass
class Raised:
    type: str
    line: int | None


@dataclass
class FunctionCall:
    """`function` and `parent` are places in the trace's lists. `start` and `end` are readings of its clock."""

    function: int
    start: int
    arguments: dict[str, Any]
    blocks: list[int]
    parent: int | None = None
    line: int | None = None
    end: int | None = None
    result: dict[str, Any] | None = None
    """The value, under the function's name."""
    yields: list[dict[str, Any]] = field(default_factory=list)
    raised: Raised | None = None
    partial: bool = False
    """Whether a limit let only part of it be recorded, so that `blocks` and `arguments` may lack some."""


@dataclass
class BranchTaken:
    function: int
    block: int
    at: int
    call: int | None = None
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class ExceptionOrigin:
    file: str
    function: str
    line: int | None


@dataclass
class ExceptionHandler:
    function: int
    line: int
    at: int
    count: int
    call: int | None = None


@dataclass
class TracedException:
    type: str
    args: Any
    at: int
    origin: ExceptionOrigin
    function: int
    line: int | None
    handlers: list[ExceptionHandler]
    call: int | None = None


@dataclass
class LeftOut:
    """How much of the run a limit kept out of its trace."""

    calls: int = 0
    branches: int = 0
    exceptions: int = 0


@dataclass
class CallTrace:
    functions: list[TracedFunction]
    calls: list[FunctionCall]
    branches: list[BranchTaken]
    exceptions: list[TracedException]
    left_out: LeftOut = field(default_factory=LeftOut)
    excerpt: bool = False
    """Whether an export has cut the trace down to the calls that the summary rests on."""
    only_counted: bool = False
    """Whether it comes from a coverage's counters, and so has no calls, no values and no order."""


def parse_trace(content: bytes) -> CallTrace | None:
    """Return None for an attachment that is no trace, or that refers to a function, call or block which it lacks."""
    try:
        trace = _adapter().validate_python(orjson.loads(content))  # which allows no integer over 64 bits
    except ValueError:
        return None
    return trace if _is_consistent(trace) else None


@functools.cache
def _adapter() -> "TypeAdapter[CallTrace]":
    from pydantic import TypeAdapter  # slow to import, and most questions need no trace

    return TypeAdapter(CallTrace)


def _is_consistent(trace: CallTrace) -> bool:
    functions, calls = range(len(trace.functions)), range(len(trace.calls))

    def has_blocks(function: int, blocks: list[int]) -> bool:
        return function in functions and all(0 <= block < len(trace.functions[function].blocks) for block in blocks)

    handlers = [handler for exception in trace.exceptions for handler in exception.handlers]
    in_calls: list[BranchTaken | TracedException | ExceptionHandler] = [*trace.branches, *trace.exceptions, *handlers]
    return (
        all(has_blocks(call.function, call.blocks) for call in trace.calls)
        and all(call.parent is None or 0 <= call.parent < number for number, call in enumerate(trace.calls))
        and all(has_blocks(branch.function, [branch.block]) for branch in trace.branches)
        and all(one.function in functions and (one.call is None or one.call in calls) for one in in_calls)
    )
