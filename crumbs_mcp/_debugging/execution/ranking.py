"""Joins all evidence by function, and ranks the functions by one table of weights."""

import math

from crumbs_core.model.excerpts import SUSPECTS_KEY
from crumbs_core.model.kinds import Process, Test
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.execution import facts
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.evidence import (
    births,
    callers,
    changes,
    coverage,
    inputs,
    names,
    paths,
    stack,
    suppliers,
    swallowed,
    unusual_values,
)
from crumbs_mcp._debugging.execution.execution import load_executions, place_of, traced_operations
from crumbs_mcp._debugging.execution.facts import CallPlace, Evidence, RankedFunction, Ranking
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

MAX_SUSPECTS = 5

WEIGHTS: dict[type, float] = {
    facts.ChangedCode: 4.0,
    facts.Birth: 0.75,
    facts.OnStack: 1.5,
    facts.Supplied: 0.5,
    facts.CalledSuspect: 1.0,
    facts.NewCombination: 1.0,
    facts.Swallowed: 1.0,
    facts.NewCall: 1.0,
    facts.SharedWord: 1.0,
    facts.NewBranch: 1.5,
    facts.NewInput: 0.5,
    facts.UnusualValue: 0.5,
    facts.ChangedResult: 0.5,
    facts.MissingBranch: 1.0,
    facts.MissingCall: 0.5,
    facts.NewFunction: -0.75,
}
"""What each kind of evidence adds to a function's log-odds at full strength. Only its strongest instance counts.

Coverage rates a function that no passing run ran as highly as a new branch. `NewFunction` takes some of that back.
"""
_MIN_ODDS_TO_BEST = 0.0001
_FEW_SUSPECTS = 2
_OWN_FACTS = (facts.OnStack, facts.Birth, facts.Swallowed, facts.ChangedCode)
_CLEAR_DIFFERENCES = (
    facts.NewBranch,
    facts.Birth,
    facts.ChangedResult,
    facts.UnusualValue,
    facts.Swallowed,
    facts.ChangedCode,
)
_MOST_TELLING_FIRST = (
    facts.Swallowed,
    facts.NewBranch,
    facts.ChangedResult,
    facts.Birth,
    facts.OnStack,
    facts.ChangedCode,
    facts.NewCombination,
    facts.MissingCall,
    facts.UnusualValue,
    facts.MissingBranch,
    facts.Supplied,
    facts.NewFunction,
    facts.Coverage,
    facts.CalledSuspect,
    facts.NewInput,
    facts.SharedWord,
    facts.NewCall,
)

_FINDERS = (paths, births, swallowed, unusual_values, inputs, names, stack, changes)


def ranking(case: Case) -> Ranking:
    """Return the suspects of a case, and note them in the source so that an export can carry them."""
    found = case.derived(_received) or case.derived(_ranked)
    case.source.suspects[case.bundle.id] = found
    return found


def traced_run(case: Case) -> Run | None:
    """Return the run whose code is examined. A bundle that begins in a browser has it further down."""
    bundle = case.bundle
    if bundle.overview.agent and bundle.overview.status != "failed":
        return None
    below = [Run(bundle, event) for event in bundle.events if "blocks" in event.record and is_operation(event)]
    runs = [run for run in case.runs if not isinstance(run.operation, Process)] + below
    return max((run for run in runs if traced_operations(run)), key=lambda run: run.failed, default=None)


def _received(case: Case) -> Ranking | None:
    """Return the ranking that came with the bundle in an export. It is as untrusted as the bundle."""
    try:
        given = case.source.received_commits(case.bundle.id)[SUSPECTS_KEY]
        from pydantic import TypeAdapter

        found = TypeAdapter(Ranking).validate_python(given)
    except (ValueError, LookupError, TypeError):
        return None
    return found if len(found.suspects) <= MAX_SUSPECTS and all(one.evidence for one in found.suspects) else None


def _ranked(case: Case) -> Ranking:
    run = traced_run(case)
    if run is None:
        return Ranking()
    [execution] = load_executions(case.source, [run])
    if not execution.functions:
        return Ranking(failed=run.failed)
    contrast = Contrast(case, run, execution)
    evidence = {id: found for id, found in _evidence_by_function(contrast).items() if _stands_out(contrast, found)}
    suspect_calls = {id: _suspect_call(found) for id, found in evidence.items()}
    for one in callers.find(contrast, _scores(evidence), suspect_calls):
        evidence[one.function].append(one)
    suspects: list[RankedFunction] = []
    for id in _best(contrast, evidence):
        told = [one.facts for suspect in suspects for one in suspect.evidence if isinstance(one.facts, facts.NewInput)]
        suspects.append(_suspect(contrast, id, [one for one in evidence[id] if one.facts not in told]))
    kept = len(execution.calls) if execution.is_ordered else execution.calls_made  # no limit has left any out
    return Ranking(suspects, run.failed, len(contrast.peers.passing), execution.calls_made, kept)


