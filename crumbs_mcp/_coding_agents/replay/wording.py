"""Words a coding run's phases as the steps of a replay, and its plan as a list."""

from dataclasses import dataclass

from crumbs_core.model.kinds import Decision, LlmCall, Message, State
from crumbs_mcp._coding_agents.replay.phases import Act, Phase, fates_of, phases_of
from crumbs_mcp._coding_agents.replay.plans import ProsePlan, StepProgress, prose_plans, step_progress
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.edit_fates import Fate, overall_fate
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._coding_agents.trail.wording import (
    describe_action,
    describe_error,
    describe_failure,
    file_name,
    file_names,
    quote_prose,
)
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.quoting import name
from crumbs_mcp._render.steps import StepDraft, status_of

_IDLE_AFTER_SECONDS = 120
_STATUSES = {Act.FAILED: "error", Act.DEAD_END: "error", Act.DENIED: "denied"}
_FILE_CHANGES = {"create": "new, ", "delete": "deleted, ", "draft": "moved, "}


@dataclass(frozen=True)
class PlanItem:
    """A step of a coding agent's plan."""

    text: str
    status: str
    """The last status that the agent gave it, `dropped` if a later plan left it out, or `prose` for free text."""
    done: str
    """What the calls in `seqs` did for it."""
    seqs: list[int]


def coding_steps(trail: Trail) -> list[StepDraft]:
    return [_step(trail, phase) for phase in phases_of(trail)]


def plan_items(trail: Trail) -> list[PlanItem]:
    prose = [_prose_item(trail, plan) for plan in prose_plans(trail)]
    return prose + [_list_item(trail, text, step) for text, step in step_progress(trail).items()]


def plan_lines(items: list[PlanItem]) -> list[str]:
    lines = ["Plan, and what was done:"] if items else []
    previous_seqs: list[int] = []
    for item in items:
        status = "" if item.status == "prose" else f"{name(item.status.replace('_', '-'), 20)} "
        if not item.seqs:
            done = "" if item.status == "pending" else f": {item.done}"
        elif item.seqs == previous_seqs:
            done = ": with the step above"
        elif len(item.seqs) == 1:
            done = f": {item.done} [e{item.seqs[0]}]"
        else:
            done = f": {item.done} [e{item.seqs[0]}..e{item.seqs[-1]}]"
        lines.append(f"  {status}{item.text}{done}")
        previous_seqs = item.seqs
    return lines


def _prose_item(trail: Trail, plan: ProsePlan) -> PlanItem:
    parts = []
    if plan.planned_files:
        parts.append(f"edited as planned {file_names(trail, plan.planned_files)}")
    if plan.unplanned_files:
        parts.append(f"edited though the plan does not name {file_names(trail, plan.unplanned_files)}")
    title = quote_prose(plan.text.strip().partition("\n")[0].lstrip("# "), 100)
    return PlanItem(title, "prose", "; ".join(parts) or "no edits followed", _seqs(plan.actions))


def _list_item(trail: Trail, text: str, step: StepProgress) -> PlanItem:
    done = phrases.count(len(step.actions), "call") if step.actions else "no calls"
    if edited := trail.paths_edited(step.actions):
        done += f", edited {file_names(trail, edited, 2)}"
    if tests := [action for action in step.actions if action.purpose == Purpose.TEST and action.passed is not None]:
        done += f", last tests {'passed' if tests[-1].passed else 'FAILED'}"
    return PlanItem(quote_prose(text, 100), step.status, done, _seqs(step.actions))


def _seqs(actions: list[Action]) -> list[int]:
    return [action.event.seq for action in actions]


def _step(trail: Trail, phase: Phase) -> StepDraft:
    first = phase.actions[0].event if phase.actions else phase.events[-1]
    events = [first, *(event for event in phase.events if event is not first and not isinstance(event, LlmCall))]
    act = Act.CHANGED_COURSE if phase.changes_course else phase.act
    text = _actions_text(trail, phase) if phase.actions else _event_text(phase)
    step = StepDraft(trail.bundle.id, events, text, _status(phase), min_pause=_IDLE_AFTER_SECONDS, act=act.value)
    step.began = phase.events[0].ts
    if phase.actions:
        step.text = f"{phase.act} {text}" if phase.changes_course else text
        step.shape = (act, step.text)
        if phase.message:
            step.details.append(f"saying {quote_prose(phase.message.text, 120)}")
        if fates := fates_of(trail, phase.actions):
            step.fate = overall_fate(fates).value
    return step


