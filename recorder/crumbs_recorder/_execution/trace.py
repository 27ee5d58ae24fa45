"""Collects what the application's code does in one run, as the probes report it."""

from __future__ import annotations

import itertools
import sys
from types import FrameType, TracebackType
from typing import Any, NamedTuple, TypeVar

from crumbs_recorder._core import sensitive
from crumbs_recorder._core.frames import is_recorder, locate
from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.probes import Counter, Function
from crumbs_recorder._execution.values import brief, brief_operands, masked
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real

T = TypeVar("T")

_MAX_YIELDS = 5
_MAX_EXCEPTIONS = 200
_SHARE_OF_ONE_FUNCTION = 8
"""One function may use an eighth of a run's further calls."""
_ARGUMENTS_OF_ERROR = BaseException.__dict__["args"].__get__
_handled_exception = sys.exc_info


class Allowance(NamedTuple):
    """How many calls a run may record whole. With none, it records only what is new to the process."""

    first_calls: int
    """Of each function."""
    further_calls: int
    """Of all functions together."""


class Call(Counter):
    """The probes of a call that is recorded whole. `record` has its fields of `recorder/spec/calls.md`."""

    __slots__ = ("counter", "frame_id", "is_marked", "parent", "record", "trace")

    def __init__(self, counter: Counter, trace: Trace, frame: FrameType) -> None:
        self.add(0)
        self.function = counter.function
        self.counter = counter
        self.listener = self.trace = trace
        self.frame_id = id(frame)
        self.record: dict[str, Any] = {"blocks": []}
        self.parent: Call | None = None
        self.is_marked = False
        """Whether it runs under Django's `sensitive_variables`."""

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if kind is not None:
                self.trace.note_raised(self)
            self.trace.note_end(self, has_returned=kind is None)
        except RecursionError:
            pass

    def returned(self, value: T) -> T:
        try:  # noqa: SIM105 - `suppress` needs room on the stack
            self.record["result"] = self.copy(value)
        except RecursionError:
            pass
        return value

    def yielded(self, value: T) -> T:
        try:
            values = self.record.setdefault("yields", [])
            if len(values) < _MAX_YIELDS:
                values.append(self.copy(value))
        except RecursionError:
            pass
        return value

    def took(self, block: int, *operands: object) -> bool:
        try:
            self.add(block)
            self.record["blocks"].append(block)
            if block not in self.counter:
                self.counter.add(block)
                self.trace.note_branch(self, block, operands, real.getframe(1))
        except RecursionError:
            pass
        return True

    def copy(self, value: object) -> Any:
        return masked(value) if self.is_marked or self.function.info.hides_values else brief(value)


