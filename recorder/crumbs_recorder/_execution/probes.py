"""The objects that instrumented code calls. `instrument` shows how, and `recorder/spec/calls.md` what they record."""

from __future__ import annotations

import functools
import sys
from types import CodeType, FrameType
from typing import Any

from crumbs_recorder._core import spans
from crumbs_recorder._core.frames import is_recorder, locate
from crumbs_recorder._execution.values import UNKNOWN, brief, follow, type_name
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import CODE

PLACEHOLDER = "\0crumbs function "
"""With a function's number, the constant that `loading` replaces by its `Function`."""

_MAX_YIELDS = 5
_MAX_EXCEPTIONS = 200
_MAX_FRAMES_TO_PARENT = 60
_IDENTITY = functools.partial({}.get, None)  # type: ignore[var-annotated]  # it runs no Python code
_exception = sys.exc_info

# What a pickled function gets in place of its `Function`, since the process that loads it may not have Crumbs.
_INERT_FUNCTION = """type("Inert", (), dict(
    count=0, __contains__=lambda self, block: True, __call__=lambda self, *arguments: self,
    __getattr__=lambda self, name: getattr(object(), name) if name[0] == "_" else self,
    returned=staticmethod(lambda value: value), returning=staticmethod(lambda value: value),
    yielded=staticmethod(lambda value: value),
))()"""

traces: dict[spans.Span, Trace] = {}
"""By their root span, the runs that are being recorded."""


class Function:
    """An instrumented function."""

    active = spans.active.get
    inherited = spans.inherited.get
    counters: dict[Function, Counter] = {}  # noqa: RUF012 - shared on purpose: these count outside any span

    def __init__(
        self, file: str, id: str, name: str, line: int, end_line: int, parameters: tuple[str, ...], blocks: Any
    ) -> None:
        self.file, self.id, self.name, self.line, self.end_line = file, id, name, line, end_line
        self.parameters = parameters
        self.blocks = blocks
        self.code: CodeType | None = None
        self.idle = Counter(self, None)
        self.idle.update(range(len(blocks)))

    def __repr__(self) -> str:
        return f"<probes of {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (_INERT_FUNCTION, {})

    def enter(self, *arguments: Any) -> Counter:
        """Return what the probes of this call report to."""
        try:
            span = spans.current()
            trace = traces.get(span.root) if span else None
            if trace:
                return trace.enter(self, arguments, real.getframe(1))
            if span or not spans.fallbacks:  # a greenlet finds its span only on this path
                (span or self).counters[self] = self.idle
        except Exception as error:
            if not guarded.__exit__(type(error), error, error.__traceback__):
                raise
        return self.idle


class Counter(set):  # type: ignore[type-arg]
    """The blocks of one function that a run has taken. It stands in for the calls that are only counted."""

    __slots__ = ("count", "function", "recorded", "trace")
    returned = returning = yielded = staticmethod(_IDENTITY)

    def __init__(self, function: Function, trace: Trace | None) -> None:
        self.add(0)
        self.function = function
        self.trace = trace
        self.count = 0
        self.recorded = 0

    def took(self, block: int, *operands: Any) -> bool:
        self.add(block)
        if self.trace:
            self.trace.note_branch(self.function, block, operands, None)
        return True

    def caught(self, block: int) -> None:
        if block not in self:
            self.took(block)
        self._note_exception(self.function.blocks[block][2])

    def suppressed(self) -> None:
        self._note_exception(real.getframe(1).f_lineno or self.function.line)

    def raised(self) -> None:
        self._note_exception(None)

    def _note_exception(self, caught_at: int | None) -> None:
        if self.trace:
            self.trace.note_exception(self, caught_at)


class Call(Counter):
    """One call that is recorded whole."""

    __slots__ = ("counter", "frame", "number", "record")

    def __init__(self, counter: Counter, number: int, record: dict[str, Any], frame: int) -> None:
        self.add(0)
        self.function = counter.function
        self.trace = counter.trace
        self.count = 0
        self.counter = counter
        self.number = number
        self.record = record
        self.frame = frame

    def took(self, block: int, *operands: Any) -> bool:
        self.add(block)
        self.record["blocks"].append(block)
        if block not in self.counter and self.trace:
            self.counter.add(block)
            self.trace.note_branch(self.function, block, operands, self.number)
        return True

    def returning(self, value: Any) -> Any:  # type: ignore[override]
        """Record a result after which a `finally` or `with` block still runs."""
        if self.trace:
            self.trace.note_end(self, "result", value)
        return value

    def returned(self, value: Any) -> Any:  # type: ignore[override]
        if self.trace:
            self.trace.note_end(self, "result", value)
            self.trace.open.pop(self.frame, None)
        return value

    def yielded(self, value: Any) -> Any:  # type: ignore[override]
        if self.trace:
            self.trace.note_yield(self, value)
        return value


