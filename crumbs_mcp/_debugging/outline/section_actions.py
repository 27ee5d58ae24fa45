"""What was done in the page, where that was more than the one action that the path shows."""

from collections.abc import Iterator

from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.layout import Line

_MOST = 12


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    """The last actions, up to the last one that failed."""
    actions = case.bundle.of_kind("ui.action")
    if len(actions) < 2:
        return
    end = max((place for place, action in enumerate(actions, 1) if action.failed), default=len(actions))
    lines = [
        Line(f"  {label(action)}{' failed' * action.failed} {phrases.cite([action.seq])}", 50 + place, [action.seq])
        for place, action in enumerate(actions[:end][-_MOST:])
    ]
    yield Section(30, f"Actions ({len(lines)} of {len(actions)}):" if len(lines) < len(actions) else "Actions:", lines)
