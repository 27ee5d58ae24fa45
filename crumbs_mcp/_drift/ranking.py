"""Groups shifts into changes, and ranks the service in which a change starts above the callers that inherit it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.shifts import Shift
from crumbs_mcp._findings.groups import groups

_OWN_TIME_SIGNALS = ("own_duration", "step_duration", "transit")
_ERROR_SIGNALS = ("error_log", "exception", "failure")
_MAX_CAUSES_TRIED = 40

# These two, and the rule in `_attribute_transits`, were fitted on the TrainTicket cases that docs/drift.md reports.
_RECOVERY_WEIGHT = 0.3
"""What the changes of an operation weigh if it has stopped failing."""
_MIN_CAUSE_STRENGTH = 0.6
"""A change explains another only if it has this part of the other's strength."""


@dataclass(eq=False)
class RankedChange:
    shifts: list[Shift]
    """One for each value of the feature that moved, the strongest first."""
    service: str | None
    strength: float
    inherited_from: str | None = None

    @property
    def strongest(self) -> Shift:
        return self.shifts[0]


def rank(shifts: list[Shift], recent: Sequence[Profile]) -> list[RankedChange]:
    ordered = sorted(shifts, key=lambda shift: (-_strength(shift), shift.after < shift.before, shift.p))
    changes = [
        RankedChange(group, group[0].feature.scope.service, _strength(group[0]))
        for group in groups(ordered, lambda shift: shift.feature._replace(value=""))
    ]
    _attribute_transits([change for change in changes if change.strongest.feature.signal == "transit"], recent)
    in_operations = [change for change in changes if change.strongest.feature.scope.operation]
    by_operation = groups(in_operations, lambda change: change.strongest.feature.scope)
    for operation in filter(_has_recovered, by_operation):
        for change in operation:
            change.strength *= _RECOVERY_WEIGHT
    changes.sort(key=lambda change: -change.strength)
    for change in changes:
        causes = (cause for cause in changes[:_MAX_CAUSES_TRIED] if _explains(cause, change))
        change.inherited_from = next((cause.service for cause in causes), None)
    # One branch in the code shows in many steps and log lines, which must not crowd out other operations.
    secondary = {change for operation in by_operation for change in operation[1:]}
    return sorted(changes, key=lambda change: (change.inherited_from is not None, change in secondary))


def concerns_service(change: RankedChange, service: str) -> bool:
    """Whether a change is a service's own, or that of a service that it calls."""
    changed = change.strongest.feature.scope.service
    return service in (change.service, changed) or any(
        caller.service == service
        for run in change.strongest.affected
        for scope in run.callers
        if scope.service == changed
        for caller in run.all_callers(scope)
    )


def _has_recovered(operation: list[RankedChange]) -> bool:
    """Whether an operation fails less and mostly does more. Its new steps are those that the error had cut off."""
    shifts = [change.strongest for change in operation]
    errors = [shift for shift in shifts if shift.feature.signal in _ERROR_SIGNALS]
    if not errors or any(shift.rose for shift in errors):
        return False
    return sum(shift.rose for shift in shifts) > (len(shifts) - len(errors)) / 2


def _strength(shift: Shift) -> float:
    """The strength is about 1 for a step that always ran and now never does, or that takes ten times as long."""
    signal = shift.signal
    if signal.unit == "share":
        size = abs(_smoothed(shift.after, len(shift.recent)) - _smoothed(shift.before, len(shift.baseline)))
    else:
        ratio = (shift.after + signal.min_difference) / (shift.before + signal.min_difference)
        size = math.sqrt(abs(math.log10(ratio)))
    return size * (signal.rise_weight if shift.rose else signal.fall_weight)


def _smoothed(share: float, runs: int) -> float:
    """Pull the share of few runs towards one half, since five of five say less than fifty of fifty."""
    return (share * runs + 0.5) / (runs + 1)


def _attribute_transits(slowed: list[RankedChange], recent: Sequence[Profile]) -> None:
    """Attribute latency between two services to the one whose other connections are slow too, else to the callee."""
    transits = {feature for run in recent for feature in run.numbers if feature.signal == "transit"}
    connections = Counter(end for feature in transits for end in (feature.subject, feature.scope.service))
    slow = Counter(end for change in slowed for end in (change.strongest.feature.subject, change.service))
    for change in slowed:
        callee, caller = change.service, change.strongest.feature.subject
        change.service = max((callee, caller), key=lambda end: slow[end] ** 2 / connections[end])


def _explains(cause: RankedChange, change: RankedChange) -> bool:
    """Whether most runs that show a change also show the cause, in a service that the changed operation calls."""
    feature, cause_scope = change.strongest.feature, cause.strongest.feature.scope
    if cause.service == change.service or feature.signal in _OWN_TIME_SIGNALS:
        return False
    if cause.strength < _MIN_CAUSE_STRENGTH * change.strength:
        return False

    def reaches_cause(run: Profile) -> bool:
        callees = [cause_scope] if cause_scope.operation else run.callers
        return any(feature.scope in run.all_callers(scope) for scope in callees if scope.service == cause_scope.service)

    with_cause = {run.id for run in cause.strongest.affected}
    explained = [run for run in change.strongest.affected if run.id in with_cause and reaches_cause(run)]
    return len(explained) > len(change.strongest.affected) / 2
