"""A bundle's findings and summary, and a row for each of its events."""

from dataclasses import dataclass, replace

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import operation_key
from crumbs_core.model.kinds import Note
from crumbs_mcp._debugging.standing.sections import sections as standing_sections
from crumbs_mcp._debugging.standing.standing import State
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._queries.summary import SummaryFinding, summarise
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.notices import notices
from crumbs_mcp._render.page import Page
from crumbs_mcp._render.parts import Part, parts, split_at_quotes
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._runs.conversation import is_coding_run
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card
from crumbs_mcp._viewer.answers.live import Extent, extent

EventRow = tuple[int, int | None, float | None, float | None, str, str | None, str | None, tuple[str, ...]]
"""An event's seq, its parent's seq, its start within the bundle and its duration in ms, kind, status, service and text.

A bundle can have 100,000 rows, so a row is an array and not an object, and its text is only split at the quotes.
"""


@dataclass
class WordedFinding:
    rule: str
    role: str
    confidence: str
    events: list[int]
    location: CodeLocation | None
    title: list[Part]
    details: list[list[Part]]


@dataclass
class WordedSuspect:
    file: str
    function: str
    line: int
    reason: list[Part]


@dataclass
class BundleAnswer:
    card: BundleCard
    extent: Extent
    coding: bool
    """Whether it is a coding agent's run."""
    standing: list[Part]
    """For a failure or a rerun, the summary's line on where it stands."""
    state: State | None
    notices: list[list[Part]]
    notes: list[tuple[int, str]]
    """The seq and the text of each note that a person added."""
    findings: list[WordedFinding]
    suspects: list[WordedSuspect]
    summary: list[list[Part]]
    summary_tokens: int
    rows: list[EventRow]
    finished_as: list[tuple[int, int]]
    """The seq of each start that has no row of its own, and the seq of the event that finished it."""


def bundle(source: Source, id: str) -> BundleAnswer:
    found = source.bundle(id)
    operation = operation_key(found.head) if found.head and found.overview.status == "failed" else None
    summary = summarise(source, found.id)
    starts = [(event, found.by_id[event.id]) for event in found.stored if event.open]
    return BundleAnswer(
        card=card(found.id, found.overview),
        extent=replace(extent(source, found.id, operation), events=found.overview.events),
        coding=is_coding_run(found),
        standing=parts(_standing_line(source, found)),
        state=summary.standing.state if summary.standing else None,
        notices=[parts(notice) for notice in notices(Case(source, found))],
        notes=[(note.seq, note.text) for note in found.of(Note) if note.text],
        findings=[_worded(finding) for finding in summary.findings],
        suspects=[WordedSuspect(one.file, one.function, one.line, parts(one.reason)) for one in summary.suspects],
        summary=[parts(line) for line in summary.text.split("\n")],
        summary_tokens=summary.tokens,
        rows=[_row(found, event) for event in found.events],
        finished_as=[(start.seq, end.seq) for start, end in starts if end is not start],
    )


def _standing_line(source: Source, bundle: Bundle) -> str:
    if bundle.received_in_part:
        return ""
    with source.including(source.received_excerpts(bundle.id)):
        page = Page(Case(source, bundle), Budget(DEFAULT_TOKENS))
        return " ".join(line.text for body in standing_sections(page) for line in body.lines)


def _worded(finding: SummaryFinding) -> WordedFinding:
    return WordedFinding(
        rule=finding.rule,
        role=finding.role,
        confidence=finding.confidence,
        events=finding.events,
        location=finding.location,
        title=parts(finding.title),
        details=[parts(line) for detail in finding.details for line in detail.split("\n")],
    )


def _row(bundle: Bundle, event: Event) -> EventRow:
    parent = bundle.by_id.get(event.parent or "")
    has_time = event.timed and not isinstance(event, Note)  # a note is added long after the run
    start = round((event.ts - bundle.overview.started) * 1000, 3) if has_time else None
    text = split_at_quotes(describe(event))
    parent_seq = parent.seq if parent else None
    return event.seq, parent_seq, start, event.duration_ms, event.kind, status_of(event), event.service, text
