"""The plan of a team or a long conversation, and its steps in order: who handed over what, and who claimed what.

Nothing here is judged. Most mistakes of agents are errors of judgement, which only the reader can recognise.
"""

from collections.abc import Iterator
from itertools import groupby

from crumbs_core.model.event import Event
from crumbs_mcp._agents.contents import arguments_of, said
from crumbs_mcp._agents.plans import plans
from crumbs_mcp._agents.run import AgentRun, agent_run, speaker
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import Budget
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, quote, value

_SHARE = 0.7
"""The part of the budget that the steps are fitted to."""
_NARROWEST = 60
_TOKENS_PER_LINE = 20
_FEW_WORDS = 4


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    run = case.derived(agent_run)
    yield Section(31, None, list(_plans(run, case.budget)))
    if len(run.team) > 1 or len(run.asked) > 1:
        yield Section(32, "Steps in order, cut short:", _steps(run, case.budget))


def _plans(run: AgentRun, budget: Budget) -> Iterator[Line]:
    """The first plan and, if there were more, the last."""
    found = plans(run)
    for number in sorted({1, len(found)}) if found else ():
        plan = found[number - 1]
        which = f"Plan {number} of {len(found)}" if len(found) > 1 else "Plan"
        by = f", by {name(speaker(plan.event), 40)}" if len(run.team) > 1 and not plan.states else ""
        room = max(40, budget.tokens // 4 // len(plan.steps))
        steps = "; ".join(f"{place}. {_excerpt(step, room)}" for place, step in enumerate(plan.steps[:30], 1))
        text = f"{which}{by}: {quote(steps, budget.tokens // 3)} {phrases.cite([plan.event.seq])}"
        yield Line(text, 78 if number == 1 else 64, [plan.event.seq])


def _steps(run: AgentRun, budget: Budget) -> list[Line]:
    """The steps share the room equally. In a long run the hand-overs come first, and of those the earliest."""
    shown_above = {*run.asked[:1], *run.asked[-1:], run.answer}
    steps = sorted({*run.messages, *(use.call for use in run.uses)} - shown_above, key=run.place.__getitem__)
    most = budget.tokens // _TOKENS_PER_LINE
    main = steps if len(steps) <= most // 5 else _hand_overs(steps)[:most]
    fitting = budget.share(_SHARE).most(budget.tokens // 4, lambda n: "\n".join(_step(step, n) for step in main))
    lines = {step: Line(_step(step, max(fitting, _NARROWEST)), 65, [step.seq]) for step in main}
    others = [step for step in steps if step not in lines][:most]
    lines |= {step: Line(_step(step, _NARROWEST), 40, [step.seq]) for step in others}
    return [lines[step] for step in steps if step in lines]


def _hand_overs(steps: list[Event]) -> list[Event]:
    """Return each tool call and, of each speaker's messages in a row, the last that is more than a few words."""
    found = []
    for _, group in groupby(steps, lambda step: speaker(step) if step.kind == "message" else step):
        in_a_row = list(group)
        wordy = [step for step in in_a_row if len(said(step)[:200].split()) > _FEW_WORDS]
        found.append((wordy or in_a_row)[-1])
    return found


def _step(step: Event, width: int) -> str:
    if step.kind == "message":
        what = f"{name(speaker(step), 40)}: {quote(_excerpt(said(step), width), width + 10)}"
    else:
        what = f"called {name(step.name, 40)} with {value(arguments_of(step), max(width, 20))}"
    return f"  {phrases.cite([step.seq])} {what}"


def _excerpt(text: str, width: int) -> str:
    """Return a text's start and, if there is room, its end, where a conclusion usually stands."""
    if len(text) > 8 * width + 1000:
        text = f"{text[: 4 * width + 500]} {text[-4 * width - 500 :]}"
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    end = width // 3 if width >= 2 * _NARROWEST else 0
    return f"{text[: width - end]}…{text[len(text) - end :]}"
