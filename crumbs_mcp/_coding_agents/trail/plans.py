"""An agent's plan beside what it did."""

import re
from dataclasses import dataclass, field
from posixpath import basename

from crumbs_core.model.event import Event, text_of
from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name

_CLOSED = ("completed", "cancelled")
_FILE = re.compile(r"(?<![\w.-])[\w-]{1,80}(?:\.[\w-]{1,20}){1,3}")


@dataclass(frozen=True)
class PlanItem:
    """`status` is the agent's own last word on it, `dropped` if a later plan left it out, or `prose` for a plan that
    is no list. `done` says what the calls in `seqs` did meanwhile."""

    text: str
    status: str
    done: str
    seqs: list[int]


@dataclass
class _Progress:
    status: str
    calls: list[Action] = field(default_factory=list)


def plan_events(trail: Trail) -> list[Event]:
    return [event for event in trail.bundle.of_kind("state") if event.name == "plan"]


def steps_of(plan: Event) -> dict[str, str]:
    """Each step's status, by its text."""
    return {text_of(step.get("text")): text_of(step.get("status")) or "pending" for step in plan.mappings("steps")}


def unfinished(plan: Event) -> list[str]:
    return [text for text, status in steps_of(plan).items() if status not in _CLOSED]


def plan_items(trail: Trail) -> list[PlanItem]:
    """The calls between two versions of a list belong to the steps that were in progress, or were ticked off then."""
    plans = plan_events(trail)
    items = []
    progress: dict[str, _Progress] = {}
    for plan, following in zip(plans, [*plans[1:], None], strict=False):
        calls = [call for call in trail.between(plan, following) if call.purpose != "plan"]
        if plan.text("text"):
            items.append(_prose(trail, plan, following))
            continue
        steps, later = steps_of(plan), steps_of(following) if following else {}
        for text, earlier in progress.items():
            if text not in steps and earlier.status not in _CLOSED:
                earlier.status = "dropped"
        for text, status in steps.items():
            step = progress.setdefault(text, _Progress(status))
            step.status = status
            if status == "in_progress" or (status not in _CLOSED and later.get(text) == "completed"):
                step.calls += calls
    return items + [
        PlanItem(words.said(text, 100), step.status, _work(trail, step.calls), [call.event.seq for call in step.calls])
        for text, step in progress.items()
    ]


def plan_lines(items: list[PlanItem]) -> list[str]:
    """The plan as a block of text."""
    lines = []
    for before, item in zip([None, *items], items, strict=False):
        status = "" if item.status == "prose" else f"{name(item.status.replace('_', '-'), 20)} "
        cited = f" [e{item.seqs[0]}..e{item.seqs[-1]}]" if item.seqs[1:] else f" [e{item.seqs[0]}]" if item.seqs else ""
        done = "with the step above" if before and item.seqs and item.seqs == before.seqs else item.done + cited
        lines.append(f"  {status}{item.text}" + (f": {done}" if item.seqs or item.status != "pending" else ""))
    return ["Plan, and what was done:", *lines] if lines else []


def _prose(trail: Trail, plan: Event, following: Event | None) -> PlanItem:
    named = set(_FILE.findall(plan.text("text")))
    calls = [call for call in trail.between(plan, following) if call.edits]
    paths = [trail.path_of(edit) for call in calls for edit in call.edits]
    parts = [
        f"{what} {words.listed(words.file_name(trail, path) for path in chosen)}"
        for what, planned in (("edited as planned", True), ("edited though the plan does not name", False))
        if (chosen := [path for path in paths if (basename(path) in named) == planned])
    ]
    title = words.said(plan.text("text").strip().partition("\n")[0].lstrip("# "), 100)
    return PlanItem(title, "prose", "; ".join(parts) or "no edits followed", [call.event.seq for call in calls])


def _work(trail: Trail, calls: list[Action]) -> str:
    edited = [words.file_name(trail, trail.path_of(edit)) for call in calls for edit in call.edits]
    tests = [call for call in calls if call.purpose == "test" and call.passed is not None]
    parts = [phrases.count(len(calls), "call")] if calls else ["no calls"]
    parts += [f"edited {words.listed(edited, 2)}"] if edited else []
    parts += [f"last tests {'passed' if tests[-1].passed else 'FAILED'}"] if tests else []
    return ", ".join(parts)
