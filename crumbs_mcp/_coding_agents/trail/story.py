"""A coding run as a few steps: asked, planned, looked, tried, failed, changed course, edited, checked, said."""

from dataclasses import dataclass, field
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.plans import plan_events, steps_of, unfinished
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._render import phrases
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.steps import Move, status_of
from crumbs_mcp._runs.conversation import is_prompt

_ACTS = {"look": "looked", "edit": "edited", "test": "checked", "build": "checked", "agent": "delegated"}
_MERGING = ("looked", "edited", "tried", "delegated")
_WORK = (*_MERGING, "checked", "failed", "denied")
_PATIENCE = 120


@dataclass(eq=False)
class _Beat:
    """A step before it is worded. It has either calls or a text."""

    act: str
    events: list[Event]
    calls: list[Action] = field(default_factory=list)
    text: str = ""
    remark: Event | None = None
    """What the agent said as it set about it."""
    inside: list["_Beat"] = field(default_factory=list)


def story(trail: Trail) -> list[Move]:
    beats = _merge(_fold_dead_ends(trail, _beats(trail)))
    _mark_changes_of_course(beats)
    return [_move(trail, beat) for beat in beats]


def _beats(trail: Trail) -> list[_Beat]:
    calls = {call.event: call for call in trail.calls}
    parts = {event for call in trail.calls for event in call.events}
    plans, spoken = _plan_beats(trail), set(trail.messages)
    beats: list[_Beat] = []
    lead: list[Event] = []  # the model's thinking and remarks, which go with the step that they lead to

    def close_turn() -> None:
        if remarks := [event for event in lead if event in spoken]:
            beats.append(_Beat("said", list(lead), text=words.said(remarks[-1].text("text"), 240)))
        lead.clear()

    for event in trail.bundle.events:
        if event in spoken or (event.kind == "llm.call" and not event.failed):
            lead.append(event)
        elif (call := calls.get(event)) and (call.purpose != "plan" or call.denied):
            remark = next((said for said in reversed(lead) if said in spoken), None)
            beats.append(_Beat(_act(call), [*lead, *call.events], [call], remark=remark))
            lead.clear()
        elif event.kind == "state" and event.name == "turn ended" and event.text("outcome") == "completed":
            close_turn()
        elif event not in parts and (beat := plans.get(event) or _aside(event)):
            if beat.act in ("asked", "stopped"):
                close_turn()
            beats.append(beat)
    close_turn()
    return beats


def _act(call: Action) -> str:
    if call.denied:
        return "denied"
    return "failed" if call.failed and call.purpose != "look" else _ACTS.get(call.purpose, "tried")


def _plan_beats(trail: Trail) -> dict[Event, _Beat]:
    """Ticking a step off is no step; a new plan is, and one that drops unfinished steps is a change of course."""
    beats = {}
    plans = plan_events(trail)
    for before, plan in zip([None, *plans], plans, strict=False):
        steps = steps_of(plan)
        new = [step for step in steps if not before or step not in steps_of(before)]
        if dropped := [step for step in (unfinished(before) if before else []) if step not in steps]:
            instead = f"; now plans {words.listed((words.said(step, 60) for step in new), 2)}" if new else ""
            text = f"dropped {words.listed((words.said(step, 60) for step in dropped), 2)}{instead}"
            beats[plan] = _Beat("changed course", [plan], text=text)
        elif new or plan.text("text"):
            text = words.listed((words.said(step, 60) for step in new), 2) or words.said(plan.text("text"), 100)
            beats[plan] = _Beat("planned", [plan], text=text)
    return beats


def _aside(event: Event) -> _Beat | None:
    """A step for what is neither a call nor the agent's words, unless it is bookkeeping."""
    if is_prompt(event):
        return _Beat("asked", [event], text=words.said(event.text("text"), 300))
    if event.kind == "state" and event.name == "turn ended":
        why = f"{event.text('outcome')} {event.text('reason')}"
        return _Beat("stopped", [event], text=words.said(why, 200))
    if event.kind == "state" and event.name == "retry":
        return _Beat("noted", [event], text=f"went on after {words.said(event.text('reason') or 'an error', 160)}")
    if event.kind == "state":
        what = {"compaction": "the context was compacted", "rewind": "the conversation was rewound"}.get(event.name)
        return _Beat("noted", [event], text=what) if what else None
    quiet = event.kind in ("span", "message") or (event.kind == "note" and not event.text("text"))
    if quiet or (event.kind == "decision" and event.name == "permission"):
        return None
    if event.kind == "decision" and event.name == "plan":
        return _Beat("noted", [event], text=f"the plan was {words.said(event.text('outcome'), 40)}")
    return _Beat("noted", [event], text=describe(event))


