"""The objects that instrumented code calls. `instrument` shows how.

A function that has got past `enter` has room on the stack for one more frame. So each probe can be called, but must
expect a `RecursionError` from whatever it calls itself.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any, Protocol, TypeVar

from crumbs_recorder._core import spans
from crumbs_recorder._execution.functions import FunctionInfo
from crumbs_recorder._shared import real

T = TypeVar("T")

# What a pickled function gets in place of its `Function`, since the process that loads it may not have Crumbs.
_INERT_FUNCTION = """type("Inert", (), {
    **dict.fromkeys(("__enter__", "__exit__", "caught", "reached"), lambda self, *arguments: None),
    **dict.fromkeys(("returned", "yielded", "suppressing"), lambda self, value: value),
    "enter": lambda self, arguments: self,
    "taken": __import__("collections").defaultdict(lambda: True),
})()"""
_NONE_YET: dict[Any, Any] = {}
_handled_exception = sys.exc_info
_GLOBALS = globals()
_SUPPRESS = contextlib.suppress
_name_of = type.__dict__["__name__"].__get__  # which no metaclass can override


def _simple(value: object) -> object:
    """A value that cannot change or keep anything alive, or else its class's name in a tuple."""
    kind = type(value)
    if kind is str or kind is int or value is None or kind is bool or kind is float:
        return value
    return (_name_of(kind),)


def calling_frame() -> FrameType:
    """For a probe's `took`, the frame of the instrumented function."""
    frame = real.getframe(2)
    return real.getframe(3) if frame.f_globals is _GLOBALS else frame


class Listener(Protocol):
    """What the probes report to. It is `trace.Trace`."""

    clock: Callable[[], int]

    def note_branch(self, probes: Counter, block: int, operands: tuple[Any, ...], frame: FrameType) -> None: ...
    def note_value(self, value: object, frame: FrameType, is_result: bool) -> None: ...
    def note_caught(self, probes: Counter, line: int, frame: FrameType) -> None: ...
    def note_exit(self, probes: Counter, error: BaseException | None, frame: FrameType) -> None: ...


class Function:
    """An instrumented function."""

    __slots__ = ("_active_span", "code", "file", "idle", "info", "known_blocks", "only_start")
    # These are not globals, because a finalizer may run after the interpreter has cleared those.
    _inherited_span = spans.inherited.get
    _span_fallbacks = spans.fallbacks
    outside_spans: Any = None
    """While a script is traced, what stands in for a span in the code that has none."""

    def __init__(self, file: str, info: FunctionInfo) -> None:
        self._active_span = spans.active.get
        self.file = file
        self.info = info
        self.code: CodeType | None = None
        """Set when a run first calls it."""
        self.known_blocks = 0
        """As bits, the blocks that the passing runs of this process have taken."""
        self.only_start = [True] + [False] * (len(info.blocks) - 1)
        """What `Counter.taken` is at first."""
        self.idle = Counter(self, None, -1)
        """The probes of the calls that belong to no run."""
        self.idle.taken = [True] * len(info.blocks)

    def __repr__(self) -> str:
        return f"<probes of {self.info.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, (_INERT_FUNCTION, {})

    def enter(self, arguments: tuple[object, ...]) -> Counter:
        """Return the probes of one call. This runs for every call, so it finds the span without `spans.current`."""
        span: Any = self._active_span(False)
        try:
            if span is False:
                span = self._inherited_span()
                for fallback in self._span_fallbacks:
                    span = span or fallback()
            if span is None and (span := self.outside_spans) is None:
                return self.idle
            counter: Counter | None = span.counters.get(self)
            if counter is None:
                trace = span.root.trace
                counter = trace and trace.enter(self, arguments, real.getframe(1))
                if counter is None or type(counter) is not Counter:
                    return counter or self.idle
            else:
                counter.count += 1
            if counter.sketches_left:
                counter.sketches_left -= 1
                start = counter.listener.clock()  # type: ignore[union-attr]
                counter.sketch = [id(real.getframe(1)), start, list(map(_simple, arguments)), None]
            return counter
        except RecursionError:
            return self.idle


