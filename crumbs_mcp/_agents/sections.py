"""An agent's run in a summary: the question, the tools, the answer, and for a long run its plan and steps.

Nothing here is judged. Most mistakes of agents are errors of judgement, which only the reader can recognise.
"""

from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Decision, LlmCall, Message
from crumbs_mcp._agents.contents import arguments_of, message_text
from crumbs_mcp._agents.outline import answer_parts, hand_overs, middle_steps
from crumbs_mcp._agents.plans import AgentPlan, plans
from crumbs_mcp._agents.run import AgentRun, ToolUse, agent_run, speaker
from crumbs_mcp._agents.shortfalls import shortfall
from crumbs_mcp._agents.wording import describe_shortfall
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._findings.retries import successful_retries
from crumbs_mcp._render.budget import Budget
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.phrases import cite, count, times
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import name, quote, value

_MAX_TOOLS = 12
_MAX_DECISIONS = 5
_MAX_RETRIES = 5
_MAX_SPEAKERS = 8
_MAX_MODELS = 3
_MAX_PLAN_STEPS = 30
_STEPS_SHARE = 0.7
"""The part of the budget that the steps are fitted to."""
_NARROWEST_STEP = 60
_TOKENS_PER_STEP = 20
_TOKENS_PER_ROOMY_STEP = 100


