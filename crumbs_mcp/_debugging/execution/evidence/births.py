"""Where a bad value was born: the first function to return, yield or pass on what ended up in a symptom."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import LinkedCall, Moment
from crumbs_mcp._debugging.execution.facts import Birth, Evidence, Symptom
from crumbs_mcp._debugging.execution.symptoms import (
    BadValue,
    OddText,
    bad_values,
    compared_texts,
    scalars_in,
    sent_texts,
    texts_in,
)
from crumbs_mcp._runs.values import is_volatile

_MIN_DISTINCTIVE = 3
"""A text or number of fewer characters turns up by chance, so it is followed back call by call."""
_MAX_PEERS = 10
_PASSED_ON = 0.6
"""The strength of a value that a function gave to another. It may have read it from an object instead of making it."""


class _Appearance(NamedTuple):
    """A call's arguments or its outputs. `parts` are the texts and numbers in them, each under its text."""

    at: Moment
    call: LinkedCall
    is_output: bool
    values: list[Any]
    parts: dict[str, Any]


def find(contrast: Contrast) -> Iterator[Evidence]:
    appearances = _appearances(contrast)
    found = [evidence for odd in _odd_texts(contrast) for evidence in _births_within(odd, appearances, contrast)]
    if exception := contrast.failure.event:
        found += [one for bad in bad_values(exception) for one in _birth_of(bad, appearances, contrast.failure.call)]
    functions = len({evidence.function for evidence in found})
    for evidence in found:  # the more functions gave birth to something, the less it says about each
        yield replace(evidence, strength=evidence.strength / math.sqrt(functions))


def _appearances(contrast: Contrast) -> list[_Appearance]:
    found = []
    for call in contrast.execution.calls:
        for at, is_output, values in ((call.start, False, [*call.arguments.values()]), (call.end, True, call.outputs)):
            if values and not contrast.failure.precedes(at):
                found.append(_Appearance(at, call, is_output, values, {str(part): part for part in scalars_in(values)}))
    return sorted(found, key=lambda appearance: appearance.at)


def _odd_texts(contrast: Contrast) -> Iterator[OddText]:
    """Yield the wrong side of an assertion, and what the run sent out. Without peers, only failed SQL is odd."""
    exception, run = contrast.failure.event, contrast.run
    if exception and exception.type == "AssertionError":
        actual, expected = compared_texts(exception)
        if expected:
            yield OddText("assertion", actual, expected)
    peers = [sent_texts(peer.run) for peer in contrast.peers.passing[:_MAX_PEERS]]
    for symptom, text in sent_texts(run).items():
        if text and (peers or (symptom == "statement" and any(query.failed for query in run.queries))):
            yield OddText(symptom, text, "\n".join(dict.fromkeys(sent[symptom] for sent in peers)))


def _births_within(odd: OddText, appearances: list[_Appearance], contrast: Contrast) -> Iterator[Evidence]:
    """Yield the source of each value that is a part of an odd text, unless the run was given it."""
    seen = set(texts_in([contrast.run.input]))
    for appearance in appearances:
        for text, value in appearance.parts.items():
            if text in seen or len(text) < _MIN_DISTINCTIVE:
                continue
            seen.add(text)
            if _stands_in(text, odd.text) and not _stands_in(text, odd.usual) and not is_volatile("", text):
                yield from _evidence(appearance, value, odd.symptom)


def _birth_of(bad: BadValue, appearances: list[_Appearance], crashed: LinkedCall | None) -> Iterator[Evidence]:
    if len("".join(texts_in([bad.value]))) < _MIN_DISTINCTIVE:
        source = _followed_back(bad, appearances, crashed)
    else:
        source = next((one for one in appearances if _has(one, bad)), None)
    if source and bad.is_word:
        yield from _evidence(
            source, next(part for text, part in source.parts.items() if bad.value in text), bad.symptom
        )
    elif source:
        yield from _evidence(source, bad.value, bad.symptom)


def _followed_back(bad: BadValue, appearances: list[_Appearance], crashed: LinkedCall | None) -> _Appearance | None:
    """Follow a common value, such as None, from the failure back through the calls that handed it on."""
    holder, source = crashed, None
    for one in reversed(appearances):
        came_to_holder = one.call.parent is holder if one.is_output else one.call is holder
        if (
            came_to_holder
            and _has(one, bad)
            and not (one.is_output and one.call.function.function.endswith("__init__"))
        ):
            holder, source = one.call if one.is_output else one.call.parent, one
            if holder is None:
                break
    return source


def _has(appearance: _Appearance, bad: BadValue) -> bool:
    if isinstance(bad.value, str) and bad.value in appearance.parts:
        return True
    if bad.is_word:
        return len(bad.value) >= _MIN_DISTINCTIVE and any(_stands_in(bad.value, text) for text in appearance.parts)
    return any(type(value) is type(bad.value) and value == bad.value for value in appearance.values)


def _stands_in(part: str, text: str) -> bool:
    """Whether a text has the part, other than within a longer word or number."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        joins_left = start > 0 and text[start - 1].isalnum() and part[0].isalnum()
        joins_right = text[end : end + 1].isalnum() and part[-1].isalnum()
        if not joins_left and not joins_right:
            return True
        start = text.find(part, end)
    return False


def _evidence(source: _Appearance, value: Any, symptom: Symptom) -> Iterator[Evidence]:
    """An argument was born in the caller. If that is not the application's code, it is the run's input."""
    call = source.call
    if source.is_output:
        yield Evidence(call.function.id, call.last_line, Birth(value, symptom), 1, call.place)
    elif call.parent:
        caller, facts = call.parent.function, Birth(value, symptom, call.function.function)
        yield Evidence(caller.id, call.record.line or caller.line, facts, _PASSED_ON, call.parent.place)