def _merge(beats: list[_Beat]) -> list[_Beat]:
    """Neighbours of one kind become one step, which also takes in a look between them."""
    merged: list[_Beat] = []
    for beat in beats:
        glance = len(merged) > 1 and merged[-1].act == "looked" and not merged[-1].remark and beat.act != "looked"
        start = len(merged) - 1 - glance
        if not merged or not _alike(merged[start], beat):
            merged.append(beat)
            continue
        for other in (*merged[start + 1 :], beat):
            merged[start].events += other.events
            merged[start].calls += other.calls
            merged[start].remark = merged[start].remark or other.remark
        del merged[start + 1 :]
    return merged


def _alike(one: _Beat, other: _Beat) -> bool:
    if one.act == other.act == "checked":
        return one.calls[-1].passed == other.calls[0].passed
    return one.act == other.act and one.act in _MERGING and not (other.remark and one.act in ("edited", "tried"))


def _fates(trail: Trail, calls: list[Action]) -> set[str]:
    return {trail.changes[edit].fate for call in calls for edit in call.edits}


def _lasts(trail: Trail, beat: _Beat) -> bool:
    return not _fates(trail, beat.calls).isdisjoint(("kept", "partly kept"))


def _fold_dead_ends(trail: Trail, beats: list[_Beat]) -> list[_Beat]:
    """From an edit that did not last to its end, or a row of failures. No lasting edit or prompt may lie between."""
    holder = {event: place for place, beat in enumerate(beats) for event in beat.events}
    folded = []
    start = 0
    while start < len(beats):
        end = _undoing(trail, beats, holder, start) or _last_failure(beats, start) or start
        inside = beats[start : end + 1]
        if end > start:
            events, calls = [e for beat in inside for e in beat.events], [c for beat in inside for c in beat.calls]
            folded.append(_Beat("dead end", events, calls, remark=inside[0].remark, inside=inside))
        else:
            folded.append(beats[start])
        start = end + 1
    return folded


def _undoing(trail: Trail, beats: list[_Beat], holder: dict[Event, int], start: int) -> int | None:
    """The step that took the edits back or, if they failed and made way for one that lasts, the step before that."""
    place = end = start
    while place <= end:
        beat = beats[place]
        if beat.act not in _WORK or _lasts(trail, beat):
            failed = any(earlier.act == "failed" for earlier in beats[start:place])
            return place - 1 if place == end and failed else None
        enders = (trail.changes[edit].ended_by for call in beat.calls for edit in call.edits)
        end, place = max([end, *(holder.get(event, end) for event in enders if event)]), place + 1
    return end if end > start else None


def _last_failure(beats: list[_Beat], start: int) -> int | None:
    """A check that fails stays a step of its own: it is what the run is steered by."""
    end = None
    for place in range(start, len(beats)):
        beat = beats[place]
        if beat.act == "failed" and beat.calls[0].purpose not in ("test", "build") and not beat.calls[0].edits:
            end = place
        elif beat.act != "looked" or place == start:
            break
    return end


def _mark_changes_of_course(beats: list[_Beat]) -> None:
    """After a dead end or a refusal, or a failed command that is not tried again, the agent goes another way."""
    for before, beat in pairwise(beat for beat in beats if beat.act != "looked"):
        if beat.act not in ("tried", "edited") or before.act not in ("dead end", "denied", "failed"):
            continue
        last = before.calls[-1]
        mending = before.act == "failed" and (last.purpose in ("test", "build", "edit") or beat.act == "edited")
        if not mending and beat.calls[0].signature != last.signature:
            beat.inside, beat.act = [_Beat(beat.act, beat.events, beat.calls)], "changed course"


