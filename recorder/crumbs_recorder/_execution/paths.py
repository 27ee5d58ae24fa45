"""Describes the path that a run took through the application's code, and tells a new path from a known one.

Most runs of a server take a path that a passing run took before, so the description of such a path is made once.
"""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution import code_settings, stored_trace
from crumbs_recorder._execution.probes import Counter, Function

_MAX_STEPS = 20_000
"""Of all known paths together."""
_step_of = attrgetter("function", "bits")


class _Description(NamedTuple):
    digest: str
    names: dict[str, list[str]]
    """The functions by their file. The events of many runs share this, so it is never changed."""
    settings: list[code_settings.Setting]


_passed: dict[tuple[tuple[Function, int], ...], _Description] = {}
_steps = 0


def describe(span: Span, counters: list[Counter]) -> bool:
    """Fill in a run's event. Return whether it took a block that no passing run of the process took before it."""
    global _steps
    path = tuple(map(_step_of, counters))
    description, has_news = _passed.get(path), False
    if description is None:
        has_passed = span.event["status"] == "ok"
        description, has_news = _description_of(counters), _learn_blocks(counters, has_passed)
        if has_passed:
            if _steps > _MAX_STEPS:
                _passed.clear()
                _steps = 0
            _passed[path] = description
            _steps += len(path)
    span.event["blocks"], span.data["code"], settings = description
    if settings:
        code_settings.note(span, settings)
    return has_news


def _learn_blocks(counters: list[Counter], has_passed: bool) -> bool:
    news = [counter for counter in counters if counter.bits & ~counter.function.known_blocks]
    for counter in news if has_passed else ():
        counter.function.known_blocks |= counter.bits
    return bool(news)


def _description_of(counters: list[Counter]) -> _Description:
    names: dict[str, list[str]] = {}
    for counter in counters:
        names.setdefault(counter.function.file, []).append(counter.function.info.name)
    settings = code_settings.named_by([counter.function for counter in counters])
    return _Description(stored_trace.digest(counters), names, settings)
