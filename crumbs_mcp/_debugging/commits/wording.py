"""The sentences for commits."""

import textwrap
from collections.abc import Iterator

from crumbs_mcp._debugging.commits.commits import ExplainedCommit
from crumbs_mcp._debugging.commits.detect_commits import SuspectCommit
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.quoting import gutter, name, quote

_HUNKS = 4
_LINES_PER_SIDE = 6
_LINES_BEFORE_EFFECT = 4
SHORT_COMMIT = 7


@wording.register
def _suspect_commit(facts: SuspectCommit, page: Page) -> Iterator[str]:
    title, *details = commit_lines(facts, page)
    yield f"{title}, which this run uses; {since(facts.passes_since)}"
    yield from details[:_LINES_BEFORE_EFFECT]
    if facts.effect:
        yield from wording(facts.effect, page)
    yield from details[_LINES_BEFORE_EFFECT:]


def commit_lines(facts: ExplainedCommit, page: Page) -> Iterator[str]:
    """Yield a line that names a commit, the agents' runs that wrote it, and then its hunks."""
    commit = facts.commit
    what = f"Commit {commit.id[:SHORT_COMMIT]} {quote(commit.subject, 120)}" if commit.id else "An uncommitted edit"
    first, *others = commit.hunks_from_root
    yield f"{what} changed {_place(first)}"
    for author in facts.authors:
        yield from wording(author, page)
    yield from _hunk_lines(first)
    for hunk in others[: _HUNKS - 1]:
        yield f"and {_place(hunk)}"
        yield from _hunk_lines(hunk)
    if len(commit.hunks) > _HUNKS:
        yield f"(and {phrases.count(len(commit.hunks) - _HUNKS, 'more hunk')})"


def since(passes: int | None) -> str:
    """Say how some commits relate to the operation's passing runs."""
    if passes is None:
        return "no earlier passing run was found"
    return f"it has passed {phrases.count(passes, 'time')} since" if passes else "it last passed before that"


def _hunk_lines(hunk: Hunk) -> Iterator[str]:
    removed, added = hunk.removed[:_LINES_PER_SIDE], hunk.added[:_LINES_PER_SIDE]
    signs = "-" * len(removed) + "+" * len(added)
    texts = textwrap.dedent("\n".join(removed + added)).split("\n")
    yield from (gutter(sign, text, 160) for sign, text in zip(signs, texts, strict=False))
    if rest := len(hunk.removed) + len(hunk.added) - len(signs):
        yield f"({phrases.count(rest, 'more line')})"


def _place(hunk: Hunk) -> str:
    return name(f"{hunk.path}:{hunk.line}", 160) + (f" in {name(hunk.within)}" if hunk.within else "")
