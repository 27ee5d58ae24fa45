"""An agent's run in a few lines: what was asked, the tools and their outcomes, the decisions and the answer."""

import re
from collections import Counter
from collections.abc import Iterator

from crumbs_mcp._analysis.agents.contents import said
from crumbs_mcp._analysis.agents.run import AgentRun, Use, agent_run, speaker
from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.evidence import Evidence, Section
from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._text import phrases
from crumbs_mcp._text.layout import Line
from crumbs_mcp._text.quoting import name, quote, value

_TOOLS, _DECISIONS = 12, 5
_VERDICT = re.compile(r"^\W*final answer\b", re.IGNORECASE | re.MULTILINE)


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    run = case.derived(agent_run)
    if run.place:
        room = min(1000, max(80, case.budget.tokens // 6))
        yield Section(30, None, [*_asked(run, room), *_tools(run), *_decisions(run), *_answer(run, room), *_cast(run)])


def _line(text: str, priority: float, *events: Event) -> Line:
    seqs = [event.seq for event in events]
    return Line(f"{text} {phrases.cite(seqs)}", priority, seqs)


def _asked(run: AgentRun, room: int) -> Iterator[Line]:
    for first in run.asked[:1] or run.said[: bool(run.team[1:])]:
        yield _line(f"Asked: {quote(said(first), room)}", 130, first)
    for last in run.asked[1:][-1:]:
        yield _line(f"Last of {len(run.asked)} messages from the user: {quote(said(last), room // 2)}", 85, last)


def _tools(run: AgentRun) -> Iterator[Line]:
    tools = groups(run.uses, lambda use: use.name)
    shown = sorted(tools, key=lambda uses: all(use.outcome == "ok" for use in uses))[:_TOOLS]
    for uses in (uses for uses in tools if uses in shown):
        use = next((use for use in uses if use.outcome != "ok"), uses[-1])
        counts = ", ".join(f"{n} {outcome}" for outcome, n in Counter(use.outcome for use in uses).items())
        told = f"{len(uses)} calls ({counts}), such as {_exchange(use)}" if uses[1:] else _exchange(use)
        yield _line(f"Tool {name(use.name)}: {told}", 80 if use.outcome == "ok" else 90, *use.events)
    if rest := [uses[0].name for uses in tools if uses not in shown]:
        yield Line(f"{phrases.count(len(rest), 'more tool')}: {quote(', '.join(rest))}", 60)


def _exchange(use: Use) -> str:
    given = f"{value(use.arguments, 100)} -> " if use.arguments else ""
    if not use.result:
        return f"{given}no result"
    if not use.recorded:
        return f"{given}{use.outcome}, its output not recorded"
    return given + ("" if use.outcome == "ok" else f"{use.outcome} ") + value(use.output, 140)


def _decisions(run: AgentRun) -> Iterator[Line]:
    for decision in run.bundle.of_kind("decision")[-_DECISIONS:]:
        outcome = name(decision.text("outcome")) if decision.text("outcome") else value(decision.data, 120)
        by = f" by {name(decision.text('by'))}" if decision.text("outcome") and decision.text("by") else ""
        yield _line(f"Decision {name(decision.name)}: {outcome}{by}", 88, decision)


def _answer(run: AgentRun, room: int) -> Iterator[Line]:
    if answer := run.answer:
        text = said(answer)
        verdict = _VERDICT.search(text)
        by = f" of {name(speaker(answer))}" if run.team[1:] and not verdict else ""
        label = "Last answer" if run.asked and run.place[run.asked[-1]] > run.place[answer] else "Answer"
        yield _line(f"{label}{by}: {quote(text[verdict.start() if verdict else 0 :], room)}", 125, answer)
    elif run.asked:
        yield Line("No answer is recorded.", 125)


def _cast(run: AgentRun) -> Iterator[Line]:
    if run.team[1:]:
        counts = Counter(map(speaker, run.said)).most_common(8)
        yield Line("Messages: " + ", ".join(f"{number} by {name(who, 40)}" for who, number in counts), 70)
    for calls in groups(run.bundle.of_kind("llm.call"), lambda call: call.name)[:3]:
        taken, given = (sum(call.number(f"{side}_tokens") or 0 for call in calls) for side in ("input", "output"))
        tokens = f", {taken:.0f} tokens in and {given:.0f} out" if taken or given else ""
        yield _line(f"Model {name(calls[0].name)}: {phrases.count(len(calls), 'call')}{tokens}", 55, *calls)
