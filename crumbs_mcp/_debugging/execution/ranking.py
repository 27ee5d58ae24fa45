"""Joins all evidence by function, and ranks the functions by one table of weights."""

import math
import re
from collections.abc import Iterator

from crumbs_core.model.calls import TracedFunction
from crumbs_core.model.kinds import Process
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.execution import facts
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.evidence import births, changes, coverage, paths, stack, swallowed, unusual_values
from crumbs_mcp._debugging.execution.execution import load_executions, place_of, traced_operations
from crumbs_mcp._debugging.execution.facts import Evidence, RankedFunction, Ranking
from crumbs_mcp._debugging.execution.failure import reporting_functions
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

MAX_SUSPECTS = 5
RECEIVED_KEY = "suspects"
"""Under this key an export carries a bundle's ranking, beside its commits."""

WEIGHTS: dict[type, float] = {
    facts.Coverage: 3.0,
    facts.ChangedCode: 3.0,
    facts.NewBranch: 1.2,
    facts.Birth: 1.2,
    facts.OnStack: 1.0,
    facts.Swallowed: 1.0,
    facts.NewFunction: 0.5,
    facts.UnusualValue: 0.5,
    facts.ChangedResult: 0.5,
    facts.MissingBranch: 0.3,
    facts.MissingCall: 0.3,
}
"""What each kind of evidence adds to a function's score at full strength. Only its strongest instance counts."""
_SIZE_WEIGHT = 0.1
"""What each doubling of the lines that a function ran adds, since more code has more room for a fault."""
_MIN_SHARE_OF_BEST = 0.1

_FINDERS = (paths, coverage, births, swallowed, unusual_values, stack, changes)
_TEST_CODE = re.compile(r"(?:^|/)(?:tests/|conftest\.py$|tests?\.py$|test_[^/]*$|[^/]*_test\.py$)|^test/")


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
        given = case.source.received_commits(case.bundle.id)[RECEIVED_KEY]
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
    evidence = _evidence_by_function(contrast)
    scores = {id: _score(contrast, id, found) for id, found in evidence.items()}
    best = sorted(scores, key=lambda id: -scores[id])[:MAX_SUSPECTS]
    suspects = [
        _suspect(contrast, id, evidence[id]) for id in best if scores[id] >= scores[best[0]] * _MIN_SHARE_OF_BEST
    ]
    return Ranking(suspects, run.failed, len(contrast.peers.passing), execution.calls_made, len(execution.calls))


def _evidence_by_function(contrast: Contrast) -> dict[str, list[Evidence]]:
    """Return the strongest evidence of each kind against each function that can be a suspect, the weightiest first."""
    functions = contrast.execution.functions
    candidates = {id for id, function in functions.items() if not _TEST_CODE.search(function.file)}
    candidates -= reporting_functions(contrast.failure, contrast.execution)
    found = [one for finder in _FINDERS for one in finder.find(contrast) if one.function in candidates]
    strongest: dict[str, dict[type, Evidence]] = {}
    for one in sorted(found, key=lambda one: -_weight(one)):
        strongest.setdefault(one.function, {}).setdefault(type(one.facts), one)
    return {id: list(by_kind.values()) for id, by_kind in strongest.items()}


def _weight(evidence: Evidence) -> float:
    return WEIGHTS[type(evidence.facts)] * evidence.strength


def _score(contrast: Contrast, id: str, evidence: list[Evidence]) -> float:
    lines = sum(_lines_per_block(contrast.execution.functions[id], contrast.blocks.get(id, 0)))
    return sum(map(_weight, evidence)) + _SIZE_WEIGHT * math.log2(1 + lines)


def _lines_per_block(function: TracedFunction, taken: int) -> Iterator[int]:
    return (len(block.lines) for number, block in enumerate(function.blocks) if taken >> number & 1)


def _suspect(contrast: Contrast, id: str, evidence: list[Evidence]) -> RankedFunction:
    function, calls = contrast.execution.functions[id], contrast.execution.calls_of.get(id, [])
    if _is_only_rare(evidence[0]):  # any other evidence says more, and has a better line
        evidence = [*evidence[1:], evidence[0]]
    place = next((one.call for one in evidence if one.call), None)
    call = next((call for call in calls if call.place == place), calls[0] if len(calls) == 1 else None)
    arguments = call.arguments if call else {}
    return RankedFunction(function.file, function.function, evidence[0].line, evidence, arguments, place_of(call))


def _is_only_rare(evidence: Evidence) -> bool:
    return isinstance(evidence.facts, facts.Coverage) and evidence.facts.all_failing == 1