class Counter:
    """The blocks of one function that a run has taken. It serves as the probes of the calls that are only counted.

    Of those it can keep a sketch, which costs a tenth of a recorded call: the simple values among arguments and result.
    """

    __slots__ = (
        *("bits", "count", "frequent", "function", "last_sketch", "late", "listener"),
        *("quiet_blocks", "recorded", "sketch", "sketches_left", "taken"),
    )

    def __init__(self, function: Function, listener: Listener | None, quiet_blocks: int) -> None:
        self.taken = function.only_start.copy()
        """For each block, whether it was taken. Instrumented code reads a list faster than a set or `bits`."""
        self.bits = 1
        self.function = function
        self.listener = listener
        self.quiet_blocks = quiet_blocks
        """As bits, those of which the listener is not told."""
        self.count = self.recorded = self.sketches_left = 0
        self.frequent: dict[tuple[int, int], Any] = _NONE_YET
        """The types of exception that keep leaving it at an instruction, or keep being caught on a (negated) line."""
        self.late = 0
        """How many of the counted calls are being recorded from some point on, and have not ended."""
        self.sketch: list[Any] | None = None
        """Of a call that is under way: its frame's id, its start, its arguments and its result."""
        self.last_sketch: list[Any] | None = None
        """The same for the last such call to have returned, with its end in place of the id."""

    def __repr__(self) -> str:
        return "<crumbs>"

    __enter__ = staticmethod(tuple)  # does nothing, faster than a method

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if (
                self.sketch
                or self.late
                or (traceback is not None and (id(kind), traceback.tb_lasti) not in self.frequent)
            ) and self.listener:
                frame, sketch = real.getframe(1), self.sketch
                if sketch and sketch[0] == id(frame):
                    self.sketch = None
                    if kind is None:
                        sketch[0], self.last_sketch = self.listener.clock(), sketch
                if kind is not None or self.late:
                    self.listener.note_exit(self, error, frame)
        except RecursionError:
            pass

    def returned(self, value: T) -> T:
        if (self.sketch or self.late) and self.listener:
            try:
                frame, sketch = real.getframe(1), self.sketch
                if sketch and sketch[0] == id(frame):
                    sketch[3] = _simple(value)
                elif self.late:
                    self.listener.note_value(value, frame, True)
            except RecursionError:
                pass
        return value

    def yielded(self, value: T) -> T:
        if self.late and self.listener:
            try:  # noqa: SIM105 - `suppress` needs room on the stack
                self.listener.note_value(value, real.getframe(1), False)
            except RecursionError:
                pass
        return value

    def took(self, block: int, *operands: object) -> bool:
        """A block that these probes have not seen begins."""
        try:
            self.taken[block] = True
            self.bits |= 1 << block
            if not self.quiet_blocks >> block & 1 and self.listener:
                self.listener.note_branch(self, block, operands, calling_frame())
        except RecursionError:
            pass
        return True

    def reached(self, block: int) -> None:
        """A block begins, whether these probes have seen it or not."""
        if not self.taken[block]:
            try:  # noqa: SIM105
                self.took(block)
            except RecursionError:
                pass

    def caught(self, block: int) -> None:
        """An exception handler begins."""
        try:
            if self.listener:
                if not self.taken[block]:
                    self.took(block)
                line = self.function.info.blocks[block].line
                if handler := self.frequent.get((id(_handled_exception()[0]), -line)):
                    handler["count"] += 1
                else:
                    self.listener.note_caught(self, line, real.getframe(1))
        except RecursionError:
            pass

    def suppressing(self, manager: Any) -> Any:
        """Return what a `with` statement uses in place of `contextlib.suppress(...)`."""
        if self.listener and type(manager) is _SUPPRESS:
            return _Suppressing(manager, self, real.getframe(1).f_lineno)
        return manager


class _Suppressing:
    def __init__(self, manager: contextlib.suppress, probes: Counter, line: int) -> None:
        self._manager, self._probes, self._line = manager, probes, line

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: Any) -> bool:
        is_suppressed = self._manager.__exit__(*exception)
        if is_suppressed and self._probes.listener:
            with _SUPPRESS(RecursionError):
                self._probes.listener.note_caught(self._probes, self._line, real.getframe(1))
        return is_suppressed
