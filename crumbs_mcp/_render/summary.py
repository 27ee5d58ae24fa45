"""Lays out a summary: a header, the notices, the findings, the sections and a footer, within the budget."""

from collections import Counter
from collections.abc import Iterator, Sequence

from crumbs_mcp._findings.ranking import MAX_FINDINGS
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, MAX_TOKENS, Budget
from crumbs_mcp._render.layout import LayoutLine, choose, fitting
from crumbs_mcp._render.notices import notices
from crumbs_mcp._render.origins import summary_origin
from crumbs_mcp._render.page import Page, SectionBody
from crumbs_mcp._render.priorities import MAX_SHARES, Priority, Section, detail_priority, title_priority
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._render.repeats import ShownRecords

_FINDINGS_AT_DEFAULT_BUDGET = 12
_MIN_FINDINGS = 5
# No single line may take more than these shares of the budget.
_TITLE_SHARE, _DETAIL_SHARE, _NAME_SHARE, _SERVICE_SHARE = 0.25, 0.3, 0.15, 0.06
# Below these budgets, the header has no alias and the footer lists no kinds of event.
_MIN_TOKENS_FOR_ALIAS, _MIN_TOKENS_FOR_KINDS = 500, 400
_KINDS_LISTED = 4
_LONG_ID = 20
_NEXT_BUDGET_FACTOR = 3


def render_summary(page: Page, worded: Sequence[Sequence[str]], bodies: Sequence[SectionBody]) -> str:
    """`worded` holds the title and details of each of the page's findings."""
    budget = page.budget
    lines = [
        LayoutLine(budget.share(_TITLE_SHARE).clip(notice), Priority.NOTICE.of_line()) for notice in notices(page.case)
    ]
    finding_lines = list(_finding_lines(page, worded))
    titles = {line for line in finding_lines if not line.under}
    verbatim = set(titles)
    of_suspects: set[LayoutLine] = set()
    next_calls: dict[LayoutLine, str] = {}
    beyond_share: set[LayoutLine] = set()
    lines += finding_lines
    for body in sorted(bodies, key=lambda body: body.section.value):
        section = list(_section_lines(body))
        lines += section
        if share := MAX_SHARES.get(body.section):
            beyond_share |= section - fitting(section, Budget(max(budget.tokens, DEFAULT_TOKENS)).share(share)).keys()
        next_calls |= dict.fromkeys(section, body.next_call) if body.next_call else {}
        if body.section is Section.SUSPECTS:  # a suspect is listed only if its line stands in the text
            of_suspects.update(section)
            verbatim.update(line for line in section if len(line.with_headings) <= 2)
    short_id = page.case.source.short(page.case.bundle.id)
    header = _header(page, short_id)

    def render(shown: list[LayoutLine]) -> str:
        findings_cut = len(page.findings) - len(titles.intersection(shown))
        first_call = next((next_calls[line] for line in shown if line in next_calls), None)
        footer = _footer(page, short_id, shown, findings_cut, first_call, lines_cut=not set(shown).issuperset(lines))
        records, texts = ShownRecords(), {}
        for place, line in sorted(enumerate(shown), key=lambda placed: placed[1] in of_suspects):
            texts[line] = (records.note if line in verbatim else records.shorten)(line.text, place)
        return "\n".join([header, *(texts[line] for line in shown), footer])

    return choose([line for line in lines if line not in beyond_share], budget, render)


def _header(page: Page, short_id: str) -> str:
    bundle, budget = page.case.bundle, page.budget
    overview, head = bundle.overview, bundle.head
    verdict = "EXCERPT" if bundle.received_in_part else overview.status.upper()
    took = f" in {phrases.duration(head.duration_ms)}" if head and head.duration_ms is not None and head.timed else ""
    parts = [f"{verdict}  {budget.share(_NAME_SHARE).clip(_bundle_name(overview.name))}{took}"]
    if who := overview.agent or overview.service:
        parts.append(budget.share(_SERVICE_SHARE).clip(name(who, 60)))
    if budget.tokens >= _MIN_TOKENS_FOR_KINDS and (origin := summary_origin(overview)):
        parts.append(budget.share(_NAME_SHARE).clip(origin))
    elif overview.environment:
        parts.append(budget.share(_SERVICE_SHARE).clip(name(overview.environment, 40)))
    if head and head.timed:
        parts.append(phrases.moment(overview.started))
    parts += [f"bundle {short_id}", phrases.count(overview.events, "event")]
    alias = bundle.stored[0].record.get("alias") if bundle.stored else None
    if isinstance(alias, str) and budget.tokens >= _MIN_TOKENS_FOR_ALIAS:
        parts.append(f"alias {quote(alias, 60)}")
    return " | ".join(parts)


