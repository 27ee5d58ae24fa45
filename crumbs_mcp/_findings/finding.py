"""What detectors and sections yield. Recorded text in it has been through `_text.quoting`."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from crumbs_core.model.event import Event
from crumbs_mcp._render.layout import Line


@dataclass
class Evidence:
    """A finding before it is ranked.

    Scores: about 90 for what failed, 70 to 85 for what probably caused it, 40 to 65 for what is merely wrong or odd.
    """

    title: str
    """One line, without citations or bundle ids."""
    score: float
    events: list[Event]
    """What it rests on in this bundle; the first is the one that it blames."""
    details: list[str] = field(default_factory=list)
    """Further lines, the most telling first."""
    explains: list[Event] = field(default_factory=list)
    """Other signs of the same fact. A lower finding that rests only on these is merged into this one."""
    merged: list[Event] = field(default_factory=list)
    tells: list[Hashable] = field(default_factory=list)
    """The differences, changes and commits in it, which the sections need not repeat."""
    apart: bool = False
    """It says something of its own about its events, so it is not merged for resting on them."""
    fading: float = 8
    """How much less each detail is worth than the one before."""

    @property
    def service(self) -> str | None:
        return self.events[0].service

    @property
    def cited(self) -> list[int]:
        return list(dict.fromkeys(event.seq for event in (*self.events, *self.merged)))


def told(findings: list[Evidence]) -> set[Hashable]:
    """All that some findings tell."""
    return {fact for finding in findings for fact in finding.tells}


@dataclass
class Section:
    """Lines below the findings. Sections stand in ascending `order`, and their lines compete for room by priority."""

    order: int
    heading: str | None
    lines: list[Line]
