"""An agent's run in a few lines: what was asked, the tools and their outcomes, the decisions and the answer."""

from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import said
from crumbs_mcp._agents.run import AgentRun, Use, agent_run, shortfall, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._findings.retries import successful_retries
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, quote, value

_TOOLS, _DECISIONS = 12, 5


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    run = case.derived(agent_run)
    if run.place:
        room = min(1000, max(80, case.budget.tokens // 6))
        lines = [*_asked(run, room), *_tools(run), *_decisions(run), *_retries(case), *_answer(run, room), *_cast(run)]
        yield Section(30, None, lines)


def _line(text: str, priority: float, *events: Event) -> Line:
    seqs = [event.seq for event in events]
    return Line(f"{text} {phrases.cite(seqs)}", priority, seqs)


def _asked(run: AgentRun, room: int) -> Iterator[Line]:
    for first in run.asked[:1]:
        yield _line(f"Asked: {quote(said(first), room)}", 130, first)
    for last in run.asked[1:][-1:]:
        who = "the user" if speaker(last) == "user" else name(speaker(last), 40)
        yield _line(f"Last of {len(run.asked)} messages from {who}: {quote(said(last), room // 2)}", 85, last)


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


def _retries(case: Case) -> Iterator[Line]:
    retries = case.derived(successful_retries)
    attempts = [call for call in case.bundle.of_kind("llm.call") if call in retries]
    for group in groups(attempts, lambda call: (call.name, shortfall(call), retries[call].name))[:_DECISIONS]:
        first, retry = group[0], retries[group[0]]
        got = f"got {quote(first.text('error'), 120)}" if first.text("error") else shortfall(first)
        text = f"An attempt with {name(first.name)} {got}{times(group)}; a later one with {name(retry.name)} answered"
        yield _line(text, 86, *group, retry)
    for turn, retry in retries.items():
        for other in {cid for cid, _ in retry.links if retry.name == "retry"} - {case.bundle.id}:
            got = f"got {quote(turn.text('error'), 120)}" if turn.text("error") else "did not succeed"
            yield _line(f"This attempt {got}; bundle {case.source.short(other)} asked the same and answered", 126, turn)


def _answer(run: AgentRun, room: int) -> Iterator[Line]:
    if answer := run.answer:
        parts = [*_continued(run, answer), answer]
        label = "Last answer" if run.asked and run.place[run.asked[-1]] > run.place[answer] else "Answer"
        if len(run.team) > 1:  # which message of a team is its answer cannot be told
            label = f"Last message, by {name(speaker(answer))}"
        text = " ".join(said(part).strip() for part in parts)
        yield _line(f"{label}: {quote(_ends(text, room), room + 10)}", 125, *parts)
    elif run.asked:
        yield Line("No answer is recorded.", 125)


def _continued(run: AgentRun, answer: Event) -> list[Event]:
    """Return the start of an answer, if the client sent it back so that another attempt would finish it."""
    call, start, *_ = [*run.bundle.ancestors(answer)[:2], None, None]
    return [start] if call and start and call.text("retry_of") and start.text("role") == "assistant" else []


def _ends(text: str, room: int) -> str:
    """Return a long answer's start and end, because its conclusion may stand at either."""
    return text if len(text) <= room else f"{text[: room - room // 3]}…{text[-(room // 3) :]}"


def _cast(run: AgentRun) -> Iterator[Line]:
    if run.team[1:]:
        counts = Counter(map(speaker, run.said))
        listed = ", ".join(f"{number} by {name(who, 40)}" for who, number in counts.most_common(8))
        yield Line(f"Messages: {listed}" + (f", and some by {len(counts) - 8} more" if len(counts) > 8 else ""), 70)
    for calls in groups(run.bundle.of_kind("llm.call"), lambda call: call.name)[:3]:
        taken, given = (sum(call.number(f"{side}_tokens") or 0 for call in calls) for side in ("input", "output"))
        tokens = f", {taken:.0f} tokens in and {given:.0f} out" if taken or given else ""
        yield _line(f"Model {name(calls[0].name)}: {phrases.count(len(calls), 'call')}{tokens}", 55, *calls)