def _move(trail: Trail, beat: _Beat) -> Move:
    text, details = beat.text or _text(trail, beat), []
    if beat.remark:
        details.append(f"saying {words.said(beat.remark.text('text'), 120)}")
    fates = _fates(trail, beat.calls)
    first = beat.calls[0].event if beat.calls else beat.events[-1]
    events = [first, *(event for event in beat.events if event is not first and event.kind != "llm.call")]
    move = Move(trail.bundle.id, events, text, _status(beat), details, patience=_PATIENCE, act=beat.act)
    move.fate, move.began = _fate(fates) if fates else None, beat.events[0].ts
    move.shape = (beat.act, text) if beat.calls else None
    return move


def _status(beat: _Beat) -> str | None:
    if not beat.calls:
        return status_of(beat.events[-1]) if beat.act == "noted" else None
    outcome = {"failed": "error", "dead end": "error", "denied": "denied"}.get(beat.act)
    return outcome or ("ok" if any(call.passed for call in beat.calls) else "unknown")


def _fate(fates: set[str]) -> str:
    real = fates - {"undoing"}
    if len(real) == 1:
        return real.pop()
    return "partly kept" if real & {"kept", "partly kept"} else "replaced" if real else "undone"


def _text(trail: Trail, beat: _Beat) -> str:
    calls = beat.calls
    if beat.act == "dead end":
        return _dead_end(trail, beat)
    if beat.act == "changed course":
        return f"{beat.inside[0].act} {_text(trail, beat.inside[0])}"
    if beat.act == "looked":
        failed = sum(call.failed for call in calls)
        number = f"{len(calls)} times: " * (len(calls) > 1)
        return number + _looks(trail, calls) + (f"; {failed} failed or found nothing" if failed else "")
    own = [call for call in calls if call.purpose != "look"] or calls
    edits = _edits(trail, own)
    if beat.act == "edited" and edits:
        return edits
    text = words.listed((words.action(trail, call) for call in own), 3)
    if beat.act == "failed":
        text += f" -> {words.error(trail, own[0])}"
    elif beat.act == "checked":
        text += " -> passed" if own[-1].passed else " -> no result recorded"
    elif not own[-1].result:
        text += " -> no result recorded"
    looks = len(calls) - len(own)
    return (
        text + (f"; edited {edits}" if edits else "") + (f"; {phrases.count(looks, 'look')} between" if looks else "")
    )


def _looks(trail: Trail, calls: list[Action]) -> str:
    files = [words.file_name(trail, call.event.text("path")) for call in calls if call.event.text("path")]
    others = [words.action(trail, call, 50) for call in calls if not call.event.text("path")]
    parts = [f"read {words.listed(files, 3)}"] if files else []
    return "; ".join(parts + [words.listed(others, 1 if files else 2)] * bool(others))


def _edits(trail: Trail, calls: list[Action]) -> str:
    by_file: dict[str, list[Event]] = {}
    for call in calls:
        for edit in call.edits:
            by_file.setdefault(trail.path_of(edit), []).append(edit)
    parts = []
    for path, edits in by_file.items():
        changes = [trail.changes[edit] for edit in edits]
        fates = {change.fate for change in changes}
        ender = next((change.ended_by for change in reversed(changes) if change.ended_by), None)
        fate = "takes an earlier edit back" if fates == {"undoing"} else _fate(fates)
        fate += f" at e{ender.seq}" if ender and fate in ("undone", "replaced") else ""
        how = {"create": "new, ", "delete": "deleted, ", "move": "moved, "}.get(edits[0].text("change"), "")
        parts.append(f"{words.file_name(trail, path)} ({how}{fate})")
    return words.listed(parts, 6)


def _dead_end(trail: Trail, beat: _Beat) -> str:
    failures = [call for call in beat.calls if call.failed and call.purpose != "look"]
    edited = [words.file_name(trail, trail.path_of(edit)) for call in beat.calls for edit in call.edits]
    parts = [f"edited {words.listed(edited, 3)}"] if edited else []
    if failures:
        times = f"{phrases.count(len(failures), 'failure')}, the last " * (len(failures) > 1)
        parts.append(f"{times}{words.action(trail, failures[-1])} -> {words.error(trail, failures[-1])}")
    return "; ".join(parts + ["none of it was kept"] * bool(edited)) + f" ({phrases.count(len(beat.calls), 'call')})"
