"""The sentences for slow steps and repeated queries."""

from collections.abc import Iterator

from crumbs_core.model.kinds import DbQuery
from crumbs_mcp._debugging.performance.detect_repeated_queries import RepeatedQuery
from crumbs_mcp._debugging.performance.detect_slow_steps import SlowStep
from crumbs_mcp._render.labels import at, label, statement
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import duration

_MOSTLY_OWN_TIME = 0.9
_WHOLE_RUN = 0.995
_PARAMETERS = {
    "varying": ", which looks like a query per item (N+1)",
    "same": ", with the same values",
    "unknown": "",
}


@wording.register
def _slow_step(facts: SlowStep, page: Page) -> Iterator[str]:
    title = f"Slow: {label(facts.step)} took {duration(facts.duration_ms)}{at(facts.step)}"
    if facts.own_ms < _MOSTLY_OWN_TIME * facts.duration_ms:
        title += f", {duration(facts.own_ms)} of it outside any recorded step"
    elif facts.duration_ms < _WHOLE_RUN * facts.run_ms:
        title += f", {facts.duration_ms / facts.run_ms:.0%} of the run"
    if facts.count > 1:
        title += f"; {_at_least(page)}{facts.count - 1} more like it"
    yield title
    if DbQuery.statement.of(facts.step):
        yield statement(facts.step)


@wording.register
def _repeated_query(facts: RepeatedQuery, page: Page) -> Iterator[str]:
    times = f"{facts.count} times" if facts.count_is_exact else f"at least {facts.count} times"
    what = f"{label(facts.query)} ran {times}{at(facts.query)}{_PARAMETERS[facts.parameters]}"
    yield f"Repeated query: {what}; {_at_least(page)}{duration(facts.total_ms)} in all"
    yield statement(facts.query)


def _at_least(page: Page) -> str:
    return "at least " if page.case.bundle.abridged else ""
