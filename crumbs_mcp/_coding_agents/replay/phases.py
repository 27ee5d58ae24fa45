"""Groups a coding run's events into phases: asked, planned, looked, tried, failed, edited, checked and so on."""

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Decision, LlmCall, Message, Note, Span, State
from crumbs_mcp._coding_agents.replay.plans import dropped_steps, new_steps, plan_versions
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import CHECKS, Purpose
from crumbs_mcp._coding_agents.trail.edit_fates import Fate
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._coding_agents.trail.turns import TURN_ENDED
from crumbs_mcp._runs.conversation import is_prompt


class Act(StrEnum):
    """What happens in a phase. The value is the `act` of a replay's step."""

    ASKED = "asked"
    PLANNED = "planned"
    LOOKED = "looked"
    TRIED = "tried"
    EDITED = "edited"
    CHECKED = "checked"
    DELEGATED = "delegated"
    FAILED = "failed"
    DENIED = "denied"
    DEAD_END = "dead end"
    CHANGED_COURSE = "changed course"
    SAID = "said"
    STOPPED = "stopped"
    NOTED = "noted"


_ACT_BY_PURPOSE = {
    Purpose.LOOK: Act.LOOKED,
    Purpose.EDIT: Act.EDITED,
    Purpose.TEST: Act.CHECKED,
    Purpose.BUILD: Act.CHECKED,
    Purpose.AGENT: Act.DELEGATED,
}
_NOTED_STATES = ("retry", "compaction", "rewind")


@dataclass(eq=False)
class Phase:
    act: Act
    events: list[Event]
    actions: list[Action] = field(default_factory=list)
    """A phase without actions is about its last event or, if the agent spoke, about `message`."""
    message: Message | None = None
    """What the agent said as it began the actions, or at the end of its turn."""
    new_steps: list[str] = field(default_factory=list)
    dropped_steps: list[str] = field(default_factory=list)
    changes_course: bool = False


def phases_of(trail: Trail) -> list[Phase]:
    phases = _merge(_fold_dead_ends(trail, _single_phases(trail)))
    _mark_changes_of_course(phases)
    return phases


def fates_of(trail: Trail, actions: list[Action]) -> set[Fate]:
    return {trail.edits[edit].fate for action in actions for edit in action.edits}


def _single_phases(trail: Trail) -> list[Phase]:
    """Make a phase for each action, and for each other event that is worth showing."""
    actions: dict[Event, Action] = {action.event: action for action in trail.actions}
    within_actions = {event for action in trail.actions for event in action.events}
    plans, replies = _plan_phases(trail), set(trail.replies)
    phases: list[Phase] = []
    lead_in: list[Event] = []  # model calls and replies, which go with the phase that they lead to

    def last_reply() -> Message | None:
        return next((event for event in reversed(lead_in) if isinstance(event, Message)), None)

    def close_turn() -> None:
        if reply := last_reply():
            phases.append(Phase(Act.SAID, list(lead_in), message=reply))
        lead_in.clear()

    for event in trail.bundle.events:
        action = actions.get(event)
        if event in replies or (isinstance(event, LlmCall) and not event.failed):
            lead_in.append(event)
        elif action and (action.purpose != Purpose.PLAN or action.denied):
            phases.append(Phase(_act_of_action(action), [*lead_in, *action.events], [action], last_reply()))
            lead_in.clear()
        elif isinstance(event, State) and event.name == TURN_ENDED and event.outcome == "completed":
            close_turn()
        elif event in plans:
            phases.append(plans[event])
        elif event not in within_actions and (act := _act_of_event(event)):
            if act in (Act.ASKED, Act.STOPPED):
                close_turn()
            phases.append(Phase(act, [event]))
    close_turn()
    return phases


def _act_of_action(action: Action) -> Act:
    if action.denied:
        return Act.DENIED
    if action.failed and action.purpose != Purpose.LOOK:
        return Act.FAILED
    return _ACT_BY_PURPOSE.get(action.purpose, Act.TRIED)


def _act_of_event(event: Event) -> Act | None:
    """Return None for bookkeeping, which a replay leaves out."""
    match event:
        case Message():
            return Act.ASKED if is_prompt(event) else None
        case State() if event.name == TURN_ENDED:
            return Act.STOPPED
        case State():
            return Act.NOTED if event.name in _NOTED_STATES else None
        case Span() | Note(text="") | Decision(name="permission"):
            return None
    return Act.NOTED


