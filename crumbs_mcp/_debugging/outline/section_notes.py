"""The tags and notes that people have added."""

from collections.abc import Iterator

from crumbs_mcp._coding_agents.trail.words import listed
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, quote

_NEWEST = 10


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    notes, lines = case.bundle.of_kind("note"), []
    if tags := case.bundle.overview.tags:
        seqs = [note.seq for note in notes if not note.text("text")]
        lines.append(Line(f"Tags: {listed((name(tag, 60) for tag in tags), 8)}", 85, seqs))
    for place, note in enumerate([note for note in notes if note.text("text")][-_NEWEST:]):
        about = f" on e{parent.seq}" if (parent := case.bundle.by_id.get(note.parent or "")) else ""
        text = f"Note{about}: {quote(note.text('text'), 400)} {phrases.cite([note.seq])}"
        lines.append(Line(text, 75 + place, [note.seq]))
    yield Section(90, None, lines)
