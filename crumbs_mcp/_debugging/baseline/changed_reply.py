"""Finds a reply that differs from an earlier one, although the input and all that was read are the same."""

from dataclasses import dataclass

from crumbs_core.model.kinds import DbQuery, HttpClient, Work
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import ABSENT, changes_between, is_volatile

_MAX_CHANGES = 4


@dataclass(frozen=True)
class ReplyChange:
    path: str
    before: object
    after: object
    removed: bool


@dataclass(frozen=True)
class ChangedReply:
    earlier_run: Run
    changes: list[ReplyChange]


def changed_reply(case: Case, run: Run) -> ChangedReply | None:
    """Compare the reply with that of the last run that had the same input and reads, if that one ran other code."""
    alike = (other for other in baseline_runs(case, run) if other.input == run.input and _reads(other) == _reads(run))
    earlier = next(alike, None)
    if not earlier or earlier.operation.ts > run.operation.ts or _version(earlier) == _version(run) or run.failed:
        return None
    changes = [
        ReplyChange(path, old, None if new is ABSENT else new, removed=new is ABSENT)
        for path, old, new in changes_between(earlier.response_body, run.response_body)
        if old is not ABSENT and not is_volatile(path, old)
    ]
    return ChangedReply(earlier, changes[:_MAX_CHANGES]) if changes else None


def _reads(run: Run) -> list[object]:
    return [[query.rows for query in run.of(DbQuery)], [call.response_body for call in run.of(HttpClient)]]


def _version(run: Run) -> tuple[str, str]:
    return Work.commit.of(run.operation), Work.dirty.of(run.operation)
