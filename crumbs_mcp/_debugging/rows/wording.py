"""The sentences for lost writes, repeated effects, stale replies and the history of rows."""

from collections.abc import Iterator
from dataclasses import replace

from crumbs_core.model.kinds import DbRow, HttpClient, HttpServer
from crumbs_core.model.naming import is_operation
from crumbs_mcp._debugging.commits.wording import commit_lines
from crumbs_mcp._debugging.rows.changes import RowChange
from crumbs_mcp._debugging.rows.detect_applied_twice import RepeatedEffect, RepeatedRequest
from crumbs_mcp._debugging.rows.detect_emptied_values import EmptiedValue
from crumbs_mcp._debugging.rows.detect_lost_updates import LostUpdate
from crumbs_mcp._debugging.rows.detect_lost_writes import RolledBackWrites, UncommittedWrite, UnmatchedWrite
from crumbs_mcp._debugging.rows.detect_row_history import RowChangedEarlier
from crumbs_mcp._debugging.rows.detect_stale_replies import StaleReply
from crumbs_mcp._debugging.rows.repeats import Effect
from crumbs_mcp._debugging.rows.writers import ExplainedChange, OtherRun, RunProblems
from crumbs_mcp._render.labels import at, describe_change, label, request_line, row_name, statement
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import cite, count, duration, times
from crumbs_mcp._render.quoting import name, quote, value

_EFFECTS_SHOWN = 2
_NESTED_DETAILS_SHOWN = 2
_COMMIT_LINES_SHOWN = 8


@wording.register
def _unmatched_write(facts: UnmatchedWrite, page: Page) -> Iterator[str]:
    repeats = times(facts.count) if facts.count_is_exact or facts.count == 1 else f" (at least {facts.count} times)"
    yield f"{label(facts.write)} matched no row (0 rows){at(facts.write)}{repeats}"
    yield statement(facts.write)


@wording.register
def _uncommitted_write(facts: UncommittedWrite, page: Page) -> Iterator[str]:
    yield f"{label(facts.write)}{at(facts.write)} had not been committed when the run ended{times(facts.count)}"
    yield statement(facts.write)


@wording.register
def _rolled_back_writes(facts: RolledBackWrites, page: Page) -> Iterator[str]:
    at_least = "" if facts.count_is_exact else "At least "
    reason = f": {quote(facts.rollback.reason)}" if facts.rollback.reason else ""
    writes = ", ".join(dict.fromkeys(map(label, facts.writes)))
    title = (
        f"{at_least}{count(facts.count, 'write was', 'writes were')} rolled back{at(facts.rollback)}{reason} ({writes})"
    )
    yield f"{title}, yet the run ended well" if facts.run_passed else title
    for change in [describe_change(row) for row in facts.rows] or [statement(facts.writes[0])]:
        yield f"Undone: {change}"


@wording.register
def _repeated_request(facts: RepeatedRequest, page: Page) -> Iterator[str]:
    yield "Probably applied twice: an identical request, with the same input, had already had this effect"
    which = "Of several earlier ones, the last" if facts.several_earlier else "The first"
    yield f"{which} was {other_run_text(facts.earlier_request, page)}"
    yield from (f"It {_effect_text(effect)}" for effect in facts.earlier_effects[:_EFFECTS_SHOWN])
    yield from (f"This one {_effect_text(effect)}" for effect in facts.effects[:_EFFECTS_SHOWN])


@wording.register
def _repeated_effect(facts: RepeatedEffect, page: Page) -> Iterator[str]:
    first = facts.attempts[0]
    at_least = "" if facts.count_is_exact else "at least "
    what = f"{label(first)} ran {at_least}{facts.count} times with identical values{at(first)}"
    yield f"Possibly applied twice: {what}, as in a retry loop"
    if isinstance(first, HttpClient):
        calls = [attempt for attempt in facts.attempts if isinstance(attempt, HttpClient)]
        yield from (f"Attempt {number}: {_effect_text(call)}" for number, call in enumerate(calls, 1))
    else:
        yield statement(first)
        yield from map(describe_change, facts.rows)


@wording.register
def _lost_update(facts: LostUpdate, page: Page) -> Iterator[str]:
    cell = f"{name(facts.column)} of {_row_text(facts.own_change)}"
    original, lost, final = (value(one, 120) for one in (facts.original_value, facts.lost_value, facts.final_value))
    if read := facts.stale_read:
        yield (
            f"Lost update: this run read {cell} as {original}{at(read)} {cite([read.seq])}, "
            f"a concurrent request set it to {lost}, and this run then overwrote that with {final}"
        )
    else:
        yield (
            f"Lost update: this run set {cell} to {lost}, "
            f"and a concurrent request that had read {original} before that overwrote it with {final}"
        )
    yield f"The other is {other_run_text(facts.other_run, page)}: {change_text(facts.other_change)}"
    yield f"This one {change_text(facts.own_change)}"


