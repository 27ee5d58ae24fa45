"""A commit to code that a run ran, where the run fails or answers otherwise since."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.changed_reply import changed_reply
from crumbs_mcp._debugging.baseline.differences import EFFECTS, differences
from crumbs_mcp._debugging.commits.commits import Commit, commits
from crumbs_mcp._debugging.commits.reach import crash_places
from crumbs_mcp._debugging.commits.wording import commit_lines, since
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._runs.run import Run

_PER_RUN = 3


def detect(case: Case) -> Iterator[Evidence]:
    for run in case.runs:
        found = commits(case, run)
        if not found.relevant:
            continue
        changed = changed_reply(case, run) or (_odd_effect(case, run) if found.passes == 0 else None)
        blamed = [c for c in found.relevant if changed or (run.failed and (not found.passes or _at_the_crash(run, c)))]
        blamed.sort(key=lambda commit: not _at_the_crash(run, commit))
        for commit in blamed[:_PER_RUN]:
            title, *hunks = commit_lines(case, commit)
            details = [*hunks[:4], *([changed] if changed else []), *hunks[4:]]
            score = 83 if found.passes == 0 else 72
            title = f"{title}, which this run uses; {since(found)}"
            yield Evidence(title, score, [run.operation], details, tells=[commit], apart=True, fading=2)
            changed = None


def _odd_effect(case: Case, run: Run) -> str | None:
    """What it answered or wrote is unlike all passing runs, although nothing that it was given is."""
    found = [difference for difference in differences(case, run) if difference.unanimous and not run.failed]
    found = [difference for difference in found if difference.origin != "setting"]
    return found[0].text if found and all(difference.origin in EFFECTS for difference in found) else None


def _at_the_crash(run: Run, commit: Commit) -> bool:
    places = list(crash_places(run))
    return any(
        hunk.path == path and hunk.line - 5 <= line <= hunk.line + len(hunk.added) + 5
        for hunk in commit.hunks
        for path, line in places
    )
