"""The section that names the suspects, and says how much of the run's calls they rest on."""

from collections.abc import Iterator

from crumbs_core.model.kinds import Work
from crumbs_mcp._debugging.execution import wording
from crumbs_mcp._debugging.execution.facts import RankedFunction, Ranking
from crumbs_mcp._debugging.execution.ranking import ranking, traced_run
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section

_LINE_SHARE = 0.1
_THINNED = (
    "Thinned: a busy process did not keep this run's function calls, as it took only branches that passed before."
)


def sections(page: Page) -> Iterator[SectionBody]:
    found = ranking(page.case)
    priority = Priority.SUSPECT if found.failed else Priority.DIFFERING_FUNCTION
    lines = []
    for place, suspect in enumerate(found.suspects):
        values = wording.call_values(suspect) if place < page.scaled(wording.LEADING_SUSPECTS) else ""
        text = suspect_line(page, suspect, place)
        lines.append(SectionLine(priority, text, weight=place, details=[values] if values else []))
    if note := _note_on_calls(page, found):
        lines.append(SectionLine(Priority.CALLS_NOTE, note))
    if found.suspects:
        short_id = page.case.source.short(page.case.bundle.id)
        next_call = phrases.call("get_calls", id=short_id, function=wording.callable_name(found.suspects[0]))
        yield SectionBody(Section.SUSPECTS, _heading(found), lines, next_call)
    else:
        yield SectionBody(Section.SUSPECTS, None, lines)


def suspect_line(page: Page, suspect: RankedFunction, place: int) -> str:
    """A short budget cuts the reason, but never the function's name."""
    return f"  {wording.title(suspect)}: {page.budget.share(_LINE_SHARE).clip(wording.reason(suspect, place))}"


def _heading(found: Ranking) -> str:
    peers = phrases.count(found.passing, "passing run")
    if not found.failed:
        return f"If the result is wrong, look where this run differs from {peers}:"
    basis = f"from {peers}" if found.passing else "with no passing run"
    return f"Suspects, likeliest first (inferred {basis}):"


def _note_on_calls(page: Page, found: Ranking) -> str | None:
    if not found.calls_made:
        run = traced_run(page.case)
        if run and found.failed:
            return "This run's calls were not kept, so no function is ranked."
        return _THINNED if run and Work.thinned.of(run.operation) else None
    if found.suspects and found.calls_kept < found.calls_made:
        return f"  A limit kept the values of only {found.calls_kept} of {found.calls_made} calls."
    return None
