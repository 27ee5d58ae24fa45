"""Collects what the application's code does in one run, as the probes report it."""

from __future__ import annotations

import builtins
import itertools
import sys
from types import FrameType
from typing import Any, NamedTuple

from crumbs_recorder._core import sensitive
from crumbs_recorder._core.frames import is_recorder, locate
from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.calls import Call, can_sketch, unchanged_arguments
from crumbs_recorder._execution.named_secrets import NamedSecrets
from crumbs_recorder._execution.probes import Counter, Function
from crumbs_recorder._execution.values import brief, brief_operands, masked
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real

_MAX_EXCEPTIONS = 200
_CALLS_OF_A_NEW_FUNCTION = 5
_MAX_REPEATS = 10
"""After so many exceptions of one type at one place, the origin of further ones is not looked up."""
_MAX_IMPORT_CALLS = 20_000
"""So many calls are left out because an import made them. Telling that costs too much to do it for ever."""
_ARGUMENTS_OF_ERROR = BaseException.__dict__["args"].__get__
_TRACEBACK_OF_ERROR = BaseException.__dict__["__traceback__"].__get__
_GROUP: Any = getattr(builtins, "ExceptionGroup", None)
_handled_exception = sys.exc_info
_imports_under_way: dict[str, Any] = real.modules["_frozen_importlib"]._module_locks


class Allowance(NamedTuple):
    """How many calls a run may record whole. With none, it records only exceptions and what no passing run did."""

    first_calls: int
    """Of each function."""
    further_calls: int
    """Of all functions together."""
    calls_per_function: int
    """The most of one function, with its further calls."""
    sketches: int
    """Of each function, once it is only counted."""


