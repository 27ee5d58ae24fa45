"""Compares the time of an edit with that of a commit. Git's order counts before any clock."""

from crumbs_mcp._coding_agents.blame.history import GitCommit, GitHistory
from crumbs_mcp._coding_agents.blame.recorded_edits import RecordedEdit

MAX_TIME_ZONE_ERROR = 15 * 3600
_MAX_CLOCK_SKEW = 120


def can_precede(edit: RecordedEdit, commit: GitCommit, history: GitHistory) -> bool:
    """Whether an edit can have gone into a commit, even if its clock was set to the wrong time zone."""
    if commit.id and began_after(edit, commit.id, history):
        return False
    return not edit.event.timed or edit.event.ts <= commit.time + MAX_TIME_ZONE_ERROR or edit.run.made(commit)


def began_after(edit: RecordedEdit, commit_id: str, history: GitHistory) -> bool:
    """Whether the edit's run began on top of a commit."""
    return edit.run.base is not None and history.includes(edit.run.base.id, commit_id)


def is_dated_after(edit: RecordedEdit, time: float) -> bool:
    return edit.event.timed and edit.event.ts > time + _MAX_CLOCK_SKEW


def is_late(edit: RecordedEdit, commit: GitCommit) -> bool:
    """Whether an edit is dated after a commit that its run did not make."""
    return is_dated_after(edit, commit.time) and not edit.run.made(commit)
