"""A commit to code that a run uses, if the run has failed or answered differently since."""

from collections.abc import Iterator
from dataclasses import dataclass

from crumbs_mcp._debugging.baseline.changed_reply import ChangedReply, changed_reply
from crumbs_mcp._debugging.baseline.differences import Difference, differences
from crumbs_mcp._debugging.baseline.features import OUTPUTS
from crumbs_mcp._debugging.commits.commits import Commit, ExplainedCommit, commits, explained
from crumbs_mcp._debugging.commits.reach import crash_places
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.rules import Rule
from crumbs_mcp._runs.run import Run

_PER_RUN = 3
_NEAR_LINES = 5


@dataclass(frozen=True)
class SuspectCommit(ExplainedCommit):
    passes_since: int | None
    """How often the operation has passed since the commit. None if no earlier passing run was found."""
    effect: ChangedReply | Difference | None
    """For a run that did not fail, the facts about how its reply or its writes have changed."""


def detect(case: Case) -> Iterator[Finding]:
    for run in case.runs:
        found = commits(case, run)
        if not found.relevant:
            continue
        effect = changed_reply(case, run) or (_unusual_effect(case, run) if found.passes == 0 else None)
        if not (effect or run.failed):
            continue
        at_crash = [commit for commit in found.relevant if _is_at_crash(run, commit)]
        elsewhere = [commit for commit in found.relevant if commit not in at_crash]
        # If the operation has passed since, only a commit at the line that crashed is still a suspect.
        suspects = at_crash if found.passes and not effect else at_crash + elsewhere
        rule = Rule.COMMIT_SINCE_LAST_PASS if found.passes == 0 else Rule.RECENT_COMMIT
        for place, commit in enumerate(suspects[:_PER_RUN]):
            facts = SuspectCommit(commit, explained(case, commit).authors, found.passes, effect if place == 0 else None)
            yield Finding(rule, facts, [run.operation], location=commit.hunks[0].location, reports=[commit])


def _unusual_effect(case: Case, run: Run) -> Difference | None:
    """Return how the run's reply or writes differ from those of all passing runs, if nothing that it was given does."""
    if run.failed:
        return None
    found = [one for one in differences(case, run) if one.unanimous and one.origin not in ("setting", "variable")]
    return found[0] if found and all(difference.origin in OUTPUTS for difference in found) else None


def _is_at_crash(run: Run, commit: Commit) -> bool:
    return any(
        hunk.path == path and hunk.line - _NEAR_LINES <= line <= hunk.line + len(hunk.added) + _NEAR_LINES
        for path, line in crash_places(run)
        for hunk in commit.hunks
    )