class Trace:
    """The items of `branches` and `exceptions` are those of the stored trace, but hold a `Function` and a `Call`."""

    def __init__(self, span: Span | None, only_counted: dict[Function, Counter], allowance: Allowance) -> None:
        self.counters: dict[Function, Counter] = {}
        """Every function that ran, in the order of their first calls."""
        self.calls: list[Call] = []
        self.branches: list[dict[str, Any]] = []
        self.exceptions: dict[tuple[int, ...], dict[str, Any]] = {}
        self.exceptions_left_out = 0
        self.named = NamedSecrets()
        self.is_recording = True
        self._span = span
        self._only_counted = only_counted
        self._first_calls, self._further_calls, self._calls_per_function, self._sketches = allowance
        self._is_thorough = self._further_calls > 0
        self._open: dict[int, Call] = {}
        """By the id of their frame, the recorded calls that have not ended."""
        self._repeats: dict[tuple[Function, int, int], int] = {}
        """How often a type of exception has come to a place."""
        self._earlier_imports = len(_imports_under_way)
        self._import_calls = 0
        self.clock = itertools.count(1).__next__

    def count_sketches(self) -> int:
        if self._sketches <= 1:
            return 0
        counters = list(self.counters.values())
        return sum(min(counter.count - counter.recorded, self._sketches) for counter in counters)

    def pause(self) -> None:
        """Ignore the calls that begin from now on, until `is_recording` is set again."""
        self.is_recording = False
        self._only_counted.clear()

    def clear(self) -> None:
        """Break the reference cycles, so that the application does not pay for their collection."""
        self.counters.clear()
        if self.calls or self.branches or self._repeats:
            for held in (self.calls, self.branches, self.exceptions, self._open, self._repeats):
                held.clear()

    def enter(self, function: Function, arguments: tuple[object, ...], frame: FrameType) -> Counter | None:
        """Return the probes of a call. Once a function is only counted, its calls no longer come here."""
        if not self.is_recording or (len(_imports_under_way) > self._earlier_imports and self._is_in_import(frame)):
            return None
        counter = self.counters.get(function)
        if counter is None:
            quiet_blocks = 0 if self._first_calls else function.known_blocks
            counter = self.counters.setdefault(function, Counter(function, self, quiet_blocks))
        counter.count += 1
        if not function.known_blocks:
            function.code = frame.f_code
        if self._may_record(counter, frame):
            counter.recorded += 1
            return self._begin(counter, frame, arguments)
        self._only_counted[function] = counter
        if self._sketches and not sensitive.mark_readers and can_sketch(counter):
            counter.sketches_left = self._sketches
        return counter

    def _may_record(self, counter: Counter, frame: FrameType) -> bool:
        if counter.recorded < (self._first_calls if counter.function.known_blocks else _CALLS_OF_A_NEW_FUNCTION):
            return True
        if self._further_calls > 0 and counter.recorded < self._calls_per_function:
            self._further_calls -= 1
            return True
        caller = frame.f_back if self._sketches and not counter.recorded else None
        return caller is not None and caller.f_code.co_name.startswith("test")

    def _is_in_import(self, frame: FrameType | None) -> bool:
        """What a module runs as it is loaded belongs to no run, though some run happens to import it first."""
        while frame is not None and self._import_calls < _MAX_IMPORT_CALLS and id(frame) not in self._open:
            if frame.f_code.co_name == "_find_and_load":
                self._import_calls += 1
                return True
            frame = frame.f_back
        return False

    @guarded
    def _begin(self, counter: Counter, frame: FrameType, arguments: tuple[object, ...] | None = None) -> Call:
        """Record a call. Without `arguments`, it is a counted one that is under way."""
        parent, line, is_marked = self._look_up(frame)
        call, parameters = Call(counter, self, parent, is_marked), counter.function.info.parameters
        if is_marked:
            self._declare_marked(frame)
        call.record = {"line": line, "blocks": [], "start": self.clock()}
        if arguments is not None:
            call.record["arguments"] = dict(zip(parameters, map(call.copy_value, arguments)))
            if counter.function.info.hides_values:  # the calls that made these texts have them too
                sensitive.declare([value for value in arguments if type(value) is str], self._span)
        else:
            unchanged = unchanged_arguments(frame, parameters)
            call.record.update(
                arguments={name: call.copy_value(value) for name, value in unchanged.items()}, partial=True
            )
            counter.late += 1
            if counter.sketch and counter.sketch[0] == id(frame):
                counter.sketch = None
        self.calls.append(call)
        self._open[id(frame)] = call
        return call

    def _look_up(self, frame: FrameType | None) -> tuple[Call | None, int | None, bool]:
        """The nearest recorded call on the stack, its present line, and whether a sensitive mark holds."""
        readers, is_marked = sensitive.mark_readers, False
        while frame is not None and (self._open or readers):
            if (call := self._open.get(id(frame))) is not None:
                return call, frame.f_lineno, is_marked or call.is_marked
            if readers and not is_marked:
                code = frame.f_code
                if code.co_name in sensitive.marking_functions or code.co_flags & sensitive.IS_COROUTINE:
                    is_marked = sensitive.is_marking(frame)
            frame = frame.f_back
        return None, None, is_marked

    def _hides_values(self, function: Function, frame: FrameType) -> bool:
        return function.info.hides_values or (bool(sensitive.mark_readers) and self._look_up(frame)[2])

    def note_value(self, value: object, frame: FrameType, is_result: bool) -> None:
        """A counted call returns or yields."""
        if (call := self._open.get(id(frame))) is not None:
            (call.returned if is_result else call.yielded)(value)

    def note_exit(self, probes: Counter, error: BaseException | None, frame: FrameType) -> None:
        """A call ends that is recorded, that may be, or that an exception leaves."""
        traceback = None if error is None or type(error) is GeneratorExit else _TRACEBACK_OF_ERROR(error)
        if traceback is not None:
            repeats = self._count(probes, error, traceback.tb_lasti)
            if repeats <= _MAX_REPEATS:
                self._note_raised(probes, error, frame, is_first=repeats == 1)
            else:
                probes.frequent = {**probes.frequent, (id(type(error)), traceback.tb_lasti): None}
        call = self._open.pop(id(frame), None)
        if call is None:
            return
        record = call.record
        record["end"] = self.clock()
        if call is not probes:
            probes.late -= 1
        if error is None:
            record.setdefault("result", None)
        else:
            record.pop("result", None)
            if traceback is not None:
                record["raised"] = {"type": type(error).__name__, "line": traceback.tb_lineno}
        if call.is_marked:
            self._declare_marked(frame)
        self.named.note(probes.function, frame)

    @guarded
    def _declare_marked(self, frame: FrameType) -> None:
        """Only a marked function's own values are secrets elsewhere. Those of its callees may be any text."""
        marked = (frame, frame.f_back) if frame.f_back else (frame,)
        if any(map(sensitive.is_marking, marked)):
            sensitive.marks_at(frame, self._span)

    def note_branch(self, probes: Counter, block: int, operands: tuple[object, ...], frame: FrameType) -> None:
        """The run takes a block for the first time."""
        function = probes.function
        call = probes if isinstance(probes, Call) else None
        is_new = not function.known_blocks >> block & 1
        if call is None and (call := self._late_call(probes, frame, is_new or self._is_thorough)) is not None:
            call.record["blocks"].append(block)
        branch = {"function": function, "block": block, "at": self.clock(), "call": call}
        if operands and not self._hides_values(function, frame):
            branch["values"] = brief_operands(function.info.blocks[block].operands, operands)
        self.branches.append(branch)

    def _late_call(self, probes: Counter, frame: FrameType, may_begin: bool) -> Call | None:
        """The record of a call that is under way."""
        call = self._open.get(id(frame))
        if call is None and may_begin and self.is_recording and type(probes) is Counter:
            return self._begin(probes, frame)
        return call

    @guarded
    def _note_raised(self, probes: Counter, error: Any, frame: FrameType, is_first: bool) -> None:
        self._late_call(probes, frame, is_first and len(self.exceptions) < _MAX_EXCEPTIONS)
        self._exception(probes, error, frame)

    def note_caught(self, probes: Counter, line: int, frame: FrameType) -> None:
        """The exception that is being handled was caught on this line."""
        kind, error, _ = _handled_exception()
        if error is None or kind is GeneratorExit:
            return
        handler = self._handler(probes, error, line, frame) or {"count": 0}
        handler["count"] += 1
        if self._count(probes, error, -line) >= _MAX_REPEATS:
            probes.frequent = {**probes.frequent, (id(kind), -line): handler}

    def _count(self, probes: Counter, error: object, place: int) -> int:
        key = (probes.function, id(type(error)), place)
        repeats = self._repeats[key] = self._repeats.get(key, 0) + 1
        return repeats

    @guarded
    def _handler(self, probes: Counter, error: BaseException, line: int, frame: FrameType) -> Any:
        exception = self._exception(probes, error, frame)
        return exception and exception["handlers"].setdefault(
            (probes.function, line), {**self._place(probes, line, frame), "count": 0}
        )

    def _place(self, probes: Counter, line: int, frame: FrameType) -> dict[str, Any]:
        return {"function": probes.function, "line": line, "call": self._open.get(id(frame)), "at": self.clock()}

    def _exception(self, probes: Counter, error: Any, frame: FrameType) -> dict[str, Any] | None:
        """The item for an exception's type and place of origin."""
        traceback = origin = inner = _TRACEBACK_OF_ERROR(error)
        if type(error) is _GROUP and (traceback is None or not error.message):  # `except*` has made it
            return self._exception(probes, error.exceptions[0], frame)
        if traceback is None:
            return None
        while inner := inner.tb_next:
            origin = origin if is_recorder(inner.tb_frame) else inner
        code = origin.tb_frame.f_code
        key = (id(type(error)), id(code), origin.tb_lasti)
        if key not in self.exceptions and self.is_recording:
            if len(self.exceptions) >= _MAX_EXCEPTIONS:
                self.exceptions_left_out += 1
                return None
            copy = masked if self._hides_values(probes.function, frame) else brief
            self.exceptions[key] = {
                "type": type(error).__name__,
                "args": copy(_ARGUMENTS_OF_ERROR(error)),
                "origin": {"file": locate(code.co_filename)[0], "function": code.co_qualname, "line": origin.tb_lineno},
                **self._place(probes, traceback.tb_lineno, frame),
                "handlers": {},
            }
        return self.exceptions.get(key)