def _evidence_by_function(contrast: Contrast) -> dict[str, list[Evidence]]:
    """Return the strongest evidence of each kind against each function that can be a suspect."""
    strongest: dict[str, dict[type, Evidence]] = {id: {} for id in contrast.blocks}
    found = [one for finder in _FINDERS for one in finder.find(contrast)]
    found += list(suppliers.find(contrast, found))
    found.sort(key=lambda one: one.strength)
    own_facts = {one.function: one.strength**2 for one in found if isinstance(one.facts, _OWN_FACTS)}
    found = [one for one in (*found, *coverage.find(contrast, own_facts)) if one.function in strongest]
    for one in sorted(found, key=lambda one: -one.strength):
        strongest[one.function].setdefault(type(one.facts), one)
    return {id: list(by_kind.values()) for id, by_kind in strongest.items()}


def _scores(evidence: dict[str, list[Evidence]]) -> dict[str, float]:
    return {id: sum(map(_log_odds, found)) for id, found in evidence.items()}


def _best(contrast: Contrast, evidence: dict[str, list[Evidence]]) -> list[str]:
    scores = _scores(evidence)
    lowest = max(scores.values(), default=0) + math.log(_MIN_ODDS_TO_BEST)
    most = _FEW_SUSPECTS if _needs_few_words(contrast) else MAX_SUSPECTS
    return [id for id in sorted(scores, key=lambda id: -scores[id])[:most] if scores[id] >= lowest]


def _stands_out(contrast: Contrast, evidence: list[Evidence]) -> bool:
    """That a function ran, as it does in every passing run, is no reason to name it."""
    if contrast.run.failed:
        return bool(contrast.peers.failing) or len(evidence) > 1 or _is_difference(evidence[0].facts)
    if contrast.peers.is_routine:
        return contrast.has_other_passing_run and any(isinstance(one.facts, _CLEAR_DIFFERENCES) for one in evidence)
    return bool(contrast.peers.passing) and any(_is_difference(one.facts) for one in evidence)


def _is_difference(found: facts.Facts) -> bool:
    if isinstance(found, facts.Coverage):
        return found.passing < found.all_passing
    return not isinstance(found, facts.SharedWord)


def _log_odds(evidence: Evidence) -> float:
    """Coverage gives the odds with which a function starts, and each other kind of evidence raises them."""
    if isinstance(evidence.facts, facts.Coverage):
        return math.log(evidence.strength)
    return WEIGHTS[type(evidence.facts)] * evidence.strength


def _suspect(contrast: Contrast, id: str, evidence: list[Evidence]) -> RankedFunction:
    function, calls = contrast.execution.functions[id], contrast.execution.calls_of.get(id, [])
    evidence = sorted(evidence, key=_place_in_reason)
    only_call = calls[0].place if function.count == len(calls) == 1 else None
    place = _suspect_call(evidence) or only_call
    call = next((call for call in calls if call.place == place and not _needs_few_words(contrast)), None)
    arguments = call.arguments if call else {}
    result = call.outputs if call and not call.record.yields else []
    line = evidence[0].line
    return RankedFunction(function.file, function.function, line, evidence, arguments, result, place_of(call))


def _suspect_call(evidence: list[Evidence]) -> CallPlace | None:
    """Return the call that the most telling evidence is about. The coverage of one failing run tells the least."""
    ordered = sorted(evidence, key=_place_in_reason)
    ordered.sort(key=lambda one: isinstance(one.facts, facts.Coverage) and one.facts.failing == 1)
    return next((one.call for one in ordered if one.call), None)


def _needs_few_words(contrast: Contrast) -> bool:
    """A test that passed has checked its result, and a routine request would have been noticed before."""
    return not contrast.run.failed and (isinstance(contrast.run.operation, Test) or contrast.peers.is_routine)


def _place_in_reason(evidence: Evidence) -> int:
    """What several failing runs share comes first."""
    found = evidence.facts
    is_shared = isinstance(found, facts.Coverage) and found.failing > 1
    return -1 if is_shared else _MOST_TELLING_FIRST.index(type(found))
