"""What a topic's `wording.py` and `sections.py` are given, and what they return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import singledispatch

from crumbs_core.model.event import Event
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.priorities import Priority, Section


@dataclass(frozen=True, order=True)
class Citation:
    """An event of another bundle."""

    bundle: str
    seq: int


@dataclass(frozen=True)
class Page:
    """A summary that is being written."""

    case: Case
    budget: Budget
    findings: Sequence[Finding] = ()
    citations: set[Citation] = field(default_factory=set)
    """The events of other bundles that have been cited so far. An export takes them along."""

    def cite(self, event: Event, bundle_id: str) -> str:
        """Return `[e7]` for an event of the page's own bundle, and `[9c01d2aa:e7]` for one of another."""
        if bundle_id == self.case.bundle.id:
            return phrases.cite([event.seq])
        self.citations.add(Citation(bundle_id, event.seq))
        return phrases.cite([event.seq], self.case.source.short(bundle_id))

    def scaled(self, count: int) -> int:
        """Return a number of lines that suits the default budget, increased in proportion for a larger one."""
        return max(count, count * self.budget.tokens // DEFAULT_TOKENS)


@singledispatch
def wording(facts: object, page: Page) -> Iterator[str]:
    """Yield the title for some facts, and then the details, the most important first.

    Each topic's `wording.py` registers a function for each of its types of facts.
    """
    raise NotImplementedError(f"No wording is registered for {type(facts).__name__}.")


@dataclass(frozen=True)
class SectionLine:
    """A line of a section."""

    priority: Priority
    text: str
    events: Sequence[Event] = ()
    """The events of this bundle that it shows."""
    weight: float = 0
    """Sets it apart from other lines of its kind. Its `Priority` says by how much."""
    details: Sequence[str] = ()

    @classmethod
    def citing(
        cls, priority: Priority, text: str, events: Sequence[Event], weight: float = 0, details: Sequence[str] = ()
    ) -> "SectionLine":
        """Return a line whose text ends with the citation of its events."""
        return cls(priority, f"{text} {phrases.cite(event.seq for event in events)}", events, weight, details)


@dataclass(frozen=True)
class SectionBody:
    """A section's lines. The heading is shown if any of them is."""

    section: Section
    heading: str | None
    lines: Sequence[SectionLine]
    next_call: str | None = None
    """A tool call that the footer names first, if any of the lines is shown."""
