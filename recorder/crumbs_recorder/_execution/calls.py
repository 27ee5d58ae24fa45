"""The calls that a trace records: whole, from some point on, or as a sketch."""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any, TypeVar

from crumbs_recorder._execution.probes import Counter, Listener, calling_frame
from crumbs_recorder._execution.values import brief, masked
from crumbs_recorder._shared import real

T = TypeVar("T")

_MAX_YIELDS = 5
_SUSPENDS = 0x20 | 0x80 | 0x200  # CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR


class Call(Counter):
    """The probes of a call that is recorded. `record` has its fields of `recorder/spec/calls.md`."""

    __slots__ = ("copy_value", "counter", "is_marked", "parent", "record")
    listener: Listener

    def __init__(self, counter: Counter, listener: Listener, parent: Call | None, is_marked: bool) -> None:
        self.taken = counter.function.only_start.copy()
        self.function = counter.function
        self.counter = counter
        self.frequent = counter.frequent
        self.listener = listener
        self.parent = parent
        self.is_marked = is_marked
        """Whether it runs under Django's `sensitive_variables`."""
        self.copy_value: Callable[[Any], Any] = masked if is_marked or self.function.info.hides_values else brief
        self.record: dict[str, Any] = {}

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:  # noqa: SIM105 - `suppress` needs room on the stack
            self.listener.note_exit(self, error, real.getframe(1))
        except RecursionError:
            pass

    def returned(self, value: T) -> T:
        try:  # noqa: SIM105
            self.record["result"] = self.copy_value(value)
        except RecursionError:
            pass
        return value

    def yielded(self, value: T) -> T:
        try:
            values = self.record.setdefault("yields", [])
            if len(values) < _MAX_YIELDS:
                values.append(self.copy_value(value))
        except RecursionError:
            pass
        return value

    def took(self, block: int, *operands: object) -> bool:
        try:
            self.taken[block] = True
            self.record["blocks"].append(block)
            if not self.counter.taken[block]:
                self.counter.taken[block] = True
                self.counter.bits |= 1 << block
                self.listener.note_branch(self, block, operands, calling_frame())
        except RecursionError:
            pass
        return True


def unchanged_arguments(frame: FrameType, parameters: tuple[str, ...]) -> dict[str, object]:
    """The arguments of a call that is under way, as far as its function never assigns to their parameters."""
    variables, assigned = variables_of(frame), _assigned_names(frame.f_code)
    return {name: variables[name] for name in parameters if name not in assigned and name in variables}


def variables_of(frame: FrameType) -> dict[str, Any]:
    """The local variables of an instrumented function, which never reads them by `locals()` itself."""
    code, variables = frame.f_code, frame.f_locals
    found = dict(variables)
    if sys.version_info < (3, 13) and frame.f_trace is None:  # the frame's copy would keep the values alive
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            variables.pop(name, None)
    return found


@functools.lru_cache(maxsize=4096)
def _assigned_names(code: CodeType) -> set[str]:
    """`dis.get_instructions` would be much slower."""
    places, instructions = set(), code.co_code
    for operation, place in zip(instructions[::2], instructions[1::2]):
        name = dis.opname[operation]
        if name in ("STORE_FAST", "STORE_DEREF"):
            places.add(place)
        elif name.startswith("STORE_FAST_"):  # two instructions in one
            places.update((place >> 4,) if "LOAD" in name else divmod(place, 16))
    return {name for place, name in enumerate(code.co_varnames) if place in places}


def can_sketch(counter: Counter) -> bool:
    """A sketch knows nothing of yields and of sensitive values."""
    code = counter.function.code
    return code is not None and not code.co_flags & _SUSPENDS and not counter.function.info.hides_values


def with_sketches(recorded: list[Call], counters: list[Counter], listener: Listener) -> list[Call]:
    """All calls in the order in which they began. A sketch's parent is the innermost call that it lies within."""
    sketched = [_from_sketch(counter, counter.last_sketch, listener) for counter in counters if counter.last_sketch]
    calls = sorted([*recorded, *sketched], key=lambda call: call.record["start"])
    around: list[Call] = []
    for call in calls if sketched else ():
        start = call.record["start"]
        while around and around[-1].record.get("end", start) < start:
            around.pop()
        if around and "line" not in call.record:
            call.parent = around[-1]
        elif around and "line" not in around[-1].record and around[-1].parent is call.parent:
            call.parent, call.record["line"] = around[-1], None
        around.append(call)
    return calls


def _from_sketch(counter: Counter, sketch: list[Any], listener: Listener) -> Call:
    end, start, arguments, result = sketch
    call = Call(counter, listener, None, False)
    call.record = {"blocks": [], "start": start, "end": end, "partial": True, "result": _copy_of_simple(result)}
    call.record["arguments"] = dict(zip(counter.function.info.parameters, map(_copy_of_simple, arguments)))
    return call


def _copy_of_simple(value: Any) -> Any:
    return f"<{value[0]}>" if type(value) is tuple else brief(value)