def _bundle_name(text: str) -> str:
    """Quote a name such as `GET /a b -> 500`, but leave its outcome outside the quotation."""
    operation, arrow, outcome = text.rpartition(" -> ")
    code = outcome.removeprefix("exit ").removesuffix(", cut off").lstrip("-")
    if arrow and (outcome == "client disconnected" or code.isdigit()):
        return f"{name(operation)} -> {outcome}"
    return name(text or "no events")


def _finding_lines(page: Page, worded: Sequence[Sequence[str]]) -> Iterator[LayoutLine]:
    budget = page.budget
    most = max(_MIN_FINDINGS, _FINDINGS_AT_DEFAULT_BUDGET * budget.tokens // DEFAULT_TOKENS)
    for rank, finding in enumerate(page.findings[:most]):
        title, *details = worded[rank]
        text = f"{rank + 1}. {budget.share(_TITLE_SHARE).clip(title)} {phrases.cite(finding.cited)}"
        line = LayoutLine(text, title_priority(finding, rank), finding.cited)
        yield line
        for place, detail in enumerate(details):
            text = f"   {budget.share(_DETAIL_SHARE).clip(detail)}"
            yield LayoutLine(text, detail_priority(finding, rank, place), under=line)


def _section_lines(body: SectionBody) -> Iterator[LayoutLine]:
    heading = LayoutLine(body.heading) if body.heading else None
    for item in body.lines:
        line = LayoutLine(item.text, item.priority.of_line(item.weight), [event.seq for event in item.events], heading)
        yield line
        for place, detail in enumerate(item.details):
            yield LayoutLine(f"    {detail}", item.priority.of_detail(item.weight, place), under=line)


def _footer(
    page: Page, short_id: str, shown: list[LayoutLine], findings_cut: int, first_call: str | None, *, lines_cut: bool
) -> str:
    bundle = page.case.bundle
    parts = []
    if not page.findings and bundle.overview.status == "ok" and not bundle.received_in_part:
        parts.append("No findings.")
    left_out = []
    at_least = "at least " if len(page.findings) == MAX_FINDINGS else ""
    if findings_cut:
        left_out.append(at_least + phrases.count(findings_cut, "finding"))
    elif lines_cut:
        left_out.append("some details")
    if events := _events_left_out(page, shown):
        left_out.append(events)
    if left_out:
        parts.append(f"Left out: {' and '.join(left_out)}.")
    calls = _next_calls(page, short_id, was_cut=lines_cut or findings_cut > 0)
    if first_call:
        calls = f"{first_call} or {calls}" if page.budget.tokens >= _MIN_TOKENS_FOR_KINDS else first_call
    parts.append(f"Next: {calls}")
    return " ".join(parts)


def _events_left_out(page: Page, shown: list[LayoutLine]) -> str | None:
    bundle = page.case.bundle
    cited = {seq for line in shown for seq in line.events}
    head = bundle.head
    kinds = Counter(event.kind for event in bundle.events if event.seq not in cited and event is not head)
    if bundle.abridged:
        kinds += Counter(bundle.abridged.kinds) - Counter(event.kind for event in bundle.events)
    if not kinds:
        return None
    total = phrases.count(kinds.total(), "event")
    if page.budget.tokens < _MIN_TOKENS_FOR_KINDS:
        return total
    listed = ", ".join(f"{number} {name(kind, 20)}" for kind, number in kinds.most_common(_KINDS_LISTED))
    return f"{total} ({listed})"


def _next_calls(page: Page, short_id: str, *, was_cut: bool) -> str:
    events = phrases.call("get_events", id=short_id, around=page.findings[0].cited[0] if page.findings else None)
    if not was_cut or page.budget.tokens >= MAX_TOKENS:
        return events
    tokens = min(MAX_TOKENS, max(DEFAULT_TOKENS, page.budget.tokens * _NEXT_BUDGET_FACTOR))
    larger = phrases.call("get_summary", id=short_id, max_tokens=tokens)
    return larger if len(short_id) > _LONG_ID else f"{larger} or {events}"
