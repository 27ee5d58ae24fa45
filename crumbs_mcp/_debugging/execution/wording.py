"""Puts the evidence against a suspect into words."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, assert_never

from crumbs_mcp._debugging.commits.wording import SHORT_COMMIT
from crumbs_mcp._debugging.execution import facts
from crumbs_mcp._debugging.execution.facts import Condition, Evidence, RankedFunction, Symptom
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote, value
from crumbs_mcp._runs.values import SECRET, is_opaque

LEADING_SUSPECTS = 3
_REASONS_SHOWN = 2
_VALUE_LENGTH, _CONDITION_LENGTH, _NAME_LENGTH = 70, 80, 80
_BEFORE_ODD_PART = 20
_INTEGER_BITS = 64
_MANY_PASSING = 5
_SYMPTOMS: dict[Symptom, str] = {
    "crash": "which the crash involves",
    "assertion": "which the failed assertion shows",
    "statement": "which stands in the SQL",
    "row": "which stands in a written row",
    "reply": "which stands in the reply",
    "request": "which stands in an outgoing request",
}
_OUTCOMES = {"then": "was true", "else": "was false", "loop": "entered its loop"}
_ABOUT_PATH = (
    facts.Swallowed,
    facts.NewBranch,
    facts.NewFunction,
    facts.NewCombination,
    facts.MissingBranch,
    facts.Coverage,
)
_WITHOUT_LINE = (facts.NewFunction, facts.ChangedCode, facts.NewInput, facts.NewCall, facts.SharedWord)


def title(suspect: RankedFunction) -> str:
    return f"{name(suspect.function)} ({name(suspect.file, 200)}:{suspect.line})"


def callable_name(suspect: RankedFunction) -> str | None:
    """The function's name for a tool call, in which it stands unquoted. None if it is not a plain name."""
    return suspect.function if name(suspect.function, _NAME_LENGTH) == suspect.function else None


def reason(suspect: RankedFunction, place: int) -> str:
    """Only the first few suspects get a second sentence."""
    if _has_only_values(suspect) and (values := _call_values(suspect)):
        return f"{values}, unlike in similar passing runs"
    return "; ".join(islice(_reasons(suspect), _REASONS_SHOWN if place < LEADING_SUSPECTS else 1))


def call_values(suspect: RankedFunction) -> str:
    """The arguments and the result, without objects and without what the reason shows. It may be empty."""
    return "" if _has_only_values(suspect) else _call_values(suspect)


def _has_only_values(suspect: RankedFunction) -> bool:
    [first, *_] = _telling(suspect.evidence)
    return isinstance(first.facts, facts.NewCall) and first.call == suspect.call


def _call_values(suspect: RankedFunction) -> str:
    shown = [getattr(one.facts, "value", None) for one in _telling(suspect.evidence)]
    shown += [part for one in suspect.evidence[:1] for part in _condition_values(one.facts)]
    arguments = {key: one for key, one in suspect.arguments.items() if _is_plain(one) and one not in ([], {})}
    parts = []
    if len(str(arguments)) > _VALUE_LENGTH:  # None and False are mostly defaults
        arguments = {key: one for key, one in arguments.items() if one is not None and one is not False}
    if any(one not in shown for one in arguments.values()):
        parts.append(f"called with {_value(arguments)}")
    parts += [f"returned {_value(one)}" for one in suspect.values if one not in (None, *shown) and _is_plain(one)]
    return ", ".join(parts)


def _condition_values(found: facts.Facts) -> list[Any]:
    return list(found.condition.values.values()) if isinstance(found, facts.NewBranch | facts.Coverage) else []


def _reasons(suspect: RankedFunction) -> Iterator[str]:
    for evidence in _telling(suspect.evidence):
        elsewhere = evidence.line != suspect.line and not isinstance(evidence.facts, _WITHOUT_LINE)
        yield (f"line {evidence.line}: " if elsewhere else "") + _sentence(evidence.facts)


def _telling(evidence: list[Evidence]) -> list[Evidence]:
    """The path and each value get one sentence, and a vague one is used only if there is no other."""
    by_topic: dict[str, Evidence] = {}
    for one in evidence:
        if not _is_vague(one.facts):
            topic = "" if isinstance(one.facts, _ABOUT_PATH) else repr(getattr(one.facts, "value", one.facts))
            by_topic.setdefault(topic, one)
    return list(by_topic.values())[:_REASONS_SHOWN] or [min(evidence, key=_vagueness)]


def _vagueness(evidence: Evidence) -> int:
    found = evidence.facts
    if isinstance(found, facts.Coverage):
        return 3 if found.passing == found.all_passing else 1
    return {facts.CalledSuspect: -1, facts.NewCall: 0}.get(type(found), 2)


def _is_vague(found: facts.Facts) -> bool:
    if isinstance(found, facts.Coverage):
        return found.all_failing == 1 and found.passing >= min(found.all_passing / 2, _MANY_PASSING)
    if isinstance(found, facts.Supplied):
        return not _is_plain(found.value)
    return isinstance(found, facts.NewCall | facts.SharedWord | facts.CalledSuspect)


