"""A commit in a summary."""

import textwrap

from crumbs_mcp._debugging.commits.authors import author_lines
from crumbs_mcp._debugging.commits.commits import Commit, Commits
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import gutter, name, quote

_HUNKS = 4
_LINES_PER_SIDE = 6


def commit_lines(case: Case, commit: Commit) -> list[str]:
    """A line that names it, the agents' runs that wrote it, and then its hunks."""
    what = f"Commit {commit.id[:7]} {quote(commit.subject, 120)}" if commit.id else "An uncommitted edit"
    lines = [f"{what} changed {_place(commit.hunks[0])}", *author_lines(case, commit)]
    for number, hunk in enumerate(commit.hunks[:_HUNKS]):
        lines += [f"and {_place(hunk)}"] if number else []
        removed, added = hunk.removed[:_LINES_PER_SIDE], hunk.added[:_LINES_PER_SIDE]
        texts = textwrap.dedent("\n".join(removed + added)).split("\n")
        lines += [
            gutter(sign, text, 160) for sign, text in zip("-" * len(removed) + "+" * len(added), texts, strict=False)
        ]
        if rest := len(hunk.removed) + len(hunk.added) - len(removed) - len(added):
            lines.append(f"({phrases.count(rest, 'more line')})")
    return lines + (
        [f"(and {phrases.count(len(commit.hunks) - _HUNKS, 'more hunk')})"] if commit.hunks[_HUNKS:] else []
    )


def history_is_cut(question: str) -> str:
    """Say that a question about the history has no answer in this clone."""
    return (
        f"The git history is cut (a shallow clone or a graft), so Crumbs cannot know {question}. "
        "`git fetch --unshallow` completes a shallow clone."
    )


def since(found: Commits) -> str:
    """How the commits stand to the operation's passing runs."""
    if found.passes is None:
        return "no earlier passing run was found"
    return (
        f"it has passed {phrases.count(found.passes, 'time')} since" if found.passes else "it last passed before that"
    )


def _place(hunk: Hunk) -> str:
    return name(f"{hunk.path}:{hunk.line}", 160) + (f" in {name(hunk.within)}" if hunk.within else "")
