"""One statement that ran many times: typically a query per item of a list."""

from collections.abc import Iterator

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.contrast.differences import is_routine
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._analysis.labels import at, label, statement
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import statement_shape
from crumbs_mcp._text import phrases

_MANY = 10
_ALWAYS = 25
_CONTROL = ("BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE", "PRAGMA", "SET")


def detect(case: Case) -> Iterator[Evidence]:
    queries = [event for event in case.bundle.of_kind("db.query") if event.text("operation") not in _CONTROL]
    for group in groups(queries, lambda event: (event.service, statement_shape(event))):
        if len(group) >= _MANY and not _is_routine(case, group):
            event = group[0]
            took = sum(query.duration_ms or 0 for query in group)
            same = all(
                q.data.get("params") == event.data.get("params") and q.text("statement") == event.text("statement")
                for q in group
            )
            how = "with the same values" if same else "which looks like a query per item (N+1)"
            title = f"Repeated query: {label(event)} ran {len(group)} times{at(event)}, {how}"
            title += f"; {phrases.duration(took)} in all"
            yield Evidence(title, 56, group, [statement(event)])


def _is_routine(case: Case, group: list[Event]) -> bool:
    """A small batch of about the usual size is how the operation works. What it did still gives the count."""
    return len(group) < _ALWAYS and is_routine(case, group[0], lambda usual: 2 * len(usual) >= len(group))