def _sentence(found: facts.Facts) -> str:
    match found:
        case facts.NewBranch():
            first = " (the first difference)" if found.is_first else ""
            return f"{_condition(found.condition)}, unlike in {phrases.count(found.passing, 'passing run')}{first}"
        case facts.NewFunction():
            return "ran in no passing run"
        case facts.NewCombination():
            return f"{_condition(found.first)} and {_condition(found.second)}; no passing run has both"
        case facts.MissingBranch():
            return f"skipped this line, which all {found.passing} passing runs of it ran"
        case facts.MissingCall():
            return f"did not call {name(found.callee, _NAME_LENGTH)}, as passing runs do"
        case facts.Coverage():
            return _coverage(found)
        case facts.Birth():
            return _birth(found)
        case facts.Supplied():
            return f"returned {_value(found.value)} to {name(found.caller, _NAME_LENGTH)}"
        case facts.CalledSuspect():
            return f"called the suspect {name(found.callee, _NAME_LENGTH)}"
        case facts.NewCall():
            return "had other values than in passing runs"
        case facts.Swallowed():
            return _swallowed(found)
        case facts.UnusualValue():
            return _unusual_value(found)
        case facts.ChangedResult():
            return f"returned {_value(found.value)}, where passing runs got {_value(found.usual)} for equal arguments"
        case facts.NewInput():
            return f"got the input {_value(found.value)}, unlike similar passing runs"
        case facts.SharedWord():
            return f"its name matches {quote(found.value, _NAME_LENGTH)} in the {found.within}"
        case facts.OnStack():
            return f"{name(found.type, _NAME_LENGTH)} {'came through here' if found.depth else 'arose here'}"
        case facts.ChangedCode():
            commit = name(found.commit[:SHORT_COMMIT])
            return f"changed in commit {commit}" if found.commit else "changed since the last pass"
        case _:
            assert_never(found)


def _condition(condition: Condition) -> str:
    known = {key: one for key, one in condition.values.items() if key != "self" and one != SECRET}
    values = f" with {_value(known)}" if known else ""
    if condition.text and condition.kind == "operand":
        return f"got as far as {quote(condition.text, _CONDITION_LENGTH)}"
    if condition.text and condition.kind in _OUTCOMES:
        return f"{quote(condition.text, _CONDITION_LENGTH)} {_OUTCOMES[condition.kind]}{values}"
    return {"except": "entered this handler", "start": "ran"}.get(condition.kind, f"reached this line{values}")


def _coverage(found: facts.Coverage) -> str:
    took, passing = _condition(found.condition), f"{found.passing} of {found.all_passing} passing"
    if found.all_failing > 1:
        return f"{took} in {found.failing} of {found.all_failing} failing runs and {passing}"
    if found.passing < found.all_passing:
        return f"{took} in this run and {passing}"
    return "ran as in the passing runs" if found.passing else "ran before the failure"


def _birth(found: facts.Birth) -> str:
    start = found.odd_from - _BEFORE_ODD_PART
    is_hidden = isinstance(found.value, str) and len(found.value) > _VALUE_LENGTH and start > _BEFORE_ODD_PART
    shown = quote(f"…{found.value[start:]}", _VALUE_LENGTH) if is_hidden else _value(found.value)
    if found.is_sent:
        return f"is the source of the query {shown}"
    given = f"passed {shown} to {name(found.callee, _NAME_LENGTH)}" if found.callee else f"returned {shown}"
    return f"first {given}, {_SYMPTOMS[found.symptom]}"


def _swallowed(found: facts.Swallowed) -> str:
    message = found.arguments[0] if isinstance(found.arguments, list) and len(found.arguments) == 1 else found.arguments
    thrown = name(found.type, _NAME_LENGTH) + ("" if message in (None, []) else f" {_value(message)}")
    if found.is_origin:
        return f"raised {thrown}, which was swallowed at {name(found.caught_at)}"
    return f"swallowed {thrown}, which was raised at {name(found.raised_at)}"


def _unusual_value(found: facts.UnusualValue) -> str:
    shown, usual = _value(found.value), quote(" or ".join(found.usual), _VALUE_LENGTH)
    if found.callee and found.parameter:
        given = f"passed {shown} to {name(found.callee, _NAME_LENGTH)} as {name(found.parameter, _NAME_LENGTH)}"
        return f"{given}, where passing runs have {usual}"
    return f"returned {shown}, where passing runs have {usual}"


def _value(recorded: Any) -> str:
    shown = _without_objects(recorded)
    return quote(shown, _VALUE_LENGTH) if is_opaque(shown) else value(shown, _VALUE_LENGTH)


def _without_objects(recorded: Any) -> Any:
    """An object that has to be cut says no more than its class does."""
    if isinstance(recorded, list):
        return [_without_objects(one) for one in recorded]
    if isinstance(recorded, int) and recorded.bit_length() >= _INTEGER_BITS:
        return "<int>"
    if not isinstance(recorded, dict):
        return "…" if _is_cut_out(recorded) else recorded
    if "__type__" in recorded and not _is_plain(recorded):
        return f"<{recorded['__type__']}>"
    return {key: _without_objects(one) for key, one in recorded.items() if key != "<cut>"}


def _is_plain(recorded: Any) -> bool:
    """Whether a value is worth showing. It is not if a part of it is missing, or if it is a long object."""
    if isinstance(recorded, list):
        return all(map(_is_plain, recorded))
    if isinstance(recorded, dict):
        is_long_object = "__type__" in recorded and len(str(recorded)) > _VALUE_LENGTH
        return not is_long_object and "<cut>" not in recorded and all(map(_is_plain, recorded.values()))
    return not is_opaque(recorded) and not _is_cut_out(recorded) and recorded != SECRET


def _is_cut_out(recorded: Any) -> bool:
    return isinstance(recorded, str) and recorded.startswith("<cut: ")
