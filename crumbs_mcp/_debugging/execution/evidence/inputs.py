"""The functions that were given a part of the run's input which no passing run has."""

import math
from collections.abc import Iterator
from typing import Any

from crumbs_mcp._debugging.execution.appearances import texts_in
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import Execution, LinkedCall, served_runs
from crumbs_mcp._debugging.execution.facts import Evidence, NewInput
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET

_COMMON = {"0", "1", "-1"}
_MAX_PEERS = 20
_MIN_CERTAINTY = 0.5
"""A test's input is only in its trace. If few of the passing tests were read, most values look new."""


def find(contrast: Contrast) -> Iterator[Evidence]:
    new = _new_inputs(contrast)
    holders: dict[str, dict[str, tuple[LinkedCall, Any]]] = {}
    for appearance in contrast.appearances if new else []:
        if not appearance.is_output:
            for text in sorted(new & appearance.parts.keys()):
                call = appearance.call
                holders.setdefault(text, {}).setdefault(call.function.id, (call, appearance.parts[text]))
    certainty = 1 if served_runs(contrast.run) else contrast.certainty_of_values
    for calls in holders.values():
        for id, (call, value) in calls.items():  # the more functions had it, the less it says about each
            yield Evidence(id, call.function.line, NewInput(value), certainty / math.sqrt(len(calls)), call.place)


def _new_inputs(contrast: Contrast) -> set[str]:
    passing = contrast.peers.passing
    if not passing:
        return set()
    new = _sent_to(contrast.run).difference(*(_sent_to(peer.run) for peer in passing[:_MAX_PEERS]))
    if not served_runs(contrast.run) and contrast.certainty_of_values >= _MIN_CERTAINTY:
        new |= _given_to(contrast.execution).difference(*map(_given_to, contrast.passing_executions))
    return {text for text in new if text not in _COMMON and text != SECRET}


def _sent_to(run: Run) -> set[str]:
    """The values in a run's requests, and the names of their parameters."""
    inputs = [part for one in served_runs(run) or [run] for part in one.input.values()]
    return {*texts_in(inputs), *(name for part in inputs if isinstance(part, dict) for name in part)}


def _given_to(execution: Execution) -> set[str]:
    """The values that a test or a task gave to the application."""
    return set(texts_in([call.arguments for call in execution.calls if call.is_entry]))
