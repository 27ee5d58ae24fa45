"""The coding agents' runs behind the parts of a commit that a summary shows."""

from contextlib import suppress

from crumbs_core.errors import CrumbsError
from crumbs_core.model.keys import edit_key
from crumbs_mcp._coding_agents.blame.authors import Authors, Share
from crumbs_mcp._coding_agents.blame.history import History
from crumbs_mcp._coding_agents.blame.text import key, substance
from crumbs_mcp._coding_agents.blame.wording import author_line
from crumbs_mcp._debugging.commits.commits import Commit
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._runs.repository import Repository
from crumbs_recorder._shared.location import project_root

_MOST_RUNS = 2
_GIT_SECONDS = 3


def author_lines(case: Case, commit: Commit) -> list[str]:
    """It asks git nothing unless an agent is known to have edited one of the files."""
    hunks = [hunk for hunk in commit.hunks if case.source.references(edit_key(hunk.path), limit=1)]
    if not hunks:
        return []
    repository = Repository.holding(commit.id, case.source.store)
    history = History(repository.root if repository else project_root(), _GIT_SECONDS)
    lines: dict[str, str] = {}
    with suppress(CrumbsError):
        changes = [history.change(commit.id, path) for path in dict.fromkeys(hunk.path for hunk in hunks)]
        for share in Authors(case.source, history, search=False).of_changes(changes):
            if any(_within(history, commit, share, hunk) for hunk in hunks if hunk.path == share.path):
                lines.setdefault(share.match.edit.run.bundle.id, author_line(case.source, share.match))
    return list(lines.values())[:_MOST_RUNS]


def _within(history: History, commit: Commit, share: Share, hunk: Hunk) -> bool:
    """By content, since the working tree may have moved on; a masked line by its place."""
    if not share.lines:
        return bool(hunk.removed) and not any(map(substance, hunk.added))
    keys, added = history.text(commit.id, hunk.path).keys, set(map(key, hunk.added))
    return any(keys[line] in added or (commit.id and line + 1 == hunk.line) for line in share.lines)