def sections(page: Page) -> Iterator[SectionBody]:
    run, budget = page.case.derived(agent_run), page.budget
    if not run.events:
        return
    width = min(1000, max(80, budget.tokens // 6))
    items = [*_questions(run, width), *_tools(run), *_decisions(run), *_retries(page.case), *_answer(run, width)]
    yield SectionBody(Section.AGENT_RUN, None, [*items, *_speakers(run), *_models(run)])
    yield SectionBody(Section.AGENT_PLANS, None, list(_plans(run, budget)))
    if run.is_team or len(run.user_messages) > 1:
        yield SectionBody(Section.AGENT_STEPS, "Steps in order, cut short:", _steps(run, budget))


def _questions(run: AgentRun, width: int) -> Iterator[SectionLine]:
    messages = run.user_messages
    if messages:
        yield SectionLine.citing(
            Priority.AGENT_QUESTION, f"Asked: {quote(message_text(messages[0]), width)}", [messages[0]]
        )
    if len(messages) > 1:
        last = messages[-1]
        who = "the user" if speaker(last) == "user" else name(speaker(last), 40)
        text = f"Last of {len(messages)} messages from {who}: {quote(message_text(last), width // 2)}"
        yield SectionLine.citing(Priority.LAST_USER_MESSAGE, text, [last])


def _tools(run: AgentRun) -> Iterator[SectionLine]:
    """Of many tools, those with problems are shown."""
    tools = groups(run.uses, lambda use: use.name)
    shown = sorted(tools, key=lambda uses: all(use.outcome == "ok" for use in uses))[:_MAX_TOOLS]
    yield from (_tool(uses) for uses in tools if uses in shown)
    if rest := [uses[0].name for uses in tools if uses not in shown]:
        yield SectionLine(Priority.MORE_TOOLS, f"{count(len(rest), 'more tool')}: {quote(', '.join(rest))}")


def _tool(uses: list[ToolUse]) -> SectionLine:
    example = next((use for use in uses if use.outcome != "ok"), uses[-1])
    text = _exchange(example)
    if len(uses) > 1:
        outcomes = ", ".join(f"{n} {outcome}" for outcome, n in Counter(use.outcome for use in uses).items())
        text = f"{len(uses)} calls ({outcomes}), such as {text}"
    priority = Priority.TOOL if example.outcome == "ok" else Priority.TOOL_WITH_PROBLEM
    return SectionLine.citing(priority, f"Tool {name(example.name)}: {text}", example.events)


def _exchange(use: ToolUse) -> str:
    given = f"{value(use.arguments, 100)} -> " if use.arguments else ""
    if not use.result:
        return f"{given}no result"
    if not use.has_output:
        return f"{given}{use.outcome}, its output not recorded"
    outcome = "" if use.outcome == "ok" else f"{use.outcome} "
    return f"{given}{outcome}{value(use.output, 140)}"


def _decisions(run: AgentRun) -> Iterator[SectionLine]:
    for decision in run.bundle.of(Decision)[-_MAX_DECISIONS:]:
        outcome = name(decision.outcome) if decision.outcome else value(decision.data, 120)
        by = f" by {name(decision.by)}" if decision.outcome and decision.by else ""
        yield SectionLine.citing(Priority.AGENT_DECISION, f"Decision {name(decision.name)}: {outcome}{by}", [decision])


def _retries(case: Case) -> Iterator[SectionLine]:
    retries = case.derived(successful_retries)
    attempts = [
        (call, how) for call in case.bundle.unbroken.of(LlmCall) if call in retries and (how := shortfall(call))
    ]
    for group in groups(attempts, lambda pair: (pair[0].name, pair[1], retries[pair[0]].name))[:_MAX_RETRIES]:
        first, how = group[0]
        got = f"got {quote(first.error, 120)}" if first.error else describe_shortfall(how)
        text = f"An attempt with {name(first.name)} {got}{times(len(group))}"
        text += f"; a later one with {name(retries[first].name)} answered"
        yield SectionLine.citing(Priority.RETRIED_MODEL_CALL, text, [*(call for call, _ in group), retries[first]])
    for turn, retry in retries.items():
        if retry.name == "retry":  # over OTLP, each attempt can be a trace of its own
            got = f"got {quote(turn.error, 120)}" if turn.error else "did not succeed"
            for other in sorted({cid for cid, _ in retry.links} - {case.bundle.id}):
                text = f"This attempt {got}; bundle {case.source.short(other)} asked the same and answered"
                yield SectionLine.citing(Priority.RETRIED_IN_OTHER_BUNDLE, text, [turn])


def _answer(run: AgentRun, width: int) -> Iterator[SectionLine]:
    answer = run.answer
    if not answer:
        if run.user_messages:
            yield SectionLine(Priority.AGENT_ANSWER, "No answer is recorded.")
        return
    if run.is_team:  # which message of a team is its answer cannot be told
        label = f"Last message, by {name(speaker(answer))}"
    elif run.user_messages and run.position[run.user_messages[-1]] > run.position[answer]:
        label = "Last answer"
    else:
        label = "Answer"
    parts = answer_parts(run, answer)
    text = _start_and_end(" ".join(message_text(part).strip() for part in parts), width, width // 3)
    yield SectionLine.citing(Priority.AGENT_ANSWER, f"{label}: {quote(text, width + 10)}", parts)


def _speakers(run: AgentRun) -> Iterator[SectionLine]:
    if run.is_team:
        counts = Counter(map(speaker, run.agent_messages))
        listed = ", ".join(f"{number} by {name(who, 40)}" for who, number in counts.most_common(_MAX_SPEAKERS))
        if len(counts) > _MAX_SPEAKERS:
            listed += f", and some by {len(counts) - _MAX_SPEAKERS} more"
        yield SectionLine(Priority.TEAM_MESSAGES, f"Messages: {listed}")


def _models(run: AgentRun) -> Iterator[SectionLine]:
    for calls in groups(run.bundle.of(LlmCall), lambda call: call.name)[:_MAX_MODELS]:
        tokens_in = sum(call.input_tokens or 0 for call in calls)
        tokens_out = sum(call.output_tokens or 0 for call in calls)
        tokens = f", {tokens_in:.0f} tokens in and {tokens_out:.0f} out" if tokens_in or tokens_out else ""
        text = f"Model {name(calls[0].name)}: {count(len(calls), 'call')}{tokens}"
        yield SectionLine.citing(Priority.MODEL_USAGE, text, calls)


def _plans(run: AgentRun, budget: Budget) -> Iterator[SectionLine]:
    found = plans(run)
    if len(found) == 1:
        yield _plan(Priority.FIRST_PLAN, "Plan", found[0], run, budget)
    elif found:
        yield _plan(Priority.FIRST_PLAN, f"Plan 1 of {len(found)}", found[0], run, budget)
        yield _plan(Priority.LAST_PLAN, f"Plan {len(found)} of {len(found)}", found[-1], run, budget)


def _plan(priority: Priority, label: str, plan: AgentPlan, run: AgentRun, budget: Budget) -> SectionLine:
    by = f", by {name(speaker(plan.event), 40)}" if run.is_team and not plan.states else ""
    width = max(40, budget.tokens // 4 // len(plan.steps))
    steps = "; ".join(f"{n}. {_excerpt(step, width)}" for n, step in enumerate(plan.steps[:_MAX_PLAN_STEPS], 1))
    return SectionLine.citing(priority, f"{label}{by}: {quote(steps, budget.tokens // 3)}", [plan.event])


def _steps(run: AgentRun, budget: Budget) -> list[SectionLine]:
    """The steps share the room equally. In a long run the hand-overs come first, and of those the earliest."""
    steps, most = middle_steps(run), budget.tokens // _TOKENS_PER_STEP
    main = steps if len(steps) <= budget.tokens // _TOKENS_PER_ROOMY_STEP else hand_overs(steps)[:most]
    fitting = budget.share(_STEPS_SHARE).most(budget.tokens // 4, lambda n: "\n".join(_step(step, n) for step in main))
    width = max(fitting, _NARROWEST_STEP)
    items = {step: SectionLine(Priority.MAIN_AGENT_STEP, _step(step, width), [step]) for step in main}
    for step in [step for step in steps if step not in items][:most]:
        items[step] = SectionLine(Priority.OTHER_AGENT_STEP, _step(step, _NARROWEST_STEP), [step])
    return [items[step] for step in steps if step in items]


def _step(step: Event, width: int) -> str:
    if isinstance(step, Message):
        what = f"{name(speaker(step), 40)}: {quote(_excerpt(message_text(step), width), width + 10)}"
    else:
        what = f"called {name(step.name, 40)} with {value(arguments_of(step), max(width, 20))}"
    return f"  {cite([step.seq])} {what}"


def _excerpt(text: str, width: int) -> str:
    """Return a text on one line: its start and, if there is room, its end."""
    enough = 4 * width + 500  # of each end, so that a long text is not split into words in full
    if len(text) > 2 * enough:
        text = f"{text[:enough]} {text[-enough:]}"
    return _start_and_end(" ".join(text.split()), width, width // 3 if width >= 2 * _NARROWEST_STEP else 0)


def _start_and_end(text: str, width: int, end: int) -> str:
    """Cut the middle out of a long text, because its conclusion may stand at either end."""
    return text if len(text) <= width else f"{text[: width - end]}…{text[len(text) - end :]}"
