"""Puts the evidence against a suspect into words."""

from collections.abc import Iterator
from typing import assert_never

from crumbs_mcp._debugging.commits.wording import SHORT_COMMIT
from crumbs_mcp._debugging.execution import facts
from crumbs_mcp._debugging.execution.facts import Condition, Evidence, RankedFunction, Symptom
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote, value

_REASONS_SHOWN = 2
_VALUE_LENGTH, _CONDITION_LENGTH, _NAME_LENGTH = 70, 80, 80
_SYMPTOMS: dict[Symptom, str] = {
    "crash": "which the crash involves",
    "assertion": "which the failed assertion shows",
    "statement": "which stands in the SQL",
    "row": "which stands in a written row",
    "reply": "which stands in the reply",
    "request": "which stands in an outgoing request",
}
_OUTCOMES = {"then": "was true", "else": "was false", "loop": "entered its loop", "operand": "was evaluated"}


def title(suspect: RankedFunction) -> str:
    return f"{name(suspect.function)} ({name(suspect.file, 200)}:{suspect.line})"


def reason(suspect: RankedFunction) -> str:
    return "; ".join(_reasons(suspect))


def arguments(suspect: RankedFunction) -> str:
    return f"called with {value(suspect.arguments, _VALUE_LENGTH)}"


def _reasons(suspect: RankedFunction) -> Iterator[str]:
    for evidence in _telling(suspect.evidence)[:_REASONS_SHOWN]:
        elsewhere = evidence.line != suspect.line and not isinstance(
            evidence.facts, facts.NewFunction | facts.ChangedCode
        )
        yield (f"line {evidence.line}: " if elsewhere else "") + _sentence(evidence.facts)


def _telling(evidence: list[Evidence]) -> list[Evidence]:
    """Leave out what only repeats that the run took a path of its own."""
    if not any(isinstance(one.facts, facts.NewBranch | facts.NewFunction) for one in evidence):
        return evidence
    return [evidence[0], *(one for one in evidence[1:] if not _repeats_new_path(one.facts))]


def _repeats_new_path(found: facts.Facts) -> bool:
    return isinstance(found, facts.MissingBranch) or (isinstance(found, facts.Coverage) and found.all_failing == 1)


def _sentence(found: facts.Facts) -> str:
    match found:
        case facts.NewBranch():
            first = " (the first difference)" if found.is_first else ""
            return f"{_condition(found.condition)}, unlike in {phrases.count(found.passing, 'passing run')}{first}"
        case facts.NewFunction():
            return "ran in no passing run"
        case facts.MissingBranch():
            return f"skipped this line, which all {found.passing} passing runs of it ran"
        case facts.MissingCall():
            return f"did not call {name(found.callee, _NAME_LENGTH)}, as passing runs do"
        case facts.Coverage():
            failing = f"{found.failing} of {found.all_failing} failing runs" if found.all_failing > 1 else "this run"
            return f"ran in {failing} and {found.passing} of {found.all_passing} passing"
        case facts.Birth():
            shown = value(found.value, _VALUE_LENGTH)
            given = f"passed {shown} to {name(found.callee, _NAME_LENGTH)}" if found.callee else f"returned {shown}"
            return f"first {given}, {_SYMPTOMS[found.symptom]}"
        case facts.Swallowed():
            thrown = f"{name(found.type, _NAME_LENGTH)} {value(found.arguments, _VALUE_LENGTH)}"
            return f"{thrown} was raised at {name(found.raised_at)} and swallowed at {name(found.caught_at)}"
        case facts.UnusualValue():
            return _unusual_value(found)
        case facts.ChangedResult():
            now, before = value(found.value, _VALUE_LENGTH), value(found.usual, _VALUE_LENGTH)
            return f"returned {now}, and {before} for equal arguments in passing runs"
        case facts.OnStack():
            return f"{name(found.type, _NAME_LENGTH)} {'came through here' if found.depth else 'arose here'}"
        case facts.ChangedCode():
            return (
                f"changed in commit {name(found.commit[:SHORT_COMMIT])}"
                if found.commit
                else "changed since the last pass"
            )
        case _:
            assert_never(found)


def _condition(condition: Condition) -> str:
    text = quote(condition.text, _CONDITION_LENGTH)
    values = f" with {value(condition.values, _VALUE_LENGTH)}" if condition.values else ""
    if condition.text and condition.kind in _OUTCOMES:
        return f"{text} {_OUTCOMES[condition.kind]}{values}"
    return "entered this handler" if condition.kind == "except" else f"reached this line{values}"


def _unusual_value(found: facts.UnusualValue) -> str:
    shown, usual = value(found.value, _VALUE_LENGTH), quote(" or ".join(found.usual), _VALUE_LENGTH)
    if found.callee and found.parameter:
        given = f"passed {shown} to {name(found.callee, _NAME_LENGTH)} as {name(found.parameter, _NAME_LENGTH)}"
        return f"{given}, where passing runs have {usual}"
    return f"returned {shown}, where passing runs have {usual}"