def _status(phase: Phase) -> str | None:
    if not phase.actions:
        return status_of(phase.events[-1]) if phase.act == Act.NOTED else None
    return _STATUSES.get(phase.act, "ok" if any(action.passed for action in phase.actions) else "unknown")


def _event_text(phase: Phase) -> str:
    if phase.message:
        return quote_prose(phase.message.text, 240)
    match event := phase.events[-1]:
        case Message():
            return quote_prose(event.text, 300)
        case State(name="plan") if phase.dropped_steps:
            instead = f"; now plans {_plan_steps(phase.new_steps)}" if phase.new_steps else ""
            return f"dropped {_plan_steps(phase.dropped_steps)}{instead}"
        case State(name="plan"):
            return _plan_steps(phase.new_steps) or quote_prose(event.text, 100)
        case State(name="retry"):
            return f"went on after {quote_prose(event.reason or 'an error', 160)}"
        case State(name="compaction"):
            return "the context was compacted"
        case State(name="rewind"):
            return "the conversation was rewound"
        case State():
            return quote_prose(f"{event.outcome} {event.reason}", 200)
        case Decision(name="plan"):
            return f"the plan was {quote_prose(event.outcome, 40)}"
    return describe(event)


def _plan_steps(steps: list[str]) -> str:
    return phrases.listed((quote_prose(step, 60) for step in steps), 2)


def _actions_text(trail: Trail, phase: Phase) -> str:
    if phase.act == Act.DEAD_END:
        return _dead_end(trail, phase.actions)
    if phase.act == Act.LOOKED:
        return _looks(trail, phase.actions)
    main = [action for action in phase.actions if action.purpose != Purpose.LOOK] or phase.actions
    edits = _edits(trail, main)
    if phase.act == Act.EDITED and edits:
        return edits
    text = phrases.listed((describe_action(trail, action) for action in main), 3)
    if phase.act == Act.FAILED:
        text += f" -> {describe_error(trail, main[0].failure)}"
    elif phase.act == Act.CHECKED and main[-1].passed:
        text += " -> passed"
    elif phase.act == Act.CHECKED or not main[-1].result:
        text += " -> no result recorded"
    if edits:
        text += f"; edited {edits}"
    if looks := len(phase.actions) - len(main):
        text += f"; {phrases.count(looks, 'look')} between"
    return text


def _looks(trail: Trail, actions: list[Action]) -> str:
    files = [action.event.path for action in actions if action.event.path]
    others = [describe_action(trail, action, 50) for action in actions if not action.event.path]
    parts = []
    if files:
        parts.append(f"read {file_names(trail, files, 3)}")
    if others:
        parts.append(phrases.listed(others, 1 if files else 2))
    if failed := sum(action.failed for action in actions):
        parts.append(f"{failed} failed or found nothing")
    count = f"{len(actions)} times: " if len(actions) > 1 else ""
    return count + "; ".join(parts)


def _edits(trail: Trail, actions: list[Action]) -> str:
    parts = []
    for edits in groups((edit for action in actions for edit in action.edits), trail.path_of):
        tracked = [trail.edits[edit] for edit in edits]
        fates = {edit.fate for edit in tracked}
        fate = "takes an earlier edit back" if fates == {Fate.UNDOING} else overall_fate(fates).value
        ended_by = next((edit.ended_by for edit in reversed(tracked) if edit.ended_by), None)
        if ended_by and fate in (Fate.UNDONE, Fate.REPLACED):
            fate += f" at e{ended_by.seq}"
        parts.append(f"{file_name(trail, trail.path_of(edits[0]))} ({_FILE_CHANGES.get(edits[0].change, '')}{fate})")
    return phrases.listed(parts, 6)


def _dead_end(trail: Trail, actions: list[Action]) -> str:
    parts = []
    if failed := [action for action in actions if action.failed and action.purpose != Purpose.LOOK]:
        count = f"{len(failed)} failures, the last " if len(failed) > 1 else ""
        parts.append(count + describe_failure(trail, failed[-1].failure))
    if edited := trail.paths_edited(actions):
        parts = [f"edited {file_names(trail, edited, 3)}", *parts, "none of it was kept"]
    return f"{'; '.join(parts)} ({phrases.count(len(actions), 'call')})"
