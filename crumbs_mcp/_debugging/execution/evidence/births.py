"""Where a bad value was born: the first function to return, yield or pass on what ended up in a symptom."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from crumbs_mcp._debugging.execution.appearances import Appearance, texts_in
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import LinkedCall, served_runs
from crumbs_mcp._debugging.execution.facts import Birth, Evidence
from crumbs_mcp._debugging.execution.symptoms import (
    STATEMENT_START,
    BadValue,
    OddText,
    bad_values,
    compared_texts,
    sent_texts,
    with_plain_placeholders,
)
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._runs.values import is_volatile

_MIN_DISTINCTIVE = 3
"""A text or number of fewer characters turns up by chance, so it is followed back call by call."""
_MAX_PEERS = 6
_PASSED_ON = 0.6
"""The strength of a value that a function gave to another. It may have read it from an object instead of making it."""
_ONLY_DIFFERENT = 0.6
"""The strength of a text that passing runs lack, but that is not known to be wrong."""
_Pairs = set[tuple[str, ...]]
_TOKEN = re.compile(r"\w+|[^\w\s]")


def find(contrast: Contrast) -> Iterator[Evidence]:
    for odd in _odd_texts(contrast):
        yield from _shared_out(list(_births_within(odd, contrast)), 1 if odd.is_wrong else _ONLY_DIFFERENT)
    if exception := contrast.failure.event:
        made = [bad for bad in bad_values(exception) if bad.value not in _given(contrast)]
        yield from _shared_out([one for bad in made for one in _birth_of(bad, contrast)], 1)


def _given(contrast: Contrast) -> list[str]:
    """What came with the run's input was not born in it."""
    return texts_in([run.input for run in served_runs(contrast.run) or [contrast.run]])


def _shared_out(found: list[Evidence], strength: float) -> Iterator[Evidence]:
    """The more functions gave birth to a part of one symptom, the less it says about each."""
    functions = len({evidence.function for evidence in found})
    return (replace(one, strength=one.strength * strength / math.sqrt(functions)) for one in found)


def _odd_texts(contrast: Contrast) -> Iterator[OddText]:
    """Yield the wrong side of an assertion, and what the run sent out. Without peers, only failed SQL is odd."""
    exception, run = contrast.failure.event, contrast.run
    if exception and exception.type == "AssertionError":
        actual, expected = compared_texts(exception)
        if expected:
            yield OddText("assertion", actual, expected, is_wrong=True)
    sent = {symptom: text for symptom, text in sent_texts(run).items() if text}
    peers = [sent_texts(peer.run) for peer in contrast.peers.passing[:_MAX_PEERS]] if sent else []
    for symptom, text in sent.items():
        is_wrong = symptom == "statement" and any(query.failed for query in run.queries)
        if peers or is_wrong:
            yield OddText(symptom, text, "\n".join(dict.fromkeys(theirs[symptom] for theirs in peers)), is_wrong)


def _births_within(odd: OddText, contrast: Contrast) -> Iterator[Evidence]:
    """Yield the source of each value that brought something into an odd text. What only wraps such a value did not."""
    given = _given(contrast)
    unexplained = _pairs(odd.text).difference(_pairs(odd.usual), *map(_pairs, given))
    new_words: _Pairs = set()
    for text, appearance in contrast.first_appearances.items() if unexplained else ():
        sent = with_plain_placeholders(text) if odd.symptom == "statement" else text
        if len(text) < _MIN_DISTINCTIVE or not _stands_in(sent, odd.text) or text in given:
            continue
        brought = {pair for pair in _pairs(sent) & unexplained if new_words.isdisjoint(zip(pair))}
        unexplained -= _pairs(sent)
        new_words |= {pair for pair in brought if len(pair) == 1}
        if brought and (odd.is_wrong or not is_volatile("", text)):
            facts = Birth(appearance.parts[text], odd.symptom, odd_from=_start_of(brought, sent))
            yield from _evidence(appearance, facts)
    if odd.symptom == "statement" and unexplained:
        yield from _built_in_place(contrast, odd, {pair for pair in unexplained if new_words.isdisjoint(zip(pair))})


def _built_in_place(contrast: Contrast, odd: OddText, unexplained: _Pairs) -> Iterator[Evidence]:
    """An odd statement that no call passed or returned comes from the function that ran it."""
    starts = {text[:STATEMENT_START] for text in contrast.first_appearances}
    for query in {query.statement: query for query in contrast.run.queries}.values():
        place = CodeLocation.of_caller(query)
        if not place or not place.line or query.statement[:STATEMENT_START] in starts:
            continue
        function = contrast.execution.function_at(place.file, place.line)
        if (
            function
            and query.failed == odd.is_wrong
            and (brought := unexplained & _pairs(with_plain_placeholders(query.statement)))
        ):
            facts = Birth(query.statement, "statement", odd_from=_start_of(brought, query.statement), is_sent=True)
            yield Evidence(function.id, place.line, facts, _PASSED_ON)


def _start_of(odd: _Pairs, text: str) -> int:
    neighbours = pairwise(_TOKEN.finditer(text))
    return next((one.start() for one, other in neighbours if (one[0],) in odd or (one[0], other[0]) in odd), 0)


def _pairs(text: str) -> _Pairs:
    """The words and signs of a text, and each two that follow each other."""
    tokens = _TOKEN.findall(text)
    return {*zip(tokens), *pairwise(tokens)}


def _birth_of(bad: BadValue, contrast: Contrast) -> Iterator[Evidence]:
    if len("".join(texts_in([bad.value]))) < _MIN_DISTINCTIVE:
        source = _followed_back(bad, contrast.appearances, contrast.failure.call)
    else:
        holders = [one for one in contrast.appearances if _has(one, bad)]
        source = next((one for one in holders if not _is_usual(one, contrast)), next(iter(holders), None))
    if source and bad.is_word:
        text = next(text for text in source.parts if bad.value in text)
        yield from _evidence(source, Birth(source.parts[text], bad.symptom, odd_from=text.find(bad.value)))
    elif source:
        yield from _evidence(source, Birth(bad.value, bad.symptom))


def _is_usual(appearance: Appearance, contrast: Contrast) -> bool:
    """Whether the function had the same values in a passing run, where they did no harm."""
    id = appearance.call.function.id
    calls = (call for other in contrast.passing_executions for call in other.calls_of.get(id, ()))
    return appearance.values in (one.outputs if appearance.is_output else [*one.arguments.values()] for one in calls)


def _followed_back(bad: BadValue, appearances: list[Appearance], crashed: LinkedCall | None) -> Appearance | None:
    """Follow a common value, such as None, from the failure back through the calls that handed it on."""
    holder, source = crashed, None
    for one in reversed(appearances):
        if one.is_output:
            caller_holds = one.call.parent is holder if holder else one.call.is_entry
            came_to_holder = caller_holds and not one.call.function.function.endswith("__init__")
        else:
            came_to_holder = one.call is holder
        if came_to_holder and _has(one, bad):
            holder, source = one.call if one.is_output else one.call.parent, one
            if holder is None:
                break
    return source


def _has(appearance: Appearance, bad: BadValue) -> bool:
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


def _evidence(source: Appearance, facts: Birth) -> Iterator[Evidence]:
    """An argument was born in the caller. If that is not the application's code, it is the run's input."""
    call = source.call
    if source.is_output:
        yield Evidence(call.function.id, call.last_line, facts, 1, call.place)
    elif call.parent:
        caller, facts = call.parent.function, replace(facts, callee=call.function.function)
        yield Evidence(caller.id, call.record.line or caller.line, facts, _PASSED_ON, call.parent.place)