class Trace:
    """What the application's code has done in one run. `clock` orders everything in it."""

    def __init__(self, span: spans.Span, calls_per_function: int, max_calls: int) -> None:
        self.counters: dict[Function, Counter] = {}
        """Every function that ran, in the order of their first calls."""
        self.numbers: dict[Function, int] = {}
        self.calls: list[dict[str, Any]] = []
        self.branches: list[dict[str, Any]] = []
        self.exceptions: dict[tuple[Any, ...], dict[str, Any]] = {}
        self.open: dict[int, Call] = {}
        """By the id of their frame, the recorded calls that have not ended."""
        self.is_closed = False
        self._only_counted = span.counters = {}
        self._calls_per_function = calls_per_function
        self._max_calls = max_calls
        self._clock = 0

    def enter(self, function: Function, arguments: tuple[Any, ...], frame: FrameType) -> Counter:
        counter = self.counters.get(function)
        if counter is None:
            self.numbers.setdefault(function, len(self.numbers))
            counter = self.counters.setdefault(function, Counter(function, self))
            function.code = frame.f_code
        counter.recorded += 1
        if counter.recorded >= self._calls_per_function or len(self.calls) >= self._max_calls:
            self._only_counted[function] = counter
        self._clock += 1
        record = {
            "function": self.numbers[function],
            "start": self._clock,
            "arguments": {
                name: type_name(value) if name in ("self", "cls") else brief(value)
                for name, value in zip(function.parameters, arguments)
            },
            "blocks": [],
        }
        self._find_parent(record, frame.f_back)
        self.calls.append(record)
        call = self.open[id(frame)] = Call(counter, len(self.calls) - 1, record, id(frame))
        return call

    def _find_parent(self, record: dict[str, Any], frame: FrameType | None) -> None:
        for _ in range(_MAX_FRAMES_TO_PARENT):
            if frame is None or not self.open:
                return
            parent = self.open.get(id(frame))
            if parent and parent.function.code is frame.f_code:  # a frame that has ended may pass on its id
                record["parent"], record["line"] = parent.number, frame.f_lineno
                return
            frame = frame.f_back

    @guarded
    def note_end(self, call: Call, outcome: str, value: Any) -> None:
        if not self.is_closed:
            self._clock += 1
            # Under the function's name, by which redaction knows what `get_password` returns.
            call.record[outcome] = {call.function.name.rpartition(".")[2]: brief(value)}
            call.record["end"] = self._clock

    @guarded
    def note_yield(self, call: Call, value: Any) -> None:
        if not self.is_closed:
            values = call.record.setdefault("yields", [])
            if len(values) < _MAX_YIELDS:
                values.append({call.function.name.rpartition(".")[2]: brief(value)})

    @guarded
    def note_branch(self, function: Function, block: int, operands: tuple[Any, ...], call: int | None) -> None:
        """Record the first time that the run takes a block, with the values of its condition."""
        if self.is_closed:
            return
        self._clock += 1
        branch = {"function": self.numbers[function], "block": block, "at": self._clock, "call": call}
        for (name, *attributes), variable in zip(function.blocks[block][4], operands):
            value = follow(variable, tuple(attributes))
            if value is not UNKNOWN and not issubclass(type(value), CODE):
                branch.setdefault("values", {})[".".join([name, *attributes])] = brief(value)  # type: ignore[union-attr,index,arg-type]
        self.branches.append(branch)

    @guarded
    def note_exception(self, counter: Counter, caught_at: int | None) -> None:
        """Record an exception that leaves a call or, with `caught_at`, is caught on that line."""
        _, error, traceback = _exception()
        if self.is_closed or traceback is None or isinstance(error, GeneratorExit):
            return
        self._clock += 1
        call = counter if isinstance(counter, Call) else None
        function, line = self.numbers[counter.function], traceback.tb_lineno
        if caught_at is None and call:
            call.record.update(raised={"type": type(error).__name__, "line": line}, end=self._clock)
            self.open.pop(call.frame, None)
        origin = traceback
        while traceback := traceback.tb_next:
            origin = origin if is_recorder(traceback.tb_frame) else traceback
        code = origin.tb_frame.f_code
        key = (id(type(error)), id(code), origin.tb_lineno)
        exception = self.exceptions.get(key)
        if exception is None:
            if len(self.exceptions) >= _MAX_EXCEPTIONS:
                return
            exception = self.exceptions[key] = {
                "type": type(error).__name__,
                "args": brief(BaseException.__dict__["args"].__get__(error)),
                "at": self._clock,
                "origin": {"file": locate(code.co_filename)[0], "function": code.co_qualname, "line": origin.tb_lineno},
                "function": function,
                "line": line,
                "call": call.number if call else None,
                "handlers": [],
            }
        if caught_at is not None:
            self._note_handler(exception["handlers"], function, caught_at, call)

    def _note_handler(self, handlers: list[dict[str, Any]], function: int, line: int, call: Call | None) -> None:
        for handler in handlers:
            if (handler["function"], handler["line"]) == (function, line):
                handler["count"] += 1
                return
        handlers.append(
            {"function": function, "line": line, "call": call.number if call else None, "at": self._clock, "count": 1}
        )