class Trace:
    """The items of `branches` and `exceptions` are those of the stored trace, but hold a `Function` and a `Call`."""

    def __init__(self, span: Span, allowance: Allowance) -> None:
        self.counters: dict[Function, Counter] = {}
        """Every function that ran, in the order of their first calls."""
        self.calls: list[Call] = []
        self.branches: list[dict[str, Any]] = []
        self.exceptions: dict[tuple[int, ...], dict[str, Any]] = {}
        self.exceptions_left_out = 0
        self.has_news = False
        """Whether the run took a block that no earlier run of the process took."""
        self.is_recording = True
        self._span = span
        self._first_calls, self._further_calls = allowance
        self._calls_per_function = self._first_calls + self._further_calls // _SHARE_OF_ONE_FUNCTION
        self._open: dict[int, Call] = {}
        """By the id of their frame, the recorded calls that have not ended."""
        self._clock = itertools.count(1).__next__

    def pause(self) -> None:
        """Ignore the calls that begin from now on, until `is_recording` is set again."""
        self.is_recording = False
        self._span.counters.clear()

    def clear(self) -> None:
        """Break the reference cycles, so that the application does not pay for their collection."""
        for held in (self.counters, self.calls, self.branches, self.exceptions, self._open):
            held.clear()

    @guarded
    def enter(self, function: Function, arguments: tuple[object, ...], frame: FrameType) -> Counter | None:
        """Return the probes of a call. Once the span's `counters` has the function, its calls no longer come here."""
        if not self.is_recording:
            return None
        counter = self.counters.get(function) or self.counters.setdefault(function, Counter(function, self))
        counter.count += 1
        if function.code is None:
            function.code, self.has_news = frame.f_code, True
        elif counter.recorded >= self._first_calls:
            if self._further_calls <= 0 or counter.recorded >= self._calls_per_function:
                self._span.counters[function] = counter
                return counter
            self._further_calls -= 1
        counter.recorded += 1
        return self._begin(Call(counter, self, frame), arguments, frame)

    def _begin(self, call: Call, arguments: tuple[object, ...], frame: FrameType) -> Call:
        call.parent, call.record["line"], call.is_marked = self._look_up(frame)
        if call.is_marked:
            sensitive.marks_at(frame, self._span)
        copy = masked if call.is_marked or call.function.info.hides_values else brief
        call.record["arguments"] = dict(zip(call.function.info.parameters, map(copy, arguments)))
        call.record["start"] = self._clock()
        self.calls.append(call)
        self._open[call.frame_id] = call
        return call

    def _look_up(self, frame: FrameType | None) -> tuple[Call | None, int | None, bool]:
        """The nearest recorded call on the stack, its present line, and whether a sensitive mark holds."""
        readers, is_marked = sensitive.mark_readers, False
        while frame is not None and (self._open or readers):
            if call := self._open.get(id(frame)):
                return call, frame.f_lineno, is_marked or call.is_marked
            for read in readers:
                is_marked = is_marked or read(frame) is not None
            frame = frame.f_back
        return None, None, is_marked

    def _hides_values(self, function: Function, frame: FrameType) -> bool:
        return function.info.hides_values or (bool(sensitive.mark_readers) and self._look_up(frame)[2])

    def note_end(self, call: Call, has_returned: bool) -> None:
        self._open.pop(call.frame_id, None)
        call.record["end"] = self._clock()
        if has_returned:
            call.record.setdefault("result", None)
        else:
            call.record.pop("result", None)
        if call.is_marked:
            guarded(sensitive.marks_at)(real.getframe(), self._span)

    def note_branch(self, probes: Counter, block: int, operands: tuple[object, ...], frame: FrameType) -> None:
        """The run takes a block for the first time."""
        function, bit = probes.function, 1 << block
        call = probes if isinstance(probes, Call) else None
        (probes if call is None else call.counter).bits |= bit
        if not function.known_blocks & bit:
            function.known_blocks |= bit
            self.has_news = True
        elif not self._first_calls:
            return
        branch = {"function": function, "block": block, "at": self._clock(), "call": call}
        if operands and not self._hides_values(function, frame):
            branch["values"] = brief_operands(function.info.blocks[block].operands, operands)
        self.branches.append(branch)

    @guarded
    def note_raised(self, probes: Counter) -> None:
        """The exception that is being handled leaves a call."""
        _, error, traceback = _handled_exception()
        if error is None or traceback is None or type(error) is GeneratorExit:
            return
        if isinstance(probes, Call):
            probes.record["raised"] = {"type": type(error).__name__, "line": traceback.tb_lineno}
        self._exception(probes, error, traceback)

    @guarded
    def note_caught(self, probes: Counter, line: int) -> None:
        """The exception that is being handled was caught on this line."""
        _, error, traceback = _handled_exception()
        if error is None or traceback is None or type(error) is GeneratorExit:
            return
        if exception := self._exception(probes, error, traceback):
            handler = exception["handlers"].get((probes.function, line))
            if handler is None:
                handler = {**self._place(probes, line), "count": 0}
                exception["handlers"][probes.function, line] = handler
            handler["count"] += 1

    def _place(self, probes: Counter, line: int) -> dict[str, Any]:
        call = probes if isinstance(probes, Call) else None
        return {"function": probes.function, "line": line, "call": call, "at": self._clock()}

    def _exception(self, probes: Counter, error: BaseException, traceback: TracebackType) -> dict[str, Any] | None:
        """The item for an exception's type and place of origin."""
        origin, inner = traceback, traceback.tb_next
        while inner:
            origin, inner = origin if is_recorder(inner.tb_frame) else inner, inner.tb_next
        code = origin.tb_frame.f_code
        key = (id(type(error)), id(code), origin.tb_lasti)
        if key not in self.exceptions and self.is_recording:
            if len(self.exceptions) >= _MAX_EXCEPTIONS:
                self.exceptions_left_out += 1
                return None
            copy = masked if self._hides_values(probes.function, traceback.tb_frame) else brief
            self.exceptions[key] = {
                "type": type(error).__name__,
                "args": copy(_ARGUMENTS_OF_ERROR(error)),
                "origin": {"file": locate(code.co_filename)[0], "function": code.co_qualname, "line": origin.tb_lineno},
                **self._place(probes, traceback.tb_lineno),
                "handlers": {},
            }
        return self.exceptions.get(key)
