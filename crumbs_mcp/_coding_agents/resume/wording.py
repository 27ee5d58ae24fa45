"""The warning that a checkout has moved on since a run."""

from collections.abc import Iterator

from crumbs_mcp._coding_agents.resume.checkout import CheckoutChanges
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name


def checkout_warning(changes: CheckoutChanges) -> str | None:
    clauses = "; ".join(_clauses(changes))
    return f"The checkout has moved on since the run: {clauses}." if clauses else None


def _clauses(changes: CheckoutChanges) -> Iterator[str]:
    if changes.run_branch and changes.branch and changes.run_branch != changes.branch:
        branch = "no branch" if changes.branch == "HEAD" else name(changes.branch)
        yield f"it is on {branch}, and the run was on {name(changes.run_branch)}"
    if changes.later_commits is None:
        yield f"HEAD is {changes.head[:7]}, which does not build on the run's commit {changes.run_commit[:7]}"
    elif changes.later_commits:
        yield f"it has {phrases.count(changes.later_commits, 'later commit')}, up to {changes.head[:7]}"
    if changes.changed_files:
        yield f"what it wrote in {phrases.listed(map(name, changes.changed_files), 3)} has been changed"
