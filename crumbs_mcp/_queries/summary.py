"""The few facts that explain a bundle."""

from collections import Counter
from dataclasses import dataclass

from crumbs_core.storage.files.index.excerpts import excerpts_with
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.notices import notices
from crumbs_mcp._findings.ranking import MAX_FINDINGS, ranked_evidence
from crumbs_mcp._queries.analysers import modules_named
from crumbs_mcp._queries.arguments import BundleId, MaxTokens
from crumbs_mcp._queries.declaration import question
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.layout import Line, choose
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._render.tokens import count_tokens
from crumbs_mcp._source import Source

_LEADING_FINDINGS = 3
_FINDINGS_PER_2000_TOKENS = 12


@dataclass(frozen=True)
class Finding:
    """One fact about a bundle. `events` are the seqs that it rests on, the one that it blames first."""

    title: str
    service: str | None
    events: list[int]
    details: list[str]


@dataclass(frozen=True)
class Summary:
    """`findings` are all of them in rank order, also those for which `text` had no room."""

    text: str
    tokens: int
    id: str
    status: str
    findings: list[Finding]

    def __str__(self) -> str:
        return self.text


@question(
    """Print the findings of a bundle, by default the newest failure.

    ID is a bundle's id, a unique prefix of it, a traceparent, or `latest`.
    """
)
def get_summary(source: Source, id: BundleId = "latest", *, max_tokens: MaxTokens = DEFAULT_TOKENS) -> Summary:
    """Start here for any bug: ranked findings on why a recorded run failed or misbehaved, each citing its events.
    The default is the newest failure. max_tokens: 200 to 15000."""
    return summarise(source, id, max_tokens)


def summarise(source: Source, id: str | None, max_tokens: int) -> Summary:
    """As `get_summary`, for a caller that wants to know afterwards what the source was asked."""
    budget = Budget.of(max_tokens)
    case = Case(source, source.bundle(id), budget, detectors=[module.detect for module in modules_named("detect_")])
    evidence, parts = _analyse(case)
    titles, lines = _finding_lines(evidence, budget)
    for section in sorted(parts, key=lambda section: section.order):
        heading = Line(section.heading) if section.heading else None
        for line in section.lines:
            line.under = line.under or heading
        lines += section.lines
    lines[:0] = [Line(budget.share(0.25).clip(notice), 300) for notice in notices(case)]
    short = source.short(case.bundle.id)
    header = _header(case, short, budget)

    def render(shown: list[Line]) -> str:
        cut = len(evidence) - len(set(titles).intersection(shown)), not set(shown).issuperset(lines)
        return "\n".join([header, *(line.text for line in shown), _footer(case, short, evidence, shown, *cut)])

    text = choose(lines, budget, render)
    findings = [Finding(found.title, found.service, found.cited, found.details) for found in evidence]
    return Summary(text, count_tokens(text), case.bundle.id, case.bundle.overview.status, findings)


def _analyse(case: Case) -> tuple[list[Evidence], list[Section]]:
    if case.bundle.received_in_part:  # what it lacks would read as a fault
        return [], []
    with case.source.including(excerpts_with(case.source.store, case.bundle.id)):
        evidence = ranked_evidence(case)
        return evidence, [part for module in modules_named("section_") for part in module.sections(case, evidence)]


def _header(case: Case, short: str, budget: Budget) -> str:
    overview, head = case.bundle.overview, case.bundle.head
    title, arrow, outcome = overview.name.rpartition(" -> ")
    plain = arrow and (outcome == "client disconnected" or outcome.removeprefix("exit ").lstrip("-").isdigit())
    what = f"{name(title)} -> {outcome}" if plain else name(overview.name or "no events")
    took = f" in {phrases.duration(head.duration_ms)}" if head and head.duration_ms is not None and head.timed else ""
    verdict = "EXCERPT" if case.bundle.received_in_part else overview.status.upper()
    parts = [f"{verdict}  {budget.share(0.15).clip(what)}{took}"]
    if who := overview.agent or overview.service:
        parts.append(budget.share(0.06).clip(name(who, 60)))
    if head and head.timed:
        parts.append(phrases.moment(overview.started))
    parts += [f"bundle {short}", phrases.count(overview.events, "event")]
    alias = case.bundle.stored[0].record.get("alias") if case.bundle.stored else None
    if isinstance(alias, str) and budget.tokens >= 500:
        parts.append(f"alias {quote(alias, 60)}")
    return " | ".join(parts)


def _finding_lines(evidence: list[Evidence], budget: Budget) -> tuple[list[Line], list[Line]]:
    """The titles, and all lines. The leading findings get room before anything else, and their details early."""
    titles, lines = [], []
    for rank, found in enumerate(evidence[: max(5, _FINDINGS_PER_2000_TOKENS * budget.tokens // 2000)]):
        lead = 100 if rank < _LEADING_FINDINGS else 0
        text = f"{rank + 1}. {budget.share(0.25).clip(found.title)} {phrases.cite(found.cited)}"
        titles.append(title := Line(text, 2 * lead + found.score, found.cited))
        lines.append(title)
        for place, detail in enumerate(found.details):
            priority = min(title.priority, found.score + lead / 2) - 1 - found.fading * place
            lines.append(Line(f"   {budget.share(0.3).clip(detail)}", priority, (), title))
    return titles, lines


def _footer(case: Case, short: str, evidence: list[Evidence], shown: list[Line], findings_cut: int, cut: bool) -> str:
    cited = {seq for line in shown for seq in line.events}
    kinds = Counter(
        event.kind for event in case.bundle.events if event.seq not in cited and event is not case.bundle.head
    )
    most = kinds.most_common(4 if case.budget.tokens >= 400 else 0)
    healthy = not evidence and case.bundle.overview.status == "ok" and not case.bundle.received_in_part
    parts = ["No findings."] if healthy else []
    left = [phrases.count(findings_cut, "finding")] if findings_cut else ["some details"] if cut else []
    if len(evidence) == MAX_FINDINGS:
        left = [f"at least {part}" for part in left]
    if kinds:
        listed = ", ".join(f"{number} {name(kind, 20)}" for kind, number in most)
        left.append(phrases.count(kinds.total(), "event") + (f" ({listed})" if listed else ""))
    if left:
        parts.append(f"Left out: {' and '.join(left)}.")
    around = evidence[0].cited[0] if evidence else None
    calls = [phrases.call("get_events", id=short, around=around)]
    if (cut or findings_cut) and case.budget.tokens < MAX_TOKENS:
        calls.insert(
            0, phrases.call("get_summary", id=short, max_tokens=min(MAX_TOKENS, max(2000, case.budget.tokens * 3)))
        )
    return " ".join([*parts, f"Next: {' or '.join(calls[: 1 if len(short) > 20 else 2])}"])
