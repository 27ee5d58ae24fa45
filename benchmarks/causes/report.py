"""The scores as Markdown. Each function takes the results by tool."""

import statistics
from collections.abc import Iterator

from crumbs_mcp._render.tokens import count_tokens

from .score import Result
from .suite import KINDS
from .tools import TOOLS

Results = dict[str, list[Result]]


def totals(results: Results) -> Iterator[str]:
    bugs = [result for result in next(iter(results.values())) if result.bug]
    yield f"Bugs: {len(bugs)}, of which {sum(result.case.status < 300 for result in bugs)} answer 2xx."
    yield "Tokens are the median over the bugs for which the tool says anything.\n"
    yield "| Tool | Symptom | Cause | Both | Median tokens | Healthy requests with a finding |"
    yield "|---|--:|--:|--:|--:|--:|"
    for tool, scored in results.items():
        bugs = [result for result in scored if result.bug]
        tokens = [count_tokens(result.answer.text) for result in bugs if result.answer.text]
        yield _row(
            TOOLS[tool].title,
            _share([not result.symptom_faults for result in bugs]),
            _share([not result.cause_faults for result in bugs]),
            _share([result.both for result in bugs]),
            f"{statistics.median(tokens):,.0f}" if tokens else "-",
            _share([result.answer.alarm for result in scored if not result.bug]),
        )


def kinds(results: Results) -> Iterator[str]:
    yield _row("Both, by kind", *(TOOLS[tool].title for tool in results))
    yield "|---|" + "--:|" * len(results)
    for kind in KINDS:
        columns = [[each.both for each in scored if each.bug and each.bug.kind == kind] for scored in results.values()]
        if columns[0]:
            yield _row(kind, *(f"{sum(column)}/{len(column)}" for column in columns))


def misses(results: Results) -> Iterator[str]:
    """The first tool's misses and false alarms."""
    tool, scored = next(iter(results.items()))
    faulty = [result for result in scored if _verdict(result) != "right"]
    yield f"{TOOLS[tool].title}, misses and false alarms: {len(faulty)}\n"
    for result in sorted(faulty, key=lambda result: (result.bug is None, result.case.scenario)):
        yield f"- {_heading(result)}"


def answers(results: Results) -> Iterator[str]:
    """What the first tool says of each bug and each false alarm, and which facts it misses."""
    for result in next(iter(results.values())):
        if result.bug or result.answer.alarm:
            yield f"### {_heading(result)}\n"
            yield from (f"- symptom {fault}" for fault in result.symptom_faults)
            yield from (f"- cause {fault}" for fault in result.cause_faults)
            yield f"\n````\n{result.answer.text}\n````\n"


def _heading(result: Result) -> str:
    case = result.case
    return f"{result.name} ({case.request} -> {case.status}, {case.trace_id[:8]}): {_verdict(result)}"


def _verdict(result: Result) -> str:
    if result.bug is None:
        return "false alarm" if result.answer.alarm else "right"
    parts = {"no symptom": result.symptom_faults, "no cause": result.cause_faults}
    return ", ".join(part for part, faults in parts.items() if faults) or "right"


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})" if outcomes else "-"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
