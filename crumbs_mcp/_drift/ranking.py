"""Puts the place where a change starts above the callers that inherit it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from crumbs_mcp._drift.contrast import Difference
from crumbs_mcp._drift.profile import Profile, Scope
from crumbs_mcp._findings.groups import groups

_OWN_TIMES = ("own_duration", "step_duration", "transit")
_ERRORS = ("error_log", "exception", "failure")
_RECOVERY = 0.3
_COMPARABLE = 0.6
"""A change explains another only if it has this part of the other's strength."""
_CAUSES_TRIED = 40


@dataclass(eq=False)
class Ranked:
    """The differences that make one change, the strongest first."""

    parts: list[Difference]
    service: str | None
    strength: float
    inherited_from: str | None = None

    @property
    def lead(self) -> Difference:
        return self.parts[0]


def rank(differences: list[Difference], recent: Sequence[Profile]) -> list[Ranked]:
    ordered = sorted(differences, key=lambda part: (-_strength(part), part.after < part.before, part.p))
    changes = [
        Ranked(parts, parts[0].feature.scope.service, _strength(parts[0]))
        for parts in groups(ordered, lambda part: part.feature[:3])
    ]
    _place_transits([change for change in changes if change.lead.feature.signal == "transit"], recent)
    operations = groups((change for change in changes if change.lead.feature.scope.operation), _scope)
    for change in chain.from_iterable(group for group in operations if _recovered(group)):
        change.strength *= _RECOVERY
    changes.sort(key=lambda change: -change.strength)
    for change in changes:
        cause = next((cause for cause in changes[:_CAUSES_TRIED] if _explains(cause, change)), None)
        change.inherited_from = cause.service if cause else None
    # One branch in the code shows in many steps and log lines, which must not crowd out other operations.
    further = {change for operation in operations for change in operation[1:]}
    return sorted(changes, key=lambda change: (change.inherited_from is not None, change in further))


def _scope(change: Ranked) -> Scope:
    return change.lead.feature.scope


def _recovered(operation: list[Ranked]) -> bool:
    """Whether an operation fails less and does more: its new steps are those that the error had cut off."""
    errors = [_rose(change) for change in operation if change.lead.feature.signal in _ERRORS]
    return bool(errors) and not any(errors) and sum(map(_rose, operation)) * 2 > len(operation) - len(errors)


def _rose(change: Ranked) -> bool:
    return change.lead.after > change.lead.before


def _strength(difference: Difference) -> float:
    """About 1 for a step that always ran and now never does, and for one that takes ten times as long."""
    signal, before, after = difference.signal, difference.before, difference.after
    if signal.unit == "share":
        size = abs(_cautious(after, len(difference.recent)) - _cautious(before, len(difference.baseline)))
    else:
        size = math.sqrt(abs(math.log10((after + signal.least) / (before + signal.least))))
    return size * (signal.rises if after > before else signal.falls)


def _cautious(share: float, runs: int) -> float:
    """Five of five say less than fifty of fifty."""
    return (share * runs + 0.5) / (runs + 1)


def _place_transits(slowed: list[Ranked], recent: Sequence[Profile]) -> None:
    """A slow way between two services is put down to the one whose other ways are slow too; else to the callee."""
    ways = {(f.subject, f.scope.service) for run in recent for f in run.numbers if f.signal == "transit"}
    known = Counter(end for way in ways for end in way)
    slow = Counter(end for change in slowed for end in (change.lead.feature.subject, change.service))
    for change in slowed:
        ends = (change.service, change.lead.feature.subject)
        change.service = max(ends, key=lambda end: slow[end] ** 2 / known[end])


def _explains(cause: Ranked, change: Ranked) -> bool:
    """Whether most runs that show a change also show the cause, in a service that the changed operation calls."""
    feature, below = change.lead.feature, cause.lead.feature.scope
    if cause.service == change.service or feature.signal in _OWN_TIMES:
        return False
    if cause.strength < _COMPARABLE * change.strength:
        return False
    with_cause = {run.id for run in cause.lead.affected}
    explained = sum(
        any(
            feature.scope in run.above(scope)
            for scope in ([below] if below.operation else run.callers)
            if scope.service == below.service
        )
        for run in change.lead.affected
        if run.id in with_cause
    )
    return explained * 2 > len(change.lead.affected)
