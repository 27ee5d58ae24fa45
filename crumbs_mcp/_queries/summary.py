"""The few facts that explain a bundle."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from crumbs_core.model.huge_bundles import Abridge
from crumbs_mcp._debugging.commits.commits import path_from_root
from crumbs_mcp._debugging.execution.ranking import ranking
from crumbs_mcp._debugging.execution.sections import suspect_line
from crumbs_mcp._debugging.execution.wording import reason
from crumbs_mcp._debugging.standing.standing import Standing, follow_up
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._findings.facts import as_json
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.ranking import ranked_findings
from crumbs_mcp._queries.analysers import analysers, section_writers
from crumbs_mcp._queries.arguments import BundleId, MaxTokens
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.page import Citation, Page, wording
from crumbs_mcp._render.summary import render_summary
from crumbs_mcp._render.tokens import count_tokens
from crumbs_mcp._source import Source


@dataclass(frozen=True)
class SummaryFinding:
    """A finding in words and as plain data. `events` are the seqs that it rests on, the one that it blames first."""

    title: str
    service: str | None
    events: list[int]
    details: list[str]
    rule: str
    role: str
    """`symptom`, `cause` or `context`."""
    confidence: str
    """`certain`, `likely` or `possible`."""
    location: CodeLocation | None
    # An export keeps as much of other runs as gives an equal summary. Facts that no text shows must not add to that.
    facts: dict[str, Any] = field(compare=False)


@dataclass(frozen=True)
class Suspect:
    """A function that may hold the fault. `file` is from the repository's root, and `function` is qualified."""

    file: str
    function: str
    line: int
    reason: str


@dataclass(frozen=True)
class Summary:
    """`findings` are all of them in rank order, also those for which `text` had no room."""

    text: str
    tokens: int
    id: str
    status: str
    findings: list[SummaryFinding]
    citations: list[Citation]
    """The events of other bundles that the findings and sections cite."""
    suspects: list[Suspect]
    """At most five, in rank order. Only those that `text` names are listed."""
    # An export needs only the pass that `text` cites.
    passed_since: list[str] = field(compare=False)
    """For a failed run, the later runs and reruns in which the same input or test passed, the newest first."""
    standing: Standing | None = field(compare=False)
    """For a failed run, how often it happened and what has happened since."""

    def __str__(self) -> str:
        return self.text


@question(
    """Print the findings of a bundle, by default the newest failure.

    ID is a bundle's id, a unique prefix of it, a traceparent, or `latest`.
    """
)
def get_summary(
    source: Source,
    id: BundleId = "latest",
    *,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
    whole: Annotated[bool, Argument("Analyse every event, also of a large bundle.", in_tool=False)] = False,
) -> Summary:
    """Start here for any bug: ranked findings on why a recorded run failed or misbehaved, each citing its events.
    The default is the newest failure. max_tokens: 200 to 15000."""
    return summarise(source, id, max_tokens, from_root=True, abridge="never" if whole else "large")


def summarise(
    source: Source,
    id: str | None,
    max_tokens: int = DEFAULT_TOKENS,
    *,
    from_root: bool = False,
    abridge: Abridge = "huge",
) -> Summary:
    """As `get_summary`, but without `from_root` the suspects' files are named as the recording names them."""
    budget = Budget.of(max_tokens)
    bundle = source.bundle(id, abridge=abridge)
    case = Case(source, bundle, analysers())
    page, worded, bodies, later = Page(case, budget), [], [], None
    if not bundle.received_in_part:  # what an excerpt lacks would read as a fault
        with source.including(source.received_excerpts(bundle.id)):
            page = Page(case, budget, ranked_findings(case))
            worded = [list(wording(finding.facts, page)) for finding in page.findings]
            bodies = [body for write in section_writers() for body in write(page)]
            later = case.derived(follow_up)
    text = render_summary(page, worded, bodies)
    findings = [_published(finding, lines) for finding, lines in zip(page.findings, worded, strict=True)]
    suspects = [] if bundle.received_in_part else _named_suspects(page, text)
    if from_root:
        suspects = [replace(suspect, file=path_from_root(case, suspect.file)) for suspect in suspects]
    status, citations = bundle.overview.status, sorted(page.citations)
    passed_since, standing = (later.passed_since, later.standing) if later else ([], None)
    return Summary(text, count_tokens(text), bundle.id, status, findings, citations, suspects, passed_since, standing)


def _named_suspects(page: Page, text: str) -> list[Suspect]:
    return [
        Suspect(suspect.file, suspect.function, suspect.line, reason(suspect, place))
        for place, suspect in enumerate(ranking(page.case).suspects)
        if suspect_line(page, suspect, place) in text
    ]


def _published(finding: Finding, lines: list[str]) -> SummaryFinding:
    return SummaryFinding(
        title=lines[0],
        service=finding.events[0].service,
        events=finding.cited,
        details=lines[1:],
        rule=finding.rule.name.lower(),
        role=finding.rule.value.role.value,
        confidence=finding.rule.value.confidence.value,
        location=finding.location,
        facts=as_json(finding.facts),
    )
