"""Where a bad value was born: the first function to return, yield or pass on what ended up in a symptom."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import LinkedCall, Moment
from crumbs_mcp._debugging.execution.facts import Birth, Evidence, Symptom
from crumbs_mcp._debugging.execution.symptoms import BadValue, as_text, bad_values, sent_texts
from crumbs_mcp._runs.values import is_opaque, is_volatile

_MIN_DISTINCTIVE = 3
"""A text or number of fewer characters turns up by chance, so it is followed back call by call."""
_MAX_PEERS = 10
_PASSED_ON = 0.6
"""The strength of a value that a function gave to another. It may have read it from an object instead of making it."""


class _Appearance(NamedTuple):
    """A call's arguments or its outputs. `texts` are the texts and numbers in them."""

    at: Moment
    call: LinkedCall
    is_output: bool
    values: list[Any]
    texts: list[str]


def find(contrast: Contrast) -> Iterator[Evidence]:
    appearances = _appearances(contrast)
    if exception := contrast.failure.event:
        found = (_birth_of(bad, appearances, contrast.failure.call) for bad in bad_values(exception))
        yield from _shared_out([evidence for evidence in found if evidence])
    if contrast.peers.passing or contrast.run.failed:
        yield from _shared_out(list(_births_of_sent(contrast, appearances)))


def _shared_out(found: list[Evidence]) -> Iterator[Evidence]:
    """The more functions gave birth to something, the less it says about each."""
    functions = len({evidence.function for evidence in found})
    for one in found:
        yield Evidence(one.function, one.line, one.facts, one.strength / math.sqrt(functions), one.call)


def _appearances(contrast: Contrast) -> list[_Appearance]:
    found = []
    for call in contrast.execution.calls:
        for at, is_output, values in (
            (call.start, False, list(call.arguments.values())),
            (call.end, True, call.outputs),
        ):
            if values and not contrast.failure.precedes(at):
                found.append(_Appearance(at, call, is_output, values, _texts(values)))
    return sorted(found, key=lambda appearance: appearance.at)


def _texts(values: list[Any]) -> list[str]:
    found = []
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [item for key, item in value.items() if key != "__type__"]
        elif isinstance(value, list):
            pending += value
        elif value is not None and not isinstance(value, bool):
            found.append(str(value))
    return found


def _birth_of(bad: BadValue, appearances: list[_Appearance], crashed: LinkedCall | None) -> Evidence | None:
    if is_opaque(bad.value):
        return None
    if len(as_text(bad.value)) < _MIN_DISTINCTIVE or isinstance(bad.value, bool):
        source = _followed_back(bad, appearances, crashed)
    else:
        source = next((one for one in appearances if _has(one, bad)), None)
    if source is None:
        return None
    value = next((text for text in source.texts if bad.value in text), bad.value) if bad.is_word else bad.value
    return _evidence(source, value, bad.symptom)


def _has(appearance: _Appearance, bad: BadValue) -> bool:
    if not bad.is_word:
        return any(_is_same(value, bad.value) for value in appearance.values) or bad.value in appearance.texts
    if len(bad.value) < _MIN_DISTINCTIVE:
        return bad.value in appearance.texts
    return any(_stands_in(bad.value, text) for text in appearance.texts)


def _is_same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)


def _stands_in(part: str, text: str) -> bool:
    """Whether a text has the part, other than within a longer word or number."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        joins_left = start > 0 and text[start - 1].isalnum() and part[0].isalnum()
        if not joins_left and not (text[end : end + 1].isalnum() and part[-1].isalnum()):
            return True
        start = text.find(part, end)
    return False


def _followed_back(bad: BadValue, appearances: list[_Appearance], crashed: LinkedCall | None) -> _Appearance | None:
    """Follow a common value, such as None, from the failure back through the calls that handed it on."""
    holder, source = crashed, None
    for one in reversed(appearances):
        gave_to_holder = one.call.parent is holder if one.is_output else one.call is holder
        if gave_to_holder and _has(one, bad) and not (one.is_output and _returns_nothing(one.call)):
            holder, source = one.call if one.is_output else one.call.parent, one
            if holder is None:
                break
    return source


def _returns_nothing(call: LinkedCall) -> bool:
    return call.function.function.endswith("__init__")


def _births_of_sent(contrast: Contrast, appearances: list[_Appearance]) -> Iterator[Evidence]:
    """Yield the source of each text or number that the run sent out, and that no passing peer did."""
    sent = {symptom: text for symptom, text in sent_texts(contrast.run).items() if text}
    if not sent:
        return
    peers = contrast.peers.passing[:_MAX_PEERS]
    usual = "\n".join(dict.fromkeys(text for peer in peers for text in sent_texts(peer.run).values()))
    if not peers:  # then only a statement that failed is known to be odd
        sent = {"statement": sent["statement"]} if any(query.failed for query in contrast.run.queries) else {}
    seen = set(_texts([contrast.run.input]))
    for appearance in appearances:
        for text in appearance.texts:
            if text in seen or len(text) < _MIN_DISTINCTIVE:
                continue
            seen.add(text)
            symptom = next((symptom for symptom, whole in sent.items() if _stands_in(text, whole)), None)
            if not symptom or _stands_in(text, usual) or is_volatile("", text):
                continue
            if (appearance.is_output or symptom == "statement") and (evidence := _evidence(appearance, text, symptom)):
                yield evidence


def _evidence(source: _Appearance, value: Any, symptom: Symptom) -> Evidence | None:
    """An argument was born in the caller. If that is not the application's code, it is the run's input."""
    call = source.call
    if source.is_output:
        return Evidence(call.function.id, call.last_line, Birth(value, symptom), 1, call.place)
    if call.parent is None:
        return None
    caller, facts = call.parent.function, Birth(value, symptom, call.function.function)
    return Evidence(caller.id, call.record.line or caller.line, facts, _PASSED_ON, call.parent.place)
