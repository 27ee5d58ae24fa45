"""A coding run's sections: what was asked, what changed, what was undone, failed or denied, and the last tests."""

from collections.abc import Iterator
from itertools import islice

from crumbs_core.model.kinds import FileEdit
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.edit_fates import Fate, TrackedFile
from crumbs_mcp._coding_agents.trail.failures import RepeatedFailure, last_failures
from crumbs_mcp._coding_agents.trail.trail import Trail, trail_of
from crumbs_mcp._coding_agents.trail.turns import last_turn_end
from crumbs_mcp._coding_agents.trail.wording import (
    describe_action,
    describe_failure,
    file_name,
    file_names,
    quote_prose,
)
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import name, quote

_MAX_ITEMS = 200
_MAX_DIFF_LINES = 4
_UNFINISHED = {"interrupted": "it was interrupted", "unanswered": "it ended without an answer"}
_TEST_OUTCOMES = {True: "passed", False: "FAILED", None: "has no recorded result"}


def sections(page: Page) -> Iterator[SectionBody]:
    end = last_turn_end(page.case.bundle)
    if end and end.outcome in _UNFINISHED:
        text = f"The last turn did not finish: {_UNFINISHED[end.outcome]}"
        yield SectionBody(Section.UNFINISHED_TURN, None, [SectionLine.citing(Priority.UNFINISHED_TURN, text, [end])])
    trail = page.case.derived(trail_of)
    if not trail:
        return
    yield SectionBody(Section.PROMPTS, "Asked:", list(_prompts(trail)))
    yield SectionBody(
        Section.NET_CHANGE, f"Net change{_since(page)}, by the recorded edits:", list(_changed_files(trail))
    )
    yield SectionBody(Section.UNDONE_EDITS, "Undone:", list(islice(_undone_edits(trail), _MAX_ITEMS)))
    failures = [_failure(trail, failure) for failure in last_failures(trail, _MAX_ITEMS)]
    yield SectionBody(Section.FAILED_CALLS, "Failed, and what came next:", failures)
    yield SectionBody(Section.DENIED_CALLS, "Denied:", list(_denials(trail)))
    yield SectionBody(Section.CODING_TOTALS, None, [_last_test_run(trail, page), _totals(trail, page)])


def _since(page: Page) -> str:
    """Of an abridged bundle, the trail has only the end."""
    abridged = page.case.bundle.abridged
    return f" from e{abridged.unbroken_from} on" if abridged else ""


def _prompts(trail: Trail) -> Iterator[SectionLine]:
    for prompt in trail.prompts:
        priority, limit = (Priority.FIRST_PROMPT, 400) if prompt is trail.prompts[0] else (Priority.LATER_PROMPT, 160)
        yield SectionLine.citing(priority, f"  {quote_prose(prompt.text, limit)}", [prompt])


def _changed_files(trail: Trail) -> Iterator[SectionLine]:
    for file in trail.files.values():
        moved = f", moved from {name(file.moved_from)}" if file.moved_from else ""
        text = f"  {name(file.path, 160)}: {_net_change(file)}{moved}{_doubt_or_diff(file)}"
        yield SectionLine.citing(Priority.CHANGED_FILE, text, [edit.event for edit in file.edits])


def _net_change(file: TrackedFile) -> str:
    if file.unchanged:
        return "created and removed again" if file.created else "no net change"
    if file.deleted:
        return "deleted"
    if file.partial:
        return f"{'new' if file.created else 'changed'}; not all of its lines are recorded"
    if file.created or file.overwritten:
        return f"{'new' if file.created else 'overwritten'}, {phrases.count(len(file.added), 'line')}"
    return f"+{len(file.added)} -{len(file.removed)}"


def _doubt_or_diff(file: TrackedFile) -> str:
    if all(edit.event.shared for edit in file.edits):
        return ", perhaps by another command that ran at the same time"
    if all(edit.event.status == "unknown" for edit in file.edits):
        return ", if its edits succeeded"
    diff = [f"- {line.strip()}" for line in file.removed] + [f"+ {line.strip()}" for line in file.added]
    if file.deleted or file.partial or not 0 < len(diff) <= _MAX_DIFF_LINES:
        return ""
    return f": {' '.join(quote(line, 100) for line in diff)}"


def _undone_edits(trail: Trail) -> Iterator[SectionLine]:
    for edit, tracked in trail.edits.items():
        if tracked.fate == Fate.UNDONE and (by := tracked.ended_by):
            text = f"  {file_name(trail, trail.path_of(edit))}: {_what_was_edited(edit)}; undone by e{by.seq}"
            yield SectionLine.citing(Priority.UNDONE_EDIT, text, [edit, by])


def _what_was_edited(edit: FileEdit) -> str:
    before = set(edit.before.split("\n"))
    for line in edit.after.split("\n"):
        if line.strip() and line not in before:
            return f"wrote {quote(line, 100)}"
    return "changed lines" if edit.partial else "removed lines"


def _failure(trail: Trail, failure: RepeatedFailure) -> SectionLine:
    attempts, reaction, recovery = failure
    text = f"  {describe_failure(trail, attempts[0].failure)}{phrases.times(len(attempts))}"
    if reaction:
        edited = file_names(trail, trail.paths_edited([reaction]))
        what = f"edited {edited}" if edited else describe_action(trail, reaction, 60)
        text += f"; then {what} at e{reaction.event.seq}"
    if recovery:
        text += f"; went well at e{recovery.event.seq}"
    if attempts[0].purpose == Purpose.LOOK:
        priority = Priority.FAILED_LOOKUP
    else:
        priority = Priority.RECOVERED_CALL if recovery else Priority.FAILED_CALL
    return SectionLine.citing(priority, text, [action.last_event for action in attempts])


def _denials(trail: Trail) -> Iterator[SectionLine]:
    for denied in groups((action for action in trail.actions if action.denied), lambda action: action.signature):
        text = f"  {describe_action(trail, denied[0], 160)}{phrases.times(len(denied))}"
        yield SectionLine.citing(Priority.DENIED_CALL, text, [action.event for action in denied])


def _last_test_run(trail: Trail, page: Page) -> SectionLine:
    tests = trail.last_test_run
    if not tests:
        priority = Priority.LAST_TEST_RUN if trail.files else Priority.NO_TESTS_NEEDED
        return SectionLine(priority, f"No test run is recorded{_since(page)}.")
    cited = phrases.cite(event.seq for event in tests.events)
    text = f"Last test run: {describe_action(trail, tests, 120)} {_TEST_OUTCOMES[tests.passed]} {cited}"
    if edits := trail.code_edits(tests.event):
        text += f"; code changed after it {phrases.cite(edit.seq for edit in edits)}"
    return SectionLine(Priority.LAST_TEST_RUN, text, tests.events)


def _totals(trail: Trail, page: Page) -> SectionLine:
    calls = phrases.count(len(trail.actions), "tool call")
    edits = f"{phrases.count(len(trail.files), 'file')} edited" if trail.files else "no edits"
    if abridged := page.case.bundle.abridged:
        calls, edits = f"{calls} of {abridged.kinds.get('tool.call', 0)} in all", f"{edits} in those"
    replay = phrases.call("get_replay", id=page.case.source.short(trail.bundle.id))
    return SectionLine(Priority.CODING_TOTALS, f"{calls}, {edits}. Step by step: {replay}")