@wording.register
def _row_changed_earlier(facts: RowChangedEarlier, page: Page) -> Iterator[str]:
    query, change = facts.query, facts.written_by.change
    row = _row_text(change)
    if facts.problem == "deleted":
        yield f"{label(query)} found no row{at(query)}: {row} had been deleted"
    elif facts.problem == "used_by_crash":
        writer = "another request" if isinstance(change.run.operation, HttpServer) else "other code"
        yield f"{name(facts.path or '')} of {row}, which the failing code uses, had been changed by {writer}"
    else:
        yield f"The last write to {row}, which {label(query)} reads, went wrong"
    yield from _explained_change(facts.written_by, page)
    if facts.found_nothing:
        yield statement(query)


@wording.register
def _emptied_value(facts: EmptiedValue, page: Page) -> Iterator[str]:
    cell = f"{name(facts.path)} of {row_name(facts.row.table, facts.row.key)}"
    yield f"{cell}, which the failing code uses, was emptied by this run's own write{at(facts.write)}"
    yield statement(facts.write)
    yield f"It {describe_change(facts.row)}" + (", which was then rolled back" if facts.rolled_back else "")


@wording.register
def _stale_reply(facts: StaleReply, page: Page) -> Iterator[str]:
    row = _row_text(facts.written_by.change)
    how = "did not read that value" if facts.made_queries else "made no query"
    yield (
        f"Stale reply, probably from a cache: {name(facts.path or 'body')} is {value(facts.value, 80)}, but "
        f"{row} has since changed to {value(facts.current_value, 80)}, and this run {how}"
    )
    yield from _explained_change(facts.written_by, page)
    if facts.last_read_by:
        yield f"Last read by {other_run_text(facts.last_read_by, page)}"


@wording.register
def _explained_change(facts: ExplainedChange, page: Page) -> Iterator[str]:
    yield f"Changed by {other_run_text(facts.made_by, page)}: {change_text(facts.change)}"
    yield from problem_lines(facts.problems, page)


def problem_lines(problems: RunProblems | None, page: Page) -> Iterator[str]:
    """Yield what went wrong in another run, in the words of that run's own summary."""
    if not problems:
        return
    their_page = replace(page, case=problems.case)
    worded = (tuple(wording(facts, their_page)) for facts in (*problems.findings, *problems.differences))
    for title, *details in dict.fromkeys(worded):
        yield f"In that run: {title}"
        yield from (f"  {detail}" for detail in details[:_NESTED_DETAILS_SHOWN])
    if problems.new_commit:
        title, *details = commit_lines(problems.new_commit, their_page)
        yield f"That run's code was new. {title}"
        yield from (f"  {detail}" for detail in details[:_COMMIT_LINES_SHOWN])


def change_text(change: RowChange) -> str:
    """Return words such as `updated orders «id=1042»: «tax_rate: 0.08 -> null» at shop/address.py:18`."""
    query = change.query
    if not isinstance(change.event, DbRow):
        outcome = f"failed with {quote(query.error)}" if query.failed else "matched no row (0 rows)"
        return f"{label(query)} {outcome}{at(query)}: {statement(query)}"
    text = describe_change(change.event) + at(query)
    if change.took_effect:
        return text
    return f"{text}, but that was rolled back" if change.rolled_back else f"{text}, but did not commit that"


def other_run_text(other: OtherRun, page: Page) -> str:
    """Return words such as `PUT /address with «{...}» -> 200, 12 min earlier [9c01d2aa:e6]`."""
    operation = other.run.operation
    what = request_line(operation) if is_operation(operation) else "Code outside any request"
    if other.offset_ms < 0:
        when = f"{duration(-other.offset_ms)} earlier"
    elif other.offset_ms > 0:
        when = f"{duration(other.offset_ms)} later"
    else:
        when = "while this one ran"
    return f"{what}, {when} {page.cite(other.event, other.run.bundle.id)}"


def _row_text(change: RowChange) -> str:
    return row_name(change.event.table, change.key)


def _effect_text(effect: Effect) -> str:
    if isinstance(effect, DbRow):
        return describe_change(effect)
    return f"sent {request_line(effect)}: {quote(effect.error)}" if effect.error else f"sent {request_line(effect)}"
