"""A run reduced to one value for each feature, so that a retry loop counts once."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_NAME = 160
WHOLE_RUN, MODEL_CALLS = "the run", "model calls"
"""The subjects that are Crumbs' own words. All others are recorded text."""


class Scope(NamedTuple):
    """The runs among which a feature is compared: those of an agent, or that reach an operation, or use a tool.

    Comparing within a scope keeps a change in the mix of traffic from passing for a change in behaviour.
    """

    service: str | None
    agent: str | None = None
    operation: str = ""
    part: str = ""


class DriftFeature(NamedTuple):
    """`signal` is a key of `SIGNALS`. Features that differ only in `value` are reported as one change."""

    scope: Scope
    signal: str
    subject: str = ""
    value: str = ""


@dataclass
class Profile:
    id: str
    started: float | None
    """None if the source gave no times."""
    scopes: set[Scope] = field(default_factory=set)
    deploy_keys: set[str] = field(default_factory=set)
    """The keys of the deploys of its services, each in its own environment."""
    flags: dict[DriftFeature, int] = field(default_factory=dict)
    """What happened, with the seq of an event that shows it."""
    numbers: dict[DriftFeature, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Each measurement. The run's value is their mean."""
    callers: dict[Scope, set[Scope]] = field(default_factory=lambda: defaultdict(set))
    """For an operation, those of other services that called it."""

    def flag(self, scope: Scope, signal: str, subject: str = "", value: str = "", *, seq: int = 0) -> None:
        self.scopes.add(scope)
        self.flags.setdefault(DriftFeature(scope, signal, subject[:MAX_NAME], value[:MAX_NAME]), seq)

    def measure(self, scope: Scope, signal: str, subject: str, number: float) -> None:
        self.scopes.add(scope)
        self.numbers[DriftFeature(scope, signal, subject[:MAX_NAME])].append(number)

    def all_callers(self, scope: Scope) -> set[Scope]:
        """Return the operations that led to one, directly or not."""
        found: set[Scope] = set()
        pending = [scope]
        while pending:
            new = self.callers.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found
