"""The trail of a coding run: what was asked, what changed, what was undone, failed or denied, and the last tests."""

from collections.abc import Iterator
from itertools import islice

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.changes import FileChanges
from crumbs_mcp._coding_agents.trail.claims import code_changed
from crumbs_mcp._coding_agents.trail.trail import Trail, trail_of
from crumbs_mcp._coding_agents.trail.turns import last_turn_end
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence, Section
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render import phrases
from crumbs_mcp._render.layout import Line
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._runs.conversation import is_prompt

_MOST_LINES = 200
_LOOKAHEAD = 12
_CUT_SHORT = {"interrupted": "it was interrupted", "unanswered": "it ended without an answer"}


def sections(case: Case, evidence: list[Evidence]) -> Iterator[Section]:
    if (end := last_turn_end(case.bundle)) and end.text("outcome") in _CUT_SHORT:
        text = f"The last turn did not finish: {_CUT_SHORT[end.text('outcome')]} {phrases.cite([end.seq])}"
        yield Section(9, None, [Line(text, 115, [end.seq])])
    if not (trail := case.derived(trail_of)):
        return
    prompts = [event for event in trail.bundle.of_kind("message") if is_prompt(event)]
    asked = [_line(words.said(p.text("text"), 160 if n else 400), [p], 70 if n else 120) for n, p in enumerate(prompts)]
    yield Section(10, "Asked:", asked)
    files = [_line(_net(file), [change.event for change in file.changes], 100) for file in trail.files.values()]
    yield Section(11, "Net change, by the recorded edits:", files)
    yield Section(12, "Undone:", list(islice(_undone(trail), _MOST_LINES)))
    failures = groups((call for call in trail.calls if call.failed), lambda call: call.signature)[-_MOST_LINES:]
    yield Section(13, "Failed, and what came next:", [_failure(trail, group) for group in failures])
    denied = groups((call for call in trail.calls if call.denied), lambda call: call.signature)
    lines = [_line(words.action(trail, g[0], 160) + times(g), [call.event for call in g], 95) for g in denied]
    yield Section(14, "Denied:", lines)
    step = phrases.call("get_replay", id=case.source.short(trail.bundle.id))
    changed = f"{phrases.count(len(trail.files), 'file')} edited" if trail.files else "no edits"
    totals = Line(f"{phrases.count(len(trail.calls), 'tool call')}, {changed}. Step by step: {step}", 90)
    yield Section(15, None, [_last_test(trail), totals])


def _line(text: str, events: list[Event], priority: float) -> Line:
    seqs = [event.seq for event in events]
    return Line(f"  {text} {phrases.cite(seqs)}", priority, seqs)


def _net(file: FileChanges) -> str:
    if file.unchanged:
        what = "created and removed again" if file.created else "no net change"
    elif file.deleted:
        what = "deleted"
    elif file.partial:
        what = f"{'new' if file.created else 'changed'}; not all of its lines are recorded"
    elif file.created or file.blind:
        what = f"{'new' if file.created else 'overwritten'}, {phrases.count(file.added, 'line')}"
    else:
        what = f"+{file.added} -{file.removed}"
    what += f", moved from {name(file.moved_from)}" if file.moved_from else ""
    if all(change.event.data.get("shared") for change in file.changes):
        what += ", perhaps by another command that ran at the same time"
    elif all(change.event.status == "unknown" for change in file.changes):
        what += ", if its edits succeeded"
    elif 0 < file.added + file.removed <= 4 and not (file.deleted or file.partial):
        what += f": {' '.join(quote(line, 100) for line in file.diff())}"
    return f"{name(file.path, 160)}: {what}"


def _undone(trail: Trail) -> Iterator[Line]:
    for edit, change in trail.changes.items():
        if change.fate == "undone" and (by := change.ended_by):
            before = set(edit.text("before").split("\n"))
            new = next((line for line in edit.text("after").split("\n") if line.strip() and line not in before), None)
            otherwise = "changed lines" if edit.data.get("partial") else "removed lines"
            what = f"wrote {quote(new, 100)}" if new else otherwise
            yield _line(f"{words.file_name(trail, trail.path_of(edit))}: {what}; undone by e{by.seq}", [edit, by], 80)


def _failure(trail: Trail, group: list[Action]) -> Line:
    first, later = group[0], trail.between(group[0].event, None)
    again = next((call for call in trail.between(group[-1].event, None) if call.signature == first.signature), None)
    following = later[: min(later.index(again) if again else _LOOKAHEAD, _LOOKAHEAD)]
    reaction = next((call for call in following if call.purpose not in ("look", "plan") and call not in group), None)
    parts = [f"{words.action(trail, first)} -> {words.error(trail, first)}{times(group)}"]
    if reaction and first.purpose != "look":
        edited = words.listed(words.file_name(trail, trail.path_of(edit)) for edit in reaction.edits)
        parts.append(
            f"then {f'edited {edited}' if edited else words.action(trail, reaction, 60)} at e{reaction.event.seq}"
        )
    if again and again.passed:
        parts.append(f"went well at e{again.event.seq}")
    priority = 50 if first.purpose == "look" else 65 if again and again.passed else 75
    return _line("; ".join(parts), [call.result or call.event for call in group], priority)


def _last_test(trail: Trail) -> Line:
    if not (tests := trail.checks("test")):
        return Line("No test run is recorded.", 110 if trail.files else 20)
    last = tests[-1]
    outcome = {True: "passed", False: "FAILED", None: "has no recorded result"}[last.passed]
    edits = code_changed(trail, last)
    since = f"; code changed after it {phrases.cite(edit.seq for edit in edits)}" if edits else ""
    seqs = [event.seq for event in last.events]
    return Line(f"Last test run: {words.action(trail, last, 120)} {outcome} {phrases.cite(seqs)}{since}", 110, seqs)
