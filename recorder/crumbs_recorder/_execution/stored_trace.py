"""Turns a finished trace into the form that `recorder/spec/calls.md` describes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from crumbs_recorder._core.sensitive import mask_fields
from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.calls import Call, with_sketches
from crumbs_recorder._execution.probes import Counter, Function
from crumbs_recorder._execution.trace import Trace

MEDIA_TYPE = "application/vnd.crumbs.calls+json"


def digest(counters: Iterable[Counter]) -> str:
    """The event's `blocks`."""
    return " ".join([f"{counter.function.info.id}:{counter.bits:x}" for counter in counters])


def content(trace: Trace, span: Span, calls_at_each_end: int) -> dict[str, Any]:
    """The attachment's content. It has each function's first and last calls, and those that anything refers to."""
    branches, exceptions = list(trace.branches), list(trace.exceptions.values())
    handlers = [list(exception["handlers"].values()) for exception in exceptions]
    referring = [*branches, *exceptions, *(handler for some in handlers for handler in some)]
    recorded, named = list(trace.calls), list(trace.named.found)
    counters = list(trace.counters.values())  # last, since another thread may still be adding to the trace
    recorded = with_sketches(recorded, counters, trace)
    calls = _kept_calls(recorded, [item["call"] for item in referring], calls_at_each_end)
    numbers = _Numbers(counters, calls)
    for branch in branches:
        if values := branch.pop("values", None):
            branch["values"] = mask_fields(values, span)
    return {
        "functions": [_function(counter) for counter in counters],
        "calls": [_call(call, numbers, span) for call in calls],
        "branches": [numbers.put_in(branch) for branch in branches],
        "exceptions": [
            {**numbers.put_in(exception), "handlers": [numbers.put_in(handler) for handler in some]}
            for exception, some in zip(exceptions, handlers)
        ],
        "named": [{"function": numbers.functions[one], "values": {name: text}} for one, name, text in named],
        "left_out": {
            "calls": sum(counter.count for counter in counters) - len(calls),
            "branches": max(0, sum(sum(counter.taken) - 1 for counter in counters) - len(branches)),
            "exceptions": trace.exceptions_left_out,
        },
    }


def _kept_calls(calls: list[Call], referred_to: list[Call | None], at_each_end: int) -> list[Call]:
    by_function: dict[Function, list[Call]] = {}
    for call in calls:
        by_function.setdefault(call.function, []).append(call)
    wanted = [*referred_to, *(call for own in by_function.values() for call in own[:at_each_end] + own[-at_each_end:])]
    kept: set[int] = set()
    for ancestor in wanted:
        while ancestor is not None and id(ancestor) not in kept:
            kept.add(id(ancestor))
            ancestor = ancestor.parent
    return [call for call in calls if id(call) in kept]


class _Numbers:
    """The places of functions and calls in the stored lists."""

    def __init__(self, counters: list[Counter], calls: list[Call]) -> None:
        self.functions = {counter.function: number for number, counter in enumerate(counters)}
        self.calls = {id(call): number for number, call in enumerate(calls)}

    def put_in(self, item: dict[str, Any]) -> dict[str, Any]:
        return {**item, "function": self.functions[item["function"]], "call": self.calls.get(id(item["call"]))}


def _call(call: Call, numbers: _Numbers, span: Span) -> dict[str, Any]:
    record = {**call.record, "function": numbers.functions[call.function], "parent": numbers.calls.get(id(call.parent))}
    record["arguments"] = mask_fields(record["arguments"], span)
    name = call.function.info.name.rpartition(".")[2]
    if "result" in record:
        record["result"] = {name: mask_fields(record["result"], span)}
    if "yields" in record:
        record["yields"] = [{name: mask_fields(value, span)} for value in record["yields"]]
    return record


def _function(counter: Counter) -> dict[str, Any]:
    info = counter.function.info
    blocks: list[dict[str, Any]] = []
    for number, block in enumerate(info.blocks):
        blocks.append({"kind": block.kind, "line": block.line, "lines": block.lines})
        if block.operators:
            blocks[-1]["operators"] = block.operators
        if block.condition and counter.taken[number]:
            blocks[-1]["condition"] = block.condition
    return {
        "id": info.id,
        "file": counter.function.file,
        "function": info.name,
        "line": info.line,
        "end_line": info.end_line,
        "count": counter.count,
        "blocks": blocks,
    }