def _plan_phases(trail: Trail) -> dict[Event, Phase]:
    """A new plan is a phase, and one that drops unfinished steps changes course. Ticking a step off is neither."""
    phases: dict[Event, Phase] = {}
    previous = None
    for plan in plan_versions(trail):
        new, dropped = new_steps(previous, plan), dropped_steps(previous, plan)
        if new or dropped or plan.text:
            phases[plan] = Phase(
                Act.PLANNED, [plan], new_steps=new, dropped_steps=dropped, changes_course=bool(dropped)
            )
        previous = plan
    return phases


def _merge(phases: list[Phase]) -> list[Phase]:
    """Join neighbours of one kind, together with a look between them if the agent made it without a word."""
    merged: list[Phase] = []
    for phase in phases:
        start = len(merged) - 1
        if start > 0 and merged[-1].act == Act.LOOKED and not merged[-1].message and phase.act != Act.LOOKED:
            start -= 1
        if not merged or not _can_join(merged[start], phase):
            merged.append(phase)
            continue
        first = merged[start]
        for other in (*merged[start + 1 :], phase):
            first.events += other.events
            first.actions += other.actions
            first.message = first.message or other.message
        del merged[start + 1 :]
    return merged


def _can_join(first: Phase, second: Phase) -> bool:
    if first.act != second.act:
        return False
    if first.act == Act.CHECKED:
        return first.actions[-1].passed == second.actions[0].passed
    if first.act in (Act.EDITED, Act.TRIED):
        return second.message is None
    return first.act in (Act.LOOKED, Act.DELEGATED)


def _fold_dead_ends(trail: Trail, phases: list[Phase]) -> list[Phase]:
    """A dead end runs from an edit that did not last to its undoing, or over several failures in a row."""
    index_of = {event: index for index, phase in enumerate(phases) for event in phase.events}
    folded = []
    start = 0
    while start < len(phases):
        end = _end_of_undone_work(trail, phases, index_of, start) or _end_of_failures(phases, start)
        if end > start:
            inside = phases[start : end + 1]
            events = [event for phase in inside for event in phase.events]
            actions = [action for phase in inside for action in phase.actions]
            folded.append(Phase(Act.DEAD_END, events, actions, inside[0].message))
        else:
            folded.append(phases[start])
        start = end + 1
    return folded


def _end_of_undone_work(trail: Trail, phases: list[Phase], index_of: dict[Event, int], start: int) -> int | None:
    """Find the phase that takes back the edits from `start` on. No prompt or lasting edit may lie between.

    If the edits failed and a lasting edit replaced them, the dead end stops before that edit.
    """
    index = end = start
    while index <= end:
        phase = phases[index]
        if not phase.actions or fates_of(trail, phase.actions) & {Fate.KEPT, Fate.PARTLY_KEPT}:
            failed = any(earlier.act == Act.FAILED for earlier in phases[start:index])
            return index - 1 if index == end and failed else None
        for action in phase.actions:
            for edit in action.edits:
                if ended_by := trail.edits[edit].ended_by:
                    end = max(end, index_of.get(ended_by, end))
        index += 1
    return end if end > start else None


def _end_of_failures(phases: list[Phase], start: int) -> int:
    """A failed test or build stays a phase of its own, because it decides what the agent does next."""
    end = start
    for index in range(start, len(phases)):
        phase = phases[index]
        if phase.act == Act.FAILED and phase.actions[0].purpose not in CHECKS and not phase.actions[0].edits:
            end = index
        elif phase.act != Act.LOOKED or index == start:
            break
    return end


def _mark_changes_of_course(phases: list[Phase]) -> None:
    """After a dead end, a denial or a failed command, an agent that does something else has changed course."""
    for before, phase in pairwise(phase for phase in phases if phase.act != Act.LOOKED):
        if phase.act in (Act.TRIED, Act.EDITED) and before.act in (Act.DEAD_END, Act.DENIED, Act.FAILED):
            last = before.actions[-1]
            is_fix = before.act == Act.FAILED and (last.purpose in (*CHECKS, Purpose.EDIT) or phase.act == Act.EDITED)
            phase.changes_course = not is_fix and phase.actions[0].signature != last.signature
