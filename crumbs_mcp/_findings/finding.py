"""What a detector yields: data, with no text and no score."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cached_property

from crumbs_core.model.event import Event
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._findings.rules import SERIOUS_SCORE, Rule


class Excuse(Enum):
    """Why something that a detector saw is not counted as a finding."""

    USUAL = auto()
    """Passing runs do it too."""
    TEST_PASSED = auto()
    ROUTINE = auto()
    """It is the work of fixtures, or for the schema, the connection, a session or a login."""
    REFUSAL = auto()
    """It is how the application came to its 4xx reply or redirect."""
    HANDLED = auto()
    """A query was only tried, or an exception was logged only for information."""
    DRY_RUN = auto()
    PAUSE = auto()
    WARM_UP = auto()
    CHEAP = auto()


@dataclass
class Finding:
    rule: Rule
    facts: object
    """A dataclass of the detector's own. Its topic's `wording.py` has the function that puts it into words."""
    events: Sequence[Event]
    """The events of this bundle that it rests on. The first is the one that it blames."""
    _: KW_ONLY
    location: CodeLocation | None = None
    """By default, the line that made the first event."""
    strength: float = 0
    """From 0 to 1, for a rule with a range of scores."""
    explains: Sequence[Event] = ()
    """Other signs of the same problem. A lower finding that rests only on these is merged into this one."""
    reports: Sequence[Hashable] = ()
    """The differences, writes and commits that it reports, so that no other finding or section repeats them."""
    excuse: Excuse | None = None
    """With an excuse it is not counted, and is at most listed below the findings."""
    merged: list[Event] = field(default_factory=list, init=False)
    """The events of the findings that were merged into this one."""

    def __post_init__(self) -> None:
        self.location = self.location or CodeLocation.of_caller(self.events[0])

    @cached_property
    def score(self) -> float:
        return self.rule.score(self.strength)

    @property
    def is_serious(self) -> bool:
        return self.score >= SERIOUS_SCORE

    @property
    def never_merge(self) -> bool:
        return self.rule.value.never_merge

    @property
    def cited(self) -> list[int]:
        return list(dict.fromkeys(event.seq for event in (*self.events, *self.merged)))


def reported(findings: Sequence[Finding]) -> set[Hashable]:
    """Return the differences, writes and commits that some findings report."""
    return {item for finding in findings for item in finding.reports}
